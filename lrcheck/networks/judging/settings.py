"""Other values for the settings of a call that passed: a default of 0, 1 or None hides a term."""

import math
from collections.abc import Iterator
from dataclasses import replace

from lrcheck.networks.calling.arguments import (
    ARRAYS,
    SIZE,
    TINY,
    VARIABLES,
    Argument,
    Form,
    Reading,
    Slot,
    constant,
)
from lrcheck.networks.calling.bench import Everything
from lrcheck.networks.calling.runs import Run
from lrcheck.networks.finding import names
from lrcheck.networks.finding.plans import Role
from lrcheck.networks.judging.slopes import TOLERANCE
from lrcheck.networks.judging.trials import Trial
from lrcheck.program import Site

_LOW, _HIGH = 0.3, 0.7  # a number moves to the farther one, so that a probability stays one
_MOST = 12  # values that are tried in place of one None


def turned(passed: Trial) -> Iterator[tuple[Slot, Iterator[Reading]]]:
    """Each setting, with the readings in which it has another value that the objective feels."""
    for slot in passed.run.reading:
        if slot[0] >= 0 and (values := _values(passed, slot)):
            yield slot, _felt(passed, slot, values)


def is_told(run: Run, slot: Slot) -> bool:
    """Whether the backward pass is given this setting, or belongs to the object that has it."""
    plan = run.bench.plan
    is_linked = Argument(Form.SAME, detail=slot) in run.reading.values()
    is_apart = plan.roles[slot[0]] in (Role.FORWARD, Role.LOSS)
    return is_linked or not is_apart or slot[-1] in plan.entry.mentions


def _values(passed: Trial, slot: Slot) -> list[Argument]:
    run, guesses = passed.run, passed.run.bench.guesses
    plan, argument, name = run.bench.plan, run.reading[slot], str(slot[-1])
    value = getattr(argument.detail, "value", ())
    if plan.roles[slot[0]] is Role.LOSS and not is_told(run, slot):
        return []  # the loss may serve another backward pass too
    if argument.form is Form.DEFAULT:
        defaults = (p.default for p in plan.calls[slot[0]].routine.parameters if p.name == name)
        value = next(defaults, ()) if guesses.of(slot)[1:] else ()
    match value:
        case None:
            return _in_place_of_none(run, slot)
        case bool() | str() if not any(v.is_weight for v in passed.survey.variables):
            others = guesses.options(slot)
            return [] if names.is_phase(name) else others if others[1:] else [constant("another")]
        case int() if argument.form is Form.DEFAULT:
            return [constant(value + 1), constant(value - 1)]
        case float() if argument.form is Form.DEFAULT or abs(value) > TINY:
            return [constant(math.copysign(_LOW if abs(value) > 1 / 2 else _HIGH, value))]
    is_one = argument.form is Form.INDEX and not argument.shape and bool(run.upstream)
    return [replace(argument, sizes=(SIZE, *argument.sizes))] * is_one  # so that one is repeated


def _in_place_of_none(run: Run, slot: Slot) -> list[Argument]:
    others, name = run.bench.guesses.of(slot), str(slot[-1])
    numbers = [a for a in others if type(getattr(a.detail, "value", None)) is float]
    arrays = sorted((a for a in others if a.form in ARRAYS and a.shape), key=lambda a: len(a.shape))
    if not run.upstream:  # the weights of a loss's terms are data
        arrays = [replace(a, form=Form.TARGET) if a.form in VARIABLES else a for a in arrays]
    if names.is_index(name):
        return [constant(SIZE - 1)]  # which every array of indices holds
    return (numbers if names.is_number(name) else arrays + numbers)[:_MOST]


def _felt(passed: Trial, slot: Slot, values: list[Argument]) -> Iterator[Reading]:
    """Those with which it runs and the objective changes. An array must broadcast nothing."""
    assert passed.comparison
    bench, reading, objective = passed.run.bench, passed.run.reading, passed.comparison.objective
    setting = replace(passed.run.setting, kept=Everything(), collects=False)
    before, is_array = Run(bench, reading, setting), False
    for value in values:
        run = Run(bench, {**reading, slot: value}, setting)
        is_new = reading[slot].form is Form.DEFAULT and value.form in ARRAYS
        if run.error or (is_new and not _has_shapes(run, before)) or is_array > is_new:
            continue
        if not math.isclose(objective.value(run), objective.value(before), rel_tol=TOLERANCE):
            is_array = is_new
            yield run.reading
            if twins := _twins(reading, slot):
                yield run.reading | dict.fromkeys(twins, value)


def _has_shapes(run: Run, before: Run) -> bool:
    shared = (key for key in run.values.keys() & before.values if isinstance(key[0], Site))
    return all(run.values[key].shape == before.values[key].shape for key in shared)


def _twins(reading: Reading, slot: Slot) -> list[Slot]:
    """The numbers of other calls that may be this one under another name."""
    value = getattr(reading[slot].detail, "value", None)
    numbers = ((s, getattr(a.detail, "value", None)) for s, a in reading.items() if s[0] != slot[0])
    return [other for other, number in numbers if type(number) is float and number == value]
