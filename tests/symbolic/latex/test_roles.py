"""Definitions, updates, conditions and hypotheses are told from claims."""

import pytest

SIGMOID = r"$\sigma(z) = \frac{1}{1 + e^{-z}}$ and $a = \sigma(z)$."
SOFTMAX = r"$s_i = \frac{e^{z_i}}{\sum_k e^{z_k}}$."
LOSS = SIGMOID + r" $L = -y \log a - (1 - y) \log(1 - a)$."
ENTROPY = SOFTMAX + r" $L = -\sum_k y_k \log s_k$."
JACOBIAN = r"\frac{\partial s_i}{\partial z_j}"


def page(*parts):
    """Prose, a display, more prose, and so on."""
    return "\n\n".join(f"$$\n{part}\n$$" if at % 2 else part for at, part in enumerate(parts))


@pytest.mark.parametrize(
    "text",
    [
        r"$z = w^T x + b$ and $J := \frac1m \sum_i z_i^2$",
        r"$w := w - \alpha \, dw$, $b = b - \alpha \, db$, $\theta \leftarrow \theta + \eta g$",
        r"$\frac{dL}{dA} = \frac{dL}{dA} + \frac{dL}{dA^k}$",
        r"$\frac{1}{1 + e^{-z}} = a$",
        r"$p' = p - \alpha g$",
        r"$x = (x_1, \dots, x_n)$, $i = 1, \ldots, m$, $y \in \{0, 1\}$, $\alpha = 0.01$",
        r"Let $J = \sum_i x_i^2$. Now define $J = \frac12 \sum_i x_i^2$ instead.",
    ],
)
def test_these_claim_nothing(verdicts, text):
    assert verdicts(text) == []


def test_a_definition_may_follow_its_use(verdicts):
    assert verdicts(page("", r"\frac{du}{dx} = 2x", r"where $u = x^2$.")) == ["proved"]


def test_a_definition_holds_until_it_is_redefined(verdicts):
    first, slope = r"J = w^2", r"\frac{dJ}{dw} = 2w"
    penalised = page("", first, "", slope, "With a penalty,", r"J = w^2 + \lambda w", "", slope)
    assert verdicts(penalised)[:2] == ["proved", "definition"]
    assert verdicts(penalised)[2] != "proved"
    assert verdicts(penalised + page("", rf"{slope} + \lambda"))[-1] == "proved"


def test_a_name_that_is_restated_is_a_claim_if_the_words_say_so(verdicts):
    restated = "", "J = (x + 1)^2", "{}", "J = x^2 + 3x + 1"
    assert verdicts(page(*restated).replace("{}", "Expanding, we get")) == ["refuted"]
    assert verdicts(page(*restated).replace("{}", "Another cost is")) == ["unknown"]


def test_the_steps_of_an_update_are_claims(verdicts):
    update = r"w := w - \alpha \frac{dJ}{dw} = w %s 2 \alpha w"
    assert verdicts(page("$J = w^2$", update % "-")) == ["proved"]
    assert verdicts(page("$J = w^2$", update % "+")) == ["refuted"]


def test_setting_to_zero_is_a_condition_and_what_follows_is_checked(outcomes):
    slope = r"\frac{dJ}{d\mu} = -2 \sum_{i=1}^n (x_i - \mu) = 0"
    text = page(r"$J = \sum_{i=1}^n (x_i - \mu)^2$", slope, "", r"\Rightarrow \mu = %s \sum_i x_i")
    right, wrong = (outcomes(text % factor) for factor in (r"\frac1n", r"\frac2n"))
    assert [o.verdict for o in right] == ["proved", "condition", "proved"]
    assert right[-1].explanation.startswith("Given line 4")
    assert [o.verdict for o in wrong] == ["proved", "condition", "refuted"]


@pytest.mark.parametrize(
    "layout",
    [
        ("When $i = j$,", "%s = %s", "When $i \\ne j$,", "%s = %s"),
        ("### The case i = j", "%s = %s", "### The case i != j", "%s = %s"),
        ("On the diagonal,", "%s = %s", "and off-diagonal,", "%s = %s"),
        ("", r"%s = %s \quad (i = j) \\ %s = %s, \quad \text{for } i \neq j"),
        ("", r"%s = \begin{cases} %s & \text{if $i = j$} \\ %.0s%s & \text{otherwise} \end{cases}"),
    ],
)
def test_each_case_is_checked_under_its_own_condition(verdicts, layout):
    text = SOFTMAX + "\n\n" + page(*layout)
    same, other = "s_i (1 - s_j)", "-s_i s_j"
    assert verdicts(text % (JACOBIAN, same, JACOBIAN, other)) == ["proved", "proved"]
    assert verdicts(text % (JACOBIAN, f"-{same}", JACOBIAN, other[1:])) == ["refuted", "refuted"]


