"""No rank-1 array or outer broadcast arises inside a function."""

from collections.abc import Callable
from typing import Any

import numpy as np
import optree
from hypothesis.strategies import SearchStrategy

from lrcheck.gradients import Report
from lrcheck.properties.arrays import tracing, watch
from lrcheck.properties.general.verdicts import EXAMPLES, holds, mismatch, require_functions

MENDS = {
    "rank-1": "Keep the axis: use keepdims=True, x[:, [i]] or reshape(-1, 1).",
    "outer": "If entries were meant to pair up, give both operands the same shape.",
}


def check_shapes(
    f: Callable[[Any], Any],
    inputs: SearchStrategy[Any],
    *,
    seed: int = 0,
    examples: int = EXAMPLES,
) -> Report:
    """`f(x)` makes no rank-1 array, and no broadcast that is larger than all its operands."""
    __tracebackhide__ = True
    require_functions(f=f)
    return holds("no shape goes astray", lambda x: _require_shapes(f, x), inputs, seed, examples)


def _require_shapes(f: Callable[[Any], Any], x: Any) -> None:
    __tracebackhide__ = True
    if not (ranks := _ranks(x)) or 1 in ranks:
        raise ValueError("inputs must give numpy arrays, and none of rank 1: try matrices()")
    with tracing() as events:
        try:
            result = f(watch(x))
        except Exception:
            if not events:  # Otherwise the shapes are the likely cause.
                raise
    if events:
        raise mismatch(str(events[0]), MENDS[events[0].kind])
    if 1 in _ranks(result):
        raise mismatch("f returns a rank-1 array, made inside a library.", MENDS["rank-1"])


def _ranks(tree: Any) -> set[int]:
    return {leaf.ndim for leaf in optree.tree_leaves(tree) if isinstance(leaf, np.ndarray)}
