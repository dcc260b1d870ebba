"""Right code in many conventions is found correct, and each function is really checked."""

import pytest

from tests.examining import examined, fault_of
from tests.networks.styles import STYLES

RIGHT = {
    "bias last": (
        """
        def cost(theta, X, y, lam):
            return losses(X @ theta, y).mean() + lam / (2 * len(y)) * theta[:-1] @ theta[:-1]
        def gradient(theta, X, y, lam):
            return (X.T @ (sigmoid(X @ theta) - y) + lam * np.append(theta[:-1], 0)) / len(y)
        """,
        "the bias comes last, with ones added by the caller",
    ),
    "ones appended inside": (
        """
        def objective(X, y, theta):
            X = np.c_[X, np.ones(len(X))]
            return losses(X @ theta, y).sum(), X.T @ (sigmoid(X @ theta) - y)
        """,
        "the bias comes last, with ones added inside",
    ),
    "dw and db apart": (
        """
        def grad_w(X, y, w, b): return X.T @ (sigmoid(X @ w + b) - y) / len(y)
        def grad_b(X, y, w, b): return np.mean(sigmoid(X @ w + b) - y)
        """,
        "a separate bias",
    ),
    "one example a call": (
        """
        def loss(w, x, y): return losses(np.dot(w, x), y)
        def gradient(w, x, y): return (sigmoid(np.dot(w, x)) - y) * x
        """,
        "one example a call",
    ),
    "letters that mislead": (
        """
        def f(a, b, c, d):
            z = a @ c + d
            return np.mean(sigmoid(z) - b), losses(z, b).mean(), a.T @ (sigmoid(z) - b) / len(b)
        """,
        "b: labels",
    ),
    "x, y and z that mislead": (
        """
        def f(x, y, z): return losses(y @ x, z).mean()
        def g(x, y, z): return y.T @ (sigmoid(y @ x) - z) / len(z)
        """,
        "x: weights",
    ),
    "lambda called a learning rate": (
        """
        def cost(theta, X, y, learningRate):
            return losses(X @ theta, y).mean() + learningRate * theta[1:] @ theta[1:]
        """,
        "6·‖w‖²/2",
    ),
    "inverse strength": (
        """
        def cost(w, b, X, y, C=1.0): return losses(X @ w + b, y).sum() + w @ w / (2 * C)
        def gradient(w, b, X, y, C=1.0):
            return X.T @ (sigmoid(X @ w + b) - y) + w / C, np.sum(sigmoid(X @ w + b) - y)
        """,
        "‖w‖²/2 over m, with the bias free",
    ),
    "a literal penalty on the bias too": (
        """
        def cost(t, X, y): return losses(X @ t, y).mean() + 0.05 * t @ t
        def gradient(t, X, y): return X.T @ (sigmoid(X @ t) - y) / len(y) + 0.1 * t
        """,
        "0.1·‖w‖²/2",
    ),
    "sizes and data from the script": (
        """
        X, y = np.loadtxt("absent.txt"), np.loadtxt("absent.txt")
        m = len(y)
        def cost(theta): return losses(X @ theta, y).sum() / m
        def gradient(theta): return X.T @ (sigmoid(X @ theta) - y) / m
        """,
        "global X",
    ),
    "data in the constructor": (
        """
        class Objective:
            def __init__(self, X, y):
                self.X, self.y = np.c_[np.ones(len(X)), X], y
            def value(self, theta): return losses(self.X @ theta, self.y).mean()
            def slope(self, theta):
                return self.X.T @ (sigmoid(self.X @ theta) - self.y) / len(self.y)
        """,
        "Objective.slope",
    ),
    "weights kept in .m": (
        """
        class Model:
            def fit(self, X, y, lr=0.1, epochs=100):
                self.m, self.c = np.zeros(X.shape[1]), 0.0
                for _ in range(epochs):
                    e = sigmoid(X @ self.m + self.c) - y
                    self.m, self.c = self.m - lr * X.T @ e / len(y), self.c - lr * e.mean()
            def predict(self, X): return X @ self.m + self.c > 0
        """,
        "Model.fit(X, y); examples in rows; a separate bias",
    ),
    "a penalty behind a switch": (
        """
        class Model:
            def __init__(self, penalty=None, alpha=0.5, lr=0.1, n_iter=100):
                self.penalty, self.alpha, self.lr, self.n_iter = penalty, alpha, lr, n_iter
            def fit(self, X, y):
                self.w = np.zeros(X.shape[1])
                for _ in range(self.n_iter):
                    g = X.T @ (sigmoid(X @ self.w) - y) / len(y)
                    if self.penalty == "l2":
                        g = g + self.alpha * self.w
                    self.w = self.w - self.lr * g
        """,
        "with a penalty",
    ),
    "one step a call": (
        """
        def update(theta, X, y, alpha):
            return theta - alpha * X.T @ (sigmoid(X @ theta) - y) / len(y)
        """,
        "gradient descent",
    ),
    "Newton": (
        """
        def newton(X, y):
            t = np.zeros(X.shape[1])
            while True:
                a = sigmoid(X @ t)
                step = np.linalg.solve(X.T * (a * (1 - a)) @ X, X.T @ (a - y))
                t = t - step
                if abs(step).max() < 1e-9:
                    return t
        """,
        "newton(X, y)",
    ),
    "stochastic descent": (
        """
        def train(X, y, lr, epochs):
            w, b = np.zeros(X.shape[1]), 0.0
            for _ in range(epochs):
                for i in np.random.permutation(len(y)):
                    e = sigmoid(X[i] @ w + b) - y[i]
                    w, b = w - lr * e * X[i], b - lr * e
            return w, b
        """,
        "on some examples at a time",
    ),
    "momentum on standardised features": (
        """
        def train(X, y, lr=0.1, epochs=500):
            X = np.c_[np.ones(len(X)), (X - X.mean(axis=0)) / X.std(axis=0)]
            w, v = np.zeros(X.shape[1]), 0
            for _ in range(epochs):
                v = 0.9 * v - lr * X.T @ (sigmoid(X @ w) - y) / len(y)
                w = w + v
            return w
        """,
        "added inside",
    ),
    "ascent, with the loss for a report": (
        """
        def loss(w, X, y): return losses(X @ w, y).mean()
        def gradient(w, X, y): return X.T @ (y - sigmoid(X @ w))
        def train(w, X, y, lr, steps):
            for _ in range(steps):
                w = w + lr / len(y) * gradient(w, X, y)
            return w
        """,
        "the sum of the log-likelihood",
    ),
    "a recorded cost": (
        """
        def train(X, y, lr, epochs):
            w, history = np.zeros(X.shape[1]), []
            for i in range(epochs):
                if i % 10 == 0:
                    history.append(np.mean(np.logaddexp(0, X @ w) - y * (X @ w)))
                w -= lr * X.T @ (sigmoid(X @ w) - y) / len(y)
            return w, history
        """,
        "train(",
    ),
    "a Hessian and a softmax": (
        """
        def cost(t, X, y): return losses(X @ t, y).mean()
        def hessian(t, X): return X.T * (sigmoid(X @ t) * sigmoid(-X @ t)) @ X / len(X)
        def softmax(z):
            e = np.exp(z - z.max(axis=0))
            return e / e.sum(axis=0)
        """,
        "softmax(z)",
    ),
    "probabilities returned beside the cost": (
        """
        def forward(W, x, y):
            z = x @ W
            return sigmoid(z), losses(z, np.expand_dims(y, 1)).sum() / len(y)
        """,
        "forward(W: weights, x: X, y)",
    ),
    "a solver": (
        """
        from scipy.optimize import minimize
        def cost(t, X, y): return losses(X @ t, y).mean()
        def solve(t, X, y): return minimize(cost, t, args=(X, y)).x
        """,
        "solve(",
    ),
    "parameters in a dict": (
        """
        def f1(params, X, y):
            z = X @ params["W"] + params["b"]
            dz = (sigmoid(z) - y) / len(y)
            return losses(z, y).mean(), {"W": X.T @ dz, "b": dz.sum()}
        """,
        "params.b",
    ),
    "a dataclass like scikit-learn's, which scales its features": (
        """
        from dataclasses import dataclass
        @dataclass
        class Model:
            lr: float = 0.1
            epochs: int = 100
            def fit(self, X, y):
                self.classes_, self.mu, self.sd = np.unique(y), X.mean(0), X.std(0)
                X, self.w, self.b = (X - self.mu) / self.sd, np.zeros(X.shape[1]), 0.0
                for _ in range(self.epochs):
                    e = sigmoid(X @ self.w + self.b) - y
                    self.w, self.b = self.w - self.lr * e @ X / len(y), self.b - self.lr * e.mean()
            def predict_proba(self, X):
                a = sigmoid((X - self.mu) / self.sd @ self.w + self.b)
                return np.c_[1 - a, a]
            def predict(self, X): return self.classes_[self.predict_proba(X).argmax(axis=1)]
        """,
        "Model.predict(X)",
    ),
    "float32": (
        """
        def cost_and_gradient(t, X, y):
            t, X, y = (np.float32(a) for a in (t, X, y))
            return losses(X @ t, y).mean(), X.T @ (sigmoid(X @ t) - y) / len(y)
        """,
        "the mean of the loss",
    ),
    "batches that are larger than our data": (
        """
        def fit(X, y, lr, epochs, batch_size=64):
            w = np.zeros(X.shape[1])
            for _ in range(epochs):
                for i in range(len(y) // batch_size):
                    rows = slice(i * batch_size, (i + 1) * batch_size)
                    w -= lr * X[rows].T @ (sigmoid(X[rows] @ w) - y[rows]) / batch_size
            return w
        """,
        "fit(X, y",
    ),
    "batches that are a little larger than the probe": (
        """
        def fit(X, y, lr, epochs, batch_size=10):
            w = np.zeros(X.shape[1])
            for _ in range(epochs):
                for i in range(0, len(y), batch_size):
                    x, t = X[i : i + batch_size], y[i : i + batch_size]
                    w -= lr * x.T @ (sigmoid(x @ w) - t) / len(t)
            return w
        """,
        "fit(X, y",
    ),
    "a trainer that needs both classes": (
        """
        def fit(X, y, lr, epochs):
            y, w = y == np.unique(y)[1], np.zeros(X.shape[1])
            for _ in range(epochs):
                w -= lr * X.T @ (sigmoid(X @ w) - y) / len(y)
            return w
        """,
        "gradient descent",
    ),
    "a solver that is given the objective": (
        """
        from scipy.optimize import minimize
        def objective(t, X, y): return losses(X @ t, y).mean()
        def log_likelihood(t, X, y): return -losses(X @ t, y).sum()
        def fit(X, y, cost_function):
            return minimize(cost_function, np.ones(X.shape[1]), args=(X, y)).x
        """,
        "fit(X, y)",
    ),
    "a cost in a closure": (
        """
        from scipy.optimize import minimize
        def make_objective(X, y): return lambda w: losses(X @ w, y).mean() / np.log(2)
        def fit(X, y): return minimize(make_objective(X, y), np.zeros(X.shape[1])).x
        """,
        "a solver",
    ),
    "an L1 penalty": (
        "def cost(t, X, y, lam): return losses(X @ t, y).mean() + 0.5 * abs(t).sum()",
        "0.5·‖w‖₁",
    ),
    "linear regression": (
        "def cost(t, X, y): return np.mean((X @ t - y) ** 2) / 2",
        "cost(t: weights, X, y)",
    ),
    "beside a scaler and a line search": (
        """
        class StandardScaler:
            def fit(self, X): self.mean = X.mean(0)
        def cost(t, X, y): return losses(X @ t, y).mean()
        def backtrack(X, y, beta, t, alpha):
            slope = X.T @ (sigmoid(X @ beta) - y) / len(y)
            for _ in range(9):
                t *= alpha ** (cost(beta - t * slope, X, y) > cost(beta, X, y))
            return t
        """,
        "cost(t: weights, X, y)",
    ),
    "beside other models and metrics": (
        """
        def cost(w, X, y): return losses(X @ w, y).mean()
        def gradient(w, X, y): return X.T @ (sigmoid(X @ w) - y) / len(y)
        def mse(y, p): return np.mean((y - p) ** 2)
        def compute_gradient(y, tx, w): return tx.T @ (tx @ w - y) / len(y)
        def descend(y, tx, w, max_iters, gamma):
            for _ in range(max_iters):
                w = w - gamma * compute_gradient(y, tx, w)
            return w
        def sigmoid_prime(z): return sigmoid(z) * sigmoid(-z)
        def accuracy(w, X, y): return np.mean((X @ w > 0) == y)
        """,
        "gradient(w, X, y)",
    ),
}


