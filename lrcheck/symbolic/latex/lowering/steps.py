"""Lowers one reading of a step, and writes it under any hypotheses."""

from collections.abc import Iterable, Mapping, Sequence
from copy import deepcopy
from dataclasses import dataclass, field, replace
from functools import partial

from lrcheck.symbolic.latex.errors import Misfit, Unreadable
from lrcheck.symbolic.latex.lowering import formulas, sums
from lrcheck.symbolic.latex.lowering.arrays import as_index
from lrcheck.symbolic.latex.lowering.blocks import Block, limited, spelt
from lrcheck.symbolic.latex.lowering.definitions import WITHOUT
from lrcheck.symbolic.latex.lowering.orientation import Orientations
from lrcheck.symbolic.latex.lowering.reading import Reading
from lrcheck.symbolic.latex.lowering.state import AS_NUMBERS, Learnt, Restart, Scope, State
from lrcheck.symbolic.latex.lowering.tensors import SHAPES, Tensor, entrywise
from lrcheck.symbolic.latex.roles.context import Context
from lrcheck.symbolic.latex.roles.statements import Link, is_chain_rule
from lrcheck.symbolic.latex.syntax.nodes import MINUS_ONE, NOTHING, Node, factors

MAX_RESTARTS = 40  # Each settles the rank of one name.


@dataclass(frozen=True)
class Hypothesis:
    words: str
    assumption: str = ""  # in the notation of blocks
    kinds: Mapping[str, str] = field(default_factory=dict)  # narrower declarations
    stated: bool = False  # by the author


@dataclass
class Lowered:
    state: State
    left: str
    right: str
    premise: str  # the equation that it is to follow from, if any

    def text(self, hypotheses: Sequence[Hypothesis] = ()) -> str:
        """The step as a derivation block."""
        state = self.state
        ends = partial(sums.ends, state)
        roots = dict.fromkeys(axis.root for axis in state.block.axes)
        named = [(axis, max(axis.entries)) for axis in roots if axis.entries]
        large = [
            f"{ends(axis)[1]} >= {most}"
            for axis, most in named
            if most > 1 and not ends(axis)[1].isdigit()
        ]
        assumed = [self.premise, *(hypothesis.assumption for hypothesis in hypotheses)]
        kinds = {name: kind for each in hypotheses for name, kind in each.kinds.items()}
        relation = state.context.link.relation
        lines = [
            *(f"assume {text}" for text in assumed if text),
            self.left,
            f"{relation} {self.right}",
        ]
        return state.block.text([f"assume {text}" for text in large], lines, ends, kinds)

    def condition(self, relation: Node) -> str:
        """A case in the notation of blocks, or "" if it is about something else than this step."""
        apart = replace(self.state, reading=Reading({}))
        if not all(self._holds(name) for name in relation.find("name")):
            return ""
        try:
            test = formulas.comparison(apart, relation, Scope())
        except (Restart, Unreadable):
            return ""
        return test.at(*(axis.part(f"index{n}") for n, axis in enumerate(test.axes)))

    def _holds(self, name: Node) -> bool:
        """Whether the step has this index, name or numbered entry."""
        block = self.state.block
        numbers = [index.text for index in name.indices if index.is_number]
        axes = [axis.root for axis in block.variables.get(spelt(name.text), ())]
        is_entry = bool(axes) and all(
            any(int(n) in a.entries | a.firsts for a in axes) for n in numbers
        )
        known = spelt("_".join([name.text, *numbers])) in {*block.variables, *block.lets}
        return known or is_entry or as_index(self.state, name, Scope()) in block.free


def lower(context: Context, reading: Reading, premise: Link | None = None) -> Lowered:
    """Raises `Unreadable`."""
    learnt = Learnt(_ranks(context.nodes))
    words = context.usage.words
    ends = (last.names for known in context.usage.ranges.values() for _, _, last in known)
    names = context.names.union(words.values - words.indices, context.letters, *ends)
    reserved = set(map(spelt, names))
    for _ in range(MAX_RESTARTS):
        reading.forget()
        try:
            return _attempt(
                State(context, reading, learnt, Block(reserved), formulas.value), premise
            )
        except Restart:
            continue
        except RecursionError:
            break
    raise Unreadable("its definitions are nested too deeply")


def _ranks(nodes: Iterable[Node]) -> dict[str, int]:
    ranks: dict[str, int] = {}
    for node in nodes:
        if node.kind == "name" and not any(index.is_number for index in node.indices):
            ranks[node.text] = max(ranks.get(node.text, 0), len(node.indices))
    return ranks


def _attempt(state: State, premise: Link | None) -> Lowered:
    if state.context.usage.has_rows:
        state.orientations.in_rows = state.reading.decide("layout of vectors", likely=False)
    if any(doubt.startswith(WITHOUT) for doubt in state.reading.picks):
        state.reading.last_resort = True
        state.reading.irrefutable = next(iter(state.learnt.opaque.values()), "")
    for side in (state.context.link.left, state.context.link.right):
        if side.misprint:
            state.reading.assume(side.misprint)
    left, right = _sides(state, _with_unwritten_sum(state))
    _note_numbers(state)
    both = entrywise("{}\0{}".format, left, right)
    places = [_place(state, both, n) for n in range(both.rank)]
    texts = both.at(*places).split("\0")
    assumed = ""
    if premise:
        equation = entrywise("{} = {}".format, *_sides(state, premise))
        for own, other in zip(equation.axes, both.axes, strict=False):
            own.merge(other)
        assumed = equation.at(*(_place(state, equation, n) for n in range(equation.rank)))
    return Lowered(state, limited(texts[0]), limited(texts[1]), assumed)


