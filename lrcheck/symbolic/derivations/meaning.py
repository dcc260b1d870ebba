"""Gives a term its meaning in sympy."""

from collections.abc import Sequence
from dataclasses import replace

import sympy as sp

from lrcheck.symbolic.derivations import arithmetic
from lrcheck.symbolic.derivations.hypotheses import variable
from lrcheck.symbolic.derivations.names import (
    FORMS,
    INDICES,
    LIMITS,
    VARIABLES,
    check_free,
)
from lrcheck.symbolic.derivations.records import Mistake
from lrcheck.symbolic.derivations.scope import Nudge, Read, Scope, Span
from lrcheck.symbolic.derivations.terms import Term

MAX_ORDER = 9  # of a derivative, whose size can grow as the factorial of its order
_ORDERS = [str(order) for order in range(1, MAX_ORDER + 1)]
_MISPLACED = {
    "tuple": "a list with commas cannot stand here",
    "axis": "`:` belongs only in `dot(w, x[:, i])`",
    "comparison": "a comparison belongs only in `a if z > 0 else b`",
}


def value(term: Term, scope: Scope) -> sp.Expr:
    scope.budget.spend()
    match term:
        case Term("number", text):
            return arithmetic.number(text)
        case Term("name" | "entry", name, parts):
            return _look_up(name, [whole(part, scope) for part in parts], scope)
        case Term("group", _, (inner,)) | Term("sign", "+", (inner,)):
            return value(inner, scope)
        case Term("sign", _, (inner,)):
            return arithmetic.negate(value(inner, scope.deeper()))
        case Term("operation", sign, (left, right)):
            scope = scope.deeper()
            return arithmetic.operate(sign, value(left, scope), value(right, scope))
        case Term("cases", _, (then, Term("comparison") as test, otherwise)):
            scope = scope.deeper()
            branches = (
                (value(then, scope), comparison(test, scope)),
                (value(otherwise, scope), True),
            )
            return sp.Piecewise(*branches, evaluate=False)
        case Term("call", name, parts):
            return (_form if name in FORMS else _call)(name, parts, scope.deeper())
    raise Mistake(_MISPLACED.get(term.kind, "`if` needs a comparison, as in `a if z > 0 else b`"))


def extended(term: Term, scope: Scope) -> sp.Expr:
    """A value where `oo` and `-oo` may stand too."""
    match term:
        case Term("name", "oo") | Term("sign", "+", (Term("name", "oo"),)):
            return sp.oo
        case Term("sign", "-", (Term("name", "oo"),)):
            return -sp.oo
    return value(term, scope)


def comparison(term: Term, scope: Scope) -> sp.Basic:
    return arithmetic.RELATIONS[term.text](*(value(p, scope) for p in term.parts), evaluate=False)


def whole(term: Term, scope: Scope) -> sp.Expr:
    result = value(term, scope.deeper())
    if result.has(sp.Pow, sp.Function, sp.Sum, sp.Product, sp.Derivative, sp.Limit) or not (
        result.is_integer
    ):
        raise Mistake("an index or its bound must be made of whole numbers by `+`, `-` and `*`")
    return result.doit()


def span(index: str, scope: Scope) -> Span | None:
    """The first and last value of a declared index. Any other name has none."""
    if scope.names[index].kind not in INDICES:
        return None
    first, last = (whole(term, scope.inside_definition({})) for term in scope.names[index].terms)
    return first, last


def _look_up(name: str, subscripts: Sequence[sp.Expr], scope: Scope) -> sp.Expr:
    if name in scope.bound or name in arithmetic.CONSTANTS:
        _check_subscripts(name, (), subscripts, scope)
        return scope.bound[name] if name in scope.bound else arithmetic.CONSTANTS[name]
    known = scope.names[name]
    if name in scope.hidden:
        raise Mistake(
            f"`{name}` has two meanings here: it is a parameter or the index of a sum, and a "
            f"`let` used inside has its own. Pass it on, as in `let s[{name}]` or `let g({name})`"
        )
    if known.kind == "function" or known.parameters:
        raise Mistake(f"`{name}` is a function, and needs arguments in round brackets")
    _check_subscripts(name, known.axes, subscripts, scope)
    if scope.reads is not None:
        scope.reads.extend(Read(name, *pair) for pair in zip(known.axes, subscripts, strict=True))
    if known.kind == "let":
        inside = scope.inside_definition(dict(zip(known.axes, subscripts, strict=True)))
        return scope.nudged(name, subscripts, value(known.terms[0], inside))
    result = scope.fixed.get(name, variable(name, known.kind, subscripts))
    return scope.nudged(name, subscripts, result)


def _check_subscripts(
    name: str, axes: Sequence[str], subscripts: Sequence[sp.Expr], scope: Scope
) -> None:
    if len(axes) != len(subscripts):
        shape = f"is written `{name}[{', '.join(axes)}]`" if axes else "takes no index"
        raise Mistake(f"`{name}` {shape}")
    for axis, subscript in zip(axes, subscripts, strict=True):
        if (ends := span(axis, scope)) and not scope.lies_within(subscript, ends):
            raise Mistake(f"this index of `{name}` may lie outside {ends[0]}..{ends[1]}")


