"""What a function's variables and expressions held in one run."""

import ast
import numbers
from collections.abc import Iterator
from functools import cached_property
from types import FrameType, FunctionType, ModuleType
from typing import Any

import numpy as np

from lrcheck.program import Site, Source, Watcher, plain_function, syntax
from lrcheck.program.sources import is_library

UNKNOWN = object()
_LARGEST_SIZE = 100  # a larger integer that is no array's length counts steps


class Scope:
    """The names that an edit to one function may use, with their last values."""

    def __init__(self, source: Source) -> None:
        self.source = source
        self.variables: dict[str, Any] = {}
        self.values: dict[tuple[int | None, ...], Any] = {}

    def value(self, node: ast.AST) -> Any:
        if isinstance(node, ast.Constant):
            return node.value
        if isinstance(node, ast.Attribute) and type(home := self.value(node.value)) is ModuleType:
            return vars(home).get(node.attr, UNKNOWN)
        if name := syntax.variable(node):
            return self.variables.get(name, self.source.function.__globals__.get(name, UNKNOWN))
        if isinstance(node, ast.Subscript) and isinstance(node.slice, ast.Constant):
            holder = self.value(node.value)
            if isinstance(holder, dict):
                return holder.get(node.slice.value, UNKNOWN)
        return self.values.get(span(node), UNKNOWN)

    def sort(self, node: ast.AST) -> str:
        return sort_of(self.value(node))

    def is_number(self, node: ast.AST) -> bool:
        """Whether `node` is an expression whose value may be a number or an array."""
        is_loaded = isinstance(getattr(node, "ctx", ast.Load()), ast.Load)
        is_value = isinstance(node, ast.expr) and not isinstance(node, _NEVER_NUMBERS)
        return is_value and is_loaded and self.sort(node) in ("size", "number", "array", "unknown")

    def is_array(self, node: ast.AST) -> bool:
        return self.is_number(node) and self.sort(node) in ("array", "unknown")

    def named(self, *sorts: str) -> list[str]:
        return [n for n, value in self.variables.items() if sort_of(value) in sorts and n != "_"]

    @cached_property
    def sizes(self) -> list[str]:
        """An expression for each size in sight, such as `m` or `X.shape[1]`."""
        loops = (node for node in self.source.nodes() if isinstance(node, ast.For))
        counters = {name for loop in loops for name in syntax.writes(loop)}
        named = {self.variables[n]: n for n in self.named("size")[::-1] if n not in counters}
        found = {size: name for size, name in named.items() if size < _LARGEST_SIZE}
        for name in self.named("array"):
            for axis, size in enumerate(getattr(self.variables[name], "shape", ())):
                text = f"{name}.shape[{axis}]" if axis else f"len({name})"
                found.setdefault(size, named.get(size, text))
        return [text for size, text in found.items() if size > 1]

    @cached_property
    def unread(self) -> set[str]:
        """The variables that the function never reads."""
        return self.variables.keys() - syntax.reads(self.source.nodes())

    @cached_property
    def functions(self) -> dict[str, FunctionType]:
        """The user's functions that this one can call by name."""
        visible = {**self.source.function.__globals__, **self.variables}
        if "self" in self.variables:
            owner = type(self.variables["self"])
            visible |= {f"self.{name}": getattr(owner, name, None) for name in dir(owner)}
        found = {name: plain_function(value) for name, value in visible.items() if "__" not in name}
        others = ((name, f) for name, f in found.items() if f is not self.source.function)
        return {
            name: function for name, function in others if function and not is_library(function)
        }

    def parameters(self, called: ast.AST) -> list[str]:
        """Those that a call fills, if `called` names one of the user's functions."""
        function = self.functions.get(syntax.variable(called))
        names = function.__code__.co_varnames[: function.__code__.co_argcount] if function else ()
        return [name for name in names if name != "self"]

    @cached_property
    def numpy(self) -> str:
        """The prefix of numpy's functions in this file."""
        visible = self.source.function.__globals__.items()
        modules = (n for n, v in visible if isinstance(v, ModuleType) and v.__name__ == "numpy")
        is_starred = "dot" in self.source.function.__globals__
        return next((f"{name}." for name in modules), "" if is_starred else "np.")


class Recorder(Watcher):
    """Fills a `Scope` for each function that runs."""

    def __init__(self) -> None:
        self.scopes: dict[Source, Scope] = {}
        self.order: dict[ast.stmt, None] = {}  # the statements, as they first gave a value

    def value(self, site: Site, value: Any, frame: FrameType) -> Any:
        scope = self.scope(site.source)
        scope.values[span(site.node)] = value
        self.order.setdefault(site.statement)
        if site.node is getattr(site.statement, "value", None):
            self.look(site.source, frame)
        return value

    def loop(self, site: Site, frame: FrameType) -> None:
        self.look(site.source, frame)

    def look(self, source: Source, frame: FrameType) -> None:
        """Note the variables of a frame that runs `source`."""
        found = ((syntax.unmangled(name), value) for name, value in variables(frame))
        self.scope(source).variables.update(found)

    def scope(self, source: Source) -> Scope:
        return self.scopes.get(source) or self.scopes.setdefault(source, Scope(source))


def variables(frame: FrameType) -> Iterator[tuple[str, Any]]:
    """A frame's locals, the attributes of its `self`, and the globals that it mentions."""
    local = frame.f_locals
    yield from ((name, value) for name, value in local.items() if name.isidentifier())
    state = getattr(local.get("self"), "__dict__", {})
    yield from ((f"self.{name}", value) for name, value in state.items())
    shared = frame.f_globals
    mentioned = (name for name in frame.f_code.co_names if name in shared and name not in local)
    yield from ((name, shared[name]) for name in mentioned if sort_of(shared[name]) != "other")


def sort_of(value: object) -> str:
    """ "size", "number", "array", "mapping", "text", "other" or "unknown"."""
    if value is UNKNOWN:
        return "unknown"
    if type(value) is int or isinstance(value, np.integer):
        return "size"
    if isinstance(value, numbers.Number) and not isinstance(value, bool):
        return "number"
    if isinstance(value, list) or hasattr(type(value), "shape"):
        return "array" if getattr(value, "ndim", 1) else "number"
    return "mapping" if isinstance(value, dict) else "text" if isinstance(value, str) else "other"


def span(node: Any) -> tuple[int | None, ...]:
    return tuple(getattr(node, name, None) for name in ast.expr._attributes)


_NEVER_NUMBERS = ast.Tuple | ast.Dict | ast.Slice | ast.Starred | ast.Lambda | ast.JoinedStr
