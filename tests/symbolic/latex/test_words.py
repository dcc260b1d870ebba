"""What a document says only in words: that capitals are matrices, or that a weight is shared."""

import pytest


def slope(above, below):
    return rf"\frac{{\partial {above}}}{{\partial {below}}}"


@pytest.mark.slow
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


@pytest.mark.slow
@pytest.mark.parametrize("step", ["AB = BA", "A(t) B(t) = B(t) A(t)", "e^{A + B} = e^A e^B"])
def test_capitals_commute_only_as_numbers(outcomes, verdicts, step):
    (outcome,) = outcomes(f"We have $${step}$$")
    assert outcome.verdict == "proved"
    assert outcome.explanation == "Assuming that A and B are numbers."
    assert verdicts(f"Für Matrizen gilt $${step}$$") == ["unknown"]


@pytest.mark.slow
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


@pytest.mark.slow
def test_a_wrong_path_is_still_a_slip(verdicts):
    model = r"$z_i = w_i^2 \sum_k w_k$ and $L = \sum_i z_i^2$"
    step = rf"{slope('L', 'w_j')} = \sum_i {slope('L', 'z_i')} {slope('z_i', 'w_i')}"
    assert verdicts(f"{model}. $${step}$$") == ["refuted"]


@pytest.mark.parametrize(
    "text",
    [
        pytest.param(
            r"$$u_a = 2 v_j \delta_{ja} + 1 = 2 v_a + 1$$", id="a repeated index is summed over"
        ),
        pytest.param(
            r"$$\frac{d}{d u_o} (u_o^2 + \sum_k u_k^3) = 2 u_o$$", id="o is none of the k"
        ),
        pytest.param(
            rf"$S = \sum_i (w - y_i)^2$. $${slope('S', 'w')} = 2 \sum_i (w - y_i)"
            r"= \sum_i (y_i - w) = 0$$",
            id="a chain that is set to 0 drops a constant",
        ),
        pytest.param(
            rf"$z_i = w x_i$. $${slope('L', 'w')} = \frac1m \sum_i {slope('L', 'z_i')} x_i$$",
            id="one letter for the cost and the loss",
        ),
        pytest.param(
            rf"$L = (a - y)^2$. Mit L2 gilt nun: $${slope('L', 'a')} = 2(a - y) + e^a$$",
            id="words add a term",
        ),
        pytest.param(r"$$e^z y^2 + z = z + e^z y^2 = z + e^z$$", id="a label is -1 or 1"),
        pytest.param("$$3y - 1 = 0.123 x$$\n$$y = 0.041 x + 0.333$$", id="a rounded solution"),
        pytest.param(rf"$u = w x$. $${slope('u', 'x')} = -2$$", id="values from a picture"),
        pytest.param(rf"$Y = X W^T$. $${slope('Y', 'X')} = W$$", id="a matrix by a matrix"),
    ],
)
def test_what_an_author_may_mean_is_neither_refuted_nor_proved(verdicts, text):
    found = verdicts(text)
    assert "unknown" in found
    assert "refuted" not in found


def test_a_slope_that_is_set_to_zero_keeps_its_sign(verdicts):
    text = rf"$S = \sum_i (w - y_i)^2$. $${slope('S', 'w')} = 2 \sum_i (y_i - w) = 0$$"
    assert verdicts(text)[0] == "refuted"


def test_a_right_solution_is_not_blamed_for_a_wrong_slope(verdicts):
    text = rf"$S = (2w - y)^2$. $${slope('S', 'w')} = 4 (2w + y) = 0$$" + "\n$$w = y / 2$$"
    assert verdicts(text) == ["refuted", "condition", "unknown"]


@pytest.mark.parametrize(("result", "verdict"), [("A - Y", "proved"), ("A + Y", "refuted")])
def test_capitals_that_act_entry_by_entry_commute(verdicts, result, verdict):
    step = f"(1 - Y) A - Y (1 - A) = A - YA - Y + AY = {result}"
    assert verdicts(f"In matrix form, $${step}$$") == ["proved", verdict]
