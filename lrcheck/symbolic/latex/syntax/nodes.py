"""The tree of a formula."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal, NamedTuple

Kind = Literal[
    # As the grammar finds them:
    "number",
    "name",
    "sign",  # a lone sign such as … or ∞, or an operator that takes what follows: log, Σ, ∂, ∇
    "sub",  # a base and its subscript
    "sup",  # also of a prime and of the ! of a factorial
    "brackets",  # text is the opening bracket, with "|" if a bar parts the items
    "relation",
    "add",  # text holds the sign of each part
    "mul",  # text holds the operator before each part: " " for none, "*", "⊙", "⊗" or "/"
    "fraction",
    "matrix",  # of rows, which are brackets
    "cases",  # value, condition, value, condition and so on
    "nothing",
    # Once the document's vocabulary is known:
    "either",  # its parts are readings, the likeliest first; text names the kind of doubt
    "call",  # of a function of the author's
    "function",  # one of ours
    "entry",  # of its one part
    "power",
    "transpose",
    "prime",
    "sum",  # body, first, last, and the index that is left out; text is its index
    "product",
    "vector",  # of the values that a sum with these parts would add
    "derivative",  # of its first part by its second
    "at",  # body, variable, value
    "limit",
]
BINDERS = ("sum", "product", "vector")


class Index(NamedTuple):
    text: str  # a letter or a number
    above: bool = False

    @property
    def is_number(self) -> bool:
        return self.text.isdigit()


@dataclass(frozen=True)
class Node:
    kind: Kind
    text: str = ""
    parts: tuple["Node", ...] = ()
    indices: tuple[Index, ...] = ()
    bold: bool = field(default=False, compare=False)
    spaced: bool = field(default=False, compare=False)

    def __hash__(self) -> int:
        return self._hash

    @cached_property
    def _hash(self) -> int:
        return hash((self.kind, self.text, self.parts, self.indices))

    @cached_property
    def nodes(self) -> tuple["Node", ...]:
        """This node and all below it, each once."""
        return tuple(dict.fromkeys((self, *(node for part in self.parts for node in part.nodes))))

    @cached_property
    def plain(self) -> "Node":
        """Its likeliest reading, throughout."""
        return self.chosen({})

    def chosen(self, picks: Mapping[str, int]) -> "Node":
        """The reading that takes these options, and otherwise the likeliest."""
        if self.kind == "either":
            return self.parts[min(picks.get(self.text, 0), len(self.parts) - 1)].chosen(picks)
        return replace(self, parts=tuple(part.chosen(picks) for part in self.parts))

    @cached_property
    def size(self) -> int:
        """The number of nodes, with each reading written out."""
        return 1 + sum(part.size for part in self.parts)

    @cached_property
    def names(self) -> frozenset[str]:
        return frozenset(node.text for node in self.nodes if node.kind in ("name", "call"))

    @cached_property
    def letters(self) -> frozenset[str]:
        """The indices that no sum inside binds."""
        own = {index.text for index in self.indices if not index.is_number}
        parts = self.parts[:1] if self.kind == "either" else self.parts
        found = frozenset(own).union(*(part.letters for part in parts))
        return found - {self.text} if self.kind in BINDERS else found

    def find(self, *kinds: Kind) -> Iterator["Node"]:
        return (node for node in self.nodes if node.kind in kinds)

    def is_sign(self, *texts: str) -> bool:
        return self.kind == "sign" and self.text in texts

    def rewritten(self, change: Callable[["Node"], "Node | None"]) -> "Node":
        """A copy in which each outermost node that `change` has an answer for is replaced."""
        return change(self) or replace(self, parts=tuple(p.rewritten(change) for p in self.parts))

    def renamed(self, old: str, new: str) -> "Node":
        return self.rewritten(
            lambda n: replace(n, text=new) if (n.kind, n.text) == ("name", old) else None
        )


NOTHING = Node("nothing")
ONE = Node("number", "1")
MINUS_ONE = Node("add", "-", (ONE,))


def either(doubt: str, *readings: Node) -> Node:
    distinct = tuple(dict.fromkeys(readings))
    return Node("either", doubt, distinct) if distinct[1:] else distinct[0]


def likeliest(node: Node) -> Node:
    return likeliest(node.parts[0]) if node.kind == "either" else node


def product(factors: list[tuple[str, Node]]) -> Node:
    """The product of factors, each with the operator before it."""
    if len(factors) == 1:
        return factors[0][1]
    operators = " " + "".join(operator for operator, _ in factors[1:])
    return Node("mul", operators, tuple(factor for _, factor in factors))


def total(terms: list[tuple[str, Node]]) -> Node:
    """The sum of terms, each with its sign."""
    if len(terms) == 1 and terms[0][0] == "+":
        return terms[0][1]
    return Node("add", "".join(sign for sign, _ in terms), tuple(term for _, term in terms))


def peeled(node: Node) -> tuple[Node, list[tuple[str, Node]]]:
    """A base without its scripts, and those in order, each after "sub" or "sup"."""
    if node.kind not in ("sub", "sup"):
        return node, []
    base, scripts = peeled(node.parts[0])
    return base, [*scripts, (node.kind, node.parts[1])]


def factors(node: Node) -> list[tuple[str, Node]]:
    """The inverse of `product`."""
    return list(zip(node.text, node.parts, strict=True)) if node.kind == "mul" else [(" ", node)]


def terms(node: Node) -> list[tuple[str, Node]]:
    """The inverse of `total`."""
    return list(zip(node.text, node.parts, strict=True)) if node.kind == "add" else [("+", node)]
