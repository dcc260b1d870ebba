"""The set that x must stay on, given as a function that maps points onto it."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lrcheck.gradients.inputs.layout import Layout
from lrcheck.gradients.inputs.trees import Leaf
from lrcheck.gradients.inputs.vectors import Vector, norm

__tracebackhide__ = True

Projection = Callable[[Vector], Vector]

_ROUNDINGS = 64  # A point that was normalised in its own type lies this near to its set.


def read_projection(project: Any, layout: Layout, x: Vector) -> Projection:
    """The user's projection, on flat vectors. It is refused unless x is on its set."""
    if not callable(project):
        raise TypeError(f"project must be a function, not {type(project).__name__}")

    def projection(point: Vector) -> Vector:
        return layout.round(layout.flatten(project(layout.build(point)), "project(x)"))

    if not (distance := norm(projection(x) - x)) <= layout.eps ** (1 / 3) * norm(x):
        raise ValueError(
            f"x is not on the set: project moves it by {distance:.2g}. Pass project(x) as x."
        )
    step = layout.eps ** (1 / 3) * (norm(x) or 1) * np.sin(np.arange(x.size) + 1) / x.size**0.5
    if all(np.array_equal(projection(x + side * step), projection(x)) for side in (1, -1)):
        raise ValueError("project takes the points beside x back to x, so no slope can be judged")
    return projection


def sets_holding(layout: Layout, x: Vector) -> Iterator[tuple[str, Projection]]:
    """The familiar sets that leaves of x lie on: what is true of them, and a projection."""
    for fact, function in _FAMILIAR:
        if leaves := [leaf for leaf in layout.leaves if _lies_on(function, leaf, x)]:
            yield f"{layout.label(leaves[0])} {fact}", partial(_apply, function, leaves, layout)


def _symmetrise(a: NDArray[Any]) -> NDArray[Any]:
    is_square = a.ndim > 1 and a.shape[-1] == a.shape[-2]
    return (a + a.swapaxes(-1, -2)) / 2 if is_square else np.full_like(a, np.nan)


def _normalise(axis: int | None, power: int, a: NDArray[Any]) -> NDArray[Any]:
    return np.asarray(a / (a**power).sum(axis, keepdims=True) ** (1 / power))


_FAMILIAR: list[tuple[str, Callable[[NDArray[Any]], NDArray[Any]]]] = [
    ("is symmetric", _symmetrise),
    *(
        (f"has {part}{fact}", partial(_normalise, axis, power))
        for power, fact in [(1, "a sum of 1"), (2, "a norm of 1")]
        for axis, part in [(None, ""), (-1, "rows with "), (0, "columns with ")]
    ),
]


def _lies_on(function: Callable[[NDArray[Any]], NDArray[Any]], leaf: Leaf, x: Vector) -> bool:
    values = x[leaf.span]
    if leaf.is_complex or values.size < 2 or values.min() == values.max() == 1:
        return False
    moved = function(values.reshape(leaf.shape)).ravel() - values
    return norm(moved) <= _ROUNDINGS * leaf.eps * norm(values)


def _apply(
    function: Callable[[NDArray[Any]], NDArray[Any]], leaves: list[Leaf], layout: Layout, x: Vector
) -> Vector:
    point = x.copy()
    for leaf in leaves:
        point[leaf.span] = function(x[leaf.span].reshape(leaf.shape)).ravel()
    return layout.round(point)
