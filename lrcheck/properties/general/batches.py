"""A batched function equals its loop over examples."""

from collections.abc import Callable
from typing import Any, Literal

import numpy as np
import optree
from hypothesis.strategies import SearchStrategy

from lrcheck.gradients import Report
from lrcheck.properties.general.rounding import Array, numbers, require_equal, unit_of
from lrcheck.properties.general.verdicts import (
    EXAMPLES,
    copied,
    holds,
    inconclusive,
    mismatch,
    require_functions,
)


def check_batched(
    f: Callable[[Any], Any],
    inputs: SearchStrategy[Any],
    *,
    axis: int,
    combine: Literal["stack", "mean", "sum"] = "stack",
    single: Callable[[Any], Any] | None = None,
    seed: int = 0,
    examples: int = EXAMPLES,
) -> Report:
    """f of a batch is what a loop gives that calls f, or `single`, on batches of one example.

    The examples lie along `axis` of the array, or of each array in a tree: 0 for rows and 1 for
    columns. The loop's results are stacked along that axis, or with `combine` averaged or summed.
    """
    __tracebackhide__ = True
    require_functions(f=f, single=(one := f if single is None else single))
    if combine not in ("stack", "mean", "sum"):
        raise ValueError(f"combine must be 'stack', 'mean' or 'sum', but it is {combine!r}")
    sizes, unit = set(), unit_of(inputs)

    def loop(batch: Any) -> Any:
        __tracebackhide__ = True
        results = [_alone(one, example) for example in _split(batch, axis)]
        return optree.tree_map(lambda *parts: _combined(parts, combine, axis), *results)

    def check(batch: Any) -> None:
        __tracebackhide__ = True
        sizes.add(len(_split(batch, axis)))
        claim = f"f of a batch differs from the {combine} of its examples along axis {axis}."
        require_equal(claim, {"Batch": f, "Loop": loop}, batch, unit)

    report = holds("the batch equals the loop", check, inputs, seed, examples)
    if sizes == {1} and single is None:
        raise inconclusive(f"every batch had just one example along axis {axis}.")
    return report


def _split(batch: Any, axis: int) -> list[Any]:
    shapes = [np.shape(leaf) for leaf in optree.tree_leaves(batch)]
    sizes = {shape[axis] if -len(shape) <= axis < len(shape) else 0 for shape in shapes}
    if len(sizes) != 1 or 0 in sizes:
        raise ValueError(f"each array needs as many examples along axis {axis}, but got {shapes}")

    def example(i: int) -> Any:
        return optree.tree_map(lambda leaf: np.take(leaf, [i], axis), batch)

    return [example(i) for i in range(sizes.pop())]


def _alone(f: Callable[[Any], Any], example: Any) -> Any:
    __tracebackhide__ = True
    try:
        return copied(f(example))
    except Exception as error:
        raise mismatch(f"a batch runs, but one example of it alone raises {error!r}.") from error


def _combined(parts: tuple[Any, ...], combine: str, axis: int) -> Array:
    arrays = [numbers(part) for part in parts]
    if combine == "stack":
        arrays = [np.atleast_1d(array) for array in arrays]
        return np.concatenate(arrays, axis=min(axis, arrays[0].ndim - 1))
    total: Array = np.sum(arrays, axis=0)
    return total / len(arrays) if combine == "mean" else total
