"""A statement to decide, with everything that its variables are taken to be."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import TypeVar

import sympy as sp
from sympy.core.relational import Relational

from lrcheck.symbolic.binding import CACHED_EXPRESSIONS, variables
from lrcheck.symbolic.resolving import resolve

Position = TypeVar("Position")


@dataclass(frozen=True)
class Hypothesis:
    """A Boolean that holds for every value of its `indices`."""

    test: sp.Basic
    indices: frozenset[sp.Symbol] = frozenset()
    patterns: tuple[sp.Indexed, ...] = ()  # The entries in it.

    @property
    def is_entrywise(self) -> bool:
        """Whether one entry shows all the indices, as in a[i] > 0 but not in a[i] > b[k]."""
        return any(self.indices <= set(pattern.indices) for pattern in self.patterns)

    def instances(
        self, array: sp.IndexedBase, position: Sequence[Position]
    ) -> Iterator[dict[sp.Symbol, Position]]:
        """The values that some or all of the indices have where it speaks of this entry."""
        for pattern in self.patterns:
            if pattern.base == array and pattern.rank == len(position):
                slots = zip(pattern.indices, position, strict=True)
                yield {slot: value for slot, value in slots if slot in self.indices}


@dataclass(frozen=True)
class Claim:
    """`lhs relation rhs` under the hypotheses, with nothing left for `resolve` to do."""

    lhs: sp.Expr
    rhs: sp.Expr
    relation: str  # As sympy writes it: "==", ">=" and so on.
    given: tuple[Hypothesis, ...]
    sizes: frozenset[sp.Symbol]  # The symbols in the ends of ranges.
    integers: frozenset[sp.Basic]  # Sizes and indices, whatever their own assumptions.
    reals: frozenset[sp.Basic]  # Arrays, and whatever is compared.
    implied: tuple[sp.Basic, ...]  # What was assumed without being asked, for the user to see.

    @property
    def variables(self) -> frozenset[sp.Basic]:
        return variables(self.lhs) | variables(self.rhs)


def state(lhs: sp.Expr, rhs: sp.Expr, relation: str, given: Sequence[sp.Basic]) -> Claim:
    """The claim that a user's expressions make."""
    written = sp.Tuple(lhs, rhs, *given)
    lhs, rhs = resolve(lhs), resolve(rhs)
    tests = [test for whole in given for test in sp.And.make_args(resolve(whole))]
    everything = sp.Tuple(lhs, rhs, *tests)
    free = variables(everything)
    ends = [end for nest in everything.atoms(sp.Sum, sp.Product) for end in _ends(nest)]
    whole = _used_as_whole([*ends, *(index.label for index in written.atoms(sp.Idx))], everything)
    sizes = frozenset(
        name for name in variables(sp.Tuple(*ends)) & whole & free if isinstance(name, sp.Symbol)
    )
    integers = frozenset(name for name in whole & free if name.is_integer is None)
    ordered = _compared(everything, relation) | {
        name for name in free if isinstance(name, sp.IndexedBase)
    }
    reals = frozenset(name for name in (ordered & free) - integers if name.is_real is None)
    assumed = [*_natural_sizes(everything, sizes), *_index_ranges(written, tests)]
    kinds = [
        sp.Contains(name, kind, evaluate=False)
        for names, kind in ((integers, sp.S.Integers), (reals, sp.S.Reals))
        for name in sp.ordered(names)
    ]
    hypotheses = tuple(_hypothesis(test, sizes) for test in (*tests, *assumed))
    return Claim(lhs, rhs, relation, hypotheses, sizes, whole, reals, (*kinds, *assumed))


@lru_cache(maxsize=CACHED_EXPRESSIONS)
def allows(name: sp.Basic, value: sp.Expr) -> bool:
    """Whether a value has every property that a symbol or an array is declared to have."""
    return all(getattr(value, f"is_{fact}") == holds for fact, holds in name.assumptions0.items())


