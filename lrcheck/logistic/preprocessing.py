"""Getting data and parameters into shape."""

import numpy as np
from numpy.typing import ArrayLike

from lrcheck.logistic import arguments
from lrcheck.logistic.formulas import Array, Parameters

BRIGHTEST = 255  # The largest value of an 8-bit pixel.


def initialise(n: int) -> Parameters:
    """Zero weights for n features, and a zero bias. The cost is convex, so any start will do."""
    return Parameters(np.zeros((arguments.count("n", n, least=1), 1)), 0.0)


def flatten_images(images: ArrayLike) -> Array:
    """Images (m, height, width, channels), or grey ones (m, height, width), as X: one a column.

    `reshape(-1, m)` would give the same shape, with the images mixed together.
    """
    images = arguments.finite("images", arguments.numbers("images", images))
    if images.ndim not in (3, 4):
        raise ValueError(
            f"images must be (m, height, width) or (m, height, width, channels), but it has "
            f"shape {images.shape}: stack the images along a first axis"
        )
    return images.reshape(len(images), -1).T.copy()


def scale_pixels(X: ArrayLike) -> Array:
    """Pixels from 0 to 255, as numbers from 0 to 1."""
    X = arguments.finite("X", arguments.matrix("X", X))
    if X.min() < 0 or X.max() > BRIGHTEST:
        raise ValueError(
            f"X must hold pixels from 0 to {BRIGHTEST}, but it runs from {X.min():g} to "
            f"{X.max():g}: use standardise(X) for other features"
        )
    return X / BRIGHTEST


@np.errstate(under="ignore")
def standardise(X: ArrayLike, *, like: ArrayLike | None = None) -> Array:
    """Each feature less its mean, over its standard deviation. A constant one is only shifted.

    For test data, pass the training data as `like`: its means and deviations are then used.
    """
    X = arguments.finite("X", arguments.matrix("X", X))
    like = X if like is None else arguments.finite("like", arguments.matrix("like", like))
    if len(like) != len(X):
        raise ValueError(
            f"like must have X's {len(X)} rows, but it has shape {like.shape}: "
            "pass the same features, one example a column"
        )
    origin = like[:, :1]  # Measured from one of its values, a constant feature is exactly 0.
    mean = np.mean(like - origin, axis=1, keepdims=True)
    deviation = _row_norms(like - origin - mean) / np.sqrt(like.shape[1])
    scaled: Array = (X - origin - mean) / np.where(deviation > 0, deviation, 1)
    return scaled


@np.errstate(under="ignore")
def normalise_rows(X: ArrayLike) -> Array:
    """Each row over its length. A row of zeros stays as it is."""
    X = arguments.finite("X", arguments.matrix("X", X))
    norms = _row_norms(X)
    return X / np.where(norms > 0, norms, 1)


def _row_norms(X: Array) -> Array:
    """A column of lengths. Unlike a sum of squares, `hypot` cannot overflow on the way."""
    norms: Array = np.hypot.reduce(X, axis=1, keepdims=True, initial=0)
    return norms
