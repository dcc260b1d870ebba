"""An elementwise function broadcasts as numpy does, and its backward pass undoes that."""

import inspect
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from hypothesis import strategies as st

from lrcheck.gradients import Report
from lrcheck.properties.general.derivatives import require_gradient
from lrcheck.properties.general.rounding import Array, Sides, numbers, require_equal, unit_of
from lrcheck.properties.general.verdicts import (
    EXAMPLES,
    copied,
    holds,
    mismatch,
    require_functions,
)
from lrcheck.strategies import matrices, trees_like

# The largest result. Three axes allow one to be missing, one stretched and one kept.
LARGEST = (3, 3, 3)


class Call(NamedTuple):
    """Arguments that broadcast together, and a gradient g with the shape of their result."""

    args: tuple[Array, ...]
    g: Array


def check_elementwise(
    f: Callable[..., Any],
    backward: Callable[..., Any] | None = None,
    *,
    elements: st.SearchStrategy[float] | None = None,
    seed: int = 0,
    examples: int = EXAMPLES,
) -> Report:
    """`f(*args)` is f of each entry in turn, once the arguments are broadcast together.

    `backward(g, *args)` must return the gradient of `sum(g * f(*args))` for each argument, in
    that argument's shape. f gets an array for each parameter that has no default.
    """
    __tracebackhide__ = True
    require_functions(f=f, backward=f if backward is None else backward)
    calls, unit = _calls(_arity(f), elements), unit_of(matrices(elements=elements))
    checks = [partial(_require_loop, f, unit)]
    if backward is not None:
        checks += [
            partial(_require_sums, backward, unit),
            partial(_require_rule, f, backward, seed),
        ]
    for check in checks:  # One search for each, so that shrinking keeps to the nearest cause.
        report = holds("f broadcasts entry by entry", check, calls, seed, examples)
    return report


def _require_loop(f: Callable[..., Any], unit: float, call: Call) -> None:
    __tracebackhide__ = True

    def loop(args: tuple[Array, ...]) -> Array:
        entries = np.broadcast(*args)
        results = [f(*(np.full((1,) * entries.ndim, x) for x in entry)) for entry in entries]
        if any(np.size(result) != 1 for result in results):
            raise mismatch("f is not elementwise: of one entry it gives several.")
        return np.array([numbers(result).flat[0] for result in results]).reshape(entries.shape)

    sides: Sides = {"Entry by entry": loop, "Whole": partial(_broadcast, "f", f)}
    require_equal("f of whole arrays differs from f of each entry.", sides, call.args, unit)


def _require_sums(backward: Callable[..., Any], unit: float, call: Call) -> None:
    __tracebackhide__ = True

    def summed(args: tuple[Array, ...]) -> tuple[Array, ...]:
        full = _gradients(backward, call.g, tuple(np.broadcast_arrays(*args)))
        return tuple(map(_unbroadcast, full, args))

    sides: Sides = {"The sums": summed, "Returned": partial(_gradients, backward, call.g)}
    require_equal("backward does not sum over the broadcast axes.", sides, call.args, unit)


def _require_rule(
    f: Callable[..., Any], backward: Callable[..., Any], seed: int, call: Call
) -> None:
    __tracebackhide__ = True
    gradients = partial(_gradients, backward, call.g)
    require_gradient(lambda args: np.sum(call.g * f(*copied(args))), gradients, call.args, seed)


def _gradients(
    backward: Callable[..., Any], g: Array, args: tuple[Array, ...]
) -> tuple[Array, ...]:
    __tracebackhide__ = True
    result = _broadcast("backward", backward, copied((g, *args)))
    gradients = tuple(map(numbers, result if isinstance(result, tuple | list) else [result]))
    if (came := [a.shape for a in gradients]) != (due := [a.shape for a in args]):
        raise mismatch(
            f"backward returns the shapes {came} for arguments of shapes {due}.",
            "Sum each gradient over the axes along which its argument was broadcast.",
        )
    return gradients


def _broadcast(name: str, function: Callable[..., Any], args: tuple[Array, ...]) -> Any:
    __tracebackhide__ = True
    try:
        return function(*args)
    except (ValueError, IndexError) as error:  # What numpy raises when shapes do not fit.
        shapes = [a.shape for a in args]
        raise mismatch(f"on the shapes {shapes}, {name} raises {error!r}.") from error


def _unbroadcast(full: Array, argument: Array) -> Array:
    shape = (1,) * (full.ndim - argument.ndim) + argument.shape
    total: Array = full.sum(axis=tuple(i for i, size in enumerate(shape) if size == 1))
    return total.reshape(argument.shape)


def _arity(f: Callable[..., Any]) -> int:
    if isinstance(f, np.ufunc):
        return f.nin
    kinds = (inspect.Parameter.POSITIONAL_ONLY, inspect.Parameter.POSITIONAL_OR_KEYWORD)
    parameters = inspect.signature(f).parameters.values()
    if not (count := sum(p.kind in kinds and p.default is p.empty for p in parameters)):
        raise TypeError("f must name its arrays as parameters: wrap it, as lambda x, y: f(x, y)")
    return count


def _calls(arity: int, elements: st.SearchStrategy[float] | None) -> st.SearchStrategy[Call]:
    """Arrays are drawn at full size and then cut, so that they keep their values as they shrink."""
    block = np.zeros(LARGEST)
    # Faults show where axes are many and long, and only some are stretched.
    counts, is_stretched = st.sampled_from([1, 2, 2, 3, 3]), st.sampled_from([False, False, True])
    sides = st.tuples(*[counts] * len(LARGEST))
    layout = st.tuples(counts, st.tuples(*[is_stretched] * len(LARGEST)))
    argument = st.tuples(layout, trees_like(block, elements=elements))

    @st.composite
    def calls(draw: st.DrawFn) -> Call:
        full, args = draw(sides), []
        for _ in range(arity):
            (rank, stretched), values = draw(argument)
            args.append(np.resize(values, np.where(stretched, 1, full)[-rank:].tolist()))
        return Call(tuple(args), np.resize(draw(trees_like(block)), np.broadcast(*args).shape))

    return calls()
