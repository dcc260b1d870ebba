"""What a step may take for granted: what its author states, and what the field leaves unsaid."""

import re
from collections.abc import Iterable, Iterator
from itertools import permutations

import sympy as sp

from lrcheck.symbolic import derivations, sigmoid, softplus
from lrcheck.symbolic.latex.lowering.blocks import general_entry, spelt
from lrcheck.symbolic.latex.lowering.formulas import ONE_HOT
from lrcheck.symbolic.latex.lowering.steps import Hypothesis, Lowered
from lrcheck.symbolic.latex.roles import cues
from lrcheck.symbolic.latex.roles.cases import jacobian_entry
from lrcheck.symbolic.latex.roles.context import Context
from lrcheck.symbolic.latex.roles.statements import Case
from lrcheck.symbolic.latex.syntax import conventions
from lrcheck.symbolic.latex.syntax.nodes import ONE, Index, Node

_FIRST_FEATURE = Node("relation", "=", (Node("name", "x", (), (Index("0"),)), ONE))
_POSITIVE_ANYWAY = (sp.exp, sigmoid, softplus, sp.Abs)


def of_cases(lowered: Lowered, cases: Iterable[Case]) -> list[Hypothesis]:
    found = (_of_relation(lowered, case.relation, stated=True) for case in cases)
    return [hypothesis for hypothesis in found if hypothesis.assumption]


def _of_relation(lowered: Lowered, relation: Node, *, stated: bool) -> Hypothesis:
    assumption = lowered.condition(relation)
    words = re.sub(r"[‹›]|⟨.*?⟩, |\[⟨[^,]*?⟩\]", "", assumption)
    return Hypothesis(words, assumption, stated=stated)


def standing(lowered: Lowered, step: derivations.Step) -> list[Hypothesis]:
    """Those that hold throughout a document, if they hold at all."""
    context = lowered.state.context
    general = [case for case in context.statements.cases if case.is_general]
    found = [*of_cases(lowered, general), _of_relation(lowered, _FIRST_FEATURE, stated=False)]
    found += [
        *_domains(lowered, step),
        *_labels(lowered),
        *_distributions(lowered),
        *_symmetries(lowered),
    ]
    return list({h.words: h for h in found[::-1] if h.assumption or h.kinds}.values())


def _may_be_labels(context: Context) -> frozenset[str]:
    """A t that is said to be positive is a time."""
    bounds = (case for case in context.statements.cases if case.is_general)
    return conventions.LABELS.difference(*(c.subject for c in bounds if c.relation.text == ">"))


def _labels(lowered: Lowered) -> Iterator[Hypothesis]:
    context, block = lowered.state.context, lowered.state.block
    sets = {spelt(name): kind for name, kind in context.usage.sets.items()}
    varying = context.usage.dependents | {n.text for n in context.usage.words.differentiated}
    for name, axes in block.variables.items():
        kind = "binary" if name.endswith(ONE_HOT) else sets.get(name)
        is_label = name in _may_be_labels(context) - varying
        if kind == "signed":
            yield Hypothesis(
                f"{name} is −1 or 1", f"{general_entry(name, axes)}**2 = 1", stated=True
            )
        elif kind == "probability":
            yield Hypothesis(f"0 < {name} < 1", kinds={name: kind}, stated=True)
        elif kind == "binary" or (is_label and context.usage.has_labels):
            yield Hypothesis(f"{name} is 0 or 1", kinds={name: "binary"}, stated=bool(kind))


def _distributions(lowered: Lowered) -> Iterator[Hypothesis]:
    state = lowered.state
    stated = {spelt(name) for name in state.context.statements.distributions}
    usual = conventions.LABELS | conventions.OUTPUTS if state.context.usage.has_classes else ()
    logits = set().union(*state.context.usage.normalisers)
    for name, axes in state.block.variables.items():
        is_stated = name in stated or name.endswith(ONE_HOT)
        summed = [at for at, axis in enumerate(axes) if axis.root.summed][::-1]
        if summed and (is_stated or (name in usual and name not in logits)):
            along = state.reading.choose(f"classes of {name}", summed)
            entries = state.block.variable(name, len(axes))
            for at in reversed(range(len(axes))):
                entries = entries if at == along else entries.entry(at, axes[at].part(f"index{at}"))
            total = state.block.folded(entries).at()
            yield Hypothesis(f"{name} sums to 1", f"{total} = 1", stated=is_stated)


def _symmetries(lowered: Lowered) -> Iterator[Hypothesis]:
    context = lowered.state.context
    for name, axes in lowered.state.block.variables.items():
        is_square = len(axes) == 2 and axes[0].root is axes[1].root
        stated = name in context.statements.symmetric
        said = context.usage.is_symmetric(name, context.link.site.passage)
        usual = name in ("Sigma", "H") if said is None else said and name[0].isupper()
        if is_square and (stated or (usual and name != "X")):
            entries = (
                f"{name}[{axes[0].part(a)}, {axes[0].part(b)}]"
                for a, b in permutations(("index0", "index1"))
            )
            yield Hypothesis(f"{name} is symmetric", " = ".join(entries), stated=stated)


