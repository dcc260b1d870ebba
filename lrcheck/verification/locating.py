"""Which statements a flaw may be in, and which of them to edit first."""

import ast
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import cache

import numpy as np

from lrcheck.conventions.callees import Slot
from lrcheck.conventions.convention import RESULT, Convention
from lrcheck.families import LOGISTIC, Problem
from lrcheck.program import Site, Source, syntax
from lrcheck.recognition.places import possible_places, with_scores
from lrcheck.recognition.products import ENDS, PREDICTS, is_same
from lrcheck.recognition.readings import ERRORS, Flaw, Reading, Weight
from lrcheck.recognition.runs import Runs, problems
from lrcheck.recognition.scores import LOGARITHMS, Values, is_among

Price = Callable[[Site], int | None]  # what a statement adds to an edit's price; None rules it out
OF_THE_COST = ("recorded_cost_is_right", "training_takes_finite_logs")  # properties of a trainer
_LATER, _LAST = 3, 6


def by_flaw(reading: Reading, flaw: Flaw | None, settled: Collection[Source]) -> Price:
    """Statements that give right values come later, and `settled` functions last."""
    of_its_kind, right = (
        _by_property(reading, flaw),
        cache(lambda: _right_statements(reading, flaw)),
    )

    def price(site: Site) -> int | None:
        found = of_its_kind(site)
        extra = _LAST if site.source in settled else _LATER * (site in right())
        return None if found is None else found + extra

    return price


def _right_statements(reading: Reading, flaw: Flaw | None) -> set[Site]:
    """Those that give right values, and all that they draw on."""
    callee = reading.convention.callee
    if flaw and flaw.error:
        return set()
    found = _right_in_training(reading) if callee.long_loops else _right_in_a_call(reading, flaw)
    return _beside_a_nan(reading.convention) | {
        callee.program.site(site.source, statement)
        for site in filter(_is_stored, found)
        for statement in syntax.upstream(site.source.statements(), site.statement)
    }


def _beside_a_nan(convention: Convention) -> set[Site]:
    """In the function that first computes a NaN, the statements that have no part in it."""
    watcher = Values()
    with suppress(*ERRORS):
        convention.call(convention.layout.probe(0), watcher, turns=1)
    for site in [site for site, value in watcher.seen if np.isnan(value).any()][:1]:
        body, alone = site.source.statements(), ast.Expr(site.node, lineno=site.statement.lineno)  # type: ignore[arg-type]
        causes = {site.statement, *syntax.upstream(body, alone)}
        return {convention.callee.program.site(site.source, s) for s in body if s not in causes}
    return set()


def _right_in_a_call(reading: Reading, flaw: Flaw | None) -> Iterator[Site]:
    """Where the scores, the means, the residuals or a right output are computed."""
    convention, family = reading.convention, reading.family or LOGISTIC
    problem, watcher = convention.layout.probe(0), Values()
    known = [problem.z, family.means(problem.z), family.slopes(problem.z, problem.Y)]
    with suppress(*ERRORS):
        leaves = convention.call(problem, watcher).leaves
        flawed = {found.part for found in (*reading.flaws, flaw) if found}
        sound = (part for part in reading.parts if part not in flawed and len(reading.parts) > 1)
        known += [leaves[p.path] for part in sound for p in getattr(part.last, "pieces", ())]
    return (site for site, value in watcher.seen if any(is_same(value, due) for due in known))


def _right_in_training(reading: Reading) -> Iterator[Site]:
    """Likewise, with the gradient, in the first step of a trainer whose steps have no account."""
    if reading.training and reading.training.steps:
        return
    runs = Runs(reading.convention, problems(reading.convention.layout), 2)
    places = with_scores(runs, list(possible_places(runs)))
    for place in (place for place in places if place.locator == places[0].locator):
        trace = replace(runs, restart=place).first
        for _, theta in trace.thetas(place.loop, place.locator)[:1]:
            at = Problem(theta, place.scaled(trace, trace.problem.X), trace.problem.Y)
            slope, means = place.family.gradient(at), place.family.means(at.z)
            known = [at.z, means, means - at.Y, slope, slope * at.m]
            values = [(seen[0], s) for s, seen in trace.values.items() if seen and _is_stored(s)]
            values.sort(key=lambda pair: -pair[0].time)  # a later copy may be right by accident
            right = ((value, site) for (_, value), site in values if is_among(value, known))
            yield from {value.round(9).tobytes(): site for value, site in right}.values()


def _is_stored(site: Site) -> bool:
    return site.node in (site.statement, getattr(site.statement, "value", None))


