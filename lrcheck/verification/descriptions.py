"""A flaw and its mend, as the `Fault` that the report shows."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from lrcheck.checks.examples import TINY, adapted
from lrcheck.conventions.callees import Slot
from lrcheck.conventions.convention import OPTION, RESULT, Convention
from lrcheck.conventions.outputs import brief, literal, spelling
from lrcheck.families import LOGISTIC, Array, Problem
from lrcheck.families.problems import EXAMPLES
from lrcheck.faults import Edit
from lrcheck.program import Site, Source, syntax
from lrcheck.recognition.readings import ERRORS, Flaw, Reading
from lrcheck.recognition.scores import Values
from lrcheck.results import Fault, Location

# The heading of docs/faults.md that a failure falls under, unless its mend says more.
_KINDS = {
    "runs": "unfinished",
    "shapes_are_right": "shape",
    "arguments_are_unchanged": "state",
    "repeated_calls_agree": "state",
    "integers_act_as_floats": "dtype",
    "predict_thresholds_at_half": "prediction",
    "probabilities_match_oracle": "prediction",
    "more_steps_go_further": "unfinished",
}
TRIED = "This edit was run, and the checks that failed now pass."


class Output(NamedTuple):
    """What the mended code gives on a small problem."""

    problem: Problem
    leaves: dict[tuple[Any, ...], Array]


def outcome(convention: Convention, reading: Reading) -> Output | None:
    layout = convention.layout
    tiny = layout.pose(adapted(TINY, reading.family or LOGISTIC, layout.classes))
    for problem in (tiny, layout.probe(0))[layout.count > EXAMPLES :]:
        with suppress(*ERRORS):
            leaves = convention.call(problem, turns=2).leaves
            if all(np.isfinite(array).all() for array in leaves.values()):
                return Output(problem, leaves)
    return None


def mended(reading: Reading, flaw: Flaw, shown: Flaw, edit: Edit, due: Output | None) -> Fault:
    """`shown` is a failure of the same code on a smaller input, or else `flaw` again."""
    fault = described(reading.convention, shown, edit.location)
    if (
        not shown.part
        and not shown.error
        and due
        and (found := _difference(reading.convention, due))
    ):
        fault = replace(fault, example=found[0], got=found[1], due=found[2], snippet=found[0])
    return with_mend(fault, flaw, shown, edit)


def with_mend(fault: Fault, flaw: Flaw, shown: Flaw, edit: Edit) -> Fault:
    is_penalty = flaw.concerns_a_penalty()
    general = "penalty" if is_penalty else _KINDS.get(flaw.property) or _KINDS.get(shown.property)
    is_a_total = edit.cause.endswith(("sum` is due", "mean` is due"))
    kind = "reduction" if is_a_total else edit.slip.kind
    if kind == "formula" or (is_penalty and kind in ("sign", "reduction")):
        kind = general or "loss"
    return replace(fault, kind=kind, cause=edit.cause, mend=TRIED, diff=edit.diff)


def unmended(reading: Reading, flaw: Flaw) -> Fault:
    """What was seen, and where. No cause is guessed."""
    convention = flaw.convention or reading.convention
    sources = [*convention.callee.sources, *convention.callee.setup]
    found = _update(reading, {flaw.bias}) or place(flaw, sources) or _origin(reading, flaw)
    own = sources[0]
    return described(convention, flaw, found or own.location(own.function.__code__.co_firstlineno))


def described(convention: Convention | None, flaw: Flaw, location: Location | None) -> Fault:
    problem = flaw.problem or (convention.layout.probe(0) if convention else None)
    text = flaw.part.text if flaw.part else convention.text if convention else repr
    example = text(problem) if problem else ""
    kind = "penalty" if flaw.is_of_penalty else _KINDS.get(flaw.property, "unknown")
    return Fault(kind, flaw.message, location, example, flaw.got, flaw.due, "", example)


def setting(convention: Convention, slot: Slot) -> str:
    is_option = convention.assigned[slot] == OPTION
    if convention.assigned[slot] == "X":
        return f"`{slot.name}` in its {convention.layout.container} form"
    return (
        f"{slot.name}={literal(convention.setting(slot))}" if is_option else f"`{slot.name}` given"
    )


def place(flaw: Flaw, sources: list[Source]) -> Location | None:
    """The line of a flaw's site, or the user's line that raised its error."""
    for filename, line in flaw.lines():
        spans = (s for s in sources if s.filename == filename and s.tree)
        if found := [s for s in spans if s.tree.lineno <= line <= (s.tree.end_lineno or 0)]:  # type: ignore[union-attr]
            return found[-1].location(line)
    return flaw.site.location if flaw.site else None


def _difference(convention: Convention, due: Output) -> tuple[str, str, str] | None:
    """The call, and the first output in which the code differs from the mended code."""
    with suppress(*ERRORS):
        leaves = convention.call(due.problem, turns=2).leaves
        after = " after 2 turns of its loop" * bool(convention.callee.long_loops)
        for path in sorted(due.leaves, key=lambda path: path[0] != RESULT):
            got, expected = leaves.get(path), due.leaves[path]
            if (
                got is None
                or got.shape != expected.shape
                or not np.allclose(got, expected, 1e-6, 0)
            ):
                return (
                    convention.text(due.problem),
                    f"{spelling(path)} = {brief(got)}{after}",
                    brief(expected),
                )
    return None


def _origin(reading: Reading, flaw: Flaw) -> Location | None:
    """The line that first gave the wrong output its value, or that updates the parameters."""
    sites, own = list(_origins(reading, flaw)), reading.convention.callee.sources[0]
    helpers = (site for site in sites if len(site.source.statements()) > 1 or site.source is own)
    found = next((site.location for site in (*helpers, *sites)), None)  # a sigmoid only hands it on
    locator = reading.training.place.locator if reading.training else ()
    return found or _update(reading, {piece.path[0] for piece in locator})


def _update(reading: Reading, variables: set[str]) -> Location | None:
    """The last line of a trainer's loop that sets one of these."""
    if not (reading.training and (loop := reading.training.place.loop)):
        return None
    updates = [s for s in syntax.statements(loop.node) if syntax.writes(s) & variables]
    return loop.source.location(updates[-1].lineno) if updates else None


def _origins(reading: Reading, flaw: Flaw) -> Iterator[Site]:
    convention, watcher = reading.convention, Values()
    with suppress(*ERRORS):
        problem = flaw.problem or convention.layout.probe(0)
        result = convention.call(problem, watcher, turns=2)
        if reading.training:
            trace, place = reading.training.runs.first, reading.training.place
            watcher.seen = [(s, v) for s, seen in trace.values.items() for _, v in seen]
            moved = trace.thetas(place.loop, place.locator)[1].value
            wrong = [moved[piece.rows(len(moved) - 1)] for piece in place.locator[::-1]]
        else:
            paths = [piece.path for piece in flaw.part.last.pieces] if flaw.part else reading.strays  # type: ignore[union-attr]
            wrong = [result.leaves[path] for path in paths]
        for array in wrong:
            alike = ((site, seen) for site, seen in watcher.seen if seen.size == array.size)
            yield from (s for s, seen in alike if np.array_equal(seen.ravel(), array.ravel(), True))
