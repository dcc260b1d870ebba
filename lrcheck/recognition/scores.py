"""Whether a call computes the scores Xw. That bears out its roles for X and w, right or wrong."""

from collections import defaultdict
from contextlib import suppress
from types import FrameType
from typing import Any

import numpy as np

from lrcheck.conventions.convention import Convention
from lrcheck.conventions.outputs import as_array
from lrcheck.families import Array
from lrcheck.program import Site, Watcher, syntax
from lrcheck.recognition.readings import ERRORS

LOGARITHMS = ("log", "log2", "log10", "log1p", "logaddexp", "logsumexp", "log_expit", "xlogy")
NONLINEAR = {"exp", "expit", "sigmoid", "tanh", *LOGARITHMS}
_MOST_VALUES = 400  # enough for a loop over the examples to come to its second
_ROUNDING, _NUDGE = 1e-14, 1e-2  # the least and the most that a finite difference moves a cost


class Values(Watcher):
    """Keeps the first arrays that a call computes."""

    def __init__(self, most: int = 5000) -> None:
        self.seen: list[tuple[Site, Array]] = []
        self._most = most

    def value(self, site: Site, value: Any, frame: FrameType) -> Any:
        if len(self.seen) < self._most and (array := as_array(value)) is not None:
            self.seen.append((site, array))
        return value


class Scores:
    """Makes one call, and looks at the values in it."""

    def __init__(self, convention: Convention) -> None:
        problem, values = convention.layout.probe(0), Values(_MOST_VALUES)
        with suppress(*ERRORS):
            convention.call(problem, values)
        z, small = problem.z, [array for _, array in values.seen if array.size <= problem.z.size]
        self.are_seen = is_among(z[:2], small) or is_among((z - problem.theta[0])[:2], small)
        self.takes_log = any(syntax.callee_name(s.node) in LOGARITHMS for s, _ in values.seen)
        self._values, callee = values.seen, convention.callee
        self._own = {s.function.__name__ for s in callee.sources} | {s.name for s in callee.slots}

    @property
    def are_nudged(self) -> bool:
        """Whether a function of the user's gives one number many times, each a little otherwise."""
        series: dict[Site, list[float]] = defaultdict(list)
        for site, array in self._values:
            if array.size and syntax.callee_name(site.node) in self._own:
                series[site].append(array.ravel()[0])
        spreads = ((np.ptp(v), abs(v[0])) for v in series.values() if len(v) > 2)
        return any(_ROUNDING * size < spread < _NUDGE * size for spread, size in spreads)


def is_among(values: Array, seen: list[Array]) -> bool:
    """Whether each of the values, or its negative, is in one of the arrays. 0 does not count."""
    sizes = abs(values.reshape(-1, 1))
    others = abs(np.concatenate([[np.nan], *seen], axis=None))
    return bool((abs(sizes - others) < 1e-7 * sizes).any(axis=1).all())
