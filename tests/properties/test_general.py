import re

import numpy as np
import optree
import pytest
from hypothesis import strategies as st
from scipy.special import expit, logsumexp, softmax

from lrcheck import Inconclusive, Mismatch, logistic
from lrcheck.properties import (
    check_batched,
    check_convex,
    check_elementwise,
    check_gradients,
    check_shapes,
)
from lrcheck.strategies import matrices, parameter_trees, problems, trees_like

FEW = 30  # Examples enough for most of these checks, and quicker than the default.
COLUMN = np.zeros((3, 1))
POSITIVE = st.floats(0.01, 10)
W = np.random.default_rng(0).normal(size=(5, 4))
NOISE = np.random.default_rng(1)
TALL = matrices(min_rows=4, max_rows=4)


def each(**cases):
    return pytest.mark.parametrize("case", cases.values(), ids=list(cases))


def example_in(error):
    return eval(re.search("Example: (.*)", str(error.value))[1], {"np": np})


def noisy(x):
    return np.sum(x**2, axis=0) + NOISE.random()


# Gradients


def test_a_right_gradient_passes():
    report = check_gradients(logsumexp, softmax, matrices(), examples=FEW)
    assert report.verdict == "match"


def test_gradients_of_trees_and_of_functions_that_return_both():
    def both(x):
        value = sum(np.sum(np.sin(leaf)) for leaf in optree.tree_leaves(x))
        return value, optree.tree_map(np.cos, x)

    assert check_gradients(both, True, parameter_trees(), examples=FEW).verdict == "match"


def test_a_gradient_that_is_right_only_for_squares_shrinks_to_two_entries():
    with pytest.raises(Mismatch) as error:
        check_gradients(lambda x: np.sum(x**2) / len(x), lambda x: 2 * x / x.shape[1], matrices())
    assert example_in(error).size == 2


def test_a_gradient_that_cannot_be_judged_is_no_pass():
    def rough(x):
        return 1e18 + np.sum(np.sin(x))

    with pytest.raises(Inconclusive, match="could not be judged"):
        check_gradients(rough, np.cos, matrices(), examples=10)


# Convexity


@each(
    smooth=logsumexp,
    kinked=lambda x: np.abs(x).max() + np.maximum(x, 0).sum(),
    linear=lambda x: 0.1 * x.sum() + 0.7,
    constant=lambda x: 3,
    cancelling=lambda x: (1e9 + x.sum()) - 1e9,
    float32=lambda x: np.sum(np.float32(x) * np.float32(0.3)),
    hidden_float32=lambda x: x.sum() + float(np.sum(np.float32(x) + 100)) - 300,
    saturating=lambda x: np.sum(np.log(1 + np.exp(20 * x)) - 20 * x),
    mutating=lambda x: np.square(x, out=x).sum(),
)
@pytest.mark.parametrize("elements", [None, st.floats(-3, 3)], ids=["tenths", "floats"])
def test_a_convex_function_passes_however_it_rounds(case, elements):
    assert check_convex(case, COLUMN, elements=elements, examples=FEW).verdict == "match"


@each(
    squared_error=lambda x: np.sum((expit(x) - 1) ** 2),
    tiny=lambda x: 1e-30 * np.sum(np.sin(x)),
    offset=lambda x: 1e9 + np.sum(np.sin(x)),
    steep=lambda x: 1e6 * x.sum() + np.sum(np.sin(x)),
    one_direction=lambda x: np.sum(x**2) - 0.34 * x.sum() ** 2,
    dent=lambda x: np.sum(x**2 + 0.02 * np.exp(-100 * (x - 1.23) ** 2)),
    step=lambda x: np.sum(x > 0.05),
    clipped=lambda x: np.minimum(np.sum(x**2), 16),
)
def test_the_chord_that_is_shown_breaks_convexity(case):
    with pytest.raises(Mismatch, match="not convex") as error:
        check_convex(case, COLUMN)
    p, q = (eval(text, {"np": np}) for text in re.findall(r"[pq] = (np.*), f", str(error.value)))
    assert case((p + q) / 2) > (case(p) + case(q)) / 2


def test_the_staircase_that_cancellation_leaves_is_no_mismatch():
    def loss(x):
        return np.sum(np.log(1 + np.exp(20 * x)) - 20 * x)

    assert check_convex(loss, COLUMN, seed=11).verdict == "match"
    with pytest.raises(Inconclusive):  # Here nothing else is left.
        check_convex(loss, COLUMN, elements=st.floats(1.6, 1.9), examples=FEW)


