"""The public checks."""

from typing import Any

import numpy as np

from lrcheck.gradients.report import Entry, Inconclusive, Mismatch, Report, Verdict
from lrcheck.gradients.trees import Layout


def check_gradient(f: Any, grad: Any, x: Any, *, seed: int = 0) -> Report:
    """Check a gradient entry by entry."""
    layout = Layout(x, "x")
    point = layout.flatten(x, "x")
    claim = layout.flatten(grad(layout.build(point)) if callable(grad) else grad, "the gradient")

    def slope(i: int, h: float) -> float:
        step = np.eye(1, point.size, i)[0] * h * max(1, abs(point[i]))
        ends = [np.asarray(f(layout.build(point + s))).item() for s in (step, -step)]
        return float((ends[0] - ends[1]) / (2 * step[i]))

    for i, claimed in enumerate(claim):
        measured = slope(i, 1e-5)
        error = 10 * abs(measured - slope(i, 3e-6)) + 1e-9
        if not np.isfinite(error):
            raise Inconclusive(Report(Verdict.INCONCLUSIVE, "f is not finite near x."))
        if not abs(measured - claimed) <= error + 1e-6 * abs(claimed):
            worst = (Entry(layout.path_of(i), claimed, measured, error),)
            raise Mismatch(Report(Verdict.MISMATCH, "the gradient is wrong.", worst=worst))
    return Report(Verdict.MATCH, "the gradient is right.", 1e-6)
