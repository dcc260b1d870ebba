"""From a line that contradicts a claim to the wrong entries, each measured afresh."""

import heapq
import math
from contextlib import nullcontext, suppress
from typing import NamedTuple

import numpy as np

from lrcheck.gradients.inputs.calls import OutOfCalls
from lrcheck.gradients.slopes import directions
from lrcheck.gradients.slopes.lines import BOTH_SIDES, Line
from lrcheck.gradients.slopes.measurement import Measurement, measure, measure_smooth
from lrcheck.gradients.slopes.readings import MARGIN, SMOOTH, Reading
from lrcheck.gradients.slopes.step_search import search_steps
from lrcheck.gradients.verdicts.error_sources import (
    LOOSE_SOLVER,
    SMOOTH_SOLVER,
    Doubt,
    ErrorSources,
    allowance,
    is_kinked,
)

__tracebackhide__ = True

MOST_ENTRIES = 3  # How many wrong entries are looked for...
_MOST_HALVINGS = 12  # ...unless the first of them has taken this many halvings.

_PATIENCE = 8  # It goes on this many times as long while it has found none.
_CLEAR = 8  # An entry is measured to this fraction of the discrepancy that it seems to have...
_SHARP = 300  # ...or to this, if it is so slight that it must be told from a solver's error.
_WIDE_MARGIN = 10  # A line that may be averaging over kinks must miss by this many errors.
_REPLICAS = 12  # Their scatter is then several times the error of their mean.
_MOST_GAIN = 4  # Averaging cannot remove a bias, so it shrinks an error no more than this.
_CALLS_FOR_ENTRY = 12  # Measuring a smooth entry, and the last call at x.


class Discrepancy(NamedTuple):
    """Lines that contradict a claim. With a doubt, only another point can settle it."""

    confirmed: list[Measurement]
    first: Measurement
    doubt: Doubt | None


def confirm(first: Measurement) -> Discrepancy | None:
    """The entries that are wrong on fresh steps too, beyond rounding and solver error, if any."""
    line, reading = first
    problem = line.problem
    if is_kinked(first) and first.entry is None:
        return None  # Kinks of both signs can put a right claim anywhere: go entry by entry.
    if not reading.is_quick:
        problem.require_repeatable(line.point(reading.signed_step), 2)
    calls = 2 * reading.depth * max(_MOST_HALVINGS, math.log2(line.entries.size))
    if first.entry is None and problem.calls_left < calls + MOST_ENTRIES * _CALLS_FOR_ENTRY:
        return _unexplained(_together(first), first)
    shares = bisect_entries(first)
    digits = _SHARP if first.severity < SMOOTH_SOLVER else _CLEAR
    singles = [measure(problem, entry, abs(share) / digits) for entry, share in shares.items()]
    if discrepancy := _unexplained([_sharpened(single) for single in singles], first):
        return discrepancy
    was_clear = any(
        _CLEAR * single.as_entry().error < abs(share)
        for single, share in zip(singles, shares.values(), strict=True)
    )
    if was_clear or reading.flat or first.entry is not None:
        return None
    return _unexplained(_together(first), first)


def _sharpened(hint: Measurement) -> Measurement:
    """A reading that only hints at a discrepancy, averaged over many points around x.

    Rounding and kinks differ from one point to the next, and a bug does not.
    """
    (line, reading), problem = hint, hint.line.problem
    if not reading.error / 2 < abs(reading.slope) < 2 * MARGIN * reading.error or reading.gap:
        return hint
    slopes, scale = [], problem.scales.own.copy()
    scale[line.entries] = np.abs(line.direction)  # Far enough to cross any kink that the steps do.
    for stretch in np.linspace(0.6, 1, _REPLICAS):
        point = directions.displace(problem, reading.step / 2, scale)
        if not (other := problem.moved_to(point)):
            return hint
        there = Line(other, line.entries, line.direction * stretch)
        slopes.append(reading.repeat(there).slope / stretch)
    error = max(float(np.std(slopes, ddof=1)), reading.error / _MOST_GAIN)
    sharp = Measurement(line, reading._replace(slope=float(np.mean(slopes)), error=error))
    return sharp if error < reading.error else hint


