"""Habits of real authors. Each step is proved, and its twin with one slip is refuted."""

import pytest


def slope(above, below):
    return rf"\frac{{\partial {above}}}{{\partial {below}}}"


SHARE = r"\frac{e^{z_i}}{\sum_k e^{z_k}}"
STEPS = {
    "units that share their inputs": (
        "$u = a x$, $v = b x$ and $s = e^u / (e^u + e^v)$.",
        f"{slope('s', 'u')} = s (1 - s)",
        ("1 - s", "1 + s"),
    ),
    "a total and its terms under one letter": (
        r"$E_n = (w - t_n)^2$ and $E = \sum_n E_n$.",
        rf"{slope('E', 'w')} = 2 \sum_n (w - t_n)",
        ("2 \\sum", "\\sum"),
    ),
    "a name of two capitals": (
        r"$CE = -\log p$.",
        f"{slope('CE', 'p')} = -1 / p",
        ("-1", "1"),
    ),
    "a change of a weight": (
        rf"$E = w^2$ and $\Delta w = -\eta {slope('E', 'w')}$.",
        r"\Delta w = -2 \eta w",
        ("-2", "2"),
    ),
    "layers that k counts": (
        "$z^{(k+1)} = w^{(k+1)} e^{z^{(k)}}$.",
        f"{slope('z^{(k+1)}', 'w^{(k+1)}')} = e^{{z^{{(k)}}}}",
        ("= e", "= -e"),
    ),
    "a layer below the loss": (
        r"$z^l = w^l a^{l-1}$, $a^l = \tanh z^l$ and $C = (a^L - y)^2 + w$.",
        f"{slope('C', 'w^l')} = {slope('C', 'z^l')} a^{{l-1}}",
        ("} a^", "} 2 a^"),
    ),
    "a hypothesis that is never defined": (
        r"In logistic regression, $J = -\log h_\theta(x)$.",
        slope("J", r"\theta_j") + r" = (h_\theta(x) - 1) x_j",
        ("- 1", "+ 1"),
    ),
    "a capital for the parameter": (
        r"$f(x) = e^{2X}$.",
        "f'(x) = 2 f(x)",
        ("2 f", "3 f"),
    ),
    "a case that follows a definition": (
        f"$$p_i = {SHARE}$$\n\nif $i = j$:",
        f"{slope('p_i', 'z_j')} = p_i (1 - p_j)",
        ("1 - p", "1 + p"),
    ),
    "an output that is named by its use": (
        r"$$2 \log \frac{1}{1 + e^{-z}} = 2 \log a$$",
        f"{slope('a', 'z')} = a (1 - a)",
        ("1 - a", "1 + a"),
    ),
    "an error beside Kronecker's delta": (
        r"$\delta_i = u_i - \delta_{ic}$.",
        r"\sum_i \delta_i v_i = \sum_i u_i v_i - v_c + \frac{d}{du_c} 1",
        ("- v_c", "+ v_c"),
    ),
    "an intercept that is an entry": (
        r"$u = a_0 + \sum_{j=1}^k a_j x_j$ and $v = a_0 - \sum_{j=1}^k a_j x_j$.",
        r"\frac{d}{dt} (t u + t v) = 2 a_0",
        ("2 a", "3 a"),
    ),
    "a full stop for a product": (
        "",
        r"\frac{d}{dx} e^{-2x} = e^{-2x}.-2",
        (".-2", ".-3"),
    ),
    "a function in upright letters": (
        "",
        r"\frac{d}{dx} \text{tanh(x)} = 1 - \tanh^2 x",
        ("1 -", "1 +"),
    ),
    "escapes for Markdown": (
        "",
        r"\frac{d}{dx} \\{ e\^{2x} \\} = 2 \* e\^{2x}",
        ("2 \\*", "3 \\*"),
    ),
    "a slope that stays abstract": (
        "$u = w x$, $v = c f(u)$ and $L = f(v)$.",
        f"{slope('L', 'w')} = f'(v) c f'(u) x",
        ("f'(u)", "f'(v)"),
    ),
}
SLOW = {"a slope that stays abstract", "a full stop for a product"}


@pytest.mark.parametrize(
    "name", [pytest.param(name, marks=[pytest.mark.slow] * (name in SLOW)) for name in STEPS]
)
def test_a_step_is_proved_and_its_twin_is_refuted(verdicts, name):
    before, step, (right, wrong) = STEPS[name]
    assert verdicts(f"{before}\n\n$$\n{step}\n$$\n") == ["proved"]
    assert right in step
    assert verdicts(f"{before}\n\n$$\n{step.replace(right, wrong)}\n$$\n") == ["refuted"]


