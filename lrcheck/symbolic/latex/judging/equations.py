"""Equations that hold only for some values: conditions, what follows from them, and solutions."""

from dataclasses import replace
from itertools import islice

from lrcheck.symbolic.latex.judging.evidence import inexact, variables
from lrcheck.symbolic.latex.judging.judgements import Judgement, claim, fault, provisos, source
from lrcheck.symbolic.latex.judging.search import Finding, search
from lrcheck.symbolic.latex.judging.solutions import solution
from lrcheck.symbolic.latex.judging.typos import typo, with_typo
from lrcheck.symbolic.latex.judging.witnesses import is_typo
from lrcheck.symbolic.latex.records import Verdict
from lrcheck.symbolic.latex.roles import cues
from lrcheck.symbolic.latex.roles.context import Context
from lrcheck.symbolic.latex.roles.statements import Definition, Link, is_head
from lrcheck.symbolic.latex.syntax import conventions
from lrcheck.symbolic.latex.syntax.nodes import Node, likeliest

ZERO = Node("number", "0")
PREMISES = 2  # of the latest equations, that another may follow from
SOLVABLE = 4  # likewise, that a solution may be put into


def may_be_condition(link: Link) -> bool:
    if _is_zero(link) or link.right.relation == "=!":
        return True
    if link.relation != "=":
        return len(link.chain) == 2
    return link.is_first and not any(link.left.node.find("derivative", "prime"))


def equation(context: Context, found: Finding) -> Judgement:
    """It does not hold for all values. It may follow from an equation, or be a condition."""
    link, history, premises = context.link, context.history, _premises(context)
    if judged := _consequence(context, premises or _stationary(context)):
        history.equations.append(link)
        return judged
    judged = claim(found)
    if context.is_derived and not premises and not _is_zero(link):
        judged = with_typo(context, found, judged)
    if _is_supposed(link, found, judged.verdict, has_premise=bool(premises)):
        judged = Judgement("condition", "it holds only for some values")
    elif premises and judged.verdict != "unread":
        history.unfounded.add(link)
        reason = f"it was not shown to follow from line {premises[0].right.line}"
        judged = Judgement("unknown", reason, judged.trial)
    history.equations += [link] * (link.relation == "=" and judged.verdict != "refuted")
    return judged


def named_solution(context: Context) -> Judgement:
    """`ŵ = …` may solve an equation in w. It defines ŵ in any case."""
    judged = solution(context, _premises(context) or _stationary(context))
    return judged or Judgement("definition", "it names a solution")


def proof_from_equations(context: Context) -> Judgement | None:
    """For a link of a chain, which may use an equation between its names that stands before it."""
    names = context.reached(context.link.left.node, context.link.right.node)
    for premise in _premises(context)[:1]:
        left, right = (side.node.names - {"e"} for side in (premise.left, premise.right))
        if left and right and left | right <= names:
            return _proof(context, [premise])[0]
    return None


def both_zero(context: Context, found: Finding) -> Judgement | None:
    """In a chain that is set to 0 a constant may be dropped. The slope itself keeps its sign."""
    link, slip = context.link, found.trial and found.trial.slip
    zero = next((side for side in link.chain if side.node == ZERO), None)
    if not zero or (link.is_first and slip and slip.kind == "sign"):
        return None
    proof, _ = _proof(context, [Link(link.left, zero, [link.left, zero])])
    return proof and Judgement("unknown", "it holds only because both sides are set to 0")


def _proof(context: Context, premises: list[Link]) -> tuple[Judgement | None, list[Finding]]:
    """From one of them, with what was found under each."""
    under = []
    for premise in premises:
        under.append(follows := search(_with_solutions(context, premise), premise, brief=True))
        if follows.result == "holds" and follows.trial:
            reason = provisos(follows.trial, source(premise))
            return Judgement("proved", reason, follows.trial), under
    return None, under


def _stationary(context: Context) -> list[Link]:
    """That the slope of a loss just before it is 0, which authors often say only in words."""
    link = context.link
    if not link.is_first or link.relation != "=" or context.differentiates:
        return []
    for slope, result in reversed(context.history.results.items()):
        last = result.link
        is_new = link.comes_after(last) and link.left.node != result.value
        if is_new and slope.kind == "derivative" and _may_be_minimised(context, slope):
            zero = replace(last.right, node=ZERO, latex="0")
            return [Link(last.right, zero, [last.right, zero])]
    return []