@pytest.mark.parametrize("name", RIGHT)
@pytest.mark.slow
def test_right_code_is_correct(name, tmp_path):
    source, inferred = RIGHT[name]
    result = examined(tmp_path, source)
    assert result.status == "correct", result.reason
    assert inferred in "; ".join(p for v in result.implementations for p in v.convention)


def test_plain_python_on_lists_is_only_fragile(tmp_path):
    source = """
        import math
        def h(theta, row): return 1 / (1 + math.exp(-sum(t * x for t, x in zip(theta, [1] + row))))
        def cost(theta, rows, labels):
            pairs = zip(rows, labels)
            logs = [math.log(h(theta, r) if y else 1 - h(theta, r)) for r, y in pairs]
            return -sum(logs) / len(rows)
        """
    assert examined(tmp_path, source, prelude="").status == "fragile"


@pytest.mark.parametrize("guarded", ["a + 1e-5", "a + 1e-15", "np.clip(a, 1e-3, 1)"])
def test_a_guarded_logarithm_is_only_fragile(guarded, tmp_path):
    source = f"""
        def safe(a): return np.log({guarded})
        def cost(t, X, y):
            a = sigmoid(X @ t)
            return -np.mean(y * safe(a) + (1 - y) * safe(1 - a))
        def gradient(t, X, y): return X.T @ (sigmoid(X @ t) - y) / len(y)
        """
    assert examined(tmp_path, source).status == "fragile"
    wrong = source.replace("/ len(y)", "/ len(y) * 1.01")
    assert examined(tmp_path, wrong).status == "wrong"


