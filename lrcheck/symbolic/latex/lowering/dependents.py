"""A name that is differentiated and never defined, such as the L of ∂L/∂a."""

from dataclasses import replace

from lrcheck.symbolic.latex.errors import Misfit, Unreadable
from lrcheck.symbolic.latex.lowering import arrays
from lrcheck.symbolic.latex.lowering.blocks import spelt
from lrcheck.symbolic.latex.lowering.state import Scope, State
from lrcheck.symbolic.latex.lowering.tensors import Tensor, entrywise
from lrcheck.symbolic.latex.roles.context import Context
from lrcheck.symbolic.latex.roles.statements import is_head
from lrcheck.symbolic.latex.syntax import conventions
from lrcheck.symbolic.latex.syntax.nodes import Node, likeliest
from lrcheck.symbolic.latex.syntax.scripts import LAYER


def is_arbitrary_function(context: Context, name: str) -> bool:
    """Whether an undefined name is the sigmoid by convention, or is called in several ways."""
    uses = {node for node in context.nodes if node.kind in ("name", "call") and node.text == name}
    called = any(len(use.parts) == 1 for use in uses) and len(uses) > 1
    return not context.is_defined(name) and (called or context.usage.is_sigmoid(name))


def dependences(context: Context) -> dict[str, list[Node]]:
    """Each undefined name that the step differentiates, and the variables that it depends on."""
    if context.dependences is None:
        found = context.dependences = dict[str, list[Node]]()
        for formula in context.reach(context.link.left.node, context.link.right.node):
            for node in formula.plain.find("derivative"):
                body, by = map(likeliest, node.parts)
                plain = is_head(body) and by.kind == "name" and body.text != by.text
                definition = context.likeliest(body)
                apart = (
                    definition and len(definition.head.parts) != 1 and _is_apart(context, body, by)
                )
                if (
                    plain
                    and (apart or not definition)
                    and not is_arbitrary_function(context, body.text)
                ):
                    found.setdefault(body.text, []).append(by)
                elif by.kind == "name" and not is_head(body):
                    for name in _untied(context, body, by):
                        found.setdefault(name, []).append(by)
    return context.dependences


def _is_apart(context: Context, body: Node, by: Node) -> bool:
    """Whether no formula leads from one to the other, as from layer l to a loss on layer L."""
    names, layer = context.reached(body), by.text.partition(LAYER)[2]
    layers = {name.partition(LAYER)[2] for name in names}
    return not names & context.reached(by) or bool(layer and layers - {""} and layer not in layers)


def _untied(context: Context, body: Node, by: Node) -> list[str]:
    """The one name through which a formula can depend on a variable that no such formula holds."""
    bodies = (node.parts[0] for node in context.nodes if node.kind == "derivative")
    if context.reached(body, *bodies) & context.reached(by):
        return []
    constants = {"e", *conventions.DATA, *conventions.SCALARS, *conventions.PARAMETERS}
    names = context.reached(body) - constants - context.usage.words.functions
    free = [name for name in names if not context.is_defined(name)]
    return [] if free[1:] else free


def dependent(state: State, node: Node, scope: Scope) -> Tensor | None:
    """An undefined L in ∂L/∂a stands for any function of a. To first order that is a linear one."""
    context, name = state.context, node.text
    variables = dependences(context).get(name)
    if (
        not variables
        or name in scope.inside
        or any(n.kind == "prime" and name in n.names for n in context.nodes)
    ):
        return None
    sides = context.link.left.node, context.link.right.node
    if not all(name in _below(context, side) for side in sides):
        if state.reading.decide(f"{name} is constant", likely=False):
            return None
        raise Misfit(f"no formula gives `{name}` in terms of `{variables[0].text}`")
    if any(n.kind == "derivative" and any(n.parts[0].find("derivative")) for n in context.nodes):
        raise Unreadable(f"`{name}` is not defined")
    if not all(_differentiates(context, side, name) for side in sides):
        state.reading.irrefutable = f"no formula gives `{name}` in terms of `{variables[0].text}`"
    calls = {call.parts for call in context.nodes if call.kind == "call" and call.text == name}
    if len(calls) > 1 or any(part.letters & scope.letters.keys() for part in node.parts):
        reason = f"no formula says how `{name}` depends on its arguments"
        state.reading.unprovable = state.reading.irrefutable = reason
    if name not in state.named:
        state.named[name] = _linear(
            state, replace(node, kind="name", parts=()), _nearest(context, variables), scope
        )
    return arrays.indexed(state, state.named[name], node, scope)


def _differentiates(context: Context, side: Node, name: str) -> bool:
    slopes = (node for formula in context.reach(side) for node in formula.find("derivative"))
    return any(name in _below(context, slope.parts[0]) for slope in slopes)


def _below(context: Context, node: Node) -> set[str]:
    """The names that a formula depends on, by definitions or by what is differentiated."""
    names = set(context.reached(node))
    for _ in dependences(context):
        for name in list(names):
            names.update(*(context.reached(by) for by in dependences(context).get(name, [])))
    return names


def _nearest(context: Context, variables: list[Node]) -> list[Node]:
    """Those that do not act through another of them."""
    inner = set().union(*(_below(context, by) - {by.text} for by in variables))
    nearest = {by.text: by for by in variables[::-1] if by.text not in inner}
    return list(nearest.values()) or variables[:1]


def _linear(state: State, node: Node, variables: list[Node], scope: Scope) -> Tensor:
    block, name = state.block, node.text
    rank = max(state.learnt.ranks.get(name, 0), len(node.indices), node.bold)
    usage = state.context.usage
    if name in usage.multiplied and usage.is_matrix(name):
        rank = state.learnt.ranks[name] = max(rank, 2)
    value = block.variable(block.unused(spelt(f"{name}_0")), rank)
    for by in variables:
        whole = state.over(sorted(by.letters), by, Scope(inside=scope.inside | {name}))
        if rank and rank == whole.rank and state.reading.decide("acts entry by entry", likely=True):
            slopes = block.variable(spelt(f"d{name}_d{by.text}"), rank)
            term = entrywise("{}*({})".format, slopes, whole)
        else:
            slopes = block.variable(spelt(f"d{name}_d{by.text}"), whole.rank + rank)
            for own, axis in zip(slopes.axes, whole.axes + value.axes, strict=True):
                own.merge(axis)
            term = Tensor(
                slopes.axes, lambda *at, s=slopes, w=whole: f"{s.at(*at)}*({w.at(*at[: w.rank])})"
            )
            for _ in whole.axes:
                term = block.folded(term)
        value = entrywise("{} + {}".format, value, term)
    state.reading.assume(f"{name} is any function of {' and '.join(by.text for by in variables)}")
    return replace(block.let(spelt(name), value), sources=((name, rank),))
