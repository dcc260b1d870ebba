"""Questions about a syntax tree, and copies of one with a part replaced."""

import ast
import copy
import functools
import re
from collections.abc import Callable, Iterable, Iterator
from typing import Any, TypeVar

N = TypeVar("N", bound=ast.AST)
Loop = ast.For | ast.While
Scope = ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef
PRODUCTS = {"dot", "matmul", "einsum", "inner", "tensordot", "vdot", "mm"}
BLOCKS = ("body", "handlers", "cases", "orelse", "finalbody")


def statements(node: ast.AST) -> Iterator[ast.stmt]:
    """Every statement under `node`, in the order of the text."""
    for block in BLOCKS:
        children = getattr(node, block, ())
        for child in children if isinstance(children, list) else ():
            if isinstance(child, ast.stmt):
                yield child
            yield from statements(child)


@functools.lru_cache(maxsize=8192)
def own_nodes(statement: ast.AST) -> tuple[ast.AST, ...]:
    """The nodes of a statement, outermost first, without those of the blocks under it."""
    found: list[ast.AST] = []
    for name, value in ast.iter_fields(statement):
        if name not in (*BLOCKS, "annotation", "returns", "args", "decorator_list"):
            for child in value if isinstance(value, list) else [value]:
                if isinstance(child, ast.AST):
                    found += ast.walk(child)
    return tuple(found)


def variable(node: ast.AST | None) -> str:
    """`a` for a name, `a.b` for an attribute of a name, and "" for anything else."""
    if isinstance(node, ast.Attribute) and isinstance(node.value, ast.Name):
        return f"{node.value.id}.{node.attr}"
    return node.id if isinstance(node, ast.Name) else ""


def unmangled(name: str) -> str:
    """`self.__w` for `self._Model__w`: a private name as it is written."""
    return re.sub(r"\._[A-Za-z]\w*?(__\w+)$", r".\1", name)


def callee_name(node: ast.AST | None) -> str:
    """The `log` of `np.log(x)`, or "" for what is no call."""
    if not isinstance(node, ast.Call):
        return ""
    return getattr(node.func, "attr", None) or getattr(node.func, "id", "")


def is_product(node: ast.AST) -> bool:
    return isinstance(node, ast.MatMult) or callee_name(node) in PRODUCTS


def reads(nodes: Iterable[ast.AST]) -> set[str]:
    """The variables that these nodes load."""
    loads = (node for node in nodes if isinstance(getattr(node, "ctx", None), ast.Load))
    return set(map(variable, loads)) - {""}


def mentions(nodes: Iterable[ast.AST]) -> set[str]:
    """The names, attributes and string keys among these nodes."""
    found = (getattr(node, field, None) for node in nodes for field in ("id", "attr", "value"))
    return {name for name in found if isinstance(name, str)}


def writes(statement: ast.AST) -> set[str]:
    """The variables that a statement binds, or whose contents it changes."""
    nodes = list(own_nodes(statement))
    inner = {n for c in nodes if isinstance(c, ast.comprehension) for n in ast.walk(c.target)}
    changed = [n for n in nodes if isinstance(getattr(n, "ctx", 0), ast.Store) and n not in inner]
    if isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Call):
        changed.append(getattr(statement.value.func, "value", statement))  # as in `a.append(b)`
    found = {statement.name} if isinstance(statement, Scope) else set()
    for node in changed:
        while not variable(node) and isinstance(node, ast.Subscript | ast.Attribute | ast.Starred):
            node = node.value
        found.add(variable(node))
    return found - {""}


def upstream(body: list[ast.stmt], last: ast.stmt) -> Iterator[ast.stmt]:
    """A statement, and the earlier ones whose values it may draw on."""
    needed = reads(own_nodes(last)) | (writes(last) if isinstance(last, ast.AugAssign) else set())
    yield last
    for statement in (s for s in reversed(body) if s.lineno < last.lineno):
        if writes(statement) & needed:
            needed |= reads(own_nodes(statement))
            yield statement


def downstream(body: list[ast.stmt], *first: ast.stmt) -> list[ast.stmt]:
    """Some statements, and those that their values may reach, in this turn of a loop or later."""
    fed = list(first)
    for known in fed:
        written = writes(known)
        fed += [s for s in body if written & reads(own_nodes(s)) and s not in fed]
    return fed


def rebuilt(node: N, change: Callable[[Any], Any], fields: Iterable[str] | None = None) -> N:
    """A copy of `node` with `change` applied to each child. In a list, it may give several."""
    result = copy.copy(node)
    for name in node._fields if fields is None else fields:
        value = getattr(node, name, None)
        if isinstance(value, ast.AST):
            setattr(result, name, change(value))
        elif isinstance(value, list):
            groups = (change(item) if isinstance(item, ast.AST) else item for item in value)
            setattr(result, name, [n for g in groups for n in (g if type(g) is list else [g])])
    return result


def replaced(root: N, old: ast.AST, new: ast.AST | list[ast.stmt]) -> N:
    """`root` with `new` in place of `old`. Only the nodes above `old` are copied."""
    path = _path(root, old)

    def change(node: ast.AST) -> Any:
        return new if node is old else rebuilt(node, change) if node in path else node

    return change(root)  # type: ignore[no-any-return]


def _path(root: ast.AST, goal: ast.AST) -> list[ast.AST]:
    if root is goal:
        return [root]
    line = getattr(goal, "lineno", 0)
    for child in ast.iter_child_nodes(root):
        is_past = isinstance(child, ast.stmt) and (child.end_lineno or line) < line
        if not is_past and (path := _path(child, goal)):
            return [root, *path]
    return []
