"""A formula is printed as it was written, and so that it cannot be misread."""

import pytest

NAMES = (
    "size m; example i in 1..m; index j in 0..m; real a, b, c, lambda, y_hat, w1, dz, x[j, i], θ[j]"
)


@pytest.mark.parametrize(
    ("formula", "latex"),
    [
        ("b + a - a + 0*1", r"b + a - a + 0 \cdot 1"),
        ("(a + b) + (c)", "(a + b) + (c)"),
        ("a - (b - c)", "a - (b - c)"),
        ("a - -b", "a - (-b)"),
        ("a*-b", r"a\,(-b)"),
        ("-(a + b)", "-(a + b)"),
        ("(-a)**2", "(-a)^{2}"),
        ("-a**2", "-a^{2}"),
        ("(a**b)**c", "(a^{b})^{c}"),
        ("a**b**c", "a^{b^{c}}"),
        ("exp(a)**2", "(e^{a})^{2}"),
        ("(a/b)**2", r"\left( \frac{a}{b} \right)^{2}"),
        ("(a + b)/(2*c)", r"\frac{a + b}{2\,c}"),
        ("2*(1/2)", r"2 \cdot \frac{1}{2}"),
        ("a - -b/c", r"a - \left( -\frac{b}{c} \right)"),
        ("exp(a/b*c)", r"e^{(a/b)\,c}"),
        ("exp(a/(b*c))", r"e^{a/(b\,c)}"),
        ("factorial(m + 1)", "(m + 1)!"),
        ("1e-3 + 0.50", r"1 \times 10^{-3} + 0.50"),
        ("lambda + y_hat + w1 + dz", r"\lambda + \hat{y} + w_{1} + dz"),
        ("x[j, i]**2", "(x_{j}^{(i)})^{2}"),
        ("sigmoid(dot(θ, x[:, i]))", r"\sigma(\theta^{\top} x^{(i)})"),
        ("sum(a + b, i)", r"\sum\limits_{i=1}^{m} [ a + b ]"),
        ("sum(a, i)*b", r"\left( \sum\limits_{i=1}^{m} a \right)\,b"),
        ("diff(a, θ[j])", r"\frac{\partial a}{\partial \theta_{j}}"),
        ("diff(a*b, a, 2)", r"\frac{\partial^{2}}{\partial a^{2}}\,[ a\,b ]"),
        ("diff(exp(a), a)*b", r"\left( \frac{\partial}{\partial a}\,e^{a} \right)\,b"),
    ],
)
def test_typesetting(derive, formula, latex):
    (block,) = derive(f"{NAMES}; 0 = {formula}").blocks
    assert block.rows[-1].right == f"= {latex}"


def test_an_assumption_on_entries_says_how_far_it_reaches(derive):
    (block,) = derive(f"{NAMES}; assume θ[j] > 0; 0 = 0").blocks
    assert block.rows[-2].right == r"\theta_{j} > 0\ \text{for every } j"
