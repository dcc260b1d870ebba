"""Whatever a file holds, reading it gives a derivation that renders, or a clear error."""

import operator
from fractions import Fraction

import sympy as sp
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from lrcheck.symbolic import Verdict
from lrcheck.symbolic.derivations import DerivationError, Outcome, to_html, to_markdown
from lrcheck.symbolic.derivations.names import BUILT_IN, KEYWORDS

fuzz = settings(
    max_examples=150,
    deadline=None,
    derandomize=True,
    database=None,
    suppress_health_check=list(HealthCheck),
)

PREAMBLE = (
    "size m; index i in 1..m; example k in 0..m; real t, x[i], A[i, k]; positive p; binary y; "
    "integer r; function f; let a = 2*t; let z[i] = x[i] + t; let g(u) = u*diff(u**2, u)"
)
LEAVES = ["0", "1", "2", "0.5", "1e3", "t", "p", "y", "m", "i", "k", "r", "a", "e", "x[i]", "z[i]"]
SHAPES = [
    *(f"({{}}) {sign} ({{}})" for sign in ("+", "-", "*", "/", "**")),
    *(
        f"{name}({{}})"
        for name in ("-", "exp", "log", "sqrt", "abs", "factorial", "f", "g", "sign")
    ),
    *(f"{name}({{}}, {{}})" for name in ("max", "kronecker", "diff", "sum", "prod", "dot")),
    *(f"diff({{}}, {name})" for name in ("t", "a", "x[i]", "z[1]")),
    *(f"{name}({{}}, t, {{}})" for name in ("at", "limit", "limit_above")),
    "limit({}, p, oo)",
    "at({}, m, {})",
    "sum({}, i)",
    "prod({}, (i, {}, {}))",
    "x[{}]",
    "A[{}, {}]",
    "dot(x, A[:, {}])",
    "({}) if ({}) > 0 else ({})",
]
WORDS = [
    *sorted(BUILT_IN),
    *KEYWORDS,
    *LEAVES,
    *"+-*/()[],:=<>.#^λ\n",
    "**",
    "..",
    "in",
    "if",
    "else",
]
LINES = [
    "```derivation",
    "```",
    "~~~",
    "```text",
    "```math",
    "1 = 1",
    "real x",
    "= 1",
    "$$",
    "# a",
    "",
]
OPERATORS = {"+": operator.add, "-": operator.sub, "*": operator.mul, "/": operator.truediv}
MARGINS = ["", "", "", "> ", "- ", "  ", "    ", "\t"]

formulas = st.recursive(
    st.sampled_from(LEAVES),
    lambda inner: st.builds(str.format, st.sampled_from(SHAPES), inner, inner, inner),
    max_leaves=10,
)
statements = st.builds(
    str.format,
    st.sampled_from(["{} = {}", "{} <= {}", "assume {} > {}", "assume {} = {}", "let c = {}"]),
    formulas,
    formulas,
)
soups = st.lists(st.sampled_from(WORDS), max_size=10).map(" ".join)
layouts = st.lists(st.tuples(st.sampled_from(MARGINS), st.sampled_from(LINES)).map("".join))


def reads_or_refuses(reader, text):
    try:
        derivation = reader(text)
    except DerivationError as error:
        problem = error.problem
    else:
        outcomes = [Outcome(step, Verdict.UNKNOWN) for step in derivation.steps]
        assert to_html(derivation, outcomes).count('class="row unknown"') == len(outcomes)
        assert to_markdown(derivation, outcomes).count(r"&& \text{?") == len(outcomes)
        return
    assert problem.isprintable()
    assert len(problem) < 400


@fuzz
@given(st.lists(statements | soups, min_size=1, max_size=2))
def test_any_statements(derive, lines):
    reads_or_refuses(derive, "; ".join([PREAMBLE, *lines, "1 = 1"]))


@fuzz
@given(st.text())
def test_any_text_in_a_block(derive, text):
    reads_or_refuses(derive, f"real x; {text}")


@fuzz
@given(st.binary() | layouts.map("\n".join))
def test_any_file(load, content):
    reads_or_refuses(load, content)


def _joined(left, sign, right):
    sign = "-" if sign == "/" and not right[1] else sign
    return f"({left[0]}){sign}({right[0]})", OPERATORS[sign](left[1], right[1])


@fuzz
@given(data=st.data())
def test_arithmetic_means_what_it_does_for_fractions(derive, data):
    x = Fraction(-7, 3)
    leaves = [("x", x), ("-x", -x), ("x**-2", x**-2), ("0.25", Fraction(1, 4)), ("3", Fraction(3))]
    text, value = data.draw(
        st.recursive(
            st.sampled_from(leaves),
            lambda inner: st.builds(_joined, inner, st.sampled_from("+-*/"), inner),
            max_leaves=8,
        )
    )
    (step,) = derive(f"real x; {text} = 0").steps
    assert step.lhs.subs(sp.Symbol("x", real=True), x).doit() == value
