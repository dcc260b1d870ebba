"""Points at which to try a claim: ordinary, extreme, and where its pieces meet."""

import itertools
import random
from collections.abc import Iterator, Mapping
from contextlib import suppress
from fractions import Fraction
from functools import lru_cache

import sympy as sp
from sympy.core.relational import Relational

from lrcheck.symbolic.arithmetic import Imprecise, Number, ends, is_complex
from lrcheck.symbolic.binding import variables
from lrcheck.symbolic.claims import Claim, allows
from lrcheck.symbolic.errors import Undefined, Unsupported
from lrcheck.symbolic.intervals import Evaluator, Key, of_constant

TRIES = 30  # To find one value that suits a variable's assumptions, or mends one hypothesis.
SWEEPS = 8  # Over the hypotheses: mending one may break another.
MAX_SIZE = 1200  # Of a range, when the claim mentions a number that large.
NUDGE = Fraction(1, 10**9)  # To either side of a number in the claim.

Indices = Mapping[sp.Symbol, int]


def _both_signs(*numbers: str) -> list[Fraction]:
    return [way * Fraction(number) for number in numbers for way in (1, -1)]


ORDINARY = _both_signs("2", "3", "5", "1/2", "1/3", "3/2", "2/3", "3/4", "1/5")
SPECIAL = [Fraction(0), Fraction(0), Fraction(1), Fraction(-1)]
SMALL = _both_signs("1/10", "1/7", "1/100", "1e-6", "1e-20", "1e-300")
LARGE = _both_signs("7", "13", "40", "101", "800", "1e4", "1e9", "1e30")


