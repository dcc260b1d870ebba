"""Claims that are true and claims that are false, one or more for each rule of the prover."""

import re
from typing import NamedTuple

import sympy as sp
from sympy import Abs, Eq, Limit, Max, Min, Ne, Piecewise, Product, Sum, exp, log, oo, sqrt
from sympy import Derivative as D
from sympy import KroneckerDelta as delta

from lrcheck.symbolic import sigmoid, softplus

x, y, z, a, b = sp.symbols("x y z a b", real=True)
p, q = sp.symbols("p q", positive=True)
u = sp.Symbol("u", nonnegative=True)
c, size = sp.symbols("c N")
m, n = sp.symbols("m n", integer=True, positive=True)
count = sp.Symbol("K", integer=True, nonnegative=True)
even = sp.Symbol("e", even=True, nonnegative=True)
i, j, k = sp.symbols("i j k", integer=True)
A, B, W = (sp.IndexedBase(name, real=True) for name in "ABW")
R = sp.IndexedBase("R", positive=True)
f, g = sp.Function("f", real=True), sp.Function("g", real=True)
HALF = sp.S.Half


class Example(NamedTuple):
    lhs: sp.Expr
    rhs: sp.Expr
    relation: str = "="
    given: tuple = ()

    def __str__(self):
        text = f"{self.lhs} {self.relation} {self.rhs}"
        return re.sub(r"Dummy_\d+", "k", text)  # Its number differs between xdist's workers.


def total(term, index=i, high=m):
    return Sum(term, (index, 1, high))


def product(term):
    return Product(term, (i, 1, m))


def among(variable, *values):
    return sp.Contains(variable, sp.FiniteSet(*values))


def claim(lhs, relation, rhs, *given):
    return Example(sp.S(lhs), sp.S(rhs), relation, given)


mean = total(A[j], j) / m
variance = total((A[i] - mean) ** 2) / m
partition = total(exp(A[j]), j)
logit = total(W[j] * A[j, i], j, n)
curvature = total(sigmoid(B[i]) * A[j, i] * A[k, i])