@pytest.mark.parametrize("guard", ["", " + 1e-9"])
def test_a_textbook_cost_that_is_only_printed_is_fragile(guard, tmp_path):
    source = f"""
        def train(X, y, lr, epochs):
            w = np.zeros(X.shape[1])
            for _ in range(epochs):
                a = sigmoid(X @ w)
                print(-np.mean(y * np.log(a{guard}) + (1 - y) * np.log(1 - a{guard})))
                w = w - lr * X.T @ (a - y) / len(y)
            return w
        """
    result = examined(tmp_path, source)
    assert result.status == "fragile"
    assert fault_of(result).location.source.startswith("print(")


def test_a_tolerance_is_not_taken_for_a_penalty(tmp_path):
    source = """
        def newton(X, y, tol=1e-10):
            w = np.zeros(X.shape[1])
            for _ in range(50):
                a = sigmoid(X @ w)
                step = np.linalg.solve(X.T * (a * (1 - a)) @ X + 0.3 * np.eye(len(w)),
                                       X.T @ (a - y) + 0.3 * w)
                w = w - step
                if np.linalg.norm(step) < tol:
                    break
            a = sigmoid(X @ w)
            return w, -2 * np.sum(y * np.log(a) + (1 - y) * np.log(1 - a))
        """
    assert examined(tmp_path, source).status in ("correct", "fragile")


