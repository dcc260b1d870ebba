"""Lines that were measured in full, and the measurement of one entry."""

import math
from typing import NamedTuple

import numpy as np

from lrcheck.gradients.report import Entry
from lrcheck.gradients.slopes import directions
from lrcheck.gradients.slopes.lines import Line
from lrcheck.gradients.slopes.problem import Problem
from lrcheck.gradients.slopes.quick_slope import holds_far_out, quick_slope
from lrcheck.gradients.slopes.readings import Reading
from lrcheck.gradients.slopes.step_search import search_steps

__tracebackhide__ = True

_PRECISE = 1e-8  # A relative error that longer steps need not improve on...
_DECISIVE = 1e-3  # ...and the same beside a discrepancy.
_SPARE = 10  # Digits in hand beyond those that will do.


class Measurement(NamedTuple):
    """A line, and the slope that was read along it."""

    line: Line
    reading: Reading

    @property
    def claimed(self) -> float:
        return self.line.claimed

    @property
    def measured(self) -> float:
        return self.claimed + self.reading.slope

    @property
    def entry(self) -> int | None:
        """The one entry that the line moves, if it moves only one."""
        return int(self.line.entries[0]) if self.line.entries.size == 1 else None

    @property
    def severity(self) -> float:
        """The discrepancy, as a fraction of the larger of the two slopes."""
        return self.reading.excess / (max(self.line.effect, abs(self.measured)) or math.inf)

    def as_entry(self) -> Entry:
        path, length = "along a direction", 1.0
        if self.entry is not None:
            path = self.line.problem.layout.path_of(self.entry)
            length = float(self.line.direction[0])
        error = (self.reading.error + abs(self.reading.gap)) / abs(length)
        return Entry(path, self.claimed / length + 0.0, self.measured / length + 0.0, error)


def measure(problem: Problem, entry: int, enough: float = 0.0) -> Measurement:
    """One entry's slope, on its own scale first, and on longer ones while they would do better.

    An error of `enough` will do, if that spares the search for the best step.
    """
    wide = float(problem.scales.wide[entry])
    scale = float(problem.scales.sizes[entry]) or wide
    line = directions.line(problem, np.array([entry]), np.array([scale]))
    if enough and (smooth := measure_smooth(line, enough * abs(float(line.direction[0])))):
        return smooth
    best = last = Measurement(line, search_steps(line))
    for longer in wide, 1.0:
        is_enough = not last.reading.flat and last.as_entry().error < enough / _SPARE
        if longer > 4 * scale and not is_enough and _wants_longer(last):
            scale, line = longer, directions.line(problem, line.entries, np.array([longer]))
            last = Measurement(line, search_steps(line))
            best = last if best.reading.flat or _improves(last, best) else best
    return best


def measure_smooth(line: Line, enough: float) -> Measurement | None:
    """A slope to within `enough` from a few calls, if f is smooth on the line."""
    reading = quick_slope(line, enough, wants_value=True).reading
    if reading and holds_far_out(line, reading) and not _is_on_tread(line, reading):
        return Measurement(line, reading)
    return None


def _is_on_tread(line: Line, reading: Reading) -> bool:
    """Whether f is level beside x, as claimed, and the slope read is the trend of stairs."""
    if line.claimed or reading.excess <= 0:
        return False
    step = _SPARE * max(line.problem.rounding() / abs(reading.slope), line.eps)
    return not (line.sample(step).change and line.sample(-step).change)


def _wants_longer(found: Measurement) -> bool:
    reading = found.reading
    decisive = _DECISIVE * abs(reading.slope) * bool(found.claimed)
    enough = max(_PRECISE * abs(found.measured), decisive)
    return reading.flat or (reading.cramped and not reading.error < enough)


def _improves(longer: Measurement, shorter: Measurement) -> bool:
    """Whether longer steps are more precise, and agree with the shorter."""
    new, old = longer.as_entry(), shorter.as_entry()
    return new.error < old.error and abs(new.measured - old.measured) <= 2 * (new.error + old.error)
