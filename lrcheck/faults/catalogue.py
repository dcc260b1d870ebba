"""The slips that people make. Each entry finds its own edits, words the cause and is a row of
docs/faults.md.

A rule's docstring is the cause. It yields what may take a node's place, most often as a template
in which _0, _1 and _2 stand for the operands that follow it.
"""

import ast
import copy
import difflib
import itertools
import re
from collections.abc import Callable, Iterator
from typing import Any

from lrcheck.faults.edits import Replacement, Rule, Slip
from lrcheck.faults.scopes import UNKNOWN, Scope
from lrcheck.program import syntax

CATALOGUE: list[Slip] = []
Edits = Iterator[Replacement]
_SYMBOLS: dict[type, str] = {
    **{ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.Div: "/", ast.MatMult: "@", ast.Pow: "**"},
    **{ast.FloorDiv: "//", ast.BitXor: "^", ast.Mod: "%"},
}
_RIVALS = {"+": "*", "-": "*/", "*": ["/", "+", "**"], "/": "*", "//": "/", "^": ["**"], "**": "*"}
_LOOKALIKES = (
    *(("log", "log10", "log2", "log1p", "exp"), ("sum", "mean", "max", "prod")),
    *(("max", "min"), ("maximum", "minimum"), ("argmax", "argmin"), ("zeros", "ones")),
    *(("zeros_like", "ones_like"), ("var", "std"), ("dot", "outer")),
    ("abs", "square", "sqrt", "sign"),
    *(("subtract", "add"), ("multiply", "dot", "divide"), ("round", "floor", "ceil", "int")),
)
_REDUCTIONS = ("sum", "mean", "max", "min", "var", "std", "argmax", "norm", "average")


def slip(
    kind: str, price: int, on: Any, written: str, mended: str, *, removes: bool = False
) -> Callable[[Rule], Rule]:
    def register(rule: Rule) -> Rule:
        cause = " ".join((rule.__doc__ or "").split())
        CATALOGUE.append(Slip(kind, cause, (written, mended), price, on, rule, removes))
        return rule

    return register


def _changed(node: Any, **fields: Any) -> Any:
    new = copy.copy(node)
    vars(new).update(fields)
    return new


def _symbol(node: Any) -> str:
    return _SYMBOLS.get(type(getattr(node, "op", None)), "")


def _is_whole(node: ast.AST, scope: Scope) -> bool:
    """Whether it is a number or an array, and more than a literal."""
    return scope.is_number(node) and not isinstance(node, ast.Constant)


@slip("sign", 0, ast.BinOp | ast.AugAssign | ast.UnaryOp, "w + rate * dw", "w - rate * dw")
def wrong_sign(node: Any, scope: Scope) -> Edits:
    """{old} has a wrong sign: {new} is due"""
    if isinstance(node.op, ast.USub):
        yield node.operand
    if isinstance(node, ast.BinOp) and _symbol(node) == "-":
        yield "_1 - _0", node.left, node.right
    if _symbol(node) in ("+", "-"):
        yield _changed(node, op=ast.Sub() if _symbol(node) == "+" else ast.Add())


@slip("sign", 2, ast.expr, "np.exp(z)", "np.exp(-z)")
def missing_minus(node: ast.expr, scope: Scope) -> Edits:
    """{old} lacks a minus sign"""
    if scope.is_number(node) and not isinstance(node, ast.UnaryOp):
        yield "-_0", node


@slip("reduction", 2, ast.expr, "X @ dZ.T", "X @ dZ.T / m")
def missing_mean(node: ast.expr, scope: Scope) -> Edits:
    """{old} is not divided by a size: {new} is due"""
    if _is_whole(node, scope):
        wholes = [f"{name}.size" for name in scope.named("array")[:2]]
        yield from ((f"_0 / {size}", node) for size in (*scope.sizes, *wholes))


