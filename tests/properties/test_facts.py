import numpy as np
import pytest

from lrcheck.properties.facts import below_chord, close


@pytest.mark.parametrize("bad", [np.nan, np.inf, -np.inf])
def test_nothing_that_is_not_finite_passes(bad):
    assert not any([close(bad, bad), close(1, bad), close(bad, 1), close([1, bad], [1, bad])])
    assert not any([below_chord(bad, 0, 1), below_chord(1, bad, 1), below_chord(1, 0, bad)])


def test_the_tolerance_is_relative_and_follows_the_type():
    assert close(0.1 + 0.2, 0.3)
    assert close(np.float32(0.3), 0.3)
    assert not close(float(np.float32(0.3)), 0.3)
    assert close(float(np.float32(0.3)), 0.3, rtol=1e-7)
    assert not close(1e-300, 2e-300)
    assert not close(np.array([True]), np.array([False]))


def test_scale_allows_for_cancellation():
    assert not close(0.1 + 0.2 - 0.3, 0)
    assert close(0.1 + 0.2 - 0.3, 0, scale=0.3)


def test_shapes_are_not_broadcast():
    assert not close(np.ones(3), np.ones((3, 1)))


def test_squared_error_rises_above_its_chord_and_a_line_does_not():
    assert not below_chord(1 / 8, 9 / 32, 81 / 200)
    assert below_chord(0.3, 0.1 + 0.2, 0.3)