def _by_property(reading: Reading, flaw: Flaw | None) -> Price:
    """In a trainer, a cost that is only recorded has no bearing on the steps, nor they on it."""
    callee, training = reading.convention.callee, reading.training
    costs = {
        s.function.__name__ for s in callee.sources if {*LOGARITHMS} & syntax.mentions(s.nodes())
    }
    costs |= {*LOGARITHMS}

    def price(site: Site) -> int | None:
        called = _called(site)
        if isinstance(site.node, ast.Expr) and "print" in called and not called & costs:
            return None
        if not (training or callee.long_loops) or not flaw or flaw.error:
            return _LATER * isinstance(site.statement, ast.If)  # to go round a fault is no mend
        if flaw.property in OF_THE_COST:
            is_its_own = flaw.site and site.statement is flaw.site.statement
            return 0 if called & costs or is_its_own else _LATER
        if flaw.property == "more_steps_go_further":
            return 0 if isinstance(site.node, syntax.Loop | ast.If) else _LATER
        if (
            flaw.output
            and flaw.output[-1] != RESULT
            and flaw.output[-1] in syntax.mentions(syntax.own_nodes(site.node))
        ):
            return -_LATER  # it holds the key of the output that is wrong
        if flaw.property == ENDS and training and training.place.loop and training.steps:
            loop = training.place.loop
            return 0 if site.source is loop.source and _after_training(site, loop) == 0 else _LATER
        if flaw.property == PREDICTS and training and training.place.loop:
            return _after_training(site, training.place.loop)
        found = _of_steps(site, reading, flaw)
        return found if found is None or not flaw.bias else found + _LATER * (site not in of_bias())

    @cache
    def of_bias() -> set[Site]:
        """The statements of the loop that bear on the bias, and not on the weights."""
        if not (flaw and training and training.place.loop):
            return set()
        loop, weights = training.place.loop, training.place.locator[0].path[0]
        body = list(syntax.statements(loop.node))
        own, shared = (
            {s for last in body if name in syntax.writes(last) for s in syntax.upstream(body, last)}
            for name in (flaw.bias, weights)
        )
        return {callee.program.site(loop.source, statement) for statement in own - shared}

    return price


def near_option(convention: Convention, slot: Slot) -> Price:
    """Only the statements that read an option, and those next to them in the flow of values."""
    names = convention.callee.flows(slot)
    statements = [s for source in convention.callee.sources for s in source.statements()]
    first = [s for s in statements if names & syntax.mentions(syntax.own_nodes(s))]
    first += [inner for s in first if isinstance(s, ast.If) for inner in syntax.statements(s)]
    written = {name for statement in first for name in syntax.writes(statement)}
    second = [s for s in statements if written & syntax.reads(syntax.own_nodes(s))]
    read = {name for statement in first for name in syntax.reads(syntax.own_nodes(statement))}
    groups = (1, [s for s in statements if syntax.writes(s) & read]), (1, second), (0, first)
    prices = {(s.lineno, s.col_offset): price for price, group in groups for s in group}
    return lambda site: prices.get((site.node.lineno, site.node.col_offset))


def _called(site: Site) -> set[str]:
    return {syntax.callee_name(node) for node in syntax.own_nodes(site.node)}


def _after_training(site: Site, loop: Site) -> int | None:
    is_after = site.source is not loop.source or site.node.lineno > (loop.node.end_lineno or 0)
    return 0 if is_after and loop.source.function.__name__ not in _called(site) else None


def _of_steps(site: Site, reading: Reading, flaw: Flaw) -> int | None:
    called, nodes = _called(site), syntax.own_nodes(site.node)
    is_recorded = isinstance(site.node, ast.Expr) and "append" in called
    if is_recorded or (called & {*LOGARITHMS} and "exp" not in called):
        return None
    if not (reading.training and reading.training.steps):
        return 0
    if flaw.weight is Weight.HINT:  # the steps are right, on too few of the examples
        loop = reading.training.place.loop
        if loop and site.source is loop.source and site.node.lineno < loop.node.lineno:
            return 0 if isinstance(site.node, ast.For) else None  # it may hold examples back
        is_indexing = any(isinstance(node, ast.Slice | ast.Subscript) for node in nodes)
        return 0 if is_indexing or isinstance(site.node, ast.For) else _LATER
    # Steps that go uphill have two mends. The course's own form subtracts, so that comes first.
    roots = {piece.path[0] for piece in reading.training.place.locator}
    operators = (getattr(node, "op", None) for node in (site.node, *nodes))
    return -1 if syntax.writes(site.node) & roots and ast.Add in map(type, operators) else 0
