"""The gradient matches over generated shapes and values."""

from collections.abc import Callable
from typing import Any, Literal

from hypothesis.strategies import SearchStrategy

from lrcheck.gradients import Inconclusive, Report, check_gradient
from lrcheck.properties.general.verdicts import EXAMPLES, Undecided, holds, require_functions


def check_gradients(
    f: Callable[[Any], Any],
    grad: Callable[[Any], Any] | Literal[True],
    inputs: SearchStrategy[Any],
    *,
    seed: int = 0,
    examples: int = EXAMPLES,
) -> Report:
    """`grad(x)` is the gradient of the scalar `f(x)`, for each x from `inputs`.

    Pass `grad=True` if f returns its value and its gradient.
    """
    __tracebackhide__ = True
    require_functions(f=f, grad=f if grad is True else grad)
    return holds(
        "the gradient matches", lambda x: require_gradient(f, grad, x, seed), inputs, seed, examples
    )


def require_gradient(f: Callable[[Any], Any], grad: Any, x: Any, seed: int) -> None:
    __tracebackhide__ = True
    try:
        check_gradient(f, grad, x, seed=seed)
    except Inconclusive as error:
        raise Undecided(error.report) from error
