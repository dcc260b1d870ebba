"""What each kind of part is due to give, and how far it may be off."""

import functools
from contextlib import suppress
from dataclasses import replace

import numpy as np

from lrcheck.conventions.outputs import brief
from lrcheck.families import Array, Problem, Regulariser
from lrcheck.families.problems import probe
from lrcheck.recognition.readings import ERRORS, Flaw, Part

TOLERANCE = 1e-6  # of the terms summed: admits float32 arithmetic, and no fault that we know of
MOST_EPSILON = 2e-3  # a larger ε changes the loss of ordinary examples, and that is a wrong loss
_LARGEST_STEP = 1e-3  # of finite differences, whose error is the step times the curvature
_EDGES = (5, 8)  # scores at which an ε already shows, and rounding does not yet
_HUGE = 800
_LEAST_SIZE = 1e-100  # of a feature, so that the product of two does not underflow
_TIE = 5e-5  # scores this near each other may predict either class
_NAMES = {"hessian": "Hessian", "predict": "prediction", "probabilities": "predicted mean"}


def due(part: Part, problem: Problem) -> Array:
    """The value of a right part, with its penalty, as a mean over the examples."""
    family, z = part.family, problem.z
    if part.kind == "predict":
        assert family.labels
        return family.labels(z) * 1.0
    if part.kind == "hessian":
        weights = part.weights(problem.m) if part.weights else np.ones(problem.m)
        return family.hessian(problem, weights) + part.penalty.hessian(problem)
    if not part.is_main:
        return family.means(z)
    weights = (part.weights(problem.m) if part.weights else np.ones(problem.m)) / problem.m
    if part.kind == "cost":
        return np.array(weights @ family.losses(z, problem.Y) + part.penalty.cost(problem))
    slopes = weights[:, None] * family.slopes(z, problem.Y)
    return problem.design.T @ slopes + part.penalty.gradient(problem)


def value(part: Part, problem: Problem) -> Array:
    """What the user's part gives, in the terms of `due`."""
    scale, offset = part.scale(problem.m), np.zeros(())
    if part.kind == "cost" and part.family.drops_a_term:
        zero = problem.at(0 * problem.theta)
        offset = due(part, zero) - part.evaluate(zero, None) / scale
    return part.evaluate(problem, None) / scale + offset


def allowed(part: Part, problem: Problem, least_epsilon: float = 0) -> Array:
    """How far each entry may be off."""
    z = abs(problem.z)
    terms = 1 + np.mean(abs(part.family.means(problem.z)) + abs(problem.Y))
    if part.kind == "predict":
        tops = np.sort(np.c_[problem.z, np.zeros(problem.m)] if z.shape[1] == 1 else problem.z)
        return np.where(tops[:, -1] - tops[:, -2] < _TIE, np.inf, 0)
    share = TOLERANCE * terms * (1 + (z.mean() + terms) * (part.kind == "cost"))
    if part.family.extremes and z.max() < 2 * max(_EDGES):
        spread = z.max(axis=1) if problem.classes == 1 else np.ptp(problem.z, axis=1)
        share += 4 * max(epsilon(part), least_epsilon) * np.mean(problem.classes + np.exp(spread))
    sizes = np.maximum(abs(problem.design).max(axis=0), _LEAST_SIZE)
    sizes = np.repeat(sizes[:, None], problem.classes, axis=1)
    shaped = {"gradient": sizes, "hessian": np.outer(sizes, sizes)}.get(part.kind, 1)
    truncation = _LARGEST_STEP * terms * (1 + shaped**2) * part.is_estimate
    return 2 * share * shaped + truncation + TOLERANCE * abs(due(part, problem))  # type: ignore[no-any-return]


def require(
    part: Part,
    got: Array,
    expected: Array,
    problem: Problem,
    what: str = "",
    *,
    slack: float = 1,
    like: Part | None = None,
) -> None:
    """Raise a `Flaw` unless the two agree. NaN does not. They may be values of `like`."""
    error = abs(got - expected) if np.shape(got) == np.shape(expected) else np.nan
    if np.all(error <= 1e-9 * abs(expected)):
        return
    leeway, part = slack * allowed(like or part, problem, epsilon(part)), like or part
    if not np.all(error <= leeway):
        scale = part.scale(problem.m)
        what = what or f"the {_NAMES.get(part.kind, part.kind)}"
        flaw = Flaw.of_values(what, got * scale, expected * scale, problem)
        if part.kind == "gradient" and np.shape(got) == problem.theta.shape:
            flaw.got, flaw.due = (_as_slopes(part, values * scale) for values in (got, expected))
        raise flaw


