"""What the text of a function says about it, and about the functions that it calls."""

import ast
import inspect
import linecache
import sysconfig
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import lru_cache
from types import FunctionType, ModuleType
from typing import Any

import numpy as np

_LIBRARIES = tuple(sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib"))
FRAME_WORDS = ("values", "iloc", "loc", "to_numpy", "columns", "iterrows", "itertuples", "assign")
_METHODS = {*dir(np.matrix), *dir(dict), *dir(list), *FRAME_WORDS, "mm"}
_MAKERS = ("zeros", "ones", "empty", "rand", "randn")
_FUNCTIONS = (ast.FunctionDef, ast.Lambda)


@dataclass
class Reading:
    """A function, followed into the user's other functions and the methods of its class."""

    trees: dict[FunctionType, ast.AST] = field(default_factory=dict)
    attributes_read: list[str] = field(default_factory=list)  # of self, before being written
    attributes_written: set[str] = field(default_factory=set)
    globals_read: dict[str, dict[str, Any]] = field(default_factory=dict)  # name -> its namespace
    called: set[str] = field(default_factory=set)  # name(...), in the function itself
    counted: set[str] = field(default_factory=set)  # range(name)
    sizes: set[str] = field(default_factory=set)  # np.zeros(name)
    arrays: set[str] = field(default_factory=set)  # name.shape, name[i], name @ ...

    def nodes(self) -> Iterator[ast.AST]:
        return (node for tree in self.trees.values() for node in ast.walk(tree))

    def fields(self, name: str) -> dict[str, bool]:
        """The keys (True) or attributes (False) taken from a variable that is no array."""
        found = {}
        for node in self.nodes():
            match node:
                case ast.Subscript(ast.Name(base), ast.Constant(str(key))) if base == name:
                    found[key] = True
                case ast.Attribute(ast.Name(base), key) if base == name and key not in _METHODS:
                    found[key] = False
        return found

    def choice(self, name: str) -> str | None:
        """The first text that a variable or an attribute of this name is compared with."""
        for node in self.nodes():
            if isinstance(node, ast.Compare) and _name(node.left) == name:
                for part in ast.walk(node.comparators[0]):
                    if isinstance(part, ast.Constant) and isinstance(part.value, str):
                        return part.value
        return None

    def returned_names(self) -> list[str]:
        """The names in the tuple that the function itself returns."""
        nodes = ast.walk(next(iter(self.trees.values())))
        values = [node.value for node in nodes if isinstance(node, ast.Return)]
        return [_name(part) for value in values[-1:] for part in getattr(value, "elts", ())]

    def attribute_values(self) -> Iterator[tuple[str, ast.AST | None]]:
        """Each attribute that is assigned to, with the expression that it gets."""
        for node in self.nodes():
            match node:
                case ast.Assign([ast.Tuple(targets)], ast.Tuple(values)):
                    pairs = list(zip(targets, values, strict=False))
                case ast.Assign(targets, value):
                    pairs = [(target, value) for target in targets]
                case ast.AnnAssign(target, _, ast.expr() as value):
                    pairs = [(target, value)]
                case _:
                    continue
            yield from ((t.attr, value) for t, value in pairs if isinstance(t, ast.Attribute))

    def names_read(self) -> set[str]:
        return {node.id for node in self.nodes() if isinstance(node, ast.Name)}

    def words(self) -> str:
        """Every identifier that the code uses, in lower case; comments and strings are left out."""
        return " ".join(dict.fromkeys(map(_name, self.nodes()))).lower()


def read(function: FunctionType, owner: type | None = None) -> Reading:
    reading = Reading()
    _follow(function, owner, reading)
    for node in ast.walk(reading.trees[function]):
        match node:
            case ast.Call(ast.Name("range" | "xrange"), args):
                reading.counted.update(_name(getattr(arg, "left", arg)) for arg in args)
            case ast.Call(ast.Name(name)):
                reading.called.add(name)
            case ast.Call(ast.Attribute(_, maker), args) if maker in _MAKERS:
                reading.sizes.update(_name(part) for arg in args[:1] for part in ast.walk(arg))
    for tree in reading.trees.values():  # Other functions have their own names, but share `self`.
        is_own_tree = tree is reading.trees[function]
        arrays = (array for node in ast.walk(tree) for array in _used_as_arrays(node))
        reading.arrays.update(
            _name(a) for a in arrays if is_own_tree or isinstance(a, ast.Attribute)
        )
    # These change in place, and so are read before they are written.
    reading.attributes_written |= set(_changed_in_place(reading)) & set(reading.attributes_read)
    return reading


def _used_as_arrays(node: ast.AST) -> list[ast.expr]:
    match node:
        case ast.Attribute(array, "shape" | "T" | "dot") | ast.Subscript(array):
            return [array]
        case ast.BinOp(left, ast.MatMult(), right):
            return [left, right]
        case ast.Call(ast.Attribute(_, "dot" | "matmul"), factors):  # np.dot takes numbers too,
            return [f for f in factors if isinstance(f, ast.Attribute)]  # but seldom stored ones.
    return []


def _changed_in_place(reading: Reading) -> Iterator[str]:
    for node in reading.nodes():
        match node:
            case ast.Attribute(holder, "append") | ast.Subscript(holder, _, ast.Store()):
                yield from (
                    part.attr for part in ast.walk(holder) if isinstance(part, ast.Attribute)
                )


def plain_function(member: object) -> FunctionType | None:
    """The Python function under any static, class or decorator wrapping."""
    member = getattr(member, "__func__", None) if inspect.ismethod(member) else member
    if isinstance(member, FunctionType | staticmethod | classmethod):
        member = inspect.unwrap(member)  # type: ignore[arg-type]
    return member if isinstance(member, FunctionType) else None


def is_own(function: FunctionType, user: FunctionType | type) -> bool:
    """Whether a function is by the authors of the code that uses it, and not a library's."""
    is_installed = function.__code__.co_filename.startswith((*_LIBRARIES, "<frozen"))
    packages = {str(member.__module__).partition(".")[0] for member in (function, user)}
    return not is_installed or len(packages) == 1


def tree_of(function: FunctionType) -> ast.AST:
    """The function's syntax tree with true line numbers, or an empty one without its source."""
    code = function.__code__
    found = _functions_in("".join(linecache.getlines(code.co_filename, function.__globals__)))
    return found.get(code.co_firstlineno, ast.Module([], []))


@lru_cache(maxsize=64)
def _functions_in(source: str) -> dict[int, ast.AST]:
    try:
        module = ast.parse(source)
    except SyntaxError:
        return {}
    found = [node for node in ast.walk(module) if isinstance(node, _FUNCTIONS)]
    return {min(n.lineno for n in (f, *getattr(f, "decorator_list", ()))): f for f in found[::-1]}


def _follow(function: FunctionType, owner: type | None, reading: Reading) -> None:
    if function in reading.trees:
        return
    reading.trees[function] = tree = tree_of(function)
    code = function.__code__
    instance = code.co_varnames[:1] if owner else ()
    bound = {node.arg for node in ast.walk(tree) if isinstance(node, ast.arg)}
    bound |= {*code.co_varnames, *code.co_cellvars}
    for node, loads in _in_running_order(tree):
        match node:
            case ast.Attribute(ast.Name(base), name) if base in instance:
                name = _mangled(name, function)
                member = inspect.getattr_static(owner, name, None)
                if method := plain_function(member):
                    _follow(method, None if isinstance(member, staticmethod) else owner, reading)
                elif not loads:
                    reading.attributes_written.add(name)
                elif name not in {*reading.attributes_written, *reading.attributes_read}:
                    reading.attributes_read.append(name)
            case ast.Attribute(ast.Name(base), name) if base not in bound:
                home = function.__globals__.get(base)
                if isinstance(home, type | ModuleType):
                    _enter(vars(home).get(name), function, reading)
            case ast.Name(name) if loads and name not in bound:
                reading.globals_read[name] = function.__globals__
                _enter(function.__globals__.get(name), function, reading)


def _enter(member: object, caller: FunctionType, reading: Reading) -> None:
    callee = plain_function(member)
    if callee and is_own(callee, caller):
        _follow(callee, None, reading)


def _mangled(name: str, method: FunctionType) -> str:
    """Python stores `self.__x` in class C as `_C__x`."""
    owner = method.__qualname__.rpartition(".")[0].rpartition(".")[2].lstrip("_")
    return f"_{owner}{name}" if name.startswith("__") and not name.endswith("__") else name


def _name(node: ast.AST) -> str:
    return str(getattr(node, "id", None) or getattr(node, "attr", ""))


def _in_running_order(node: ast.AST) -> Iterator[tuple[ast.AST, bool]]:
    """Each node and whether it is read, an assignment's value coming before its target."""
    children = list(ast.iter_child_nodes(node))
    if isinstance(node, ast.AugAssign):
        yield node.target, True
    if isinstance(node, ast.Assign | ast.AnnAssign | ast.AugAssign):
        children.reverse()
    yield node, not isinstance(getattr(node, "ctx", None), ast.Store)
    for child in children:
        yield from _in_running_order(child)
