"""Compiles a function so that it reports each statement, each value and each turn of a loop."""

import ast
import copy
import warnings
from dataclasses import dataclass
from types import CodeType
from typing import Any

from lrcheck.loading import scalars
from lrcheck.program import syntax
from lrcheck.program.sources import Source
from lrcheck.results import Location

HOOK = "__lrcheck__"  # the global through which instrumented code reports
_COMPUTED = ast.BinOp | ast.UnaryOp | ast.Call | ast.Compare | ast.IfExp | ast.ListComp
_NOT_EVALUATED = ("annotation", "returns", "pattern", "decorator_list")


@dataclass(frozen=True, eq=False)
class Site:
    """A statement or an expression of the user's. It stays the same site when it is edited."""

    source: Source
    node: ast.stmt | ast.expr
    statement: ast.stmt

    @property
    def location(self) -> Location:
        return self.source.location(self.node.lineno)

    @property
    def text(self) -> str:
        return ast.unparse(self.node)


class Instrumenter:
    """Numbers the sites, and remembers each statement's instrumented form."""

    def __init__(self) -> None:
        self.sites: list[Site] = []
        self._numbers: dict[tuple[object, ...], int] = {}
        self._done: dict[tuple[Source, ast.stmt], list[ast.stmt]] = {}

    def site(self, source: Source, node: ast.stmt | ast.expr, statement: ast.stmt) -> Site:
        return self.sites[self._number(source, node, statement)]

    def compile(self, source: Source, tree: ast.FunctionDef) -> CodeType:
        """Code that can take the place of the function's own."""
        original = source.function.__code__
        module = _enclosure(original)
        definition: Any = [s for s in syntax.statements(module) if isinstance(s, syntax.Scope)][-1]
        definition.args = tree.args
        definition.lineno = definition.end_lineno = original.co_firstlineno
        definition.end_col_offset = definition.col_offset
        definition.body[:0] = [done for s in tree.body for done in self._statement(source, s)]
        with warnings.catch_warnings(action="ignore"):
            code = compile(module, original.co_filename, "exec", dont_inherit=True)
        for _ in range(3):  # the enclosing function, the class, and the function itself
            code = [const for const in code.co_consts if isinstance(const, CodeType)][-1]
        return code.replace(co_name=original.co_name, co_qualname=original.co_qualname)

    def _number(self, source: Source, node: ast.stmt | ast.expr, statement: ast.stmt) -> int:
        end = () if node is statement else (node.end_lineno, node.end_col_offset)
        key = source, node.lineno, node.col_offset, *end
        if key not in self._numbers:
            self._numbers[key] = len(self.sites)
            self.sites.append(Site(source, node, statement))
        return self._numbers[key]

    def _statement(self, source: Source, statement: ast.stmt) -> list[ast.stmt]:
        key = source, statement  # a loop that is run alone shares its statements with its function
        if key not in self._done:
            self._done[key] = self._instrumented(source, statement)
        return self._done[key]

    def _instrumented(self, source: Source, statement: ast.stmt) -> list[ast.stmt]:
        def report(event: str, node: ast.stmt | ast.expr, *values: ast.expr) -> ast.expr:
            at = _position(node)
            hook = ast.Attribute(ast.Name(HOOK, ast.Load(), **at), event, ast.Load(), **at)
            number = ast.Constant(self._number(source, node, statement), **at)
            return ast.Call(hook, [number, *values], [], **at)

        def visit(node: ast.AST) -> Any:
            if isinstance(node, ast.stmt):
                return self._statement(source, node)
            if not node._fields:
                return node
            new = syntax.rebuilt(node, visit, [f for f in node._fields if f not in _NOT_EVALUATED])
            if is_loaded:
                scalars.accept_arrays(new)
            is_stored = node is getattr(statement, "value", None)
            if isinstance(node, ast.expr) and (is_stored or isinstance(node, _COMPUTED)):
                return report("see", node, new)  # type: ignore[arg-type]
            return new

        at, is_loaded = _position(statement), scalars.has_helpers(source.function)
        fields = [field for field in statement._fields if field not in _NOT_EVALUATED]
        new: list[ast.stmt] = [syntax.rebuilt(statement, visit, fields)]
        if isinstance(statement, ast.AugAssign) and syntax.variable(statement.target):
            target = copy.copy(statement.target)
            target.ctx = ast.Load()
            new.append(ast.Expr(report("see", statement, target), **at))
        if isinstance(loop := new[0], syntax.Loop) and not _yields(statement):
            loop.body.insert(0, ast.If(report("stops", statement), [ast.Break(**at)], [], **at))
            new = [ast.Try([loop], [], [], [ast.Expr(report("leave", statement), **at)], **at)]
        return [ast.Expr(report("enter", statement), **at), *new]


def _enclosure(code: CodeType) -> ast.Module:
    """An empty function with the same free variables, in a class that mangles names alike.

    The underscores keep that class from hiding the user's own.
    """
    owner = ["_", *filter(str.isidentifier, code.co_qualname.split(".")[:-1])][-1]
    free = ", ".join(code.co_freevars)
    return ast.parse(
        f"def _outer_({free}):\n class ___{owner}:\n  def _function_():\n   return\n   [{free}]"
    )


def _position(node: ast.stmt | ast.expr) -> dict[str, Any]:
    line, column = node.lineno, node.col_offset
    return {"lineno": line, "col_offset": column, "end_lineno": line, "end_col_offset": column}


def _yields(statement: ast.stmt) -> bool:
    return any(isinstance(node, ast.Yield | ast.YieldFrom) for node in ast.walk(statement))
