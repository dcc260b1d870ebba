"""What the steps so far have settled."""

from dataclasses import dataclass, field
from typing import NamedTuple

from lrcheck.symbolic.latex.roles.chains import Side
from lrcheck.symbolic.latex.roles.statements import Definition, Link, is_head
from lrcheck.symbolic.latex.syntax.nodes import NOTHING, Node, likeliest


class Result(NamedTuple):
    """Where a chain ended, when one of its steps was not proved."""

    value: Node
    line: int  # of that step
    refuted: bool


@dataclass
class History:
    verdicts: dict[Side, str] = field(default_factory=dict)  # by right side
    last: Link | None = None  # the step before, unless it was refuted
    redefinitions: dict[str, list[Definition]] = field(default_factory=dict)
    equivalents: dict[str, list[Definition]] = field(default_factory=dict)  # proved forms
    results: dict[Node, Result] = field(default_factory=dict)
    unproved: dict[Side, tuple[int, bool]] = field(default_factory=dict)  # a Result's, by head
    worked_out: dict[Node, Side] = field(default_factory=dict)  # proved derivatives of names
    equations: list[Link] = field(default_factory=list)  # that hold only for some values
    unfounded: set[Link] = field(default_factory=set)  # those that were not shown to follow
    contested: dict[str, int] = field(default_factory=dict)  # names in such, alone on a side

    def record(self, link: Link, verdict: str) -> None:
        self.verdicts[link.right] = verdict
        self.last = link if verdict not in ("refuted", "condition") else None
        self._record_names(link, verdict)
        self._record_result(link, verdict)

    def _record_names(self, link: Link, verdict: str) -> None:
        for side in (link.left, link.right) if verdict not in ("proved", "refuted") else ():
            if is_head(side.node) and not (link.restates and side is link.left):
                self.contested[likeliest(side.node).text] = side.line
        names = link.right.node.names
        is_new = link.restates and names and link.restates.head.text not in names
        if is_new and verdict not in ("refuted", "condition"):
            head = likeliest(link.chain[0].node)
            kept = self.equivalents if verdict == "proved" else self.redefinitions
            new = Definition(head, link.right.node, link.site, link.right.line)
            kept.setdefault(head.text, []).append(new)

    def _record_result(self, link: Link, verdict: str) -> None:
        head, value = link.chain[0], link.right.node
        filed = key(head.node)
        is_slope = filed.kind in ("derivative", "prime") and is_head(filed.parts[0])
        if verdict == "proved" and is_slope and not any(value.find("derivative", "prime")):
            self.worked_out[filed] = link.right
        if verdict == "refuted":
            self.unproved[head] = link.right.line, True
        elif verdict in ("unknown", "unread") and not link.restates:
            self.unproved.setdefault(head, (link.right.line, False))
        if link.relation != "=" or verdict == "condition" or NOTHING in (head.node, value):
            return
        if head in self.unproved:
            self.results[filed] = Result(value, *self.unproved[head])
        elif link.is_first:
            self.results.pop(filed, None)


def key(node: Node) -> Node:
    """The form in which results are filed: ∂J(θ)/∂θ and d/dθ J are one."""
    node = likeliest(node)
    if node.kind in ("derivative", "function"):
        return Node(node.kind, node.text * (node.kind == "function"), tuple(map(key, node.parts)))
    plain = node.kind == "call" and is_head(node) and not node.letters
    return Node("name", node.text, (), node.indices) if plain else node
