"""Variables and optimisers. Each case initialises its variables, runs the op and reads them back."""

from dataclasses import replace

import numpy as np

from ..case import I32, Case, Fetches, ops
from ..compare import close, summed
from ..graph import Ref, op_def
from .array import nd_indices, slice_spec


def _variable(c: Case, initial: np.ndarray) -> Ref:
    """A resource or a reference, whichever the op takes."""
    return c.variable(initial) if "Resource" in c.name else c.reference(initial)


def _value(c: Case, variable: Ref, t: np.dtype) -> Ref:
    return c.read(variable, t) if "Resource" in c.name else c.node("Identity", variable, after=c.effects())


@ops("VarHandleOp ReadVariableOp AssignVariableOp", weight=0.5)
def assign(c: Case) -> Fetches:
    t, shape = c.dtype(attr="dtype", of="AssignVariableOp"), c.dims(c.between(0, 3))
    if c.bad:
        return c.read(c.node("VarHandleOp", dtype=t, shape=shape, shared_name="unset"), t)
    handle = c.variable(c.wild(shape, t))
    before = c.read(handle, t)
    c.node("AssignVariableOp", handle, c.wild(shape, t))
    return [before, c.read(handle, t)]


@ops("AssignAddVariableOp AssignSubVariableOp")
def accumulate(c: Case) -> Fetches:
    t, shape = c.dtype(attr="dtype"), c.shape()
    handle = c.variable(c.rand(shape, t))
    before = c.read(handle, t)  # Must not see the update.
    c.op(handle, c.rand(c.twin(shape), t))
    c.tol = close(2)
    return [before, c.read(handle, t)]


@ops("VarIsInitializedOp DestroyResourceOp VariableShape", weight=0.5)
def variable_state(c: Case) -> Fetches:
    x = c.rand(c.dims(c.between(0, 3)))
    if c.name == "VariableShape":
        return c.op(c.variable(x), out_type=c.index_type)
    handle = c.variable(x) if c.chance(0.6) else c.node("VarHandleOp", dtype=x.dtype, shape=x.shape, shared_name="v")
    before = c.node("VarIsInitializedOp", handle)
    if c.name == "DestroyResourceOp":
        c.op(handle)
    return [before, c.node("VarIsInitializedOp", handle)]


@ops("ResourceGather ResourceGatherNd")
def gather(c: Case) -> Fetches:
    t, shape = c.dtype(attr="dtype"), c.shape(1, 3, empty=False)
    handle = c.variable(c.wild(shape, t))
    if c.name == "ResourceGatherNd":
        return c.op(handle, nd_indices(c, shape)[0], dtype=t)
    batch = int(len(shape) > 1 and not c.bad and c.chance(0.2))
    picked = c.dims(c.between(batch, 2))
    return c.op(handle, c.indices(shape[:batch] + picked, shape[batch]), dtype=t, batch_dims=batch)


@ops("ResourceScatterUpdate ResourceScatterAdd ResourceScatterSub ResourceScatterMul ResourceScatterDiv "
     "ResourceScatterMin ResourceScatterMax ResourceScatterNdUpdate ResourceScatterNdAdd "
     "ResourceScatterNdSub "
     "ResourceScatterNdMax ResourceScatterNdMin ScatterSub ScatterMul ScatterDiv ScatterMin ScatterMax "
     "ScatterNdUpdate ScatterNdAdd ScatterNdSub ScatterNdMax ScatterNdMin")
def scatter(c: Case) -> Fetches:
    nd, distinct, resource = "Nd" in c.name, c.name.endswith("Update"), "Resource" in c.name
    t, shape = c.dtype("fciu", "T" if nd or not resource else "dtype"), c.shape(1, 3, empty=False)
    if nd:
        indices, updates = nd_indices(c, shape, distinct)
    else:
        indices = c.indices([c.between(1, 5)], shape[0])
        indices = np.unique(indices)[::-1] if distinct else indices
        updates = [] if c.chance(0.2) else [len(indices), *shape[1:]]
    variable = _variable(c, c.rand(shape, t))
    c.op(variable, indices, c.rand(updates, t, 1, 2))
    c.tol = summed(4)
    return _value(c, variable, t)


@ops("ResourceStridedSliceAssign StridedSliceAssign")
def slice_assign(c: Case) -> Fetches:
    t, shape = c.dtype("fciu"), c.shape(1, 4, empty=False)
    spec, masks, part = slice_spec(c, shape)
    variable = _variable(c, c.rand(shape, t))
    c.op(variable, *spec, c.rand(part, t), **masks)
    return _value(c, variable, t)


@ops("VariableV2 Assign AssignAdd AssignSub ScatterUpdate ScatterAdd IsVariableInitialized", weight=0.6)
def reference_variable(c: Case) -> Fetches:
    t, shape = c.dtype("fi", of="AssignAdd"), c.shape(1, 3, empty=False)
    variable = c.node("VariableV2", shape=shape, dtype=t)
    if c.name == "IsVariableInitialized":
        return c.op(c.node("Assign", variable, c.rand(shape, t)) if c.chance() else variable)
    variable = c.node("Assign", variable, c.rand(c.twin(shape), t))
    c.tol = close(2)
    if c.name.startswith("Scatter"):
        rows = np.array(c.sample(shape[0], c.between(1, shape[0])), I32)
        variable = c.op(variable, rows, c.rand([len(rows), *shape[1:]], t))
    elif c.name != "VariableV2":
        variable = c.op(variable, c.rand(shape, t))
    return c.node("Identity", variable)


