"""Comparisons that allow for rounding. Each is the condition for success, so NaN fails it."""

import numpy as np
from numpy.typing import ArrayLike

# How many roundings a short computation may pile up, with a wide margin.
ROUNDINGS = 64


def rounding(*values: ArrayLike) -> float:
    """The relative error to allow in values of these types: that of the coarsest."""
    dtypes = [np.asarray(value).dtype for value in values]
    floats = [dtype for dtype in dtypes if dtype.kind in "fc"]
    return ROUNDINGS * max(float(np.finfo(dtype).eps) for dtype in [np.dtype(float), *floats])


@np.errstate(all="ignore")
def close(
    actual: ArrayLike, expected: ArrayLike, *, scale: ArrayLike = 0.0, rtol: float = 0.0
) -> bool:
    """Whether the shapes are equal, and each entry is finite and as expected up to rounding.

    `scale` is the size of the terms that were added up, which bounds the rounding where they
    cancel. `rtol` raises the relative tolerance above that of the values' types.
    """
    if np.shape(actual) != np.shape(expected):
        return False
    expected_ = np.multiply(expected, 1.0)
    error = np.abs(np.subtract(actual, expected_))
    allowed = max(rtol, rounding(actual, expected)) * (np.abs(expected_) + np.abs(scale))
    return bool(np.all(np.isfinite(error) & (error <= allowed)))


def below_chord(
    left: float, middle: float, right: float, *, scale: float = 0.0, rtol: float = 0.0
) -> bool:
    """Whether f((p + q)/2) ≤ (f(p) + f(q))/2 up to rounding, given the three finite values."""
    values = [float(left), float(middle), float(right)]
    allowed = max(rtol, rounding(left, middle, right)) * (max(map(abs, values)) + scale)
    return bool(np.isfinite(values).all()) and values[1] <= values[0] / 2 + values[2] / 2 + allowed
