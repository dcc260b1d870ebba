"""The speed of the reference model, beside scikit-learn and the course's loop.

    python -m tests.benchmarks.model [--full] [--cpu]

`--full` takes more rounds. `--cpu` compares processor time, for a machine that is busy.
"""

import sys
import time
import warnings
from functools import partial

import numpy as np
from sklearn import datasets
from sklearn._loss import HalfBinomialLoss
from sklearn.linear_model import LogisticRegression
from sklearn.linear_model._linear_loss import LinearModelLoss
from statsmodels.datasets import fair

from lrcheck import logistic
from tests.benchmarks.timing import best_times

LARGE = [(100, 300_000), (10, 1_000_000)]
# The largest error in any logit that counts as having reached the minimum. lrcheck's own is
# under 1e-8, but lbfgs stalls above that, and would drop out of the comparison.
ACCURACY = 1e-6
# A solver that takes more iterations than this has lost anyway.
MOST_ITERATIONS = 300


def generated(n, m):
    rng = np.random.default_rng(n)
    X, w = rng.normal(size=(n, m)), rng.normal(size=(n, 1)) / np.sqrt(n)
    return w, X, (rng.logistic(size=(1, m)) < w.T @ X + 0.5).astype(float)


def real_data():
    X, y = datasets.load_breast_cancer(return_X_y=True)
    yield "breast cancer, raw, l2 = 1", X.T, y[None], 1.0
    yield "its first 10 features, no penalty", X.T[:10], y[None], 0.0
    X, y = datasets.load_digits(return_X_y=True)
    yield "digits, odd or even, l2 = 1", X.T, y[None] % 2, 1.0
    table = fair.load_pandas()
    yield "Fair's affairs, no penalty", table.exog.to_numpy().T, table.endog.to_numpy()[None] > 0, 0


def row(*cells):
    print("| " + " | ".join(cells) + " |", flush=True)


def heading(*cells):
    print()
    row(*cells)
    row(*["---"] * len(cells))


def ms(seconds):
    return f"{seconds * 1e3:,.{3 if seconds < 1e-3 else 1}f} ms"


def time_propagate(timer):
    heading("`propagate`", "lrcheck", "scikit-learn", "Ratio")
    loss = LinearModelLoss(HalfBinomialLoss(), fit_intercept=True)
    for n, m in [(30, 569), *LARGE]:
        w, X, Y = generated(n, m)
        for order in "CF":
            X = np.asarray(X, order=order)
            ours = partial(logistic.propagate, w, 0.5, X, Y)
            theirs = partial(loss.loss_gradient, np.append(w, 0.5), X.T, Y[0])
            np.testing.assert_allclose(np.append(*ours()[1:]), theirs()[1], atol=1e-12)
            a, b = timer({"ours": ours, "theirs": theirs}).values()
            row(f"{n} x {m:,}, order {order}", ms(a), ms(b), f"{b / a:.1f}x")


def loosest_solver(solver, X, Y, l2, error):
    """scikit-learn's fit at the loosest tolerance that is accurate enough, or None."""
    for tol in (1e-6, 1e-7, 1e-8, 1e-9, 1e-10, 1e-11, 1e-12):
        C = 1 / l2 if l2 else np.inf
        model = LogisticRegression(C=C, solver=solver, tol=tol, max_iter=MOST_ITERATIONS)
        model.fit(X.T, Y[0])
        if error(model.coef_.T, model.intercept_[0]) < ACCURACY:
            return partial(model.fit, X.T, Y[0])
        if model.n_iter_[0] == MOST_ITERATIONS:
            break
    return None


def compare_fits(timer, name, X, Y, l2):
    w, b = logistic.fit(X, Y, l2=l2)
    _, dw, db = logistic.propagate(w, b, X, Y, l2=l2)
    step = np.linalg.solve(logistic.hessian(w, b, X, l2=l2), logistic.to_theta(dw, db))
    exact = logistic.from_theta(logistic.to_theta(w, b) - step)

    def error(w, b):
        return np.abs((w - exact.w).T @ X + b - exact.b).max()

    peers = {s: loosest_solver(s, X, Y, l2, error) for s in ("lbfgs", "newton-cholesky")}
    ours = partial(logistic.fit, X, Y, l2=l2)
    times = timer({"ours": ours} | {s: call for s, call in peers.items() if call})
    ours = times.pop("ours")
    cells = [ms(times[s]) if s in times else "not reached" for s in peers]
    row(name, ms(ours), f"{error(w, b):.0e}", *cells, f"{min(times.values()) / ours:.1f}x")


def time_fit(timer):
    heading("`fit`", "lrcheck", "Its error", "lbfgs", "newton-cholesky", "Ratio")
    for n, m in LARGE:
        _, X, Y = generated(n, m)
        for order in "CF":
            compare_fits(timer, f"{n} x {m:,}, order {order}", np.asarray(X, order=order), Y, 0.0)
    for case in real_data():
        compare_fits(timer, *case)


def course_loop(X, Y, learning_rate, steps):
    w, b, m, costs = np.zeros((len(X), 1)), 0.0, Y.size, []
    for _ in range(steps):
        A = 1 / (1 + np.exp(-(np.dot(w.T, X) + b)))
        costs.append(-np.sum(Y * np.log(A) + (1 - Y) * np.log(1 - A)) / m)
        w, b = w - learning_rate * np.dot(X, (A - Y).T) / m, b - learning_rate * np.mean(A - Y)
    return w, b, costs


def time_descend(timer):
    heading("`descend`, 2,000 steps", "lrcheck", "The course's loop", "Ratio", "Weights differ by")
    rng = np.random.default_rng(0)
    X, Y = rng.random((12_288, 209)), rng.integers(0, 2, (1, 209)).astype(float)
    ours = partial(logistic.descend, X, Y, learning_rate=0.001, steps=2000)
    theirs = partial(course_loop, X, Y, 0.001, 2000)
    a, b = timer({"ours": ours, "theirs": theirs}).values()
    row(
        "12,288 x 209", ms(a), ms(b), f"{b / a:.0f}x", f"{np.abs(ours().w - theirs()[0]).max():.0e}"
    )


def main():
    warnings.simplefilter("ignore")  # scikit-learn warns when it stops early.
    clock = time.process_time if "--cpu" in sys.argv else time.perf_counter
    rounds = 7 if "--full" in sys.argv else 2
    time_propagate(partial(best_times, rounds=3 * rounds, clock=clock))
    time_fit(partial(best_times, rounds=rounds, clock=clock))
    time_descend(partial(best_times, rounds=rounds, clock=clock))


if __name__ == "__main__":
    main()
