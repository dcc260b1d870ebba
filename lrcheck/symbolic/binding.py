"""Free variables and substitution that respect bound indices, as sympy's own do not."""

from collections.abc import Iterable, Mapping
from functools import lru_cache

import sympy as sp

CACHED_EXPRESSIONS = 4096  # Several times the subexpressions of a large claim.


@lru_cache(maxsize=CACHED_EXPRESSIONS)
def variables(expr: sp.Basic) -> frozenset[sp.Basic]:
    """The free symbols of an expression, and its arrays."""
    if isinstance(expr, sp.Symbol | sp.IndexedBase):
        return frozenset([expr])
    if isinstance(expr, sp.Sum | sp.Product):
        body, index, low, high = outermost(expr)
        return (variables(body) - {index}) | variables(low) | variables(high)
    if isinstance(expr, sp.Limit | sp.Subs):
        body, bound, point = expr.args[:3]
        return (variables(body) - set(_members(bound))) | variables(point)
    return frozenset().union(*map(variables, expr.args))


def outermost(expr: sp.Sum | sp.Product) -> tuple[sp.Expr, sp.Symbol, sp.Expr, sp.Expr]:
    """The body, the index and the two ends of the outermost sum or product in a nest."""
    *inner, (index, low, high) = expr.limits
    return expr.func(expr.function, *inner) if inner else expr.function, index, low, high


def substitute(expr: sp.Basic, values: Mapping[sp.Basic, sp.Basic]) -> sp.Basic:
    """Replace free symbols all at once, renaming any bound one that would capture a value."""
    values = {name: sp.sympify(values[name]) for name in variables(expr) if name in values}
    if not values:
        return expr
    if expr in values:
        return values[expr]
    if isinstance(expr, sp.Sum | sp.Product):
        body, index, low, high = outermost(expr)
        inner = _shield([index], values)
        ends = substitute(low, values), substitute(high, values)
        return expr.func(substitute(body, inner), (inner[index], *ends))
    if isinstance(expr, sp.Limit | sp.Subs):
        body, bound, point, *direction = expr.args
        inner = _shield(_members(bound), values)
        parts = substitute(body, inner), substitute(bound, inner), substitute(point, values)
        return expr.func(*parts, *direction)
    return rebuilt(expr, [substitute(arg, values) for arg in expr.args])


def rebuilt(expr: sp.Basic, args: list[sp.Basic]) -> sp.Basic:
    """The same node with new arguments, unevaluated: evaluation would turn x/x into 1."""
    if all(new is old for new, old in zip(args, expr.args, strict=True)):
        return expr
    if isinstance(expr, sp.Add | sp.Mul | sp.Pow | sp.log | sp.exp):
        return expr.func(*args, evaluate=False)
    return expr.func(*args)


def _members(bound: sp.Basic) -> Iterable[sp.Basic]:
    return tuple(bound) if isinstance(bound, sp.Tuple) else (bound,)


def _shield(
    bound: Iterable[sp.Basic], values: Mapping[sp.Basic, sp.Basic]
) -> dict[sp.Basic, sp.Basic]:
    """The substitution as it applies under a binder."""
    incoming = frozenset().union(*map(variables, values.values()))
    return {**values, **{name: _renamed(name) if name in incoming else name for name in bound}}


def _renamed(symbol: sp.Symbol) -> sp.Dummy:
    return sp.Dummy(symbol.name, **symbol.assumptions0)
