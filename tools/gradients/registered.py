"""Writes the ops of TensorFlow's Python gradient registry to testdata/gradients/registered.txt.

Each line has an op, and "rule", or "none" if it is declared to have no gradient. Run it with TensorFlow 2.19.1:

    python -m tools.gradients.registered
"""

from tensorflow.python.framework import ops

from tools.gradients.harness import OUT

if __name__ == "__main__":
    registry = ops._gradient_registry
    lines = [f"{op} {'rule' if registry.lookup(op) else 'none'}\n" for op in sorted(registry.list())]
    (OUT / "registered.txt").write_text("".join(lines))