@slip("reduction", 1, ast.BinOp, "np.mean(dZ) / m", "np.mean(dZ)")
def extra_size(node: ast.BinOp, scope: Scope) -> Edits:
    """{old} has one factor of a size too many: {new} is due"""
    if _symbol(node) in ("*", "/") and scope.sort(node.right) == "size":
        yield node.left
    is_reciprocal = ast.unparse(node.left).startswith(("1 / ", "1.0 / "))
    if _symbol(node) == "*" and (is_reciprocal or scope.sort(node.left) == "size"):
        yield node.right


@slip("reduction", 2, ast.expr, "dw / n", "dw / m")
def wrong_size(node: ast.expr, scope: Scope) -> Edits:
    """{old} is the wrong size: {new} is due"""
    is_size = isinstance(node, ast.Subscript) and getattr(node.value, "attr", "") == "shape"
    is_small = isinstance(node, ast.Constant) and node.value in (0, 1, 2)
    if scope.is_number(node) and (is_size or scope.sort(node) == "size") and not is_small:
        yield from ((size,) for size in scope.sizes if size != ast.unparse(node))


@slip("reduction", 1, ast.Call, "np.sum(dZ)", "np.sum(dZ, axis=1)")
def wrong_axis(node: ast.Call, scope: Scope) -> Edits:
    """{old} runs over the wrong axis: {new} is due"""
    if syntax.callee_name(node) in _REDUCTIONS:
        others = [k for k in node.keywords if k.arg not in ("axis", "keepdims")]
        yield _changed(node, keywords=others)
        for options in (f"axis={a}{k}" for k in ("", ", keepdims=True") for a in (0, 1, -1)):
            added = ast.parse(f"f({options})", mode="eval").body
            placed = [ast.copy_location(k, node) for k in ast.walk(added)]
            yield _changed(node, keywords=others + [k for k in placed if type(k) is ast.keyword])


@slip("formula", 1, ast.Attribute | ast.Name, "np.log10(A)", "np.log(A)")
def wrong_function(node: Any, scope: Scope) -> Edits:
    """{old} is the wrong function: {new} is due"""
    field = "attr" if isinstance(node, ast.Attribute) else "id"
    name = getattr(node, field)
    if isinstance(node.ctx, ast.Load) and syntax.variable(node) not in scope.variables:
        others = (other for group in _LOOKALIKES if name in group for other in group)
        yield from (_changed(node, **{field: other}) for other in others if other != name)
    if syntax.variable(node) in scope.functions:
        yield from ((other,) for other in scope.functions if other != syntax.variable(node))


@slip("formula", 2, ast.BinOp | ast.AugAssign, "A * Y / m", "A * Y * m")
def wrong_operator(node: Any, scope: Scope) -> Edits:
    """{old} has the wrong operator: {new} is due"""
    operators = {symbol: operator for operator, symbol in _SYMBOLS.items()}
    for symbol in _RIVALS.get(_symbol(node), ()):
        yield _changed(node, op=operators[symbol]())
    if isinstance(node, ast.BinOp) and _symbol(node) in ("/", "@"):
        yield _changed(node, left=node.right, right=node.left)


@slip("formula", 1, ast.BinOp | ast.Call, "lam / 2 * m", "lam / (2 * m)")
def misplaced_bracket(node: Any, scope: Scope) -> Edits:
    """a bracket is misplaced in {old}: {new} is due"""
    if isinstance(node, ast.Call):
        for inner in node.args[:2] if scope.sort(node) != "size" else ():
            if isinstance(inner, ast.BinOp):
                yield _changed(inner, left=syntax.replaced(node, inner, inner.left))
                yield _changed(inner, right=syntax.replaced(node, inner, inner.right))
                if node.args[1:] and inner is node.args[0]:  # as in dot(X + b, w)
                    moved = [inner.left, _changed(inner, left=node.args[1]), *node.args[2:]]
                    yield _changed(node, args=moved)
        return
    left, right = node.left, node.right
    if isinstance(left, ast.BinOp):
        yield _changed(left, right=_changed(node, left=left.right))
        yield _changed(left, left=_changed(node, left=left.left))
    if isinstance(right, ast.BinOp):
        yield _changed(right, left=_changed(node, right=right.left))
    if isinstance(left, ast.UnaryOp):
        yield _changed(left, operand=_changed(node, left=left.operand))
    for side, call in ("left", left), ("right", right):
        if isinstance(call, ast.Call) and len(call.args) == 1 and scope.sort(call) != "size":
            yield _changed(call, args=[_changed(node, **{side: call.args[0]})])


