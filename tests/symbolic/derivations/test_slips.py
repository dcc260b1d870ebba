"""A refuted step says what its slip is, and only if the mended step is proved."""

import pytest

from lrcheck.symbolic.derivations import check, diagnose
from lrcheck.symbolic.derivations.terms import parse, unparse
from tests.symbolic.derivations.test_arrays import LAYERS, LOGISTIC, NAMES

ENTRIES = (
    "size m, n; example i in 1..m; index j, k in 1..n; real w[j], x[j, i], y[i]; "
    "let z[i] = dot(w, x[:, i]); let a[i] = sigmoid(z[i]); "
    "let J = sum(softplus(z[i]) - y[i]*z[i], i)/m"
)
CLASSES = (
    "size n; index j, k in 1..n; real z[k], y[k]; let p[j] = exp(z[j])/sum(exp(z[k]), k); "
    "let L = -sum(y[k]*log(p[k]), k)"
)


@pytest.mark.parametrize(
    ("block", "kind", "mended"),
    [
        ("real z; log(sigmoid(z)) = log(1 + exp(-z))", "sign", "-log(1 + exp(-z))"),
        ("real z; log(sigmoid(z)) = -log(1 + exp(z))", "sign", "-log(1 + exp(-z))"),
        ("real x; diff(x**3, x) = x**2", "factor", "3*x**2"),
        ("real z; diff(tanh(z), z) = 1 - tanh(z)", "factor", "1 - tanh(z)**2"),
        (f"{LOGISTIC}; diff(J, w) = X @ (Y - P).T/m", "sign", "-X @ (Y - P).T/m"),
        (f"{LOGISTIC}; diff(J, w) = X @ dZ.T", "factor", "X @ dZ.T/m"),
        (f"{LOGISTIC}; diff(J, w) = X @ dZ.T/n", "factor", "X @ dZ.T/m"),
        (f"{LOGISTIC}; diff(J, b) = dZ/m", "sum", "sum(dZ/m)"),
        (f"{LOGISTIC}; diff(J, w) = X @ (Z - Y).T/m", "name", "X @ (P - Y).T/m"),
        (f"{LAYERS}; diff(J, b1) = dZ1/m", "sum", "sum(dZ1/m, axis=1, keepdims=True)"),
        (f"{NAMES}; diff(trace(A @ B), A) = B", "transpose", "B.T"),
        (f"{NAMES}; (A @ B).T = A.T @ B.T", "product", "B.T @ A.T"),
        (f"{NAMES}; diff(sum(A**2*B), A) = 2*A @ B", "product", "2*A*B"),
        (
            f"{ENTRIES}; diff(J, w[j]) = (a[i] - y[i])*x[j, i]/m",
            "sum",
            "sum((a[i] - y[i])*x[j, i]/m, i)",
        ),
        (
            f"{ENTRIES}; diff(J, w[j]) = mean((a[i] - y[i])*x[k, i], i)",
            "index",
            "mean((a[i] - y[i])*x[j, i], i)",
        ),
        (
            f"{CLASSES}; diff(p[j], z[k]) = kronecker(j, k)*p[j] - p[j]*p[j]",
            "index",
            "kronecker(j, k)*p[j] - p[k]*p[j]",
        ),
        (f"{CLASSES}; diff(L, z[k]) = p[k] - y[k]", "hypothesis", "sum(y) = 1"),
        (f"{CLASSES}; diff(p[j], z[k]) = -p[j]*p[k]", "hypothesis", "j != k"),
        (f"{NAMES}; diff(v @ A @ v, v) = 2*A @ v", "hypothesis", "A = A.T"),
        ("real x; log(x**2) = 2*log(x)", "hypothesis", "x > 0"),
    ],
    ids=lambda text: text[-40:],
)
def test_the_slip_is_named_and_its_mend_is_proved(
    derive, verdicts, monkeypatch, block, kind, mended
):
    monkeypatch.setattr("lrcheck.symbolic.derivations.slips.PROOF_SECONDS", 10)
    (step,) = derive(block).steps
    slip = diagnose(step, seconds=60)
    assert (slip.kind, slip.hypothesis or slip.right) == (kind, mended)
    assumed = [f"assume {slip.hypothesis}"] * bool(slip.hypothesis)
    lines = [*block.split("; ")[:-1], *assumed, f"{slip.left} = {slip.right}"]
    assert verdicts("; ".join(lines)) == ["proved"]


def test_the_slip_comes_before_the_counterexample(derive):
    (step,) = derive("real x, y; (x - y)**2 = x**2 + 2*x*y + y**2").steps
    assert check(step).explanation.startswith(
        "A sign is wrong: the step holds with `x**2 - 2*x*y` in place of `x**2 + 2*x*y`. At x = "
    )
    assert check(step, diagnose=False).explanation.startswith("At x = ")


@pytest.mark.parametrize(
    "block",
    [
        "real x, y; exp(x + y) = exp(x) + exp(y) + 7",
        "real x, y; x*y + 1 = x*x*y",
        "real x; 2*x = x + x; = x - 1/3",
    ],
)
def test_no_slip_is_made_up(derive, block):
    outcome = check(derive(block).steps[-1])
    assert (outcome.verdict, outcome.slip) == ("refuted", None)


def test_the_left_side_is_blamed_only_where_a_chain_starts(derive):
    alone, _, chained = derive(
        "real x; 2*x + 5 = x + x - 3 - 2; 5 + 2*x = 2*x + 5; = x + x - 3 - 2"
    ).steps
    assert diagnose(alone).left == "2*x - 5"
    assert diagnose(chained) is None


@pytest.mark.parametrize(
    "text",
    [
        "-(a - b)**-c**2/(d*e) - (f - g)",
        "(A @ B).T @ inv(C)[j, :]*(-x)**2",
        "sum(A, axis=-1, keepdims=True) + sum(x[k], (k, 1, n))",
        "(a if a > 0 else 0) + 1",
    ],
)
def test_a_formula_is_written_back_as_it_was_read(text):
    assert unparse(parse(text)) == text
