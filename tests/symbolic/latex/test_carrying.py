"""A step that the definitions do not settle may follow from the lines before it."""

import pytest

RULE = r"\frac{dL}{dw_j} = \frac{dL}{da} \frac{da}{dw_j}"
PARTS = r"\frac{dL}{da} = a - y", r"\frac{da}{dw_k} = a x_k"
SLOPE = r"$J = (y - wx)^2 + \lambda w^2$.", r"\frac{dJ}{dw} = -2x(y - wx) + 2\lambda w"


def page(prose, *formulas):
    return "\n\n".join([prose, *(f"$$\n{formula}\n$$" for formula in formulas)])


def test_stated_results_are_put_together_at_any_index(outcomes):
    *_, last = outcomes(page("", RULE, *PARTS, r"\frac{dL}{dw_j} = (a - y) a x_j"))
    assert (last.verdict, last.explanation) == ("proved", "Given line 4 and line 8 and line 12.")


def test_a_sign_that_differs_from_unproved_results_may_be_their_slip(outcomes):
    *_, last = outcomes(page("", RULE, *PARTS, r"\frac{dL}{dw_j} = (a + y) a x_j"))
    assert last.verdict == "unknown"
    assert "The slip may be here or there. A sign is wrong" in last.explanation


def test_a_result_for_one_case_is_not_used_at_other_indices(verdicts):
    case = r"\frac{\partial s_i}{\partial z_j} = -s_i s_j"
    assert "proved" not in verdicts(page("", case, case.replace("j", "i")))


@pytest.mark.parametrize(("letter", "times"), [("o", ""), ("o", "2 "), ("i", "")])
def test_a_stated_result_for_one_entry_proves_nothing_of_another(verdicts, letter, times):
    stated = rf"\frac{{dJ}}{{du_{letter}}} = (s_{letter} - 1) v"
    assert "proved" not in verdicts(
        page("", stated, rf"{times}\frac{{dJ}}{{du_k}} = {times}(s_k - 1) v")
    )


def test_a_sum_keeps_its_own_index_when_a_result_is_used_at_that_letter(verdicts):
    result = r"\frac{dL}{du_j} = \sum_k A_{jk} v_k"
    right, wrong = (
        r"2 \frac{dL}{du_k} = 2 \sum_j A_{kj} v_j",
        r"2 \frac{dL}{du_k} = 2 \sum_k A_{kk} v_k",
    )
    assert verdicts(page("", result, right))[-1] == "proved"
    assert verdicts(page("", result, wrong))[-1] != "proved"


def test_a_derivative_that_both_sides_share_cancels(verdicts):
    step = r"\frac{dL}{dz} \frac{dz}{dw} = \frac{dL}{dz} x"
    assert verdicts(page(r"$L = \int p$.", r"\frac{dz}{dw} = x", step))[-1] == "proved"


def test_algebra_holds_whatever_its_names_stand_for(verdicts):
    step = r"\frac{u v - u^2}{v^2} = \frac{u}{v} \left( 1 - \frac{u}{v} \right)"
    assert verdicts(page(r"$u = \frac{dq}{dx}$ and $v = q x$.", step)) == ["proved"]


def test_a_chain_may_use_an_equation_before_it(outcomes):
    *_, last = outcomes(page("", "s + xa = f - y", r"\frac{d}{da} (s + xa)^2 = 2x (f - y)"))
    assert (last.verdict, last.explanation) == ("proved", "Given line 4.")


@pytest.mark.parametrize(("sign", "verdict"), [("+", "proved"), ("-", "refuted")])
def test_a_derivative_may_be_set_to_zero_in_words_alone(outcomes, sign, verdict):
    *_, last = outcomes(page(*SLOPE, rf"w (x^2 {sign} \lambda) = x y"))
    assert last.verdict == verdict
    assert "line 4 set to 0" in last.explanation


def test_a_solution_may_solve_the_first_of_two_equations(verdicts):
    first, second = r"\sum_{i=1}^n (y_i - a - b x_i) = 0", r"\sum_{i=1}^n x_i (y_i - a - b x_i) = 0"
    assert verdicts(page("Solve", first, second, r"a = \bar y - b \bar x"))[-1] == "proved"


def test_only_the_slope_of_a_loss_is_taken_for_zero(verdicts):
    found = verdicts(page("$z = wx$, $L = z^2$.", r"\frac{dz}{dw} = x", "(w - y) x = (w + y) x"))
    assert found[-1] != "proved"
