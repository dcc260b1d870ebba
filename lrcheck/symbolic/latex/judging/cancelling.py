"""Cancels the factors of a chain rule as if they were fractions. That needs no definitions."""

from collections import Counter

from lrcheck.symbolic.latex.roles.statements import is_head
from lrcheck.symbolic.latex.syntax.nodes import Node, factors, terms


def cancelled(*sides: Node) -> set[frozenset[tuple[Node, int]]]:
    """What each term of a chain rule leaves above and below the line. Empty for another step."""
    products = [slopes for side in sides for slopes in _products(side.plain)]
    every = [slope for slopes in products for slope in slopes]
    if len(every) == len(products) or not all(
        slope.kind == "derivative" and all(map(is_head, slope.parts)) for slope in every
    ):
        return set()
    found = set()
    for slopes in products:
        powers = Counter(_name(slope.parts[0]) for slope in slopes)
        powers.subtract(_name(slope.parts[1]) for slope in slopes)
        found.add(frozenset((name, power) for name, power in powers.items() if power))
    return found


def _products(node: Node) -> list[list[Node]]:
    """The factors of each term, whatever it is summed over."""
    if node.kind in ("sum", "transpose"):
        return _products(node.parts[0])
    if node.kind == "add":
        return [each for _, term in terms(node) for each in _products(term)]
    if node.kind != "mul" or "/" in node.text:
        return [[node]]
    parts = [_products(part) for _, part in factors(node)]
    return [[node]] if any(part[1:] for part in parts) else [[n for (p,) in parts for n in p]]


def _name(head: Node) -> Node:
    """E(w) is E."""
    return Node("name", head.text, (), head.indices)