@slip("formula", 3, ast.Name | ast.Attribute, "(1 - A) * log_miss", "(1 - Y) * log_miss")
def wrong_variable(node: Any, scope: Scope) -> Edits:
    """{old} is the wrong variable: {new} is due"""
    name, sort = syntax.variable(node), scope.sort(node)
    is_bare = isinstance(node, ast.Name) or name.startswith("self.")
    if isinstance(node.ctx, ast.Load) and is_bare and sort != "other":
        sorts = {"unknown": ("size", "number", "array", "mapping"), "size": ("size", "number")}
        others = scope.named(*sorts.get(sort, (sort,)))
        yield from ((other,) for other in others if other != name)


@slip("state", 0, ast.Name, "w.T @ train", "w.T @ X")
def global_for_argument(node: ast.Name, scope: Scope) -> Edits:
    """{old} is a global, where the argument {new} is due"""
    code = scope.source.function.__code__
    if isinstance(node.ctx, ast.Load) and node.id in code.co_names and scope.sort(node) == "array":
        yield from (
            (name,) for name in code.co_varnames[: code.co_argcount] if name in scope.unread
        )


@slip("state", 3, ast.Call, "Y - np.exp(Y)", "Y - A")
def recomputed(node: ast.Call, scope: Scope) -> Edits:
    """{old} is computed anew, where the stored {new} is due"""
    shape = getattr(scope.value(node), "shape", None)
    unread = (name for name in scope.named("array") if name in scope.unread)
    yield from ((name,) for name in unread if getattr(scope.variables[name], "shape", 0) == shape)


@slip("formula", 1, ast.Subscript, "grads['db']", "grads['dw']")
def wrong_key(node: ast.Subscript, scope: Scope) -> Edits:
    """{old} is the wrong entry: {new} is due"""
    holder = scope.value(node.value)
    if isinstance(holder, dict) and isinstance(node.slice, ast.Constant):
        keys = (key for key in holder if isinstance(key, str) and key != node.slice.value)
        yield from (_changed(node, slice=_changed(node.slice, value=key)) for key in keys)


@slip("formula", 1, ast.Subscript, "A[:1], Y[:m]", "(A[:m], Y[:m])")
def wrong_index(node: ast.Subscript, scope: Scope) -> Edits:
    """{old} takes the wrong part: {new} is due"""
    others = (other.slice for other in scope.source.nodes() if isinstance(other, ast.Subscript))
    indices = {ast.unparse(index): index for index in others if type(index) is not ast.Constant}
    indices.pop(ast.unparse(node.slice), None)
    if scope.is_array(node.value) and getattr(node.value, "attr", "") != "shape":
        yield from (_changed(node, slice=index) for index in indices.values())


@slip("formula", 2, ast.Name, "X[:n], y", "(X[:n], y[:n])")
def missing_index(node: ast.Name, scope: Scope) -> Edits:
    """{old} is taken whole and in its own order: {new} is due"""
    others = (other.slice for other in scope.source.nodes() if isinstance(other, ast.Subscript))
    local = (index for index in others if syntax.reads(ast.walk(index)) & scope.variables.keys())
    indices = {ast.unparse(index): index for index in local}
    yield from (("_0[_1]", node, index) for index in indices.values() if scope.is_array(node))


