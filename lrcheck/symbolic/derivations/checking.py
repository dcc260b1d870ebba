"""Hands a step to the prover, and puts its answer into words."""

import re
from collections import Counter
from collections.abc import Iterable
from functools import lru_cache

import sympy as sp

from lrcheck.symbolic import Proof, Verdict, prove
from lrcheck.symbolic.derivations.records import Outcome, Step

_NO_WITNESS = "No values were found that meet all the assumptions. They may contradict each other."


def check(step: Step) -> Outcome:
    """Proves or refutes one step, or says why it can do neither."""
    proof = prove(step.lhs, step.rhs, relation=step.relation, given=step.given)
    if proof.verdict == Verdict.REFUTED:
        return Outcome(step, proof.verdict, _refutation(proof))
    if proof.verdict == Verdict.UNKNOWN:
        return Outcome(step, proof.verdict, proof.reason)
    if not _can_hold((*step.given, *proof.conditions)):
        return Outcome(step, Verdict.UNKNOWN, _NO_WITNESS)
    conditions = tuple(map(_words, proof.conditions))
    explanation = f"Provided that {' and '.join(conditions)}." if conditions else ""
    return Outcome(step, proof.verdict, explanation, conditions)


def summary(outcomes: Iterable[Outcome]) -> str:
    """One sentence on how many steps are proved."""
    outcomes = list(outcomes)
    counts = Counter(outcome.verdict for outcome in outcomes)
    total, proved = len(outcomes), counts.pop(Verdict.PROVED, 0)
    if counts:
        others = ", ".join(f"{count} {verdict}" for verdict, count in sorted(counts.items()))
        text = f"Proved {proved} of {total} step{'s' * (total != 1)}: {others}"
    else:
        text = "The one step is proved" if total == 1 else f"All {total} steps are proved"
    if conditional := sum(bool(outcome.conditions) for outcome in outcomes):
        text += f"; {conditional} only under a side condition"
    return text + "."


@lru_cache(maxsize=256)
def _can_hold(hypotheses: tuple[sp.Basic, ...]) -> bool:
    """Anything follows from a contradiction. A counterexample to 0 = 1 shows that there is none."""
    return not hypotheses or prove(sp.S.Zero, sp.S.One, given=hypotheses).verdict == Verdict.REFUTED


def _refutation(proof: Proof) -> str:
    point = sorted(f"{_words(k)} = {v}" for k, v in (proof.counterexample or {}).items())
    lines = [f"At {', '.join(point)}:"] if point else []
    if proof.values is None:
        return "\n".join([*lines, proof.reason])
    left, right = proof.values
    return "\n".join([*lines, f"the left side is {left},", f"the right side is {right}."])


def _words(formula: sp.Basic) -> str:
    """A formula in the syntax of the format."""
    if formula.is_Relational:
        sign = "=" if formula.rel_op == "==" else formula.rel_op
        return f"{_words(formula.lhs)} {sign} {_words(formula.rhs)}"
    return re.sub(r"\b_(?=[A-Za-z])", "", str(formula))  # sympy marks bound names with `_`.
