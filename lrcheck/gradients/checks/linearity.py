"""A product with the Jacobian is linear in v, so the same v put another way gives the same result.

Random vectors are dense, contiguous and of ordinary size. Those of a real program are not.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from lrcheck.gradients.inputs.layout import Layout
from lrcheck.gradients.inputs.trees import take_apart
from lrcheck.gradients.inputs.vectors import HALF_EPS, Vector, norm
from lrcheck.gradients.report import Report, Verdict

__tracebackhide__ = True

_LARGE = 1024.0  # Beyond where gradients are clipped. A power of two changes no rounding.
_LARGE_IN_HALF = 4.0
_LINEAR = Report(Verdict.MATCH, "special vectors act as others do.")


class Product(NamedTuple):
    """The user's vjp or jvp on flat vectors, and the ways in which v is put to it.

    Attributes:
        takes: The layout of v, and `gives` that of the result.
        split: Whether v goes in two parts, its largest entry and the rest.
        signs: v is multiplied by a large number of each, and the results are divided and averaged.
        strided: Whether v's arrays have gaps between their entries, and the last axis outermost.
    """

    code: Callable[[Vector, Any], Any]
    name: str
    takes: Layout
    gives: Layout
    split: bool = False
    signs: tuple[int, ...] = ()
    strided: bool = False

    def __call__(self, point: Vector, v: Vector) -> tuple[Vector, list[float]]:
        """The result, and the precision of each of its leaves."""
        if self.split and np.count_nonzero(v) > 1:
            single = v * (np.arange(v.size) == np.abs(v).argmax())
            whole = self._replace(split=False)
            result, precisions = whole(point, single)
            return result + whole(point, v - single)[0], precisions
        if self.signs:
            large = _LARGE if self.takes.eps < HALF_EPS else _LARGE_IN_HALF
            found = {s * large: self._apply(point, s * large * v) for s in self.signs}
            mean = sum(result / factor for factor, (result, _) in found.items()) / len(found)
            if np.isfinite(mean).all():  # An overflow would be our doing.
                return np.asarray(mean), found[-large][1]
        return self._apply(point, v)

    def special(self) -> "Product":
        return self._replace(split=True, signs=(-1,), strided=True)

    def _apply(self, point: Vector, v: Vector) -> tuple[Vector, list[float]]:
        tangent = self.takes.build_tangent(v)
        if not self.strided:
            return self.gives.read(self.code(point, tangent), self.name)
        _, leaves, structure = take_apart(tangent)
        try:
            result = self.code(point, structure.unflatten(map(_strided, leaves)))
        except (TypeError, ValueError):  # Compiled code may refuse such arrays, which harms no one.
            result = self.code(point, tangent)
        return self.gives.read(result, self.name)


def check_linearity(
    product: Product, x: Vector, v: Vector, usual: Vector, check: Callable[[Product], Report]
) -> Report:
    """The report on special vectors, where `usual` is the result for v.

    Results that are all rounding differ too, so a difference is only a reason to `check` again.
    """
    stray, precisions = product(x, 0 * v)
    if stray.any():
        entry = int(np.flatnonzero(stray)[0])
        label = product.gives.label(entry)
        return Report(Verdict.MISMATCH, f"it gives {stray[entry]:.3g} for {label} when v is zero.")
    allowed = max(*precisions, product.takes.eps) ** 0.5 * norm(usual)

    def differs(variant: Product) -> bool:
        return not norm(variant(x, v)[0] - usual) <= allowed

    if not differs(product.special()):
        return _LINEAR
    for when, variant in {
        "has zeros in it": product._replace(split=True),
        "is large, or has the other sign": product._replace(signs=(1, -1)),
        "is not contiguous": product._replace(strided=True),
    }.items():
        if differs(variant) and not (found := check(variant)):
            return replace(found, notes=(f"This shows only when v {when}.", *found.notes))
    return _LINEAR


def _strided(leaf: Any) -> Any:
    if type(leaf) is not np.ndarray or leaf.size < 2:
        return leaf
    return np.repeat(leaf.T, 2, axis=-1)[..., ::2].T
