"""A name that has no definition is an array, of as many axes as the step needs."""

import re
from collections.abc import Sequence
from dataclasses import replace

from lrcheck.symbolic.latex.errors import Misfit
from lrcheck.symbolic.latex.lowering.blocks import spelt
from lrcheck.symbolic.latex.lowering.state import AS_NUMBERS, Scope, State
from lrcheck.symbolic.latex.lowering.tensors import SHAPES, Tensor, scalar
from lrcheck.symbolic.latex.roles.usage import is_capital
from lrcheck.symbolic.latex.syntax import conventions
from lrcheck.symbolic.latex.syntax.nodes import Index, Node
from lrcheck.symbolic.latex.syntax.scripts import LAYER, OF

_ROWS_OF_EXAMPLES = frozenset("YT")  # capitals that are more often vectors than matrices


def variable(state: State, node: Node, scope: Scope) -> Tensor:
    node = _set_apart(state, _without_labels(state, _with_example(state, node, scope)), scope)
    name, usage = node.text, state.context.usage
    rank = max(state.learnt.ranks.get(name, 0), _least_rank(state, node))
    known = state.block.variables.get(spelt(name))
    numbered = (re.fullmatch(rf"{spelt(name)}(_\d+)+", other) for other in state.block.variables)
    if (known is not None and len(known) != rank) or any(numbered):  # a_0 may be an entry now.
        state.raise_rank(name, rank)
    state.learnt.ranks[name] = rank
    whole = state.block.variable(spelt(name), rank)
    value = indexed(state, whole, node, scope)
    if value.rank > (name in {"x", *conventions.WEIGHTS, *usage.arrays, *usage.declared}):
        state.reading.guess(f"`{name}` is {SHAPES[min(rank, 3)]}", node)
    lacks_example = rank > 1 and whole.axes[0] in value.axes and usage.has_examples(name)
    if lacks_example and not is_capital(name):
        state.reading.irrefutable = f"`{name}` is written both with and without its example"
    if (
        rank > max(usage.rank(name), len(node.indices), 1)
        and not is_capital(name)
        and name not in ("x", *conventions.WEIGHTS)
    ):
        state.reading.irrefutable = f"it fits only if `{name}` has {rank} axes"
        state.reading.is_strained = True
        if state.reading.picks:
            raise Misfit(state.reading.irrefutable)
    return replace(value, sources=((name, rank),), name=name)


def _with_example(state: State, node: Node, scope: Scope) -> Node:
    """In a step about the one example x^{(i)}, a plain x is that example too."""
    link = state.context.link
    free = link.left.node.letters | link.right.node.letters
    uses = (
        other for other in state.context.nodes if other.kind == "name" and other.text == node.text
    )
    examples = {index for use in uses for index in use.indices if index.above}
    if len(examples) != 1 or any(index.above for index in node.indices):
        return node
    (example,) = examples
    if example.text not in free - scope.letters.keys() - node.letters:
        return node
    return replace(node, indices=(example, *node.indices))


def _least_rank(state: State, node: Node) -> int:
    """What this one use shows."""
    name, count, usage = node.text, len(node.indices), state.context.usage
    if state.reading.picks.get(AS_NUMBERS):
        state.reading.assume("each array stands for one of its entries")
        return count
    if name in usage.declared and (node.bold or is_capital(name)):
        return max(count, usage.declared[name])
    widened = is_capital(name) and not count and state.learnt.ranks.get(name, 0) > 0
    if (widened or usage.is_matrix(name)) and count < 2:
        if (
            name == "X"
            or (LAYER in name and name[0] == "W")
            or any(len(p) == 2 for p in usage.patterns[name])
        ):
            return 2
        is_matrix = state.reading.decide(f"matrix {name}", likely=name not in _ROWS_OF_EXAMPLES)
        if not is_matrix and name not in _ROWS_OF_EXAMPLES:
            state.reading.far_fetched = f"{name} is a vector"
            state.reading.last_resort = usage.examples_in_rows is None
        return 1 + is_matrix
    if node.bold and count == 1:
        is_vector = node.indices[0].above or name in ("x", *conventions.WEIGHTS)
        return 1 + state.reading.decide(f"bold {name}", likely=is_vector)
    return max(count, node.bold)


