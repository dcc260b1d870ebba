"""The search for an edit under which a flaw is gone, and nothing that was right has broken."""

import ast
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from lrcheck import faults
from lrcheck.checks import PROPERTIES, Subject
from lrcheck.conventions.callees import Slot
from lrcheck.conventions.convention import OPTION, Convention
from lrcheck.conventions.outputs import Path
from lrcheck.families import Family
from lrcheck.families.problems import EXAMPLES
from lrcheck.faults import Edit
from lrcheck.faults.catalogue import missing_penalty
from lrcheck.program import Program, Site, Source, Watcher, syntax
from lrcheck.program.running import Allowance
from lrcheck.recognition.numbers import in_effect, is_batch_size
from lrcheck.recognition.options import penalty_of
from lrcheck.recognition.products import FOLLOWS, kept
from lrcheck.recognition.readings import ERRORS, Flaw, Reading, Scale, Weight
from lrcheck.recognition.runs import Runs, problems
from lrcheck.recognition.search import holds_at_other_guesses, read, read_again
from lrcheck.recognition.trainers import Training
from lrcheck.verification.locating import OF_THE_COST, Price, by_flaw
from lrcheck.verification.units import Unit

WHOLE, PARTIAL = 2, 1  # how well an edit meets a goal
_WORK = {Weight.HINT: 200_000, Weight.DOUBT: 900_000, Weight.WITNESS: 900_000}  # about 3 s at most
_TRIAL = 150  # statements that take as long as compiling an edit and judging it
_COMMON = 3  # the highest price of a common slip
_CONFIRMING = [fact for fact in PROPERTIES if fact.name.endswith(("oracle", "at_half"))]


@dataclass
class Goal:
    """What an edit has to achieve."""

    failing: Callable[[Watcher], object]  # the call that shows the flaw
    trial: Callable[[Edit], int]  # `WHOLE`, `PARTIAL` or 0
    sources: Sequence[Source]
    price: Price = lambda site: 0


@dataclass
class Task:
    """A flaw under one reading, and the goal of its mend."""

    reading: Reading
    flaw: Flaw
    goal: Goal
    shared_with: Sequence[Unit] = ()  # the other functions whose flaw it is
    unit: Unit | None = None  # the function that `reading` is of, if not the one being checked


class _Spent(BaseException):
    """Ends a search."""


def mend(program: Program, goal: Goal, right: Sequence[Unit], flaw: Flaw) -> Edit | None:
    """The likeliest edit that meets the goal, or else the likeliest that brings it nearer.

    Unless the flaw has a witness already, the edit must be one. Among thousands of edits, one
    that adds an operation may work by chance, so a mere hint gets only the common slips.
    """
    weight, needless = flaw.weight, list[int]()
    allowance = Allowance(program, _WORK[weight])

    def trial(edit: Edit) -> int:
        if allowance.is_spent or any(needless):
            raise _Spent
        program.work += _TRIAL
        score = goal.trial(edit)
        if not score or edit.drops_an_output or faults.cancels(program, edit, goal.failing):
            return 0
        if (weight < Weight.WITNESS or score < WHOLE) and not edit.is_witness:
            return 0
        touched = (unit for unit in right if edit.source in unit.callee.sources)
        return score if all(read_again(unit.reading).is_right for unit in touched) else 0

    def admits(edit: Edit) -> bool:
        if not needless:  # the code is still as it was: if that meets the goal, any edit would
            needless.append(0)
            with suppress(*ERRORS):
                needless.append(goal.trial(edit))
        is_rare = edit.slip.price > _COMMON and weight is Weight.HINT
        if edit.slip.rule is missing_penalty and not flaw.concerns_a_penalty():
            return False
        return weight is Weight.WITNESS or not (edit.slip.removes or is_rare)

    best = None
    found = faults.search(
        program, goal.sources, goal.failing, trial, price=goal.price, admits=admits
    )
    with suppress(_Spent):
        for edit, score in found:
            if score == WHOLE:
                return edit
            best = best or edit
    return best


def toward(
    reading: Reading,
    family: Family | None,
    settled: Collection[Source],
    needs_penalty: bool = False,
) -> Goal:
    """That a reading be right for the family that the function is known to be of."""

    def accepts(after: Reading) -> bool:
        has_penalty = any(penalty_of(after)) or not needs_penalty
        return after.family is family and after.is_right and has_penalty

    return under_any([reading], accepts, settled)


