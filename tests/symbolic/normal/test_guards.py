"""Each rule holds only under some condition. These claims stand just inside and outside those."""

import pytest
import sympy as sp
from sympy import Abs, E, Eq, I, Limit, Max, Min, Ne, Piecewise, Product, Sum, exp, log, sqrt
from sympy import Derivative as D
from sympy import KroneckerDelta as delta

from tests.symbolic.examples import (
    A,
    B,
    R,
    a,
    among,
    c,
    claim,
    count,
    even,
    i,
    j,
    k,
    m,
    n,
    p,
    product,
    q,
    total,
    u,
    x,
    y,
)
from tests.symbolic.normal.test_deciding import is_proved

THIRD = sp.Rational(1, 3)
partial_sums = total(Sum(A[j], (j, 1, i)))

INSIDE = [
    claim(E * exp(x), "=", exp(x + 1)),
    claim(I * sqrt(p), "=", sqrt(-p)),
    claim(log(-p * q), "=", log(p) + log(-q)),
    claim(log(sqrt(p + 1) * q), "=", log(p + 1) / 2 + log(q)),
    claim(log(p * sqrt(x)), "=", log(p) + log(sqrt(x))),
    claim(sqrt(p * c), "=", sqrt(p) * sqrt(c)),
    claim(sp.gamma(x + 1), "=", 2, Eq(x, 2)),
    claim(sp.gamma(x) ** 2, "=", sp.pi, Eq(2 * x, 1)),
    claim(sp.floor(x), "=", 2, Eq(2 * x, 5)),
    claim(u**p, "=", 0, Eq(u, 0)),
    claim(x**y, "=", 1, Eq(x, 0), Eq(y, 0)),
    claim(exp(x / 2), "=", 2, Eq(exp(x), 4)),
    claim(Piecewise((1, (x > 0) & (y > 0)), (0, True)), "=", Max(sp.sign(Min(x, y)), 0)),
    claim(Piecewise((1, (x > 0) | (y > 0)), (0, True)), "=", Max(sp.sign(Max(x, y)), 0)),
    claim(Piecewise((c, Ne(c, 0)), (0, True)), "=", c),
    claim(D(Min(x, 3), x), "=", Piecewise((1, x < 3), (0, True))),
    claim(sp.Subs(A[1] + B[1], A[1], 0), "=", B[1]),
    claim(product(R[i] * A[i]), "=", exp(total(log(R[i]))) * product(A[i])),
    claim(product((1 + exp(A[i])) * B[i]), "=", product(1 + exp(A[i])) * product(B[i])),
    claim(Sum(A[i], (i, n + 1, m + n)), "=", total(A[i], i, m + n) - total(A[i], i, n)),
    claim(total(A[i], i, m + n) - Sum(A[i], (i, n + 1, m + n)), "=", total(A[j], j, n)),
    claim(Sum(delta(i, 2) * A[i], (i, 3, m + 2)), "=", 0),
    claim(total(delta(i, x) * A[i]), "=", total(delta(j, x) * A[j], j)),
    claim(total(B[i] * total(A[i, j], j, n)), "=", total(total(B[i] * A[i, j]), j, n)),
    claim(total(1 / (1 + p * R[i])), "=", m - p * total(R[i] / (1 + p * R[i]))),
    claim(total(sp.sign(R[i])), "=", m),
    claim(total(Abs(B[i] - THIRD)), "=", (m + total(B[i])) / 3, among(B[i], 0, 1)),
    claim(exp(-x), ">=", 1 - x),
    claim(log(p), ">=", 1 - 1 / p),
    claim(total(exp(A[i])), ">=", m + total(A[i])),
    claim(total(m - i + A[i] ** 2), ">=", 0),
    claim(Abs(c), ">=", 0),
    claim(total(delta(i, 1) + delta(i, k)), "=", 2, k >= 1, k <= m),
    claim(total(delta(i, 1) * delta(i, m)), "=", delta(m, 1)),
    claim(
        total(Piecewise((5, Eq(A[i], 0)), (2, True))), "=", 5 * m - 3 * total(sp.sign(A[i]) ** 2)
    ),
    claim(total(1 / (1 + exp(x + A[i]))), "=", m - total(1 / (1 + exp(-x - A[i])))),
    claim(D(total(A[i]) + Sum(A[i], (i, 0, m)), A[k]), "=", 2 - delta(k, 0)),
    claim(total(Abs(i - 1)), "=", total(i - 1)),
    claim(sqrt(u * (u + 1) * c), "=", sqrt(u) * sqrt(u + 1) * sqrt(c)),
]