@slip("formula", 2, ast.Constant, "theta[2:]", "theta[1:]")
def wrong_constant(node: ast.Constant, scope: Scope) -> Edits:
    """the constant {old} is wrong: {new} is due"""
    if type(node.value) is int:
        others: list[Any] = [node.value - 1, node.value + 1, 1, 2]
    elif type(node.value) is float:
        others = [0.5, 1.0, 2.0]
    else:
        others = [not node.value] if type(node.value) is bool else []
    yield from ((repr(other),) for other in dict.fromkeys(others) if other != node.value)


@slip("unfinished", 4, ast.Constant, "w - 0.05 * dw", "w - rate * dw", removes=True)
def constant_for_variable(node: ast.Constant, scope: Scope) -> Edits:
    """the constant {old} stands where a variable is due: {new}"""
    yield from ((name,) for name in scope.named("number") if scope.is_number(node))


@slip("unfinished", 0, ast.Call, "descend(X)", "descend(X, rate=rate)")
def ignored_argument(node: ast.Call, scope: Scope) -> Edits:
    """{old} does not pass an argument on: {new} is due"""
    held = next((k.value for k in node.keywords if k.arg == "args"), None)  # for scipy
    first = [*node.args, *(keyword.value for keyword in node.keywords), node.func][0]
    called, given = (first, getattr(held, "elts", [])) if held else (node.func, node.args)
    parameters = scope.parameters(called)[bool(held) :]
    values = dict(zip(parameters, given, strict=False)) | {k.arg: k.value for k in node.keywords}
    for name in (name for name in parameters if name in scope.unread):
        variable = ast.copy_location(ast.Name(name, ast.Load()), node)
        if isinstance(values.get(name), ast.Constant):
            yield syntax.replaced(node, values[name], variable)
        elif name not in values and not held:
            added = ast.copy_location(ast.keyword(name, variable), node)
            yield _changed(node, keywords=[*node.keywords, added])


@slip("formula", 3, ast.expr, "X.T @ error", "2 * (X.T @ error)")
def missing_factor(node: ast.expr, scope: Scope) -> Edits:
    """{old} is off by a factor: {new} is due"""
    if isinstance(node, ast.BinOp | ast.Call) and scope.is_number(node):
        yield from (("2 * _0", node), ("_0 / 2", node))
        yield from ((f"_0 * {size}", node) for size in scope.sizes)
    if isinstance(node, ast.BinOp) and _symbol(node) in ("*", "/"):
        yield from [node.left] * isinstance(node.right, ast.Constant)
        yield from [node.right] * isinstance(node.left, ast.Constant)


@slip("formula", 4, ast.BinOp | ast.Call, "dZ * A", "dZ * A / rate")
def missing_scale(node: ast.expr, scope: Scope) -> Edits:
    """{old} is not scaled: {new} is due"""
    if scope.is_array(node):
        scales = [name for name in scope.named("number") if type(scope.variables[name]) is float]
        yield from ((f"_0 {symbol} {name}", node) for name in scales for symbol in "*/")


@slip("formula", 3, ast.Name, "z[n:]", "z[n * stride :]")
def missing_stride(node: ast.Name, scope: Scope) -> Edits:
    """{old} counts steps, and not entries: {new} is due"""
    if isinstance(node.ctx, ast.Load) and scope.sort(node) == "size":
        strides = (name for name in scope.named("size") if re.search(r"stride|\bs$", name))
        yield from ((f"_0 * {name}", node) for name in strides if name != node.id)


@slip("formula", 4, ast.expr, "np.sum(w)", "np.sum(w ** 2)")
def missing_operation(node: ast.expr, scope: Scope) -> Edits:
    """{old} lacks an operation: {new} is due"""
    if _is_whole(node, scope) and scope.sort(node) != "size":
        templates = ["1 - _0", "_0 ** 2", "abs(_0)", "np.exp(_0)", "np.log(_0)", "np.sign(_0)"]
        templates += ["np.sum(_0)", "np.mean(_0)", "np.sqrt(_0)", "np.linalg.inv(_0)", "_0 > 0"]
        templates += [f"{name}(_0)" for name in list(scope.functions)[:6]]
        yield from ((template, node) for template in templates)


