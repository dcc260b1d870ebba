"""The ways to write a derivative, and what stands below and above a Σ."""

import re
from collections.abc import Sequence
from dataclasses import replace

from lrcheck.symbolic.latex.errors import Unreadable
from lrcheck.symbolic.latex.syntax import conventions
from lrcheck.symbolic.latex.syntax.nodes import (
    NOTHING,
    ONE,
    Node,
    factors,
    peeled,
    product,
    terms,
    total,
)
from lrcheck.symbolic.latex.syntax.vocabulary import TWO, bound_letters

_MARKS = (Node("sign", "∂"), Node("name", "d"), Node("name", "delta"))
_MARK = re.compile("[∂∇d]|.*Delta")  # or a name that has one
Range = tuple[str, Node, Node]  # an index, its first value, and an index that is left out


def derivative_in(fraction: Node) -> tuple[Node, list[Node]] | None:
    """What is differentiated, which is NOTHING in d/dx, and by what. None for a plain fraction."""
    (sign, first), *later = terms(fraction.parts[0])
    (_, mark), *body = factors(first)
    below = [node for _, node in factors(fraction.parts[1])]
    order = {(): 1, (("sup", TWO),): 2}.get(tuple(peeled(mark)[1]))
    if peeled(mark)[0] not in _MARKS or below[0] not in _MARKS or not below[1:] or not order:
        return None
    starts = [at for at, node in enumerate(below) if node == below[0]]
    pieces = [below[a + 1 : b] for a, b in zip(starts, [*starts[1:], len(below)], strict=True)]
    if not all(pieces) or (not body and (later or sign == "-")):
        return None
    by = [product([(" ", node) for node in piece]) for piece in pieces]
    if order == 2 and len(by) == 1:
        by = _twice(pieces[0])
    if len(by) != order:
        raise Unreadable("the orders above and below a derivative's line differ")
    return (total([(sign, product(body)), *later]) if body else NOTHING), by


def lone_marks(tree: Node) -> list[Node]:
    """The fractions that have a ∂ on one side of the line, and no mark on the other.

    In ∂/m it may be a learning rate, and in ∂f/f a differential.
    """
    found = []
    for fraction in tree.find("fraction"):
        for marked, other in (fraction.parts, fraction.parts[::-1]):
            starts = factors(marked)[0][1] == _MARKS[0] and _MARKS[0] not in marked.parts[1:]
            is_bare = not any(_MARK.match(node.text) for node in other.nodes)
            is_variable = other.names - conventions.SIZES and marked.parts[1:] != (other,)
            found += [fraction] * bool(starts and is_bare and is_variable)
    return found


def with_marks_mended(tree: Node) -> list[Node]:
    """The tree with each lone ∂ given its partner, and with each taken out."""
    lone = lone_marks(tree)

    def mended(node: Node, *, paired: bool) -> Node:
        parts = [mended(part, paired=paired) for part in node.parts]
        for at, part in enumerate(parts if node in lone else ()):
            items = [item for item in factors(part) if item[1] != _MARKS[0]]
            parts[at] = product([(" ", _MARKS[0])] * (paired or not items) + items)
        return replace(node, parts=tuple(parts))

    may_drop = all(_MARKS[0] not in fraction.parts for fraction in lone)
    return [mended(tree, paired=p) for p in (True, False)[: 1 + may_drop]] if lone else [tree]


def _twice(piece: Sequence[Node]) -> list[Node]:
    """The variables in ∂x², and in ∂θ θᵀ."""
    base, scripts = peeled(piece[0])
    if len(piece) > 1 or ("sup", TWO) not in scripts:
        return list(piece)
    scripts.remove(("sup", TWO))
    for kind, script in scripts:
        base = Node("sub" if kind == "sub" else "sup", "", (base, script))
    return [base, base]


def with_fractions(items: list[tuple[str, Node]]) -> list[tuple[str, Node]]:
    """The factors, with each ∂L/∂w as one fraction."""
    items = [
        (sign if not at else own, part)
        for sign, node in items
        for at, (own, part) in enumerate(factors(node) if _is_marked(node) else [(sign, node)])
    ]
    for at, (sign, node) in enumerate(items):
        starts = [start for start in range(at) if peeled(items[start][1])[0] == node]
        if sign == "/" and node in _MARKS[:2] and starts and items[at + 1 :]:
            second = bool(peeled(items[starts[-1]][1])[1]) and items[at + 2 : at + 3] == [
                (" ", node)
            ]
            end = at + 2 + 2 * second
            halves = product(items[starts[-1] : at]), product(items[at:end])
            before = [*items[: starts[-1]], (items[starts[-1]][0], Node("fraction", "", halves))]
            return before + with_fractions(items[end:])
    return items


def _is_marked(node: Node) -> bool:
    return node.kind == "mul" and peeled(node.parts[0])[0] in _MARKS[:2]


def ranges(script: Node) -> list[list[Range]]:
    """The readings of what stands below a Σ. Each lists its indices, the outermost first."""
    items = script.parts if script.kind in ("brackets", "mul") else (script,)
    unequal = [item for item in items if item.kind == "relation" and item.text == "!="]
    listed = [each for item in items if item not in unequal for each in _ranges(item)]
    if len(listed) == 1 and listed[0][1].kind == "name" and not unequal:  # As in i = j.
        (letter, other, _) = listed[0]
        return [listed, [(other.text, Node("name", letter), NOTHING)]]
    if not unequal:
        return [listed]
    sides = unequal[0].parts
    if sides[0].kind == "relation":  # As in k = 1 != i.
        return [[(*_ranges(sides[0])[0][:2], sides[1])]]
    if len(unequal) > 1 or len(listed) > 1 or sides[0].kind != "name":
        raise Unreadable("this range of a sum is not supported")
    first = listed[0][1] if listed else NOTHING
    pairs = (sides, sides[::-1])
    own = (pair for pair in pairs if not listed or pair[0].text == listed[0][0])
    return [[(one.text, first, other)] for one, other in own if one.kind == "name"]


def _ranges(item: Node) -> list[Range]:
    if item == NOTHING:
        return [("", NOTHING, NOTHING)]
    is_start = item.kind == "relation" and item.text == "="
    letters = list(bound_letters(item))
    if len(letters) == 1 and (is_start or item.kind in ("name", "sup")):
        return [(letters[0], item.parts[1] if is_start else NOTHING, NOTHING)]
    if item.kind == "relation" and item.text == "∈" and item.parts[0].kind == "name":
        return [(letters[0], replace(item, parts=item.parts[1:]), NOTHING)]
    if item == ONE:
        return [("", ONE, NOTHING)]
    raise Unreadable("this range of a sum is not supported")
