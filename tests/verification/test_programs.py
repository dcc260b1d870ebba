"""Whole programs as people write them, right and then with one fault."""

import pytest

from tests import examining
from tests.examining import PRELUDE, fault_of

STYLES = {
    "a class that names itself": """
        class Model:
            @staticmethod
            def padded(X): return np.c_[np.ones(len(X)), X]
            def fit(self, X, y, rate=0.1, steps=200):
                A = Model.padded(X)
                self.w = np.zeros(A.shape[1])
                for _ in range(steps):
                    self.w -= rate * A.T @ (sigmoid(A @ self.w) - y) / len(y)
        """,
    "a low rate and a local bias": """
        def fit(X, y, rate=1e-4, steps=200):
            w, b = np.zeros(X.shape[1]), 0.0
            for _ in range(steps):
                error = sigmoid(X @ w + b) - y
                w = w - rate * X.T @ error / len(y)
                b = b - rate * error.mean()
            return w, b
        """,
    "a switch for the bias, and a cost apart": """
        class Ridge:
            def __init__(self, alpha=0.1, fit_intercept=True):
                self.alpha, self.fit_intercept = alpha, fit_intercept
            def cost(self, X, y):
                return np.mean((X @ self.w + self.b - y) ** 2) + self.alpha * self.w @ self.w
            def fit(self, X, y):
                self.w, self.b = np.zeros(X.shape[1]), 0.0
                for _ in range(500):
                    error = X @ self.w + self.b - y
                    self.w -= 0.05 * (2 * X.T @ error / len(y) + 2 * self.alpha * self.w)
                    if self.fit_intercept:
                        self.b -= 0.05 * 2 * error.mean()
        """,
    "shuffled batches of a linear model": """
        def fit(X, y, rate=0.05, epochs=50, batch_size=10):
            w = np.zeros(X.shape[1])
            for _ in range(epochs):
                order = np.random.permutation(len(y))
                rows, targets = X[order], y[order]
                for i in range(0, len(y), batch_size):
                    x, t = rows[i : i + batch_size], targets[i : i + batch_size]
                    w -= rate * x.T @ (x @ w - t) / len(t)
            return w
        """,
    "Newton's method with a likelihood at its end": """
        def likelihood(beta, X, y): return np.sum(y * (X @ beta) - np.logaddexp(0, X @ beta))
        def fit(X, y, tol=1e-8):
            beta = np.zeros(X.shape[1])
            for _ in range(50):
                p = sigmoid(X @ beta)
                step = np.linalg.solve(X.T @ (X * (p * (1 - p))[:, None]), X.T @ (y - p))
                beta = beta + step
                if abs(step).max() < tol:
                    break
            return beta, likelihood(beta, X, y)
        """,
    "a line through points": """
        def error(b, m, points):
            return sum((y - (m * x + b)) ** 2 for x, y in points) / len(points)
        def run(points, rate=0.02, steps=300):
            b, m = 0.0, 0.0
            for _ in range(steps):
                db, dm = 0, 0
                for x, y in points:
                    db += 2 * (m * x + b - y) / len(points)
                    dm += 2 * x * (m * x + b - y) / len(points)
                b, m = b - rate * db, m - rate * dm
            return b, m
        """,
    "a total for each epoch": """
        def fit(X, y, rate=0.1, epochs=100):
            w = np.zeros(X.shape[1])
            for _ in range(epochs):
                total = 0
                for x, label in zip(X, y):
                    total += (sigmoid(x @ w) - label) * x
                total /= len(y)
                w = w - rate * total
                total = -total
            return w
        """,
    "a frame, and a model that holds its scaling": """
        def fit(df, target, rate=0.3, steps=100):
            features, y = df.drop(columns=[target]), df[target].to_numpy()
            mean, std = features.mean(), features.std()
            Z = ((features - mean) / std).to_numpy()
            w = np.zeros(Z.shape[1])
            for _ in range(steps):
                w -= rate * Z.T @ (sigmoid(Z @ w) - y) / len(y)
            return {"coef": w, "mean": mean, "std": std, "columns": features.columns}
        def apply(model, df):
            Z = (df[model["columns"]] - model["mean"]) / model["std"]
            return sigmoid(Z @ model["coef"])
        """,
    "parameters converted back": """
        def fit(X, y, rate=0.1, steps=300):
            mean, std = X.mean(axis=0), X.std(axis=0)
            A = np.c_[np.ones(len(y)), (X - mean) / std]
            theta = np.zeros(A.shape[1])
            for _ in range(steps):
                theta -= rate * A.T @ (A @ theta - y) / len(y)
            slopes = theta[1:] / std
            return theta[0] - slopes @ mean, slopes
        """,
    "a loop for each method": """
        def fit(X, y, method="descent", steps=10**7):
            w = np.zeros(X.shape[1])
            if method == "descent":
                for _ in range(steps):
                    w = w - 0.1 * X.T @ (sigmoid(X @ w) - y) / len(y)
            elif method == "ascent":
                for _ in range(steps):
                    w = w + 0.1 * X.T @ (y - sigmoid(X @ w)) / len(y)
            return w
        """,
}
# The style, a piece of it, what takes its place, and a piece of the line that is to be named
FAULTS = [
    ("a class that names itself", "self.w -=", "self.w +=", "self.w +="),
    ("a low rate and a local bias", "b = b -", "b = b +", "b = b +"),
    ("a switch for the bias, and a cost apart", "+ 2 * self.alpha", "+ self.alpha", "self.w -="),
    ("shuffled batches of a linear model", "y[order]", "y", "rows, targets"),
    ("Newton's method with a likelihood at its end", "< tol", "> tol", "> tol"),
    ("a line through points", "y - (m * x + b))", "y - m * x + b)", "return sum"),
    ("a loop for each method", "w = w +", "w = w -", "(y - sigmoid"),
]
# Faults that no single edit mends
UNMENDED = [
    (
        "a class that names itself",
        "A.T @ (sigmoid(A @ self.w) - y)",
        "sum(sigmoid(A @ self.w) - y)",
    ),
    ("parameters converted back", "theta[0] - slopes @ mean", "theta[0]"),
    ("a switch for the bias, and a cost apart", "if self.fit", "if not self.fit"),
    ("a frame, and a model that holds its scaling", ' - model["mean"]) / model["std"]', ")"),
]


