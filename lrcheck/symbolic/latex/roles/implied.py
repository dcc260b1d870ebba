"""Definitions that a document implies without stating them."""

import re
from collections.abc import Collection, Iterable
from dataclasses import replace

from lrcheck.symbolic.latex.roles.chains import Site
from lrcheck.symbolic.latex.roles.statements import Definition, Statements
from lrcheck.symbolic.latex.roles.usage import Usage
from lrcheck.symbolic.latex.syntax import conventions
from lrcheck.symbolic.latex.syntax.nodes import NOTHING, Index, Node
from lrcheck.symbolic.latex.syntax.scripts import LAYER

_LAYER = re.compile(rf"{LAYER}([a-zA-Z]*)([-+]?\d*)$")


def mean(name: str, of: str, usage: Usage) -> Definition | None:
    """That x̄ is the mean of the x_i."""
    if of == name or not any(usage.patterns.get(of, ())):
        return None
    index = Index("i_", usage.has_examples(of))
    values = Node("vector", index.text, (Node("name", of, (), (index,)), *[NOTHING] * 3))
    body = Node("function", "mean", (values,))
    return Definition(Node("name", name), body, Site(), 0, assumed=f"{name} is the mean of {of}")


def denominator(name: str, usage: Usage) -> Definition | None:
    """That a Σ which stands alone is the sum in the softmax."""
    if name != "Sigma" or len(usage.normalisers) != 1:
        return None
    assumed = "Σ is the denominator of the softmax"
    (body,) = usage.normalisers.values()
    return Definition(Node("name", name), body, Site(), 0, assumed=assumed)


def density(name: str, statements: Statements, site: Site) -> Definition | None:
    """That a plain p is the p(x | θ) that was last defined."""
    known = [
        definition
        for other, definitions in statements.definitions.items()
        if name in conventions.PROBABILITIES and other.startswith(f"{name}_")
        for definition in definitions
        if definition.head.parts and definition.site.order < site.order
    ]
    last = max(known, key=lambda definition: definition.site.order, default=None)
    if not last or name in statements.reach(last.inputs) or not last.site.display:
        return None
    assumed = f"{name} is as in line {last.line}"
    return Definition(Node("name", name), last.head, last.site, last.line, assumed=assumed)


def hypothesis(name: str, step: Iterable[Node], usage: Usage) -> Definition | None:
    """That the h_θ(x) which a step differentiates by θ is the linear or the logistic model."""
    by = {node.parts[1].text for node in step if node.kind == "derivative"} & conventions.WEIGHTS
    weights = [each for each in by if (name, each) in usage.words.called]
    if name != "h" or not weights or usage.has_classes:
        return None
    x, row = Node("name", "x"), Node("transpose", "", (Node("name", weights[0]),))
    body, words = Node("mul", "  ", (row, x)), f"{weights[0]}·x"
    if usage.has_labels:
        body, words = Node("function", "sigmoid", (body,)), f"sigmoid({words})"
    return Definition(Node("call", name, (x,)), body, Site(), 0, assumed=f"h(x) is {words}")


def entries(name: str, statements: Statements, usage: Usage) -> Definition | None:
    """That the a_i are the entries of A, if only A is defined, and by matrices."""
    capital = name[:1].upper() + name[1:]
    known = statements.definitions.get(capital) if capital != name else None
    if not known or known[-1].head.parts or known[-1].problem or not any(usage.patterns[name]):
        return None
    inputs = statements.reach(known[-1].inputs)
    if name in inputs or not any(map(usage.is_matrix, inputs)):
        return None
    return replace(known[-1], head=Node("name", name, bold=True), body=Node("name", capital))


def layer(
    name: str, statements: Statements, named: Collection[str], usage: Usage
) -> Definition | None:
    """z^{[l+1]} from the definition of z^{[l]}, for the layers of the names in a step."""
    wanted = _LAYER.search(name)
    if not wanted or not any(other.endswith(wanted[0]) for other in named):
        return None
    for other, (*_, latest) in statements.definitions.items():
        general = _LAYER.search(other)
        if (
            general
            and general[1] in usage.words.layers - {"L"}
            and _LAYER.sub("", other) == _LAYER.sub("", name)
        ):
            head, body = (_shifted(node, general, wanted) for node in (latest.head, latest.body))
            return replace(latest, head=head, body=body)
    return None


def _shifted(node: Node, general: re.Match[str], wanted: re.Match[str]) -> Node:
    shift = int(wanted[2] or 0) - int(general[2] or 0)

    def move(found: re.Match[str]) -> str:
        if found[1] != general[1]:
            return found[0]
        offset = int(found[2] or 0) + shift
        return LAYER + (wanted[1] + (f"{offset:+}" if offset else "") if wanted[1] else str(offset))

    parts = tuple(_shifted(part, general, wanted) for part in node.parts)
    return replace(node, text=_LAYER.sub(move, node.text), parts=parts)