OUTSIDE = [
    # Branches of the logarithm.
    claim(log(exp(c)), "=", c),
    claim(log(exp(c)), "=", c, Eq(exp(c), p)),
    claim(exp(c / 2), "=", 1, Eq(exp(c), 1)),
    claim(sqrt(exp(c)), "=", exp(c / 2)),
    claim(Abs(exp(c / 2), evaluate=False), "=", exp(c / 2), Eq(exp(c), p)),
    claim(sqrt(c**2), "=", Abs(c)),
    claim(log(c**2), "=", 2 * log(c)),
    claim(log(sqrt(x) * sqrt(y)), "=", log(x * y) / 2),
    claim(log(x ** (5 * THIRD)), "=", 5 * log(x) / 3),
    claim(log((x - 1) ** (5 * THIRD)), "=", 5 * log(x - 1) / 3),
    claim((x * sqrt(y)) ** m, "=", x**m * y**m),
    claim(exp(log(p) / (1 + q)), "=", p),
    claim(exp(I * x), ">", 0),
    claim(I * x + 1, ">", I * x),
    claim(log(x) ** 2, ">=", 0),
    claim(sqrt(x) ** 3 * sqrt(x + 1), ">=", 0),
    claim(Abs(total(c * A[i]) ** 2), "=", total(c * A[i]) ** 2),
    claim(Abs(total(log(A[i])) ** 2), "=", total(log(A[i])) ** 2),
    claim(sp.Mul(x + 1, x + 1, evaluate=False), "=", x + 1),
    claim(x**a, "=", 1, Eq(x, 0), a < 0),
    # Signs.
    claim(x**2 + x * y, ">=", 0),
    claim(x**2 + x + x * y**2 / (1 + y**2), ">", 0),
    claim(total(Piecewise((5, Eq(A[i], 0)), (2, True))), "=", 2 * m),
    claim(D(total(A[i]) + Sum(A[i], (i, 0, m)), A[k]), "=", 2),
    claim(sp.sign(u), "=", 1),
    claim(Piecewise((1, (x > 0) & (y > 0)), (0, True)), "=", Max(sp.sign(Max(x, y)), 0)),
    claim(exp(-x), ">", 1 - x),
    claim(exp(-x), ">=", 2 - x),
    claim(exp(-x), ">=", -x + exp(x)),
    claim(log(p), ">", 1 - 1 / p),
    claim(x**4 + x**3 + x**2 + 1 - 9 * x, ">", 0),
    claim(x**2 + x + 1 + 1 / x, ">", 0),
    claim(x * y, "=", 0, Eq(x * y * a, 0)),
    claim(x, "=", y, Eq(x * a, y * a)),
    claim(x, ">", 0, x * u >= 0),
    claim(Max(x, 1) / x, ">", 0),
    claim(x, "=", 0, Eq(x, exp(x) - 1 + y)),
    # Ranges that are empty, backwards, or not whole.
    claim(total(exp(A[i]), i, count), ">=", 1),
    claim(total(A[i] ** 2, i, count), ">=", 1),
    claim(total(A[i] ** 2, i, count) - 1, ">", 0),
    claim(total(exp(A[i]), i, count) + 1, ">", 1),
    claim(Sum(exp(A[i]), (i, 5, m)), ">=", 0),
    claim(Sum(Abs(i - 4), (i, 5, m)), "=", Sum(i - 4, (i, 5, m))),
    claim(Sum(delta(i, 3), (i, 5, m)), "=", 0),
    claim(total(1, i, m / 2), "=", m / 2),
    claim(Sum(1, (i, m / 2, m)), "=", m / 2 + 1),
    claim(total(A[i], i, m - 3), "=", 0, Eq(m, 1)),
    claim(total(delta(i, x)), "=", 1, x >= 1, x <= m),
    claim(Sum(delta(i, 2), (i, 3, m + 2)), "=", 1),
    claim(total(delta(i, m + 1)), "=", 1),
    claim(total(delta(i, k)), "=", 1, k <= m),
    claim(total(delta(i, k)), "=", 1, k >= 1),
    claim(Sum(Abs(i - 2), (i, -2, m)), "=", Sum(i - 2, (i, -2, m))),
    claim(total(Abs(i - 2)), "=", total(i - 2)),
    claim(total(1, i, sqrt(m)), "=", sqrt(m)),
    claim(total(i / (i + 1)), "=", m * (m + 1) / 2),
    claim(total(1 / (i + 1)), "=", m),
    claim(total(sqrt(i)), "=", total(i)),
    claim(partial_sums, "=", total(A[i]) * m),
    claim(partial_sums, "=", total(Sum(A[i], (j, 1, i)))),
    claim(total(B[i] * total(A[i, j], j, n)), "=", total(total(B[i] * A[i, j]), j, n) + 1),
    claim(Product(A[i] + exp(B[i]), (i, 1, m)), "=", exp(total(B[i]))),
    claim(Product(i - 1, (i, 1, m - 1)) * Product(A[i], (i, 2, m)), "=", 0),
    claim(Product(i - 1, (i, n + 1, m + n)), "=", 0, product(A[i]).subs(m, m + n) > total(1, i, n)),
    claim(product(1 + delta(i, 1)), "=", 1),
    claim(total(delta(i, 2), i, even), "=", 0),
    claim(total((1 + (-1) ** i) * 2**i, i, even), "=", 0),
    # Hypotheses, and whom they are about.
    claim(Abs(A[1, 1]), "=", A[1, 1], A[i] > 0),
    claim(Abs(B[1]), "=", B[1], A[i] > 0),
    claim(total(Abs(A[i])), "=", total(A[i]), A[m] > 0),
    claim(total(B[i] ** 2), "=", total(B[i]), among(B[i], 0, 1, 2)),
    claim(total(B[i] ** 2), "=", total(B[i]), Eq(B[i], 0) | Eq(A[i], 1)),
    claim(total(Piecewise((x, Eq(A[i], x)), (0, True))), "=", m * x),
    claim(x, "=", A[1], Eq(x * B[i], A[i] * B[i])),
    # Calculus.
    claim(D(A[k], k), "=", 0),
    claim(D(A[1, 1], A[1]), "=", 1),
    claim(D(Min(x, 3), x), "=", Piecewise((1, x < -3), (0, True))),
    claim(D(sp.conjugate(c), c), "=", 1),
    claim(sp.Subs(A[1] + B[1], A[1], 0), "=", 0),
    claim(Limit(sp.sign(x) + 1, x, 0), "=", 1),
    claim(Limit(sp.floor(x) / (1 + x), x, 0, "-"), "=", 0),
    claim(Limit(log(-1 + I * x), x, 0, "-"), "=", I * sp.pi),
    claim(Limit((x + 1) / x, x, 0), "=", 1),
    claim(Limit(exp(-u * x), x, sp.oo), "=", 0),
    claim(sp.Float(2) ** -2000 * x, "=", 0),
    # Sizes that must be refused.
    claim(sp.Pow(10**400, 90_000, evaluate=False), "=", 0),
    claim(sum(A[r] for r in range(400)) ** 2, "=", 0),
]


@pytest.mark.parametrize("example", INSIDE, ids=str)
def test_a_claim_within_a_rule_is_proved(example):
    assert is_proved(*example)


@pytest.mark.parametrize("example", OUTSIDE, ids=lambda example: str(example)[:80])
def test_a_claim_beyond_a_rule_is_not(example):
    assert not is_proved(*example)
