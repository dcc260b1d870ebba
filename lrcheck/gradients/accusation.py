"""From a line that contradicts a claim to the entries at fault, confirmed before they are named."""

import heapq
import math
from typing import NamedTuple

import numpy as np

from lrcheck.gradients import directions
from lrcheck.gradients.lines import Line
from lrcheck.gradients.problem import Problem
from lrcheck.gradients.slopes import Ladder, Reading
from lrcheck.gradients.trees import Vector, norm

TOLERANCE = 1e-6  # A relative error below this is never held against a gradient.
MOST_ENTRIES = 3  # How many wrong entries are looked for.

_ROUNDINGS = 4  # A gradient may be off by this many roundings of the terms it was computed from.
_SHARP = 1e-3  # The relative error at which a slope has settled, which a singular one never does.
_SHAKES = 3  # Pairs of points beside x at which the derivative's own noise is sampled.
_SLIGHT = 0.01  # A kink this small beside a discrepancy cannot be its cause.


class Evidence(NamedTuple):
    line: Line
    reading: Reading

    @property
    def claimed(self) -> float:
        return self.line.claimed(self.line.direction)

    @property
    def measured(self) -> float:
        return self.claimed + self.reading.slope


class Charge(NamedTuple):
    """Lines that contradict a claim. With a `doubt`, only another point can settle the matter."""

    evidence: list[Evidence]
    doubt: str | None = None


SATURATED = "f is so flat here that the derivative may be lost in its own rounding"
KINKED = "f has a kink or an edge here, and the claim is not between its one-sided slopes"


def accuse(line: Line, reading: Reading) -> Charge | None:
    """Confirm a contradiction on fresh steps, entry by entry where single entries can show it."""
    __tracebackhide__ = True
    problem = line.problem
    if _is_rough(reading) and line.entries.size > 1:
        return None  # Kinks of both signs can put a right claim anywhere: go entry by entry.
    problem.require_repeatable(line.point(reading.step * (reading.side or 1)), 2)
    found, refuted = [], False
    for suspect, share in _suspects(line, reading):
        single = measure(problem, int(suspect.entries[0]))
        if single.reading.excess > _allowance(single):
            found.append(single)
        else:
            length = abs(suspect.direction[0] / single.line.direction[0])
            refuted |= single.reading.error * length < abs(share) / 4
    if not found and not refuted and line.entries.size > 1:
        again = Line(
            problem, line.entries, line.direction * problem.rng.uniform(0.6, 0.9), line.eps
        )
        joint = Evidence(again, Ladder(again).climb())
        if joint.reading.excess > _allowance(joint) and joint.reading.slope * reading.slope > 0:
            found.append(joint)
    return _judge(found, Evidence(line, reading)) if found else None


def measure(problem: Problem, entry: int) -> Evidence:
    """One entry's slope, on its own scale first, and on longer ones while they would do better."""
    entries, eps = np.array([entry]), problem.layout.leaf_of(entry).eps
    wide = float(directions.wide_scale(problem)[entry])
    best = None
    for scale in sorted({abs(float(problem.x[entry])) or wide, wide, max(wide, 1.0)}):
        if best and scale < 4 * abs(best.line.direction[0]):
            continue
        line = Line(
            problem, entries, directions.draw(problem, entries, np.array([scale]), None), eps
        )
        found = Evidence(line, Ladder(line).climb())
        if best is None or best.reading.flat or _improves(found, best):
            best = found
        reading = found.reading
        precise = reading.error < TOLERANCE / 10 * abs(found.measured) and not reading.flat
        if precise or not (reading.cramped or reading.flat or not line.step(reading.step).all()):
            break
    return best or found


def change_to_origin(problem: Problem) -> float:
    """The slope of f from x to 0. Far out on a plateau, it shows the size of f's terms."""
    distance = float(np.abs(problem.x).max())
    change = problem.probe(np.zeros_like(problem.x))[0] if distance else 0.0
    return abs(change) / distance if abs(change) > 0 else 0.0


