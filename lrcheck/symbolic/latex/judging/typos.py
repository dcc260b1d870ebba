"""Finds a wrong letter, or a transpose on the wrong factor, by editing the author's formula.

The edit is made before the step is read, so it is also found where the typo spoils the reading, as
in ∂L/∂b = ∂L/∂z · ∂z/∂w.
"""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import chain, islice, pairwise

from lrcheck.symbolic.latex.errors import Unreadable
from lrcheck.symbolic.latex.judging.judgements import Judgement, values
from lrcheck.symbolic.latex.judging.search import Finding, reservation
from lrcheck.symbolic.latex.judging.trials import Trials
from lrcheck.symbolic.latex.lowering.reading import Reading
from lrcheck.symbolic.latex.lowering.steps import lower
from lrcheck.symbolic.latex.roles.context import Context
from lrcheck.symbolic.latex.roles.statements import Link
from lrcheck.symbolic.latex.syntax.nodes import Node

SECONDS = 1.5  # of processor time, for the edits of a step
MAX_EDITS = 40  # Each that fails takes some 20 ms.
Edit = tuple[Link, str]  # the step as it is after the edit, and what was wrong


def typo(context: Context, found: Finding) -> Judgement | None:
    """A refutation, if no reading of the step holds, and one does after a single edit."""
    if context.link.relation != "=" or not (
        found.is_misfit or found.result in ("fails", "doubtful")
    ):
        return None
    trials = Trials(SECONDS)
    picks = found.trial.lowered.state.reading.picks if found.trial else {}
    edits = chain(_transposes(context) if found.is_misfit else (), _letters(context, found))
    for link, message in islice(edits, MAX_EDITS):
        if trials.seconds_left() < 0:
            break
        with suppress(Unreadable):
            trial = trials.settle(lower(context.at(link), Reading(picks)))
            if trial.holds and not reservation(trial) and not trial.lowered.state.vanished:
                evidence = values(found.trial) if found.trial else f"As written, {found.reason}."
                return Judgement("refuted", f"{message}. {evidence}", found.trial, True)
    return None


def _transposes(context: Context) -> Iterator[Edit]:
    """From uᵀv to uvᵀ and back, if the left side shows how one of the two lies."""
    link, right = context.link, context.link.right.node.plain
    formulas = context.reach(link.left.node)
    turned = {node.parts[0].text for formula in formulas for node in formula.find("transpose")}
    for old in right.find("mul"):
        for at, (one, other) in enumerate(pairwise(old.parts)):
            if {one.kind, other.kind} == {"name", "transpose"} and turned & (
                one.names | other.names
            ):
                parts = *old.parts[:at], _turned(one), _turned(other), *old.parts[at + 2 :]
                tree = next(_with(right, old, replace(old, parts=parts)))
                names = f"`{min(one.names)}` and `{min(other.names)}`"
                message = f"A transpose is wrong: the step holds with it on the other of {names}"
                yield link.between(link.left.node, tree), message


def _turned(node: Node) -> Node:
    return node.parts[0] if node.kind == "transpose" else Node("transpose", "", (node,))


def _letters(context: Context, found: Finding) -> Iterator[Edit]:
    """Those that make the sides more alike come first. A later left side has been checked."""
    link = context.link
    sides = link.right.node.plain, link.left.node.plain
    names = [list(side.find("name")) for side in sides]
    pairs = [
        ((old in names[1 - at]) + (new in names[at]), at, old, new)
        for at in range(1 + link.is_first)
        for old in names[at]
        for new in _in_place_of(old, [*names[1 - at], *names[at]])
        if new.indices in context.usage.patterns[new.text]
        if new.text != old.text or not found.is_misfit  # Those shapes are more likely misread.
    ]
    for _, at, old, new in sorted(pairs, key=lambda pair: pair[:2]):
        # Unless the old name has a role of its own, words may have made it mean the new one.
        is_distinct = any({old.text, new.text} <= names for names in context.usage.together)
        kind = "An index" if old.text == new.text else "A name"
        message = (
            f"{kind} is wrong: the step holds with `{_shown(new)}` in place of `{_shown(old)}`"
        )
        for tree in dict.fromkeys(_with(sides[at], old, new)):
            is_trivial = tree == sides[1 - at] or any(
                slope.parts[0].text == slope.parts[1].text for slope in tree.find("derivative")
            )
            if not is_trivial and (is_distinct or old.text in tree.names | sides[1 - at].names):
                left, right = (tree, link.right.node) if at else (link.left.node, tree)
                yield link.between(left, right), message


def _in_place_of(old: Node, others: list[Node]) -> list[Node]:
    """The others that have as many indices, and itself with one of theirs."""
    indices = dict.fromkeys(index.text for other in others for index in other.indices)
    found = [
        *(other for other in others if len(other.indices) == len(old.indices)),
        *(
            replace(old, indices=(*old.indices[:at], own._replace(text=t), *old.indices[at + 1 :]))
            for at, own in enumerate(old.indices)
            for t in indices
        ),
    ]
    return [new for new in dict.fromkeys(found) if new != old and "e" not in (old.text, new.text)]


def _with(tree: Node, old: Node, new: Node) -> Iterator[Node]:
    """The tree with every occurrence replaced, and then with each alone."""
    yield tree.rewritten(lambda node: new if node == old else None)
    for at, part in enumerate(tree.parts):
        for edited in _with(part, old, new) if old in part.nodes else ():
            yield replace(tree, parts=(*tree.parts[:at], edited, *tree.parts[at + 1 :]))


def _shown(name: Node) -> str:
    indices = ", ".join(index.text for index in name.indices)
    return name.text.replace("@", "_") + f"[{indices}]" * bool(indices)
