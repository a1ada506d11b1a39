"""Writes testdata/golden/ops: for each family, or for those named as arguments, an archive of single-op cases.

A draw is replaced when it is too big, or when TensorFlow refuses a valid case, accepts a faulty one, aborts, or is
itself too far from a more precise run. An op that runs out of draws is an error.
"""

import importlib
import itertools
import multiprocessing
import os
import pkgutil
import signal
import sys
import tempfile
import traceback
from pathlib import Path
from typing import Any

import numpy as np

from . import archive, compare, families, oracle
from .case import RECIPES, Case, Recipe
from .graph import Ref

_SEED = 20
_ATTEMPTS = 90
_ATTEMPTS_PER_DTYPE = 30
_SECONDS_PER_DRAW = 60
_ERROR_CODES = {"INVALID_ARGUMENT", "OUT_OF_RANGE", "FAILED_PRECONDITION", "CANCELLED"}
# The bytes of tensors that a case may have. The allowance grows with each attempt, for ops that need more.
_BYTES, _MORE_BYTES = 2500, 200

Draw = tuple[int, int, int]  # Position in the list of recipes, case index, attempt.


class Rejected(Exception):
    pass


def _error_codes(case: Case, fetches: list[str]) -> list[str]:
    """Shape inference and the kernel must both refuse. Where their codes differ, either is accepted."""
    codes = set()
    for graph, feeds in ((case.graph, case.feeds), oracle.opaque(case.graph, case.feeds)):
        try:
            oracle.run(graph, feeds, fetches)
        except oracle.Refusal as refusal:
            if refusal.code not in _ERROR_CODES:
                raise Rejected(refusal) from None
            codes.add(refusal.code)
        else:
            raise Rejected("the fault was accepted")
    return sorted(codes)


def _outputs(case: Case, fetches: list[str]) -> list[np.ndarray]:
    """A more precise run must land within half of the tolerance, which leaves the other half to Tenon."""
    graph = case.graph
    if case.equivalent:
        graph, fetches = oracle.without(graph, "op"), [r.name for r in case.equivalent]
    try:
        outputs = oracle.run(graph, case.feeds, fetches)
    except oracle.Refusal as refusal:
        raise Rejected(refusal) from None
    rounds = case.tol.ulps > 0 and not case.tol.single and any(compare.is_inexact(x.dtype) for x in outputs)
    if rounds and (wider := oracle.widened(graph, case.feeds)):
        try:
            precise = oracle.run(*wider, fetches)
        except oracle.Refusal:
            return outputs  # The op has no wider kernel.
        if not all(compare.well_within(p.astype(x.dtype), x, case.tol) for p, x in zip(precise, outputs, strict=True)):
            raise Rejected("a more precise run differs")
    return outputs


def _record(name: str, case: Case, refs: Ref | list[Ref], faulty: bool, room: int) -> bytes:
    fetches = [r.name for r in ([refs] if isinstance(refs, Ref) else refs)]
    tensors = [archive.encode(x) for x in case.feeds.values()]
    if sum(map(len, tensors)) > room:
        raise Rejected("the inputs are too big")
    codes = _error_codes(case, fetches) if faulty else []
    outputs = [] if faulty else _outputs(case, fetches)
    tensors += map(archive.encode, outputs)
    if sum(map(len, tensors)) > room:
        raise Rejected("the outputs are too big")
    header = {"name": name, "inputs": list(case.feeds), "outputs": fetches, "codes": codes,
              "limits": [compare.limits(x, case.tol) for x in outputs]}
    return archive.record(header, [case.graph.SerializeToString(deterministic=True), *tensors])


class Generator:
    """Draws in a forked worker, so as to survive the draws on which TensorFlow aborts."""

    def __init__(self, folder: Path, recipes: list[Recipe]):
        self.folder, self.recipes = folder, recipes
        self.context = multiprocessing.get_context("fork")
        self.current: Any = self.context.RawArray("i", 3)
        self.aborted: set[Draw] = set()

    def _draw(self, position: int, index: int, faulty: bool = False, turn: int | None = None) -> tuple[Case, bytes]:
        recipe = self.recipes[position]
        reason = "TensorFlow aborted"
        for attempt in range(_ATTEMPTS):
            self.current[:] = draw = position, index, attempt
            if draw in self.aborted:
                continue
            signal.alarm(_SECONDS_PER_DRAW)  # Turns a hang inside TensorFlow into an abort.
            case = Case(recipe, _SEED, index, attempt, faulty, turn if attempt < _ATTEMPTS_PER_DTYPE else None)
            refs = recipe.draw(case)
            try:
                return case, _record(f"{recipe.op}/{index}", case, refs, faulty, _BYTES + attempt * _MORE_BYTES)
            except Rejected as rejection:
                reason = str(rejection)
        raise Rejected(f"no usable draw for case {index}: {reason}")

    def _cases(self, position: int) -> bytes:
        """Cases that favour the common dtypes, then one for each dtype, then faulty ones."""
        count = self.recipes[position].count
        drawn = [self._draw(position, index) for index in range(count)]
        for turn in itertools.count():
            drawn.append(self._draw(position, len(drawn), turn=turn))
            if turn + 1 >= max(case.dtype_count for case, _ in drawn):
                break
        if any(case.can_fail for case, _ in drawn):
            for _ in range(max(count // 3, 2)):
                drawn.append(self._draw(position, len(drawn), faulty=True))
        return b"".join(record for _, record in drawn)

    def _work(self) -> None:
        np.seterr(all="ignore")
        stderr = os.fdopen(os.dup(2), "w")
        os.dup2(os.open(os.devnull, os.O_WRONLY), 2)  # TensorFlow's libraries log the faults of the error cases.
        for position in range(self.current[0], len(self.recipes)):
            op = self.recipes[position].op
            try:
                (self.folder / op).write_bytes(self._cases(position))
            except Exception as error:
                print(f"{op}: {error if isinstance(error, Rejected) else traceback.format_exc(-2)}", file=stderr)
        stderr.flush()
        os._exit(0)

    def run(self) -> None:
        while True:
            worker = self.context.Process(target=self._work)
            worker.start()
            worker.join()
            if worker.exitcode == 0:
                return
            position, index, attempt = self.current
            if (position, index, attempt) in self.aborted:
                sys.exit(f"the worker keeps dying with status {worker.exitcode}")
            self.aborted.add((position, index, attempt))


def main(chosen: list[str]) -> None:
    archive.require_oracle()
    known = [module.name for module in pkgutil.iter_modules(families.__path__)]
    if unknown := set(chosen) - set(known):
        sys.exit(f"no family {', '.join(sorted(unknown))}; there are {', '.join(known)}")
    missing = []
    for family in chosen or known:
        importlib.import_module(f"{families.__name__}.{family}")
        recipes = [recipe for recipe in RECIPES.values() if recipe.family == family]
        with tempfile.TemporaryDirectory() as scratch:
            Generator(Path(scratch), recipes).run()
            files = [Path(scratch, recipe.op) for recipe in recipes]
            missing += [file.name for file in files if not file.exists()]
            archive.write(archive.OUT / "ops" / f"{family}.gz", (file.read_bytes() for file in files if file.exists()))
    if missing:
        sys.exit(f"no cases for {' '.join(missing)}")


if __name__ == "__main__":
    main(sys.argv[1:])
