"""Hypothesis strategies for matrices, labels, parameter trees and whole problems.

Arrays are float64. Unless `elements` says otherwise, their entries are the tenths from −3 to 3,
which read well in a failure and shrink towards 0, 1 and −1. Misuse raises Hypothesis's
`InvalidArgument`.
"""

import math
from collections.abc import Collection
from typing import Any, NamedTuple

import numpy as np
import optree
from hypothesis import strategies as st
from hypothesis.errors import InvalidArgument
from numpy.typing import NDArray

__all__ = [
    "KINDS",
    "Problem",
    "columns",
    "labels",
    "matrices",
    "parameter_trees",
    "problems",
    "trees_like",
]

Array = NDArray[np.float64]
Elements = st.SearchStrategy[float] | None

KINDS = ("ordinary", "one_class", "duplicates", "badly_scaled", "saturated")

# Up to this logit, 1 − σ(z) keeps 12 digits, so that textbook code is accurate.
_MILD_LOGIT = 8
# In float64, 1 − σ(z) has lost half its digits at 20 and all by 40; e^z overflows before 800.
_LARGE_LOGITS = (20, 40, 100, 800, 5000)
# The powers of ten by which features are badly scaled.
_EXPONENTS = (1, -1, 2, -2, 3, -3, 4, -4)
# Simplest first: whole numbers, then halves, then the other tenths.
_TENTHS = sorted(range(-30, 31), key=lambda k: (k % 10 != 0, k % 5 != 0, abs(k), k < 0))
# A byte picks a value, so that a column costs one draw. Draws are most of Hypothesis's time.
_VALUES = np.array([_TENTHS[byte * len(_TENTHS) // 256] / 10 for byte in range(256)])
# Hypothesis gives up on an example of more than 8 KiB.
_MOST_ENTRIES = 4096


class Problem(NamedTuple):
    """Parameters and data: w is (n, 1), X is (n, m) and Y is (1, m), of 0 and 1."""

    w: Array
    b: float
    X: Array
    Y: Array

    def __repr__(self) -> str:
        w, X, Y = (f"np.array({array.tolist()})" for array in (self.w, self.X, self.Y))
        return f"Problem(w={w}, b={self.b}, X={X}, Y={Y})"


def matrices(
    *,
    min_rows: int = 1,
    max_rows: int = 4,
    min_columns: int = 1,
    max_columns: int = 6,
    elements: Elements = None,
) -> st.SearchStrategy[Array]:
    """Rank-2 arrays. Single rows and columns occur, but seldom: they hide faults."""
    heights = _sizes("rows", min_rows, max_rows)
    widths = _sizes("columns", min_columns, max_columns)
    _require_drawable(max_rows * max_columns, elements)
    # Columns are drawn at full height, so that the entries stay in place as the shape shrinks.
    column = _arrays((max_rows,), elements)

    @st.composite
    def matrices(draw: st.DrawFn) -> Array:
        n, m = draw(heights), draw(widths)
        return np.column_stack([draw(column)[:n] for _ in range(m)])

    return matrices()


def columns(
    *, min_size: int = 1, max_size: int = 4, elements: Elements = None
) -> st.SearchStrategy[Array]:
    """Arrays of shape (n, 1), such as weights."""
    return matrices(min_rows=min_size, max_rows=max_size, max_columns=1, elements=elements)


def labels(*, min_size: int = 1, max_size: int = 6) -> st.SearchStrategy[Array]:
    """Arrays of shape (1, m) that hold 0 and 1."""
    return columns(min_size=min_size, max_size=max_size).map(lambda column: _classes(column.T))


def trees_like(template: Any, *, elements: Elements = None) -> st.SearchStrategy[Any]:
    """Nested dicts, lists and tuples with the structure and shapes of `template`, or one array."""
    leaves, structure = optree.tree_flatten(template)
    if not leaves or not all(np.size(a) and np.asarray(a).dtype.kind in "biuf" for a in leaves):
        raise InvalidArgument(f"expected an array of numbers or a tree of them, not {template!r}")
    _require_drawable(sum(np.size(leaf) for leaf in leaves), elements)
    arrays = st.tuples(*(_arrays(np.shape(leaf), elements) for leaf in leaves))
    return arrays.map(lambda drawn: structure.unflatten(a if a.ndim else a.item() for a in drawn))


def parameter_trees(*, max_leaves: int = 4, elements: Elements = None) -> st.SearchStrategy[Any]:
    """Nested dicts, lists and tuples, none empty, whose leaves are matrices and floats."""
    _sizes("leaves", 1, max_leaves)

    def branches(children: st.SearchStrategy[Any]) -> st.SearchStrategy[Any]:
        lists = st.lists(children, min_size=1, max_size=3)
        dicts = lists.map(lambda items: dict(zip("Wbc", items, strict=False)))
        return dicts | lists | lists.map(tuple)

    leaves = matrices(max_rows=3, max_columns=3, elements=elements)
    return st.recursive(
        leaves | trees_like(0.0, elements=elements), branches, max_leaves=max_leaves
    )


def problems(
    *, max_features: int = 4, max_examples: int = 6, kinds: Collection[str] = KINDS
) -> st.SearchStrategy[Problem]:
    """Logistic regression problems of these kinds:

    - "ordinary": every number is between −3 and 3
    - "one_class": all labels are equal
    - "duplicates": an example occurs twice, if there is room for two
    - "badly_scaled": features are scaled by up to 10^±4, and their weights inversely
    - "saturated": the largest |z| is between 20 and 10⁴, on the right side or the wrong one

    In all but the last, every |z| is at most 8.
    """
    if isinstance(kinds, str) or not kinds or not set(kinds) <= set(KINDS):
        raise InvalidArgument(f"kinds={kinds!r} must be a list of some of {KINDS}")
    features = _sizes("features", 1, max_features)
    chosen = st.sampled_from([kind for kind in KINDS if kind in kinds])
    # A label above each example's features, and the bias above the weights.
    rows = max_features + 1
    tables = matrices(min_rows=rows, max_rows=rows, max_columns=max_examples)
    thetas = _arrays((rows, 1), None)

    @st.composite
    def problems(draw: st.DrawFn) -> Problem:
        kind, n, theta, table = draw(chosen), draw(features), draw(thetas), draw(tables)
        X, Y = table[1 : n + 1].copy(), _classes(table[:1])
        if kind == "one_class":
            Y[:] = Y[0, 0]
        if kind == "duplicates":
            X[:, -1], Y[:, -1] = X[:, 0], Y[:, 0]
        problem = _mild(Problem(theta[1 : n + 1].copy(), float(theta[0, 0]), X, Y))
        if kind == "badly_scaled":
            return _rescaled(problem, [draw(st.sampled_from(_EXPONENTS)) for _ in range(n)])
        if kind == "saturated":
            return _saturated(problem, draw(st.sampled_from(_LARGE_LOGITS)))
        return problem

    return problems()


def _sizes(name: str, least: int, most: int) -> st.SearchStrategy[int]:
    if not (isinstance(least, int) and isinstance(most, int) and 1 <= least <= most):
        raise InvalidArgument(
            f"the {name} must range over whole numbers from 1 up, but min={least!r}, max={most!r}"
        )
    _require_drawable(most, None)
    if least == most:
        return st.just(least)
    sizes = range(least, most + 1)
    return st.sampled_from([size for size in sizes for _ in range(1 if size == 1 else 4)])


def _require_drawable(entries: int, elements: Elements) -> None:
    if elements is not None and not isinstance(elements, st.SearchStrategy):
        raise InvalidArgument(f"elements={elements!r} must be a strategy, such as floats(0, 1)")
    if entries > _MOST_ENTRIES:
        raise InvalidArgument(f"{entries} entries are too many: the limit is {_MOST_ENTRIES}")


def _arrays(shape: tuple[int, ...], elements: Elements) -> st.SearchStrategy[Array]:
    size = math.prod(shape)
    if elements is None:
        data = st.binary(min_size=size, max_size=size)
        return data.map(lambda drawn: _VALUES[np.frombuffer(drawn, np.uint8)].reshape(shape))
    entries = st.lists(elements, min_size=size, max_size=size)
    return entries.map(lambda drawn: np.array(drawn, dtype=np.float64).reshape(shape))


def _classes(values: Array) -> Array:
    return (values > 0).astype(np.float64)


def _largest_logit(problem: Problem) -> float:
    return float(np.abs(problem.w.T @ problem.X + problem.b).max())


def _mild(problem: Problem) -> Problem:
    """Halve the weights, to whole tenths, until every logit is safely under the limit."""
    while round(_largest_logit(problem), 2) >= _MILD_LOGIT:
        problem = problem._replace(w=np.trunc(problem.w * 5) / 10 + 0.0)  # Adding 0 mends −0.
    return problem


def _rescaled(problem: Problem, exponents: list[int]) -> Problem:
    def shifted(array: Array, sign: int) -> Array:
        rows = zip(array, exponents, strict=True)
        return np.array([[float(f"{x}e{sign * k}") for x in row] for row, k in rows])

    return problem._replace(w=shifted(problem.w, -1), X=shifted(problem.X, 1))


def _saturated(problem: Problem, logit: int) -> Problem:
    """Multiply the parameters by a round number that takes the largest |z| to `logit` or over."""
    if _largest_logit(problem) < 1 / 2:
        problem = problem._replace(b=problem.b + 1)
    needed = logit / _largest_logit(problem)
    unit = 10 ** math.floor(math.log10(needed))
    factor = math.ceil(needed / unit) * unit
    return problem._replace(w=np.round(problem.w * factor, 1), b=round(problem.b * factor, 1))
