"""Following a discrepancy away from x, to tell a bug from the error of a solver inside f.

A bug is as smooth as the claim, and often keeps to a simple law. A solver's error does neither: it
jumps wherever the solver takes one step more.
"""

import math
from functools import cached_property

import numpy as np

from lrcheck.gradients.inputs.vectors import Vector, norm
from lrcheck.gradients.slopes import directions
from lrcheck.gradients.slopes.measurement import Measurement
from lrcheck.gradients.slopes.readings import MARGIN, Reading

__tracebackhide__ = True

_OFFSETS = np.linspace(-0.5, 0.5, 9)  # In units of x: wide enough to hold a jump or two.
_OUTWARD = np.linspace(0, 2, 9)  # A solver with an easy task may take no further step until here.
_CLEAR = 1e4  # Steps are the shortest that leave the noise this far below the discrepancy.
_STEADY = 0.03  # A solver's error changes by more than this fraction between points...
_QUORUM = 0.75  # ...and a bug's keeps within it at this share of them.
_SURELY_STEADY = 5e-3  # Three points will do, if they keep within this.
_FINEST = 4e-3  # With points this close only a jump still looks rough...
_APART = 200  # ...or this many steps apart...
_SLIGHT_APART = 30  # ...or this many, where taking a pole for a jump would give a pass.
_DECAY = 6  # Half the spacing leaves a jump as it was, halves a kink, and cuts a wave 16-fold.
_SHORT = 1e-5  # A step this short rarely spans a kink of f.
_LEAST_JUMP = 0.05  # A solver's jumps are no smaller than this fraction of its error...
_LEAST_SLIGHT_JUMP = 1e-3  # ...or than this, where it is tight and takes many steps.
_HALVINGS = 10  # Over the last half of these, the effect of a kink shrinks 16-fold.
_NODES, _WEIGHTS = np.array([-1, 0, 1]) * 0.6**0.5, np.array([5, 8, 5]) / 9  # Gauss's rule.
_BINOMIAL = (1, 4, 6, 4, 1)  # The weight of each point in a fourth difference.
_SLIGHT = 5e-3  # The claim may itself come from a solver, if it is off by no more than this...
_SHARED = 10  # ...and does not jump this many times further, as it would at a kink of f.
_KINK = 20  # At a kink, some entry of the claim jumps this many times further than the error.
_TINY = 1e-4  # Jumps below this fraction of the claim's largest entry are those of a tight solver.


