"""Why a call gave wrong numbers."""

import re
from collections.abc import Callable
from math import isclose, log

import numpy as np

from lrcheck.implementations.calling.parts import Part
from lrcheck.implementations.formulas import OUTER, Match, Mistake, probe
from lrcheck.implementations.guards import attempt
from lrcheck.implementations.recognising.histories import History
from lrcheck.implementations.recognising.training import RATE, measure_step
from lrcheck.properties.logistic.examples import OBLONG, SQUARE
from lrcheck.properties.logistic.running import Failure, Property
from lrcheck.properties.logistic.subject import Subject, Violated, brief
from lrcheck.strategies import Problem
from lrcheck.verification.diagnosis import conduct, penalty
from lrcheck.verification.diagnosis.cause import Cause
from lrcheck.verification.diagnosis.lines import RETURN
from lrcheck.verification.diagnosis.replay import Replay

_SIZES = ((3, 7), (2, 5))  # (n, m) twice, to see what a wrong factor is made of
_ALIKE = 2e-3
_EXACT = 5e-5  # a factor nearer to 1 is rounding, or an ε
_INTEGERS = r"\bint\d*\b|_like|copy|full|\[0\] ?\*"
_DIVISION = r"/|mean|average"
_FACTORS: tuple[tuple[Callable[[int, int], float], str, str], ...] = (
    # the ratio to what is due as a function of n and m, the cause, and the mend
    (lambda n, m: m, "is summed over the examples, where the mean is due", "Divide it by m."),
    (lambda n, m: 1 / m, "is divided by m once too often", "Take away one division by m."),
    (lambda n, m: m / n, "is divided by the number of features", "Divide by m, the examples."),
    (lambda n, m: m / (n + 1), "is divided by the number of columns", "Divide by m, the examples."),
    (lambda n, m: m / (m - 1), "is divided by m - 1", "Divide by m."),
    (lambda n, m: m / (m + 1), "is divided by m + 1", "Divide by m."),
)
UNKNOWN = Cause(
    "unknown",
    "its values are wrong, in a way that matches no known mistake",
    "Work the example by hand, and compare line by line.",
)


def cause(subject: Subject, fact: Property, failure: Failure, replay: Replay) -> Cause:
    error, name = failure.error, replay.name
    if fact.saturated or not isinstance(error, Violated):
        return _saturation(error, replay)
    if error.what.startswith("on a second call"):
        mend = "Make the result depend on the arguments alone."
        return Cause("state", "it keeps state between calls, or is random", mend, r"random|\+=")
    if found := conduct.reads_a_global(replay) or _truncation(error, replay):
        return found
    if name in ("cost", "gradient"):
        return _of_a_sum(subject, fact, replay) or UNKNOWN
    if name == "last_cost":
        return _of_a_record(subject, replay)
    if name in ("descend", "fit"):
        return _of_training(subject, replay) or UNKNOWN
    return _of_one_formula(error, replay)


def _saturation(error: BaseException, replay: Replay) -> Cause:
    name = replay.name.removeprefix("last_")
    stable = {
        "cost": "Compute the loss from the logit: np.logaddexp(0, z) - y*z.",
        "softmax": "Subtract each row's largest entry before taking exp.",
    }.get(name, "Use σ(z) = np.exp(-np.logaddexp(0, -z)), and σ(z) - y as it stands.")
    if isinstance(error, Violated) and np.isfinite(error.got).all():
        what = "clipping or an added ε caps it at large logits"
        return Cause(
            "saturation", what, stable, r"clip|maximum|minimum|\b(max|min)\(|e-\d|eps|0\.000"
        )
    if name == "cost" and not isinstance(error, OverflowError) and _is_log_of_zero(replay):
        return Cause("saturation", "σ(z) rounds to 0 or 1, and log(0) is taken", stable)
    return Cause("saturation", "exp overflows, or 0 is divided by 0, at large logits", stable)


def _is_log_of_zero(replay: Replay) -> bool:
    with np.errstate(all="ignore", divide="raise"):
        try:
            replay.run(replay.values())
        except (FloatingPointError, ValueError):  # the second is from math.log
            return True
        except Exception:
            return False
    return False


