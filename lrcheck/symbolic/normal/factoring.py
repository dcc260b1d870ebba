"""Factoring and exact division, by way of sympy's polynomial rings."""

import math
from collections.abc import Collection
from fractions import Fraction
from functools import cache, lru_cache
from typing import Any

import sympy as sp

from lrcheck.symbolic.normal.polynomials import Atom, Monomial, Poly, Rational, reciprocal

# Beyond these sympy may take minutes. A polynomial left whole can cost a proof, but no more.
MAX_DEGREE = 40
MAX_TERMS = 200
MAX_SPLIT_POWER = 4  # t⁴ − 1 is factored in t, but exp(1.03 z) is one variable, not a 103rd power.
CACHED_POLYNOMIALS = 2048

Scales = dict[Atom, Rational]  # The factor that makes every exponent of an atom whole.


@lru_cache(maxsize=CACHED_POLYNOMIALS)
def factor(poly: Poly) -> tuple[Rational, Monomial, tuple[tuple[Poly, int], ...]]:
    """A nonzero polynomial as a number, a monomial and powers of standardised factors."""
    monomial, rest = _without_monomial(poly)
    if len(rest.terms) == 1:
        return rest.terms[()], monomial, ()
    scales = _scales(rest)
    if _plainly_irreducible(rest, scales) or _too_large(rest, scales):
        number, parts = Fraction(1), [(rest, 1)]
    else:
        content, found = _to_ring(rest, scales).factor_list()
        number, parts = _fraction(content), [(_from_ring(part, scales), k) for part, k in found]
    factors = []
    for part, multiplicity in parts:
        unit = _unit(part)
        number *= unit**multiplicity
        factors.append((Poly((m, whole(c / unit)) for m, c in part.terms.items()), multiplicity))
    return whole(number), monomial, tuple(factors)


def divide(poly: Poly, divisor: Poly) -> Poly | None:
    """The quotient by a standardised factor, if there is no remainder."""
    if len(poly.terms) < 2 or not set(divisor.atoms) <= set(poly.atoms):
        return None
    monomial, rest = _without_monomial(poly)
    scales = _scales(rest, divisor)
    if _too_large(rest, scales) and rest != divisor:
        return None
    quotient, remainder = divmod(_to_ring(rest, scales), _to_ring(divisor, scales))
    return None if remainder else _from_ring(quotient, scales) * Poly([(monomial, 1)])


def whole(number: Rational) -> Rational:
    """The number as an int if it is one, since ints are much faster than fractions."""
    return number.numerator if number.denominator == 1 else number


def _without_monomial(poly: Poly) -> tuple[Monomial, Poly]:
    """The largest monomial that divides every term, and what is left."""
    rows = [dict(monomial) for monomial in poly.terms]
    lowest = ((atom, min(row.get(atom, 0) for row in rows)) for atom in poly.atoms)
    common = tuple(power for power in lowest if power[1])
    if not common:
        return (), poly
    shifted = (
        {**row, **{atom: row.get(atom, 0) + by for atom, by in reciprocal(common)}} for row in rows
    )
    monomials = (tuple(sorted(power for power in row.items() if power[1])) for row in shifted)
    return common, Poly(zip(monomials, poly.terms.values(), strict=True))


def _unit(poly: Poly) -> Fraction:
    """The divisor that leaves coprime whole coefficients, the leading one positive."""
    size = _gcd(poly.terms.values())
    leading = max(poly.terms, key=lambda m: (sorted((atom.name, k) for atom, k in m), m))
    return size if poly.terms[leading] > 0 else -size


def _scales(*polys: Poly) -> Scales:
    exponents: dict[Atom, list[Rational]] = {}
    for atom, exponent in (power for poly in polys for m in poly.terms for power in m):
        exponents.setdefault(atom, []).append(exponent)
    steps = {atom: _gcd(found) for atom, found in exponents.items()}
    return {
        atom: 1 / step if step.numerator > MAX_SPLIT_POWER else step.denominator
        for atom, step in steps.items()
    }


def _gcd(numbers: Collection[Rational]) -> Fraction:
    numerators, denominators = [k.numerator for k in numbers], [k.denominator for k in numbers]
    return Fraction(math.gcd(*numerators), math.lcm(*denominators))


def _plainly_irreducible(poly: Poly, scales: Scales) -> bool:
    """Whether it is linear in some atom, with a single term on one side of that divide."""
    for atom, scale in scales.items():
        exponents = [dict(monomial).get(atom, 0) * scale for monomial in poly.terms]
        if max(exponents) == 1 and 1 in (exponents.count(0), exponents.count(1)):
            return True
    return False


def _too_large(poly: Poly, scales: Scales) -> bool:
    degrees = (k * scales[atom] for monomial in poly.terms for atom, k in monomial)
    return len(poly.terms) > MAX_TERMS or max(degrees) > MAX_DEGREE


@cache
def _ring(variables: int) -> Any:
    return sp.ring(f"v:{variables}", sp.QQ)[0]


def _to_ring(poly: Poly, scales: Scales) -> Any:
    terms = {}
    for monomial, coefficient in poly.terms.items():
        powers = dict(monomial)
        exponents = tuple(int(powers.get(atom, 0) * scale) for atom, scale in scales.items())
        terms[exponents] = sp.QQ(coefficient.numerator, coefficient.denominator)
    return _ring(len(scales)).from_dict(terms)


def _from_ring(element: Any, scales: Scales) -> Poly:
    def monomial(exponents: tuple[int, ...]) -> Monomial:
        powers = zip(scales.items(), exponents, strict=True)
        return tuple(sorted((atom, whole(Fraction(k, scale))) for (atom, scale), k in powers if k))

    return Poly((monomial(key), whole(_fraction(value))) for key, value in element.items())


def _fraction(number: Any) -> Fraction:
    return Fraction(int(number.numerator), int(number.denominator))
