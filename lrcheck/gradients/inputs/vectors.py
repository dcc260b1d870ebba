"""The flat float64 vectors that the numerics see, and measures of their size."""

import math

import numpy as np
from numpy.typing import NDArray

Vector = NDArray[np.float64]
Indices = NDArray[np.intp]

DOUBLE_EPS = 2.0**-52
SINGLE_EPS = 2.0**-23
HALF_EPS = 2.0**-10


def smallest(eps: float) -> float:
    """Where numbers of this precision underflow, or may be flushed to zero."""
    return 1e-307 if eps <= DOUBLE_EPS else 6e-8 if eps == HALF_EPS else 1e-38


def norm(vector: Vector) -> float:
    """The Euclidean norm, also where the squares would overflow or underflow."""
    plain = math.sqrt(vector.dot(vector))
    if 1e-140 < plain < math.inf or not vector.any():
        return plain
    largest = float(np.abs(vector).max())
    return largest * float(np.linalg.norm(vector / largest))


def rms(vector: Vector) -> float:
    return norm(vector) / math.sqrt(vector.size)


def median(sizes: Vector) -> float:
    """The lower median of the sizes that are not zero."""
    ordered = sizes[sizes != 0]  # Zeros left in would slow the partition many times over.
    if not ordered.size:
        return 0.0
    ordered.partition(middle := (ordered.size - 1) // 2)
    return float(ordered[middle])
