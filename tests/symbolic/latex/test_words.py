"""What a document says only in words: that capitals are matrices, or that a weight is shared."""

import pytest


def slope(above, below):
    return rf"\frac{{\partial {above}}}{{\partial {below}}}"


@pytest.mark.parametrize(
    ("right", "wrong"),
    [
        ("A(B + C) = AB + AC", "A(B + C) = BA + CA"),
        ("(AB)^{-1} = B^{-1} A^{-1}", "(AB)^{-1} = A^{-1} B^{-1}"),
        ("A(x + x) = 2Ax", "A(x + x) = 2xA"),
        (
            f"{slope('(AB)', 't')} = {slope('A', 't')} B + A {slope('B', 't')}",
            f"{slope('(AB)', 't')} = B {slope('A', 't')} + A {slope('B', 't')}",
        ),
    ],
)
def test_matrices_do_not_commute(verdicts, right, wrong):
    assert verdicts(f"For matrices, $${right}$$") == ["proved"]
    assert verdicts(f"For matrices, $${wrong}$$") in (["refuted"], ["unknown"])


@pytest.mark.parametrize("step", ["AB = BA", "A(t) B(t) = B(t) A(t)", "e^{A + B} = e^A e^B"])
def test_capitals_commute_only_as_numbers(outcomes, verdicts, step):
    (outcome,) = outcomes(f"We have $${step}$$")
    assert outcome.verdict == "proved"
    assert outcome.explanation == "Assuming that A and B are numbers."
    assert verdicts(f"Für Matrizen gilt $${step}$$") == ["unknown"]


@pytest.mark.parametrize(
    ("model", "step"),
    [
        (
            "$u = w_1 x$, $v = w_2 u$ and $L = v^2$",
            f"{slope('L', 'w_1')} = {slope('L', 'v')} u + {slope('L', 'u')} x",
        ),
        (
            r"$z_i = w_i x_i$ and $L = \sum_i z_i^2$",
            rf"{slope('L', 'w_j')} = \sum_i {slope('L', 'z_i')} {slope('z_i', 'w_i')}",
        ),
        ("$h_2 = w h_1$ and $L = h_2^2 + h_3^2$", f"{slope('L', 'h_2')} = 2 h_2 + 2 h_3 w"),
    ],
)
def test_a_path_that_only_words_give_is_no_slip(verdicts, model, step):
    assert verdicts(f"One weight serves throughout: {model}. $${step}$$") == ["unknown"]


def test_a_wrong_path_is_still_a_slip(verdicts):
    model = r"$z_i = w_i^2 \sum_k w_k$ and $L = \sum_i z_i^2$"
    step = rf"{slope('L', 'w_j')} = \sum_i {slope('L', 'z_i')} {slope('z_i', 'w_i')}"
    assert verdicts(f"{model}. $${step}$$") == ["refuted"]
