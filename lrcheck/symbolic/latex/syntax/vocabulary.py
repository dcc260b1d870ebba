"""How a whole document uses each letter: as an index, as a function, as a number."""

import re
import string
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise

from lrcheck.symbolic.latex.syntax import conventions
from lrcheck.symbolic.latex.syntax.ellipses import RUNNING
from lrcheck.symbolic.latex.syntax.nodes import ONE, Node, factors, peeled, terms

_LETTERS = conventions.GREEK_LETTERS | set(string.ascii_letters)
TWO = Node("number", "2")
SQUARED_SIGMA = Node("name", "sigma")


class Vocabulary:
    """Gathered from the trees as the grammar leaves them. `heads` are those that start a chain."""

    def __init__(self, trees: Sequence[Node], heads: Iterable[Node]) -> None:
        self.summed = set[str]()
        self.values = set[str]()  # names that are computed with, and not only named or called
        self.functions = set[str]()
        self.called = set[tuple[str, str]]()  # a name and its subscript, as in h_θ(x)
        self.numbered = False  # whether a bare superscript numbers a layer, as in W^1
        self.primes_transpose = False  # as in X'X
        self.differentiated = set[Node]()  # the variables of derivatives
        self._subscripts = defaultdict[str, set[str]](set)
        self._shifted, self._examples = set[str](), set[str]()  # the k of a^{(k-1)} and of x^{(k)}
        self._applied = set[str]()
        heads = list(heads)
        for tree in trees:
            self._visit(tree, computed=tree.kind != "name")
        self.heads = {base.text for base, _ in map(peeled, heads) if base.kind == "name"}
        below = [
            (base.text, s.kind)
            for base, scripts in map(peeled, heads)
            for kind, s in scripts
            if kind == "sub" and base.kind == "name"
        ]
        # Those like z_1 and z_2, which are each defined apart.
        self.numbered_names = (
            {name for name, kind in below if kind == "number" and (name, "name") not in below}
            - conventions.PARAMETERS
            - {"x"}
        )
        self.differentials = {name for tree in trees if (name := differential(factors(tree)))}
        self.differentials |= self.heads if self.differentials else set()
        self.functions |= {name for head in heads if (name := _defined_function(head))}
        self.functions |= self._applied - self.values
        self.indices = self._indices()
        self.layers = conventions.LAYERS | self._shifted - self._examples
        squared = {n.parts[0] for n in (*heads, *self.differentiated) if n.parts[1:] == (TWO,)}
        self.variance = any(peeled(node)[0] == SQUARED_SIGMA for node in squared) and not any(
            peeled(node)[0] == SQUARED_SIGMA and node.kind != "sup" for node in self.differentiated
        )

    def _indices(self) -> set[str]:
        known = {*conventions.INDICES, *self.summed, RUNNING.text}
        shared = (letters for letters in self._subscripts.values() if letters & known)
        further = conventions.FURTHER_INDICES | set(string.ascii_lowercase) - self.values - {"e"}
        return known.union(*(letters & further for letters in shared))

    def _visit(self, node: Node, *, computed: bool = True, called: bool = False) -> None:
        base, scripts = peeled(node)
        for kind, script in scripts:
            self._script(base, kind, script)
        if base.kind == "name" and computed and not called:
            self.values.add(base.text)
        if base.kind == "fraction":
            parts = [part for _, part in factors(base.parts[1])]
            self.differentiated |= {b for a, b in pairwise(parts) if a.text in ("∂", "d")}
        for part, following in pairwise((*base.parts, None)):
            brackets = peeled(following)[0] if following and base.kind == "mul" else None
            applied = bool(part and brackets and self._application(part, brackets))
            if part:
                self._visit(part, computed=base.kind != "relation", called=applied)

    def _script(self, base: Node, kind: str, script: Node) -> None:
        if base.is_sign(r"\sum", r"\prod"):
            self.summed |= set(bound_letters(script)) if kind == "sub" else set()
        elif kind == "sub" and base.kind == "name":
            self._subscripts[f"{base.text} {len(script.parts)}"] |= (
                script.names if len(script.parts) < 3 else set()
            )
            if base.text == "delta" and len(script.names) == 2:
                self._subscripts["delta 2"] |= conventions.INDICES
        elif kind == "sup" and base == Node("name", "e"):
            self._visit(script)
        elif script.is_sign("'") and base == Node("name", "X"):
            self.primes_transpose = True
        elif kind == "sup" and script == ONE and base.kind == "name":
            self.numbered = True
        elif kind == "sup" and base.kind == "name" and re.fullmatch(r"\w[-+]1", label(script)):
            self._shifted |= script.names
        elif kind == "sup" and base.kind == "name" and base.text in conventions.DATA:
            self._examples |= script.names

    def _application(self, node: Node, brackets: Node) -> bool:
        """Notes a name before round brackets. Returns whether they may hold its arguments."""
        base, scripts = peeled(node)
        if base.kind != "name" or brackets.kind != "brackets" or brackets.text[:1] != "(":
            return False
        if is_self_product(base, brackets):
            return False
        self.called |= {(base.text, label(script)) for kind, script in scripts if kind == "sub"}
        primed = any(
            script.is_sign("'") for _, script in scripts
        ) and base.text not in conventions.DATA | {"X"}
        usual = base.text in conventions.FUNCTIONS or is_word(base.text)
        if len(brackets.parts) > 1 or brackets.parts[0].kind == "relation" or primed or usual:
            self.functions.add(base.text)
        if plain := is_plain(brackets.parts[0]):
            self._applied.add(base.text)
        return plain or base.text in self.functions


