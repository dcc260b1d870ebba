"""Reads `x_1 + x_2 + … + x_n` as a sum, and likewise a product and a list."""

from collections.abc import Sequence
from dataclasses import replace

from lrcheck.symbolic.latex.errors import Unreadable
from lrcheck.symbolic.latex.syntax.nodes import NOTHING, Kind, Node, factors, product

RUNNING = Node("name", "r_")  # the index that an ellipsis leaves unwritten
DOTS = Node("sign", "…")
Item = tuple[str, Node]  # after its sign or its operator


def folded(items: Sequence[Item], kind: Kind) -> list[Item]:
    """The items, with each run that an ellipsis spans as one node of this kind."""
    items = list(items) if kind == "product" else _with_dots_apart(items)
    while DOTS in (nodes := [node for _, node in items]):
        at = nodes.index(DOTS)
        end = at + 3 if nodes[at + 2 : at + 3] == [DOTS] else at + 1  # Past a general term.
        ends = differences(nodes[at - 1], nodes[end]) if at and end < len(nodes) else set()
        if len(ends) != 1 or next(iter(ends))[0].kind != "number":
            raise Unreadable("the pattern that the dots stand for is not clear")
        ((low, high),) = ends
        general, start = _general(nodes[at - 1], nodes[end]), at - 1
        middle = differences(nodes[at + 1], nodes[end])
        if len(middle) > 1 or any(last != high or own.parts for own, last in middle):
            raise Unreadable("the term between the dots is not like the others")
        while start and nodes[start - 1] == _put(general, before := _before(low)):
            start, low = start - 1, before
        if kind == "sum" and {sign for sign, _ in items[start : end + 1]} == {"+", "-"}:
            raise Unreadable("the terms around the dots differ in sign")
        run = Node(kind, RUNNING.text, (general, low, high, NOTHING))
        items[start : end + 1] = [(items[start][0], run)]
    return items


def _with_dots_apart(items: Sequence[Item]) -> list[Item]:
    """Authors leave out the sign on one side of the dots."""
    apart = []
    for sign, node in items:
        parts = factors(node)
        if parts[1:] and parts[0][1] == DOTS:
            apart += [(sign, DOTS), (sign, product(parts[1:]))]
        elif parts[1:] and parts[-1][1] == DOTS:
            apart += [(sign, product(parts[:-1])), (sign, DOTS)]
        else:
            apart.append((sign, node))
    return apart


def _alike(one: Node, other: Node) -> bool:
    return len({(n.kind, n.text.replace("*", " "), len(n.parts)) for n in (one, other)}) == 1


def differences(one: Node, other: Node) -> set[tuple[Node, Node]]:
    if not _alike(one, other):
        return {(one, other)}
    return set().union(*map(differences, one.parts, other.parts))


def _general(one: Node, other: Node) -> Node:
    if not _alike(one, other):
        return RUNNING
    return replace(one, parts=tuple(map(_general, one.parts, other.parts)))


def _put(general: Node, number: Node) -> Node:
    return general.rewritten(lambda node: number if node == RUNNING else None)


def _before(number: Node) -> Node:
    return Node("number", str(int(number.text) - 1) if number.text.isdigit() else "")
