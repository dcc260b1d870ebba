"""Checks of arguments. Each refusal names the argument, what came, what was due and the mend."""

import math
import operator
from typing import NoReturn

import numpy as np
from numpy.typing import ArrayLike

from lrcheck.logistic.formulas import Array

LAYOUTS = {
    "X": ("(n, m), one example a column", "X.reshape(1, -1) for one feature"),
    "Y": ("a row, (1, m)", "Y.reshape(1, -1)"),
    "w": ("a column, (n, 1)", "w.reshape(-1, 1)"),
    "theta": ("a column, (n + 1, 1)", "theta.reshape(-1, 1)"),
}


def numbers(name: str, value: ArrayLike) -> Array:
    """Real numbers as a float64 array of any shape, which is a copy only if it has to be."""
    if type(value) is not np.ndarray and np.ma.is_masked(value):
        raise ValueError(f"{name} has masked entries, but all are needed: drop or fill them")
    try:
        array = np.asarray(value)
    except ValueError as error:
        raise ValueError(f"{name} is ragged: give all its rows the same length") from error
    if array.dtype.kind not in "biuf":
        raise TypeError(
            f"{name} must hold real numbers, but it is a {type(value).__name__} of dtype "
            f"{array.dtype}: convert it to a dense array of floats"
        )
    if not array.size:
        raise ValueError(f"{name} is empty, with shape {array.shape}: give at least one entry")
    return array.astype(np.float64, copy=False)


def matrix(name: str, value: ArrayLike) -> Array:
    """A rank-2 array. Whether it is finite is left to `finite`, which has to read all of it."""
    array = numbers(name, value)
    if array.ndim != 2:
        due, mend = LAYOUTS.get(name, ("a matrix", f"{name}.reshape(1, -1) for a row"))
        if name == "X" and array.ndim > 2:
            mend = "flatten_images(X)"
        raise ValueError(
            f"{name} must be {due}, but it is a rank-{array.ndim} array of shape {array.shape}: "
            f"pass {mend}"
        )
    return array


def finite(name: str, array: Array) -> Array:
    if not (good := np.isfinite(array)).all():
        raise ValueError(
            f"{name} must be finite, but {_first(name, array, ~good)}: replace or drop that value"
        )
    return array


def scalar(name: str, value: ArrayLike) -> float:
    if not isinstance(value, float):
        array = numbers(name, value)
        if array.ndim:
            raise ValueError(
                f"{name} must be a scalar, but it is an array of shape {array.shape}: "
                f"pass one number, such as {name}.item()"
            )
        value = float(array)
    if not math.isfinite(value):
        raise ValueError(f"{name} must be finite, but it is {value}: pass a finite number")
    return float(value)


def penalty(l2: float) -> float:
    if (l2 := scalar("l2", l2)) < 0:
        raise ValueError(f"l2 must not be negative, but it is {l2}: pass 0 for no penalty")
    return l2


def count(name: str, value: int, *, least: int) -> int:
    try:
        value = operator.index(value)
    except TypeError:
        raise TypeError(f"{name} must be an integer, but it is {value!r}") from None
    if value < least:
        raise ValueError(f"{name} must be at least {least}, but it is {value}")
    return value


def column(name: str, value: ArrayLike) -> Array:
    array = matrix(name, value)
    if array.shape[1] != 1:
        mend = f"{name}.T" if len(array) == 1 else "one column"
        raise ValueError(
            f"{name} must be {LAYOUTS[name][0]}, but it has shape {array.shape}: pass {mend}"
        )
    return array


def weights(value: ArrayLike, X: Array, name: str = "w") -> Array:
    """A column with one entry for each row of X."""
    w = column(name, value)
    if len(w) != len(X):
        mend = "pass X.T" if len(w) == X.shape[1] else "give one weight for each row of X"
        raise ValueError(
            f"X must have {len(w)} rows to match {name} of shape {w.shape}, "
            f"but it has shape {X.shape}: {mend}"
        )
    return w


def examples(X: ArrayLike, Y: ArrayLike) -> tuple[Array, Array]:
    """X as (n, m) and Y as (1, m) of 0 and 1."""
    X, Y = matrix("X", X), matrix("Y", Y)
    if len(Y) != 1:
        mend = "Y.T" if Y.shape[1] == 1 else "one row"
        raise ValueError(f"Y must be a row, (1, m), but it has shape {Y.shape}: pass {mend}")
    if (m := Y.size) != X.shape[1]:
        mend = "pass X.T" if len(X) == m else "give one label for each column of X"
        raise ValueError(
            f"X must be (n, {m}) to match Y of shape {Y.shape}, but it has shape {X.shape}: {mend}"
        )
    if (bad := (Y != 0) & (Y != 1)).any():
        raise ValueError(
            f"Y must hold the labels 0 and 1, but {_first('Y', finite('Y', Y), bad)}: "
            "pass Y == c, where c is the positive class"
        )
    return X, Y


def overflow(what: str, **arrays: Array) -> NoReturn:
    """Explain a result that is not finite. Looking only then spares every good call a pass."""
    for name, array in arrays.items():
        finite(name, array)
    raise ValueError(f"{what} overflows float64: scale down {' or '.join(arrays)}")


def _first(name: str, array: Array, where: ArrayLike) -> str:
    index = np.argwhere(where)[0].tolist()
    return f"{name}{index or ''} is {array[tuple(index)]}"