TRUE = [
    claim(sp.sin(2 * c), "=", 2 * sp.sin(c) * sp.cos(c)),
    claim(D(sp.tan(x), x), "=", 1 + sp.tan(x) ** 2),
    claim(D(sp.atan(x), x), "=", 1 / (1 + x**2)),
    claim(D(sigmoid(c), c), "=", sigmoid(c) * sigmoid(-c)),
    claim(D(x**x, x), "=", x**x * (log(x) + 1)),
    claim(0.1 * x, "=", x / 10),
    claim((x * y) ** m, "=", x**m * y**m),
    claim(x**a * x**b, "=", x ** (a + b)),
    claim(12**x, "=", 2 ** (2 * x) * 3**x),
    claim(sqrt(2 + sqrt(3)), "=", (sqrt(6) + sqrt(2)) / 2),
    claim(1 / (sqrt(p + 1) + sqrt(p)), "=", sqrt(p + 1) - sqrt(p)),
    claim(sp.asinh(sp.sinh(x)), "=", x),
    claim(log(x + sqrt(x**2 + 1)), "=", -log(sqrt(x**2 + 1) - x)),
    claim(log(1 - exp(-p)), "=", log(1 - exp(-p / 2)) + log(1 + exp(-p / 2))),
    claim(exp(x / (1 + p)) * exp(p * x / (1 + p)), "=", exp(x)),
    claim(log(1 - sigmoid(1.03 * x)) - log(sigmoid(1.03 * x)), "=", -1.03 * x),
    claim(
        D(x * sigmoid(1.702 * x), x),
        "=",
        sigmoid(1.702 * x) * (1 + 1.702 * x * sigmoid(-1.702 * x)),
    ),
    claim(D(Max(x, 0), x), "=", sp.Heaviside(x)),
    claim(D(Min(x, 2 * x), x), "=", Piecewise((1, x > 0), (2, True))),
    claim(Max(x, y, z), "=", -Min(-x, -y, -z)),
    claim(Max(exp(x), exp(y)), "=", exp(Max(x, y))),
    claim(Max(log(p), 0), "=", log(Max(p, 1))),
    claim(Abs(x * y - x), "=", Abs(x) * Abs(y - 1)),
    claim(Max(c, 0) - Max(-c, 0), "=", c),
    claim(sp.gamma(c + 1), "=", c * sp.gamma(c)),
    claim(sp.gamma(m + HALF) / sp.gamma(m - HALF), "=", m - HALF),
    claim(sp.beta(p + 1, q), "=", sp.beta(p, q) * p / (p + q)),
    claim(sp.binomial(x, 2), "=", x * (x - 1) / 2),
    claim(Sum(k**2 * p**k * exp(-p) / sp.factorial(k), (k, 0, oo)), "=", p + p**2),
    claim(Sum(p**k / sp.factorial(k), (k, 1, oo)), "=", exp(p) - 1),
    claim(total(D(A[i] ** 2, A[k])), "=", 2 * A[k]),
    claim(D(f(x) * g(x), x), "=", D(f(x), x) * g(x) + f(x) * D(g(x), x)),
    claim(D(f(x, y), x, y), "=", D(f(x, y), y, x)),
    claim(sp.Subs(total(A[i]), A[1], 0), "=", total(A[i]) - A[1]),
    claim(sp.Subs(total(x * A[i]), x, A[i]), "=", A[i] * total(A[j], j)),
    claim(Limit(sigmoid(x), x, oo), "=", 1),
    claim(Limit(softplus(-p * x), x, oo), "=", 0),
    claim(Limit((f(x + y) - 2 * f(x) + f(x - y)) / y**2, y, 0), "=", D(f(x), x, 2)),
    claim(Sum(A[c] + 1, (c, 1, size)), "=", total(A[i], i, size) + size),
    claim(total(A[i + 1] - A[i]), "=", A[m + 1] - A[1]),
    claim(Sum(A[i + 1], (i, 0, m - 1)), "=", total(A[m + 1 - i])),
    claim(
        D(total(softplus(x * A[i]) - B[i] * log(sigmoid(x * A[i])), i, 25) / 25, x),
        "=",
        sum(A[r] * (sigmoid(x * A[r]) * (1 + B[r]) - B[r]) for r in range(1, 26)) / 25,
    ),
    claim(total(i**3), "=", total(i) ** 2),
    claim(total((1 - p) * p ** (i - 1)), "=", 1 - p**m),
    claim(total(A[i], i, m + n), "=", total(A[i]) + Sum(A[i], (i, m + 1, m + n))),
    claim(total(A[i], i, 1000), "=", total(A[i] + 1, i, 1000) - 1000),
    claim(total(sigmoid(A[i])) + total(sigmoid(-A[i])), "=", m),
    claim(total(Max(A[i], 0) + softplus(-Abs(A[i]))), "=", total(softplus(A[i]))),
    claim(total(Piecewise((A[i], A[i] > 0), (-A[i], True))), "=", total(Abs(A[i]))),
    claim(total(sp.sign(A[i]) * A[i]), "=", total(Abs(A[i]))),
    claim(total(total(A[i, j], j)), "=", total(total(A[j, i], j))),
    claim(total(total(delta(i, j) * A[i, j], j)), "=", total(A[i, i])),
    claim(total(delta(i, 1) + delta(i, m)), "=", 2),
    claim(total((A[i] - mean) ** 2 / (variance + p)), "=", m * variance / (variance + p)),
    claim(total(logit**2), "=", total(total(W[j] * W[k] * total(A[j, i] * A[k, i]), k, n), j, n)),
    claim(D(total(W[j] * A[j], j), W[j]), "=", A[j]),
    claim(D(product(R[i]), R[1]), "=", product(R[i]) / R[1]),
    claim(
        product(2 * x * A[i] ** 2 * exp(B[i])),
        "=",
        (2 * x) ** m * product(A[i]) ** 2 * exp(total(B[i])),
    ),
    claim(Product(A[i], (i, 1, m + 1)), "=", product(A[i]) * A[m + 1]),
    claim(product(i), "=", sp.factorial(m)),
    claim(log(a**y * (1 - a) ** (1 - y)), "=", y * log(a) + (1 - y) * log(1 - a), a > 0, a < 1),
    claim(softplus(z) - y * z, "=", softplus((1 - 2 * y) * z), among(y, 0, 1)),
    claim(total(B[i] ** 2), "=", m, among(B[i], -1, 1)),
    claim(total(2 ** B[i]), "=", m + total(B[i]), among(B[i], 0, 1)),
    claim(total(Abs(A[i] - 1)), "=", m - total(A[i]), A[i] < 1),
    claim(total(total(B[i, j], j, n)), "=", m, Eq(total(B[i, j], j, n), 1)),
    claim(log(a / (1 - a)), "=", z, Eq(a, sigmoid(z))),
    claim(
        D(-total(B[i] * log(exp(A[i]) / partition)), A[k]),
        "=",
        exp(A[k]) / partition - B[k],
        Eq(total(B[i]), 1),
    ),
    claim(sigmoid(x) * (1 - sigmoid(x)), "<=", HALF**2),
    claim(softplus(x), ">", Max(x, 0)),
    claim(softplus((x + y) / 2), "<=", (softplus(x) + softplus(y)) / 2),
    claim(exp(x), ">=", 1 + x),
    claim(log(p), "<=", p - 1),
    claim(x**2 - x + 1, ">", 0),
    claim((p + q) / 2, ">=", sqrt(p * q)),
    claim(Abs(x + y), "<=", Abs(x) + Abs(y)),
    claim(sigmoid(x), "<", sigmoid(y), x < y),
    claim(a * b, "<", 1, a > 0, a < 1, b > 0, b < 1),
    claim(n - j, ">=", 1, j < n),
    claim(log(3), ">", 1),
    claim(variance, ">=", 0),
    claim(total(Abs(A[i])), ">=", total(A[i])),
    claim(total(softplus(A[i]) - B[i] * A[i]), ">", 0, among(B[i], 0, 1)),
    claim(D(total(softplus(A[i] + x * B[i]) - W[i] * x), x, 2), ">=", 0),
    claim(total(total(W[j] * W[k] * curvature, k, n), j, n), ">=", 0),
    claim(log(partition), ">=", A[k], k >= 1, k <= m),
    claim(total(B[i] * (log(partition) - A[i])), ">=", 0, among(B[i], 0, 1)),
    claim(total(A[i] * B[i]) ** 2, "<=", total(A[i] ** 2) * total(B[i] ** 2)),
    claim(total(A[i] ** 2) / m, ">=", mean**2),
    claim(D(log(total(exp(A[i] + x * B[i]))), x, 2), ">=", 0),
    claim(total(R[i] * log(p / R[i])), "<=", total(p - R[i]), Eq(total(R[i]), 1)),
    claim(softplus(z) - y * z, ">", 0, y >= 0, y <= 1),
    claim(Abs(p * x + (1 - p) * y), "<=", p * Abs(x) + (1 - p) * Abs(y), p < 1),
    claim(sp.diff(log(product(exp(-((A[i] - x) ** 2) / 2))), x), "=", total(A[i] - x)),
    claim(sp.erf(x - y) + sp.erf(y - x), "=", 0),
    claim(x, "=", 49, Eq(sqrt(x), 7)),
    claim(exp(2 * x), "=", 9, Eq(exp(x), 3)),
    claim(total(Abs(A[i])), "=", total(A[i]), A[k] > 0, k >= 1, k <= m),
]

