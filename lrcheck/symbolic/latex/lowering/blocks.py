"""Collects what a step needs declared, and writes it as one derivation block."""

import itertools
import keyword
import re
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

from lrcheck.symbolic.derivations.names import BUILT_IN, KEYWORDS
from lrcheck.symbolic.latex.errors import Unreadable
from lrcheck.symbolic.latex.lowering.tensors import Axis, Tensor, enclosed, new_mark, outer

MAX_TEXT = 2_000  # characters of one formula, as in a derivation block
_LETTERS = "kjlpqrs"
_NAME = re.compile(r"(?<![\w‹⟨])[A-Za-z]\w*")
_STAND_IN = re.compile(r"⟨(\w+) (\d+)⟩")
_FREE = re.compile(r"‹([\w.]+)›")


def spelt(name: str) -> str:
    """A name as a derivation block can hold it."""
    text = name.replace("+", "p").replace("-", "m").replace("@", "_")
    text = re.sub(r"^([A-Za-z]+)(?=\d)", r"\1_", "_".join(re.findall(r"[A-Za-z0-9]+", text)))
    taken = text in BUILT_IN or text in KEYWORDS or (keyword.iskeyword(text) and text != "lambda")
    return f"{text}_v" if taken else text if text[:1].isalpha() else f"v_{text}"


def names_in(text: str) -> set[str]:
    return set(_NAME.findall(text))


@dataclass
class Block:
    reserved: Collection[str]  # names that no index of a sum may take
    axes: list[Axis] = field(default_factory=list)
    variables: dict[str, tuple[Axis, ...]] = field(default_factory=dict)
    functions: dict[str, int] = field(default_factory=dict)  # arbitrary ones, and their arity
    lets: dict[str, tuple[tuple[Axis, ...], str]] = field(default_factory=dict)
    free: dict[str, Axis] = field(default_factory=dict)  # indices that stand for all their values
    sizes: set[str] = field(default_factory=set)
    dummies: list[str] = field(default_factory=list)  # variables that `at` gives a value
    written_out: set[str] = field(default_factory=set)  # lets that are replaced by their formula

    def axis(self, *letters: str) -> Axis:
        self.axes.append(Axis(len(self.axes), letters=list(letters)))
        return self.axes[-1]

    def unused(self, stem: str) -> str:
        taken = {*self.variables, *self.lets, *self.functions, *self.dummies, *self.sizes}
        names = itertools.chain([stem], (f"{stem}_{n}" for n in itertools.count(1)))
        return next(name for name in names if name not in taken)

    def variable(self, name: str, rank: int) -> Tensor:
        if name not in self.variables:
            self.variables[name] = tuple(self.axis() for _ in range(rank))
        return Tensor(self.variables[name], lambda *at: _entry(name, at))

    def dummy(self) -> str:
        self.dummies.append(self.unused(f"u_{len(self.dummies)}"))
        return self.dummies[-1]

    def index(self, letter: str) -> tuple[str, Axis]:
        if letter not in self.free:
            self.free[letter] = self.axis(letter)
        return f"‹{letter}›", self.free[letter]

    def let(self, name: str, value: Tensor) -> Tensor:
        """The same value, under a name of its own."""
        name = self.unused(name)
        places = [f"⟨index{n} {axis.serial}⟩" for n, axis in enumerate(value.axes)]
        self.lets[name] = value.axes, limited(value.at(*places))

        def at(*indices: str) -> str:
            return (
                enclosed(limited(value.at(*indices)))
                if name in self.written_out
                else _entry(name, indices)
            )

        return replace(value, at=at)

    def let_whole(self, name: str, formula: str, axes: tuple[Axis, ...]) -> Tensor:
        """A matrix that is defined as a whole, such as an inverse."""
        self.lets[name] = (), formula
        return Tensor(axes, lambda *at: _entry(name, at))

    def reached(self, text: str, *, past: str = "") -> set[str]:
        """The names that a text depends on, by any route but through `past`."""
        found, pending = set[str](), names_in(text)
        while pending:
            found.add(name := pending.pop())
            if name in self.lets and name != past:
                pending |= names_in(self.lets[name][1]) - found
        return found & {*self.variables, *self.lets, *self.dummies}

    def written(self, text: str) -> str:
        """The text, with that of each `let` that it depends on."""
        return " ".join([text, *(self.lets[n][1] for n in self.reached(text) & self.lets.keys())])

    def folded(self, value: Tensor, how: str = "sum", first: str = "", last: str = "") -> Tensor:
        """The sum or the product along the first axis."""
        axis = value.axes[0]
        axis.root.summed = True

        def at(*indices: str) -> str:
            text = limited(value.at(mark := new_mark(), *indices))
            taken = {*names_in(text), *self.reserved, *self.variables, *self.lets, *self.sizes}
            wished = (*(spelt(own) for own in axis.root.letters if own.isalpha()), *_LETTERS)
            options = itertools.chain(wished, (f"k_{n}" for n in itertools.count(1)))
            index = next(letter for letter in options if letter not in taken)
            ends = f"{first or axis.part('first')}, {last or axis.part('last')}"
            return f"{how}({text.replace(mark, index)}, ({index}, {ends}))"

        return Tensor(value.axes[1:], at, value.row, owner=value.owner)

    def contracted(self, left: Tensor, right: Tensor) -> Tensor:
        """The sum along the last axis of one and the first of the other."""
        left.axes[-1].merge(right.axes[0])
        both, at = outer(left, right), left.rank - 1
        axes = (right.axes[0], *left.axes[:-1], *right.axes[1:])
        return self.folded(Tensor(axes, lambda k, *rest: both.at(*rest[:at], k, k, *rest[at:])))

    def text(
        self,
        bounds: Sequence[str],
        statements: Sequence[str],
        ends: Callable[[Axis], tuple[int, str]],
        kinds: Mapping[str, str],
    ) -> str:
        """The block that ends with these statements. `kinds` narrows variables from real."""
        lines = [
            *(
                f"{kinds.get(n, 'real')} {general_entry(n, axes)}"
                for n, axes in self.variables.items()
            ),
            *(f"real {dummy}" for dummy in self.dummies),
            *(
                f"function {n}({', '.join(_LETTERS[:count])})"
                for n, count in self.functions.items()
            ),
            *bounds,
            *(f"let {general_entry(n, axes)} = {body}" for n, (axes, body) in self.lets.items()),
            *statements,
        ]
        indices = _Indices(self, ends, names_in(" ".join(lines)))
        lines = [_FREE.sub(indices.free, _STAND_IN.sub(indices.stand_in, line)) for line in lines]
        lines = [re.sub(r"\((\w+) - 1 \+ 1\)", r"\1", line) for line in lines]  # A count from 1.
        sizes = [f"size {', '.join(sorted(self.sizes))}"] if self.sizes else []
        others = (
            line for line in lines if line.partition(" ")[2] not in self.sizes or line in lines[-2:]
        )
        return "\n".join([*sizes, *indices.declarations(), *others])


