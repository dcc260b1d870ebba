"""Arithmetic on sets of signs. A set lists every sign that a value may have."""

import itertools
from functools import cache, reduce

from lrcheck.symbolic.normal.polynomials import Rational

Signs = frozenset[int]

NONREAL = 2  # The fourth sign, beside −1, 0 and 1.
NEGATIVE, IS_ZERO, POSITIVE = (frozenset([sign]) for sign in (-1, 0, 1))
NONNEGATIVE, NONPOSITIVE = POSITIVE | IS_ZERO, NEGATIVE | IS_ZERO
REAL = NONNEGATIVE | NEGATIVE
ANY = REAL | {NONREAL}
NONZERO = ANY - IS_ZERO

RELATIONS = {
    "==": IS_ZERO,
    "!=": NONZERO,
    ">": POSITIVE,
    ">=": NONNEGATIVE,
    "<": NEGATIVE,
    "<=": NONPOSITIVE,
}


def add(*terms: Signs) -> Signs:
    return reduce(_add, terms, IS_ZERO)


def multiply(*factors: Signs) -> Signs:
    return reduce(_multiply, factors, POSITIVE)


@cache
def _add(left: Signs, right: Signs) -> Signs:
    def one(a: int, b: int) -> Signs:
        if NONREAL in (a, b):
            return ANY if a == b else frozenset([NONREAL])
        return REAL if a * b < 0 else frozenset([a or b])

    return frozenset().union(*itertools.starmap(one, itertools.product(left, right)))


@cache
def _multiply(left: Signs, right: Signs) -> Signs:
    def one(a: int, b: int) -> Signs:
        if a and b and NONREAL in (a, b):
            return NONZERO if a == b else frozenset([NONREAL])
        return frozenset([a * b])

    return frozenset().union(*itertools.starmap(one, itertools.product(left, right)))


def raised(base: Signs, exponent: Rational) -> Signs:
    """The signs of a principal power, wherever it is defined."""
    if exponent < 0:
        base -= IS_ZERO
    if NONREAL in base or (exponent.denominator != 1 and base >= NEGATIVE):
        return base | NONZERO
    return base if exponent % 2 else frozenset(map(abs, base))
