"""A user's training code as `descend` or `fit`, and what one of its steps is made of."""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from lrcheck.implementations.calling.callees import Callee, Home, Outcome, Slot
from lrcheck.implementations.calling.calls import Call, Path, before_scaling, follow
from lrcheck.implementations.calling.parts import Evidence
from lrcheck.implementations.formulas import (
    REPLACED,
    STALE,
    SUMMED,
    Mistake,
    Probe,
    formulas,
    probe,
    training_set,
)
from lrcheck.implementations.guards import Stalled
from lrcheck.implementations.record import Array, Misshapen

STEPS = 10  # the fewest at which the common `i % (steps // 10)` does not divide by zero
RATE = 0.1  # stable on features up to 1 in size, even for a sum over the examples
NEAR_OPTIMUM = 1e-3  # in cost: half a percent of the way from zero weights
FAR_FROM_OPTIMUM = 1e-2  # more than the noise of stochastic descent
_BIAS = r"^_?b_?$|bias|intercept"
_USES_NONE = r"NoneType|operand 1 does not have enough dim"  # the last is for `X @ None`
_EXACT = 1e-5  # plain descent fits to rounding; momentum or minibatches miss by the rate or more
_ALIKE = 1e-2
_SAME = 1e-9  # no two steps of any optimiser are this alike
_MAX_DECAY = 100  # beyond this a "penalty" is only explaining the step by the steps before it


@dataclass(frozen=True)
class Trainer:
    call: Call
    paths: tuple[Path, ...]  # to w and b, or to θ
    evidence: Evidence = Evidence.NAMED
    fit_settings: tuple[float, int, int] | None = None  # rate, steps and copies of the data

    def __call__(self, X: Array, Y: Array, **settings: Any) -> tuple[Array, float]:
        """`fit` if there are settings for it, and otherwise `descend`."""
        return self.parameters(self.outcome(X, Y, **settings), len(X))

    def outcome(self, X: Array, Y: Array, **settings: Any) -> Outcome:
        """Of the last call. A function that takes a single step is called once for each."""
        outcome = self.call.checked(self.values(X, Y, **settings))
        takes_one_step = not self.call.slot("steps") and not self.fit_settings
        for _ in range(settings["steps"] - 1 if takes_one_step else 0):
            reached = self.parameters(outcome, len(X))
            outcome = self.call.checked(self.values(X, Y, start=reached, **settings))
        return outcome

    def values(self, X: Array, Y: Array, **settings: Any) -> dict[Slot, Any]:
        rate, steps, copies = self.fit_settings or (settings["learning_rate"], settings["steps"], 1)
        w, b = settings.get("start") or start(len(X))
        X, Y = np.tile(X, copies), np.tile(Y, copies)
        never_early = {} if self.fit_settings else {"tolerance": 0.0}
        return self.call.values(w, b, X, Y, rate=rate, steps=steps, l2=0.0, **never_early)

    @property
    def callee(self) -> Callee:
        return self.call.callee

    @property
    def has_a_bias(self) -> bool:
        """Whether it surely has a bias of its own, which a column of ones must not stand in for."""
        switch, path = intercept_switch(self.callee), self.paths[-1]
        if len(self.paths) < 2 or (switch and switch not in self.call.fixed):
            return False
        names = self.callee.reading.returned_names() if path[:-1] == ("returned",) else []
        name = dict(enumerate(names)).get(path[-1], path[-1])
        return bool(self.call.slot("b")) or is_bias((name,))

    def leftovers(self, n: int) -> dict[str, Any]:
        """What else it stores, such as its classes, or a scaling that here changes nothing."""
        X = np.array([np.roll([1.0, -1, -1, 1, 1, -1, 1, -1], shift) for shift in range(n)])
        outcome = self.outcome(X, np.resize([0.0, 1, 1], (1, 8)), learning_rate=RATE, steps=STEPS)
        parameters = {path[1] for path in self.paths if path[0] == "attributes"}
        return {name: value for name, value in outcome.attributes.items() if name not in parameters}

    def standardises(self) -> bool:
        """Whether the parameters that it leaves are those of standardised features."""
        X, Y, _ = training_set()
        plain, raw, mirrored = (
            np.append(*self(features, Y, learning_rate=RATE, steps=STEPS))
            for features in (X, before_scaling(X), -X)
        )
        return np.allclose(plain, raw, rtol=_EXACT) and not np.allclose(plain, mirrored)

    def as_first_called(self) -> "Trainer":
        """Without the start that it calls optional, if to leave that out makes it crash."""
        slot = self.call.slot("w")
        if not slot or slot.default is not None or slot.home == Home.ATTRIBUTE:
            return self
        roles = {other: role for other, role in self.call.roles.items() if other is not slot}
        bare = replace(self, call=replace(self.call, roles=roles))
        try:
            bare.call.run(bare.values(*training_set()[:2], learning_rate=RATE, steps=STEPS))
        except (Exception, Stalled) as error:
            return bare if re.search(_USES_NONE, str(error)) else self
        return self

    def changing(self, change: Callable[[Call], Call]) -> "Trainer":
        return replace(self, call=change(self.call))

    def parameters(self, outcome: Outcome, n: int) -> tuple[Array, float]:
        found = [follow(outcome, path) for path in self.paths]
        if any(part is None for part in found):
            raise Misshapen("the result of training is None")
        parts = [np.array(part, dtype=float) for part in found]
        if [part.size for part in parts] not in ([n, 1], [n + 1]):
            shapes = " and ".join(str(part.shape) for part in parts)
            raise Misshapen(f"training on {n} features left parameters of shape {shapes}")
        if len(parts) == 1:
            return self.call.layout.split(parts[0])
        return parts[0].reshape(-1, 1), parts[1].item()