def test_one_concave_coordinate_among_many_is_found():
    signs = np.where(np.arange(30) == 17, -0.01, 1)
    with pytest.raises(Mismatch):
        check_convex(lambda x: signs @ x**2, signs)


def test_elements_set_the_domain_and_trees_work():
    def entropy(x):
        return np.sum(x["p"] * np.log(x["p"] / x["q"]))

    like = {"p": COLUMN, "q": 1.0}
    assert check_convex(entropy, like, elements=POSITIVE, examples=FEW).verdict == "match"
    with pytest.raises(Inconclusive, match="not finite"):
        check_convex(entropy, like)


@each(
    random=noisy,
    nan=lambda x: np.nan,
    drowned=lambda x: 1e15 + np.sum(np.sin(x)),
)
def test_convexity_that_cannot_be_judged_is_no_pass(case):
    with pytest.raises(Inconclusive):
        check_convex(case, COLUMN, examples=FEW)


def test_ripples_finer_than_the_probes_are_no_pass():
    with pytest.raises((Inconclusive, Mismatch)):
        check_convex(lambda x: np.sum(np.sin(1e9 * x)), COLUMN, examples=FEW)


# Batches


@each(
    layer=lambda X: np.tanh(W @ X),
    rank_1=lambda X: X.sum(axis=0),
    tree=lambda X: {"p": softmax(X, axis=0), "top": X.max(axis=0, keepdims=True)},
    cancelling=lambda X: W @ (X + 1e6) - W @ np.full_like(X, 1e6),
    float32=lambda X: (np.float32(W) @ np.float32(X)).astype(float),
    labels=lambda X: logistic.predict(np.full((4, 1), 0.1), 0, X),
    mutating=lambda X: np.exp(X, out=X),
)
def test_a_batched_function_passes_however_it_rounds(case):
    assert check_batched(case, TALL, axis=1, examples=FEW).verdict == "match"


@each(
    no_axis=lambda X: softmax(X),
    wrong_axis=lambda X: softmax(X, axis=1),
    slight_leak=lambda X: X + 1e-7 * X.mean(),
    mixed_by_reshape=lambda X: X.T.reshape(X.shape),
    only_at_ties=lambda X: X + (X[:, :1] == X[:, -1:]) * (X.shape[1] > 1),
    squeezed=lambda X: np.squeeze(2 * X),
    crashes_alone=lambda X: X + 0 * X[0, 1] if X.any() else X,
    nan_in_a_batch=lambda X: X / (X.shape[1] == 1),
)
def test_a_batch_that_differs_from_its_loop_shrinks_to_two_examples(case):
    inputs = matrices(min_rows=2, min_columns=2)
    with pytest.raises(Mismatch) as error:
        check_batched(case, inputs, axis=1)
    assert example_in(error).shape == (2, 2)


def test_a_label_that_rounding_tips_over_its_threshold_is_no_mismatch():
    def labels(X):
        return X[:1] + 1e-17 * (X.shape[1] > 1) > 0

    inputs = st.just(np.array([[0.0, 1.0]]))
    with pytest.raises(Inconclusive, match="rounding or a jump"):
        check_batched(labels, inputs, axis=1)


def test_a_mean_is_not_a_sum():
    def gradient(batch):
        return logistic.propagate(COLUMN + 1, 0.5, batch[0], batch[1] > 0)

    inputs = trees_like((np.zeros((3, 4)), np.zeros((1, 4))))
    assert check_batched(gradient, inputs, axis=1, combine="mean", examples=FEW).verdict == "match"
    with pytest.raises(Mismatch, match="sum of its examples"):
        check_batched(gradient, inputs, axis=1, combine="sum")


def test_the_loop_can_call_a_function_of_its_own():
    def slow(row):
        return sum(x * x for x in row.flat)

    assert check_batched(lambda X: (X * X).sum(1), matrices(), axis=0, single=slow, examples=FEW)
    with pytest.raises(Mismatch):
        check_batched(lambda X: X.sum(1) ** 2, matrices(), axis=0, single=slow)


