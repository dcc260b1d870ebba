"""The function is convex, or here is a chord that it rises above."""

import itertools
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import optree
from hypothesis import strategies as st

from lrcheck.gradients import Report
from lrcheck.properties.facts import below_chord
from lrcheck.properties.general.rounding import (
    Array,
    excuse,
    noise,
    numbers,
    require_finite,
    unit_of,
)
from lrcheck.properties.general.verdicts import EXAMPLES, holds, mismatch, require_functions, show
from lrcheck.strategies import trees_like

# A segment is tried whole, then in halves, quarters and eighths: a long chord spans a small bump.
PARTS = 16
# The curvature is measured among this many coordinates at a time, in their square of calls.
COORDINATES = 8
# Its steps are this many times shorter than the box's sides.
LOCAL = 20


def check_convex(
    f: Callable[[Any], Any],
    like: Any,
    *,
    elements: st.SearchStrategy[float] | None = None,
    seed: int = 0,
    examples: int = EXAMPLES,
) -> Report:
    """f((p + q)/2) ≤ (f(p) + f(q))/2, for p and q with the shape of `like`, an array or a tree.

    Their entries come from `elements`, which sets the domain; by default it is −3 to 3.
    """
    __tracebackhide__ = True
    require_functions(f=f)
    point = trees_like(like, elements=elements)
    unit = unit_of(point)
    return holds(
        "f stays below its chords",
        lambda ends: _Box(f, unit, *ends).require_convex(),
        st.tuples(point, point),
        seed,
        examples,
    )


class _Box:
    """f on the box that has two given points as opposite corners, as a function of a vector."""

    def __init__(self, f: Callable[[Any], Any], unit: float, p: Any, q: Any) -> None:
        self.f, self.unit = f, unit
        self.leaves, self.structure = optree.tree_flatten(p)
        self.p, self.q = (np.hstack([np.ravel(a) for a in optree.tree_leaves(x)]) for x in (p, q))
        self.values: dict[bytes, Array] = {}

    def tree(self, vector: Array) -> Any:
        pieces = np.split(
            vector.copy(), np.cumsum([np.size(a) for a in self.leaves[:-1]], dtype=int)
        )
        pairs = zip(pieces, self.leaves, strict=True)
        return self.structure.unflatten(piece.reshape(np.shape(a))[()] for piece, a in pairs)

    def call(self, vector: Array) -> Array:
        __tracebackhide__ = True
        value = numbers(self.f(self.tree(vector)))
        if value.size != 1 or value.dtype.kind == "c":
            raise ValueError(f"f must return one real number, but it returned {show(value)}")
        return value.reshape(())

    def __getitem__(self, vector: Array) -> Any:
        __tracebackhide__ = True
        if (key := vector.tobytes()) not in self.values:
            self.values[key] = value = self.call(vector)
            if not np.isfinite(value):
                require_finite(value, f"at {self.show(vector)}")
        return self.values[key]

    def show(self, vector: Array) -> str:
        return show(self.tree(np.array([float(f"{x:.15g}") for x in vector])))

    def require_convex(self) -> None:
        __tracebackhide__ = True
        worst = max(self.chords(), key=self.rise)
        gap, (left, middle, right) = self.rise(worst), (self[point] for point in worst)
        if below_chord(left, middle, right) or any(
            gap <= noise(self.call, point, self.unit) for point in worst
        ):
            excuse(gap, float(np.ptp(np.array(list(self.values.values()), dtype=float))))
            return
        raise mismatch(
            f"f is not convex: halfway from p to q it is {gap:.3g} above the chord.",
            f"p = {self.show(worst[0])}, f(p) = {float(left):.9g}",
            f"q = {self.show(worst[2])}, f(q) = {float(right):.9g}",
            f"f((p + q)/2) = {float(middle):.9g}, above (f(p) + f(q))/2 = {middle - gap:.9g}",
        )

    def chords(self) -> Iterator[tuple[Array, Array, Array]]:
        """Pieces of the diagonal, then the chord on which f curves least."""
        line = np.linspace(self.p, self.q, PARTS + 1)
        half = PARTS // 2
        while half:
            yield from ((line[i - half], line[i], line[i + half]) for i in range(half, PARTS, half))
            half //= 2
        centre = line[PARTS // 2]
        step = self.least_curved(centre)
        yield centre - step, centre, centre + step

    def least_curved(self, centre: Array) -> Array:
        """A random chord would miss one concave direction among several convex ones."""
        reach = (self.q - self.p) / LOCAL
        widest = np.argsort(-np.abs(reach), kind="stable")[:COORDINATES]
        steps = (np.arange(reach.size) == widest[:, None]) * reach
        bends = np.zeros((len(steps), len(steps)))
        for i, j in itertools.combinations_with_replacement(range(len(steps)), 2):
            step = steps[i] + (i != j) * steps[j]
            ends = float(self[centre + step]) + float(self[centre - step])
            bends[i, j] = bends[j, i] = ends - 2 * float(self[centre])
        own = bends.diagonal()
        hessian = (bends - own - own[:, None]) / 2
        np.fill_diagonal(hessian, own)
        direction: Array = np.linalg.eigh(np.nan_to_num(hessian)).eigenvectors[:, 0]
        chosen: Array = np.round(direction / np.abs(direction).max(), 2) @ steps
        return chosen

    def rise(self, chord: tuple[Array, Array, Array]) -> float:
        """How far f is above a chord at its middle."""
        __tracebackhide__ = True
        left, middle, right = (float(self[point]) for point in chord)
        return middle - (left / 2 + right / 2)
