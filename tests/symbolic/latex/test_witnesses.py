"""A counterexample refutes only if something shows that the reading is the author's."""

import pytest

from lrcheck.symbolic.latex.judging import claims
from lrcheck.symbolic.latex.judging import verdicts as judging


def page(prose, *formulas):
    return "\n\n".join([prose, *(f"$$\n{formula}\n$$" for formula in formulas)])


def test_a_small_edit_is_a_witness(outcomes):
    (outcome,) = outcomes(page(r"$u = e^{w^T x}$.", r"\frac{\partial u}{\partial w_j} = u"))
    assert outcome.verdict == "refuted"
    assert "`u*x[j]` in place of `u`" in outcome.explanation


def test_a_guess_needs_a_proved_step_that_relies_on_it(outcomes):
    prose, wrong = r"$u = (v^T q)^2$.", r"\frac{\partial u}{\partial v_j} = q_j + u"
    (alone,) = outcomes(page(prose, wrong))
    assert alone.verdict == "unknown"
    assert "no proved step confirms that `q` is a vector" in alone.explanation
    later = outcomes(page(prose, wrong, r"\frac{\partial u}{\partial q_j} = 2 v^T q v_j"))
    assert [outcome.verdict for outcome in later] == ["refuted", "proved"]


def test_a_proof_that_holds_for_any_definition_confirms_none(verdicts):
    prose = "Let $u = x$. Now let $u = e^x$."
    assert verdicts(page(prose, "u + u = 2u", r"\frac{du}{dx} = x + 7")) == ["proved", "unknown"]


def test_equal_neighbours_are_a_witness(verdicts):
    chain = r"w^T (q + q) = w^T q + w^T w + 3"
    assert verdicts(page("", rf"{chain} = w^T q + \|w\|^2 + 4"))[0] == "unknown"
    assert verdicts(page("", rf"{chain} = 2 w^T q")) == ["refuted", "unknown"]


def test_algebra_with_no_guess_is_its_own_witness(verdicts):
    assert verdicts(page("", r"(a + b)^2 = a^2 + b^2 = b^2 + a^2")) == ["refuted", "proved"]


@pytest.mark.parametrize(
    "text",
    [
        page("", "p^2 = p"),
        page("", r"\sum_i Cost(h_i) = \sum_i h_i^2 = \sum_i h_i h_i"),
        page(r"$J = l(Wx) + s$.", r"\frac{\partial J}{\partial s} = 1"),
        page("", r"x^2 + y^2 = xy + 7"),
        page("$U$ is orthogonal.", r"U^T = U^{-1}"),
        page("", r"\|U U^T x\|^2 + \|x\|^2 = x^T U U^T U U^T x + x^T x = x^T (U U^T + I) x"),
        page("$P$ projects.", r"\nabla_x (x^T P x) = 2 P x"),
        page("", r"g(z) = \frac{1}{1 + e^{-z}} \\ g(z) = \max(z, 0)"),
        page(r"$J = \sum_i (w - y_i)^2$. So the mean is", r"J = \frac1m \sum_{i=1}^m (w - y_i)^2"),
        page("$y$ is one-hot.", r"\sum_k y_k z_k = y_j z_j = z_j y_j"),
        page("", r"\frac{\partial}{\partial w} (\hat y^2 + w^2) = 4w"),
        r"It is $\ge 0$ and not $> 0$, so $x^2 \ge 0$, and not $> 0$.",
    ],
)
def test_what_words_may_explain_is_not_refuted(verdicts, text):
    assert "refuted" not in verdicts(text)