def test_a_range_is_no_case(verdicts):
    step = r"\frac{\partial}{\partial x_i} x_i^2 = 2 x_1, \quad i = 1, \dots, n"
    assert verdicts(page("", step)) == ["refuted"]


def test_a_case_ends_with_its_sentence(verdicts):
    case = LOSS + r" If $y = 1$, then $L = -\log a$. In general,"
    assert verdicts(page(case, r"\frac{dL}{dz} = ay - y")) == ["proved", "refuted"]


@pytest.mark.parametrize(
    ("before", "step", "named"),
    [
        (ENTROPY, r"\frac{\partial L}{\partial z_i} = s_i - y_i", "Assuming that y sums to 1."),
        (ENTROPY + r" $\sum_k y_k = 1$.", r"\nabla_z L = s - y", "Given y sums to 1."),
        (r"$y \in \{0, 1\}$.", r"y (1 - y) + x = x", "Given y is 0 or 1."),
        ("", r"\log(ab) = \log a + \log b", "a > 0"),
        ("The sigmoid has", r"\sigma(-z) = 1 - \sigma(z)", "Assuming that sigma is the sigmoid."),
    ],
)
def test_a_proof_names_its_hypotheses(outcomes, before, step, named):
    (outcome,) = outcomes(page(before, step))
    assert outcome.verdict == "proved"
    assert named in outcome.explanation


@pytest.mark.parametrize(
    "parts",
    [
        ("", r"\frac{1}{1 + e^{-z}} \cdot \frac{e^{-z}}{1 + e^{-z}} = a(1 - a)"),
        ("", r"\frac{\partial}{\partial z} [y \log a + z] = y (1 - a) + 1"),
        (LOSS + " For a positive example,", r"\frac{\partial L}{\partial z} = a - 1"),
        (SOFTMAX, JACOBIAN + " = -s_i s_j"),
        (r"$J = \frac1m \sum_i w x_i$. Dropping the constant,", r"\frac{dJ}{dw} = \sum_i x_i"),
        (r"$J = \sum_i w x_i$. For a single example,", r"\frac{dJ}{dw} = x_i"),
        (
            r"$s = \sum_k x_k$, $u_i = x_i s$. Along the edge,",
            r"\frac{\partial u_i}{\partial x_i} = s",
        ),
        ("", r"\frac{1}{p} \frac{\partial p}{\partial x} = 1 - p"),
        ("", r"\operatorname{sign}(a) = \begin{cases} 1 & a \ge 0 \\ -1 & a < 0 \end{cases}"),
        (SIGMOID, r"\sigma(2) = 0.88"),
        ("", r"\log 100 = 2"),
        ("", r"\frac{d}{dw} J(w, x) = \frac{d}{dw} J(w, v)"),
        ("", r"x^T Q^T Q x = x^T x"),
        ("", r"f'(x) = f(x) (1 - f(x))"),
        ("", r"\|x + y\|^2 \le x^T x + y^T y"),
    ],
)
def test_a_step_that_may_rest_on_words_is_neither_proved_nor_refuted(verdicts, parts):
    assert verdicts(page(*parts)) == ["unknown"]


@pytest.mark.parametrize(
    "parts",
    [
        ("", r"\frac{\partial L}{\partial w} = 0"),
        (r"$L = a^2$.", r"\frac{\partial L}{\partial w} = -\frac{\partial L}{\partial w}"),
        (r"The line is $y = wx$. $E = \sum_i (y_i - w x_i)^2$.", r"\frac{dE}{dw} = 3 E"),
    ],
)
def test_nothing_is_proved_because_a_misreading_makes_both_sides_zero(verdicts, parts):
    assert "proved" not in verdicts(page(*parts))


def test_a_slip_is_blamed_once(outcomes):
    chain = r"\frac{dL}{da} = -\frac{y}{a} - \frac{1 - y}{1 - a} \\ = \frac{2ya - y - a}{a(1 - a)}"
    later = r"\frac{dL}{dz} = \frac{dL}{da} \frac{da}{dz} = 2ya - y - a"
    found = outcomes(page(LOSS, chain, "", later))
    assert [o.verdict for o in found] == ["refuted", "proved", "proved", "unknown"]
    assert "line 4, which fails" in found[-1].explanation


