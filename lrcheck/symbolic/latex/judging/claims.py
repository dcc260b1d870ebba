"""Judges one step, as an identity, as a restated definition or as an equation."""

from dataclasses import replace

from lrcheck.symbolic.latex.judging import equations, witnesses
from lrcheck.symbolic.latex.judging.evidence import variables
from lrcheck.symbolic.latex.judging.judgements import Judgement, claim, provisos
from lrcheck.symbolic.latex.judging.search import Finding, search
from lrcheck.symbolic.latex.judging.typos import typo
from lrcheck.symbolic.latex.roles import cues
from lrcheck.symbolic.latex.roles.context import Context
from lrcheck.symbolic.latex.roles.history import History, key
from lrcheck.symbolic.latex.roles.statements import is_chain_rule
from lrcheck.symbolic.latex.syntax.nodes import NOTHING, likeliest


def judge(context: Context) -> Judgement:
    link = context.link
    if problem := link.right.problem or link.left.problem:
        return Judgement("unread", problem)
    if link.relation == "≈":
        return Judgement("unread", "an approximation cannot be checked")
    if link.solves not in ("", likeliest(link.left.node).text):
        return equations.named_solution(context)
    found = search(context, brief=equations.ZERO in (link.left.node, link.right.node))
    if found.result == "holds" and found.trial:
        return Judgement("proved", provisos(found.trial), found.trial)
    if found.result != "unread" and _undoes(context):
        reason = f"it differs from line {link.left.line}, but equals what came before that"
        return Judgement("unknown", reason, undoes=True)
    if found.result == "misfits":
        return Judgement("refuted", found.reason, found.trial, is_witnessed=True)
    if link.restates and not ("=>" in link.site.lead and context.history.equations):
        return _restatement(context, found)
    if equations.may_be_condition(link):
        return equations.equation(context, found)
    return _identity(context, found)


def _undoes(context: Context) -> bool:
    """Whether the formula before is the only one that differs, so that it is blamed once."""
    link = context.link
    before = context.history.verdicts.get(link.left)
    if before not in ("refuted", "unknown") or link.relation != "=":
        return False
    earlier = link.chain[link.chain.index(link.left) - 1]
    return search(context.at(replace(link, left=earlier))).result == "holds"


def _identity(context: Context, found: Finding) -> Judgement:
    """It is meant to hold for all values, and was not proved."""
    judgement = claim(found, _variant(context))
    if judgement.verdict != "refuted":
        return (
            typo(context, found)
            or _as_chain_rule(context, found)
            or _as_continued(context)
            or judgement
        )
    if judgement.trial and not judgement.rival and witnesses.is_mended(judgement.trial):
        return judgement
    return typo(context, found) or judgement


def _variant(context: Context) -> str:
    """Why a second result for a derivative may be about another function of that name."""
    link = context.link
    earlier = context.history.worked_out.get(key(link.left.node)) if link.is_first else None
    if earlier and (
        earlier.site.section != link.site.section or cues.VARIES.search(link.site.words)
    ):
        return f"words may have changed a definition since line {earlier.line}"
    return ""


def _as_chain_rule(context: Context, found: Finding) -> Judgement | None:
    """A chain rule needs no definitions, so it is checked where they cannot be used."""
    link = context.link
    if not is_chain_rule(link) or (found.trial and not found.trial.lowered.state.learnt.opaque):
        return None
    bare = Context(link, replace(context.statements, definitions={}), context.usage, History())
    found = search(bare, brief=True)
    if found.result == "holds" and found.trial:  # Where its chain ends is carried on.
        context.history.unproved.setdefault(link.chain[0], (link.right.line, False))
        return Judgement("proved", provisos(found.trial), found.trial)
    return typo(bare, found)


def _as_continued(context: Context) -> Judgement | None:
    """A slip between two lines that repeat a left side which cannot be worked out."""
    link, last = context.link, context.history.last
    if not last or not link.is_first or link.relation != "=" or last.relation != "=":
        return None
    repeats = key(last.chain[0].node) == key(link.left.node) and last.right.node != NOTHING
    is_near = last.site.section == link.site.section and link.site.order - last.site.order <= 3
    cases = context.cases, context.at(last).cases
    if not repeats or not is_near or any(each.near or each.following for each in cases):
        return None
    step = replace(link, left=last.right, chain=[*last.chain, *link.chain[1:]])
    judgement = claim(search(context.at(step), brief=True))
    if judgement.verdict == "refuted" and judgement.trial and witnesses.is_typo(judgement.trial):
        reason = f"it does not follow from line {last.right.line}. {judgement.reason}"
        return judgement._replace(reason=reason)
    return None


def _restatement(context: Context, found: Finding) -> Judgement:
    """A name that has a definition is equated to something else. It may be a new definition."""
    link, earlier = context.link, context.link.restates
    assert earlier is not None
    redefined = Judgement("definition", f"it gives `{earlier.head.text}` a new meaning")
    if found.result != "fails" or not found.trial:
        same = context.reached(link.right.node) <= context.reached(link.left.node)
        return claim(found) if same else redefined
    left, right = variables(found.trial)
    follows = cues.FOLLOWS.search(link.site.words) or link.site.passage == earlier.site.passage
    if right - left or (left != right and not follows):
        return redefined
    slip = found.trial.slip  # A new definition often has another sign or scale as a whole.
    is_near = (link.site.display and link.site.section == earlier.site.section) or slip
    head = likeliest(link.left.node)
    is_alike = len(earlier.head.indices) == len(head.indices)
    if slip and slip.kind in ("sign", "index") and witnesses.is_mended(found.trial):
        flipped = slip.right.count("+") != found.trial.outcome.step.right.count("+")
        follows = follows or flipped or slip.kind == "index"
    if follows and is_near and is_alike and link.right.node.letters <= head.letters:
        return claim(found)
    reason = f"it differs from line {earlier.line}: a new definition, or else a slip"
    return Judgement("unknown", reason, found.trial)