def under_any(
    readings: Sequence[Reading],
    accepts: Callable[[Reading], bool],
    settled: Collection[Source],
    scales: Collection[Scale] = (),
    likely: Collection[Family] = (),
) -> Goal:
    """That the function be right under the convention of one of these readings."""
    first, callee = readings[0], readings[0].convention.callee
    flaw = first.flaws[0] if first.flaws else None
    conventions = [reading.convention for reading in readings]
    conventions[0] = (flaw and flaw.convention) or conventions[0]

    live = in_effect(conventions[0]) if first.has_finished else set()
    moving = {c.key: _moving(c) for c in conventions if callee.long_loops}

    had_roots = _has_roots(callee.sources)

    def trial(edit: Edit) -> int:
        if callee.long_loops and had_roots and not _has_roots(callee.sources):
            return 0  # at a low rate, any division by a size of the gradient looks adaptive
        best = 0
        for before, convention in zip(readings, conventions, strict=True):
            after = read_again(before, convention, likely) if best < WHOLE else before
            if best < WHOLE and after.family and accepts(after) and keeps(after, before):
                is_whole = after.is_right and {*before.strays} <= after.explained
                if after.training and not is_whole and before.strays:
                    continue  # an output that is merely not noticed any more is no better
                if not before.training and any(map(_is_of_a_cut, after.flaws)):
                    continue  # the faulty bias, or the faulty steps, are only out of use
                is_better = is_whole or _soundness(after) > _soundness(before)
                is_better = is_better and (
                    not moving or moving[convention.key] <= _moving(convention)
                )
                if is_better and _is_confirmed(after) and _keeps_options(after, live):
                    best = WHOLE if is_whole and _is_usual(after, edit, scales) else PARTIAL
        return best

    def failing(watcher: Watcher) -> object:
        problem = conventions[0].layout.probe(0)
        signs = np.resize([1, 1, -1], (len(problem.theta), 1))  # or sign(θ) would seem a constant
        return conventions[0].call(problem.at(signs * problem.theta), watcher, turns=2)

    ran = sorted(
        {site.source for reading in readings for site in reading.ran}, key=lambda s: s.name
    )
    own, *others = dict.fromkeys([*callee.sources, *ran])
    sources = list(dict.fromkeys([*others[::-1], own, *callee.setup]))
    price = by_flaw(first, flaw, settled)
    given = {str(slot) for slot, role in conventions[0].assigned.items() if role != OPTION}

    def is_replaced(site: Site) -> bool:  # an edit there would only change what we put in its place
        return site.source in callee.setup and bool(given & syntax.writes(site.statement))

    is_evaluated = not (first.training or callee.long_loops)
    return Goal(
        failing, trial, sources, lambda s: None if is_evaluated and is_replaced(s) else price(s)
    )


def _has_roots(sources: Sequence[Source]) -> bool:
    return any("sqrt" in source.function.__code__.co_names for source in sources)


def keeps(after: Reading, before: Reading) -> bool:
    """Whether an edit leaves all that was recognised. To be rid of a faulty part is no mend."""
    had_penalty = any(part.penalty for part in before.parts)
    if not before.explained <= after.explained or (had_penalty and not any(penalty_of(after))):
        return False
    if {"probabilities"} & {p.kind for p in before.parts} - {p.kind for p in after.parts}:
        return False
    if after.training and _loses_its_parameters(after.training):
        return False
    if any(flaw.needs_bias for flaw in before.flaws) and after.training:
        return any(piece.holds == "b" for piece in after.training.place.locator)
    if before.training and after.training and before.strays:  # its other results were right
        old, new = (t.runs.first.outcome for t in (before.training, after.training))
        paths = before.explained if old and new else ()
        if not all(np.array_equal(old.leaves[p], new.leaves.get(p, [])) for p in paths):  # type: ignore[union-attr]
            return False
    if (
        before.training
        and after.training
        and _converts(before.training) > _converts(after.training)
    ):
        return False
    if before.training and after.training and before.training.has_bias > after.training.has_bias:
        return False
    if before.training and before.training.steps and after.training and after.training.steps:
        trainings = before.training, after.training
        counts = [np.any([step.examples for step in t.steps], axis=0).sum() for t in trainings]
        had_cost = any(flaw.property in OF_THE_COST for flaw in before.flaws[:1])
        is_shorter = counts[1] < min(counts[0], len(after.training.steps))
        was_partial = [(f.property, f.weight) for f in before.flaws] == [(FOLLOWS, Weight.HINT)]
        was, now = ({s.statement.lineno for s in t.monitors} for t in trainings)
        penalised = [any(m.l2 + m.l1 > 1e-3 for m in t.monitors.values()) for t in trainings]
        lost_a_cost = had_cost and not (now and was <= now and penalised[0] <= penalised[1])
        rates = [t.steps[0].examples.sum() for t in trainings]  # another only makes a cost legible
        lost_a_cost |= had_cost and not np.isclose(rates[0], rates[1], 1e-3)
        if is_shorter or (was_partial and counts[1] <= counts[0]) or lost_a_cost:
            return False
    skipped = before.ran - after.ran if before.has_finished and after.ran else set()
    stores = (site.node for site in skipped if isinstance(site.node, ast.Assign | ast.AugAssign))
    return not any(isinstance(n, ast.BinOp) for store in stores for n in syntax.own_nodes(store))


