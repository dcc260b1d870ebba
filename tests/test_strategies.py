import numpy as np
import optree
import pytest
from hypothesis import strategies as st
from hypothesis.errors import InvalidArgument
from numpy.testing import assert_equal

from lrcheck import logistic, strategies
from lrcheck.properties.search import falsify, sample
from lrcheck.strategies import KINDS, Problem, problems


def some(strategy, examples=100):
    return sample(strategy, seed=0, examples=examples)


def logits(problem):
    return problem.w.T @ problem.X + problem.b


@pytest.mark.parametrize("kind", KINDS)
def test_problems_are_valid_readable_and_of_their_kind(kind):
    for problem in some(problems(kinds=[kind]), 200):
        w, b, X, Y = problem
        logistic.propagate(*problem)
        assert type(b) is float
        assert w.dtype == X.dtype == Y.dtype == np.float64
        assert all(x == float(f"{x:.3g}") for x in [*w.flat, b, *X.flat])
        assert_equal(eval(repr(problem), {"np": np, "Problem": Problem}), problem)
        largest = np.abs(logits(problem)).max()
        assert 19.99 < largest <= 1e4 if kind == "saturated" else largest <= 8
        assert kind != "one_class" or Y.min() == Y.max()
        assert kind != "duplicates" or np.array_equal(X[:, 0], X[:, -1])


def test_special_cases_occur_and_do_not_dominate():
    cases = [
        [len(p.X) == 1, p.Y.size == 1, len(p.X) == p.Y.size, not p.w.any(), p.b == 0]
        for p in some(problems(), 300)
    ]
    assert all(0 < share < 1 / 3 for share in np.mean(cases, axis=0))
    assert np.mean(np.any(cases, axis=1)) < 1 / 2


def test_saturation_has_both_signs_with_both_labels():
    seen = {
        (z > 0, y)
        for p in some(problems(kinds=["saturated"]))
        for z, y in zip(logits(p).flat, p.Y.flat, strict=True)
        if abs(z) > 750
    }
    assert len(seen) == 4


def test_bad_scaling_spans_many_orders():
    sizes = np.hstack([np.abs(p.X[p.X != 0]) for p in some(problems(kinds=["badly_scaled"]))])
    assert sizes.min() < 1e-4 < 1e4 < sizes.max()


def test_a_failure_shrinks_to_a_tiny_problem():
    def textbook(p):
        return 1 // int(logistic.probabilities(p.w, p.b, p.X).max() < 1)

    found = falsify(problems(), textbook, seed=0, examples=50)
    assert_equal(found.example, Problem([[0]], 40, [[0]], [[0]]))


def test_shapes_and_elements_are_as_asked():
    def shapes(strategy):
        return {array.shape for array in some(strategy)}

    assert shapes(strategies.matrices(min_rows=2, max_rows=2, max_columns=2)) == {(2, 1), (2, 2)}
    assert shapes(strategies.columns(min_size=2, max_size=3)) == {(2, 1), (3, 1)}
    assert shapes(strategies.labels(max_size=2)) == {(1, 1), (1, 2)}
    assert set(np.hstack(some(strategies.labels())).flat) == {0, 1}
    assert all(a.min() >= 5 for a in some(strategies.matrices(elements=st.floats(5, 6)), 20))


def test_trees():
    template = {"W": np.zeros((2, 3)), "rest": [0.0, np.zeros(4)]}
    for tree in some(strategies.trees_like(template), 10):
        assert optree.tree_map(np.shape, tree) == optree.tree_map(np.shape, template)
    trees = some(strategies.parameter_trees())
    assert {type(tree) for tree in trees} == {dict, list, tuple, np.ndarray, float}
    assert all(1 <= len(optree.tree_leaves(tree)) <= 4 for tree in trees)


def test_the_largest_problems_can_be_drawn():
    assert max(p.X.size for p in some(problems(max_features=40, max_examples=90), 30)) > 500
    assert max(a.size for a in some(strategies.matrices(max_rows=4, max_columns=512), 30)) > 500


@pytest.mark.parametrize(
    "misuse",
    [
        lambda: problems(kinds="saturated"),
        lambda: problems(kinds=[]),
        lambda: problems(kinds=["large"]),
        lambda: problems(max_features=0),
        lambda: problems(max_examples=10**9),
        lambda: strategies.matrices(min_rows=3, max_rows=2),
        lambda: strategies.matrices(elements=1.0),
        lambda: strategies.columns(max_size=2.5),
        lambda: strategies.trees_like({}),
        lambda: strategies.trees_like(strategies.matrices()),
    ],
)
def test_misuse(misuse):
    with pytest.raises(InvalidArgument):
        misuse()
