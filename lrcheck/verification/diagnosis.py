"""Takes each function's flaws in turn, and mends each one so that the next can show."""

from collections.abc import Iterator
from dataclasses import replace

from lrcheck import faults
from lrcheck.checks import PROPERTIES, Subject
from lrcheck.families import Family
from lrcheck.faults import Edit
from lrcheck.program import Program, Source
from lrcheck.recognition.readings import Flaw, Reading, Weight
from lrcheck.recognition.search import read, read_again
from lrcheck.results import Fault
from lrcheck.verification import consistency, descriptions, mending, witnesses
from lrcheck.verification.checking import FEW, Checker
from lrcheck.verification.mending import Task
from lrcheck.verification.units import Unit

_MOST_FAULTS = 4  # in one function
_PLAIN = [fact for fact in PROPERTIES if fact.name.endswith(("runs", "right", "oracle", "half"))]


class Diagnosis:
    """With `model`, the user has said which family the code is meant to be of."""

    def __init__(self, checker: Checker, program: Program, model: Family | None) -> None:
        self.checker, self.units, self.program, self._model = checker, checker.units, program, model
        self._done: set[tuple[Unit, str]] = set()  # the flaws that have no mend
        self._crashes: set[tuple[str, int]] = (
            set()
        )  # the lines at which they raise, under an option

    def settle(self, unit: Unit, *, is_last_resort: bool = False) -> None:
        """Check a function and mend it, until no flaw is left or one has no mend."""
        for _ in range(2 * _MOST_FAULTS):
            tasks = self._tasks(unit, is_last_resort)
            task = next((t for t in tasks if (unit, t.flaw.message) not in self._done), None)
            if not task or len(unit.faults) >= _MOST_FAULTS:
                return
            flaw = task.flaw
            is_vain = flaw.weight is Weight.HINT and self._crashes & {*flaw.lines()[:1]}
            if edit := None if is_vain else self._mend(unit, task):
                self._keep(task.unit or unit, task, edit)
                continue
            self._crashes |= {*flaw.lines()[:1]} if unit.is_right else set()
            self._done |= {(other, flaw.message) for other in (unit, *task.shared_with)}
            if flaw.weight is Weight.WITNESS:
                unit.add_fault(descriptions.unmended(task.reading, flaw), flaw)
                return
            if flaw.weight is Weight.DOUBT:
                unit.doubts.append(str(flaw))
                unit.findings[flaw.property] = unit.findings.get(flaw.property) or flaw
                return
            self._pass_over(task.unit or unit, task.reading, flaw)

    def finish(self) -> None:
        """Give each mended function the findings of the code as it was written."""
        with self.program.as_written():
            for unit in (u for u in self.units if u.faults and u.is_right and u.reading.parts):
                found = self.checker.findings(unit, unit.reading, PROPERTIES, FEW)
                unit.findings = found | {name: f for name, f in unit.findings.items() if f}

    def _tasks(self, unit: Unit, is_last_resort: bool) -> Iterator[Task]:
        units = self.units
        stuck = (u for u in units if u.faults and not u.faults[-1].diff and u is not unit)
        is_stuck = unit.reading.training and any(unit.callee.calls(u.callee) for u in stuck)
        if unit.is_right and is_stuck:
            return  # an edit here would only make up for the fault there
        if unit.is_right:
            yield from self.checker.tasks(unit)
        elif unit.is_consistent or self._shares_a_fault(unit):
            return
        elif reading := witnesses.as_a_use_of_a_trainer(unit, units):
            unit.ran |= reading.ran
        elif found := witnesses.witnessed(unit, units, is_last_resort):
            readings, flaw = found
            likely = [self._model] if self._model else witnesses.likely_families(unit, units)
            accepts = witnesses.acceptance(unit, units, likely)
            as_written = (read_again(reading, likely=likely) for reading in readings)
            if any(reading.is_right and accepts(reading) for reading in as_written):
                if flaw.weight is Weight.HINT:
                    self._pass_over(unit, readings[0], flaw)
                return  # any edit at all would seem to mend it
            scales = {p.scale for u in units if u.is_right for p in u.reading.parts if p.is_main}
            goal = mending.under_any(readings, accepts, units.settled(unit), scales, likely)
            yield Task(readings[0], flaw, goal)

    def _mend(self, unit: Unit, task: Task) -> Edit | None:
        is_declared = self._model and task.flaw.weight is Weight.DOUBT
        right = [u for u in self.units if u.is_right and u not in (unit, *task.shared_with)]
        weight = Weight.WITNESS if is_declared else task.flaw.weight
        return mending.mend(self.program, task.goal, right, replace(task.flaw, weight=weight))

    def _keep(self, unit: Unit, task: Task, edit: Edit) -> None:
        """Record the fault for each function that it spoils, and leave the mend in place."""
        flaw, convention = task.flaw, task.reading.convention
        with self.program.rewritten(edit.source, edit.tree):
            after = read(flaw.convention or convention)
            due = descriptions.outcome(convention, after)
        shown = flaw if unit.is_right and flaw.due else self._small_failure(after) or flaw
        fault = descriptions.mended(task.reading, flaw, shown, edit, due)
        unit.add_fault(fault, flaw)
        faults.keep(self.program, edit)
        if after.is_right and not (unit.is_right or convention.callee.trained):
            unit.adopt(after, self.units.habits)
        else:
            self.units.reread(unit)
        for other in (other for other in self.units if other is not unit):
            is_sibling = other.callee.owner and other.callee.owner is unit.callee.owner
            if is_sibling or other in task.shared_with or edit.source in other.callee.sources:
                self._reread(other, fault, flaw, edit.source)
        consistency.settle(self.units.all)

    def _reread(self, unit: Unit, fault: Fault, flaw: Flaw, edited: Source) -> None:
        """A function that a mend elsewhere makes right shares that fault."""
        before = None if unit.is_right or unit.is_consistent else unit.reading
        self.units.reread(unit)
        if before and unit.is_right and edited in unit.callee.sources:
            unit.doubts.clear()
            unit.add_fault(fault, Flaw((before.flaws or [flaw])[0].property, fault.cause))

    def _small_failure(self, mended: Reading) -> Flaw | None:
        """A tiny input on which the code, as it still stands, differs from the mended reading."""
        subject = Subject(mended.parts)
        found = (fact.failure(subject, seed=0, count=1) for fact in _PLAIN if not fact.saturated)
        return next(filter(None, found), None)

    def _pass_over(self, unit: Unit, reading: Reading, flaw: Flaw) -> None:
        """A reading whose only flaws were hints, with no mend, is right."""
        is_all = all(other.message in flaw.message for other in reading.flaws)
        if reading.family and is_all and (unit.is_right or not flaw.part):  # a wrong part stays so
            unit.ran |= reading.ran
            if not unit.is_right:
                unit.adopt(replace(reading, flaws=[]), self.units.habits)
                self.units.search_methods(unit)
        elif unit.is_right and reading.convention.roles != unit.reading.convention.roles:
            unit.unjudged.append(flaw.message)

    def _shares_a_fault(self, unit: Unit) -> bool:
        """Whether it calls a function that is wrong and could not be mended."""
        wrong = (u for u in self.units if u.faults and not u.is_right and u is not unit)
        other = next((u for u in wrong if unit.callee.calls(u.callee)), None)
        if other and (unit.reading.is_main or unit.callee.long_loops):
            unit.add_fault(other.faults[-1], Flaw("runs", f"it calls {other.name}, which is wrong"))
        return bool(other)