@slip("formula", 5, ast.expr, "w.T @ X", "w.T @ X + b")
def missing_operand(node: ast.expr, scope: Scope) -> Edits:
    """{old} lacks an operand: {new} is due"""
    if _is_whole(node, scope) and scope.sort(node) != "size":
        names = scope.named("number", "array")
        yield from ((f"_0 {symbol} {name}", node) for symbol in "+-*/" for name in names)


@slip("formula", 3, ast.expr, "(A - Y) * A", "A - Y", removes=True)
def extra_operation(node: ast.expr, scope: Scope) -> Edits:
    """{old} does too much: {new} is due"""
    if isinstance(node, ast.BinOp):
        yield from (node.left, node.right)
    elif isinstance(node, ast.Call) and scope.is_number(node):
        operands = [*node.args[:2], getattr(node.func, "value", node.func)]
        yield from (operand for operand in operands if scope.is_number(operand))
    elif isinstance(node, ast.Subscript) and isinstance(node.ctx, ast.Load):
        yield from [node.value] * scope.is_array(node.value)


@slip("formula", 2, ast.Call | ast.Tuple | ast.List, "loss(A, Y)", "loss(Y, A)")
def wrong_order(node: Any, scope: Scope) -> Edits:
    """{old} is in the wrong order: {new} is due"""
    field = "args" if isinstance(node, ast.Call) else "elts"
    items = getattr(node, field)[:6]
    first = int(syntax.callee_name(node) == "where")  # its condition stays
    for i, j in itertools.combinations(range(first, len(items)), 2):
        swapped = list(getattr(node, field))
        swapped[i], swapped[j] = items[j], items[i]
        yield _changed(node, **{field: swapped})


@slip("penalty", 3, ast.BinOp | ast.Call, "X @ dZ.T / m", "X @ dZ.T / m + lam / m * w")
def missing_penalty(node: ast.expr, scope: Scope) -> Edits:
    """{old} lacks the penalty's term: {new} is due"""
    shape = getattr(scope.value(node), "shape", ())
    alike = [n for n in scope.named("array") if getattr(scope.variables[n], "shape", 0) == shape]
    for strength in (n for n in scope.named("number") if type(scope.variables[n]) is float):
        factors = [strength, f"2 * {strength}", *(f"{strength} / {n}" for n in scope.sizes)]
        terms = [*alike, *(f"np.concatenate([0 * {name}[:1], {name}[1:]])" for name in alike)]
        forms = itertools.product("+-", factors, terms)  # a likelihood's penalty is subtracted
        yield from ((f"_0 {sign} {factor} * {term}", node) for sign, factor, term in forms)


@slip("penalty", 3, ast.BinOp, "H + lam", "H + lam * np.eye(len(H))")
def missing_identity(node: ast.BinOp, scope: Scope) -> Edits:
    """{old} adds to every entry, and not to the diagonal alone: {new} is due"""
    shape: Any = getattr(scope.value(node), "shape", ())
    if _symbol(node) == "+" and len(shape) == 2 and shape[0] == shape[1]:
        named = [f"len({name})"] if (name := syntax.variable(node.left)) else []
        sizes = [*named, *scope.sizes]
        yield from ((f"_0 + _1 * np.eye({size})", node.left, node.right) for size in sizes)


@slip("penalty", 3, ast.expr, "theta ** 2", "theta[1:] ** 2")
def missing_slice(node: ast.expr, scope: Scope) -> Edits:
    """{old} takes in an entry too many: {new} is due"""
    if syntax.variable(node) and scope.is_array(node):
        yield from (("_0[1:]", node), ("_0[:-1]", node))


