"""A cause is named when its repair passes, and not otherwise."""

import numpy as np
import pytest

from tests.benchmarks.gradient_problems.checkers import report_of

RNG = np.random.default_rng(0)
SHAPES = {"W": (3, 3), "V": (2, 5), "b": (3,), "c": (3,)}
P = {name: RNG.normal(size=shape) for name, shape in SHAPES.items()}
SHIFTS = {name: RNG.normal(size=shape) for name, shape in SHAPES.items()}


def f(p):
    return sum(np.sin(p[name] + SHIFTS[name]).sum() for name in p)


def report_with(bug):
    def grad(p):
        right = {name: np.cos(p[name] + SHIFTS[name]) for name in p}
        return right | bug(right, p)

    return report_of(f, grad, P)


def times(factor):
    return lambda g, p: {name: factor * leaf for name, leaf in g.items()}


@pytest.mark.parametrize(
    ("bug", "cause"),
    [
        (times(-1), "the derivative has the wrong sign"),
        (times(2), "is 2 times the true one: a factor of 2 too many"),
        (times(0.5), "a missing factor of 2"),
        (times(209), "a sum over 209 items"),
        (times(-1 / 209), "a mean over 209 items where f takes their sum, and the sign is wrong"),
        (times(10 / 9), "n/(n-1) for n = 10"),
        (times(4 / 5), "(n-1)/n for n = 5"),
        (times(np.log(10)), "ln 10"),
        (lambda g, p: {"b": 3 * g["b"]}, "the derivative by x['b'] is 3 times"),
        (lambda g, p: {"W": g["W"].T}, "the derivative by x['W'] is transposed"),
        (lambda g, p: {"V": g["V"].T.reshape(2, 5)}, "x['V'] is transposed and then reshaped"),
        (lambda g, p: {"V": g["V"].reshape(5, 2).T}, "x['V'] is transposed and then reshaped"),
        (lambda g, p: {"b": g["c"], "c": g["b"]}, "by x['b'] and x['c'] are swapped"),
        (lambda g, p: {"b": g["b"][::-1]}, "by x['b'][0] and x['b'][2] are swapped"),
        (lambda g, p: {k: g[k] - 0.05 * p[k] for k in "VW"}, "x['W'] is missing a term 0.05 * x"),
        (
            lambda g, p: {k: g[k] + 3e-4 * p[k] for k in g},
            "derivative has an extra term 0.0003 * x",
        ),
    ],
)
def test_the_cause_is_named(bug, cause):
    report = report_with(bug)
    assert cause in report.cause
    assert "; or" not in report.cause


def test_an_unknown_factor_is_given_no_story():
    assert report_with(times(1.01)).cause == "the derivative is 1.01 times the true one"


@pytest.mark.parametrize(
    "bug",
    [
        times(0),
        lambda g, p: {"b": g["b"] + 0.1},
        lambda g, p: {"b": g["b"] * [1, 1.01, 1]},
        lambda g, p: {"b": 2 * g["b"], "c": 3 * g["c"]},
        lambda g, p: {"W": g["W"] * np.where(np.arange(9) == 4, 2.1, 2).reshape(3, 3)},
        lambda g, p: {"V": g["V"] - 0.1 * p["V"] ** 3},
    ],
)
def test_no_cause_is_invented(bug):
    report = report_with(bug)
    assert (report.verdict, report.cause) == ("mismatch", None)


def test_one_number_fits_any_story_so_a_second_point_must_agree():
    assert report_of(np.sin, lambda x: np.cos(x) + 0.3, 0.5).cause is None
    assert report_of(np.sin, 1.3 * np.cos(0.5), 0.5).cause is None
    assert "1.3 times" in report_of(np.sin, lambda x: 1.3 * np.cos(x), 0.5).cause
    assert "sign" in report_of(np.sin, -np.cos(0.5), 0.5).cause


def test_a_penalty_that_spares_the_intercept_is_recognised():
    report = report_of(lambda x: np.sin(x).sum() + x[1:] @ x[1:], np.cos, np.arange(1.0, 7))
    assert "missing a term 2 * x in all entries but [0]" in report.cause


def test_the_leaves_that_are_fine_are_listed():
    report = report_with(lambda g, p: {"b": -g["b"], "W": g["W"] + 1e-3})
    assert report.fine == ("['V']", "['c']")
    assert {entry.path[:5] for entry in report.worst} == {"['b']", "['W']"}