def test_batches_that_cannot_be_judged_are_no_pass():
    with pytest.raises(Inconclusive, match="different results"):
        check_batched(noisy, matrices(), axis=1)
    with pytest.raises(Inconclusive, match="not finite"):
        check_batched(np.log, matrices(), axis=1)
    with pytest.raises(Inconclusive, match="just one example"):
        check_batched(softmax, matrices(max_columns=1), axis=1, examples=FEW)


# Broadcasting


def reducer(reduce=np.sum, leading=np.sum):
    def undo(full, like):
        full = leading(full, axis=tuple(range(full.ndim - like.ndim)))
        return reduce(full, axis=tuple(np.flatnonzero(np.equal(like.shape, 1))), keepdims=True)

    return lambda g, x, y: (undo(g * y, x), undo(g * x, y))


@each(
    product=(np.multiply, reducer()),
    unary=(np.tanh, lambda g, x: g / np.cosh(x) ** 2),
    forward_only=(lambda c, x, y, cut=0: np.where(c > cut, x, y), None),
)
def test_an_elementwise_function_passes(case):
    assert check_elementwise(*case, examples=FEW).verdict == "match"


@each(
    not_summed=(np.multiply, lambda g, x, y: (g * y, g * x), "returns the shapes"),
    averaged=(np.multiply, reducer(reduce=np.mean), "does not sum"),
    leading_axes_averaged=(np.multiply, reducer(leading=np.mean), "does not sum"),
    wrong_rule=(np.add, reducer(), "claimed"),
    in_place=(lambda x, y: np.add(x, y, out=x), None, "raises ValueError"),
    not_elementwise=(lambda x: x - x.mean(), None, "differs"),
    tiled=(lambda x, y: np.resize(x, np.broadcast(x, y).shape) + y, None, "differs"),
    transposed=(lambda x: x.T, None, "differs"),
)
def test_a_broadcasting_fault_is_named(case):
    f, backward, message = case
    with pytest.raises(Mismatch, match=message):
        check_elementwise(f, backward, examples=FEW)


# Shapes


def test_the_reference_model_keeps_its_shapes():
    assert check_shapes(lambda p: logistic.propagate(*p), problems()).verdict == "match"


@each(
    outer=(lambda p: np.sum(p.w.T @ p.X - p.Y.T), r"broadcast \(1, 2\) and \(2, 1\) to \(2, 2\)"),
    rank_1=(lambda p: p.X.sum(axis=1).reshape(-1, 1), r"rank-1 array \(1,\) from \(1, 1\)"),
    before_a_crash=(lambda p: p.X[0][0, 0], "rank-1"),
)
def test_the_line_of_a_shape_fault_is_shown(case):
    f, message = case
    with pytest.raises(Mismatch, match=message) as error:
        check_shapes(f, problems())
    assert f"{__file__}:{f.__code__.co_firstlineno}," in str(error.value)


def test_a_rank_1_result_is_caught_wherever_it_was_made():
    with pytest.raises(Mismatch, match="rank-1"):
        check_shapes(lambda x: logsumexp(x, axis=0), matrices())


# All of them


def test_an_exception_reaches_the_caller_with_a_shrunk_example():
    def brittle(x):
        return 1 // int(x.max() <= 0)

    with pytest.raises(ZeroDivisionError) as error:
        check_shapes(brittle, matrices())
    assert error.value.__notes__ == ["Example: np.array([[1.0]])"]


@each(
    no_function=(lambda: check_convex(3, COLUMN), "f must be a function"),
    no_strategy=(lambda: check_shapes(np.sum, COLUMN), "expected a Hypothesis strategy"),
    no_examples=(lambda: check_shapes(np.sum, matrices(), examples=0), "at least"),
    no_arrays=(lambda: check_shapes(np.sum, st.floats()), "must give numpy arrays"),
    no_scalar=(lambda: check_convex(np.exp, COLUMN), "one real number"),
    no_result=(lambda: check_batched(lambda x: None, matrices(), axis=0), "must return numbers"),
    no_axis=(lambda: check_batched(np.exp, matrices(), axis=2), "along axis 2"),
    no_combination=(lambda: check_batched(np.exp, TALL, axis=0, combine="max"), "combine must"),
    no_parameters=(lambda: check_elementwise(lambda *a: a[0]), "must name its arrays"),
)
def test_misuse_is_no_verdict(case):
    call, message = case
    with pytest.raises((TypeError, ValueError), match=message):
        call()