@pytest.mark.slow
def test_a_flag_and_a_batch_size_are_known_by_their_use(tmp_path):
    source = """
        def fit(X, y, rate, turns, loud, few=4):
            w = np.zeros(X.shape[1])
            for turn in range(turns):
                at = np.random.choice(len(y), few)
                w = w - rate * X[at].T @ (sigmoid(X[at] @ w) - y[at]) / few
                if (turn % 10 == 0) & loud:
                    print(turn)
            return w
        """
    assert examined(tmp_path, source).status == "correct"
    assert examined(tmp_path, source.replace("w - rate", "w + rate")).status == "wrong"


@pytest.mark.slow
def test_a_loop_is_no_regression_if_its_function_is_a_consistent_model(tmp_path):
    assert examined(tmp_path, STYLES["ratings"].source, prelude="").status == "consistent"


SOFTMAX_LOSS = """
    import numpy as np
    def softmax_loss(x, y):
        z = x - x.max(axis=1, keepdims=True)
        logp = z - np.log(np.exp(z).sum(axis=1, keepdims=True))
        N = len(y)
        dx = np.exp(logp)
        dx[np.arange(N), y] -= 1
        return -logp[np.arange(N), y].mean(), dx / N
    """


def test_scores_keep_the_length_of_their_labels(tmp_path):
    assert examined(tmp_path, SOFTMAX_LOSS, prelude="").status in ("correct", "consistent")
    assert examined(tmp_path, SOFTMAX_LOSS.replace("dx / N", "dx"), prelude="").status == "wrong"


@pytest.mark.parametrize(
    "source",
    [
        "def error_gradient(out, target):\n    return 2 * (out - target) / out.size",
        "def network(x, layers):\n    for W, b in layers:\n        x = np.tanh(x @ W + b)\n"
        "    return x",
    ],
    ids=["a lone slope", "a lone forward pass"],
)
@pytest.mark.slow
def test_an_edit_that_makes_a_model_of_other_code_is_no_witness(source, tmp_path):
    assert examined(tmp_path, source, prelude="import numpy as np\n").status != "wrong"
