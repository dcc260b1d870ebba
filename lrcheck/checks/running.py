"""A property, and what comes of trying it."""

import dis
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Protocol

import numpy as np

from lrcheck.checks import examples
from lrcheck.families import Array, Problem
from lrcheck.families.problems import FEATURES
from lrcheck.recognition import quantities
from lrcheck.recognition.readings import ERRORS, CannotTell, Flaw, Part, Weight


class Trainer(Protocol):
    """Has a method for each property of training that applies to it, which raises a `Flaw`."""


@dataclass(eq=False)
class Subject:
    """The parts of one function, with what is known of them already."""

    parts: Sequence[Part] = ()
    trainer: Trainer | None = None
    partner: Part | None = None  # the cost whose gradient it is meant to give
    known: Sequence[Flaw] = ()
    integers: Sequence[object] = ()  # the constants in its code
    is_consumed: bool = False  # whether a right trainer takes its gradient as it is
    _values: dict[tuple[object, ...], Array] = field(default_factory=dict)

    def each(self, *kinds: str) -> list[Part]:
        return [part for part in self.parts if part.kind in kinds or not kinds]

    def value(self, part: Part, problem: Problem) -> Array:
        key = part, *problem.key
        if key not in self._values:
            self._values[key] = quantities.value(part, problem)
        return self._values[key]

    def loss(self, part: Part, problem: Problem) -> Array:
        """A cost or a gradient, less its penalty."""
        return self.value(part, problem) - getattr(part.penalty, part.kind)(problem)  # type: ignore[no-any-return]


Check = Callable[[Subject, Part, Problem], None]


@dataclass(frozen=True)
class Property:
    name: str
    fact: str
    kinds: tuple[str, ...] = ()  # of the parts that it is about; none, if it is about training
    check: Check | None = None
    applies: Callable[[Subject, Part], object] = lambda subject, part: True
    saturated: bool = False
    every: int = 1  # a costly property takes only every so many of the generated problems

    def parts(self, subject: Subject) -> list[Part]:
        found = (part for part in subject.parts if part.kind in self.kinds)
        hard = (part for part in found if part.family.extremes or not self.saturated)
        return [part for part in hard if self.applies(subject, part)]

    def applies_to(self, subject: Subject) -> bool:
        is_known = any(flaw.property == self.name for flaw in subject.known)
        return is_known or bool(self.parts(subject)) or hasattr(subject.trainer, self.name)

    def failure(
        self, subject: Subject, *, seed: int, count: int, shrinks: bool = True
    ) -> Flaw | None:
        """The first flaw, on a problem that is as small as it can be."""
        flaws = (self._of_part(subject, p, seed, count, shrinks) for p in self.parts(subject))
        known = (flaw for flaw in subject.known if flaw.property == self.name)
        if found := next(filter(None, flaws), None) or next(known, None):
            return found
        try:
            getattr(subject.trainer, self.name, lambda: None)()
        except Flaw as flaw:
            return replace(flaw, property=self.name)
        return None

    def attempt(self, subject: Subject, part: Part, problem: Problem) -> Flaw | None:
        """The flaw that one problem shows. Raises `CannotTell` if it shows nothing."""
        assert self.check
        problem = _posed(part, problem)
        if not problem.Y.any(axis=0).all() and quantities.needs_every_class(part):
            return None
        try:
            self.check(subject, part, problem)
        except CannotTell:
            raise
        except Flaw as flaw:
            return replace(flaw, property=self.name, problem=flaw.problem or problem, part=part)
        except ERRORS as error:
            if _is_a_refusal(error) and (min(problem.X.shape) == 1 or np.ptp(problem.Y) == 0):
                raise CannotTell(f"it refuses the input: {error}") from None
            wider = part.pose(problem.resized(FEATURES))
            if isinstance(error, IndexError) and problem.n < wider.n and _has_index(subject):
                return self.attempt(subject, part, wider)
            raised = Flaw.of_error(error, Weight.WITNESS, problem)
            return replace(raised, property=self.name, part=part)
        return None

    def _of_part(
        self, subject: Subject, part: Part, seed: int, count: int, shrinks: bool
    ) -> Flaw | None:
        problems, untold = list(self._problems(subject, part, seed, count)), []
        for index, problem in enumerate(problems):
            try:
                if flaw := self.attempt(subject, part, problem):
                    is_small = index < len(examples.FIXED) or flaw.weight < Weight.WITNESS
                    return (
                        flaw
                        if is_small or not shrinks
                        else self._shrunk(subject, part, flaw, problem)
                    )
            except CannotTell as error:
                untold.append(Flaw(self.name, str(error), Weight.DOUBT, problem=problem, part=part))
        return untold[0] if 2 * len(untold) > len(problems) else None

    def _problems(self, subject: Subject, part: Part, seed: int, count: int) -> Iterator[Problem]:
        source = examples.saturated if self.saturated else examples.ordinary
        drawn, fixed = source(part.family, part.classes, seed, count), len(examples.FIXED)
        yield from drawn[:fixed] + drawn[: fixed - 1 : -self.every]
        if self.every == 1 and not self.saturated:
            yield from examples.large(part.family, part.classes, subject.integers)

    def _shrunk(self, subject: Subject, part: Part, flaw: Flaw, problem: Problem) -> Flaw:
        flaws = [flaw]

        def fails(smaller: Problem) -> bool:
            try:
                found = self.attempt(subject, part, smaller)
            except CannotTell:
                return False
            flaws.extend([found] if found and type(found.error) is type(flaw.error) else [])
            return flaws[-1] is found

        examples.shrunk(problem, fails)
        return flaws[-1]


def holds_for(
    *kinds: str,
    applies: Callable[[Subject, Part], object] = Property.applies,
    saturated: bool = False,
    every: int = 1,
) -> Callable[[Check], Property]:
    """Make a function a property of the parts of these kinds. Its docstring is the fact."""
    return lambda check: Property(
        check.__name__, check.__doc__ or "", kinds, check, applies, saturated, every
    )


def _posed(part: Part, problem: Problem) -> Problem:
    if part.penalty.l1 and not problem.theta.all():  # at 0, |w| has any slope
        problem = problem.at(
            np.where(problem.theta == 0, 1e-3 / (1 + abs(problem.X).max()), problem.theta)
        )
    return part.pose(problem)


def _has_index(subject: Subject) -> bool:
    """Whether the code may name its second or third feature, and so need that many."""
    return any(type(n) is int and 1 < n < FEATURES for n in subject.integers)


def _is_a_refusal(error: BaseException) -> bool:
    """Whether the user's own `raise` statement raised it."""
    last = error.__traceback__
    while last and last.tb_next:
        last = last.tb_next
    if not last or isinstance(error, AssertionError | NotImplementedError):
        return False
    code = last.tb_frame.f_code
    is_raised = dis.opname[code.co_code[last.tb_lasti]] == "RAISE_VARARGS"
    return is_raised and "-packages" not in code.co_filename and isinstance(error, ValueError)