class _Indices:
    """Names the indices of a block, once every axis is known."""

    def __init__(
        self, block: Block, ends: Callable[[Axis], tuple[int, str]], taken: set[str]
    ) -> None:
        self.block, self.ends, self.taken = block, ends, taken | block.sizes
        self.names: dict[tuple[str, Axis], str] = {}
        self.ranges: dict[str, str] = {}

    def _name(self, role: str, axis: Axis, stem: str, first: int, last: str) -> str:
        if (role, axis) not in self.names:
            options = itertools.chain(
                [stem] * (not role.startswith("index")), (f"{stem}_{n}" for n in itertools.count(1))
            )
            self.names[role, axis] = name = next(o for o in options if o not in self.taken)
            self.taken.add(name)
            self.ranges[name] = f"{first}..{last}"
        return self.names[role, axis]

    def stand_in(self, found: re.Match[str]) -> str:
        axis = self.block.axes[int(found[2])].root
        first, last = self.ends(axis)
        if found[1].startswith("index"):
            return self._name(found[1], axis, "i", first, last)
        return str(first) if found[1] == "first" else last

    def free(self, found: re.Match[str]) -> str:
        axis = self.block.free[found[1]].root
        first, last = self.ends(axis)
        return self._name(found[1], axis, spelt(found[1]), max(axis.firsts, default=first), last)

    def declarations(self) -> Iterator[str]:
        for span in dict.fromkeys(self.ranges.values()):
            yield f"index {', '.join(n for n, own in self.ranges.items() if own == span)} in {span}"


def limited(text: str) -> str:
    if len(text) > 2 * MAX_TEXT:  # Stand-ins are longer than what replaces them.
        raise Unreadable(f"with its definitions written out, it has over {MAX_TEXT:,} characters")
    return text


def general_entry(name: str, axes: Sequence[Axis]) -> str:
    """The entry in which each index stands for all its values."""
    return _entry(name, [axis.part(f"index{n}") for n, axis in enumerate(axes)])


def _entry(name: str, indices: Sequence[str]) -> str:
    return f"{name}[{', '.join(indices)}]" if indices else name
