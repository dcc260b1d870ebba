"""Ways of writing that networks, likelihoods and the softmax each have."""

import pytest

LAYER = r"$Z^{[2]} = W^{[2]} A^{[1]}$."
SAMPLE = (
    r"$p(y_i | \lambda) = \lambda e^{-\lambda y_i}$.",
    r"p(y | \lambda) = \prod_{i=1}^n p(y_i | \lambda)",
)
BY_CASES = r"C = \begin{cases} -\log a & y = 1 \\ -\log(1 - a) & y = 0 \end{cases}"


def page(prose, *formulas):
    return "\n\n".join([prose, *(f"$$\n{formula}\n$$" for formula in formulas)])


@pytest.mark.parametrize(
    ("before", "step"),
    [
        (
            [r"$z^{[l](i)} = W^{[l]} a^{[l-1](i)}$."],
            r"\frac{\partial z^{[l](i)}_j}{\partial W^{[l]}_{jk}} = a^{[l-1](i)}_k",
        ),
        (
            [r"$(x^{(i,2)})_j = \sum_k w_{kj} (x^{(i,1)})_k$."],
            r"\frac{\partial (x^{(i,2)})_j}{\partial w_{kj}} = (x^{(i,1)})_k",
        ),
        (
            [r"$u_j = \sum_i w_{ij} o_i$ and $o_j = u_j^2$."],
            r"\frac{\partial o_j}{\partial w_{ij}} = 2 u_j o_i",
        ),
        ([LAYER], r"dW^{[2]} = \frac1m dZ^{[2]} A^{[1]T}"),
        ([""], r"\log \text{softmax}(z_i) = z_i - \log \sum_k e^{z_k}"),
        ([""], r"\sum_k u_k = \sum_{k=j} u_k + \sum_{k \ne j} u_k - 0 u_j"),
        ([""], r"\frac{d}{db} \Sigma_i (b x_i)^2 = 2b \Sigma x_i^2"),
        ([""], r"\nabla_w tr(w^T X^T y) = X^T y"),
        ([""], r"\frac{d}{dx} (-\log p) = -\frac1p \frac{dp}{dx}"),
        ([*SAMPLE], r"\frac{d \log p}{d\lambda} = \frac{n}{\lambda} - \sum_i y_i"),
        ([""], r"\log \prod_i h(x_i)^{y_i} = \sum_i y_i \log h(x_i)"),
        ([r"$P(y = 1 | x) = q(x)$.", r"P(y = 1 | x) = e^{wx}"], r"\log q(x) = wx"),
        ([r"$\eta = \log \phi$."], r"\exp(\eta^T y) = \phi^y"),
        ([r"It is a binary label.", BY_CASES], r"\frac{dC}{da} = \frac{a - y}{a (1 - a)}"),
    ],
)
def test_a_step_is_proved_and_its_negative_is_not(verdicts, before, step):
    assert verdicts(page(*before, step)) == ["proved"]
    left, _, right = step.partition(" = ")
    assert verdicts(page(*before, f"{left} = -({right})")) in (["refuted"], ["unknown"])


def test_a_backward_pass_needs_no_loss(verdicts):
    steps = "dA^{[1]} = W^{[2]T} dZ^{[2]}", r"dW^{[2]} = \frac1m dZ^{[2]} A^{[1]}"
    assert verdicts(page(LAYER, *steps)) == ["proved", "refuted"]


def test_differentials_are_no_backward_pass(verdicts):
    assert verdicts(page("$y = x^2$.", r"dx = \frac{dy}{2x}")) == []
    assert "refuted" not in verdicts(page("$Y = AX$.", "dY = A \\, dX", "dX = A^{-1} dY"))


def test_a_matrix_sigma_is_no_sum(verdicts):
    assert verdicts(
        page(r"$\Sigma^{-1}$ exists.", r"\Sigma_k (u_k + v) = \Sigma_k u_k + \Sigma_k v")
    ) == ["proved"]


def test_a_chain_starts_at_an_inline_formula_that_stands_alone(outcomes):
    found = outcomes("$u + u = 2u$\n\n$v + v$\n\n$= 2v$")
    assert [(o.step.text, o.verdict) for o in found][1] == ("v + v = 2v", "proved")


def test_a_definition_goes_on_past_what_cannot_be_read(verdicts):
    chain = r"h = \mathbb{E}[y] = e^{2w}"
    assert verdicts(page("", chain, r"\frac{dh}{dw} = e^{2w}")) == ["unread", "refuted"]


@pytest.mark.parametrize("before", [r"E(u) = \mu", r"E(u) = \frac1n \sum_i E(x_i)"])
def test_a_value_at_one_argument_defines_no_function(verdicts, before):
    assert verdicts(page("", before, "E(u^2) = E(2u)"))[-1] in ("unknown", "unread")


def test_a_constant_term_makes_its_name_no_function(verdicts):
    slopes = r"\frac{d}{du} \log s + \frac{d}{du} \frac{u^2}{s} = \frac{2u}{s}"
    assert verdicts(page("", slopes)) == ["proved"]