@pytest.mark.parametrize(
    ("before", "step", "slip"),
    [
        ("", r"\|Xw\|^2 = w^T X^T X w", ("w^T X^T", "w X^T")),
        ("", r"\|y - Xw\|^2 = y^T y - 2 y^T X w + w^T X^T X w", ("2 y^T", "2 y")),
        ("", r"\|u\|^2 + u^T v = u^T u + v^T u", ("= u^T u", "= u u")),
        (r"$L = v^T W x$.", r"\frac{\partial L}{\partial W} = v x^T", ("x^T", "x")),
    ],
)
def test_a_vector_lies_one_way_throughout_a_step(verdicts, before, step, slip):
    assert verdicts(page(before, step)) == ["proved"]
    assert verdicts(page(before, step.replace(*slip))) == ["refuted"]


@pytest.mark.parametrize(
    "text",
    [
        page("", r"\sum_i \sum_j u_i A_{ij} v_j = u A v"),
        page("", r"X^T y = y^T X"),
    ],
)
def test_a_missing_transpose_is_never_proved(verdicts, text):
    assert "proved" not in verdicts(text)


def test_rows_are_read_as_rows(outcomes):
    layer = r"$z = x W$ and $L = \frac12 z z^T$."
    (outcome,) = outcomes(page(layer, r"\frac{\partial L}{\partial W} = x^T z"))
    assert (outcome.verdict, outcome.explanation) == ("proved", "Assuming that x is a row.")


def test_a_step_that_does_not_end_is_unknown_and_the_rest_goes_on(monkeypatch, outcomes):
    def search(context, *arguments, usual=claims.search, **options):
        while "x" in context.names:
            pass
        monkeypatch.undo()
        return usual(context, *arguments, **options)

    monkeypatch.setattr(claims, "search", search)
    monkeypatch.setattr(judging, "SECONDS_A_STEP", 0.1)
    endless, _ = outcomes(page("", "x + x = 2x", "y + y = 2y"))
    assert (endless.verdict, endless.explanation[:19]) == ("unknown", "No answer was found")


@pytest.mark.parametrize(
    "text",
    [
        page("", r"\frac{d}{dx} \log(1 + e^x) = \frac{e^x}{1 + e^z}"),
        page("", r"\sum_i 2 y_i h_i = \sum_i y_i h_i + y_1 h_i"),
        page("", r"\frac{dL}{dz} = (1 - y) a - y (1 - a)", r"\frac{dL}{dz} = a + y"),
        page("", r"\ell = \log \frac{e^z}{1 + e^z}", r"\ell = z + \log(1 + e^z)"),
        page("$y$ is one-hot.", r"\frac{y_i}{p_i} p_i (1 - p_i) = y_i (1 - p_i) = y_i - p_i"),
        page("It is logistic.", r"\frac{d}{dt} e^{2t} = e^{2t}"),
    ],
)
def test_a_typo_is_refuted(verdicts, text):
    assert verdicts(text)[-1] == "refuted"


def test_a_general_formula_need_not_follow_from_the_case_before_it(verdicts):
    slope = r"\frac{\partial \ln p_k}{\partial z_j}"
    share = r"\frac{e^{z_j}}{\sum_q e^{z_q}}"
    general = rf"{slope} = \delta_{{kj}} - {share}"
    assert "refuted" not in verdicts(page("If $k = j$:", f"{slope} = 1 - {share}", "So", general))


@pytest.mark.parametrize(
    ("arithmetic", "verdict"),
    [
        (r"0.15 \times 0.05 + 0.35 = 0.3575", "proved"),
        (r"0.15 \times 0.05 + 0.35 = 0.36", "unknown"),
        (r"0.245 - 1 = -0.775", "refuted"),
        (r"\frac{1}{1 + e^{-0.3775}} = 0.593", "unknown"),
        (r"\frac{1}{1 + e^{-0.3775}} = 0.407", "refuted"),
        (r"\frac{1}{0.51 - 0.50} = 80", "unknown"),
        (r"2.3 + 1 = 7", "unknown"),
        (r"0.25 / 100 = 2.5e-3", "unknown"),
    ],
)
def test_arithmetic_is_refuted_only_far_beyond_its_rounding(verdicts, arithmetic, verdict):
    assert verdicts(page("", f"u = v + w = {arithmetic}"))[-1] == verdict
