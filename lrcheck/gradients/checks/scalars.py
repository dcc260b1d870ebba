"""The checks for a function that returns one real number."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from lrcheck.gradients.checks.setup import Options, Setup, read_finite
from lrcheck.gradients.diagnosis.explanation import examine
from lrcheck.gradients.inputs.layout import Layout
from lrcheck.gradients.inputs.vectors import Vector
from lrcheck.gradients.report import Report, require_match
from lrcheck.gradients.slopes import directions
from lrcheck.gradients.slopes.claims import Claim, Scalar
from lrcheck.gradients.slopes.measurement import measure

__tracebackhide__ = True

_BESIDE = 0.02  # A fraction of x by which even bfloat16 moves.


class NumericalGradient(NamedTuple):
    """A measured gradient and a bound on the error of each entry, both in x's structure."""

    value: Any
    error: Any


def check_gradient(
    f: Callable[..., Any],
    grad: Any,
    x: Any,
    *,
    args: Any = (),
    wrt: Sequence[Any] | None = None,
    project: Callable[[Any], Any] | None = None,
    bounds: Any = None,
    tolerance: float = 0.0,
    max_calls: int | None = None,
    seed: int = 0,
) -> Report:
    """Check the gradient of a scalar function at a point.

    Args:
        f: Takes x and returns a real number.
        grad: A function of x, the gradient at x, or True if f returns `(value, gradient)`.
            For complex x the gradient is df/dRe + i df/dIm.
        x: A number, an array, a list of numbers, or dicts, tuples, lists and dataclasses of them.
        args: More arguments for f and grad, after x.
        wrt: The keys of the parts of x to differentiate by. The others reach f untouched, and the
            gradient may leave them out.
        project: Maps a point onto the set that x must stay on. Only slopes along it are judged.
        bounds: `(lower, upper)`, which no probe leaves. Each is None, a number or shaped like x.
        tolerance: A relative error to accept, for a gradient that is approximate on purpose.
        max_calls: f is called no more often. What is unsettled by then is inconclusive.
        seed: Chooses the directions of the probes.

    Returns:
        The report of a match.

    Raises:
        Mismatch: The gradient is wrong.
        Inconclusive: The gradient can be neither confirmed nor refuted.
        ValueError: f or grad is random, keeps state, changes its argument, reuses a buffer or
            returns the wrong shape; or x is empty; or x or f(x) is not finite.
    """
    options = Options(args, wrt, project, bounds, tolerance, max_calls, seed)
    setup = Setup(f, "f", x, options, paired=grad is True)
    code = setup.derivative(grad, "grad")

    def derive(point: Vector) -> Claim:
        return Claim(*setup.layout.read(code(point) if code else grad, "the gradient"))

    def check() -> Report:
        problem.require_stateless()
        return examine(problem)[0]

    problem = setup.pose(*_read_scalar(setup), derive(setup.x), code and derive)
    return require_match(setup.run(check))


def numerical_gradient(
    f: Callable[..., Any],
    x: Any,
    *,
    args: Any = (),
    wrt: Sequence[Any] | None = None,
    bounds: Any = None,
    seed: int = 0,
) -> NumericalGradient:
    """Measure the gradient of a scalar function, entry by entry, with steps chosen for each.

    At a kink the value is the mean of the two slopes, and the error reaches both. An entry that
    cannot be measured is NaN, with an infinite error. The arguments are `check_gradient`'s.
    """
    setup = Setup(f, "f", x, Options(args, wrt, bounds=bounds, seed=seed))
    layout = setup.layout
    zero = Claim(0 * setup.x, [leaf.eps for leaf in layout.leaves])
    problem = setup.pose(*_read_scalar(setup), zero, None)
    with setup.probing():
        problem.require_repeatable(directions.displace(problem, _BESIDE), 2)
        entries = [measure(problem, i).as_entry() for i in range(layout.size)]
        value = np.array([entry.measured for entry in entries])
        error = np.array([entry.error for entry in entries])
        error += 2 * np.abs(layout.round(value.copy()) - value)  # x's dtype must hold the value.
        value[np.isinf(error)] = np.nan
        return NumericalGradient(layout.build_tangent(value), layout.build_tangent(error))


def _read_scalar(setup: Setup) -> tuple[Scalar, float]:
    """The function, once its result is known to be one real number, and that number."""
    result, outputs = setup.result, Layout(setup.result, "f(x)")
    leaves = outputs.leaves
    if any(leaf.is_complex for leaf in leaves):
        raise TypeError("f(x) is complex, and only a real f has a gradient: use check_vjp")
    if outputs.size != 1 or len(leaves) != 1:
        got = f"shape {leaves[0].shape}" if len(leaves) == 1 else f"a {type(result).__name__}"
        raise ValueError(
            f"f must return a scalar, but returned {got if leaves else result}. Use "
            "check_jacobian for several outputs, or grad=True if f returns (value, gradient)."
        )
    return Scalar(setup.code, outputs), float(read_finite(outputs, result, masked=False)[0])