class Step(NamedTuple):
    """One step subtracts size·(dw + decay·w) from w, and likewise from b."""

    size: float
    decay: float
    bias_size: float
    bias_decay: float
    mistake: Mistake | None


def intercept_switch(callee: Callee) -> Slot | None:
    """An option such as `add_intercept=False`, behind which lies code that is not yet run."""
    return next((s for s in callee.slots if s.default is False and re.search(_BIAS, s.name)), None)


def is_bias(path: Path) -> bool:
    return bool(re.search(_BIAS, str(path[-1])))


def start(n: int) -> tuple[Array, float]:
    """Where training starts, if we have the choice. Zeros would hide a penalty."""
    return np.resize([0.5, -0.25], (n, 1)), 0.5


def measure_step(descend: Callable[..., Any], probe: Probe, rate: float = RATE) -> Step | None:
    """Explain a step as a multiple of the gradient and of the parameters, if that can be done."""
    moves, points, gradients = [], [], []
    for X, Y in probe.data[:3]:
        w, b = descend(X, Y, learning_rate=rate, steps=STEPS)
        next_w, next_b = descend(X, Y, learning_rate=rate, steps=STEPS + 1)
        points.append(np.append(b, w))
        moves.append(points[-1] - np.append(next_b, next_w))
        if not (np.isfinite(moves[-1]).all() and moves[-1].any()):
            return None
        dw, db = (formulas(quantity, w, b, X, Y) for quantity in ("dw", "db"))
        gradients.append({key: np.append(db[key], dw[key]) / probe.m for key in dw})
    of_weights = [np.append(point[0], np.full(probe.n, point[1:].sum())) for point in points]
    of_all = [np.full(probe.n + 1, point.sum()) for point in points]
    plain = [(mistake, points) for mistake in gradients[0]]
    for mistake, pulled in (*plain, (SUMMED, of_weights), (SUMMED, of_all)):
        slopes = [row[None if mistake is SUMMED else mistake] for row in gradients]
        table = np.stack([slopes, pulled, moves], axis=-1)
        (size, pull), missed = _regress(table[:, 1:].reshape(-1, 3))
        (bias_size, bias_pull), bias_missed = _regress(table[:, 0])
        if missed + bias_missed < _EXACT * np.linalg.norm(moves) and (
            abs(pull) < _MAX_DECAY * abs(size)
        ):
            return Step(size, pull / size, bias_size, bias_pull / size, mistake)
    return None


def ignores_steps(descend: Callable[..., Any]) -> bool:
    X, Y = probe().data[0]
    few, many = (descend(X, Y, learning_rate=RATE, steps=k) for k in (STEPS, 2 * STEPS))
    return np.array_equal(np.append(*few), np.append(*many))


def misstep(descend: Callable[..., Any], probe: Probe) -> Mistake | None:
    """A mistake in the loop itself, which the gradient that it uses does not show."""
    X, Y = probe.data[0]
    ends = [np.append(*descend(X, Y, learning_rate=RATE, steps=STEPS + k)) for k in range(3)]
    moves = np.diff(ends, axis=0)
    if moves.all() and np.allclose(moves[0], moves[1], rtol=_SAME, atol=0):
        return STALE
    step = measure_step(descend, probe)
    if not (step and np.isclose(step.size * step.decay, 1, rtol=_ALIKE)):
        return None
    # A strong penalty can cancel the old weights too, but then the rate does not move the end.
    slower = np.append(*descend(X, Y, learning_rate=RATE / 2, steps=2 * STEPS))
    return None if np.allclose(slower, ends[0], rtol=10 * _ALIKE) else REPLACED


def _regress(table: Array) -> tuple[list[float], float]:
    """The last column as a mix of the others, and by how much that misses."""
    if not np.isfinite(table).all():
        return [0.0, 0.0], np.inf
    mix = np.linalg.lstsq(table[:, :-1], table[:, -1])[0]
    return mix.tolist(), float(np.linalg.norm(table[:, :-1] @ mix - table[:, -1]))
