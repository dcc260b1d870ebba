"""Array habits, the preprocessing that rests on them, and misstatements that circulate."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.preprocessing import normalize, scale

from lrcheck import logistic
from tests.logistic.test_model import data

TABLE = np.array([[56, 0, 4.4, 68], [1.2, 104, 52, 8], [1.8, 135, 99, 0.9]])


def test_flattening_keeps_each_image_in_its_own_column():
    images = np.arange(5 * 2 * 2 * 3, dtype=np.uint8).reshape(5, 2, 2, 3)
    X = logistic.flatten_images(images)
    assert_array_equal(X.T, [image.ravel() for image in images])
    assert images.reshape(-1, 5).shape == X.shape
    assert not np.array_equal(images.reshape(-1, 5), X)
    with pytest.raises(ValueError, match="stack the images"):
        logistic.flatten_images(X)


def test_pixels_are_scaled_by_255():
    assert_array_equal(logistic.scale_pixels(np.uint8([[0, 51, 255]])), [[0, 0.2, 1]])
    with pytest.raises(ValueError, match="from 0 to 65535"):
        logistic.scale_pixels([[0, 65535]])


@pytest.mark.parametrize("unit", [1e-200, 1, 1e200])
def test_standardising_and_row_norms_work_in_any_unit(unit):
    assert_allclose(logistic.standardise(TABLE * unit), scale(TABLE, axis=1))
    assert_allclose(logistic.normalise_rows(TABLE * unit), normalize(TABLE))


def test_constant_rows_give_no_nan_and_no_magnified_rounding():
    assert_array_equal(logistic.standardise([[0.1, 0.1, 0.1]]), [[0, 0, 0]])
    assert_array_equal(logistic.normalise_rows([[0], [-2]]), [[0], [-1]])


def test_test_data_is_standardised_like_the_training_data():
    assert_allclose(logistic.standardise([[5]], like=[[1, 3]]), [[3]])
    with pytest.raises(ValueError, match="like must have X's 1 rows"):
        logistic.standardise([[5]], like=TABLE)


def test_row_norms_without_keepdims_silently_scale_the_columns_of_a_square():
    square = TABLE[:, :3]
    assert not np.allclose(square / np.linalg.norm(square, axis=1), logistic.normalise_rows(square))


def test_the_cost_at_the_zero_start_is_log_2():
    *_, X, Y = data(3, 5)
    assert_allclose(logistic.propagate(*logistic.initialise(3), X, Y).cost, np.log(2))


def test_a_table_over_its_totals_keeps_the_shape_of_the_table():
    percentages = 100 * TABLE / TABLE.sum(axis=0, keepdims=True)
    assert percentages.shape == (3, 4)
    assert_allclose(percentages.sum(axis=0), 100)


def test_a_row_less_a_column_is_a_matrix_and_rank_1_has_no_transpose():
    w, b, X, Y = data(2, 5)
    A = logistic.probabilities(w, b, X)
    assert (A - Y.T).shape == (A.ravel() - Y.T).shape == (5, 5)
    assert A.ravel().T.shape == (5,)


def test_the_vectorised_gradient_equals_the_double_loop():
    w, b, X, Y = data(3, 5)
    dw = np.zeros((3, 1))
    for i in range(5):
        a = logistic.sigmoid(sum(w[j, 0] * X[j, i] for j in range(3)) + b)
        for j in range(3):
            dw[j] += X[j, i] * (a - Y[0, i]) / 5
    assert_allclose(logistic.propagate(w, b, X, Y).dw, dw)


def test_the_log_likelihood_is_minus_m_j_and_not_minus_j():
    w, b, X, Y = problem = data(2, 5)
    A = logistic.probabilities(w, b, X)
    truth = np.log(np.prod(A**Y * (1 - A) ** (1 - Y)))
    assert_allclose(
        [logistic.log_likelihood(*problem), -5 * logistic.propagate(*problem).cost], truth
    )


def test_a_star_for_the_matrix_product_raises_or_silently_gives_a_square():
    def starred(w, b, X, Y):
        return 1 / Y.size * X * (logistic.probabilities(w, b, X) - Y).T

    assert starred(*data(3, 3)).shape == (3, 3)
    with pytest.raises(ValueError, match="broadcast"):
        starred(*data(2, 3))


def test_two_columns_have_no_dot_product_without_a_transpose():
    w, b, x, _ = data(3, 1)
    assert_allclose(logistic.sigmoid(w.T @ x + b), logistic.probabilities(w, b, x))
    with pytest.raises(ValueError, match="not aligned"):
        np.dot(w, x)


def test_a_row_softmax_has_the_shape_of_its_argument():
    assert logistic.softmax(TABLE).shape == (3, 4)


def test_z_is_the_logit_and_a_the_probability():
    w, b, X, _ = data(2, 5)
    A = logistic.probabilities(w, b, X)
    assert_allclose(np.log(A / (1 - A)), w.T @ X + b)


def test_descent_converges_only_with_a_minimum_and_a_short_enough_step():
    X, Y = np.array([[-1, -1, 1, 1]]), np.array([[0, 1, 0, 1]])
    limit = 2 / (np.linalg.norm(logistic.with_ones(X), 2) ** 2 / (4 * Y.size))

    def end(Y, rate, steps):
        return logistic.descend(X, Y, learning_rate=rate, steps=steps, start=([[1]], 0)).w.item()

    assert abs(end(Y, 0.9 * limit, 200)) < 1e-12
    assert abs(end(Y, 1.1 * limit, 200)) > 1
    assert end(X > 0, 1, 1000) > end(X > 0, 1, 100) + 2  # Separable: w grows without end.


def test_the_sigmoid_reaches_1_in_float64():
    assert logistic.sigmoid(36.73) < 1 == logistic.sigmoid(36.74)
