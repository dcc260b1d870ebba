"""What every check reduces to: a real function of a vector, and a claim about its slopes."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple, Protocol

import numpy as np

from lrcheck.gradients.bounds import Bounds
from lrcheck.gradients.calls import Code, Misbehaviour, require_same
from lrcheck.gradients.trees import Layout, Vector, norm, rms, smallest

_FEW_DIGITS = 1e3  # Within this factor of underflow, a number has too few digits left.


class Claim(NamedTuple):
    """A claimed gradient.

    Attributes:
        entries: The gradient, flat. Only a guide to sizes where `along` is given.
        precisions: The precision in which each leaf was computed.
        along: The claimed change of f over a step, where only products can be had.
        slack: A vector of which any multiple from -1 to 1 may be added, for a fitted repair.
    """

    entries: Vector
    precisions: list[float]
    along: Callable[[Vector], float] | None = None
    slack: Vector | None = None


class Target(Protocol):
    """The user's function, reduced to one real number."""

    code: Code
    eps: float

    def read(self, result: Any) -> Any:
        """The numbers in one of the function's results."""

    def compare(self, value: Any, base: Any) -> tuple[float, float]:
        """The change from one value to another, and the size of the numbers subtracted."""

    def penalty(self, x: Vector) -> tuple[Vector, str]:
        """What a forgotten L2 penalty would add to the gradient, up to a factor, and its name."""


@dataclass
class Problem:
    """A claim about the slopes of `target` at `x`, where the function's value is `value`."""

    target: Target
    x: Vector
    value: Any
    claim: Claim
    derive: Callable[[Vector], Claim] | None
    bounds: Bounds | None
    rng: np.random.Generator
    obstacle: str = "f is NaN or infinite"  # Why the last probe that failed did so.
    grain: float = 0.0  # The precision of f: its type's, until it shows itself to be coarser.
    noise: float = 0.0  # The rounding of terms that cancel in f, once that has been seen.

    def __post_init__(self) -> None:
        self.grain = max(self.grain, self.target.eps)

    @property
    def layout(self) -> Layout:
        return self.target.code.layout

    @cached_property
    def sizes(self) -> Vector:
        """The size of each entry of x, or zero where it is too near underflow to take steps by."""
        sizes = np.abs(self.x)
        sizes[sizes < _FEW_DIGITS * smallest(self.layout.eps)] = 0.0
        return sizes

    @cached_property
    def wide_scale(self) -> Vector:
        """A length for each entry: its size, or the typical size in its leaf if that is larger."""
        scale = self.sizes.copy()
        for leaf in self.layout.leaves:
            if (part := scale[leaf.span]).size:
                np.maximum(part, rms(part) or rms(self.sizes) or 1.0, out=part)
        return scale

    @cached_property
    def size(self) -> float:
        """The magnitude of f at x."""
        return self.target.compare(self.value, self.value)[1]

    def rounding(self, size: float) -> float:
        """The error in storing a value of f of this size."""
        return self.grain / 2 * size + self.noise + smallest(self.target.eps)

    def value_at(self, point: Vector) -> Any:
        """The function's value at a point, or None where it cannot be called."""
        __tracebackhide__ = True
        return self._attempt(lambda at: self.target.read(self.target.code(at)), point)

    def probe(self, point: Vector) -> tuple[float, float]:
        """How much f changes from x to a point, and its size there. NaN outside its domain."""
        value = self.value_at(point)
        change, size = (math.nan,) * 2 if value is None else self.target.compare(value, self.value)
        return (change, size) if math.isfinite(change) else (math.nan, math.nan)

    def claim_at(self, point: Vector) -> Claim | None:
        """What the user's derivative says at another point, if it is a function that can."""
        claim: Claim | None = self.derive and self._attempt(self.derive, point)
        return claim if claim and math.isfinite(norm(claim.entries)) else None

    def blank(self) -> "Problem":
        """The same function with a claim of zero everywhere: its residual is f itself."""
        nothing = Claim(np.zeros_like(self.x), self.claim.precisions)
        return replace(self, claim=nothing, derive=lambda _: nothing)

    def moved_to(self, point: Vector) -> "Problem | None":
        """The same question at another point, if it can be put there."""
        value = self.value_at(point)
        if value is None or not np.isfinite(value).all() or not (claim := self.claim_at(point)):
            return None
        return replace(self, x=point, value=value, claim=claim)

    def require_repeatable(self, point: Vector, repeats: int) -> None:
        """Refuse random code. Dropout leaves zeros alone, so a point beside x is tried too."""
        __tracebackhide__ = True
        beside = self.moved_to(point) if self.derive else None
        value = beside.value if beside else self.value_at(point)
        for _ in range(repeats):
            for where, first in (self.x, self.value), (point, value):
                again = self.value_at(where)
                if first is not None and again is not None:
                    require_same(self.target.code.name, first, again, self.target.eps)
            if beside and (claim := self.claim_at(point)) and not claim.along:
                eps = max(claim.precisions)
                require_same("the derivative", beside.claim.entries, claim.entries, eps)

    def _attempt(self, function: Callable[[Vector], Any], point: Vector) -> Any:
        """Away from x, an error in the user's code marks the edge of its domain."""
        __tracebackhide__ = True
        if self.bounds and not self.bounds.contain(point):
            self.obstacle = "the bounds leave no room"
            return None
        try:
            return function(point)
        except Misbehaviour:
            raise
        except Exception as error:
            self.obstacle = f"f raises {error!r}"
            return None
