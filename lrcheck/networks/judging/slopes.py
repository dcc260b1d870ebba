"""Measured slopes, and whether an array is the gradient that has them."""

import math
import operator
from dataclasses import dataclass

import numpy as np

from lrcheck.networks.calling.arguments import Array
from lrcheck.networks.judging.objectives import STEP
from lrcheck.networks.judging.variables import Variable

TOLERANCE = 1e-4  # relative: above what an `eps` of 1e-7 inside a logarithm costs
NOISE = 200 * np.finfo(float).eps / STEP  # of a slope, for each unit of the objective's terms
_ZERO = 1e-14  # what rounding leaves of a gradient that is 0
Vector = list[float]  # of two or three numbers, on which plain Python is faster than numpy


@dataclass(eq=False)
class Slopes:
    """An objective's slopes along a few random directions in one variable."""

    variable: Variable
    value: Array
    directions: Array  # a flat one in each row
    measured: Array
    noise: float

    def __post_init__(self) -> None:
        self._slopes: Vector = self.measured.tolist()
        self._own = self._project(self.value)  # the slopes of a weight decay
        self.is_flat = math.hypot(*self._slopes) <= 100 * self.noise + _ZERO

    def error(self, array: Array, factor: float, decay: float = 0.0) -> float:
        """How far it is from `factor` times the slopes of the objective plus a weight decay."""
        return self._error(self._project(array), factor, decay)

    def factor(self, array: Array) -> float | None:
        """The multiple of the slopes that it is, if it is one."""
        if self.is_flat or array.size != self.value.size:
            return None
        got = self._project(array)
        factor = _dot(got, self._slopes) / _dot(self._slopes, self._slopes)
        is_seen = math.hypot(*got) > _ZERO
        return factor if is_seen and factor and self._error(got, factor, 0.0) < TOLERANCE else None

    def decayed(self, array: Array) -> tuple[float, float] | None:
        """The factor and the positive weight decay that explain it, by least squares."""
        slopes, own = self._slopes, self._own
        if self.is_flat or array.size != self.value.size or min(array.size, len(own)) < 3:
            return None
        got = self._project(array)
        a, b, c = _dot(slopes, slopes), _dot(slopes, own), _dot(own, own)
        p, q, determinant = _dot(got, slopes), _dot(got, own), a * c - b * b
        if not determinant > 0:
            return None
        factor, decay = (c * p - b * q) / determinant, (a * q - b * p) / determinant
        is_fit = factor * decay > 0 and self._error(got, factor, decay / factor) < TOLERANCE
        return (factor, decay / factor) if is_fit else None

    def _project(self, array: Array) -> Vector:
        if array.size != self.value.size:
            return [math.nan] * len(self.directions)
        return self.directions.dot(array.ravel()).tolist()  # type: ignore[no-any-return]

    def _error(self, got: Vector, factor: float, decay: float) -> float:
        due = [factor * (s + decay * w) for s, w in zip(self._slopes, self._own, strict=True)]
        gap = math.dist(got, due) - abs(factor) * self.noise - _ZERO
        size = math.hypot(*got) + math.hypot(*due)
        return 0.0 if gap <= 0 else 2 * gap / size if math.isfinite(gap) else math.inf


def _dot(first: Vector, second: Vector) -> float:
    return sum(map(operator.mul, first, second))  # type: ignore[no-any-return]