def _may_be_minimised(context: Context, slope: Node) -> bool:
    """Whether it is a first derivative, of a loss or of what no other name is made from."""
    body, by = slope.parts
    known = (each for kept in context.statements.definitions.values() for each in kept)
    is_used = (
        any(body.text in each.inputs for each in known) and body.text not in conventions.LOSSES
    )
    names = context.reached(context.link.left.node, context.link.right.node) | {context.link.solves}
    return body.kind != "derivative" and not is_used and by.names <= names


def _premises(context: Context) -> list[Link]:
    """The latest equations of its section that share a name with it, the last one first."""
    link, history = context.link, context.history
    recent = (e for e in reversed(history.equations) if e.site.section == link.site.section)
    names = context.names | {link.solves}
    shared = (e for e in recent if context.reached(e.left.node, e.right.node) & names)
    left = link.left.node  # A summary repeats a solution, wherever that stands.
    same = [e for e in history.equations if is_head(left) and e.left.node == left]
    same = [e for e in same if history.verdicts[e.site] == "proved"][-1:]
    premises = dict.fromkeys([*same, *islice(shared, SOLVABLE)])
    return list(premises)[:SOLVABLE] if link.relation == "=" else []


def _consequence(context: Context, premises: list[Link]) -> Judgement | None:
    """A proof from one of them, or a refutation by the first."""
    proved, under = _proof(context, premises[:PREMISES])
    if proved:
        return proved
    solved = solution(context, premises) if context.link.solves else None
    if not premises or (solved and solved.verdict == "proved"):
        return solved
    if context.history.is_spoilt(premises[0]):  # It may follow from what was meant.
        return None
    return _failure_to_follow(context, premises[0], under[0]) or solved


def _is_supposed(link: Link, found: Finding, verdict: Verdict, *, has_premise: bool) -> bool:
    """Whether the author lays it down, and does not claim it."""
    sets_to_zero = _is_zero(link) and _has_derivative(link)
    if sets_to_zero or link.right.relation == "=!":
        return True
    if not link.site.display and found.result == "fails" and verdict != "refuted":
        return True
    words = link.site.lead if verdict == "refuted" else link.site.words
    return not has_premise and bool(cues.SUPPOSES.search(words))


def _is_zero(link: Link) -> bool:
    return ZERO in (link.left.node, link.right.node)


def _has_derivative(link: Link) -> bool:
    return any(any(side.node.find("derivative", "prime")) for side in link.chain)


def _failure_to_follow(context: Context, premise: Link, found: Finding) -> Judgement | None:
    """A refutation, if a small edit makes it follow from an equation in the same variables."""
    if found.result != "fails" or not found.trial or inexact(found.trial):
        return None
    link = context.link
    lowered = found.trial.lowered
    if not set.union(*variables(lowered)) <= lowered.state.block.reached(lowered.premise):
        return None
    # Of an equation between vectors only one entry is assumed, so a counterexample is not enough.
    # A second condition often differs from the first by a factor: Σe = 0 and Σxe = 0.
    is_next = link.comes_after(premise)
    may_be_second = not is_next or all(map(_is_zero, (link, premise)))
    slip = found.trial.slip
    if (
        slip
        and slip.kind not in ("name", "hypothesis")
        and (not may_be_second or is_typo(found.trial))
    ):
        reason = f"it does not follow from {source(premise)}. {fault(found.trial)}"
        return Judgement("refuted", reason, found.trial)
    mended = typo(lowered.state.context, found, premise, only_ranges=may_be_second)
    if mended and mended.verdict == "refuted":
        return mended._replace(reason=f"it does not follow from {source(premise)}. {mended.reason}")
    return None


def _with_solutions(context: Context, premise: Link) -> Context:
    """With each unknown that the step has eliminated from the premise replaced by its solution."""
    link, history = context.link, context.history
    gone = context.reached(premise.left.node, premise.right.node) - context.names
    solutions = {
        head.text: [Definition(head, each.right.node, each.site, each.right.line)]
        for each in history.equations
        if each is not premise and (head := likeliest(each.left.node)).kind == "name"
        if head.text in gone and head.text not in each.right.node.names
    }
    history = replace(history, redefinitions=history.redefinitions | solutions)
    return Context(link, context.statements, context.usage, history)