def _domains(lowered: Lowered, step: derivations.Step) -> Iterator[Hypothesis]:
    """A name under a logarithm or a root is positive, and below 1 if 1 minus it is there too."""
    arguments = restricted(step)
    for name in sorted(
        set().union(*map(exposed, arguments)) & lowered.state.block.variables.keys()
    ):
        sums = (part for argument in arguments for part in argument.atoms(sp.Add))
        if any(
            sp.S.One in part.args and name in exposed(part) and part.has(sp.S.NegativeOne)
            for part in sums
        ):
            yield Hypothesis(f"0 < {name} < 1", kinds={name: "probability"})
        elif name not in lowered.state.block.sizes:
            yield Hypothesis(f"{name} > 0", kinds={name: "positive"})


def restricted(step: derivations.Step) -> list[sp.Expr]:
    """What must be positive for the sides to be real."""
    sides = sp.Tuple(step.lhs, step.rhs, *step.given)
    bases = (power.base for power in sides.atoms(sp.Pow) if not power.exp.is_integer)
    return [*(logarithm.args[0] for logarithm in sides.atoms(sp.log)), *bases]


def exposed(expr: sp.Basic) -> set[str]:
    """The names whose sign matters to its sign."""
    if isinstance(expr, sp.Symbol | sp.Indexed):
        return set() if expr.is_Dummy or expr.is_integer else {str(getattr(expr, "base", expr))}
    if (
        isinstance(expr, _POSITIVE_ANYWAY)
        or not (
            expr.is_Add
            or expr.is_Mul
            or expr.is_Pow
            or isinstance(expr, sp.Sum | sp.Product | sp.log)
        )
        or (expr.is_Pow and expr.exp.is_even)
    ):
        return set()
    return set().union(*map(exposed, expr.args[:1] if expr.is_Pow else expr.args))


def other_cases(lowered: Lowered, near: list[Hypothesis]) -> Iterator[tuple[Hypothesis, str]]:
    """Conditions that may be meant in place of the near ones, each with why a proof is in doubt."""
    context = lowered.state.context
    yield from ((case, "") for case in of_cases(lowered, context.cases.following))
    yield from _known_labels(lowered)
    if not context.link.right.node.names and (values := of_cases(lowered, context.cases.values)):
        words, assumptions = (
            ", ".join(texts)
            for texts in zip(*((h.words, h.assumption) for h in values), strict=True)
        )
        yield Hypothesis(words, assumptions, stated=True), ""
    letters = jacobian_entry(context.link)
    for case in of_cases(lowered, context.cases.far):
        yield case, "" if letters else f"it holds only if {case.words} is still meant"
    if letters and not near and lowered.state.block.free.keys() >= set(letters):
        words = context.link.chain[0].site.words
        told = {"!=": cues.OTHER_INDEX.search(words), "=": cues.SAME_INDEX.search(words)}
        for sign in [sign for sign, said in told.items() if said] or told:
            case = Hypothesis(f" {sign} ".join(letters), f"‹{letters[0]}› {sign} ‹{letters[1]}›")
            yield case, "" if told[sign] else _unsaid(case)


def _known_labels(lowered: Lowered) -> Iterator[tuple[Hypothesis, str]]:
    """That a label is one-hot at a class that is named, or is 1 or 0 if it is on the left only."""
    block, context = lowered.state.block, lowered.state.context
    if context.link in context.history.equations:  # A solution is put into it.
        return
    link, words = context.link, context.link.site.words
    gone = block.reached(lowered.left) - block.reached(lowered.right)
    collapsed = _summed(context.reach(link.left.node)) - _summed([link.right.node])
    for name in sorted(_may_be_labels(context) & block.variables.keys()):
        if any(node.kind == "power" and node.parts[0].text == name for node in context.nodes):
            square = f"{general_entry(name, block.variables[name])}**2 = 1"
            yield (case := Hypothesis(f"{name} is −1 or 1", square, {name: "real"})), _unsaid(case)
        if name not in gone and not (name in collapsed and context.usage.has_classes):
            continue
        axes = block.variables[name]
        classes = [k for k, axis in block.free.items() if axes and axis.root is axes[-1].root]
        for letter in (
            sorted(context.letters.intersection(classes))
            if classes and axes[-1].root.summed
            else ()
        ):
            hot = f"kronecker({axes[-1].part(f'index{len(axes) - 1}')}, ‹{letter}›)"
            case = Hypothesis(
                f"{name} is one-hot at {letter}",
                f"{general_entry(name, axes)} = {hot}",
                {name: "real"},
            )
            yield case, "" if cues.TRUE_CLASS.search(words) and name in gone else _unsaid(case)
        for value in "10" * (name in gone):
            case = Hypothesis(f"{name} = {value}", f"{general_entry(name, axes)} = {value}")
            yield case, _unsaid(case)


def _summed(formulas: Iterable[Node]) -> set[str]:
    sums = (each for formula in formulas for each in formula.find("sum"))
    return {n.text for each in sums for n in each.parts[0].find("name") if each.text in n.letters}


def _unsaid(case: Hypothesis) -> str:
    return f"it holds only if {case.words}, which is not said"