@pytest.mark.parametrize(
    ("opening", "closing"),
    [
        ("{{< katex display >}}", "{{< /katex >}}"),
        ("{% math %}", "{% endmath %}"),
        (r"\begin{align\*}", r"\end{align\*}"),
    ],
)
def test_a_site_generator_marks_maths_in_its_own_way(outcomes, opening, closing):
    found = outcomes(f"{opening}\n(x + 1)^2 = x^2 + 2x + 1\n= 1 + x^2 - 2x\n{closing}\n")
    assert [(o.step.line, o.verdict) for o in found] == [(2, "proved"), (3, "refuted")]


def test_a_lone_bracket_is_named_and_spoils_no_other_row(outcomes):
    first, second, third = outcomes(r"$$2x + 2 = 2(x + 1 \\ = 2 + 2x \\ = 2 - 2x$$")
    assert first.explanation == "Assuming that the lone bracket in line 1 is a misprint."
    assert [o.verdict for o in (first, second, third)] == ["proved", "proved", "refuted"]


def test_a_chain_goes_on_from_the_subject_of_its_sentence(outcomes):
    found = outcomes(r"We have $u + u = 2u$. $\frac{d}{dx} x^2$ is then $= 2x$.")
    assert [o.verdict for o in found] == ["proved", "proved"]


def test_a_derivative_by_the_wrong_unit_is_refuted(verdicts):
    model = "$u = a x$, $v = b x$, $s = e^u / (e^u + e^v)$ and $r = e^v / (e^u + e^v)$."
    product = "-e^u e^v / (e^u + e^v)^2"
    assert verdicts(f"{model} $${slope('s', 'v')} = {product}$$") == ["proved"]
    assert verdicts(f"{model} $${slope('s', 'r')} = {product}$$") == ["refuted"]


def test_a_bare_chain_rule_with_the_wrong_head_is_refuted(verdicts):
    factors = f"{slope('L', 'a')} {slope('a', 'z')} {slope('z', 'b')}"
    assert verdicts(f"$${slope('L', 'b')} = {factors}$$") == ["proved"]
    assert verdicts(f"$${slope('a', 'b')} = {factors}$$") == ["refuted"]


def test_two_slips_by_two_weights_are_both_blamed(verdicts):
    steps = f"$${slope('C', 'w_1')} = -w_2$$ $${slope('C', 'w_2')} = -w_1$$"
    assert verdicts(f"$C = w_1 w_2$. {steps}") == ["refuted", "refuted"]


def test_a_chain_that_undoes_its_slip_can_be_built_on(verdicts):
    chain = f"$${slope('a', 'z')} = -2z = 2z$$"
    later = f"$${slope('L', 'z')} = {slope('L', 'a')} \\cdot 2z$$"
    assert verdicts(f"$a = z^2$. {chain} {later}") == ["refuted", "unknown", "proved"]


@pytest.mark.parametrize(("sign", "verdict"), [("-", "proved"), ("+", "refuted")])
def test_the_sign_of_an_intercept(verdicts, sign, verdict):
    normal = r"Setting $$\sum_{i=1}^n y_i = na + b \sum_{i=1}^n x_i$$"
    assert verdicts(rf"{normal} $$a = \bar y {sign} b \bar x$$")[-1] == verdict


@pytest.mark.parametrize(("factor", "verdict"), [("2", "proved"), ("3", "refuted")])
def test_a_space_of_no_width_is_a_space(verdicts, factor, verdict):
    assert verdicts(f"$$\\frac{{d}}{{dx}} x^2 = {factor}x \u200b$$") == [verdict]


@pytest.mark.slow
def test_a_chain_rule_through_a_misprinted_layer_is_not_refuted(verdicts):
    text = r"""
The input of a unit is $z_j^l = \sum_j w_{jk}^l a_k^{l-1} + b_j^l$, and $a_k^l = g(z_k^l)$.
All at once, $\mathbf{z}^l = W \mathbf{z}^{l-1} + \mathbf{b}^l$.

$$\frac{\partial L}{\partial w_{jk}^l}
= \frac{\partial L}{\partial z_j^l} \frac{\partial z_j^l}{\partial w_{jk}^l}$$
"""
    assert verdicts(text)[-1] in ("proved", "unknown")