@slip("state", 1, ast.For, "for t in steps: step()", "for t in reversed(steps): step()")
def wrong_direction(node: ast.For, scope: Scope) -> Edits:
    """{old} runs in the wrong direction: {new} is due"""
    is_reversed = syntax.callee_name(node.iter) == "reversed"
    turned = ast.Call(ast.Name("reversed", ast.Load()), [node.iter], [])
    new = node.iter.args[0] if is_reversed and isinstance(node.iter, ast.Call) else turned
    yield _changed(node, iter=ast.fix_missing_locations(ast.copy_location(new, node.iter)))


@slip("formula", 3, ast.Assign, "dZ = Y", "dZ = Y * (1 - A ** 2)")
def missing_derivative(node: ast.Assign, scope: Scope) -> Edits:
    """{old} lacks the derivative of an activation: {new} is due"""
    shape = getattr(scope.value(node.value), "shape", ())
    alike = [n for n in scope.named("array") if getattr(scope.variables[n], "shape", 0) == shape]
    forms = [f"{name}({{0}})" for name in scope.functions if re.search("deriv|prime|grad", name)]
    for form in (*forms[:3], "({0} > 0)", "(1 - {0} ** 2)", "{0} * (1 - {0})", "(1 - {0})"):
        yield from ((f"_0 = _1 * {form.format(n)}", node.targets[0], node.value) for n in alike)


@slip("formula", 2, ast.Subscript, "z[n]", "z[n - 1]")
def shifted_index(node: ast.Subscript, scope: Scope) -> Edits:
    """{old} is off by one: {new} is due"""
    for part in getattr(node.slice, "elts", [node.slice]):
        if isinstance(part, ast.Name) and scope.sort(part) == "size":
            for operator in (ast.Sub(), ast.Add()):
                shifted = ast.copy_location(ast.BinOp(part, operator, ast.Constant(1)), part)
                yield syntax.replaced(node, part, ast.fix_missing_locations(shifted))


@slip("formula", 1, ast.Compare, "A >= 0", "A > 0")
def wrong_bound(node: ast.Compare, scope: Scope) -> Edits:
    """{old} treats equal values wrongly: {new} is due"""
    if symbol := {ast.Lt: "<=", ast.LtE: "<", ast.Gt: ">=", ast.GtE: ">"}.get(type(node.ops[0])):
        yield f"_0 {symbol} _1", node.left, node.comparators[0]


@slip("unfinished", 0, ast.Compare, "dw < rate", "abs(dw) < rate")
def missing_abs(node: ast.Compare, scope: Scope) -> Edits:
    """{old} holds for any negative value too: {new} is due"""
    if type(node.ops[0]) in (ast.Lt, ast.LtE) and scope.sort(node.left) != "size":
        symbol = "<" if type(node.ops[0]) is ast.Lt else "<="
        yield f"abs(_0) {symbol} _1", node.left, node.comparators[0]


@slip("shape", 0, ast.Subscript, "padded[pad:-pad]", "padded[pad:-pad or None]")
def empty_slice(node: ast.Subscript, scope: Scope) -> Edits:
    """{old} is empty when there is nothing to cut off: {new} is due"""
    text = re.sub(r":(-[A-Za-z_][\w.]*)", r":\1 or None", ast.unparse(node.slice))
    if "or None" in text:
        yield f"_0[{text.removeprefix('(').removesuffix(')')}]", node.value


@slip("shape", 1, ast.BinOp | ast.Call, "X * dZ.T", "X @ dZ.T")
def wrong_product(node: Any, scope: Scope) -> Edits:
    """{old} is the wrong kind of product: {new} is due"""
    if _symbol(node) in ("*", "@") and scope.is_array(node.left) and scope.is_array(node.right):
        yield "_0 @ _1" if _symbol(node) == "*" else "_0 * _1", node.left, node.right
    if syntax.callee_name(node) in ("dot", "matmul", "outer") and node.args:
        yield "_0 * _1", *[getattr(node.func, "value", node), *node.args][-2:]


