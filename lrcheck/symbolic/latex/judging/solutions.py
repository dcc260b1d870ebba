"""Checks `name = …` by putting it into the equations before it."""

from dataclasses import replace
from functools import partial

from lrcheck.symbolic.latex.judging.evidence import inexact
from lrcheck.symbolic.latex.judging.judgements import Judgement, provisos, source, values
from lrcheck.symbolic.latex.judging.search import Finding, search
from lrcheck.symbolic.latex.judging.typos import wrong_solution
from lrcheck.symbolic.latex.roles.context import Context
from lrcheck.symbolic.latex.roles.statements import Definition, Link
from lrcheck.symbolic.latex.syntax import conventions
from lrcheck.symbolic.latex.syntax.nodes import likeliest


def solution(context: Context, premises: list[Link]) -> Judgement | None:
    """None if no equation is in its unknown, or if it may solve another that is not known."""
    given = context.reached(context.link.right.node)
    unknown = {context.link.solves} - given
    own = [each for each in premises if unknown & context.reached(each.left.node, each.right.node)]
    findings = list[Finding]()
    for premise in own:
        findings.append(found := search(_solved(context, premise), brief=bool(findings)))
        if found.result == "holds" and found.trial:
            reason = f"it solves {source(premise)}. {provisos(found.trial)}"
            return Judgement("proved", reason.strip(), found.trial)
    if not own or own[0] in context.history.unfounded:
        return None
    premise, trial = own[0], findings[0].trial
    if trial and inexact(trial):
        return None
    reason = f"it does not solve {source(premise)}."
    if typo := wrong_solution(context, findings[0], partial(_solved, premise=premise)):
        return Judgement("refuted", f"{reason} {typo}", trial, is_witnessed=True)
    fails = all(found.result == "fails" for found in findings)
    if trial and fails and context.link.comes_after(premise) and _is_alone(context, own):
        return Judgement("refuted", f"{reason} {values(trial)}", trial)
    return None


def _is_alone(context: Context, premises: list[Link]) -> bool:
    """Whether there is no second unknown, for which it may need a second equation."""
    given = context.reached(context.link.right.node)
    names = context.reached(premises[0].left.node, premises[0].right.node)
    others = names - {context.link.solves, "e"} - given - context.statements.definitions.keys()
    unknowns = {by.text for by in context.usage.words.differentiated} | conventions.PARAMETERS
    return others <= conventions.SIZES | conventions.DATA and not (
        given & unknowns and premises[1:]
    )


def _solved(context: Context, premise: Link) -> Context:
    """The premise, with the unknown defined by the step."""
    link, name = context.link, context.link.solves
    unknown = replace(likeliest(link.left.node), text=name, bold=False)
    site = replace(premise.site, order=premise.site.order - 1)
    value = {name: [Definition(unknown, link.right.node, site, link.right.line)]}
    history = replace(context.history, redefinitions=context.history.redefinitions | value)
    return Context(premise, context.statements, context.usage, history)