# Ranges by the name of the op's input. Other slots and the gradient are standard normal.
_SLOTS = {"accum": (0.1, 2), "accum_update": (0.1, 2), "v": (0.1, 2), "vhat": (0.1, 2), "ms": (1, 3), "mg": (-0.5, 0.5)}
_SCALARS = {"lr": (0.05, 0.5), "alpha": (0.05, 0.5), "epsilon": (1e-3, 0.1), "l1": (0, 0.5), "l2": (0, 0.5),
            "l2_shrinkage": (0, 0.5), "momentum": (0.5, 0.95), "rho": (0.8, 0.95), "beta1": (0.8, 0.95),
            "beta2": (0.9, 0.99), "beta1_power": (0.1, 0.8), "beta2_power": (0.1, 0.9)}


@ops("ResourceApplyGradientDescent ResourceApplyMomentum ResourceApplyKerasMomentum ResourceApplyAdam "
     "ResourceApplyAdamWithAmsgrad ResourceApplyAdaMax ResourceApplyAdagrad ResourceApplyAdagradV2 "
     "ResourceApplyAdadelta ResourceApplyRMSProp ResourceApplyCenteredRMSProp ResourceApplyFtrl "
     "ResourceApplyFtrlV2 ResourceApplyProximalGradientDescent ResourceApplyProximalAdagrad "
     "ResourceSparseApplyMomentum ResourceSparseApplyKerasMomentum ResourceSparseApplyAdagrad "
     "ResourceSparseApplyAdagradV2 ResourceSparseApplyAdadelta ResourceSparseApplyRMSProp "
     "ResourceSparseApplyCenteredRMSProp ResourceSparseApplyFtrl ResourceSparseApplyFtrlV2 "
     "ResourceSparseApplyProximalAdagrad ResourceSparseApplyProximalGradientDescent ApplyGradientDescent "
     "ApplyMomentum ApplyAdam ApplyAdaMax ApplyAdagrad ApplyAdagradV2 ApplyAdadelta ApplyRMSProp "
     "ApplyCenteredRMSProp ApplyFtrl ApplyFtrlV2 ApplyProximalGradientDescent ApplyProximalAdagrad "
     "SparseApplyMomentum SparseApplyAdagrad SparseApplyAdagradV2 SparseApplyAdadelta SparseApplyRMSProp "
     "SparseApplyCenteredRMSProp SparseApplyFtrl SparseApplyFtrlV2 SparseApplyProximalAdagrad "
     "SparseApplyProximalGradientDescent", weight=0.6)
def optimiser(c: Case) -> Fetches:
    spec, sparse = op_def(c.name), "Sparse" in c.name
    t = c.dtype("f", halves="Ftrl" not in c.name)
    shape = c.shape(int(sparse), 3, empty=False)
    rows = c.sample(shape[0], c.between(1, shape[0])) if sparse else []
    operands, slots = [], []
    for arg in spec.input_arg:
        if arg.name in _SCALARS:
            operands.append(c.rand([], t, *_SCALARS[arg.name]))
        elif arg.name == "lr_power":
            operands.append(np.array(c.pick(-0.5, -0.5, -0.75), t))
        elif arg.name == "indices":
            operands.append(np.array([shape[0], *rows[1:]] if c.bad else rows, c.index_type))
        elif arg.name in ("grad", "delta"):
            operands.append(c.rand([len(rows), *shape[1:]] if sparse else c.twin(shape), t))
        else:
            slots.append(_variable(c, c.rand(shape, t, *_SLOTS.get(arg.name, ()))))
            operands.append(slots[-1])
    c.op(*operands, **c.flags(*(a.name for a in spec.attr if a.type == "bool")))
    c.tol = replace(close(64, 1), peak="Ftrl" in c.name)
    return [_value(c, slot, t) for slot in slots]


@ops("CountUpTo ResourceCountUpTo", weight=0.4)
def count_up_to(c: Case) -> Fetches:
    t, start = c.dtype(), c.between(0, 5)
    variable = _variable(c, np.array(start, t))
    return [c.op(variable, limit=start + (0 if c.bad else 2), T=t), _value(c, variable, t)]


@ops("Variable TemporaryVariable DestroyTemporaryVariable", weight=0.4)
def other_reference(c: Case) -> Fetches:
    t, shape = c.dtype("fi", of="AssignAdd"), c.dims(c.between(1, 2))
    attrs = {} if c.name == "Variable" else {"var_name": "scratch"}
    variable = c.node(c.name.removeprefix("Destroy"), shape=shape, dtype=t, **attrs)
    variable = c.node("AssignAdd", c.node("Assign", variable, c.rand(shape, t)), c.rand(shape, t))
    c.tol = close(2)
    return c.node("DestroyTemporaryVariable" if attrs else "Identity", variable, **attrs)


@ops("_ReadVariablesOp DisableCopyOnRead", weight=0.4)
def read_several(c: Case) -> Fetches:
    values = [c.rand(c.dims(2)), c.rand(c.dims(1), I32)]
    handles = [c.variable(x) for x in values]
    c.node("DisableCopyOnRead", handles[0])
    return c.node("_ReadVariablesOp", handles, dtypes=[x.dtype for x in values])