@slip("shape", 2, ast.expr, "X @ dZ", "X @ dZ.T")
def wrong_transpose(node: ast.expr, scope: Scope) -> Edits:
    """{old} lies the wrong way round: {new} is due"""
    if isinstance(node, ast.Attribute) and node.attr == "T":
        yield node.value
    elif scope.is_array(node) and getattr(scope.value(node), "ndim", 2) > 1:
        yield "_0.T", node


@slip("shape", 2, ast.Call, "np.squeeze(A - Y)", "A - Y")
def needless_reshape(node: ast.Call, scope: Scope) -> Edits:
    """{old} loses a shape that is needed: {new} is due"""
    if syntax.callee_name(node) in ("squeeze", "ravel", "flatten", "reshape"):
        operands = [getattr(node.func, "value", node.func), *node.args[:1]]
        yield from (operand for operand in operands if scope.is_array(operand))


@slip("broadcasting", 3, ast.expr, "A - y", "A - y.reshape(-1, 1)")
def missing_reshape(node: ast.expr, scope: Scope) -> Edits:
    """{old} has a shape that does not line up with the rest: {new} is due"""
    shape = getattr(scope.value(node), "shape", ())
    if scope.is_array(node) and (len(shape) == 1 or 1 in shape):
        flat = ["_0.reshape(-1, 1)", "_0.reshape(1, -1)"]
        yield from ((template, node) for template in (flat if len(shape) == 1 else ["_0.ravel()"]))


@slip("prediction", 1, ast.Compare, "A < 0.5", "A > 0.5")
def wrong_comparison(node: ast.Compare, scope: Scope) -> Edits:
    """the comparison {old} is wrong: {new} is due"""
    if isinstance(getattr(node.comparators[0], "value", 0), str):
        return  # that would only take the branch of another option
    opposites = {ast.Lt: ">", ast.LtE: ">=", ast.Gt: "<", ast.GtE: "<=", ast.Eq: "!="}
    if symbol := (opposites | {ast.NotEq: "=="}).get(type(node.ops[0])):
        yield f"_0 {symbol} _1", node.left, node.comparators[0]
    if isinstance(limit := node.comparators[0], ast.Constant) and limit.value is not None:
        yield _changed(node, comparators=[_changed(limit, value=0 if limit.value else 0.5)])


@slip("state", 1, ast.Assign | ast.AugAssign, "total = part", "total += part")
def wrong_assignment(node: Any, scope: Scope) -> Edits:
    """{old} assigns in the wrong way: {new} is due"""
    if isinstance(node, ast.AugAssign):
        yield "_0 = _1", node.target, node.value
        is_added = _symbol(node) in ("+", "-") and ":" not in ast.unparse(node.target)
        if is_added and isinstance(node.target, ast.Subscript):
            add = "np.add.at" if _symbol(node) == "+" else "np.subtract.at"
            yield f"{add}(_0, _1, _2)", node.target.value, node.target.slice, node.value
    elif _symbol(node.value) in ("+", "-") and ast.unparse(node.value.left) == ast.unparse(
        node.targets[0]
    ):
        yield "_0 = _1", node.targets[0], node.value.right
    elif syntax.variable(node.targets[0]) or isinstance(node.targets[0], ast.Subscript):
        yield from ((f"_0 {symbol}= _1", node.targets[0], node.value) for symbol in "+-")


@slip("state", 1, ast.Assign | ast.AugAssign, "shrunk = theta", "shrunk = theta.copy()")
def missing_copy(node: Any, scope: Scope) -> Edits:
    """{old} lets an array change that is still needed: {new} is due"""
    if isinstance(node, ast.AugAssign) and _symbol(node) and syntax.variable(node.target):
        yield f"_0 = _0 {_symbol(node)} _1", node.target, node.value
    elif isinstance(node, ast.Assign) and not isinstance(node.value, ast.BinOp | ast.Constant):
        yield from [("_0 = _1.copy()", node.targets[0], node.value)] * scope.is_array(node.value)


