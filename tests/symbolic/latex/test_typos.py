"""One edit of the author's formula shows a typo, unless words may explain the step as it is."""

import pytest

NEURON = r"$z = wx + b$."
NETWORK = (
    r"$z_j = \sum_i w_{ij} a_i$, $a_j = z_j^2$, $z_k = \sum_j w_{jk} a_j$, $E = \sum_k z_k^2$."
)
SQUARES = r"$J = \frac1m \sum_{i=1}^m (w x_i)^2$."


def page(prose, *formulas):
    return "\n\n".join([prose, *(f"$$\n{formula}\n$$" for formula in formulas)])


def slope(above, below):
    return rf"\frac{{\partial {above}}}{{\partial {below}}}"


@pytest.mark.parametrize(
    ("before", "step", "slip", "cause"),
    [
        (
            "The input is $wx + b$.",
            f"{slope('L', 'b')} = {slope('L', 'z')} {slope('z', 'b')}",
            (slope("z", "b"), slope("z", "w")),
            "A name is wrong",
        ),
        (
            "",
            f"{slope('L', 'W^{[1]}')} = {slope('L', 'z^{[1]}')} {slope('z^{[1]}', 'W^{[1]}')}",
            (slope("z^{[1]}", "W^{[1]}"), slope("z^{[2]}", "W^{[1]}")),
            "An index is wrong",
        ),
        (
            r"$u_j = \sum_i w_{ij} x_i$.",
            f"{slope('u_j', 'w_{ij}')} = x_i",
            (r"\partial u_j", r"\partial u_k"),
            "`u[j]` in place of `u[k]`",
        ),
        (
            NETWORK,
            rf"{slope('E', 'z_j')} = 4 z_j \sum_k z_k w_{{jk}}",
            ("4 z_j", "4 z_k"),
            "`z[j]` in place of `z[k]`",
        ),
        (
            r"$p = \frac{e^{u_1 + u_2}}{1 + e^{u_1 + u_2}}$.",
            r"p = 1 - \frac{e^{u_1} e^{u_2}}{e^{u_1 + u_2} (1 + e^{u_1 + u_2})}",
            ("e^{u_1} e^{u_2}", "e^{v_1} e^{v_2}"),
            "`u` in place of `v`",
        ),
        (
            SQUARES,
            rf"{slope('J', 'w')} = \frac2m \sum_{{i=1}}^m w x_i^2",
            ("i=1", "i=0"),
            "A range is wrong",
        ),
        (
            SQUARES,
            rf"{slope('J', 'w')} = \frac2m \sum_{{i=1}}^m w x_i^2",
            ("^m", "^n"),
            "A range is wrong",
        ),
        (
            r"$u = c (x + x^2 + x^3)$.",
            rf"{slope('u', 'x')} = c (1 + 2x + 3x^2)",
            ("(1 + 2x + 3x^2)", r"\cdot 1 + 2x + 3x^2"),
            "Brackets are missing",
        ),
        (
            r"$Y = XW$.",
            f"{slope('L', 'X')} = {slope('L', 'Y')} W^T",
            ("W^T", "W"),
            "A transpose is wrong",
        ),
        (
            "",
            r"\|Xw\|^2 = w^T X^T X w = w^T X^T X w + 0",
            (r"2 = w^T X^T", r"2 = X^T w^T"),
            "A product is in the wrong order",
        ),
    ],
)
def test_a_typo_is_refuted_with_its_cause(outcomes, before, step, slip, cause):
    assert outcomes(page(before, step))[0].verdict == "proved"
    wrong = outcomes(page(before, step.replace(*slip)))[0]
    assert wrong.verdict == "refuted"
    assert cause in wrong.explanation


@pytest.mark.parametrize(
    "parts",
    [
        ("", f"{slope('L', 'w')} = {slope('L', 'p')} {slope('a', 'z')} {slope('z', 'w')}"),
        ("", slope("y", "u") + " = 1", f"{slope('L', 'w')} = {slope('L', 'y')} {slope('u', 'w')}"),
        (
            "",
            rf"\sum_k {slope('L', 'p_k')} {slope('p_k', 'z_i')}"
            f" = {slope('L', 'p_c')} {slope('p_c', 'z_i')}",
        ),
        (r"$J = (x - \mu)^2$. $\hat\mu - \mu$ is small.", slope("J", r"\mu") + r"= 2(\hat\mu - x)"),
        (r"$J = \sum_{i=1}^m w x_i$.", rf"{slope('J', 'w')} = \sum_{{i=1}}^n x_i"),
        ("$a - x$ is small.", "h = wx + b", "h = b + wa"),
        (r"$m = \frac1n \sum_{i=1}^n x_i$.", r"f(m) = \frac1n \sum_{i=1}^n f(x_i) = u"),
    ],
)
def test_a_letter_that_words_may_explain_is_no_typo(verdicts, parts):
    assert "refuted" not in verdicts(page(*parts))


def test_a_typo_that_only_the_next_step_shows_is_blamed_on_its_own_line(outcomes):
    chain = rf"{slope('L', 'w')} = (u + v)(u + b) - v^2 \\ = u^2 + 2uv"
    first, second = outcomes(page("", chain))
    assert (first.verdict, second.verdict) == ("refuted", "unknown")
    assert "the next step holds with `v` in place of `b`" in first.explanation


@pytest.mark.parametrize("typed", [r"\frac{\partial z}{w}", r"\frac{z}{\partial w}"])
def test_a_lone_partial_is_blamed_once(outcomes, typed):
    chain = f"{slope('z^2', 'w')} = 2z {typed} = z {typed} + zx"
    first, second = outcomes(page(NEURON, chain))
    assert (first.verdict, second.verdict) == ("refuted", "proved")
    assert first.explanation.endswith("it is no derivative. Mended, the step holds.")


@pytest.mark.parametrize(
    "step",
    [
        r"\frac{dz}{\partial w} = x",
        r"\frac{\partial z / \partial w}{x} = 1",
        r"\partial \log z = \frac{\partial z}{z}",
        r"v = w - \frac{\partial}{m} x = u",
    ],
)
def test_another_use_of_the_partial_is_no_slip(verdicts, step):
    assert "refuted" not in verdicts(page(NEURON, step))


def test_a_typo_in_a_solution_is_found_by_putting_it_in(outcomes):
    *_, last = outcomes(page("Solve", "X^T X w = X^T y", r"\hat w = (X^T X)^{-1} X y"))
    assert last.verdict == "refuted"
    assert "A transpose is wrong: it does with `X` transposed." in last.explanation
