"""A chain rule whose factors do not cancel, and one with more paths than the formulas give."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import islice

from lrcheck.symbolic.latex.judging.cancelling import cancelled
from lrcheck.symbolic.latex.judging.judgements import Judgement
from lrcheck.symbolic.latex.judging.search import Finding, search
from lrcheck.symbolic.latex.judging.typos import MAX_EDITS, edited_steps
from lrcheck.symbolic.latex.roles.carrying import renamed
from lrcheck.symbolic.latex.roles.context import Context
from lrcheck.symbolic.latex.roles.statements import is_head
from lrcheck.symbolic.latex.syntax.nodes import Node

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
    if link.relation != "=" or len(cancelled(step.left.node, step.right.node)) != 2:
        return None
    for edit, edited in islice(edited_steps(context.at(step), Finding("fails"), None), MAX_EDITS):
        left, right = edited.left.node, edited.right.node
        if len(cancelled(left, right)) == 1 and (link.is_first or left == step.left.node):
            reason = f"{edit.fault}: the chain rule's factors cancel only with {edit.mend}"
            return Judgement("refuted", reason, is_witnessed=True)
    return None
