"""Fifty identities from machine-learning derivations, each with a subtly false twin.

The labels are model-labelled. No claim has hypotheses, so sympy's `.equals` can be asked too.
"""

from sympy import (
    Abs,
    Derivative,
    IndexedBase,
    KroneckerDelta,
    Max,
    Min,
    Piecewise,
    Product,
    Rational,
    Sum,
    Symbol,
    atanh,
    binomial,
    cosh,
    erf,
    exp,
    factorial,
    gamma,
    log,
    loggamma,
    pi,
    sign,
    sqrt,
    symbols,
    tanh,
)

z, u, v, y, mu, b = symbols("z u v y mu b", real=True)
s, t, lam = symbols("s t lambda", positive=True)
m, n = symbols("m n", integer=True, positive=True)
i, j = symbols("i j", integer=True)
k = Symbol("k", integer=True, nonnegative=True)
x, w, c = (IndexedBase(name, real=True) for name in "xwc")
r = IndexedBase("r", positive=True)
TINY = Rational(1, 10**30)


def sig(z):
    return 1 / (1 + exp(-z))


def soft(z):
    return log(1 + exp(z))


def total(term):
    return Sum(term, (i, 1, m))


def gauss(z, mean, deviation):
    return exp(-((z - mean) ** 2) / (2 * deviation**2)) / (deviation * sqrt(2 * pi))


D = Derivative
loss = -y * log(sig(z)) - (1 - y) * log(1 - sig(z))
logit = Sum(w[j] * x[j, i], (j, 1, n))
three = exp(z) + exp(u) + exp(v)
partition = Sum(exp(x[j]), (j, 1, m))
mean = Sum(x[j], (j, 1, m)) / m
cdf = (1 + erf(z / sqrt(2))) / 2
huber = Piecewise((z**2 / 2, Abs(z) <= t), (t * (Abs(z) - t / 2), True))