def _together(first: Measurement) -> list[Measurement]:
    """A fresh line like the first, if it disagrees alike, where no one entry can be named."""
    line, problem = first.line, first.line.problem
    stretch = problem.rng.uniform(0.7, 1, line.entries.size)
    again = Line(problem, line.entries, line.direction * stretch)
    smooth = first.reading.is_quick and measure_smooth(again, abs(first.reading.slope) / _CLEAR)
    reading = smooth.reading if smooth else search_steps(again)
    limit = 0.0 if problem.noise else SMOOTH * problem.rounding()
    is_smooth = reading.error * reading.step <= limit
    is_same = (reading.slope > 0) == (first.reading.slope > 0)
    if is_same and (is_smooth or abs(reading.slope) > _WIDE_MARGIN * reading.error):
        return [_sharpened(Measurement(again, reading))]
    return []


def _unexplained(fresh: list[Measurement], first: Measurement) -> Discrepancy | None:
    """Those that are still wrong once rounding and solver error are allowed for."""
    wrong = [one for one in fresh if one.reading.excess > allowance(one)]
    if not wrong:
        return None
    sources, sure, doubted = ErrorSources(wrong), list[Measurement](), []
    for one in sorted(wrong, key=lambda one: -one.reading.excess):
        # What is ruled out for one entry is for any as wrong, or more so than a solver would be.
        is_plain = not (one.reading.gap or one.reading.side or one.reading.flat)
        is_alike = sure and is_plain and one.severity > min(sure[0].severity / 2, LOOSE_SOLVER)
        with suppress(OutOfCalls) if sure else nullcontext():
            if sources.is_claim_noise(one) or (not is_alike and sources.explains(one)):
                continue
            if not is_alike and (doubt := sources.doubt(one)):
                doubted.append((one, doubt))
            else:
                sure.append(one)
    if sure:
        return Discrepancy(sure, first, None)
    return Discrepancy([one for one, _ in doubted], first, doubted[0][1]) if doubted else None


def _cheapest(first: Measurement) -> Reading:
    """A reading that one call can repeat, if the discrepancy dwarfs the error of that."""
    line, reading = first
    if not reading.is_quick:
        return reading
    error = reading.error + _CLEAR * abs(line.estimate(reading.step, 2, 1, BOTH_SIDES).gap)
    is_dwarfed = SMOOTH * error < abs(reading.slope)
    return reading._replace(error=error, side=1, depth=1) if is_dwarfed else reading


def bisect_entries(first: Measurement) -> dict[int, float]:
    """The entries with the largest shares of the discrepancy, and the error that each suggests."""
    reading, halvings = _cheapest(first), 0
    groups = [(0.0, 0, reading.slope, first.line)]
    found: dict[int, float] = {}
    while groups and len(found) < MOST_ENTRIES:
        if len(groups) > 1 and halvings >= _MOST_HALVINGS * (1 if found else _PATIENCE):
            break  # A lone group that is left may hold the other half of a swap.
        _, _, share, group = heapq.heappop(groups)
        while half := group.entries.size // 2:
            lower, upper = group.part(slice(half)), group.part(slice(half, None))
            slope, halvings = reading.repeat(lower).slope, halvings + 1
            (*_, share, group), other = sorted([_rank(lower, slope), _rank(upper, share - slope)])
            if abs(other[2]) > MARGIN * reading.error:
                heapq.heappush(groups, other)
        if abs(share) > MARGIN * reading.error:
            found[int(group.entries[0])] = float(share / group.direction[0])
    return found


def _rank(line: Line, share: float) -> tuple[float, int, float, Line]:
    """A tuple that sorts the group with the most discrepancy for its size first."""
    return -abs(share) / math.sqrt(line.entries.size), int(line.entries[0]), share, line