def _used_as_whole(ends: list[sp.Expr], everything: sp.Tuple) -> frozenset[sp.Basic]:
    """The variables in indices and in the ends of ranges, unless floor or the like holds them."""
    slots = [slot for entry in everything.atoms(sp.Indexed) for slot in entry.indices]
    places = sp.Tuple(*ends, *slots)
    plain = places.xreplace({call: sp.Dummy() for call in places.atoms(sp.Function)})
    return frozenset(name for name in variables(plain) if name.is_integer is not False)


def _ends(nest: sp.Sum | sp.Product) -> list[sp.Expr]:
    return [end for _, low, high in nest.limits for end in (low, high)]


def _hypothesis(test: sp.Basic, sizes: frozenset[sp.Symbol]) -> Hypothesis:
    entries = tuple(sp.ordered(test.atoms(sp.Indexed)))
    slots = {slot for entry in entries for slot in entry.indices}
    indices = frozenset(name for name in variables(test) - sizes if name in slots)
    return Hypothesis(test, indices, entries if indices else ())


def _natural_sizes(everything: sp.Tuple, sizes: frozenset[sp.Symbol]) -> list[sp.Basic]:
    """An upper end of unknown sign is taken to count something."""
    nests = everything.atoms(sp.Sum, sp.Product)
    highs = {high.as_coeff_Add()[1] for nest in nests for _, _, high in nest.limits}
    bounded = variables(sp.Tuple(*everything[2:]).xreplace(dict.fromkeys(nests, sp.Dummy())))
    return [
        size >= 0 for size in sp.ordered(highs & sizes - bounded) if size.is_nonnegative is None
    ]


def _index_ranges(written: sp.Tuple, tests: list[sp.Basic]) -> Iterator[sp.Basic]:
    """The range of an `Idx`, and of the j in ∂/∂θ[j] if nothing else says what j may be."""
    labels = {index: index.label for index in sp.ordered(written.atoms(sp.Idx))}
    free = variables(written.xreplace(labels))
    ranges = [(label, index.lower, index.upper) for index, label in labels.items() if index.upper]
    tests = tests + [test for cases in written.atoms(sp.Piecewise) for _, test in cases.args]
    unbounded = free - variables(sp.Tuple(*(test for test in tests if not test.has(sp.Indexed))))
    for derivative in sp.ordered(written.atoms(sp.Derivative)):
        for entry in (by for by in derivative.variables if by.is_Indexed):
            for slot, index in enumerate(entry.indices):
                ends = _extent(derivative, entry.base, slot) if index in unbounded else None
                if ends and index not in variables(sp.Tuple(*ends)):
                    ranges.append((index, *ends))
    for index, low, high in ranges:
        yield from (
            end for end in (index >= low, index <= high) if index in free and end != sp.true
        )


def _extent(expr: sp.Basic, array: sp.IndexedBase, slot: int) -> tuple[sp.Expr, sp.Expr] | None:
    """The widest range over which one slot of an array is summed, if there is one."""
    ranges = {
        (low, high)
        for nest in expr.atoms(sp.Sum, sp.Product)
        for index, low, high in nest.limits
        for entry in nest.function.atoms(sp.Indexed)
        if entry.base == array and entry.indices[slot : slot + 1] == (index,)
    }
    for low, high in ranges:
        gaps = (gap for a, b in ranges for gap in (a - low, high - b))
        if all(gap.is_nonnegative for gap in gaps) and variables(low + high) <= variables(expr):
            return low, high
    return None


def _compared(everything: sp.Tuple, relation: str) -> frozenset[sp.Basic]:
    """The variables under an order: there is none among the complex numbers."""
    orders = [test for test in everything.atoms(Relational) if test.rel_op not in ("==", "!=")]
    sides = everything[:2] if relation != "==" else ()
    return variables(sp.Tuple(*orders, *everything.atoms(sp.Max, sp.Min), *sides))
