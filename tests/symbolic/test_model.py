import sympy as sp

from lrcheck.symbolic import model, prove, sigmoid
from lrcheck.symbolic.model import i, j, k, m, theta, x, y

h = sigmoid(model.logit())


def is_proved(lhs, rhs):
    proof = prove(lhs, rhs, given=model.HYPOTHESES, seconds=120)
    return proof and not proof.conditions


def mean(term):
    return sp.Sum(term, (i, 1, m)) / m


def test_the_loss_comes_out_in_its_short_form():
    z, label = sp.symbols("z y", real=True)
    assert model.loss(z, label) == sp.log(1 + sp.exp(z)) - label * z


def test_the_cost_is_the_log_likelihood_over_minus_m():
    assert is_proved(-m * model.cost(), sp.log(sp.Product(model.likelihood(h, y[i]), (i, 1, m))))


def test_the_gradient_is_the_derivative_and_the_textbook_formula():
    assert is_proved(model.gradient(), sp.Derivative(model.cost(), theta[j]))
    assert is_proved(model.gradient(), mean((h - y[i]) * x[j, i]))


def test_the_hessian_is_the_second_derivative_and_the_textbook_formula():
    assert is_proved(model.hessian(), sp.Derivative(model.cost(), theta[j], theta[k]))
    assert is_proved(model.hessian(), mean(h * (1 - h) * x[j, i] * x[k, i]))


def test_the_penalty_leaves_the_bias_free():
    slope = sp.Piecewise((0, sp.Eq(j, 0)), (model.l2 * theta[j] / m, True))
    assert is_proved(sp.Derivative(model.penalty(), theta[j]), slope)
