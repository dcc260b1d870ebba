"""A call of a function that has no definition."""

import re
from collections.abc import Sequence

from lrcheck.symbolic.latex.errors import Misfit
from lrcheck.symbolic.latex.lowering import arrays, functions
from lrcheck.symbolic.latex.lowering.blocks import spelt
from lrcheck.symbolic.latex.lowering.state import Scope, State
from lrcheck.symbolic.latex.lowering.tensors import Tensor, entrywise
from lrcheck.symbolic.latex.syntax import conventions
from lrcheck.symbolic.latex.syntax.nodes import Node

MAX_ARGUMENTS = 7
_INDEX = re.compile(r"«\d+»|‹[\w.]+›")


def called(state: State, node: Node, scope: Scope) -> Tensor:
    """The sigmoid by convention, an unknown number, or else any smooth function."""
    name, usage = node.text, state.context.usage
    arguments = [state.value(part, scope) for part in node.parts]
    undefined = state.learnt.opaque.get(name, f"`{name}` is not defined")
    usual = usage.is_sigmoid(name) and not state.context.is_defined(name) and len(arguments) == 1
    primes = state.context.link.right.node.find("prime")  # With f′ written, any f will do.
    if not (usual and usage.names_sigmoid) and not any(p.parts[0].text == name for p in primes):
        state.reading.rival = undefined
    if usual and state.reading.decide(f"sigmoid {name}", likely=True):
        state.reading.assume(f"{name} is the sigmoid")
        return arrays.indexed(state, functions.applied(state, "sigmoid", arguments), node, scope)
    if _is_number(state, node, arguments) and (value := _number(state, name, arguments, scope)):
        return value
    function = spelt(f"{name}_of" if name in usage.words.values else name)
    arity = state.block.functions.setdefault(function, len(arguments))
    if node.indices or name in scope.inside or not 0 < arity == len(arguments) <= MAX_ARGUMENTS:
        raise Misfit(undefined)
    return entrywise(lambda *texts: f"{function}({', '.join(texts)})", *arguments)


def _is_number(state: State, call: Node, arguments: Sequence[Tensor]) -> bool:
    """Whether it is a function of the data, as h(x) is, in a step that changes no variable."""
    context = state.context
    is_of_data = all(part.kind == "name" for part in call.parts) and call.names & conventions.DATA
    is_still = not (context.differentiates or state.block.dummies or call.indices or call.bold)
    if not is_of_data or not is_still:
        return False
    has_array = any(argument.rank for argument in arguments)
    return not has_array or state.reading.decide(f"{call.text} is a number", likely=True)


def _number(state: State, name: str, arguments: Sequence[Tensor], scope: Scope) -> Tensor | None:
    """A variable for its value, with an axis for each index. That can be given a domain."""
    text = ", ".join(argument.at(*":" * argument.rank) for argument in arguments)
    axes = dict(scope.letters.values()) | {f"‹{k}›": a for k, a in state.block.free.items()}
    indices = _INDEX.findall(text)
    if not axes.keys() >= set(indices):
        return None
    filed = name, re.sub(r"⟨.*?⟩", "", _INDEX.sub("", text))
    if filed not in state.named:
        stem = spelt(f"{name}_of" if name in state.context.usage.words.values else name)
        state.named[filed] = state.block.variable(state.block.unused(f"{stem}_at"), len(indices))
    value = state.named[filed]
    for index in indices:
        value.axes[0].merge(axes[index])
        value = value.entry(0, index)
    return value
