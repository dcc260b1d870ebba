"""The cost is convex."""

import numpy as np

from lrcheck.properties.facts import below_chord
from lrcheck.properties.logistic.running import holds_for
from lrcheck.properties.logistic.subject import (
    TOLERANCE,
    Subject,
    Violated,
    at,
    brief,
    feature_sizes,
    parameters,
)
from lrcheck.strategies import Problem

_STEP = 1e-2  # in z. Differences of the gradient then miss the Hessian by less than its square.
_FAR_ENDS = (1 / 2, -1)  # multiples of θ: a short chord and a long one, whose logits stay ordinary


@holds_for("cost", every=2)
def cost_lies_below_chords(subject: Subject, problem: Problem) -> None:
    """J((p + q)/2) ≤ (J(p) + J(q))/2."""
    scale = 2 * float(subject.allowed("cost", problem)[0]) / TOLERANCE
    for far in _FAR_ENDS:
        ends = (at(problem, factor * parameters(problem)) for factor in (1, (1 + far) / 2, far))
        left, middle, right = (float(subject.value("cost", end)[0]) for end in ends)
        if not below_chord(left, middle, right, scale=scale, rtol=TOLERANCE):
            what = f"halfway from θ to {far:g}·θ, the cost"
            raise Violated("cost", what, middle, f"at most {brief((left + right) / 2)}", problem)


@holds_for("cost+gradient", every=2)
def cost_lies_above_tangents(subject: Subject, problem: Problem) -> None:
    """J(q) ≥ J(p) + ∇J(p)·(q − p)."""
    theta = parameters(problem)
    for far in _FAR_ENDS:
        move = (far - 1) * theta
        tangent = subject.value("cost", problem)[0] + subject.value("gradient", problem) @ move
        cost = subject.value("cost", at(problem, far * theta))[0]
        slack = 2 * subject.allowed("cost", problem)[0]
        if not cost >= tangent - slack - subject.allowed("gradient", problem) @ abs(move):
            what = f"at {far:g}·θ, the cost"
            raise Violated("cost", what, cost, f"at least {brief(tangent)}", problem)


@holds_for("hessian", "gradient", every=8)
def hessian_has_no_negative_eigenvalue(subject: Subject, problem: Problem) -> None:
    """vᵀHv ≥ 0, for the code's Hessian or else for differences of its gradient."""
    sizes = feature_sizes(problem)
    sizes[sizes == 0] = 1
    if name := "hessian" * ("hessian" in subject.parts):
        hessian, slack = np.array(subject.call(name, *problem), dtype=float), TOLERANCE
    else:
        name, theta, steps = "gradient", parameters(problem), np.diag(_STEP / sizes)
        ends = [
            [subject.value(name, at(problem, theta + s * step)) for step in steps] for s in (1, -1)
        ]
        hessian = np.subtract(ends[0], ends[1]) / (2 * steps.sum(axis=1, keepdims=True))
        slack = _STEP**2 + (subject.allowed(name, problem) / sizes).max() / _STEP
    scaled = (hessian + hessian.T) / 2 / np.outer(sizes, sizes)
    least = np.linalg.eigvalsh(scaled)[0] if np.isfinite(scaled).all() else np.nan
    if not least >= -len(sizes) * (slack + TOLERANCE * abs(scaled).max()):
        raise Violated(
            name, "the least eigenvalue of the scaled Hessian", least, "0 or more", problem
        )
