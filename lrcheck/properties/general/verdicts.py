"""From a check of one example to a verdict on them all."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
import optree
from hypothesis.strategies import SearchStrategy

from lrcheck.gradients import Inconclusive, Mismatch, Report, Verdict
from lrcheck.properties.search import falsify

EXAMPLES = 100
# Generated examples favour ties, zeros and kinks, where a few cannot be judged. More than this
# share means that the function is the cause.
MOST_UNDECIDED = 1 / 5


class Undecided(Exception):
    """This example cannot be judged, though others may be. It holds the `Report`."""


def mismatch(summary: str, *notes: str) -> Mismatch:
    return Mismatch(Report(Verdict.MISMATCH, summary, notes=notes))


def inconclusive(summary: str, *notes: str) -> Inconclusive:
    return Inconclusive(Report(Verdict.INCONCLUSIVE, summary, notes=notes))


def holds(
    fact: str,
    check: Callable[[Any], object],
    inputs: SearchStrategy[Any],
    seed: int,
    examples: int,
) -> Report:
    """Run `check` on generated examples, and raise what it raises on the simplest that fails."""
    __tracebackhide__ = True
    outcomes: list[Report | None] = []

    def attempt(example: Any) -> None:
        __tracebackhide__ = True
        try:
            with np.errstate(all="ignore"):
                check(example)
            outcomes.append(None)
        except Undecided as undecided:
            outcomes.append(_noted(undecided.args[0], f"Example: {show(example)}"))

    if found := falsify(inputs, attempt, seed=seed, examples=examples):
        note = f"Example: {show(found.example)}"
        if isinstance(error := found.error, Mismatch | Inconclusive):
            raise type(error)(_noted(error.report, note)) from error.__cause__
        error.add_note(note)
        raise error
    undecided = [report for report in outcomes if report is not None]
    tally = f"{len(undecided)} of {len(outcomes)} examples could not be judged."
    if len(undecided) > MOST_UNDECIDED * len(outcomes):
        raise Inconclusive(_noted(undecided[0], tally))
    summary = f"{fact} on {len(outcomes) - len(undecided)} examples."
    return Report(Verdict.MATCH, summary, notes=(tally,) if undecided else ())


def require_functions(**functions: object) -> None:
    __tracebackhide__ = True
    for name, function in functions.items():
        if not callable(function):
            raise TypeError(f"{name} must be a function, but it is {function!r}")


def copied(tree: Any) -> Any:
    """What to hand to someone else's code, or to keep of what it returns."""
    return optree.tree_map(lambda a: a.copy() if isinstance(a, np.ndarray) else a, tree)


def show(tree: Any) -> str:
    """Code that rebuilds an array, or a tree of them."""
    return repr(optree.tree_map(_shown, tree))


class _Shown(np.ndarray[Any, Any]):
    def __repr__(self) -> str:
        return f"np.array({self.tolist()})"


def _shown(leaf: Any) -> Any:
    array = np.asarray(leaf)
    return array.view(_Shown) if array.ndim else array.item()


def _noted(report: Report, note: str) -> Report:
    return replace(report, notes=(*report.notes, note))