# name: (left side, true right side, false right side)
TWINS = {
    "sigmoid mirror": (sig(-z), 1 - sig(z), 1 - sig(z) + TINY),
    "sigmoid slope": (D(sig(z), z), sig(z) * (1 - sig(z)), sig(z) * (1 - sig(-z))),
    "sigmoid curvature": (
        D(sig(z), z, 2),
        sig(z) * sig(-z) * (1 - 2 * sig(z)),
        sig(z) * sig(-z) * (2 * sig(z) - 1),
    ),
    "logit": (log(sig(z) / (1 - sig(z))), z, Abs(z)),
    "tanh by sigmoid": (tanh(z), 2 * sig(2 * z) - 1, 2 * sig(z) - 1),
    "sigmoid by tanh": (sig(z), (1 + tanh(z / 2)) / 2, (1 + tanh(z / 2 + TINY)) / 2),
    "tanh slope": (D(tanh(z), z), 1 - tanh(z) ** 2, 1 / cosh(z)),
    "inverse tanh": (atanh(2 * sig(z) - 1), z / 2, z),
    "log cosh": (
        log(cosh(z)),
        Abs(z) + soft(-2 * Abs(z)) - log(2),
        z + soft(-2 * Abs(z)) - log(2),
    ),
    "softplus mirror": (soft(z) - soft(-z), z, Min(z, 700)),
    "stable softplus": (soft(z), Max(z, 0) + soft(-Abs(z)), Max(z, 0) + soft(-z)),
    "softplus cut-off": (
        soft(z),
        Piecewise((z + soft(-z), z > 30), (soft(z), True)),
        Piecewise((z, z > 30), (soft(z), True)),
    ),
    "softplus inverse": (soft(log(exp(t) - 1)), t, t + exp(-1000)),
    "log of one minus sigmoid": (log(1 - sig(z)), -z - soft(-z), z - soft(-z)),
    "cross-entropy": (loss, soft(z) - y * z, soft(-z) - y * z),
    "cross-entropy slope": (D(loss, z), sig(z) - y, sig(z) - y**2),
    "Bernoulli": (log(sig(z) ** y * sig(-z) ** (1 - y)), y * z - soft(z), y * z - soft(y * z)),
    "swish slope": (
        D(z * sig(z), z),
        z * sig(z) + sig(z) * (1 - z * sig(z)),
        z * sig(z) + sig(z) * (1 - sig(z)),
    ),
    "GELU slope": (D(z * cdf, z), cdf + z * gauss(z, 0, 1), cdf + z * exp(-(z**2) / 2) * 0.39894),
    "log-sum-exp shift": (log(three), b + log(three * exp(-b)), b + log(three - b)),
    "stable log-sum-exp": (
        log(exp(u) + exp(v)),
        Max(u, v) + soft(-Abs(u - v)),
        Max(u, v) + soft(v - u),
    ),
    "softmax of two": (exp(u) / (exp(u) + exp(v)), sig(u - v), sig(u) * sig(-v)),
    "softmax slope": (D(exp(z) / three, u), -exp(z + u) / three**2, -exp(z * u) / three**2),
    "max by abs": (Max(u, v), (u + v + Abs(u - v)) / 2, (Abs(u + v) + Abs(u - v)) / 2),
    "leaky ReLU": (Max(z, z / 10), Max(z, 0) + Min(z, 0) / 10, Max(z, 0) - Min(z, 0) / 10),
    "clip": (Min(Max(z, -t), t), (Abs(z + t) - Abs(z - t)) / 2, z),
    "Huber": (
        huber,
        z**2 / 2 - Max(Abs(z) - t, 0) ** 2 / 2,
        z**2 / 2 - Max(z - t, 0) ** 2 / 2,
    ),
    "sign": (
        sign(z),
        Piecewise((1, z > 0), (-1, z < 0), (0, True)),
        Piecewise((1, z >= 0), (-1, True)),
    ),
    "log of a square": (log(z**2), 2 * log(Abs(z)), 2 * log(z)),
    "root of a square": (sqrt(u**2 - 2 * u * v + v**2), Abs(u - v), u - v),
    "norm scaling": (sqrt(b**2 * u**2 + b**2 * t), Abs(b) * sqrt(u**2 + t), b * sqrt(u**2 + t)),
    "Gaussian log-density": (
        log(gauss(z, mu, s)),
        -((z - mu) ** 2) / (2 * s**2) - log(2 * pi * s**2) / 2,
        -((z - mu) ** 2) / (2 * s**2) - log(2 * pi * s) / 2,
    ),
    "Gaussian score": (
        D(log(gauss(z, mu, s)), s),
        (z - mu) ** 2 / s**3 - 1 / s,
        (z - mu) ** 2 / s**3 - 1 / s**2,
    ),
    "Gaussian product": (
        gauss(z, u, s) * gauss(z, v, s),
        gauss(u, v, sqrt(2) * s) * gauss(z, (u + v) / 2, s / sqrt(2)),
        gauss(u, v, 2 * s) * gauss(z, (u + v) / 2, s / 2),
    ),
    "Poisson log-mass": (
        log(lam**k * exp(-lam) / factorial(k)),
        k * log(lam) - lam - loggamma(k + 1),
        k * log(lam) - lam - loggamma(k + 2),
    ),
    "gamma recurrence": (gamma(t + 2) / gamma(t), t * (t + 1), t * (t + 2)),
    "binomial": (
        binomial(n + k, k),
        factorial(n + k) / (factorial(n) * factorial(k)),
        factorial(n + k) / (factorial(n) * factorial(k) ** 2),
    ),
    "variance": (
        total((x[i] - mean) ** 2) / m,
        total(x[i] ** 2) / m - mean**2,
        total(x[i] ** 2) / m - total(x[i] * c[i]) / m**2,
    ),
    "constant in a sum": (total(x[i] + b), total(x[i]) + m * b, total(x[i]) + Min(m, 20) * b),
    "square of a sum": (
        total(x[i]) ** 2,
        total(Sum(x[i] * x[j], (j, 1, m))),
        total(x[i] ** 2),
    ),
    "swapped sums": (
        total(c[i] * logit),
        Sum(w[j] * total(c[i] * x[j, i]), (j, 1, n)),
        Sum(w[j] * total(c[i] * x[i, j]), (j, 1, n)),
    ),
    "first term": (Sum(x[i], (i, 0, m)), x[0] + total(x[i]), x[0] + Sum(x[i], (i, 1, m - 1))),
    "sum of squares": (total(i**2), m * (m + 1) * (2 * m + 1) / 6, (3 * m**2 - m) / 2 - m + 1),
    "delta": (total(KroneckerDelta(i, m) * x[i]), x[m], x[1]),
    "logistic gradient": (
        D(total(soft(logit) - c[i] * logit) / m, w[1]),
        total((sig(logit) - c[i]) * x[1, i]) / m,
        total((sig(logit) - c[i]) * x[1, i]) / n,
    ),
    "outside the range": (D(total(w[i] * x[i]), w[m + 1]), 0 * z, x[m + 1]),
    "log-sum-exp slope": (D(log(partition), x[1]), exp(x[1]) / partition, exp(x[1]) / total(x[i])),
    "softmax total": (total(exp(x[i]) / partition), 1 + 0 * z, 1 / m),
    "log of a product": (
        log(Product(lam * exp(-lam * r[i]), (i, 1, m))),
        m * log(lam) - lam * total(r[i]),
        log(lam) - lam * total(r[i]),
    ),
    "L1 by hinges": (
        total(Abs(x[i])),
        total(Max(x[i], 0)) + total(Max(-x[i], 0)),
        Abs(total(x[i])),
    ),
}

TRUE = {name: (lhs, true) for name, (lhs, true, _) in TWINS.items()}
FALSE = {name: (lhs, false) for name, (lhs, _, false) in TWINS.items()}
