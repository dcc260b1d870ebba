"""Weights for the outputs of a function, so that each counts in at least one weighted sum."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from lrcheck.gradients.inputs.layout import Layout
from lrcheck.gradients.inputs.vectors import Vector, median, smallest
from lrcheck.gradients.slopes.directions import scatter

_DOMINANCE = 1e-3  # Outputs this much smaller than the others get a weighting of their own.
_MOST_BANDS = 3  # Of such outputs, each band that much smaller than the one before.
_SMOOTH = 100  # An output that moves this many times faster than its size may be mere rounding.
_DIGITS = 1e6  # Nearer to underflow than this, an output has too few digits to be checked alone.
_DROWNED = 0.01  # A rounding of this fraction of the other outputs hides a slope like theirs...
_DROWNED_SIZE = 30  # ...in an output that is at least this many times as large.


class Weighting(NamedTuple):
    """Random weights for the outputs.

    Attributes:
        noise: A tiny output may be what is left of terms of an ordinary size, with their rounding.
        must_match: The name of an output, if the sum has to match. Otherwise it may be in doubt.
    """

    weights: Vector
    noise: float = 0.0
    must_match: str = ""


def weightings(
    layout: Layout, value: Vector, movement: Vector, rng: np.random.Generator
) -> Iterator[Weighting]:
    """Weights under which no output drowns the rest; then weights for those left unseen.

    `movement` is how fast each output moves: one that is zero at x may be the largest beside it.
    """
    sizes = np.fmax(np.abs(value), _DOMINANCE * movement)

    def evened(chosen: Vector, level: float) -> Vector:
        return layout.round(scatter(rng, chosen * level / np.maximum(sizes, level)))

    unseen, middle = layout.release(np.ones(sizes.size)), median(sizes)
    ordinary = min(float(sizes.max(initial=0)), max(middle, 1.0))
    has_tiny = ((sizes > 0) & (sizes < _DOMINANCE * ordinary)).any()
    noise = layout.eps * ordinary if has_tiny else 0.0
    band, level = unseen, (typical := max(middle, _DOMINANCE * ordinary) or 1.0)
    for _ in range(_MOST_BANDS):
        yield Weighting(evened(band, level), noise)
        unseen = unseen * (sizes < _DOMINANCE * level)
        band = unseen * (sizes > noise / _DOMINANCE)
        if not (level := median(band * sizes)):
            break
    if has_tiny:
        unseen *= (movement > 0) & ((movement < _SMOOTH * np.abs(value)) | (value == 0))
        if (unseen := unseen * (sizes > _DIGITS * smallest(layout.eps))).any():
            yield Weighting(evened(unseen, sizes[unseen > 0].min()))
    # An output that is large only by a constant was scaled down, and its slope with it.
    shrunk = min(layout.eps**-0.25, 1 / _DOMINANCE)
    is_offset = sizes > shrunk * np.maximum(movement, typical)
    drowned = typical * max(_DROWNED / layout.eps, _DROWNED_SIZE)
    for leaf in layout.leaves if is_offset.any() else ():
        if (entries := leaf.entries[is_offset[leaf.span]]).size:
            chosen, least = np.zeros_like(sizes), sizes[entries].min()
            chosen[entries] = 1.0
            matters = entries.size == leaf.size or least > drowned
            name = layout.label(int(entries[0])) if matters else ""
            yield Weighting(evened(chosen, least), must_match=name)