def _as_slopes(part: Part, gradient: Array) -> str:
    has_bias = (
        part.pose(one_example(1, True, part.classes).at(np.ones((2, part.classes)))).theta[0].any()
    )
    return f"dw = {brief(gradient[1:])}" + f", db = {brief(gradient[0])}" * bool(has_bias)


def matches_oracle(part: Part, problem: Problem) -> None:
    require(part, value(part, problem), due(part, problem), problem)


@functools.lru_cache(maxsize=64)
def epsilon(part: Part) -> float:
    """The ε of code that caps its loss, as log(a + ε) and clipping do.

    Such code errs by about ε·e^|z| everywhere. It is fragile, and the property of large logits
    says so; this lets the other properties look past that error, for any other.
    """

    def error(z: float) -> Array:
        problem = part.pose(one_example(z, z < 0, part.classes))
        problem = replace(problem, X=problem.X * abs(z), theta=problem.theta / abs(z))
        size = abs(z) if part.kind in ("gradient", "hessian") else 1
        difference: Array = value(part, problem) - due(part, problem)
        return difference / size

    with suppress(*ERRORS):
        with suppress(ArithmeticError, ValueError):
            if abs(error(_HUGE)).max() + abs(error(-_HUGE)).max() < TOLERANCE * _HUGE:
                return 0.0
        near, far = _EDGES  # an error that does not grow between them is no ε's
        growth = max(abs(error(sign * far) - error(sign * near)).max() for sign in (1, -1))
        found = float(growth / (np.exp(far) - np.exp(near)))
        largest = max(abs(error(sign * near)).max() for sign in (1, -1)) / np.exp(near)
        return found if largest < 2 * MOST_EPSILON else 0.0
    return 0.0


@functools.lru_cache(maxsize=64)
def needs_every_class(part: Part) -> bool:
    """Whether it counts the classes in its labels, and so is wrong where the last is missing."""
    if part.classes == 1 or not part.is_main:
        return False
    whole = part.pose(probe(0, classes=part.classes))
    with suppress(*ERRORS):
        matches_oracle(part, whole.rows(whole.Y[:, -1] == 0))
        return False
    with suppress(*ERRORS):
        matches_oracle(part, whole)
        return whole.m > 1
    return False


def one_example(z: float, label: bool, classes: int = 1) -> Problem:
    """With several classes, the first has the score z and the others 0."""
    theta = np.zeros((2, classes))
    theta[1, 0] = z
    Y = np.array([[float(label)]]) if classes == 1 else np.eye(classes)[[0 if label else 1]]
    return Problem(theta, np.ones((1, 1)), Y)


def _is_exact(part: Part, problem: Problem) -> bool:
    expected = due(part, problem)
    return bool(np.all(abs(value(part, problem) - expected) <= 1e-12 * (1 + abs(expected))))


def measured_penalty(part: Part, problem: Problem) -> Regulariser:
    """The penalty that explains the most of what a cost, gradient or Hessian gives at X = 0.

    It is never negative, and grows with m no faster than the loss's sum. So whatever else the code
    adds is left over, and shows as a mismatch.
    """
    bare = replace(part, penalty=Regulariser())
    w = np.vstack([0 * problem.theta[:1], problem.theta[1:]])

    def strengths(m: int) -> Array:
        blank = part.pose(
            Problem(w, np.zeros((m, problem.n)), np.resize(problem.Y, (m, part.classes)))
        )
        points = [blank.at(k * w) for k in (0, 1, -3)]
        extra = [np.ravel(value(bare, p) - due(bare, p)) for p in points]
        units = Regulariser(l2=1, power=1), Regulariser(l1=1, power=1)
        terms = [np.ravel([getattr(unit, part.kind)(p) for p in points[1:]]) for unit in units]
        start = extra[0] * (part.kind != "hessian")  # whose penalty is the same at every θ
        left = np.nan_to_num(np.ravel(extra[1:] - start), posinf=0, neginf=0)
        found: Array = np.linalg.lstsq(np.transpose(terms), left)[0]
        return np.where(found > 1e-9 + TOLERANCE * abs(found).sum(), found, 0)

    if _is_exact(bare, problem) or not (few := strengths(problem.m)).any():
        return Regulariser()
    many = strengths(2 * problem.m)
    power = int(np.clip(np.round(np.log2(many.sum() / few.sum() + 1e-9)), -2, 0)) + 1
    l2, l1 = (float(f"{k:.10g}") for k in few / float(problem.m) ** (power - 1))
    with_bias = (replace(part, penalty=Regulariser(l2, l1, power, b)) for b in (False, True))
    got = value(bare, problem)
    return min(with_bias, key=lambda p: float(abs(got - due(p, problem)).max())).penalty