def shake(problem: Problem, width: float) -> Vector:
    """For each entry, how much the claimed gradient jumps about within `width` of x."""
    means = []
    for _ in range(_SHAKES):
        ahead, behind = map(problem.claim_at, directions.displace(problem, width))
        if ahead and behind:  # Their mean is free of the gradient's smooth change.
            means.append((ahead.entries + behind.entries) / 2)
    return np.ptp(means, axis=0) if means else np.zeros_like(problem.x)


def _improves(found: Evidence, best: Evidence) -> bool:
    stretch = float(found.line.direction[0] / best.line.direction[0])
    new, old = found.reading, best.reading
    apart = abs(new.slope / stretch - old.slope) - abs(new.gap / stretch)
    return not old.error <= new.error / abs(stretch) and not apart > 4 * old.error


def _suspects(line: Line, reading: Reading) -> list[tuple[Line, float]]:
    """The entries with the largest shares of the discrepancy, by halving the worst group."""
    ladder = Ladder(line)
    groups = [(0.0, 0, reading.slope, line)]
    found: list[tuple[Line, float]] = []
    while groups and len(found) < MOST_ENTRIES:
        *_, share, group = heapq.heappop(groups)
        size = group.entries.size
        if size == 1:
            found.append((group, share))
            continue
        first, second = group.part(slice(size // 2)), group.part(slice(size // 2, None))
        slope = ladder.estimate(first, reading.step, reading.side).slope
        group.samples.clear()
        for part, part_share in (first, slope), (second, share - slope):
            if abs(part_share) > 2 * reading.error:
                rank = -abs(part_share) / math.sqrt(part.entries.size)
                heapq.heappush(groups, (rank, int(part.entries[0]), part_share, part))
    return found


def _allowance(evidence: Evidence) -> float:
    """How far a right claim may be from the truth along a line, by its own rounding."""
    line, claim = evidence.line, evidence.line.problem.claim
    eps = float(line.problem.layout.spread(claim.precisions)[line.entries].max())
    size = max(abs(evidence.claimed), norm(claim.entries[line.entries] * line.direction))
    scale = directions.wide_scale(line.problem)
    largest = np.abs(claim.entries * line.problem.x).max() * norm(
        line.direction / scale[line.entries]
    )
    slack = 0.0 if claim.slack is None else abs(claim.slack[line.entries].dot(line.direction))
    return float(TOLERANCE * size + _ROUNDINGS * eps * max(size, largest) + slack)


def _judge(found: list[Evidence], first: Evidence) -> Charge | None:
    """Drop the evidence that the derivative's noise explains, and doubt what x's position might."""
    problem = first.line.problem
    eps = max(*problem.claim.precisions, problem.target.eps)
    width = min(max(1e-6, 4 * eps), *(evidence.reading.step for evidence in found))
    noise = shake(problem, width)
    lost = _ROUNDINGS * eps * change_to_origin(problem)
    jumps = noise.max() > np.abs(problem.claim.entries).max() / 10
    doubts = []
    for evidence in found:
        line, reading = evidence
        length = norm(line.direction)
        if reading.flat and not reading.variation and reading.excess < _SHARP * problem.size:
            continue
        if (
            _is_rough(reading)
            or not _has_settled(evidence)
            or (jumps and noise.max() * length > reading.excess / 10)
        ):
            doubts.append((evidence, KINKED))
        elif reading.excess > 2 * norm(noise[line.entries] * line.direction):
            doubts.append((evidence, SATURATED if reading.excess < lost * length else ""))
    if sure := [evidence for evidence, doubt in doubts if not doubt]:
        return Charge([*sure, first])
    return Charge([doubts[0][0], first], doubts[0][1]) if doubts else None


def _is_rough(reading: Reading) -> bool:
    return abs(reading.gap) > _SLIGHT * abs(reading.slope) or bool(
        reading.side and not reading.at_edge
    )


def _has_settled(evidence: Evidence) -> bool:
    """Steps that reach zero or an edge may hide a singularity, as in x log x at 1e-300."""
    line, reading = evidence
    reaches = np.abs(line.direction) * reading.step > np.abs(line.problem.x[line.entries])
    if reading.flat or not (reading.side or reaches.any()):
        return True
    return reading.error <= _SHARP * max(abs(evidence.measured), reading.variation)
