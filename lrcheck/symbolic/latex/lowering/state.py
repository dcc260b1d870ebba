"""What the parts of the lowering share while they work on one reading."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace

from lrcheck.symbolic.latex.errors import Misfit, Unreadable
from lrcheck.symbolic.latex.lowering.blocks import Block
from lrcheck.symbolic.latex.lowering.orientation import Orientations
from lrcheck.symbolic.latex.lowering.reading import Reading
from lrcheck.symbolic.latex.lowering.tensors import Axis, Tensor, abstracted, new_mark
from lrcheck.symbolic.latex.roles.context import Context
from lrcheck.symbolic.latex.roles.usage import is_capital
from lrcheck.symbolic.latex.syntax import conventions
from lrcheck.symbolic.latex.syntax.nodes import Index, Node

AS_NUMBERS = "arrays are numbers"  # a doubt
MAX_RANK = 4
MAX_NODES = 20_000  # in one reading, since each definition can double a formula


class Restart(Exception):
    """Something was learnt about a name, so what was lowered before is out of date."""


@dataclass(frozen=True)
class Scope:
    letters: Mapping[str, tuple[str, Axis]] = field(default_factory=dict)  # bound indices
    values: Mapping[str, Tensor] = field(default_factory=dict)  # parameters of functions
    inside: frozenset[object] = frozenset()  # the definitions being written out

    def within(self, entered: object) -> "Scope":
        return replace(self, inside=self.inside | {entered})

    def giving(self, values: Mapping[str, Tensor]) -> "Scope":
        return replace(self, values={**self.values, **values})


@dataclass
class Learnt:
    """What is kept from one attempt at a reading to the next."""

    ranks: dict[str, int] = field(default_factory=dict)
    opaque: dict[str, str] = field(default_factory=dict)  # names, and why their definition failed


@dataclass
class State:
    context: Context
    reading: Reading
    learnt: Learnt
    block: Block
    dispatch: Callable[["State", Node, Scope], Tensor]
    named: dict[object, Tensor] = field(default_factory=dict)  # the `let` of each definition
    vanished: str = ""  # why a derivative is 0, if that is for want of any tie to its variable
    orientations: Orientations = field(default_factory=Orientations)
    square: set[str] = field(default_factory=set)  # the matrices that the left side makes so
    spent: int = 0

    def value(self, node: Node, scope: Scope) -> Tensor:
        self.spent += 1
        if self.spent > MAX_NODES:
            raise Unreadable("it is too large once its definitions are written out")
        return self.dispatch(self, node, scope)

    def index(self, index: Index, scope: Scope) -> tuple[str, Axis]:
        if not index.is_number:
            return scope.letters.get(index.text) or self.block.index(index.text)
        axis = self.block.axis()
        axis.entries.add(int(index.text))
        return str(int(index.text)), axis

    def over(self, letters: list[str], body: Node, scope: Scope) -> Tensor:
        """The body's values, with a leading axis for each letter."""
        if self.context.layer_letters(body).intersection(letters):
            raise Unreadable("an index that is computed, or that counts layers, is not supported")
        bound = {letter: (new_mark(), self.block.axis(letter)) for letter in letters}
        inner = self.value(body, replace(scope, letters={**scope.letters, **bound}))
        return abstracted(inner, *zip(*bound.values(), strict=True)) if bound else inner

    def raise_rank(self, name: str, rank: int) -> None:
        if rank > MAX_RANK:
            raise Misfit(f"`{name}` would need more than {MAX_RANK} axes")
        if rank > self.learnt.ranks.get(name, 0) and not self.reading.picks.get(AS_NUMBERS):
            self.learnt.ranks[name] = rank
            raise Restart

    def widen(self, value: Tensor, by: int = 1) -> None:
        """The value needs more axes, so some array in it has them. Returns if none can."""
        usage = self.context.usage
        seen = [(name, rank) for name, rank in value.sources if usage.rank(name) > rank]
        likely = [(name, rank) for name, rank in value.sources if name not in conventions.SCALARS]
        for name, rank in seen or likely or value.sources[:1]:
            self.raise_rank(name, rank + by)

    def may_widen(self, value: Tensor, *, likely: bool) -> None:
        """The value stands beside an array, so its names may be arrays too."""
        for name, rank in value.sources:
            seen = self.context.usage.rank(name) > rank
            expected = (
                likely
                and name not in conventions.SCALARS
                and (seen or not value.rank or is_capital(name))
            )
            possible = seen or (likely and (expected or name in conventions.PARAMETERS))
            if (expected and (seen or is_capital(name))) or (
                possible
                and self.reading.decide(f"rank of {name}", likely=expected or (likely and seen))
            ):
                self.raise_rank(name, rank + 1)
            elif expected and not rank:
                self.reading.far_fetched = f"{name} is a number"
