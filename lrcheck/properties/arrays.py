"""Follow arrays through someone's code, to the line where a shape went astray.

A watched array computes as a plain one does, and what is computed from it is watched too.
"""

import functools
import linecache
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass
from types import FrameType
from typing import Any, Literal

import numpy as np
import optree

Shape = tuple[int, ...]

# numpy tells an array nothing when these are called, so they are wrapped during a trace.
CREATORS = ("array", "asarray", "ascontiguousarray", "empty", "full", "ones", "zeros")
# Methods that can lower the rank without a ufunc.
METHODS = (
    "argmax",
    "argmin",
    "cumsum",
    "diagonal",
    "dot",
    "flatten",
    "ravel",
    "reshape",
    "squeeze",
    "take",
)
# Functions that broadcast their arguments, as ufuncs do.
BROADCASTERS = (np.where, np.clip, np.isclose)
# What these do with an array is not the traced code's doing.
BYSTANDERS = ("lrcheck.implementations", "lrcheck.properties", "pandas", "scipy", "sklearn")


@dataclass(frozen=True)
class ShapeEvent:
    """A rank-1 array born, or a broadcast whose result is larger than each of its operands."""

    kind: Literal["rank-1", "outer"]
    file: str
    line: int
    function: str
    source: str
    operation: str
    operands: tuple[Shape, ...]  # Empty for an array made from nothing, as by np.zeros(n).
    result: Shape

    def __str__(self) -> str:
        shapes = " and ".join(map(str, self.operands))
        if self.kind == "outer":
            what = f"{self.operation} broadcast {shapes} to {self.result}"
        else:
            what = (
                f"{self.operation} gave a rank-1 array {self.result}{shapes and ' from '}{shapes}"
            )
        return f"{self.file}:{self.line}, in {self.function}: {what}\n    {self.source}".rstrip()


_events: ContextVar[list[ShapeEvent] | None] = ContextVar("events", default=None)


def trace_shapes(function: Callable[..., object], *args: object) -> list[ShapeEvent]:
    """The events of one call on copies of `args`, in order, up to its return or its exception."""
    with tracing() as events, np.errstate(all="ignore"), suppress(Exception):
        function(*map(watch, args))
    return events


def watch(value: Any) -> Any:
    """A watched copy of an array, or of each array in nested dicts, lists and tuples."""
    return optree.tree_map(lambda a: _watched(a.copy()) if isinstance(a, np.ndarray) else a, value)


@contextmanager
def tracing() -> Iterator[list[ShapeEvent]]:
    """Record what happens to watched arrays in the block. A repeated event is listed once."""
    events: list[ShapeEvent] = []
    token = _events.set(events)
    plain = {name: f for name in CREATORS if not hasattr(f := getattr(np, name), "traced")}
    vars(np).update({name: _creator(name, function) for name, function in plain.items()})
    try:
        yield events
    finally:
        vars(np).update(plain)
        _events.reset(token)


class Watched(np.ndarray[Any, Any]):
    """An array that reports what numpy does with it."""

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Any:
        result = getattr(ufunc, method)(*_plain(inputs), **_plain(options))
        name = ufunc.__name__ if method == "__call__" else f"{ufunc.__name__}.{method}"
        _observe(name, inputs, result, broadcasts=method == "__call__" and not ufunc.signature)
        return options["out"][0] if len(options.get("out", ())) == 1 else _watched(result)

    def __array_function__(self, function: Any, types: Any, args: Any, kwargs: Any) -> Any:
        result = function(*_plain(args), **_plain(kwargs))
        _observe(function.__name__, args, result, broadcasts=function in BROADCASTERS)
        return _watched(result)

    def __getitem__(self, index: Any) -> Any:
        result = _plain(self)[_plain(index)]
        is_mask = isinstance(index, np.ndarray) and index.dtype == bool
        if not is_mask:  # What a mask picks is a bag of entries, and has no other shape.
            _observe("indexing", (self,), result)
        return _watched(result)


def _method(name: str) -> Callable[..., Any]:
    def method(self: Watched, *args: Any, **kwargs: Any) -> Any:
        result = getattr(_plain(self), name)(*_plain(args), **_plain(kwargs))
        _observe(name, (self, *args), result)
        return _watched(result)

    return method


for _name in METHODS:
    setattr(Watched, _name, _method(_name))


def _creator(name: str, function: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(function)
    def creator(*args: Any, **kwargs: Any) -> Any:
        result = function(*args, **kwargs)
        caller = sys._getframe(1)
        if _events.get() is None or _within(caller, ("numpy",)):
            return result
        if _within(caller, BYSTANDERS):
            stays = _within(caller, ("lrcheck",)) and args and isinstance(args[0], Watched)
            return _watched(result) if stays else result
        if result.dtype.kind == "f":  # Other new arrays are mostly indices and masks.
            _observe(name, args, result)
        return _watched(result)

    vars(creator)["traced"] = True
    return creator


def _plain(value: Any) -> Any:
    if isinstance(value, Watched):
        return value.view(np.ndarray)
    if type(value) in (tuple, list):
        return type(value)(map(_plain, value))
    if type(value) is dict:
        return {key: _plain(item) for key, item in value.items()}
    return value


def _watched(value: Any) -> Any:
    if type(value) in (tuple, list):
        return type(value)(map(_watched, value))
    return value.view(Watched) if type(value) is np.ndarray else value


def _observe(operation: str, inputs: Any, result: Any, *, broadcasts: bool = False) -> None:
    if (events := _events.get()) is None or not isinstance(result, np.ndarray):
        return
    arrays = [a for a in optree.tree_leaves(inputs) if isinstance(a, np.ndarray) and a.ndim]
    kind: Literal["rank-1", "outer"]
    if broadcasts and len(arrays) > 1 and result.size > max(a.size for a in arrays):
        kind = "outer"
    elif result.ndim == 1 and all(a.ndim > 1 for a in arrays):
        kind = "rank-1"
    else:
        return
    frame = sys._getframe()
    while frame.f_back and _within(frame, ("numpy", __name__)):
        frame = frame.f_back
    file, line = frame.f_code.co_filename, frame.f_lineno
    source = linecache.getline(file, line, frame.f_globals).strip()
    shapes = tuple(a.shape for a in arrays)
    event = ShapeEvent(
        kind, file, line, frame.f_code.co_name, source, operation, shapes, result.shape
    )
    if event not in events and not _within(frame, BYSTANDERS):
        events.append(event)


def _within(frame: FrameType, packages: tuple[str, ...]) -> bool:
    module = f"{frame.f_globals.get('__name__')}."
    return any(module.startswith(f"{package}.") for package in packages)
