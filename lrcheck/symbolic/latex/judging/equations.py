"""Equations that hold only for some values: conditions, what follows from them, and solutions."""

from dataclasses import replace
from itertools import islice

from lrcheck.symbolic.latex.judging.judgements import Judgement, claim, fault, provisos, values
from lrcheck.symbolic.latex.judging.search import Finding, search
from lrcheck.symbolic.latex.judging.typos import typo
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
NEXT = 2  # formulas on from an equation, at most, for one that comes straight after it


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
    is_open = judged.verdict != "refuted" or judged.needs_witness
    if context.is_derived and not premises and not _is_zero(link) and is_open:
        judged = typo(context, found) or judged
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
    judged = _solution(context, _premises(context) or _stationary(context))
    return judged or Judgement("definition", "it names a solution")


def _stationary(context: Context) -> list[Link]:
    """That the derivative just before it is 0, which authors often say only in words."""
    link = context.link
    for filed, result in reversed(context.history.results.items()):
        last = result.link
        is_next = link.site.order - last.site.order <= NEXT and link.relation == "="
        is_new = link.is_first and link.left.node != result.value and not context.differentiates
        if filed.kind in ("derivative", "prime") and is_next and is_new:
            zero = replace(last.right, node=ZERO, latex="0")
            return [Link(last.right, zero, [last.right, zero])]
    return []


def _source(premise: Link) -> str:
    """How an explanation names it."""
    return f"line {premise.right.line}" + " set to 0" * (premise.left.site is premise.site)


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
    link, under = context.link, []
    for premise in premises[:PREMISES]:
        under.append(follows := search(_with_solutions(context, premise), premise, brief=True))
        if follows.result == "holds" and follows.trial:
            return Judgement("proved", provisos(follows.trial, _source(premise)), follows.trial)
    solved = _solution(context, premises) if link.solves else None
    if not premises or (solved and solved.verdict == "proved"):
        return solved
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
    if found.result != "fails" or not found.trial:
        return None
    link = context.link
    lowered, block = found.trial.lowered, found.trial.lowered.state.block
    if not block.reached(f"{lowered.left} {lowered.right}") <= block.reached(lowered.premise):
        return None
    # Of an equation between vectors only one entry is assumed, so a counterexample is not enough.
    # A second condition often differs from the first by a factor: Σe = 0 and Σxe = 0.
    is_next = link.site.order - premise.site.order <= NEXT
    may_be_second = not is_next or all(map(_is_zero, (link, premise)))
    slip = found.trial.slip
    if (
        slip
        and slip.kind not in ("name", "hypothesis")
        and (not may_be_second or is_typo(found.trial))
    ):
        reason = f"it does not follow from {_source(premise)}. {fault(found.trial)}"
        return Judgement("refuted", reason, found.trial)
    mended = None if may_be_second else typo(found.trial.lowered.state.context, found, premise)
    if mended and mended.verdict == "refuted":
        return mended._replace(
            reason=f"it does not follow from {_source(premise)}. {mended.reason}"
        )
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


def _solution(context: Context, premises: list[Link]) -> Judgement | None:
    """Whether `name = …` solves one of the equations, by putting it in."""
    link, name = context.link, context.link.solves
    given = context.reached(link.right.node)
    own = [e for e in premises if name in context.reached(e.left.node, e.right.node) - given]
    findings = []
    for premise in own:
        findings.append(found := search(_solved(context, premise), brief=bool(findings)))
        if found.result == "holds" and found.trial:
            reason = f"it solves {_source(premise)}. {provisos(found.trial)}"
            return Judgement("proved", reason.strip(), found.trial)
    if not own or any(found.result != "fails" for found in findings):
        return None
    # With a second unknown it may solve another equation, or need both.
    premise, trial = own[0], findings[0].trial
    names = context.reached(premise.left.node, premise.right.node)
    others = names - {name, "e"} - given - context.statements.definitions.keys()
    unknowns = {by.text for by in context.usage.words.differentiated} | conventions.PARAMETERS
    is_alone = others <= conventions.SIZES | conventions.DATA and not (given & unknowns and own[1:])
    is_next = link.site.order - premise.site.order <= NEXT
    if trial and is_alone and is_next and premise not in context.history.unfounded:
        reason = f"it does not solve {_source(premise)}. {values(trial)}"
        return Judgement("refuted", reason, trial)
    return None


def _solved(context: Context, premise: Link) -> Context:
    """The premise, with the unknown defined by the step."""
    link, name = context.link, context.link.solves
    unknown = replace(likeliest(link.left.node), text=name, bold=False)
    site = replace(premise.site, order=premise.site.order - 1)
    value = {name: [Definition(unknown, link.right.node, site, link.right.line)]}
    history = replace(context.history, redefinitions=context.history.redefinitions | value)
    return Context(premise, context.statements, context.usage, history)