def _loses_its_parameters(training: Training) -> bool:
    """Whether they change their shape after the first step, so that no other step is judged."""
    place, trace = training.place, training.runs.first
    states = [state for _, state in trace.states.get(place.loop, ())[1:3]]  # type: ignore[arg-type]
    return any(len({np.size(s.get(piece.path, 0)) for s in states}) > 1 for piece in place.locator)


def _converts(training: Training) -> bool:
    """Whether it scales its features, and hands on parameters for those that it was given."""
    place = training.place
    return bool(place.view and kept(training.runs.first, place, are_unscaled=True))


def _is_of_a_cut(flaw: Flaw) -> bool:
    return flaw.needs_bias or flaw.property == "more_steps_go_further"


def _moving(convention: Convention) -> set[Path]:
    """The variables that training changes. To stop a faulty bias from moving is no mend."""
    trace = Runs(convention, problems(convention.layout), 3, keeps_values=False).first
    loops = convention.callee.long_loops & trace.states.keys() if not trace.error else set()
    return {path for loop in loops for path in trace.moving(loop)}


def _keeps_options(after: Reading, live: set[Slot]) -> bool:
    """Whether the options still have their effect. An edit may just make up for one's value."""
    convention = after.convention
    if live & {*convention.callee.slots} - in_effect(convention):
        return False
    is_batched = any(convention.options.get(s) == 2 and is_batch_size(s, convention) for s in live)
    if is_batched and after.training and all(step.is_full for step in after.training.steps):
        return False
    return not after.is_right or holds_at_other_guesses(after)


def _is_confirmed(reading: Reading) -> bool:
    """Whether the parts that are right on the probes are so on other problems too."""
    flawed = {flaw.part for flaw in reading.flaws}
    subject = Subject([part for part in reading.parts if part not in flawed])
    found = (fact.failure(subject, seed=0, count=1, shrinks=False) for fact in _CONFIRMING)
    return not any(flaw and not flaw.error for flaw in found)


def _is_usual(reading: Reading, edit: Edit, scales: Collection[Scale]) -> bool:
    """Whether its parts have the scale of the file's others, or else that of the mean loss."""
    if reading.training:  # a mend of its steps must hold in smaller batches too
        convention = reading.convention.with_layout(count=EXAMPLES)
        sizes = (slot for slot in convention.assigned if is_batch_size(slot, convention))
        return all(read(convention.with_option(slot, 2)).is_right for slot in sizes)
    found = {part.scale for part in reading.parts if part.is_main}
    is_free = edit.slip.kind not in ("reduction", "sign")
    is_plain = all(s.factor > 0 and (not s.is_summed or edit.slip.kind == "sign") for s in found)
    return len(found) < 2 and (found <= {*scales} if scales else is_free or is_plain)


def _soundness(reading: Reading) -> int:
    """How much of it is right: each part without a flaw, and a trainer's steps."""
    flawed = {flaw.part for flaw in reading.flaws}
    parts = sum(part.is_main and part not in flawed for part in reading.parts)
    steps = reading.training.steps if reading.training else ()
    has_steps = steps and not any(step.complaint for step in steps)
    return parts + (max(5 - len(reading.flaws), 1) if has_steps else 0)