def is_word(name: str) -> bool:
    """Whether it is written with several letters, apart from its scripts and the d of dz."""
    stem = re.split("[_@]", name)[0]
    return len(stem) > 1 and not {stem, stem.removeprefix("d")} & _LETTERS


def is_plain(node: Node) -> bool:
    """Whether it is one name, with any scripts but a number as exponent."""
    base, scripts = peeled(node)
    return base.kind == "name" and ("sup", TWO) not in scripts


def is_self_product(name: Node, brackets: Node) -> bool:
    """Whether the brackets hold the name itself as a term, as in σ(1 − σ)."""
    inside = [peeled(term)[0] for part in brackets.parts for _, term in terms(part)]
    return len(brackets.parts) == 1 and name in inside


def differential(parts: list[tuple[str, Node]]) -> str:
    """The z of dz."""
    if len(parts) != 2 or parts[0][1] != Node("name", "d") or parts[1][0] != " ":
        return ""
    base, _ = peeled(parts[1][1])
    return base.text if base.kind == "name" else ""


def bound_letters(script: Node) -> Iterator[str]:
    """The indices that may be meant below a Σ."""
    if script.kind == "name":
        yield script.text
    elif script.kind == "sup" and script.parts[1].is_sign("'"):
        yield label(script)
    elif script.kind == "relation":
        for side in script.parts[: 1 + (script.text == "!=")]:
            yield from bound_letters(side)
    elif script.kind in ("brackets", "mul"):
        for part in script.parts:
            yield from bound_letters(part)


def label(script: Node) -> str:
    """The text of a script that is part of a name."""
    if not script.parts:
        return {"*": "star", r"\star": "star", "'": "p", "+": "plus", "-": "minus"}.get(
            script.text, script.text
        )
    if script.kind == "add":
        return "".join(sign + label(term) for sign, term in terms(script)).removeprefix("+")
    return "".join(map(label, script.parts))


def _defined_function(head: Node) -> str:
    parts = [part for _, part in factors(head)]
    if len(parts) != 2 or parts[1].kind != "brackets" or not all(map(is_plain, parts[1].parts)):
        return ""
    base, _ = peeled(parts[0])
    return base.text if base.kind == "name" and base.text != "d" else ""