def _without_labels(state: State, node: Node) -> Node:
    """The 1 of w_1 is part of a name, unless the step also has w or w_j."""
    numbers = [index.text for index in node.indices if index.is_number]
    if not numbers:
        return node
    is_entry = state.learnt.ranks.get(node.text, 0) >= len(node.indices)
    if is_entry and (numbers != ["0"] or state.reading.decide("0 is an index", likely=True)):
        return node
    letters = tuple(index for index in node.indices if not index.is_number)
    return replace(node, text="_".join([node.text, *numbers]), indices=letters)


def _set_apart(state: State, node: Node, scope: Scope) -> Node:
    """The u_o of word2vec may be none of the u_k that a sum runs over."""
    context, letter = state.context, "".join(index.text for index in node.indices[:1])
    is_fixed = letter in context.letters - scope.letters.keys() - conventions.INDICES
    others = {pattern[:1] for pattern in context.usage.patterns[node.text]} - {node.indices[:1]}
    is_summed = any(i.text in context.usage.words.summed for pattern in others for i in pattern)
    if not (is_fixed and is_summed and context.differentiates):
        return node
    if not state.reading.decide(f"{letter} is apart", likely=False):
        return node
    state.reading.far_fetched = f"no sum reaches {letter}"
    return replace(node, text=f"{node.text}_{letter}", indices=node.indices[1:])


def indexed(state: State, value: Tensor, node: Node, scope: Scope) -> Tensor:
    """The value at the node's indices."""
    indices: Sequence[Index] = node.indices
    if len(indices) > value.rank:
        state.widen(value, len(indices) - value.rank)
        raise Misfit(f"`{node.text or 'a bracket'}` has more indices than axes")
    position = 0
    if len(indices) == 1 and value.rank == 2:
        slots = state.context.usage.slots(node.text, indices[0])
        position = state.reading.choose(f"axis of {node.text}_{indices[0].text}", slots)
    for index in indices:
        text, axis = state.index(index, scope)
        value.axes[position].merge(axis)
        value = replace(value.entry(position, text), row=False, owner=None)
    return value


def constant(state: State, node: Node, scope: Scope) -> Tensor | None:
    """What an undefined name means in itself: an index, e, π, Kronecker's δ or the identity."""
    name, usage = node.text, state.context.usage
    if name in ("delta", *conventions.INDICATORS) and len(node.indices) == 2:
        (one, axis), (other, second) = (state.index(index, scope) for index in node.indices)
        axis.merge(second)
        return scalar(f"kronecker({one}, {other})")
    if letter := as_index(state, node, scope):
        return scalar(state.index(Index(letter), scope)[0])
    if node.indices:
        return None
    plain = not node.bold and (name == "e" or not usage.rank(name))
    if name in ("e", "pi") and plain and node not in usage.words.differentiated:
        return scalar(name)
    if name.partition("_")[0] == "I" and not any(usage.patterns[name]):
        axis = state.block.axis()
        return Tensor((axis, axis), lambda one, other: f"kronecker({one}, {other})")
    return None


def as_index(state: State, node: Node, scope: Scope) -> str:
    """The index that a name stands for, as the k of `k = j` does, or ""."""
    usage = state.context.usage
    letter = OF.join([node.text, *(index.text for index in node.indices)])
    never_computed = usage.words.indices - usage.words.values - conventions.SIZES
    is_index = (
        letter in scope.letters or letter in never_computed or letter in state.context.letters
    )
    return letter if node.kind == "name" and is_index else ""
