"""Finds steps that go wrong by what an earlier step left: a new weight, or an old gradient."""

import itertools
import math
from dataclasses import dataclass, replace

import numpy as np

from lrcheck.networks.calling.arguments import WINDOW, Array, constant
from lrcheck.networks.calling.bench import Everything
from lrcheck.networks.calling.runs import Change, Run
from lrcheck.networks.calling.state import Path, label
from lrcheck.networks.finding.functions import mentioned
from lrcheck.networks.judging.claims import Given, claims
from lrcheck.networks.judging.comparisons import Comparison
from lrcheck.networks.judging.variables import Variable
from lrcheck.program import Site, syntax


@dataclass(frozen=True)
class Stale:
    """A fault that no single step shows, in the words of a report."""

    seen: str
    site: Site
    got: str
    due: str
    advice: str = ""


def old_gradient(held: Run) -> Stale | None:
    """Whether a weight's second step is its first step plus a new gradient."""
    window = held.reading[WINDOW].detail.value
    reading = {**held.reading, WINDOW: constant(replace(window, is_short=False))}
    run = Run(held.bench, reading, replace(held.setting, kept=Everything(), turns=2))
    first = max(run.changes, key=lambda change: change.old.size, default=None)
    later = (c for c in run.changes if first and (c.path, c.site) == (first.path, first.site))
    second = next((change for change in later if change is not first), None)
    if not (
        first and first.site and second and first.new.shape == second.new.shape == first.old.shape
    ):
        return None
    step, added = first.new - first.old, second.new - first.new
    values = list(run.values.items())
    rates = {key[0]: _ratio(step, value) for key, value in values[: first.time]}
    new = (
        (rates.get(key[0]), _ratio(added, value)) for key, value in values[first.time : second.time]
    )
    if not any(a and b and math.isclose(a, b) for a, b in [(1.0, _ratio(added, step)), *new]):
        return None
    seen = f"each step of `{label(first.path)}` takes the one before it again"
    return Stale(
        seen, first.site, "the sum of the gradients so far", "the new gradient alone is due"
    )


def _ratio(array: Array, other: Array) -> float:
    """The multiple of `other` that it is, or 0. A few entries may be in proportion by chance."""
    if array.shape != other.shape or np.count_nonzero(other) < 3:
        return 0.0
    ratio = float(np.vdot(array, other) / np.vdot(other, other))
    return ratio * np.allclose(array, ratio * other, rtol=1e-6, atol=1e-14)


def new_weight(held: Run, variables: list[Variable], found: Comparison) -> Stale | None:
    """Whether some first step, or a returned gradient, comes out otherwise if steps take effect."""
    free = Run(held.bench, held.reading, replace(held.setting, holds=False))
    differs = any(_is_mixed(held, free, change) for change in _firsts(free).values())
    given = {claim.path: claim.value for claim in claims(free, variables)}
    for row in (row for row in found.rows if row.claim.given is not Given.STEP):
        differs |= not np.allclose(row.claim.value, given.get(row.claim.path, row.claim.value))
    for index, (key, value) in enumerate(free.values.items() if differs else ()):
        is_other = key in held.values and not np.array_equal(value, held.values[key])
        earlier = [change for change in free.changes if change.time <= index and change.site]
        is_copy = any(np.array_equal(value, change.new) for change in earlier)
        if isinstance(key[0], Site) and is_other and earlier and not is_copy:
            return _worded(key[0], _update_used(key[0], earlier))
    return None


def _worded(use: Site, update: Site) -> Stale:
    got, due = "a gradient at the new weights", "the gradient at the old ones is due"
    advice = "Compute every gradient before any weight changes: run so, they are all right."
    if use.source is not update.source:
        seen = f"this line updates a weight that line {use.location.line} still needs"
        return Stale(seen, update, got, due, advice)
    seen = f"this line uses a weight that line {update.location.line} has already updated"
    return Stale(seen, use, got, due, advice)


def _update_used(use: Site, changes: list[Change]) -> Site:
    """The latest update of a weight that this statement names, or else the latest of all."""
    read = mentioned(syntax.own_nodes(use.statement))
    named = [change for change in changes if read & set(map(str, change.path[1:]))]
    site = (named or changes)[-1].site
    assert site
    return site


def _firsts(run: Run) -> dict[Path, Change]:
    return {change.path: change for change in run.changes[::-1]}


def _is_mixed(held: Run, free: Run, step: Change) -> bool:
    """Whether a step follows neither the gradient at the old weights nor that at the new ones."""

    def is_like(run: Run) -> bool:
        other = _firsts(run).get(step.path, step)
        return np.allclose(other.new, step.new, rtol=1e-9, atol=1e-12)

    before = itertools.takewhile(lambda change: change is not step, free.changes)
    moves = {change.path: change.new - held.start[change.path] for change in before}
    setting = replace(held.setting, nudges=moves)
    return not is_like(held) and not is_like(Run(held.bench, held.reading, setting))