def _truncation(error: Violated, replay: Replay) -> Cause | None:
    """A result in whole numbers comes from an integer array, or from an empty template."""
    got = np.round(replay.wrong_value(), 9)
    is_whole = replay.name in ("cost", "gradient") and np.array_equal(got, np.trunc(got))
    if error.what.startswith("on integers") or (is_whole and _grows_with_the_features(replay)):
        mend = "Create the array as floats, with np.zeros(shape) or astype(float)."
        return Cause(
            "dtype", "the result is stored in an integer array, which truncates it", mend, _INTEGERS
        )
    if replay.name != "predict" and not np.any(got):
        return Cause("unfinished", "it returns zeros", "Finish the function and return its result.")
    return None


def _grows_with_the_features(replay: Replay) -> bool:
    """A template gives zeros for any input, and an integer array only for small values."""
    if replay.output and replay.output.quantity == "db":
        return replay.call.callee.uses(r"\bint\d*\b")
    huge = OBLONG._replace(X=OBLONG.X * 1e3, w=OBLONG.w / 1e3)
    values = attempt(replay.subject.value, replay.name, huge)
    return values is not None and values[-1] != 0


def _of_a_sum(subject: Subject, fact: Property, replay: Replay) -> Cause | None:
    quantity = replay.output.quantity if replay.output else {"cost": "cost"}.get(replay.name, "dw")
    label = replay.output.label if replay.output else f"the {replay.name}"
    matches = [attempt(_identify, subject, quantity, n, m) for n, m in _SIZES]
    if not (matches[0] and matches[1]):
        is_lucky = fact.attempt(subject, SQUARE) is None and replay.failure.problem is not SQUARE
        lucky = Cause(
            "shape", "it is right only at special sizes", "Check which size is m and which is n."
        )
        return conduct.outer_broadcast(replay) or (lucky if is_lucky else None)
    if mistake := matches[0].mistake:
        return _named(mistake, replay)
    ratios = [match.factor * m for match, (_, m) in zip(matches, _SIZES, strict=True) if match]
    part = subject.parts[replay.name]
    is_summed = isinstance(part, Part) and part.scale.summed
    if all(isclose(ratio, 1, rel_tol=_ALIKE) for ratio in ratios) and (
        found := penalty.cause(subject, replay)
    ):
        return found
    return _of_a_factor(label, ratios, is_summed, replay)


def _identify(subject: Subject, quantity: str, n: int, m: int) -> Match | None:
    sample = probe(n, m)
    name = "cost" if quantity == "cost" else "gradient"
    values = np.array(
        [subject.value(name, Problem(sample.w, sample.b, *data)) for data in sample.data]
    )
    return sample.identify(quantity, values[:, 1:] if quantity == "dw" else values[:, :1])


def _named(mistake: Mistake, replay: Replay) -> Cause:
    return (mistake is OUTER and conduct.outer_broadcast(replay)) or Cause(*mistake)


def _reversed(replay: Replay) -> str:
    """A pattern for y - a."""
    slot = replay.call.slot("Y")
    return rf"(?<![-*] )\b({slot.name if slot else 'Y'}|y)(\[\w+\])?\s*-\s*[A-Za-z]"


def _of_a_factor(label: str, ratios: list[float], is_summed: bool, replay: Replay) -> Cause | None:
    def are(*values: float) -> bool:
        return all(isclose(a, b, rel_tol=_ALIKE) for a, b in zip(ratios, values, strict=True))

    if all(isclose(ratio, 1, rel_tol=_EXACT) for ratio in ratios):
        return None
    if ratios[0] < 0:
        mend = "Negate it: the loss is -log of a probability, and its slope is a - y, not y - a."
        return Cause(
            "sign",
            f"{label} has the wrong sign",
            mend,
            "log" if "cost" in label else _reversed(replay),
        )
    for base in (2, 10):
        if are(1 / log(base), 1 / log(base)):
            return Cause("loss", f"the logarithm is to base {base}", "Use np.log.", "log")
    for factor, what, mend in _FACTORS:
        if are(*(factor(n, m) for n, m in _SIZES)):
            return Cause("reduction", f"{label} {what}", mend, _DIVISION if "too" in what else "")
    divisors = [m / ratio for (_, m), ratio in zip(_SIZES, ratios, strict=True)]
    if isclose(*divisors, rel_tol=_ALIKE) and not is_summed:
        what = f"{label} is divided by {divisors[0]:.4g} whatever m is"
        return Cause("reduction", what, "Divide by m, taken from the data's shape.", _DIVISION)
    return Cause(
        "reduction", f"{label} is {ratios[0]:.5g} times what is due", "Remove that factor."
    )


