"""A chain rule whose factors do not cancel, and one with more paths than the formulas give."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice

from lrcheck.symbolic.latex.judging.judgements import Judgement
from lrcheck.symbolic.latex.judging.search import Finding, search
from lrcheck.symbolic.latex.judging.typos import MAX_EDITS, edited_steps
from lrcheck.symbolic.latex.roles.carrying import renamed
from lrcheck.symbolic.latex.roles.context import Context
from lrcheck.symbolic.latex.roles.history import key
from lrcheck.symbolic.latex.roles.statements import Link, is_head
from lrcheck.symbolic.latex.syntax.nodes import Node, factors, terms

MAX_PATHS = 6  # that are tried alone, each in a search of its own


def shared_weight(context: Context) -> Judgement | None:
    """Unknown, if one path alone is the whole slope. Words add the others, as in an RNN."""
    link = context.link
    slope = link.left.node.plain
    if slope.kind != "derivative" or not all(map(is_head, slope.parts)):
        return None
    for path in islice(_paths(link.right.node.plain, slope.parts[1]), MAX_PATHS):
        found = search(context.at(link.between(slope, path)), brief=True)
        if found.result == "holds":
            return Judgement(
                "unknown", "the formulas give only one of its paths: words may share a weight"
            )
    return None


def _paths(node: Node, by: Node) -> Iterator[Node]:
    """The formula with one term in place of a sum whose terms all hold a derivative."""
    if node.kind == "add" and set(node.text) == {"+"}:
        yield from node.parts * all(any(term.find("derivative")) for term in node.parts)
    if node.kind == "sum" and any(node.find("derivative")):
        for letter in sorted(by.letters):
            term = renamed(node.parts[0], {node.text: letter})
            yield from (term, *_paths(term, by))
    for at, part in enumerate(node.parts if node.kind in ("mul", "sum") else ()):
        for path in _paths(part, by):
            yield replace(node, parts=(*node.parts[:at], path, *node.parts[at + 1 :]))


def broken_chain_rule(context: Context) -> Judgement | None:
    """A product of derivatives that does not cancel, and does with one other letter."""
    link = context.link
    step = link.between(link.left.node.plain, link.right.node.plain)
    if link.relation != "=" or len(_cancelled(step)) != 2:
        return None
    for edit, edited in islice(edited_steps(context.at(step), Finding("fails"), None), MAX_EDITS):
        if len(_cancelled(edited)) == 1 and (link.is_first or edited.left.node == step.left.node):
            reason = f"{edit.fault}: the chain rule's factors cancel only with {edit.mend}"
            return Judgement("refuted", reason, is_witnessed=True)
    return None


def _cancelled(link: Link) -> set[frozenset[tuple[Node, int]]]:
    """What each term of a chain rule leaves above and below the line. Empty for another step."""
    products = [slopes for side in (link.left, link.right) for slopes in _products(side.node)]
    every = [slope for slopes in products for slope in slopes]
    if len(every) == len(products) or not all(
        slope.kind == "derivative" and all(map(is_head, slope.parts)) for slope in every
    ):
        return set()
    found = set()
    for slopes in products:
        powers = Counter(key(slope.parts[0]) for slope in slopes)
        powers.subtract(key(slope.parts[1]) for slope in slopes)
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
