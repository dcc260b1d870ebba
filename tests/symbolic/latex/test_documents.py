"""Whole derivations, and what is written from them."""

from html.parser import HTMLParser
from pathlib import Path

import pytest

from lrcheck.symbolic import derivations, latex

DOCUMENTS = Path(__file__).with_name("documents")
# A file, its number of steps, and one slip in it.
SLIPS = {
    "theta.md": (
        14,
        r"\left[y_i\theta x^i-\log(1+e^{\theta",
        r"\left[y_i\theta x^i-\log(1+e^{-\theta",
    ),
    "softmax.md": (18, r"&= -y_i + y_i p_i", r"&= -y_i - y_i p_i"),
    "vectorised.md": (12, r"\frac{1}{m} X (A - Y)^T", r"X (A - Y)^T"),
    "ridge.tex": (8, r"\vb{y}\T X \vb{w} + \vb{y}", r"\vb{y}\T X \vb{w} - \vb{y}"),
    "likelihood.md": (15, r"\ln\frac{p_i}{1 - p_i}", r"\ln\frac{1 - p_i}{p_i}"),
    "network.md": (12, r"\left( W^{[2]T}", r"\left( W^{[2]}"),
    "regression.md": (10, r"\sum_{i=1}^m 2 (h", r"\sum_{i=1}^m (h"),
    "batchnorm.md": (8, r"\frac{2(x_i - \mu)}{m}", r"\frac{(x_i - \mu)}{m}"),
}


@pytest.mark.parametrize("name", SLIPS)
def test_every_step_is_proved(name):
    outcomes = latex.check(latex.read(DOCUMENTS / name))
    assert [o.verdict for o in outcomes if o.is_claim] == ["proved"] * SLIPS[name][0]


@pytest.mark.parametrize("name", SLIPS)
@pytest.mark.slow
def test_a_slip_is_refuted_at_its_line(tmp_path, name):
    _, right, wrong = SLIPS[name]
    before, found, after = (DOCUMENTS / name).read_text("utf-8").partition(right)
    assert found
    (tmp_path / name).write_text(before + wrong + after, "utf-8")
    outcomes = latex.check(latex.read(tmp_path / name))
    first = next(o for o in outcomes if o.is_claim and o.verdict != "proved")
    assert (first.step.line, first.verdict) == (before.count("\n") + 1, "refuted")


MIXED = r"""# A <b>title</b>

Let $u = x^2$, so $u' = 2x$. ![$x$ " onload="a()](a.png) <script>a()</script>

$$
\frac{du}{dx} = x + x \\ = 3x \quad \text{<img src=x onerror=a()>} \\ = \int x
$$
"""


@pytest.fixture
def mixed(tmp_path):
    (tmp_path / "mixed.md").write_text(MIXED)
    document = latex.read(tmp_path / "mixed.md")
    return document, list(latex.check(document))


def test_the_page_marks_each_step_and_keeps_the_authors_text_as_text(mixed):
    tags = []

    class Parser(HTMLParser):
        def handle_starttag(self, tag, attributes):
            tags.append((tag, dict(attributes)))

    Parser().feed(latex.to_html(*mixed))
    classes = [attributes.get("class", "").strip() for _, attributes in tags]
    marks = [name for name in classes if name.startswith(("row ", "verdict "))]
    assert marks == ["verdict proved", "row proved", "row refuted", "row unread"]
    assert not {tag for tag, _ in tags} & {"script", "img", "b"}
    assert not any(name.startswith("on") for _, attributes in tags for name in attributes)


def test_markdown_keeps_the_formulas_and_adds_the_verdicts(mixed):
    page = latex.to_markdown(*mixed)
    assert "$u' = 2x$ ✓" in page
    assert "**Line 6: refuted.**" in page
    assert "Proved 2 of 4 steps: 1 refuted, 1 unread." in page


def test_the_steps_as_blocks_get_the_same_verdicts(tmp_path, mixed):
    (tmp_path / "blocks.md").write_text(latex.to_blocks(*mixed), "utf-8")
    steps = derivations.read(tmp_path / "blocks.md").steps
    assert [derivations.check(step).verdict for step in steps] == ["proved", "proved", "refuted"]
