import itertools
from fractions import Fraction

import pytest
import sympy as sp

from lrcheck.symbolic.normal.signsets import NONREAL, add, multiply, raised

NUMBERS = [*map(sp.S, (-2, -1, 0, 1, 2)), sp.I, -sp.I, 1 + sp.I, 1 - sp.I, -1 - sp.I]


def sign(number):
    number = sp.expand(number, complex=True)
    return frozenset([int(sp.sign(number)) if number.is_real else NONREAL])


@pytest.mark.parametrize(("on_signs", "on_numbers"), [(add, sp.Add), (multiply, sp.Mul)])
def test_an_operation_gives_exactly_the_signs_that_numbers_can(on_signs, on_numbers):
    seen = {}
    for a, b in itertools.product(NUMBERS, repeat=2):
        seen.setdefault((sign(a), sign(b)), set()).update(sign(on_numbers(a, b)))
    assert {pair: on_signs(*pair) for pair in seen} == seen


@pytest.mark.parametrize("exponent", [-2, -1, 2, 3, Fraction(1, 2), Fraction(-1, 2)])
def test_a_power_has_one_of_the_signs_given(exponent):
    for base in (number for number in NUMBERS if number or exponent > 0):
        assert sign(base ** sp.S(exponent)) <= raised(sign(base), exponent)