def examined(folder, source):
    """The usual prelude has a logistic loss, which is out of place beside a linear model."""
    prelude = PRELUDE if "sigmoid" in source else "import numpy as np\n"
    return examining.examined(folder, source, prelude=prelude)


def changed(style, old, new):
    assert STYLES[style].count(old) == 1
    return STYLES[style].replace(old, new)


@pytest.mark.parametrize("style", STYLES)
def test_a_right_program_passes_as_its_model(style, tmp_path):
    if "frame" in style:
        pytest.importorskip("pandas")
    result = examined(tmp_path, STYLES[style])
    assert result.status in ("correct", "fragile"), result.reason


@pytest.mark.slow
@pytest.mark.parametrize(("style", "old", "new", "line"), FAULTS, ids=[f[0] for f in FAULTS])
def test_a_fault_is_mended_on_its_line(style, old, new, line, tmp_path):
    result = examined(tmp_path, changed(style, old, new))
    assert result.status == "wrong", result.reason
    assert line in fault_of(result).location.source
    assert fault_of(result).diff


@pytest.mark.slow
@pytest.mark.parametrize(("style", "old", "new"), UNMENDED, ids=[f[0] for f in UNMENDED])
def test_a_fault_with_no_mend_does_not_pass(style, old, new, tmp_path):
    assert examined(tmp_path, changed(style, old, new)).status in ("wrong", "unchecked")


@pytest.mark.slow
@pytest.mark.parametrize("rate", ["1e-4", "1e-7"])
@pytest.mark.parametrize("fault", [("b = b -", "b = b +"), ("b) - y", "b) ** 2 - y")])
def test_a_low_fixed_rate_hides_no_fault(rate, fault, tmp_path):
    source = changed("a low rate and a local bias", *fault)
    source = source.replace("rate=1e-4, ", "").replace("rate *", f"{rate} *")
    assert examined(tmp_path, source).status in ("wrong", "unchecked")


@pytest.mark.slow
def test_features_times_a_low_rate_are_not_taken_for_scaled_features(tmp_path):
    source = changed("a low rate and a local bias", "w = w - rate", "w = 1e-6")
    source = source.replace("rate=1e-4, ", "").replace("rate *", "1e-6 *")
    assert examined(tmp_path, source).status in ("wrong", "unchecked")


@pytest.mark.slow
def test_a_total_that_is_never_reset_is_moved_into_its_loop(tmp_path):
    start = "for _ in range(epochs):"
    reset = f"{start}\n                total = 0"
    source = changed("a total for each epoch", reset, f"total = 0\n            {start}")
    assert (
        "`total = 0` is due at the start of each turn" in fault_of(examined(tmp_path, source)).cause
    )


@pytest.mark.slow
def test_a_penalty_on_the_starting_weights_is_not_taken_for_noise(tmp_path):
    source = """
        def fit(X, y, rate=0.1, lam=0.1, steps=200):
            w = np.random.randn(X.shape[1])
            penalty = lam * w
            for _ in range(steps):
                w = w - rate * (X.T @ (sigmoid(X @ w) - y) / len(y) + penalty)
            return w
        """
    assert examined(tmp_path, source).status in ("wrong", "unchecked")
