"""Tell a disagreement from rounding, by measuring how much a function rounds.

The size of a result does not bound its error: terms may have cancelled, or been float32.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
import optree
from hypothesis.strategies import SearchStrategy
from numpy.typing import NDArray

from lrcheck.properties.facts import close
from lrcheck.properties.general.verdicts import (
    Undecided,
    copied,
    inconclusive,
    mismatch,
    show,
)
from lrcheck.properties.search import sample

Array = NDArray[Any]
Sides = dict[str, Callable[[Any], Any]]

# The lengths of the lines on which rounding is measured, relative to x. The long ones cross many
# of float32's steps, even after cancellation; the short one stays inside f's domain.
REACHES = (1e-3, 1e-3, 1e-6)
# A cubic fits a smooth function there to about 1e-14, and leaves eight points for the rounding.
DEGREE = 3
POINTS = 12
# The largest of those is very seldom under this share of the worst rounding.
MARGIN = 16
# A value with no bit under this is a round number, such as a count, and not what rounding left.
COARSEST_GRAIN = 1e-5
MANTISSA = 53
# Rounding that is more than this share of the values leaves nothing to judge.
COARSE = 1e-3
# Examples enough to show the size of a strategy's numbers.
GLANCE = 10


def numbers(value: Any) -> Array:
    """A copy of what a function returned, as an array."""
    array = np.array(value)
    if array.dtype.kind not in "biufc":
        raise TypeError(f"the function must return numbers, but it returned {value!r}")
    return array


def require_finite(values: Array, where: str) -> None:
    if not np.isfinite(values).all():
        raise inconclusive(
            f"the function is not finite {where}.",
            "Mend it, or keep the examples inside its domain with `elements=`.",
        )


def unit_of(inputs: SearchStrategy[Any]) -> float:
    """The size of a strategy's numbers, up to 1. An entry far below it is in effect zero."""
    leaves = [a for x in sample(inputs, seed=0, examples=GLANCE) for a in optree.tree_leaves(x)]
    return min(1.0, max((float(np.abs(leaf).max(initial=0)) for leaf in leaves), default=0.0))


def noise(f: Callable[[Any], Array], x: Any, unit: float) -> Array:
    """A bound on the rounding in each entry of f(x), from its wobble on short lines through x."""
    value = f(x)
    if not np.array_equal(value, f(x)):
        raise inconclusive("the function gives different results for the same input: seed it.")
    rng = np.random.default_rng(0)
    wobble = _grain(np.ravel(value))
    for reach in REACHES:
        step = optree.tree_map(lambda a: (np.abs(a) + unit) * rng.uniform(-1, 1, np.shape(a)), x)
        t = (np.arange(POINTS) + rng.random(POINTS)) / POINTS * 2 - 1  # Uneven, in ±1.
        try:
            rises = np.array([np.ravel(f(_moved(x, reach * s, step)) - value * 1.0) for s in t])
        except Exception:  # The line left f's domain.
            continue
        wobble = np.maximum(wobble, _wobble(t, rises))
    return MARGIN * wobble.reshape(value.shape)


def _wobble(t: Array, rises: Array) -> Array:
    """How far each column strays from a smooth curve; zero if it is not finite."""
    smooth = np.linalg.qr(np.vander(t, DEGREE + 1)).Q
    residuals: Array = np.abs(rises - smooth @ (smooth.T @ rises)).max(axis=0)
    return np.nan_to_num(residuals, posinf=0)


def _grain(values: Array) -> Array:
    """The lowest set bit of each value, which after a cancellation is the terms' rounding.

    It shows where what is left changes in steps too far apart for a short line to cross.
    """
    fractions, exponents = np.frexp(np.real(values).astype(np.float64))
    bits = np.ldexp(fractions, MANTISSA).astype(np.int64)
    lowest = np.ldexp((bits & -bits).astype(np.float64), exponents - MANTISSA)
    return np.where(lowest < COARSEST_GRAIN, lowest, 0)


def _moved(x: Any, distance: float, step: Any) -> Any:
    def move(leaf: Any, direction: Array) -> Any:
        dtype = np.asarray(leaf).dtype
        return (leaf + distance * direction).astype(dtype) if dtype.kind in "fc" else leaf

    return optree.tree_map(move, x, step)


def excuse(gap: float, size: float) -> None:
    """Accept a gap that rounding explains, unless rounding drowns the values too."""
    if not gap <= COARSE * size:
        summary = f"rounding or a jump of {gap:.2g} is too large beside values of {size:.2g}."
        raise Undecided(inconclusive(summary).report)


def require_equal(claim: str, sides: Sides, x: Any, unit: float) -> None:
    """Raise `Mismatch(claim)` unless two named ways to compute a result from x agree."""
    __tracebackhide__ = True
    results = {name: copied(side(copied(x))) for name, side in sides.items()}
    first, second = ([numbers(a) for a in optree.tree_leaves(r)] for r in results.values())
    if not first:
        raise TypeError("the function must return numbers, but it returned none")
    if [a.shape for a in first] != [b.shape for b in second]:
        raise _differs(claim, results)
    a, b = _flat(first), _flat(second)
    if not np.array_equal(np.isfinite(a), np.isfinite(b)):
        raise _differs(claim, results)
    require_finite(a, "on this example")
    if all(map(close, first, second)):
        return
    gaps = np.abs(a - b)
    allowed = sum(noise(_flattened(side), x, unit) for side in sides.values())
    if not close(np.where(gaps <= allowed, b, a), b):
        raise _differs(claim, results)
    excuse(gaps.max(), np.abs(b).max())


def _differs(claim: str, results: dict[str, Any]) -> AssertionError:
    return mismatch(claim, *(f"{name}: {show(result)}" for name, result in results.items()))


def _flattened(f: Callable[[Any], Any]) -> Callable[[Any], Array]:
    return lambda x: _flat(optree.tree_leaves(f(copied(x))))


def _flat(leaves: list[Any]) -> Array:
    return np.concatenate([np.ravel(leaf) * 1.0 for leaf in leaves])