FALSE = [
    claim(0.333333333333 * x, "=", x / 3),
    claim(sp.Float(1 + HALF**99, precision=100) * x, "=", x),
    claim(x + sp.Rational(1, 10**200), "=", x),
    claim(sqrt(c**2), "=", c),
    claim(log(x * y), "=", log(x) + log(y)),
    claim(log(1 / x), "=", -log(x)),
    claim(log(-p) + log(-q), "=", log(p * q)),
    claim(sqrt(x) * sqrt(y), "=", sqrt(x * y)),
    claim(sqrt(1 / x), "=", 1 / sqrt(x)),
    claim((x**3) ** sp.Rational(1, 3), "=", x),
    claim((x * y) ** a, "=", x**a * y**a),
    claim((x**a) ** b, "=", x ** (a * b)),
    claim(log(exp(sp.I * x)), "=", sp.I * x),
    claim(sqrt(exp(2 * sp.I * x)), "=", exp(sp.I * x)),
    claim(sp.S.Zero**u, "=", 0),
    claim(sp.sign(x) ** 2, "=", 1),
    claim(sp.Heaviside(x), "=", Piecewise((1, x > 0), (0, True))),
    claim(Piecewise((0, Eq(x + 2 * y, 17)), (x, True)), "=", x),
    claim(Piecewise((0, (x > 100) & (x < 100.001)), (x, True)), "=", x),
    claim(Min(x, 10**50), "=", x),
    claim(Max(sigmoid(x), 1e-12), "=", sigmoid(x)),
    claim(sp.floor(x + y), "=", sp.floor(x) + sp.floor(y)),
    claim(sp.asin(sp.sin(x)), "=", x),
    claim(sp.binomial(k, j), "=", sp.binomial(k, k - j)),
    claim(D(f(x) * g(x), x), "=", D(f(x), x) * D(g(x), x)),
    claim(D(f(x, y), x), "=", D(f(x, y), y)),
    claim(Limit(sigmoid(x), x, -oo), "=", 1),
    claim(Limit(Abs(x) / x, x, 0, "-"), "=", 1),
    claim(D(total(W[j] * A[j], j), W[j]), "=", total(A[j], j)),
    claim(D(total(W[j] * A[j], j), W[0]), "=", A[0]),
    claim(D(total(W[j] * A[j], j), W[2]), "=", A[2]),
    claim(D(total(W[j] * A[j], j), W[k]), "=", A[k], k >= 1),
    claim(sp.Subs(total(x * A[i]), x, A[i]), "=", total(A[i] ** 2)),
    claim(total(delta(i, j) * A[i]), "=", A[j], j >= 0),
    claim(total(delta(i, j)), "=", 1),
    claim(total(delta(i, 1) * delta(i, m)), "=", 2 * delta(m, 1)),
    claim(total(Piecewise((A[i], i <= 30), (0, True))), "=", total(A[i])),
    claim(total(sp.sign(A[i]) ** 2), "=", m),
    claim(total(A[i] * total(B[j], j)), "=", m * total(A[i] * B[i])),
    claim(total(total(A[i, j] * A[j, i], j)), "=", total(total(A[i, j] ** 2, j))),
    claim(total(total(A[i, j], j, n)), "=", total(total(A[j, i], j, n))),
    claim(total(total(A[j], j, i)), "=", m * total(A[i])),
    claim(total(A[i], i, count), "=", total(A[i], i, count - 1) + A[count] + delta(count, 1)),
    claim(total(i * (-1) ** (i + 1), i, even), "=", even / 2),
    claim(total(1, i, sp.floor(p)), "=", p),
    claim(log(product(A[i])), "=", total(log(A[i]))),
    claim(product(sqrt(A[i])), "=", sqrt(product(A[i]))),
    claim(product(A[i] + B[i]), "=", product(A[i]) + product(B[i])),
    claim(total(B[i] ** 2), "=", total(B[i]), among(B[i], -1, 1)),
    claim(x * total(A[i], i, 3), "=", x * total(A[i], i, 2)),
    claim(total(B[i]), "=", m, among(B[i], 0, 1)),
    claim(total(Abs(A[i])), "=", total(A[i]), A[1] > 0),
    claim(Abs(A[1, 2]), "=", A[1, 2], A[i, i] > 0),
    claim(A[1], ">", B[2] + 1, A[i] > B[k]),
    claim(x, "=", 0, Eq(x * y, 0)),
    claim(x, "=", 1, Eq(x**2, 1)),
    claim(x * y, "=", 1, Eq(x * z, z * y)),
    claim(0, "=", 1, Eq(total(R[i]), 1), Ne(j, k), a > 5, a < 5.001, Eq(y**2, y)),
    claim(sigmoid(x) * (1 - sigmoid(x)), "<", HALF**2),
    claim(exp(x), ">", 1 + x),
    claim(log(p), "<", p - 1),
    claim(log(p), ">=", p - 1),
    claim(x**2, ">", 0),
    claim(x**2, "<", 10**40),
    claim(x**2 - 3 * x + 1, ">", 0),
    claim(-(x**2) + x - 1, ">", 0),
    claim(sqrt(p + 1), ">", p),
    claim(sqrt(x**2 + y**2), ">", x),
    claim(a * b, "<", 1, a < 1, b < 1),
    claim(1 / x, "<", 1 / y, x > y),
    claim(p, ">=", 1),
    claim(x - y, ">=", 1, x > y),
    claim(n - j, ">", 1, j < n),
    claim(m, ">", 1),
    claim(exp(sp.pi), "<", sp.pi**sp.E),
    claim(variance, ">", 0),
    claim(total(exp(A[i]), i, count), ">", 0),
    claim(total(Sum(1, (j, i, count)), i, count) + count, ">", 0),
    claim(total(A[i] ** 2), ">=", total(A[i])),
    claim(total(exp(A[i])), ">", m),
    claim(product(A[i]), ">=", 0),
    claim(total(softplus(A[i]) - B[i] * A[i]), ">", 0),
    claim(log(partition), ">=", A[k], k >= 1),
    claim(log(partition), ">=", A[k], k <= m),
    claim(log(partition), ">", A[k], k >= 1, k <= m),
    claim(total(A[i]), ">=", A[1]),
    claim(total(A[i]), ">=", A[1], total(A[i]) > 0),
    claim(total(A[i] * B[i]) ** 2, "<", total(A[i] ** 2) * total(B[i] ** 2)),
    claim(total(A[i] * B[i]) ** 2, "<=", total(A[i] ** 2) * total(B[i] ** 2) / m),
    claim(total(A[i] ** 2) / m, "<=", mean**2),
    claim(total(A[i] ** 2), ">=", total(A[i]) ** 2),
    claim(total(A[i] ** 2) * m, ">=", total(A[i]) ** 3),
    claim(log(p / 2), "<", p / 2 - 1),
    claim(softplus(z) - y * z, ">", 0, y >= 0),
    claim(softplus(z) - y * z, ">", 0, y <= 1),
    claim(1 - 5 * y + 5 * y**2, ">", 0, y >= 0, y <= 1),
    claim(Abs(p * x + (1 - p) * y), "<=", p * Abs(x) + (1 - p) * Abs(y)),
    claim(p, "=", 1, Eq(exp(p), 3)),
    claim(log((1 - p) ** 2), "=", 2 * log(1 - p)),
    claim(log(a / (1 - a)), "=", log(a) - log(1 - a), a > 1),
    claim(log(c**2), "=", 2 * log(c)),
    claim(x / 3.0, "=", x / 3 + 1e-9),
    claim(total(A[i]), "=", 0, Eq(A[k], 0), k >= 2),
    claim(Sum(A[i], (i, 1, 5)), "=", 0, Eq(A[k], 0), Ne(k, 3)),
]
