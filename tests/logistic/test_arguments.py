import inspect
import re

import numpy as np
import pytest
from numpy.testing import assert_equal

from lrcheck import logistic

GOOD = {
    "w": np.array([[1], [2]]),
    "b": 1,
    "X": np.array([[0, 1, 0, 0, 1, 0], [0, 0, 1, 0, 0, 1]]),
    "Y": np.array([[0, 0, 0, 1, 1, 1]]),
    "z": np.array([[0, 1]]),
    "learning_rate": 0.1,
    "steps": 3,
    "l2": 0.5,
}
FUNCTIONS = [
    *(logistic.propagate, logistic.log_likelihood, logistic.hessian, logistic.probabilities),
    *(logistic.predict, logistic.descend, logistic.fit, logistic.sigmoid, logistic.softmax),
    *(logistic.standardise, logistic.normalise_rows, logistic.scale_pixels),
    *(logistic.with_ones, logistic.to_theta),
]
ARRAYS = [
    pytest.param(function, name, id=f"{function.__name__}-{name}")
    for function in FUNCTIONS
    for name in inspect.signature(function).parameters
    if isinstance(GOOD.get(name), np.ndarray)
]


def call(function, **changes):
    names = inspect.signature(function).parameters
    return function(**{name: value for name, value in GOOD.items() if name in names} | changes)


@pytest.mark.parametrize(("function", "name"), ARRAYS)
def test_rank_1_empty_and_complex_arrays_are_refused(function, name):
    with pytest.raises(ValueError, match=rf"^{name} must be .* rank-1 .*: pass {name}.reshape"):
        call(function, **{name: GOOD[name].ravel()})
    with pytest.raises(ValueError, match=f"^{name} is empty"):
        call(function, **{name: GOOD[name][:0]})
    with pytest.raises(TypeError, match=f"^{name} must hold real numbers.*complex"):
        call(function, **{name: GOOD[name] * 1j})


@pytest.mark.parametrize("value", [np.nan, np.inf, -np.inf])
@pytest.mark.parametrize(("function", "name"), ARRAYS)
def test_an_entry_that_is_not_finite_is_named(function, name, value):
    array = GOOD[name].astype(float)
    array[0, 0] = value
    with pytest.raises(ValueError, match=re.escape(f"must be finite, but {name}[0, 0] is {value}")):
        call(function, **{name: array})


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("weight", [0, 1, -1])
def test_infinity_cannot_hide_behind_a_zero_weight_or_a_zero_loss(weight, order):
    X = np.array([[1, np.inf], [1, 2]], order=order)
    with pytest.raises(ValueError, match="X must be finite"):
        logistic.propagate([[weight], [1]], 0, X, [[1, 1]])


@pytest.mark.parametrize(("function", "name"), ARRAYS)
def test_any_real_dtype_works_and_no_argument_is_written_or_returned(function, name):
    frozen = GOOD[name].astype(float)
    frozen.flags.writeable = False
    expected = call(function, **{name: frozen})
    for part in expected if isinstance(expected, tuple) else [expected]:
        assert not np.shares_memory(part, frozen)
        assert not isinstance(part, np.ndarray) or part.ndim == 2
    for dtype in [np.uint8, np.int64, np.float32] + [bool] * (name != "w"):
        assert_equal(call(function, **{name: frozen.astype(dtype)}), expected)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"w": GOOD["w"].T}, "w must be a column, (n, 1), but it has shape (1, 2): pass w.T"),
        ({"Y": GOOD["Y"].T}, "Y must be a row, (1, m), but it has shape (6, 1): pass Y.T"),
        ({"X": GOOD["X"].T}, "but it has shape (6, 2): pass X.T"),
        ({"X": np.ones((2, 5))}, "give one label for each column of X"),
        ({"X": np.ones((3, 6))}, "give one weight for each row of X"),
        ({"X": np.ones((6, 2, 2, 3))}, "pass flatten_images(X)"),
        ({"X": [[1, 2], [3]]}, "X is ragged"),
        ({"X": np.ma.masked_equal(GOOD["X"], 1)}, "X has masked entries"),
        ({"Y": 2 * GOOD["Y"] - 1}, "Y must hold the labels 0 and 1, but Y[0, 0] is -1.0"),
        ({"Y": GOOD["Y"] / 2}, "Y[0, 3] is 0.5"),
        ({"b": np.ones(1)}, "b must be a scalar, but it is an array of shape (1,)"),
        ({"b": np.nan}, "b must be finite"),
        ({"l2": -1}, "l2 must not be negative"),
        ({"X": np.full((2, 6), 1e308)}, "the cost overflows float64"),
    ],
)
def test_the_message_says_what_came_and_the_mend(change, message):
    with pytest.raises(ValueError, match=re.escape(message)):
        call(logistic.propagate, **change)


@pytest.mark.parametrize(
    ("change", "error", "message"),
    [
        ({"steps": -1}, ValueError, "steps must be at least 0"),
        ({"steps": 2.5}, TypeError, "steps must be an integer"),
        ({"learning_rate": 0}, ValueError, "learning_rate must be positive"),
        ({"start": GOOD["w"]}, TypeError, "start must be a pair"),
        ({"start": (GOOD["w"].T, 0)}, ValueError, "pass w.T"),
    ],
)
def test_misuse_of_descend(change, error, message):
    with pytest.raises(error, match=message):
        call(logistic.descend, **change)


def test_the_theta_form_needs_its_row_of_ones():
    with pytest.raises(ValueError, match=re.escape("pass with_ones(X)")):
        logistic.propagate_theta(GOOD["w"], GOOD["X"], GOOD["Y"])
    assert_equal(logistic.from_theta(logistic.to_theta(GOOD["w"], 3)), (GOOD["w"], 3))
