"""Which of a trainer's variables may be its parameters."""

import functools
import itertools
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np

from lrcheck.families import Array
from lrcheck.program import Site
from lrcheck.recognition.pieces import Locator, assemble, covered, locators
from lrcheck.recognition.runs import Place, Runs, families
from lrcheck.recognition.traces import Trace

_SAME = 1e-7
_ROUNDING = 1e-11  # a smaller share of a score leaves too few digits to know it by


def possible_places(runs: Runs) -> Iterator[Place]:
    """The variables that a loop changes and that can make up θ, for each family."""
    trace, first = runs.first, runs.problems[0]
    found = [
        (loop, locator)
        for loop in filter(trace.states.get, list(trace.states))
        for locator in locators(trace.moving(loop), first.n, first.classes)
    ]
    # A single turn cannot show that a variable which moves like a bias is none.
    biased = {loop for loop, locator in found if 0 in covered(locator, first.n)}
    unsure = {loop for loop in biased if len(trace.states[loop]) == 2}
    found = [(loop, at) for loop, at in found if loop not in unsure or 0 in covered(at, first.n)]
    views = 1 + len(trace.rescalings) if found else 0
    for view, family in itertools.product(range(views), families(runs.convention.layout)):
        yield from (Place(family, loop, locator, view) for loop, locator in found)


def with_scores(runs: Runs, places: Sequence[Place]) -> list[Place]:
    """The places whose weights, as a loop changes them, it multiplies by the features."""

    @functools.cache
    def seen(trace: Trace) -> Array:
        values = (value for stamped in trace.values.values() for _, value in stamped)
        small = (value for value in values if value.size <= 2 * trace.problem.z.size)
        return abs(np.concatenate([[np.nan], *small], axis=None))

    @functools.cache
    def has_scores(loop: Site, locator: Locator, view: int) -> bool:
        place, trace = Place(places[0].family, loop, locator, view), runs.first
        thetas = [theta for _, theta in trace.thetas(loop, locator)[:4]]
        if len(thetas) < 2:
            return False
        if not (thetas[0].any() or np.isfinite(thetas[1]).all() or len(locator) > 2):
            trace = replace(runs, restart=place, known=None).first  # 0 and NaN show nothing
            thetas = [trace.problem.theta]
        X = place.scaled(trace, runs.problems[0].X)
        scores = [X @ theta[1:] + k * theta[0] for theta in thetas for k in (0, 1)]
        scores = [z for z in scores if np.ptp(z) or len(z) == 1]  # a constant turns up by chance
        return is_seen(scores, trace) and not (trace is runs.first and lacks_a_term(place, X))

    def is_seen(scores: Sequence[Array], trace: Trace, within: float = np.inf) -> bool:
        sizes = abs(np.reshape(scores, (-1, 1)))
        return bool(np.any(abs(sizes - seen(trace)) < np.minimum(_SAME * sizes, within)))

    def lacks_a_term(place: Place, X: Array) -> bool:
        """Whether another variable that moves is added to these scores. At a low rate it hides."""
        assert place.loop
        trace, own = runs.first, {piece.path for piece in place.locator}
        state = trace.states[place.loop][:-1][:3][-1].value  # no scores are made from the last
        with suppress(KeyError, ValueError):
            theta = assemble(place.locator, state, 0 * trace.problem.theta)
            z = X @ theta[1:] + theta[0]
            others = (state[path].ravel() for path in trace.moving(place.loop).keys() - own)
            least = _ROUNDING * abs(z).max()
            terms = (t for t in others if len(t) == len(z.T) and abs(t).min() > least)
            return bool(z.all()) and any(
                is_seen([z + t], trace, 1e-4 * abs(t).min()) for t in terms
            )
        return False

    return [place for place in places if has_scores(place.loop, place.locator, place.view)]
