"""Measuring the residual's slope along a line, with an error that can be trusted.

The steps grow geometrically from the last digit of x to its size. Short ones drown in noise, and
long ones meet curvature, kinks and edges. Both show as roughness: neighbouring steps disagree.
"""

import math
from collections.abc import Callable, Iterator

from lrcheck.gradients.inputs.vectors import DOUBLE_EPS, SINGLE_EPS
from lrcheck.gradients.slopes.lines import BOTH_SIDES, DEPTH, Line
from lrcheck.gradients.slopes.quick_slope import SLIGHT
from lrcheck.gradients.slopes.readings import LONG_STEP, MARGIN, SMOOTH, Reading

__tracebackhide__ = True

_STEPS = 27  # From the last digit to the first: a ratio of 3.8 in float64, 1.8 in float32.
_LEAST_RATIO = 1.45  # Steps any closer together amplify noise in the extrapolation.
_BURN_IN = 3  # Steps whose roughness is seen before any is believed.
_FIRST_LONG_STEP = 3e-3  # That many before the best step for float32.
_COVERAGE = 2.5  # An error allows for this many times the worst roughness so far.
_LEAP = 20  # Where roughness grows this much in one step, a level stretch has ended.
_HALVINGS = 24  # Narrow an interval to well below the length of one stair.
_STALL = 8  # A jump keeps its size over this many halvings, while a kink's effect vanishes.
_FINE_STAIRS = 1e-5  # Jumps this close together, as a fraction of x, are not meant.
_HIDDEN = 1e3  # Jumps this many times coarser than f's type betray coarser arithmetic inside it.


def search_steps(line: Line, goal: float = 0.0, noise: float = 0.0) -> Reading:
    """The best reading that a line gives, or the first that agrees to within `goal`."""
    best = (goal and _read_long_steps(line, goal)) or _read(line, BOTH_SIDES, goal, noise)
    if best.bound > goal and not best.flat and _is_level_beside_x(line):
        return Reading(0.0, 0.0, step=line.eps**0.5, flat=True)
    is_settled = best.bound <= goal or (goal and _is_smooth(line, best))
    if not (is_settled or best.gap or (best.excess > 0 and line.claimed)):
        one_sided = (_read(line, side, goal, noise) for side in (1, -1))
        better = min(one_sided, key=lambda one: one.bound)
        agrees = abs(better.slope - best.slope) <= MARGIN * (better.error + best.error)
        if not better.bound or (agrees and 4 * better.error < best.error and best.excess <= 0):
            best = better  # An edge or a jump spoils the other side.
    return best._replace(variation=line.steepest_chord(best.step, max(best.step, 4 * LONG_STEP)))


def _read_long_steps(line: Line, goal: float) -> Reading | None:
    """Agreement from the long steps alone, if f is so smooth that shorter ones add nothing."""
    if line.problem.grain <= DOUBLE_EPS and not line.problem.noise:
        return None
    best, other = _scan(line, BOTH_SIDES, goal, 0.0, shortest=_FIRST_LONG_STEP)
    return best if _is_smooth(line, best) and best.excess <= 0 and not other else None


def _is_smooth(line: Line, reading: Reading) -> bool:
    limit = SMOOTH / 4 * line.problem.rounding()
    return not (reading.gap or reading.flat) and reading.error * reading.step < limit


def _is_level_beside_x(line: Line) -> bool:
    """Whether f jumps at x itself but is level on each side, as claimed: sign(0), or x == 1."""
    if line.claimed:
        return False
    steps = [line.eps**power for power in (0.3, 0.5, 0.7)]
    sides = [{abs(line.sample(side * step).change) for step in steps} for side in (1, -1)]
    return (
        all(len(changes) == 1 for changes in sides)
        and max(map(max, sides)) > _FINE_STAIRS * line.problem.size
    )


def _read(line: Line, side: int, goal: float, noise: float) -> Reading:
    """The best of all steps. If f turns out to move in jumps, those count as its noise.

    Float32 inside float64, cancellation and solvers all make stairs, whose treads look smooth.
    """
    near, far = _scan(line, side, goal, noise)
    jump = _find_jump(line, near, far)
    if not jump > _LEAP * line.eps * (line.effect + abs(near.slope)):
        return near  # No jump, or only that of x from one number to the next.
    problem = line.problem
    is_slight = jump <= SLIGHT * problem.size
    if is_slight and jump > _HIDDEN * problem.grain * problem.size:
        problem.grain = max(problem.grain, min(jump / problem.size, SINGLE_EPS))
    coarse = _scan(line, side, goal, max(noise, jump))[0]
    if is_slight or jump <= _FINE_STAIRS * abs(coarse.slope - near.slope):
        return coarse
    if near.flat and not near.slope and jump > SLIGHT:
        return near._replace(error=0.0)  # The treads are level, and so is the claim.
    # Coarse stairs may be meant, as in floor(x): the claim may follow the treads or the trend.
    follows_trend = coarse.excess <= 0 and _supports_claim(coarse, near)
    return coarse if near.flat or (near.excess > 0 and follows_trend) else near


