"""Finding how to call code that trains: by its steps, or else by where it ends."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import islice
from math import isclose, log
from typing import Any

import numpy as np

from lrcheck.implementations.callees import Callee, Slot
from lrcheck.implementations.calls import Call, Path, leaves
from lrcheck.implementations.definitions import Unavailable
from lrcheck.implementations.evaluators import Context
from lrcheck.implementations.formulas import probe, training_set
from lrcheck.implementations.guards import Stalled, attempt
from lrcheck.implementations.layouts import containers, layouts, variations
from lrcheck.implementations.parts import Evidence
from lrcheck.implementations.roles import Roles, assignments, hint
from lrcheck.implementations.training import RATE, STEPS, Step, Trainer, measure_step, start
from lrcheck.logistic import propagate

NAME = r"fit|train|optimi[sz]|descen[td]|ascent|learn|newton|sgd|(^|_)gd($|_)"
_ROLES = ("w", "b", "X", "Y", "steps", "rate", "l2", "m", "d", "tolerance", "spare")
_MAX_ASSIGNMENTS = 24
_MAX_LINES = 300_000  # about a second of training
_MAX_FITS = 4  # ways of calling that are given a whole training run
# (rate, steps, copies of the data): for Newton, for means, for sums or SGD, and for a tiny rate
_FIT_SETTINGS = ((1.0, 20, 1), (0.5, 150, 1), (0.02, 150, 1), (0.02, 1500, 1), (0.001, 500, 25))
_NEAR_OPTIMUM = 1e-3  # in cost: about 1% of the way from zero weights
_MAX_SHRINKAGE = 0.5  # a "step" that loses most of w is a gradient, not a step
RESCALES = r"\b(min|max|ptp)\b|normali|scal"


class Undecided(Unavailable):
    """The code trains, but whether it trains the right model cannot be told."""


def recognise(callee: Callee, context: Context, fixed: Mapping[Slot, Any]) -> Trainer | None:
    """The trainer that this function is, with `fixed` for the slots that take functions."""
    ran: list[Trainer] = []
    for needs in ({"X", "Y", "steps"}, {"X", "Y"}):
        for names in (context.names, None):
            found = assignments(callee, names, _ROLES, lambda roles: len(needs - roles))  # noqa: B023
            for price, roles in islice(found, _MAX_ASSIGNMENTS):
                if price > 2 or ("steps" in roles.values()) != ("steps" in needs):
                    continue
                trainers = list(_trainers(callee, roles, context.text, fixed))
                if stepper := _by_its_steps(trainers, context):
                    return stepper
                ran += trainers
            if ran and all(hint(slot, callee, context.names) for slot in ran[0].call.roles):
                break
        if ran:
            break
    return _by_its_end(ran[:_MAX_FITS])


def calls(callee: Callee, roles: Roles, text: str, fixed: Mapping[Slot, Any]) -> list[Call]:
    given = set(roles.values())
    biases = ("separate", "inside", "ones")[("w" in given) :] if "b" not in given else ("separate",)
    found = layouts(given, biases, containers(callee.words, text))
    strengths = [slot for slot in callee.slots if type(slot.default) in (int, float)]
    fixed = {s: 0.0 for s in strengths if s not in roles and hint(s, callee, {}) == "l2"} | {**fixed}
    return [Call(callee, roles, layout, fixed, True, _MAX_LINES) for layout in found]


def role_assignments(callee: Callee, names: Mapping[str, str]) -> Iterator[tuple[int, Roles]]:
    return assignments(callee, names, _ROLES, lambda roles: len({"X", "Y"} - roles))


def _trainers(
    callee: Callee, roles: Roles, text: str, fixed: Mapping[Slot, Any]
) -> Iterator[Trainer]:
    """The calls that run and leave something with the shape of the parameters."""
    sample = probe()
    for call in calls(callee, roles, text, fixed):
        values = call.values(*start(sample.n), *sample.data[0], rate=RATE, steps=STEPS, l2=0.0)
        outcome = attempt(call.run, values)
        if outcome is None:
            continue
        slot = call.slot("w")
        started = {name: v for name, v in outcome.arguments.items() if slot and slot.name == name}
        found = leaves(outcome._replace(arguments=started))
        sizes = {path: leaf.size for path, leaf in found if leaf is not None}
        for paths in _parameter_paths(sizes, call, sample.n):
            for layout in variations(call.layout):
                yield Trainer(replace(call, layout=layout), paths)


def _parameter_paths(sizes: dict[Path, int], call: Call, n: int) -> list[tuple[Path, ...]]:
    def sized(size: int) -> list[Path]:
        return [path for path in sizes if sizes[path] == size]

    if call.layout.bias != "separate":
        return [(path,) for path in sized(n + 1)]
    biases = [path for path in sized(1) if sizes.get(path[:-1]) not in (n, n + 1)]
    return [(w, b) for w in sized(n) for b in sorted(biases, key=lambda b: not _is_bias(b))[:4]]


def _is_bias(path: Path) -> bool:
    return bool(re.search(r"^_?b_?$|bias|intercept", str(path[-1])))


def _by_its_steps(trainers: list[Trainer], context: Context) -> Trainer | None:
    mistaken = None
    for trainer in trainers:
        if not (trainer.call.slot("steps") or trainer.call.slot("w")):
            continue
        step = attempt(measure_step, trainer, probe())
        if step and not trainer.call.slot("steps") and step.size * step.decay > _MAX_SHRINKAGE:
            continue
        if step and _is_descent(step):
            return replace(trainer, evidence=Evidence.RIGHT)
        if step and abs(step.bias_size) < abs(step.size) * 1e-6:
            if _forgets_its_bias(trainer):
                return replace(trainer, evidence=Evidence.MISTAKEN)
        elif step and (not mistaken or (mistaken[1].mistake and not step.mistake)):
            mistaken = trainer, step
    return replace(mistaken[0], evidence=Evidence.MISTAKEN) if mistaken else None


def _is_descent(step: Step) -> bool:
    return not step.mistake and step.size > 0 and isclose(step.size, step.bias_size, rel_tol=1e-3)


def _forgets_its_bias(trainer: Trainer) -> bool:
    """Whether a bias that never moves is a fault, and not just a model without one."""
    is_optional = any(
        isinstance(slot.default, bool) and re.search("bias|intercept", slot.name)
        for slot in trainer.callee.slots
    )
    return bool(trainer.call.slot("b")) or (_is_bias(trainer.paths[-1]) and not is_optional)


def _by_its_end(trainers: list[Trainer]) -> Trainer | None:
    """The trainer that gets to the optimum; or, if none ever gets halfway, the likeliest."""
    least = np.inf
    for settings in _FIT_SETTINGS:
        for trainer in trainers:
            if settings != _FIT_SETTINGS[0] and not _can_use(trainer.call, settings):
                continue
            fit = replace(trainer, fit_settings=settings, evidence=Evidence.RIGHT)
            try:
                cost = attempt(_final_cost, fit)
            except Stalled:
                continue
            if cost is not None and cost < training_set()[2] + _NEAR_OPTIMUM:
                return fit
            least = min(least, -np.inf if cost is None else cost)
    if not trainers or not trainers[0].callee.named(NAME):
        return None
    first = trainers[0]
    is_under_control = first.call.slot("rate") and first.call.slot("steps")
    halfway = (log(2) + training_set()[2]) / 2
    if is_under_control and least > halfway and not first.callee.uses(RESCALES):
        return replace(first, fit_settings=_FIT_SETTINGS[2])
    raise Undecided("its steps are not plain gradient descent, and it did not reach the optimum")


def _can_use(call: Call, settings: tuple[float, int, int]) -> bool:
    """Whether these settings would change anything: only copies can stand in for a rate."""
    return not call.slot("rate") if settings[2] > 1 else bool(call.slot("rate") or call.slot("steps"))


def _final_cost(fit: Trainer) -> float:
    X, Y, _ = training_set()
    w, b = fit(X, Y)
    return float(propagate(w, b, X, Y).cost) if np.isfinite(np.append(w, b)).all() else np.inf