@slip("state", 3, syntax.Loop, "for i in steps: w = start; step()", "w = start")
def misplaced_statement(node: Any, scope: Scope) -> Edits:
    """{old} is inside the loop, and belongs outside it"""
    for index, statement in enumerate(node.body if len(node.body) > 1 else ()):
        rest = _changed(node, body=node.body[:index] + node.body[index + 1 :])
        needed = [s for s in node.body[:index] if syntax.writes(s) & _read(statement)]
        if isinstance(statement, ast.Assign):
            yield [statement, *needed, rest] if not needed else [*needed, statement, rest]
        if index == len(node.body) - 1:
            yield [rest, statement]


@slip("state", 2, syntax.Loop, "for i in steps: step()\nw -= dw", "for i in steps: step(); w -= dw")
def outside_loop(node: Any, scope: Scope) -> Edits:
    """{old} comes after the loop, and belongs inside it"""
    later = (s for s in scope.source.statements() if s.lineno > node.end_lineno)
    stores = itertools.takewhile(lambda s: isinstance(s, ast.Assign | ast.AugAssign), later)
    moved = [s for s in stores if s.col_offset == node.col_offset][:3]
    yield from (_changed(node, body=node.body + moved[: k + 1]) for k in range(len(moved)))


@slip("state", 2, syntax.Loop, "for i in steps: m += b", "for i in steps: m = 0; m += b")
def missing_reset(node: Any, scope: Scope) -> Edits:
    """{old} is due at the start of each turn, or the loop goes on adding to an old total"""
    added = (s for s in syntax.statements(node) if isinstance(s, ast.AugAssign))
    earlier = [s for s in scope.source.statements() if s.lineno < node.lineno]
    for name in sorted({name for statement in added for name in syntax.writes(statement)}):
        starts = [s for s in earlier if type(s) is ast.Assign and syntax.writes(s) == {name}]
        zero = ast.increment_lineno(ast.parse(f"{name} = 0"), node.lineno - 1).body[0]
        yield _changed(node, body=[[zero, *starts][-1], *node.body])


def _read(statement: ast.stmt) -> set[str]:
    return syntax.reads(ast.walk(statement))


@slip("dtype", 1, ast.Call, "np.zeros_like(theta)", "np.zeros_like(theta).astype(float)")
def integer_array(node: ast.Call, scope: Scope) -> Edits:
    """{old} holds integers, which cut off the fractions stored in it: {new} is due"""
    value = scope.value(node)
    if getattr(getattr(value, "dtype", None), "kind", "") in ("i", "u", "b"):
        if any(keyword.arg == "dtype" for keyword in node.keywords):
            yield _changed(node, keywords=[k for k in node.keywords if k.arg != "dtype"])
        yield "_0.astype(float)", node


@slip("dtype", 1, ast.Call | ast.BinOp, "range(m)", "list(range(m))")
def outdated_type(node: Any, scope: Scope) -> Edits:
    """{old} is of another type than it was in Python 2: {new} is due"""
    if syntax.callee_name(node) in ("range", "map", "zip", "filter", "keys", "values"):
        yield "list(_0)", node
    elif _symbol(node) == "/" and {type(scope.value(n)) for n in (node.left, node.right)} == {int}:
        is_count = scope.value(node.left) >= scope.value(node.right) > 0  # and no 1/m
        yield from [_changed(node, op=ast.FloorDiv())] * is_count


@slip("unfinished", 0, ast.Attribute, "A.as_type(int)", "A.astype(int)")
def misspelt_attribute(node: ast.Attribute, scope: Scope) -> Edits:
    """{old} does not exist: {new} is due"""
    holder = scope.value(node.value)
    if holder is not UNKNOWN and isinstance(node.ctx, ast.Load) and node.attr not in dir(holder):
        yield from (
            _changed(node, attr=n) for n in difflib.get_close_matches(node.attr, dir(holder))
        )