def test_dz_is_the_slope_of_the_loss(verdicts):
    assert verdicts(page(LOSS, "dz = a - y")) == ["proved"]
    assert verdicts(page(LOSS, "dz = y - a")) == ["refuted"]


def test_a_worked_example_has_its_values(verdicts):
    assert verdicts(page("Take $a = 5$ and $b = 3$. Now go on.", "u = 2ab = 30")) == ["proved"]


@pytest.mark.parametrize(("factor", "verdict"), [("", "proved"), ("2", "refuted")])
def test_a_solution_is_put_into_its_equation(verdicts, factor, verdict):
    solution = rf"\hat\beta = {factor}(X^T X)^{{-1}} X^T y"
    text = page("Solve", r"X^T X \beta = X^T y", "", solution)
    assert verdicts(text) == ["condition", verdict]


def test_a_slip_that_the_next_line_undoes_is_blamed_once(verdicts):
    assert verdicts(page("", "(x + 1)^2 = (x + 1)(x - 1) = x^2 + 2x + 1")) == ["refuted", "unknown"]


def test_mu_may_be_a_mean_that_is_defined_in_words(outcomes):
    before = r"$v = \frac1m \sum_{i=1}^m (x_i - \mu)^2$, $u_i = (x_i - \mu) v$."
    step = r"\frac{\partial f}{\partial \mu} = -\sum_i \frac{\partial f}{\partial u_i} v"
    (outcome,) = outcomes(page(before, step))
    assert outcome.verdict == "proved"
    assert "mu is the mean of x" in outcome.explanation


def test_another_example_under_the_same_name_is_no_slip(verdicts):
    assert verdicts(r"Let $f(x) = \sin x$. Then plot $f(x) = x^3 - 1/x$ too.") == ["unknown"]


@pytest.mark.parametrize("name", ["w", r"\hat w"])
@pytest.mark.parametrize(("sign", "verdict"), [("+", "proved"), ("-", "refuted")])
@pytest.mark.slow
def test_a_solution_is_a_step_and_no_definition_of_what_came_before(verdicts, name, sign, verdict):
    slope = r"\nabla_w J = 2 X^T (Xw - y) + 2 \lambda w = 0"
    solution = rf"{name} = (X^T X {sign} \lambda I)^{{-1}} X^T y"
    text = page(r"$J = \|Xw - y\|^2 + \lambda \|w\|^2$", slope, "", solution)
    assert verdicts(text) == ["proved", "condition", verdict]


@pytest.mark.parametrize(
    ("prose", "verdict"),
    [
        ("$A$ is symmetric.", "proved"),
        ("$A$ is not necessarily symmetric.", "refuted"),
        ("$B$ is symmetric.", "unknown"),
    ],
)
def test_a_matrix_is_symmetric_only_if_that_is_said_of_it(verdicts, prose, verdict):
    step, later = r"\nabla_x (x^T A x) = A x + A x", "If $A$ is symmetric, that is all."
    assert verdicts(page(prose, step, later)) == [verdict]


@pytest.mark.parametrize(
    "parts",
    [
        (
            "$z = wx$, $L = z^3$.",
            r"\frac{dL}{dz} = 3z",
            "",
            r"\frac{dL}{dw} = 3zx",
        ),
        ("$L = e^{2w}$.", r"\log L = 3w", "", r"\frac{d}{dw} \log L = 3"),
    ],
)
def test_a_derivative_that_carries_a_slip_on_is_not_blamed(verdicts, parts):
    assert verdicts(page(*parts)) == ["refuted", "unknown"]


@pytest.mark.parametrize(("sign", "verdict"), [("-", "proved"), ("+", "refuted")])
def test_a_solution_is_put_into_the_other_equation(verdicts, sign, verdict):
    solved = "Solve", "w + b x - y = 0", "", "w = y - b x"
    found = verdicts(page(*solved, "", "w x + 3b = 0", "", f"(y {sign} b x) x + 3b = 0"))
    assert found == ["condition", "proved", "unknown", verdict]


def test_algebra_needs_no_definition_to_fit(verdicts):
    step = r"\|h - t\|^2 = \sum_i (h_i - t_i)^2"
    assert verdicts(page("$h_i = f_i(z)$.", step)) == ["proved"]


def test_an_equation_to_zero_stands_where_it_starts(outcomes):
    assert [o.step.line for o in outcomes(page("", "x -\nx = 0"))] == [4]
