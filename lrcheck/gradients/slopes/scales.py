"""How far each entry of x may be moved."""

from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from lrcheck.gradients.inputs.layout import Layout
from lrcheck.gradients.inputs.vectors import Vector, median, rms, smallest

_FEW_DIGITS = 1e3  # Within this factor of underflow, a number has too few digits left.
_CHANCE = 10  # Of n normal entries, the least is seldom this many times under 1/n of their size.
_OUTLIER = 3  # A root mean square this many times the median comes from a few huge entries.


class Scales:
    """The scales of one point, which all claims about that point share."""

    def __init__(self, layout: Layout, x: Vector) -> None:
        self._layout, self._x = layout, x

    @cached_property
    def sizes(self) -> Vector:
        """The magnitude of each entry, or 0 if it is too near underflow to step by."""
        sizes = np.abs(self._x)
        sizes[sizes < _FEW_DIGITS * smallest(self._layout.eps)] = 0.0
        return sizes

    @cached_property
    def wide(self) -> Vector:
        """For each entry its size, or the typical size in its leaf if that is larger."""
        scale = self.sizes.copy()
        for part in (scale[leaf.span] for leaf in self._layout.nonempty):
            np.maximum(part, _typical(part) or self._overall, out=part)
        return scale

    @cached_property
    def own(self) -> Vector:
        """Its size unless that is 0. Steps shorter than this stay inside most domains."""
        return self.sizes if self.sizes.all() else np.where(self.sizes, self.sizes, self.wide)

    @cached_property
    def keeps_sign(self) -> NDArray[np.bool_]:
        """Which entries may be rates or variances, that f cannot take with another sign or size.

        They are those of a leaf that has one sign, and those too small to be so by chance.
        """
        marked = np.zeros(self._x.size, dtype=bool)
        for leaf in self._layout.nonempty:
            part, wide = self._x[leaf.span], self.wide[leaf.span]
            has_one_sign = (part >= 0).all() or (part <= 0).all()
            marked[leaf.span] = has_one_sign | (_CHANCE * part.size * np.abs(part) < wide)
        return marked & (self.sizes > 0)

    @cached_property
    def _overall(self) -> float:
        return _typical(self.sizes) or 1.0


def _typical(sizes: Vector) -> float:
    return float(sizes[0]) if sizes.size == 1 else min(rms(sizes), _OUTLIER * median(sizes))