def _call(name: str, parts: Sequence[Term], scope: Scope) -> sp.Expr:
    if name in arithmetic.FUNCTIONS:
        return arithmetic.apply(name, [value(part, scope) for part in parts])
    if name not in scope.names and name not in scope.bound and name not in arithmetic.CONSTANTS:
        raise Mistake(scope.names.undeclared(name, f"Define it, as in `let {name}(x) = ...`"))
    known = None if name in scope.bound else scope.names.get(name)
    if not known or not known.parameters:
        raise Mistake(
            f"`{name}` is not a function. A product is `{name}*(...)`, an entry `{name}[i]`"
        )
    if len(parts) != len(known.parameters):
        raise Mistake(f"`{name}` is written `{name}({', '.join(known.parameters)})`")
    arguments = [value(part, scope) for part in parts]
    if known.kind == "function":
        return sp.Function(name, real=True)(*arguments)
    inside = scope.inside_definition(dict(zip(known.parameters, arguments, strict=True)))
    return value(known.terms[0], inside)


def _form(name: str, parts: Sequence[Term], scope: Scope) -> sp.Expr:
    """The calls whose arguments are more than values."""
    match name, parts:
        case "sum" | "prod", (body, Term("name", index)):
            if not (ends := index in scope.names and span(index, scope)):
                raise Mistake(f"`{index}` has no range. Declare it, as in `index {index} in 1..m`")
            return _fold(name, body, index, ends, scope)
        case "sum" | "prod", (body, Term("tuple", _, (Term("name", index), first, last))):
            return _fold(name, body, index, (whole(first, scope), whole(last, scope)), scope)
        case "dot", (Term("name" | "entry") as left, Term("name" | "entry") as right):
            return _dot(left, right, scope)
        case "diff", (body, Term("name" | "entry") as by):
            return _derivative(body, by, 1, scope)
        case "diff", (body, Term("name" | "entry") as by, Term("number", order)) if (
            order in _ORDERS
        ):
            return _derivative(body, by, int(order), scope)
        case "at", (body, Term("name", moved), point):
            return value(body, _moved(moved, value(point, scope), scope))
        case _, (body, Term("name", moved), point) if name in LIMITS:
            runner = sp.Dummy(moved, real=True)
            inner = value(body, _moved(moved, runner, scope))
            return sp.Limit(inner, runner, extended(point, scope), LIMITS[name])
    raise Mistake(f"`{name}` is written `{FORMS[name]}`")


def _fold(name: str, body: Term, index: str, ends: Span, scope: Scope) -> sp.Expr:
    check_free(index)
    inside, runner = scope.bind_index(index, ends)
    return (sp.Sum if name == "sum" else sp.Product)(value(body, inside), (runner, *ends))


def _dot(left: Term, right: Term, scope: Scope) -> sp.Expr:
    runner, factors, spans = Term("name", "r_"), [], []  # No user's name ends with `_`.
    for vector in (left, right):
        axes = () if vector.text in scope.bound else scope.names[vector.text].axes
        parts = vector.parts or (Term("axis"),)
        if len(parts) != len(axes) or parts.count(Term("axis")) != 1:
            raise Mistake(f"`{vector.text}` is no vector. `dot` is written `{FORMS['dot']}`")
        spans.append(span(axes[parts.index(Term("axis"))], scope))
        subscripts = tuple(runner if part.kind == "axis" else part for part in parts)
        factors.append(Term("entry", vector.text, subscripts))
    if spans[0] is None or spans[0] != spans[1]:
        raise Mistake(f"`{left.text}` and `{right.text}` must have one range of indices")
    inside, index = scope.bind_index(runner.text, spans[0])
    return sp.Sum(value(Term("operation", "*", tuple(factors)), inside), (index, *spans[0]))


def _moved(name: str, point: sp.Expr, scope: Scope) -> Scope:
    if name not in scope.bound:
        if name in scope.names and scope.names[name].kind not in VARIABLES + INDICES:
            raise Mistake(f"`{name}` is defined by other names. Only a variable can take a value")
        _look_up(name, (), scope)
    return scope.fix(name, point)


def _derivative(body: Term, by: Term, order: int, scope: Scope) -> sp.Expr:
    name, size = by.text, sp.Dummy("t", real=True)
    subscripts = tuple(whole(part, scope) for part in by.parts)
    target = _look_up(name, subscripts, scope)
    if name in scope.bound and not (target.is_Dummy and target.is_integer):
        inside = scope.bind(name, sp.Add(target, size, evaluate=False))
    else:
        scope.check_derivative(body, name)
        elsewhere = [*scope.bound.values(), *scope.fixed.values()]
        plain = scope.names[name].kind != "let" and not scope.nudges and name not in scope.fixed
        if plain and not any(other.has(getattr(target, "base", target)) for other in elsewhere):
            return sp.Derivative(value(body, scope), (target, order))
        inside = replace(scope, nudges=(*scope.nudges, Nudge(name, subscripts, size)))
    return sp.Subs(sp.Derivative(value(body, inside), (size, order)), size, 0)
