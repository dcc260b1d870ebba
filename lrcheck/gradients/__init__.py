"""The finite-difference checker. docs/checker.md explains the method.

In the order that data flows:

    scalars, products, matrices   the public checks
    question, outputs             the user's arguments -> a Problem
    trees, layout, vectors        nested arrays <-> flat vectors
    calls, bounds, problem        guarded calls of the user's code
    survey, directions            which lines to measure along
    lines, readings, ladder       one line -> its slope, with an error
    evidence, accusation          a contradiction -> confirmed wrong entries
    defence, noise, tour          what else could explain them
    verdict                       surveys -> match, mismatch or inconclusive
    explanation, causes, repairs  a mismatch -> where, and why
"""

from lrcheck.gradients.matrices import check_hessian, check_jacobian
from lrcheck.gradients.products import check_jvp, check_vjp
from lrcheck.gradients.report import Entry, Inconclusive, Mismatch, Report, Verdict
from lrcheck.gradients.scalars import NumericalGradient, check_gradient, numerical_gradient

__all__ = [
    "Entry",
    "Inconclusive",
    "Mismatch",
    "NumericalGradient",
    "Report",
    "Verdict",
    "check_gradient",
    "check_hessian",
    "check_jacobian",
    "check_jvp",
    "check_vjp",
    "numerical_gradient",
]