def _with_unwritten_sum(state: State) -> Link:
    """An index that the head of a chain lacks may be summed over, as in Einstein's convention."""
    link = state.context.link
    left, right = link.left.node, link.right.node
    loose = left.letters - link.chain[0].node.letters - state.context.loose_letters(left)
    options = dict.fromkeys([(), tuple(sorted(loose - right.letters)), *zip(sorted(loose))])
    for letter in state.reading.choose("unwritten sum", list(options)):
        state.reading.unprovable = "it holds only with a sum that is not written"
        link = link.between(*(_summed(side.node.plain, letter) for side in (link.left, link.right)))
    return link


def _summed(side: Node, letter: str) -> Node:
    """With a sum around each term that holds the index."""
    inner = [(sign, part) for sign, part in factors(side) if letter in part.letters]
    if side.kind == "add" or (side.kind == "mul" and len(inner) == 1 and inner[0][0] != "/"):
        return replace(side, parts=tuple(_summed(part, letter) for part in side.parts))
    return Node("sum", letter, (side, *[NOTHING] * 3)) if inner else side


def _note_numbers(state: State) -> None:
    """Capitals that are read as numbers commute, which matrices would not."""
    context, reading = state.context, state.reading
    capitals = sorted((context.names | state.learnt.ranks.keys()) & context.usage.multiplied)
    numbers = [n for n in capitals if not (context.is_defined(n) or state.learnt.ranks.get(n))]
    inverts = any(node.kind == "power" and node.parts[1] == MINUS_ONE for node in context.nodes)
    if (numbers[1:] or (numbers and inverts)) and not reading.picks.get(AS_NUMBERS):
        reading.assume(" and ".join(numbers) + (" are numbers" if numbers[1:] else " is a number"))
        if context.usage.speaks_of_matrices:
            reading.unprovable = f"it holds if {reading.assumed[-1]}, but the text has matrices"


def _place(state: State, value: Tensor, position: int) -> str:
    """A free index for an axis of a whole vector or matrix."""
    text, axis = state.block.index("pqrs"[position % 4] + "_")
    axis.merge(value.axes[position])
    return text


def _sides(state: State, link: Link) -> tuple[Tensor, Tensor]:
    sides = link.left.node.plain, link.right.node.plain
    parts = [part for side in sides for _, part in factors(side)]
    is_bare = is_chain_rule(link) and not any(side.letters for side in sides)
    if is_bare and any(state.context.usage.is_matrix(p.parts[1].text) for p in parts):
        state.reading.doubts[AS_NUMBERS] = 2
    left = formulas.extended(state, link.left.node, Scope())
    state.square |= _square(state, link)
    before = deepcopy(state.orientations)
    right = formulas.extended(state, link.right.node, Scope())
    small, large = sorted((left, right), key=lambda side: side.rank)
    is_zero = not small.rank and not small.sources and small.at() == "0"
    if small.rank < large.rank and not is_zero and not (link.relation != "=" and not small.sources):
        state.may_widen(small, likely=True)
        is_plain = sides[0].kind == "derivative" and len(sides[1].names) == 1
        if left.rank > 2 and is_plain and not state.reading.picks:
            state.reading.doubts[AS_NUMBERS] = 2  # Nobody means ∂z/∂W = x with three axes.
        shapes = [SHAPES[min(side.rank, 3)] for side in (left, right)]
        raise Misfit(f"the left side seems to be {shapes[0]}, and the right side {shapes[1]}")
    if left.rank == right.rank == 1:
        state.orientations.align(left, right)
    state.square |= _square(state, link) & state.context.usage.unsettled
    _note_transposes(state, before)
    return left, right


def _square(state: State, link: Link) -> set[str]:
    """The matrices that are square so far, and that may be symmetric."""
    return {
        name
        for name, axes in state.block.variables.items()
        if len(axes) == 2 and axes[0].root is axes[1].root
        if state.context.usage.is_symmetric(name, link.site.passage) is not False
    }


def _note_transposes(state: State, left: Orientations) -> None:
    """A proof is of entries, so it counts only if rows and columns fit as they are written."""
    reading, whole, usage = state.reading, state.orientations, state.context.usage
    in_product = any(whole.conflicts) or (whole.conflicts and whole.turned > left.turned)
    is_forced = left.conflicts or (left.turned and reading.picks)  # The left side may be misread.
    if in_product and usage.transposes and not (is_forced or usage.has_rows):
        reading.slip = "the shapes do not fit, and it holds once a vector is transposed"
    elif whole.conflicts:
        reading.unprovable = "it holds only once a vector is transposed"
    elif rows := " and ".join(whole.rows()):
        reading.assume(f"{rows} {'are rows' if whole.rows()[1:] else 'is a row'}")
        if whole.turned and not (left.rows() or usage.has_rows):
            reading.unprovable = f"it holds only if {reading.assumed[-1]}, which is not said"