class DiscrepancyPath:
    """The discrepancy along one line, measured again at points on a path through x.

    `is_slight` says that it is no larger than the error of a tight solver.
    """

    def __init__(self, measurement: Measurement, is_slight: bool) -> None:
        self._is_slight = is_slight
        self._line, reading = measurement
        self._problem = self._line.problem
        self._lack, noise = abs(reading.slope), reading.error * reading.step
        position = self._line.dot(self._problem.x)
        self._at_x = reading.slope, MARGIN * reading.error, self._line.claimed, position
        step = min(max(_CLEAR * noise / self._lack, self._line.eps**0.5), reading.step)
        self._reading = reading._replace(step=step, error=noise / step)
        self._choose_path(directions.inward(self._problem.x))

    @cached_property
    def is_steady(self) -> bool:
        """Whether it is a constant, or a constant multiple of the claim or of x."""
        if self._reading.error < _SURELY_STEADY * self._lack:
            few = [self._at_x, *(self._measure(t, self._reading) for t in _OFFSETS[2::4])]
            if _keeps_law(np.array(few).T, _SURELY_STEADY, least=3):
                return True
        found = self._measure_at(_OFFSETS)
        return _keeps_law(found, _STEADY, least=_OFFSETS.size // 2) or _has_plateau(*found[:2])

    @property
    def is_blurred(self) -> bool:
        """Whether f is too noisy for the jumps of a tight solver to show."""
        return self._is_slight and self._reading.error > _LEAST_JUMP / 2 * self._lack

    @cached_property
    def has_jump(self) -> bool:
        """Whether it jumps somewhere, by a good part of itself, and f has no kink there."""
        if self._zoom(_OFFSETS):
            return True
        for signs, offsets in (None, _OFFSETS), (-directions.inward(self._problem.x), _OUTWARD):
            self._choose_path(signs)
            if self._zoom(offsets):
                return True
        return False

    def _zoom(self, offsets: Vector) -> bool:
        """Close in on the roughest stretch of the path, for as long as it stays rough."""
        least = self._lack * (_LEAST_SLIGHT_JUMP if self._is_slight else _LEAST_JUMP)
        before, apart = 0.0, _SLIGHT_APART if self._is_slight else _APART
        while True:
            lacks, errors, claims, _ = self._measure_at(offsets)
            roughest = int(np.nan_to_num(errors).argmax())
            is_rough = self._is_slight and errors[roughest] > self._lack / 2
            if is_rough and self._is_discontinuous(offsets[roughest]):
                return True
            jumps = np.abs(np.diff(lacks, 4)) - np.convolve(errors, _BINOMIAL, "valid") / 2
            worst = int(np.nan_to_num(jumps).argmax())
            if not jumps[worst] > least:
                return False
            spacing, shared = offsets[1] - offsets[0], abs(np.diff(claims, 4)[worst])
            if spacing < min(apart * self._reading.step, _FINEST):
                has_stayed = _DECAY * jumps[worst] > before * self._is_slight
                return has_stayed and not self._is_kink(offsets[worst:][:5], jumps[worst], shared)
            before = jumps[worst]
            offsets = np.linspace(offsets[worst], offsets[worst + 4], offsets.size)

    def _is_discontinuous(self, t: float) -> bool:
        """Whether f itself jumps near a point of the path, by about as much as a solver's error.

        Its change is set against the integral of the claim. Only a jump outlasts bisection.
        """
        line, reading = self._line, self._reading
        if not (other := self._problem.moved_to(self._point(t))):
            return False
        there = line.through(other)

        def unexplained(ends: tuple[float, float]) -> float:
            claims = (other.claim_at(there.point(s)) for s in np.interp(_NODES, (-1, 1), ends))
            slopes = [there.dot(claim.entries) if claim else math.nan for claim in claims]
            first, last = (s and there.sample(s).change for s in ends)
            return abs(last - first - float(_WEIGHTS.dot(slopes)) * (ends[1] - ends[0]) / 2)

        high = reading.step * reading.ratio ** max(reading.depth - 1, 1)
        low, sizes = -high, list[float]()
        for _ in range(_HALVINGS):
            halves = (low, (low + high) / 2), ((low + high) / 2, high)
            size, (low, high) = max((unexplained(half), half) for half in halves)
            if not size > self._lack * reading.step / 4:
                return False
            sizes.append(size)
        return max(sizes[_HALVINGS // 2 :]) / 2 < sizes[-1] < _KINK * self._lack

    def _is_kink(self, offsets: Vector, jump: float, shared: float) -> bool:
        """Whether the claim's own jumps, on the line (`shared`) or off it, show a kink of f."""
        line, scale = self._line, self._problem.scales.wide
        claims = [self._problem.claim_at(self._point(t)) for t in offsets]
        effects = np.array([(claim or self._problem.claim).entries * scale for claim in claims])
        steepest = np.abs(np.diff(effects, 4, axis=0)).max()
        is_claims_alone = abs(shared - jump) < jump / 4  # The slope of f does not jump with it.
        if steepest < (_SLIGHT if is_claims_alone else _TINY) * np.abs(effects).max():
            return False
        may_share = self._reading.step < _SHORT and self._lack < _SLIGHT * line.effect
        if jump > _KINK * self._lack or shared >= (_SHARED if may_share else 1 / 2) * jump:
            return True  # Long steps blur the kinks of f, but not those of the claim.
        return bool(steepest * norm(line.direction / scale[line.entries]) >= _KINK * jump)

    def _choose_path(self, signs: Vector | None) -> None:
        self._path = directions.draw(self._problem, slice(None), self._problem.scales.own, signs)
        self._measured: dict[float, tuple[float, ...]] = {}

    def _point(self, t: float) -> Vector:
        return self._problem.shifted(t * self._path)

    def _measure_at(self, offsets: Vector) -> Vector:
        """Rows of what `_measure` gives, with enough steps to sample the noise at each point."""
        reading = self._reading._replace(depth=max(self._reading.depth, 2))
        for t in set(offsets) - set(self._measured):
            self._measured[t] = self._measure(t, reading)
        return np.array([self._measured[t] for t in offsets]).T

    def _measure(self, t: float, reading: Reading) -> tuple[float, ...]:
        """The discrepancy, its error, the claim and x on the line. NaN outside f's domain."""
        line = self._line
        if not (other := self._problem.moved_to(self._point(t))):
            return (math.nan,) * 4
        there = line.through(other)
        found = reading.repeat(there)
        noise = abs(found.gap) * (reading.depth > 1)  # With no kink there, the gap is noise.
        rounding = found.gain * (found.rounding + line.eps * there.effect)
        error = MARGIN * max(reading.error, rounding, noise)
        return found.slope, error, there.claimed, line.dot(other.x)


def _has_plateau(lacks: Vector, errors: Vector) -> bool:
    """Whether three in a row are the same, as between the kinks of a forgotten hinge or maximum."""
    spread = np.abs(np.diff(lacks)) + errors[1:]
    return bool((spread[1:] + spread[:-1] < _SURELY_STEADY * np.abs(lacks[1:-1])).any())


def _keeps_law(found: Vector, within: float, least: int) -> bool:
    """Whether enough discrepancies are one constant, or one multiple of the claim or of x."""
    lacks, errors, *laws = found[:, np.isfinite(found[0])]
    for law in np.ones(lacks.size), *laws:
        fit = np.median(lacks / law) * law
        votes = (np.abs(lacks - fit) <= within * np.abs(fit) + errors)[np.abs(fit) > 2 * errors]
        if votes.size >= least and votes.mean() >= _QUORUM:
            return True
    return False
