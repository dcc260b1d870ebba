"""The statements that begin with a keyword. Each changes the scope, and returns its printed row."""

import re
from dataclasses import replace

import sympy as sp

from lrcheck.symbolic.derivations import meaning
from lrcheck.symbolic.derivations.hypotheses import variable
from lrcheck.symbolic.derivations.names import INDICES, Declared, check_free
from lrcheck.symbolic.derivations.notation import Typesetter, decorate
from lrcheck.symbolic.derivations.records import Mistake, Row
from lrcheck.symbolic.derivations.scope import Read, Scope
from lrcheck.symbolic.derivations.statements import split_commas, split_relations
from lrcheck.symbolic.derivations.terms import Term, parse, quote

_SETS = {
    "real": r"\in \mathbb{R}",
    "positive": "> 0",
    "nonnegative": r"\ge 0",
    "probability": r"\in (0, 1)",
    "binary": r"\in \{0, 1\}",
    "integer": r"\in \mathbb{Z}",
    "size": r"\in \{1, 2, \ldots\}",
    "function": r"\ \text{smooth}",
}
FOR, _LET, _IF = r"\text{for }", r"\text{let }", r"\text{assume }"


def declare(keyword: str, text: str, line: int, scope: Scope) -> Row:
    if keyword == "let":
        return Row(_LET, _define(text, line, scope))
    if keyword == "assume":
        text, every = _quantified(text, scope)
        return Row(
            _IF, r", \quad ".join(_assume(part, every, scope) for part in split_commas(text))
        )
    if keyword in INDICES:
        return Row(FOR, _declare_indices(keyword, text, line, scope))
    if re.fullmatch(r"\w+( \w+)+", text):
        raise Mistake(f"put commas between the names, as in `{keyword} a, b`")
    names = [_declare_variable(keyword, parse(part), line, scope) for part in split_commas(text)]
    return Row(FOR, f"{', '.join(names)} {_SETS[keyword]}")


def _declare_variable(kind: str, target: Term, line: int, scope: Scope) -> str:
    if kind == "function":
        parameters = _parameters(target) if target.kind != "name" else ("x",)
        scope.names.declare(target.text, Declared(kind, line, parameters=parameters))
        return decorate(target.text)
    if target.kind != "name" and (target.kind != "entry" or kind == "size"):
        raise Mistake(f"`{kind}` is followed by names, as in `{kind} a, b`")
    scope.names.declare(target.text, Declared(kind, line, scope.names.axes(target)))
    scope.hypotheses.describe(target.text, kind, len(target.parts))
    return Typesetter(scope.names).latex(target)


def _declare_indices(kind: str, text: str, line: int, scope: Scope) -> str:
    found = re.fullmatch(r"(.+?) in (.+?) ?\.\. ?([^.]+)", text)
    targets = [parse(part) for part in split_commas(found[1])] if found else []
    if not found or any(target.kind != "name" for target in targets):
        raise Mistake(f"an index is declared as in `{kind} i in 1..m`")
    ends = parse(found[2]), parse(found[3])
    first, last = (meaning.whole(end, scope) for end in ends)
    if sp.Tuple(first, last).has(sp.Indexed, *scope.spans):
        raise Mistake("the range of an index cannot depend on another. Write it in the sum")
    for target in targets:
        scope.names.declare(target.text, Declared(kind, line, terms=ends))
        index = variable(target.text, kind)
        scope.hypotheses.confine(index, first, last)
        scope.spans[index] = first, last
    latex = Typesetter(scope.names).latex
    return rf"{', '.join(map(latex, targets))} = {latex(ends[0])}, \ldots, {latex(ends[1])}"


def _define(text: str, line: int, scope: Scope) -> str:
    formulas, signs = split_relations(text)
    if signs != ["="]:
        raise Mistake("a definition is written `let a = formula`, with one `=`")
    target, body = map(parse, formulas)
    if target.kind in ("name", "entry"):
        known = Declared("let", line, axes=scope.names.axes(target), terms=(body,))
    else:
        known = Declared("let", line, parameters=_parameters(target), terms=(body,))
    if len(set(known.axes)) < len(known.axes):
        raise Mistake(f"the indices of `{target.text}` must differ")
    inside = scope
    for axis in known.axes:
        inside, _ = inside.bind_index(axis, meaning.span(axis, scope))
    for parameter in known.parameters:
        inside = inside.bind(parameter, sp.Dummy(parameter, real=True))
    meaning.value(body, inside)  # so that a mistake is reported here, and not where it is used
    scope.names.declare(target.text, known)
    latex = Typesetter(scope.names).latex
    return f"{latex(target)} = {latex(body)}"


def _parameters(target: Term) -> tuple[str, ...]:
    parameters = tuple(part.text for part in target.parts if part.kind == "name")
    if target.kind != "call" or not 0 < len(set(parameters)) == len(target.parts):
        raise Mistake("expected a name, an entry `a[i]`, or `f(x, y)` with distinct parameters")
    for parameter in parameters:
        check_free(parameter)
    return parameters


def _quantified(text: str, scope: Scope) -> tuple[str, set[str]]:
    """The assumptions without a closing `for all i, k`, and the indices that it names."""
    text, *named = re.split(r",? for (?:all|every|each) ", text, maxsplit=1)
    targets = [parse(name) for names in named for name in split_commas(names)]
    for target in targets:
        if target.kind != "name" or scope.names[target.text].kind not in (*INDICES, "integer"):
            raise Mistake("`for all` is followed by indices, as in `assume x[k] > 0 for all k`")
    return text, {target.text for target in targets}


def _assume(text: str, every: set[str], scope: Scope) -> str:
    formulas, signs = split_relations(text)
    if not signs:
        raise Mistake(f"{quote(text)} is no assumption: it needs `=`, `!=`, `<`, `<=`, `>` or `>=`")
    terms = [parse(formula) for formula in formulas]
    indices: set[sp.Symbol] = set()
    for sign, left, right in zip(signs, terms, terms[1:], strict=False):
        reads: list[Read] = []
        inside = replace(scope, reads=reads)
        relation = meaning.comparison(Term("comparison", sign, (left, right)), inside)
        if every and relation.has(sp.Derivative):
            raise Mistake("`for all` cannot go with a derivative. Write the derivative out")
        universal = set() if relation.has(sp.Derivative) else _universal(reads, every, scope)
        scope.hypotheses.assume(relation, universal)
        indices |= universal
        for one, other in [(left, right), (right, left)] * (sign == "="):
            if one.kind in ("name", "entry", "call") and one.text in scope.names:
                scope.hypotheses.equations.append((one.text, scope.names.variables(other.names())))
    listed = ", ".join(sorted(decorate(index.name) for index in indices))
    latex = Typesetter(scope.names).chain(terms, signs)
    return latex + (rf"\ \text{{for every }} {listed}" if listed else "")


def _universal(reads: list[Read], every: set[str], scope: Scope) -> set[sp.Symbol]:
    """The indices that stand for all their values: those named, and an array's own."""
    free = {s for read in reads for s in read.subscript.free_symbols if not s.is_Dummy}
    own = {read.axis for read in reads if read.axis in map(str, read.subscript.free_symbols)}
    universal = {index for index in free if index.name in every | own}
    for name, axis, subscript in reads:
        # The prover takes an assumption on x[i] to hold for all of x, so i must cover all of x.
        covers = subscript in universal and scope.spans.get(subscript) == meaning.span(axis, scope)
        if subscript.has(*universal) and not covers:
            raise Mistake(f"an assumption on all of `{name}` needs an index just like `{axis}`")
    return universal
