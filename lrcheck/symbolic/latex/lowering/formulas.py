"""The value of each kind of node."""

import re
from dataclasses import replace
from functools import reduce

from lrcheck.symbolic.latex.errors import Unreadable
from lrcheck.symbolic.latex.lowering import (
    algebra,
    arrays,
    definitions,
    dependents,
    derivatives,
    examples,
    functions,
    primes,
    sums,
    unknowns,
)
from lrcheck.symbolic.latex.lowering.state import Scope, State
from lrcheck.symbolic.latex.lowering.tensors import Tensor, entrywise, negated, scalar
from lrcheck.symbolic.latex.syntax.nodes import (
    MINUS_ONE,
    NOTHING,
    Index,
    Node,
    factors,
    likeliest,
    terms,
)

ONE_HOT = "_is"
COMPARISONS = ("=", "!=", "<", ">", "<=", ">=")


def value(state: State, node: Node, scope: Scope) -> Tensor:
    parts = node.parts
    match node.kind:
        case "either":
            return state.value(state.reading.choose(node.text, parts), scope)
        case "number":
            text = re.sub(r"^0+(?=\d)", "", node.text)
            may_be_ones = text == "1" and text in state.context.usage.arrays
            is_ones = may_be_ones and (node.bold or state.reading.decide("ones", likely=False))
            return Tensor((state.block.axis(),), lambda _: "1") if is_ones else scalar(text)
        case "name" | "call":
            return _oriented(state, node, _name(state, node, scope))
        case "add":
            return _added(state, node, scope)
        case "mul":
            first, *others = ((sign, state.value(part, scope)) for sign, part in factors(node))
            return reduce(
                lambda left, right: algebra.multiplied(state, left, *right), others, first[1]
            )
        case "power":
            return _power(state, parts[0], parts[1], scope)
        case "transpose":
            return algebra.transposed(state, state.value(parts[0], scope))
        case "entry":
            return arrays.indexed(state, state.value(parts[0], scope), node, scope)
        case "function" if node.text == "indicator":
            return _indicator(state, parts[0], scope)
        case "function":
            return functions.applied(state, node.text, [state.value(part, scope) for part in parts])
        case "sum" | "product" | "vector":
            return sums.folded(state, node, scope)
        case "derivative":
            return derivatives.derivative(state, node, scope)
        case "prime":
            return primes.primed(state, node, scope)
        case "at":
            return derivatives.evaluated(state, parts[0], parts[1], parts[2], scope)
        case "cases":
            return _cases(state, parts, scope)
        case "limit":
            return _limit(state, parts[0], parts[1], parts[2], scope)
    raise Unreadable(f"`{node.text or 'nothing'}` cannot stand here")


def _oriented(state: State, node: Node, found: Tensor) -> Tensor:
    """A vector lies as it is declared or defined, or else as the step shows."""
    if found.rank != 1 or found.owner is not None:
        return found
    row = state.context.usage.rows.get(node.text)
    return replace(found, row=bool(row), owner=node.text if row is None else "")


def _name(state: State, node: Node, scope: Scope) -> Tensor:
    name = node.text
    if name in scope.values and node.kind == "name":
        return arrays.indexed(state, scope.values[name], node, scope)
    if (found := dependents.dependent(state, node, scope)) is not None:
        return found
    if definition := definitions.in_force(state, node, scope):
        return definitions.defined(state, node, definition, scope)
    if node.kind == "call":
        return unknowns.called(state, node, scope)
    if state.context.is_defined(name):
        return arrays.variable(state, node, scope)
    if name in state.context.statements.definitions:
        state.reading.irrefutable = f"`{name}` is defined only for some of its indices"
    if matrix := examples.stacked(state, node):
        return arrays.indexed(state, state.value(matrix, scope), node, scope)
    return arrays.constant(state, node, scope) or arrays.variable(state, node, scope)


def _added(state: State, node: Node, scope: Scope) -> Tensor:
    (sign, first), *others = ((sign, state.value(term, scope)) for sign, term in terms(node))
    start = first.map(negated) if sign == "-" else first
    return reduce(lambda left, right: algebra.combined(state, left, *right), others, start)


def _power(state: State, base: Node, exponent: Node, scope: Scope) -> Tensor:
    inner = likeliest(base)
    if (
        base == Node("name", "e")
        and not base.bold
        and (exponent.kind != "number" or not state.context.is_defined("e"))
    ):
        return state.value(exponent, scope).map("exp({})".format)
    if inner.kind == "function" and inner.text in ("norm_2", "norm_F") and exponent.text == "2":
        return functions.squared_norm(state, state.value(inner.parts[0], scope))
    found = state.value(base, scope)
    if found.rank == 2 and exponent == MINUS_ONE:
        return functions.inverse(state, found)
    if found.rank == 2 and found.name:
        if exponent.text == "2" and state.reading.decide("product of matrices", likely=False):
            return state.block.contracted(found, found)
        state.reading.irrefutable = "a power of a matrix may be meant entry by entry, or not"
    if (
        found.rank == 1
        and exponent.text == "2"
        and state.reading.decide("squared length", likely=False)
    ):
        return functions.squared_norm(state, found)
    return algebra.combined(state, found, "**", state.value(exponent, scope))


def comparison(state: State, node: Node, scope: Scope) -> Tensor:
    if node.kind != "relation" or node.text not in COMPARISONS:
        raise Unreadable("a case needs one comparison, such as `y = 1`")
    letters = [arrays.as_index(state, side, scope) for side in node.parts]
    if all(letters):
        (one, axis), (other, second) = (state.index(Index(letter), scope) for letter in letters)
        axis.merge(second)
        return scalar(f"{one} {node.text} {other}")
    sides = [state.value(part, scope) for part in node.parts]
    return entrywise(lambda left, right: f"{left} {node.text} {right}", *sides)


def _indicator(state: State, test: Node, scope: Scope) -> Tensor:
    """1{y = k} is entry k of the one-hot form of y, unless y is an index too."""
    letters = [arrays.as_index(state, side, scope) for side in test.parts]
    label = test.parts[bool(letters[0])]
    if test.text == "=" and sum(map(bool, letters)) == 1 and label.kind == "name":
        indices = *label.indices, Index(max(letters))
        return arrays.variable(state, Node("name", label.text + ONE_HOT, (), indices), scope)
    return entrywise("(1 if {} else 0)".format, comparison(state, test, scope))


def _cases(state: State, parts: tuple[Node, ...], scope: Scope) -> Tensor:
    """The last case stands for all that is left."""
    found = state.value(parts[0], scope)
    if not parts[2:]:
        return found
    rest = _cases(state, parts[2:], scope)
    if parts[1] == NOTHING:
        raise Unreadable("a case needs one comparison, such as `y = 1`")
    return entrywise("({} if {} else {})".format, found, comparison(state, parts[1], scope), rest)


def _limit(state: State, body: Node, variable: Node, point: Node, scope: Scope) -> Tensor:
    if variable.kind != "name":
        raise Unreadable("a limit must be taken as one name changes")
    dummy = state.block.dummy()
    inner = state.value(body, scope.giving({variable.text: scalar(dummy)}))
    return entrywise(
        lambda text, to: f"limit({text}, {dummy}, {to})", inner, extended(state, point, scope)
    )


def extended(state: State, node: Node, scope: Scope) -> Tensor:
    """A value where ±∞ may stand too."""
    (sign, first), *others = terms(node)
    return (
        scalar(f"{sign.strip('+')}oo")
        if first.is_sign("∞") and not others
        else state.value(node, scope)
    )
