import numpy as np
import pytest
from numpy.testing import assert_equal
from scipy import special

from lrcheck.properties.arrays import trace_shapes, tracing, watch

X, Y = np.arange(6.0).reshape(2, 3), np.array([[1.0, 0.0, 1.0]])


def kinds(function):
    return [(event.kind, event.result) for event in trace_shapes(function, X, Y)]


def test_events_come_in_order_with_their_lines_even_after_a_crash():
    def cost(X, Y):
        z = X.sum(axis=0)
        errors = z - Y.T
        return errors @ X

    born, outer = trace_shapes(cost, X, Y)
    assert (born.kind, born.operands, born.result) == ("rank-1", ((2, 3),), (3,))
    assert (outer.kind, outer.operands, outer.result) == ("outer", ((3,), (3, 1)), (3, 3))
    assert (outer.file, outer.line) == (__file__, cost.__code__.co_firstlineno + 2)
    assert (outer.function, outer.source) == ("cost", "errors = z - Y.T")


BIRTHS = """
X.sum(0); np.sum(X, axis=0); X.mean(axis=0); np.mean(X, 0); X.std(0); X.max(0); X[0]; X.T[:, 0];
Y.squeeze(); np.squeeze(Y); Y.ravel(); Y.flatten(); Y.reshape(-1); np.reshape(Y, 3); X.argmax(0);
np.linalg.norm(X, axis=0); np.einsum('ij->j', X); np.zeros(3); np.append(Y[:, 1:], 1);
[row for row in X]; np.array([float(y) for y in Y.flat]); Y.take([0, 1, 2])
"""
CARRIERS = """
Y; -Y; Y > 0; 2 ** Y; np.exp(Y); special.expit(Y); np.asarray(Y); np.array(Y); Y.copy();
Y.astype(int); np.dot(Y, np.eye(3)); Y.dot(np.eye(3)); Y @ np.eye(3); np.zeros((1, 3)); X[:1];
np.ones_like(Y); np.where(Y > 0, 1, 0); np.clip(Y, 0, 1); np.vstack([Y]); np.asarray(Y.tolist());
X.sum(0, keepdims=True); np.divmod(Y, 2)[0]; np.atleast_2d(Y);
np.add(Y, 1, out=np.empty((1, 3)))
"""
HARMLESS = """
X - Y; X * 2; X.T @ X; np.dot(Y.T, Y); X.sum(); X[0, 1]; X[X > 1] * 2; np.outer(X, Y);
special.logsumexp(X, axis=0, keepdims=True); repr(X); np.linalg.svd(X); np.allclose(X, Y);
X[:, np.array([0, 1])]; np.random.default_rng(0).normal(size=(2, 2))
"""


def each(expressions):
    return pytest.mark.parametrize("code", [code.strip() for code in expressions.split(";")])


def compiled(code):
    return eval(f"lambda X, Y: ({code})", {"np": np, "special": special})


@each(BIRTHS)
def test_the_birth_of_a_rank_1_array_is_seen_once(code):
    assert kinds(compiled(code)) == [("rank-1", (3,))]


@each(CARRIERS)
def test_an_array_is_followed_and_keeps_its_values(code):
    assert kinds(compiled(f"({code}) + np.eye(3, 1)")) == [("outer", (3, 3))]
    with tracing():
        traced = compiled(code)(watch(X), watch(Y))
    assert_equal(np.asarray(traced), compiled(code)(X, Y))


@each(HARMLESS)
def test_ordinary_code_has_no_events(code):
    with tracing() as events:
        compiled(code)(watch(X), watch(Y))
    assert events == []


def test_where_broadcasts_too():
    assert kinds(lambda X, Y: np.where(Y > 0, Y.T, 0)) == [("outer", (3, 3))]


def test_writes_reach_the_watched_copy_and_not_the_original():
    with tracing():
        alias = watched = watch(Y)
        watched += 1
        watched[0, 0] = 7
        np.asarray(watched)[0, 1] = 8
    assert (alias.tolist(), Y.tolist()) == ([[7, 8, 2]], [[1, 0, 1]])


def test_numpy_is_left_as_it_was_after_nested_traces():
    before = dict(vars(np))
    with tracing() as outer:
        assert kinds(lambda X, Y: np.zeros(3))
        np.ones(2)
    assert [event.result for event in outer] == [(2,)]
    assert all(vars(np)[name] is value for name, value in before.items())
