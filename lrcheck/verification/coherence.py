"""Whether functions that are right on their own belong to one model."""

from collections.abc import Collection, Iterator
from dataclasses import replace

from lrcheck.conventions.callees import REQUIRED
from lrcheck.families import LINEAR
from lrcheck.recognition.numbers import STRENGTH, numbers
from lrcheck.recognition.options import Variant
from lrcheck.recognition.products import FOLLOWS
from lrcheck.recognition.readings import Flaw, Reading, Weight
from lrcheck.recognition.search import read
from lrcheck.verification import locating, mending
from lrcheck.verification.mending import Task
from lrcheck.verification.pairs import Pair
from lrcheck.verification.units import Unit, Units
from lrcheck.verification.witnesses import first_flaw

_ENDS = {"first", "last"}


def tasks(unit: Unit, units: Units) -> Iterator[Task]:
    others = [u for u in units if u is not unit and u.is_right and u.is_whole]
    if unit.reading.training:
        yield from _of_another_model(unit, others, units)
        yield from _with_another_penalty(unit, others, units)
    if unit.reading.convention.has("w") and unit.reading.convention.has_data:
        kin = [u for u in others if u.reading.family is unit.reading.family]
        if unit.reading.convention.layout.classes > 1:  # the likeliest class is the same in all
            kin = kin or [u for u in others if u.reading.convention.layout.classes > 1]
        yield from _with_their_bias(unit, {place for u in kin for place in _bias(u)}, units)


def in_one_layout(pair: Pair, units: Units) -> Iterator[Task]:
    """Of two that disagree, one may be right by accident, on labels that lie otherwise."""
    sides = pair.cost, pair.gradient
    labels = [side.reading.convention.layout.labels for side in sides]
    crossed = [
        read(side.reading.convention.with_layout(labels=theirs))
        for side, theirs in zip(sides, labels[::-1], strict=True)
    ]
    for side, other, reading in zip(sides, sides[::-1], crossed, strict=True):
        if reading.has_finished and not any(one.is_right for one in crossed):
            flaw = replace(first_flaw(reading), weight=Weight.HINT)
            goal = mending.toward(reading, side.part.family, units.settled(side.unit))
            yield Task(reading, flaw, goal, [side.unit, other.unit], unit=side.unit)


def _of_another_model(trainer: Unit, others: list[Unit], units: Units) -> Iterator[Task]:
    """A trainer that steps by one model's gradient, and computes the cost of another."""
    reading, ran = trainer.reading, {site.source for site in trainer.reading.ran}
    costs = (u for u in others if any(u.parts("cost")) and u.callee.sources[0] in ran)
    for cost in (cost for cost in costs if cost.reading.family is not reading.family):
        family = cost.reading.family
        message = f"it trains a {reading.family} regression, but `{cost.name}` is a {family} cost"
        untrained = replace(reading, training=None, ran=set())
        goal = mending.under_any(
            [untrained],
            lambda after, family=family: after.family is family,  # type: ignore[misc]
            units.settled(trainer),
            likely=list(filter(None, [family])),
        )
        # The squared error of its scores may be a mere metric. A likelihood of them is its cost.
        is_sure = reading.family is LINEAR and reading.training and not reading.training.monitors
        weight = Weight.WITNESS if is_sure else Weight.DOUBT
        yield Task(reading, Flaw(FOLLOWS, message, weight), goal)


def _with_another_penalty(trainer: Unit, others: list[Unit], units: Units) -> Iterator[Task]:
    """A trainer whose penalty is that of no cost to which an option of the same name gives one."""
    own, convention = trainer.variants[0].strengths, trainer.reading.convention
    options = {slot.name: slot for slot in own or numbers(convention)}
    kin = (u for u in others if u.callee.owner is trainer.callee.owner)
    costs = {
        part: options[variant.strengths[0].name]
        for unit in kin
        for variant, part in unit.parts("cost")
        if part.family is trainer.reading.family and _has_strengths(variant, options, bool(own))
    }

    def agrees(after: Reading) -> bool:
        if not (after.training and after.training.steps):
            return False
        steps, problem = after.training.steps, after.training.runs.problems[0]
        due = ([c.penalty.l2, c.penalty.l1] * c.penalty.weights(problem)[1] for c in costs)
        is_clear = after.training.place.loop or "descent" in steps[0].method
        alike = steps if steps[-1].method == "gradient descent" else steps[:1]  # its rate may decay
        agreed = (all(step.follows(l2, l1, step.has_bias) for step in alike) for l2, l1 in due)
        return not is_clear or any(agreed)

    for slot in [*costs.values()][:1]:
        reading = trainer.reading if own else read(convention.with_option(slot, STRENGTH))
        if reading.is_right and not agrees(reading):
            message = "its steps follow another penalty than the cost's"
            is_sure = own and reading.training and reading.training.steps[0].is_full
            weight = Weight.WITNESS if is_sure else Weight.DOUBT
            flaw = Flaw(FOLLOWS, message, weight, is_of_penalty=True)
            goal = mending.under_any(
                [replace(reading, flaws=[flaw])], agrees, units.settled(trainer)
            )
            near = locating.near_option(reading.convention, slot)
            yield Task(reading, flaw, replace(goal, price=near) if own else goal)


def _has_strengths(variant: Variant, options: Collection[str], is_all: bool) -> bool:
    names = {slot.name for slot in variant.strengths}
    return bool(names) and (names == {*options} if is_all else names <= {*options})


def _bias(unit: Unit) -> set[str]:
    """Where it has the bias, unless that is left to a caller who adds the ones."""
    convention, training = unit.reading.convention, unit.reading.training
    if convention.layout.has_ones:
        return set()
    if training:
        held = {piece.holds for piece in training.kept if piece.path[0] == "result"}
        return {"apart" if h == "b" else str(h) for h in held & {*_ENDS, "b"}}
    return {convention.layout.bias} - {"none"}


def _with_their_bias(unit: Unit, theirs: set[str], units: Units) -> Iterator[Task]:
    """A function that ignores the bias of the file's others, or has it at the other end."""
    convention, own = unit.tried[0].convention, _bias(unit)
    found = []
    if len(theirs) == 1 and own | theirs == _ENDS and own and not unit.reading.is_main:
        message = f"it takes the bias to come {own.pop()}, and the file has it {min(theirs)}"
        found.append((convention.with_layout(bias=min(theirs)), message, Weight.WITNESS))
    idle = [s for s in convention.idle_slots if s.default is REQUIRED and s.home == "parameter"]
    if theirs == {"apart"} and not own and len(idle) == 1:
        other = convention.with_roles({idle[0]: "b"}).with_layout(bias="apart", has_ones=False)
        message = f"it ignores `{idle[0]}`, and has no bias where the file's others have one"
        found.append((other, message, Weight.DOUBT))
    for other, message, weight in found:
        if not (reading := read(other)).is_right:
            flaw = replace(first_flaw(reading), message=message, weight=weight)
            goal = mending.toward(reading, unit.reading.family, units.settled(unit))
            yield Task(reading, flaw, goal)