def _of_a_record(subject: Subject, replay: Replay) -> Cause:
    history = subject.parts["last_cost"]
    if not isinstance(history, History) or not history.match:
        return UNKNOWN
    if history.match.mistake:
        return _named(history.match.mistake, replay)
    ratio = history.match.factor * probe().m
    return _of_a_factor("the recorded cost", [ratio, ratio], False, replay) or UNKNOWN


def _of_training(subject: Subject, replay: Replay) -> Cause | None:
    if replay.name == "fit":
        error = replay.failure.error
        if isinstance(error, Violated) and not error.problem.w.any():
            return Cause("unfinished", "it returns zeros", "Return the trained weights.", RETURN)
        if isinstance(error, Violated) and error.got > log(2):
            mend = "Subtract the gradient of the cost, σ(z) - y, from the parameters."
            return Cause("sign", "training raises the cost", mend, r"[-+]=")
        return Cause("unknown", "training settles away from the optimum", UNKNOWN.mend)
    steps = [attempt(measure_step, subject.parts["descend"], probe(n, m)) for n, m in _SIZES]
    if not (steps[0] and steps[1]):
        what = "the penalty's part of a step is not proportional to w"
        odd = Cause("penalty", what, "Add lam / m * w to dw.", penalty.telltale(replay))
        return conduct.outer_broadcast(replay) or (odd if subject.penalty.l2 else None)
    if steps[0].mistake:
        return _named(steps[0].mistake, replay)
    due = [subject.implementation.step_size(RATE, m) for _, m in _SIZES]
    if steps[0].size < 0 or steps[0].bias_size < -_ALIKE * due[0]:
        mend = "Subtract the gradient of the cost, whose error term is σ(z) - y."
        return Cause("sign", "training steps uphill", mend, _reversed(replay))
    if abs(steps[0].bias_size) < _ALIKE * due[0]:
        return Cause(
            "unfinished", "the bias is never updated", "Subtract the rate times db from it."
        )
    if not isclose(steps[0].size, steps[0].bias_size, rel_tol=_ALIKE):
        what = (
            f"the step for w is scaled {brief(steps[0].size / steps[0].bias_size)} times that for b"
        )
        return Cause("reduction", what, "Average both dw and db over the m examples.", r"@|dot")
    ratios = [step.size / size for step, size in zip(steps, due, strict=True) if step]
    if isclose(*ratios, rel_tol=_ALIKE) and not isclose(ratios[0], 1, rel_tol=_ALIKE):
        return Cause("unfinished", "the learning rate is ignored", "Multiply the gradient by it.")
    if not isclose(*ratios, rel_tol=_ALIKE):
        what = "the size of a step depends on the number of features"
        return Cause(
            "reduction", what, "Divide the gradient by m, the number of examples.", r"@|dot"
        )
    return penalty.cause(subject, replay)


def _of_one_formula(error: Violated, replay: Replay) -> Cause:
    if replay.name == "predict":
        if not set(np.ravel(error.got)) <= {0, 1}:
            return Cause(
                "prediction",
                "it returns probabilities, where labels are due",
                "Compare them with 0.5.",
                RETURN,
            )
        what = "its labels are not those of a threshold at ½"
        return Cause(
            "prediction",
            what,
            "Predict 1 where σ(z) > 0.5, that is, where z > 0.",
            r"[<>]|round|int",
        )
    if replay.name in ("sigmoid", "probabilities") and np.allclose(error.got, 1 - error.due):
        return Cause("sign", "it computes σ(-z)", "Use 1/(1 + exp(-z)).", "exp")
    mends = {
        "softmax": "Divide exp(z) by its sum over axis=1, with keepdims=True.",
        "hessian": "Use the mean of a·(1 - a)·x·xᵀ.",
    }
    kind = "broadcasting" if replay.name == "softmax" else "loss"
    what = re.sub("^the ", "", error.what)
    return Cause(
        kind, f"the {what}'s formula is wrong", mends.get(replay.name, "Use 1/(1 + exp(-z)).")
    )
