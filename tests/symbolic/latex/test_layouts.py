"""An equation's number, an item's number and invisible braces are told from the formula."""

import pytest

from lrcheck.symbolic.latex.text.layouts import braces, without_item, without_number
from lrcheck.symbolic.latex.text.tidying import tidy
from lrcheck.symbolic.latex.text.tokens import nest, tokenise


def readings(layouts, latex):
    def shown(tokens):
        return "".join(t.text or f"{{{shown(t.inside)}}}" for t in tokens)

    return list(dict.fromkeys(map(shown, layouts(tidy(nest(tokenise(latex)))))))


@pytest.mark.parametrize(
    ("latex", "due"),
    [
        ("x (2)", ["x", "x(2)"]),
        ("x (3.1a)", ["x", "x(3.1a)"]),
        ("x ... (2-1)", ["x"]),
        ("x --- (2)", ["x"]),
        ("x(2)", ["x(2)"]),
        ("x + (2)", ["x+(2)"]),
        ("(2)", ["(2)"]),
        (r"A (2{u} - 2{v})", ["A(2{u}-2{v})"]),
    ],
)
def test_a_number_at_the_end(latex, due):
    assert readings(without_number, latex) == due


@pytest.mark.parametrize(
    ("latex", "due"),
    [
        ("(1) x", ["x", "(1)x"]),
        ("2. x", ["x", "2.x"]),
        ("(ii) x", ["x", "(ii)x"]),
        ("(1)x", ["(1)x"]),
        ("(a) + x", ["(a)+x"]),
        (r"(2{u}) x", ["(2{u})x"]),
    ],
)
def test_a_number_at_the_start(latex, due):
    assert readings(without_item, latex) == due


@pytest.mark.parametrize(
    ("latex", "due"),
    [
        ("a {b + c}", ["a{b+c}", "ab+c"]),
        ("a {- b}", ["a-b", "a{-b}"]),
        ("e^{a + b}", ["e^{a+b}"]),
        ("{a + b}^2", ["{a+b}^2"]),
    ],
)
def test_braces(latex, due):
    assert readings(braces, latex) == due
