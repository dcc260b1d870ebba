"""A measured slope with its error."""

import math
from typing import NamedTuple

from lrcheck.gradients.slopes.lines import BOTH_SIDES, DEPTH, Estimate, Line

MARGIN = 2.0  # How many errors away from the measurement a claim must be to contradict it.
LONG_STEP = 0.03  # Beyond this fraction of x, three steps rarely cancel the curvature.
SMOOTH = 100  # Samples that lie within this many roundings of a polynomial hide no kink or ripple.
QUICK_RATIO = 2.1  # Not 2: steps in a power-of-two ratio share their rounding errors.


class Reading(NamedTuple):
    """The slope of the residual along a line. At a kink, `slope` -/+ `gap` are the two sides'."""

    slope: float = 0.0
    error: float = math.inf
    gap: float = 0.0
    step: float = 0.0  # The shortest of the steps that it rests on...
    ratio: float = QUICK_RATIO  # ...and the ratio of each to the one before.
    side: int = BOTH_SIDES
    flat: bool = False  # f did not move at all over that step.
    cramped: bool = False  # Steps longer than the line allows would do better.
    variation: float = 0.0  # The steepest chord of f over that step and longer ones.
    depth: int = DEPTH  # How many steps it takes to measure a like slope as well.

    @property
    def is_quick(self) -> bool:
        return self.ratio == QUICK_RATIO

    @property
    def signed_step(self) -> float:
        return self.step * (self.side or 1)

    @property
    def excess(self) -> float:
        """By how much the claim lies outside all that the measurement allows."""
        return abs(self.slope) - abs(self.gap) - MARGIN * self.error

    @property
    def bound(self) -> float:
        """The largest error in the claimed slope that is not ruled out."""
        return abs(self.slope) + abs(self.gap) + self.error

    def repeat(self, line: Line) -> Estimate:
        """The residual's slope along another line, by the same steps."""
        return line.estimate(self.step, self.ratio, self.depth, self.side)
