"""A generalised linear model, given by the loss of one example.

sympy differentiates that loss by the scores z once, and numpy applies the chain rule.
"""

import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import sympy as sp

from lrcheck.families.problems import Array, Problem

Loss = Callable[[Sequence[sp.Symbol], Sequence[sp.Symbol]], sp.Expr]
_OVERFLOW = 300  # the square of e^z overflows soon after, so mpmath takes over


@dataclass(frozen=True, eq=False)
class Family:
    name: str
    loss: Loss  # of one example, from its K scores and its K targets
    likelihood: Callable[[Array, Array], Array]  # of targets y with these means, up to a term in y
    has_classes: tuple[bool, ...] = (False,)  # whether K may be 1, several, or either
    targets: Callable[[Array], Array] = lambda labels: labels  # from a column of 0 and 1
    labels: Callable[[Array], Array] | None = None  # the class that scores predict, if any
    factors: tuple[float, ...] = (1,)  # the multiples of the loss that are in common use
    drops_a_term: bool = False  # whether a cost may add a term in y alone
    extremes: tuple[float, ...] = ()  # scores at which a careless formula breaks
    safe_forms: tuple[tuple[Callable[[Array], Array], str], ...] = ()  # in z, as numpy code
    advice: str = ""  # how to survive the extremes

    def __str__(self) -> str:
        return self.name

    def problem(self, labelled: Problem) -> Problem:
        """A problem with targets of this family in place of labels."""
        return replace(labelled, Y=self.targets(labelled.Y))

    def losses(self, z: Array, Y: Array) -> Array:
        """Each example's loss. Leading axes are kept, here and below."""
        return self._evaluate(0, z, Y)[..., 0]

    def slopes(self, z: Array, Y: Array) -> Array:
        """The derivative of each example's loss by its scores."""
        return self._evaluate(1, z, Y)

    def means(self, z: Array) -> Array:
        """The expected targets: for a classifier, the probabilities."""
        return self.slopes(z, np.zeros_like(z))

    def cost(self, problem: Problem) -> float:
        return float(self.losses(problem.z, problem.Y).mean())

    def gradient(self, problem: Problem) -> Array:
        return problem.design.T @ self.slopes(problem.z, problem.Y) / problem.m  # type: ignore[no-any-return]

    def hessian(self, problem: Problem, weights: Array | float = 1.0) -> Array:
        """By θ, flattened row by row. The examples may have `weights`."""
        classes, A = problem.classes, problem.design
        curvatures = self._evaluate(2, problem.z, problem.Y).reshape(-1, classes, classes)
        terms = np.einsum("ij,ikc,il->jklc", A * np.c_[weights], curvatures, A) / problem.m
        return terms.reshape(problem.theta.size, -1)  # type: ignore[no-any-return]

    def _evaluate(self, order: int, z: Array, Y: Array) -> Array:
        classes = z.shape[-1]
        is_extreme = bool(self.extremes) and bool(abs(z).max() > _OVERFLOW)
        terms = _derived(self.loss, classes, order, "mpmath" if is_extreme else "numpy")
        if is_extreme:
            rows = (
                np.concatenate(np.broadcast_arrays(z, Y), axis=-1).reshape(-1, 2 * classes).tolist()
            )
            return np.array([terms(*row) for row in rows], float).reshape(*z.shape[:-1], -1)
        values = terms(*(array[..., k] for array in (z, Y) for k in range(classes)))
        found = np.empty((*z.shape[:-1], len(values)))
        for k, value in enumerate(values):
            found[..., k] = value
        return found


@functools.cache
def _derived(loss: Loss, classes: int, order: int, module: str) -> Callable[..., list[Any]]:
    z, y = sp.symbols(f"z:{classes}"), sp.symbols(f"y:{classes}")
    terms = [loss(z, y)]
    for _ in range(order):
        terms = [term.diff(score) for term in terms for score in z]
    functions = {"exp": np.exp, "log": np.log}  # naming numpy would have sympy import all of it
    return sp.lambdify([*z, *y], terms, [functions if module == "numpy" else module])  # type: ignore[no-any-return]
