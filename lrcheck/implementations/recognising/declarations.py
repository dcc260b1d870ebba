"""The shapes that a function says it takes. No others excuse a fault on these."""

import ast
import linecache
import re
from dataclasses import replace

from lrcheck.implementations.calling.callees import Callee, Home
from lrcheck.implementations.calling.calls import Call
from lrcheck.implementations.calling.layouts import COLUMN, FLAT, ROW, Layout, Shape

_SIZE, _BY = r"[a-z]\w*(?: ?\+ ?1\)?)?", r"\s*(?:,|x|×|-?by-?)\s*"
_CLAUSE = r"[^\n,;]{0,40}?\b"


def is_the_course(call: Call) -> bool:
    """Whether (w, b, X, Y) and `w.T` declare the course's shapes."""
    if call.layout != Layout() or list(call.roles.values())[:4] != ["w", "b", "X", "Y"]:
        return False
    transposed = f"{next(iter(call.roles)).name}.T"
    return any(
        isinstance(node, ast.Attribute) and ast.unparse(node) == transposed
        for node in call.callee.reading.nodes()
    )


def layouts(call: Call) -> list[Layout]:
    """Those that fit what its comments say, as in "y is m x 1", or how its class makes weights."""
    weights, labels = call.slot("w"), call.slot("Y")
    if not (weights and labels):
        return []
    comments = _comments(call.callee)
    said = [
        _shape(rf"(?<![\w.(]){re.escape(slot.name)}\b{_CLAUSE}", comments)
        for slot in (weights, labels)
    ]
    if said[0] and said[1]:
        return [replace(call.layout, weights=said[0], labels=said[1])]
    if weights.home == Home.ATTRIBUTE and (made := _made(weights.name, call.callee)):
        return [replace(call.layout, weights=made, labels=any_) for any_ in (FLAT, COLUMN, ROW)]
    return []


def _shape(before: str, text: str) -> Shape | None:
    found = re.search(rf"{before}(?:(?P<column>{_SIZE}{_BY}1\b)|1{_BY}\(?{_SIZE})", text)
    return found and (COLUMN if found["column"] else ROW)


def _made(name: str, callee: Callee) -> Shape | None:
    """The shape of `self.name = np.zeros((n, 1))` in the constructor."""
    for target, value in callee.setup.attribute_values():
        for node in ast.walk(value) if value and target == name else ():
            match node:
                case ast.Call(ast.Attribute(_, "zeros" | "ones"), [ast.Tuple([rows, columns]), *_]):
                    return _by_its_ones(rows, columns)
                case ast.Call(ast.Attribute(_, "rand" | "randn"), [rows, columns]):
                    return _by_its_ones(rows, columns)
    return None


def _by_its_ones(rows: ast.expr, columns: ast.expr) -> Shape | None:
    return COLUMN if ast.unparse(columns) == "1" else ROW if ast.unparse(rows) == "1" else None


def _comments(callee: Callee) -> str:
    tree = callee.reading.trees[callee.function]
    if not isinstance(tree, ast.FunctionDef):
        return ""
    lines = linecache.getlines(callee.function.__code__.co_filename)
    remarks = (line.partition("#")[2] for line in lines[tree.lineno - 1 : tree.end_lineno])
    return "\n".join([callee.function.__doc__ or "", *remarks])
