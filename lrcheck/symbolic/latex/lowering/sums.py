"""Sums and products, and the range of each axis."""

import re
from dataclasses import replace

from lrcheck.symbolic.latex.errors import Misfit, Unreadable
from lrcheck.symbolic.latex.lowering.blocks import spelt
from lrcheck.symbolic.latex.lowering.examples import per_example
from lrcheck.symbolic.latex.lowering.state import Scope, State
from lrcheck.symbolic.latex.lowering.tensors import Axis, Tensor, enclosed
from lrcheck.symbolic.latex.syntax import conventions
from lrcheck.symbolic.latex.syntax.nodes import NOTHING, Index, Node, terms
from lrcheck.symbolic.latex.syntax.scripts import OF

_LAST = re.compile(r"([A-Za-z]\w*)?(?: ?([-+])? ?(\d+))?")
_RANGES = "axis of a definition"


def folded(state: State, node: Node, scope: Scope) -> Tensor:
    _, first, last, omitted = node.parts
    values = _terms(state, node, scope)
    axis = values.axes[0]
    low, high = _first(first), _last(state, NOTHING if last.text == node.text else last, scope)
    if scope.inside and state.reading.picks.get(_RANGES):
        state.reading.assume("the sums in its definitions run as far as its own")
        high = ""
    axis.root.firsts.update([int(low)] if low else [])
    axis.root.lasts.update([high] if high else [])
    if node.kind == "vector":
        return values
    for index in omitted.indices:
        other, own = state.index(index, scope)
        axis.merge(own)
        values = _without(values, other, product=node.kind == "product")
    found = state.block.folded(values, "sum" if node.kind == "sum" else "prod", low, high)
    return replace(found, sources=values.sources if node.text else ())


def _terms(state: State, node: Node, scope: Scope) -> Tensor:
    """The terms along a first axis. If they show no index, they are entries, or examples."""
    letter, body, context = node.text, node.parts[0], state.context
    letters = body.letters | context.loose_letters(body) | context.layer_letters(body)
    if any(other.endswith(OF + letter) for other in letters):
        raise Unreadable("a sum over examples that picks the class of each is not supported")
    counts = letter in body.names and (letter in conventions.INDICES or node.parts[2] != NOTHING)
    if letter in letters or counts or (letter in conventions.INDICES and body.letters):
        return state.over([letter], body, scope)
    if not letter and (whole := state.value(body, scope)).rank:
        along = state.reading.choose("axis of a sum", range(min(whole.rank, 2))[::-1])
        return whole.transposed() if along else whole
    index = Index(letter if letter in conventions.INDICES else "i_", above=True)
    lifted = per_example(state, body, index, index, keep=scope.values)
    if lifted != body and (not letter or state.reading.decide("index left out", likely=True)):
        state.reading.assume("the sum runs over the examples")
        if any(
            other.kind == "sum" and other.text in other.parts[0].letters for other in context.nodes
        ):
            state.reading.irrefutable = "the terms of a sum do not show its index"
        return state.over([index.text], lifted, scope)
    if not letter:
        state.widen(state.value(body, scope))
        raise Misfit("it is not clear what this sum runs over")
    return state.over([index.text], body, scope)


def _without(values: Tensor, index: str, *, product: bool) -> Tensor:
    def at(own: str, *rest: str) -> str:
        term = enclosed(values.at(own, *rest))
        return (
            f"(1 if {own} = {index} else {term})"
            if product
            else f"(1 - kronecker({own}, {index}))*{term}"
        )

    return replace(values, at=at)


def _first(node: Node) -> str:
    if node != NOTHING and not (node.kind == "number" and node.text.isdigit()):
        raise Unreadable("a sum must start at a whole number")
    return node.text and str(int(node.text))


def _last(state: State, node: Node, scope: Scope) -> str:
    """A size, a whole number, or a size with a whole number added."""
    if node == NOTHING:
        return ""
    (sign, size), *others = terms(node)
    if size.kind == "function" and size.text == "abs":  # |V|
        size = size.parts[0]
    if size.kind == "number" and size.text.isdigit() and sign == "+" and not others:
        return str(int(size.text))
    is_size = size.kind == "name" and not size.letters and size.text not in scope.letters
    if not is_size or sign == "-" or others[1:] or not all(n.text.isdigit() for _, n in others):
        raise Unreadable("a sum must end at a size such as m, or at a whole number")
    name = spelt("_".join([size.text, *(index.text for index in size.indices)]))
    if size.text in state.context.letters:
        state.reading.irrefutable = f"`{name}` is both an index and the end of a sum"
    state.block.sizes.add(name)
    return " ".join([name, *(f"{sign} {int(number.text)}" for sign, number in others)])


def ends(state: State, axis: Axis) -> tuple[int, str]:
    """The first and last value along an axis: as its sums say, or else sums elsewhere."""
    if not axis.lasts:
        axis.lasts.add(_unstated_last(state, axis))
    parsed = {last: _LAST.fullmatch(last).groups("") for last in axis.lasts}  # type: ignore[union-attr]
    if len(sizes := sorted({size for size, _, _ in parsed.values()})) > 1:
        if not state.context.link.is_first:  # If it is, its own sum may be the one that is wrong.
            state.reading.doubts[_RANGES] = 2
        raise Misfit(f"one index runs to both {' and '.join(size or 'a number' for size in sizes)}")
    last = max(parsed, key=lambda last: int("".join(parsed[last][1:]) or 0))
    return min([*axis.firsts, *(entry for entry in axis.entries if not entry)], default=1), last


def _unstated_last(state: State, axis: Axis) -> str:
    context, block = state.context, state.block
    most = max(axis.entries, default=0)
    if most > 1 and state.reading.decide("no entries but those named", likely=False):
        state.reading.assume(f"there are {most} entries")
        return str(most)
    for letter in axis.letters:
        if nearest := context.usage.range(letter, context.link.site.order):
            try:
                last = _last(state, nearest[1], Scope())
            except Unreadable:
                continue
            if not last.isdigit() and " " not in last:
                return last
    loose = sorted(conventions.SIZES & block.variables.keys() - block.sizes)
    loose = [name for name in loose if not block.variables[name]]
    size = state.reading.choose("size", [*loose, ""]) if axis.summed else ""
    size = size or block.unused("n_1")
    block.sizes.add(size)
    return size