def _may_stop(line: Line, best: Reading) -> bool:
    """False where f is flat, or a single entry disagrees: the longest steps then matter too."""
    return not best.flat and (best.excess <= 0 or line.entries.size > 1)


def _supports_claim(long: Reading, short: Reading) -> bool:
    """Whether long steps agree with the claim more than short ones do, if only by a little."""
    return max(3 * abs(long.slope), long.error / 2) < abs(short.slope)


def _scan(
    line: Line, side: int, goal: float, noise: float, shortest: float = 0.0
) -> tuple[Reading, Reading | None]:
    """The most precise reading below the first that contradicts it, and that one (Lepski's rule).

    Short steps thus overrule long ones that crossed a kink or a ripple. With no contradiction, the
    second is one that supports a claim which the first does not, if there is any.
    """
    best, is_last, other = Reading(), False, None
    for reading, gap_error in _readings(line, side, noise, shortest):
        apart = abs(reading.slope - best.slope) + abs(reading.gap - best.gap)
        allowed = MARGIN * (reading.error + best.error) + (0 if best.gap else gap_error)
        if apart > allowed:
            return best, reading
        if best.excess > 0 and _supports_claim(reading, best):
            other = reading
        if is_last := reading.error <= best.error:
            best = reading
            inside = abs(best.slope) + best.error - abs(best.gap) * (1 + _FINE_STAIRS)
            if goal and inside <= goal and not best.flat:
                return best, None
        is_curved = reading.step > LONG_STEP / 2 and reading.error > _LEAP**2 * best.error
        if is_curved and _may_stop(line, best):
            break  # Curvature has taken over, and f need not be called further afield.
    return best._replace(cramped=is_last and best.step * best.ratio ** (DEPTH + 1) > 1), other


def _readings(
    line: Line, side: int, noise: float, shortest: float
) -> Iterator[tuple[Reading, float]]:
    """Each step's reading and the error of its gap, for as long as f is finite."""
    eps = max(line.eps, line.problem.grain)
    ratio = max(eps ** (-1 / _STEPS), _LEAST_RATIO)
    lowest = eps
    if line.effect:  # Start a little below the step at which the claimed slope explains rounding.
        visible = line.problem.rounding() / line.effect
        lowest = max(min(visible, eps ** (1 / 3)) / ratio ** (2 * _BURN_IN), line.eps)
    steps = [ratio**-k for k in range(int(-math.log(max(lowest, shortest), ratio)), -1, -1)]
    below = None
    for i, step in enumerate(steps[: 1 - DEPTH]):
        found = line.extrapolate(steps[i : i + DEPTH], ratio, side)
        if not math.isfinite(found.slope + found.gap):
            return
        below = below or found
        shift, gap_shift = abs(found.slope - below.slope), abs(found.gap - below.gap)
        noise = max(
            noise,
            found.rounding,
            shift / math.hypot(found.gain, below.gain),
            gap_shift / math.hypot(found.gap_gain, below.gap_gain),
        )
        below = found
        if i >= _BURN_IN:
            error = _COVERAGE * noise * found.gain + shift
            gap_error = _COVERAGE * noise * found.gap_gain + gap_shift
            gap = found.gap if abs(found.gap) > MARGIN * gap_error else 0.0
            error = max(error, gap_error) if gap else error + abs(found.gap)
            yield Reading(found.slope, error, gap, step, ratio, side, found.flat), gap_error


def _find_jump(line: Line, near: Reading, far: Reading | None) -> float:
    """The size of a discontinuity that explains why long steps differ from short ones, or 0."""
    if near.flat:
        moved = (t for t, sample in line.samples.items() if abs(sample.change) > 0)
        end = min((t for t in moved if t * near.side >= 0), key=abs, default=0.0)
        sign = end and line.sample(end).change
        return _bisect(lambda t: line.sample(t).change, end, sign) if end else 0.0
    if far is None:
        return 0.0
    end = far.step * (near.side or 1)
    return _bisect(lambda t: line.sample(t).residual, end, (far.slope - near.slope) * end)


def _bisect(function: Callable[[float], float], end: float, sign: float) -> float:
    """Follow the half that moves further in the given direction, and see if a jump remains."""
    start, low, high, bends = 0.0, 0.0, function(end), []
    for _ in range(_HALVINGS):
        middle = (start + end) / 2
        value = function(middle)
        bend = (value - low) - (high - value)
        bends.append(abs(bend))
        if bend * math.copysign(1, sign) > 0:
            end, high = middle, value
        else:
            start, low = middle, value
    last, earlier = max(bends[-3:]), max(bends[-3 - _STALL : -_STALL])
    return last if last > earlier / 4 else 0.0