class Point:
    """Values for the variables, each drawn when it is first needed."""

    def __init__(self, claim: Claim, seed: int, pool: list[Fraction], sizes: list[int]) -> None:
        self.values: dict[Key, Number] = {}
        self._claim, self._random = claim, random.Random(seed)
        self._pool, self._sizes = pool, sizes
        self._read: list[Key] = []
        self._preferred: dict[Key, Number] = {}

    def __call__(self, key: Key) -> Number:
        if key not in self.values:
            known = key in self._preferred
            self.values[key] = self._preferred[key] if known else self._draw(key, self._pool)
        self._read.append(key)
        return self.values[key]

    def moved(self, key: Key, value: Fraction) -> "Point":
        """A new point with one value changed, which forgets those that are no longer read."""
        point = Point(self._claim, 0, self._pool, self._sizes)
        point._preferred = self.values | ({key: value} if self._suits(key, value) else {})
        return point

    def satisfy_hypotheses(self) -> bool:
        """Move until they all hold, at every entry that they or the claim read."""
        for _ in range(SWEEPS if self._claim.given else 0):
            evaluate = Evaluator(self)
            for side in (self._claim.lhs, self._claim.rhs):
                with suppress(Undefined, Imprecise):
                    evaluate(side)
            instances = self._instances()
            with suppress(Undefined, Imprecise):
                if (
                    all(_holds(evaluate, *each) for each in instances)
                    and instances == self._instances()
                ):
                    return True
            if not all(self._mend(*each) for each in instances):
                break
        return not self._claim.given

    def solve(self, equation: sp.Eq, indices: Indices) -> None:
        """Move one variable to where the equation holds, if it is linear in that variable."""
        evaluate = Evaluator(self)
        lhs, rhs = equation.args
        if (
            _defines(equation)
            and lhs not in indices
            and self._put(evaluate.key(lhs, indices), evaluate(rhs, indices))
        ):
            return
        gap = lhs - rhs
        self._read.clear()
        here = Evaluator(self)(gap, indices)
        if self._read and isinstance(here, Fraction):
            key = self._random.choice(self._read)
            start = self.values[key]
            if isinstance(start, Fraction) and self._put(key, start + 1):
                there = Evaluator(self)(gap, indices)
                self.values[key] = start
                if isinstance(there, Fraction) and there != here:
                    self._put(key, start - here / (there - here))

    def _instances(self) -> list[tuple[sp.Basic, Indices]]:
        entries = [key for key in self.values if isinstance(key, tuple)]
        found: dict[tuple[object, ...], tuple[sp.Basic, Indices]] = {}
        for given in self._claim.given:
            at = [each for entry in entries for each in given.instances(*entry)]
            if given.is_entrywise:
                at = [each for each in at if each.keys() == given.indices]
            else:  # At the symbols' own values, and at every combination of those that were read.
                names = list(sp.ordered(given.indices))
                seen = [sorted({each[name] for each in at if name in each}) for name in names]
                at = [{}, *(dict(zip(names, row, strict=True)) for row in itertools.product(*seen))]
            found |= {(given.test, *indices.items()): (given.test, indices) for indices in at}
        return list(found.values())

    def _mend(self, test: sp.Basic, indices: Indices) -> bool:
        for attempt in range(TRIES):
            self._read.clear()
            with suppress(Undefined, Imprecise):
                if _holds(Evaluator(self), test, indices):
                    return True
                option = self._random.choice(test.args if isinstance(test, sp.Or) else [test])
                if isinstance(option, sp.Eq) and attempt % 3 < 2:
                    self.solve(option, indices)
                    continue
            if not self._read:
                break
            key = self._random.choice(self._read)
            wider = self._random.choice([self._pool, ORDINARY, SPECIAL, SMALL, near(self._claim)])
            self.values[key] = self._draw(key, wider)
        return False

    def _draw(self, key: Key, pool: list[Fraction]) -> Fraction:
        name = _name(key)
        if name in self._claim.sizes:
            pool = list(map(Fraction, self._sizes))
        elif name in self._claim.integers:
            pool = [*map(Fraction, (0, 1, 1, 2, 2, 3, *self._sizes)), self._random.choice(pool)]
        for attempt in range(TRIES):
            value = self._random.choice(pool if attempt < TRIES // 2 else ORDINARY + SPECIAL)
            if self._suits(key, value):
                return value
        raise Imprecise(f"No value was found for {name}.")

    def _put(self, key: Key, value: Number) -> bool:
        suits = self._suits(key, value)
        if suits:
            self.values[key] = value
        return suits

    def _suits(self, key: Key, value: Number) -> bool:
        name = _name(key)
        whole = isinstance(value, Fraction) and value.denominator == 1
        if name in self._claim.integers and not (whole and abs(value) <= MAX_SIZE):
            return False
        return (
            hasattr(value, "imag") and value.imag == 0 and all(allows(name, e) for e in ends(value))
        )


def points(claim: Claim, count: int) -> Iterator[Point]:
    """Readable points first. Not all of them satisfy the hypotheses yet."""
    positive = [value for value in ORDINARY if value > 0]
    marked = near(claim)
    pools = [positive, ORDINARY, ORDINARY + SPECIAL * 4, [v for v in positive if v < 1], SPECIAL]
    pools += [
        LARGE,
        marked,
        SMALL,
        ORDINARY + LARGE + SMALL,
        ORDINARY + marked,
        [-v for v in positive],
    ]
    long = [int(value) for value in marked if value.denominator == 1 and 0 <= value <= MAX_SIZE]
    sizes = [[2], [3], [1, 2], [2, 3], [0, 1, 4], [3, 5], [1, 7, 12], [1, 2, *long], [1, 2, 35]]
    edges = _edges(claim)
    for seed in range(count):
        point = Point(claim, seed, pools[seed % len(pools)], sizes[seed % len(sizes)])
        if edges and seed >= len(pools) and seed % 2:
            with suppress(Undefined, Imprecise):
                edge = random.Random(seed).choice(edges)
                point.solve(edge, dict.fromkeys(variables(edge) - claim.variables, 1))
        yield point


@lru_cache(maxsize=1)
def near(claim: Claim) -> list[Fraction]:
    """The numbers in the claim, their neighbours and their midpoints."""
    everything = sp.Tuple(claim.lhs, claim.rhs, *(given.test for given in claim.given))
    found = {Fraction(0)}
    for constant in everything.atoms(sp.Rational, sp.Pow):
        with suppress(Undefined, Unsupported):
            if not variables(constant) and isinstance(value := of_constant(constant), Fraction):
                found.add(value)
    numbers = sorted(found)
    middles = [(a + b) / 2 for a, b in itertools.pairwise(numbers)]
    beside = [number + step for number in numbers for step in (0, 0, 1, -1, NUDGE, -NUDGE)]
    beyond = [scaled for number in numbers if number for scaled in (2 * number, 2 / number)]
    return [way * value for value in middles + beside + beyond for way in (1, -1)]


def _defines(test: sp.Basic) -> bool:
    return isinstance(test, sp.Eq) and isinstance(test.lhs, sp.Symbol | sp.Indexed)


def _holds(evaluate: Evaluator, test: sp.Basic, indices: Indices) -> bool:
    """A variable that was given the interval of its definition stands for the true value in it."""
    if _defines(test):
        given, defined = (evaluate(side, indices) for side in test.args)
        if not is_complex(defined) and ends(given) == ends(defined):
            return True
    return evaluate.holds(test, indices)


def _name(key: Key) -> sp.Basic:
    return key[0] if isinstance(key, tuple) else key


def _edges(claim: Claim) -> list[sp.Eq]:
    """The equations of the places where a side changes its piece, and just beside those."""
    sides = sp.Tuple(claim.lhs, claim.rhs)
    gaps = [test.lhs - test.rhs for test in sides.atoms(Relational)]
    gaps += [kink.args[0] for kink in sides.atoms(sp.Abs, sp.sign)]
    gaps += [tie.args[0] - tie.args[1] for tie in sides.atoms(sp.Max, sp.Min, sp.KroneckerDelta)]
    if claim.relation != "==":
        gaps.append(claim.lhs - claim.rhs)
    offsets = 0, 0, NUDGE, -NUDGE
    return [sp.Eq(gap, offset, evaluate=False) for gap in sp.ordered(gaps) for offset in offsets]
