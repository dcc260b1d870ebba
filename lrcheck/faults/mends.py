"""Tries the catalogue's edits on the user's code, likeliest first."""

import ast
import itertools
import traceback
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from dataclasses import replace
from typing import TypeVar

import numpy as np

from lrcheck.faults.catalogue import CATALOGUE
from lrcheck.faults.edits import Edit
from lrcheck.faults.scopes import Recorder, Scope, span
from lrcheck.loading.guards import Stalled
from lrcheck.program import Program, Site, Source, Watcher, syntax

T = TypeVar("T")
MOST_EDITS = 3000  # about a millisecond each; a count, unlike a clock, repeats exactly
_MOST_REPEATED = 1  # the price of a slip that is also mended in several places at once


def search(
    program: Program,
    sources: Collection[Source],
    failing: Callable[[Watcher], object],
    trial: Callable[[Edit], T],
    *,
    price: Callable[[Site], int | None] = lambda site: 0,
    admits: Callable[[Edit], bool] = lambda edit: True,
    most: int = MOST_EDITS,
) -> Iterator[tuple[Edit, T]]:
    """Each edit to `sources` under which `trial` gives something true, with what it gave.

    `failing` makes the failing call through `program.run`, with the watcher that it is given. Only
    statements that ran there are edited. `price` delays a statement's edits, on the catalogue's
    scale of 0 to 5, or with None rules them out. An edit is in place only during its trial.
    """
    recorder = record(program, sources, failing)
    ran = program.ran
    priced = []
    for source in sources:
        scope = recorder.scope(source)
        sites = ((s, program.site(source, s)) for s in source.statements())
        extras = {s: x for s, site in sites if site in ran and (x := price(site)) is not None}
        edits = [edit for statement in extras for edit in _edits(scope, statement)]
        forms = Counter(map(_form, extras))  # a statement that is like another is likelier right
        extras = {s: x + (forms[_form(s)] > 1) for s, x in extras.items()}
        for edit in filter(admits, [*edits, *_repeated(edits)]):
            extra = max(extras[one.statement] for one in (edit, *edit.twins))
            priced.append((edit.slip.price + extra - bool(edit.twins and _renames(edit)), edit))
    priced.sort(key=lambda entry: entry[0])
    for _, edit in priced[:most]:
        outcome = None
        with suppress(Exception, SystemExit, Stalled), program.rewritten(edit.source, edit.tree):
            outcome = trial(edit)
        if outcome:
            yield edit, outcome


def keep(program: Program, edit: Edit) -> None:
    """Leave a mend in place, so that only the faults that are independent of it still show."""
    program.rewrite(edit.source, edit.tree)


def record(
    program: Program, sources: Collection[Source], call: Callable[[Watcher], object]
) -> Recorder:
    """What the variables held in a call, up to its end or its error."""
    recorder = Recorder()
    try:
        call(recorder)
    except (Exception, SystemExit, Stalled) as error:
        by_code = {source.function.__code__: source for source in sources}
        for frame, _ in traceback.walk_tb(error.__traceback__):
            if frame.f_code in by_code:
                recorder.look(by_code[frame.f_code], frame)
    return recorder


def _edits(scope: Scope, statement: ast.stmt) -> Iterator[Edit]:
    if isinstance(statement, ast.Raise | ast.Assert | syntax.Scope):
        return
    nodes = [statement, *syntax.own_nodes(statement)]
    called = {node.func for node in nodes if isinstance(node, ast.Call)}
    # Nor is an array that is stored into or measured a value in a formula, nor the -1 of an index.
    called |= {n.value for n in nodes if isinstance(n, ast.Subscript) and type(n.ctx) is ast.Store}
    called |= {n.value for n in nodes if isinstance(n, ast.Attribute) and n.attr == "shape"}
    called |= {n for n in nodes if isinstance(n, ast.UnaryOp) and type(n.operand) is ast.Constant}
    for node in nodes:
        for slip in CATALOGUE:
            is_named_by_it = slip.applies_to is not ast.expr or node not in called
            if isinstance(node, slip.applies_to) and is_named_by_it:
                yield from (Edit(slip, scope, statement, node, r) for r in slip.rule(node, scope))


def _repeated(edits: list[Edit]) -> Iterator[Edit]:
    """Each common edit, made at once in all the code that differs only in its variables."""
    groups: dict[tuple[object, ...], list[Edit]] = defaultdict(list)
    common = (e for e in edits if e.slip.price <= _MOST_REPEATED or _renames(e))
    for (old, slip), own in itertools.groupby(common, lambda edit: (edit.old, edit.slip.rule)):
        for index, edit in enumerate(own if not isinstance(old, syntax.Loop) else ()):
            groups[_renames(edit) or _form(old), slip, index].append(edit)
    alike = (group for (form, *_), group in groups.items() if form and len(group) > 1)
    return (replace(first, twins=others) for first, *others in alike)


def _renames(edit: Edit) -> str:
    """The variable that it puts a forgotten one in place of. That slip is made at every use."""
    new = edit.replacement[0] if isinstance(edit.replacement, tuple) else ""
    return syntax.variable(edit.old) * (new in edit.scope.unread)


def _form(node: ast.AST) -> tuple[object, ...]:
    """Its operators, constants and numpy functions."""
    name = syntax.variable(node)
    if isinstance(node, ast.Subscript) or (name and not name.startswith(("np.", "math."))):
        return ()
    own = type(node), name, getattr(node, "value", None) if isinstance(node, ast.Constant) else None
    return *own, *map(_form, ast.iter_child_nodes(node))


def cancels(program: Program, edit: Edit, failing: Callable[[Watcher], object]) -> bool:
    """Whether the edit, which is in place, makes a varied term all 0 or all 1: so it removes it."""
    after = record(program, [edit.source], failing).scope(edit.source).values

    def levels(value: object) -> set[float]:
        return {*value.ravel().tolist()} if type(value) is np.ndarray else set()

    spans = map(span, syntax.own_nodes(edit.statement))
    before = ((one, levels(edit.scope.values.get(one))) for one in spans)
    varied = (one for one, seen in before if len(seen) > 1 and seen != {0, 1})
    return any(levels(after.get(one)) in ({0}, {1}) for one in varied)
