"""What we guess about a call must neither pass a fault nor accuse right code."""

import textwrap

import pytest

from tests.examining import examined, fault_of

pytestmark = pytest.mark.slow

FIT = """
def fit(X, y, rate=0.1, steps=500):
    w, b = np.zeros(X.shape[1]), 0.0
    for _ in range(steps):
        error = sigmoid(X @ w + b) - y
        dw = X.T @ error / len(y)
        w, b = w - rate * dw, b - rate * error.mean()
    return w, b
"""
MODEL = """
class Model:
    def fit(self, X, y):
        self.centre = X.mean(axis=0)
        X = X - self.centre
        self.w = np.zeros(X.shape[1] + 1)
        for _ in range(300):
            error = sigmoid(self.scores(X)) - y
            self.w[1:] -= 0.1 * X.T @ error / len(y)
            self.w[0] -= 0.1 * error.mean()
    def scores(self, X): return np.dot(X, self.w[1:]) + self.w[0]
    def predict_proba(self, X): return sigmoid(self.scores(X - self.centre))
"""
CENTRAL = """
def cost(X, y, w): return losses(X @ w, y).sum()
def estimate(X, y, w, step=1e-5):
    moves = step * np.eye(len(w))
    return np.array([(cost(X, y, w + d) - cost(X, y, w - d)) / (2 * step) for d in moves])
"""
PROXIMAL = """
def cost(w, X, y, lam): return losses(X @ w, y).mean() + lam * np.abs(w).sum()
def fit(X, y, lam=0.02, rate=0.3):
    w = np.zeros(X.shape[1])
    for _ in range(500):
        w = w - rate * X.T @ (sigmoid(X @ w) - y) / len(y)
        w = np.sign(w) * np.maximum(np.abs(w) - rate * lam, 0)
    return w
"""
PENALISED = """
def slope(w, X, y): return X.T @ (sigmoid(X @ w) - y) + w
def curvature(w, X): return X.T * (sigmoid(X @ w) * sigmoid(-X @ w)) @ X + np.eye(len(w))
"""
SIGNS = """
def cost(w, X, y): return np.mean(np.logaddexp(0, -y * (X @ w)))
def mistakes(w, X, y): return np.mean(np.where(X @ w > 0, 1, -1) != y)
"""
COUNTS = """
def fitness(w, X, y):
    z = X @ w
    return np.sum(y * z - np.exp(z))
def fit(X, y):
    w = np.zeros(X.shape[1])
    for _ in range(500):
        w += 0.01 * X.T @ (y - np.exp(X @ w))
    return w
def expected(X, w): return np.exp(X @ w)
"""
LOOPS = """
def cost(X, y, w, b): return losses(X @ w + b, y).mean()
def slopes(X, y, w, b):
    (m, n), dw, db = X.shape, np.zeros(len(w)), 0.0
    for i in range(m):
        z = b
        for j in range(n):
            z += X[i, j] * w[j]
        dw += (sigmoid(z) - y[i]) * X[i]
        db += sigmoid(z) - y[i]
    return dw / m, db / m
"""
NEWTON = """
def fit(X, y, alpha=1.0):
    w = np.zeros(X.shape[1])
    for _ in range(30):
        p = sigmoid(X @ w)
        H = X.T * (p * (1 - p)) @ X + alpha * np.eye(len(w))
        w = w - np.linalg.solve(H, X.T @ (p - y) + alpha * w)
    return w
"""
CLOSURES = """
def problem(X, y):
    def value(w): return np.sum(np.logaddexp(0, X @ w)) - y @ X @ w
    def slope(w): return X.T @ (1 / (1 + np.exp(-X @ w)) - y)
    return value, slope
def descend(X, y):
    (value, slope), w = problem(X, y), np.zeros(X.shape[1])
    for _ in range(500):
        d, t = -slope(w), 1.0
        while t > 1e-10 and value(w + t * d) > value(w) - 0.3 * t * (d @ d):
            t /= 2
        w = w + t * d
    return w
"""
# Each is a right program, and then the change that breaks it.
TWINS = {
    "a bias under the minus sign, on scaled features": (
        """
def fit(X, y, rate=0.5):
    Z, w, b = (X - X.mean(axis=0)) / X.std(axis=0), np.zeros(X.shape[1]), 0.0
    for _ in range(500):
        error = 1 / (1 + np.exp(-Z @ w - b)) - y
        w -= rate * Z.T @ error / len(y)
        b -= rate * error.mean()
    return w, b
""",
        ("w - b", "w + b"),
    ),
    "a forward pass that hands back its design": (
        """
class Model:
    def forward(self, X):
        design = np.insert(X, 0, 1.0, axis=1)
        return design, 1 / (1 + np.exp(-design @ self.theta))
    def fit(self, X, y):
        self.theta = np.zeros(X.shape[1] + 1)
        for _ in range(500):
            design, p = self.forward(X)
            print(-np.mean(np.log(np.where(y == 1, p, 1 - p))))
            self.theta -= 0.5 * np.mean((p - y)[:, None] * design, axis=0)
""",
        ("0, 1.0,", "0, 0.0,"),
    ),
    "the slope of an L1 penalty": (
        """
def cost(w, X, y, lam): return losses(X @ w, y).mean() + lam * np.abs(w).sum()
def slope(w, X, y, lam): return X.T @ (sigmoid(X @ w) - y) / len(y) + lam * np.sign(w)
""",
        ("np.sign(w)", "np.abs(w)"),
    ),
    "Adam's squares": (
        """
def fit(X, y, rate=0.02):
    w, mean, square = np.zeros((3, X.shape[1]))
    for t in range(1, 500):
        g = X.T @ (sigmoid(X @ w) - y) / len(y)
        mean = 0.9 * mean + 0.1 * g
        square = 0.999 * square + 0.001 * g ** 2
        w = w - rate * mean / (1 - 0.9**t) / (np.sqrt(square / (1 - 0.999**t)) + 1e-8)
    return w
""",
        ("g ** 2", "g * 2"),
    ),
    "Adagrad on labels that are signs": (
        """
def fit(X, y):
    w, squares = np.full(X.shape[1], 0.1), 0
    for _ in range(300):
        share = 1 / (1 + np.exp(y * (X @ w)))
        slope = -X.T @ (y * share)
        squares += slope**2
        w -= 0.1 * slope / np.sqrt(squares)
    return w
""",
        ("exp(y", "exp(-y"),
    ),
    "steps from what the cost hands back": (
        """
def cost(X, y, w):
    z = X @ w
    a = 1 / (1 + np.exp(-z))
    return a, -np.mean(y * np.log(a) + (1 - y) * np.log(1 - a))
def fit(X, y, w):
    for _ in range(300):
        out, loss = cost(X, y, w)
        w = w - 0.1 * X.T @ (out - y) / len(y)
    return w
""",
        ("return a,", "return z,"),
        ("w = w -", "w = w  -"),
    ),
    "a threshold that a guessed bias would cancel": (
        FIT + "def predict(w, b, X): return (X @ w + b > 0) * 1",
        ("b > 0)", "b > 0.5)"),
    ),
    "a global in place of the argument": (
        FIT.replace("X", "x") + "X = np.ones((3, 2))",
        ("x.", "X."),
        ("x @", "X @"),
    ),
    "a sum divided by the number of features": (
        """
def fit(X, y):
    m, n = X.shape
    w, b = np.zeros(X.shape[1]), 0.0
    for _ in range(500):
        error = sigmoid(X @ w + b) - y
        w -= 0.1 * X.T @ error / m
        b -= 0.1 * error.sum() / m
    return w, b
""",
        ("/ m", "/ n"),
    ),
    "a test for the end without abs": (
        FIT.replace("    return", "        if np.all(abs(dw) < 1e-4): break\n    return"),
        ("abs(dw)", "dw"),
    ),
    "the weights of other examples": (
        """
def fit(X, y, sample_weight, epochs=50):
    w = np.zeros(X.shape[1])
    for _ in range(epochs):
        rows = np.random.permutation(len(y))
        error = sample_weight[rows] * (sigmoid(X[rows] @ w) - y[rows])
        w -= 0.1 * X[rows].T @ error / len(y)
    return w
""",
        ("sample_weight[rows]", "sample_weight"),
    ),
    "new data centred on its own mean": (MODEL, ("(X - self.centre))", "(X - X.mean(axis=0)))")),
    "a bias inside the product": (MODEL, ("self.w[1:]) + self.w[0]", "self.w[1:] + self.w[0])")),
    "a bias that comes last, and a penalty": (
        """
def objective(theta, A, y, l2=0.0):
    slope = A.T @ (sigmoid(A @ theta) - y) / len(y)
    slope[:-1] += 2 * l2 * theta[:-1]
    return losses(A @ theta, y).mean() + l2 * np.sum(theta[:-1] ** 2), slope
""",
        ("2 * l2 * theta[:-1]", "l2 * theta[:-1]"),
    ),
    "a loop inside main, with settings in an object": (
        """
def main(args):
    random = np.random.default_rng(args.seed)
    X, y = np.loadtxt("X.txt"), np.loadtxt("y.txt")
    w = np.zeros(X.shape[1])
    for _ in range(args.epochs):
        for i in random.permutation(len(y)):
            w = w - args.rate * (sigmoid(X[i] @ w) - y[i]) * X[i]
    print(w)
""",
        ("w - args", "w + args"),
    ),
    "a cost that a script leaves in a variable": (
        """
X, y = np.loadtxt("X.txt"), np.loadtxt("y.txt")
w, w0 = np.zeros(X.shape[1]), 0.0
for _ in range(500):
    z = w0 + X @ w
    mean = np.exp(z)
    total = np.mean(mean - y * z)
    w, w0 = w - 0.05 * X.T @ (mean - y) / len(y), w0 - 0.05 * np.mean(mean - y)
""",
        ("y * z", "y * mean"),
    ),
    "a predictor that skips the scaling": (MODEL, ("scores(X - self.centre)", "scores(X * 1)")),
    "a trainer that standardises its caller's features": (
        FIT.replace("    w, b = np", "    X = X / X.std(axis=0)\n    w, b = np"),
        ("X = X / X", "X /= X"),
    ),
}
RIGHT = {
    "a cost that is printed one step late": """
def fit(X, y, rate=0.01, steps=100000):
    X = np.c_[np.ones(len(X)), X]
    w, m = np.zeros(X.shape[1]), len(X)
    for epoch in range(steps // m):
        for i in range(m):
            p = 1 / (1 + np.exp(-X @ w))
            w -= rate * X[i] * (p[i] - y[i]) / m
        if epoch % (steps // m // 10) == 0:
            print(np.mean(-y * np.log(p) - (1 - y) * np.log(1 - p)))
    return w
""",
    "Newton's method with a prior": NEWTON,
    "a line search on closures": CLOSURES,
    "a deviance beside the gradient of the loss": """
def deviance(w, X, y): return 2 * losses(X @ w, y).sum()
def slope(w, X, y): return X.T @ (sigmoid(X @ w) - y)
""",
    "proximal descent": PROXIMAL,
    "a solver with a Hessian": PENALISED,
    "a metric on signs": SIGNS,
    "counts": COUNTS,
    "sums in loops": LOOPS,
    "central differences": CENTRAL,
    "forward differences with a coarse step": """
def cost(w, X, y): return losses(X @ w, y).mean()
def estimate(w, X, y):
    return np.array([(cost(w + d, X, y) - cost(w, X, y)) / 1e-4 for d in 1e-4 * np.eye(len(w))])
""",
    "a clock in the loop": "import time\n"
    + FIT.replace("        dw =", "        now = time.perf_counter()\n        dw ="),
    "an experiment that returns only its results": """
def run(X, y, X_test, y_test):
    w, scores = np.zeros(X.shape[1]), []
    for _ in range(100):
        w -= 0.1 * X.T @ (sigmoid(X @ w) - y)
        scores.append(np.mean((X_test @ w > 0) == y_test))
    return scores
""",
    "a constructor with a long loop, and a size that a loader stores": """
class Model:
    def __init__(self):
        self.table, self.total = [], 0
        for k in range(50):
            self.table.append(k)
    def load(self, name): self.total = len(np.loadtxt(name))
    def slope(self, w, X, y):
        return ((sigmoid(X @ w) - y).reshape(self.total, 1) * X).sum(axis=0) / self.total
""",
    "a Hessian with sample weights": """
def gradient(w, X, y, sample_weight): return X.T @ (sample_weight * (sigmoid(X @ w) - y))
def hessian(w, X, y, sample_weight):
    return (X.T * sample_weight * sigmoid(X @ w) * sigmoid(-X @ w)) @ X
""",
    "a trainer that splits off its intercept afterwards": """
class Model:
    def fit(self, X, y):
        A = np.c_[np.ones(len(X)), X]
        self.theta = np.zeros(A.shape[1])
        for _ in range(500):
            self.theta -= 0.01 * A.T @ (sigmoid(A @ self.theta) - y) / len(y)
        self.intercept, self.theta = self.theta[0], self.theta[1:]
""",
    "a search over rates around a right trainer": FIT
    + """
X, y, turn = np.loadtxt("X.txt"), np.loadtxt("y.txt"), 0
for steps in [200, 500, 1000]:
    for rate in [1e-1, 1e-2, 1e-3]:
        turn += len(y)
        w, b = fit(X, y, rate, steps)
""",
    "a figure that is drawn only on request": FIT.replace(
        "    return",
        "    if steps < 0:\n        grid = X * 2 @ w\n        print(grid)\n    return",
    ),
    "steps that we set to two": """
def fit(X, y, limit=1000):
    w, count = np.zeros(X.shape[1]), 0
    while count < limit:
        w = w - 2 * X.T @ (sigmoid(X @ w) - y)
        count += 1
    return w
""",
    "a rate too high to read the first costs by": """
def cost(X, y, w): return -np.sum(np.log(np.where(y, sigmoid(X @ w), sigmoid(-X @ w)) + 1e-7))
def fit(X, y, rate=4):
    w, costs = np.zeros(X.shape[1]), []
    for _ in range(100):
        w = w - rate * X.T @ (sigmoid(X @ w) - y)
        costs.append(cost(X, y, w))
    return w, costs
""",
    "a history as long as the weights": """
def fit(X, y):
    w, turns = np.zeros(X.shape[1]), []
    for i in range(100):
        w -= 0.1 * X.T @ (sigmoid(X @ w) - y)
        turns.append(i)
    print(w)
    return turns
""",
    "a printed mean of the slopes": FIT.replace(
        "    return", "        print(dw.mean())\n    return"
    ),
    "a predictor that names its third weight": FIT
    + "def classify(x, w):\n    height = -w[0] / w[2]\n    return int(np.sum(x * w) > 0)",
    "a predictor for np.matrix": FIT
    + "def predict(w, X): return [int(p >= 0.5) for p in sigmoid(X * w.T)]",
    "classes counted from the labels": """
def gradient(X, y, W):
    P = np.exp(X @ W - (X @ W).max(axis=1, keepdims=True))
    return X.T @ (P / P.sum(axis=1, keepdims=True) - np.eye(y.max() + 1)[y]) / len(y)
""",
    "a Hessian with a penalty": """
def gradient(w, X, y): return X.T @ (sigmoid(X @ w) - y) + 0.2 * w
def hessian(w, X, y):
    p = sigmoid(X @ w)
    return (X.T * (p * (1 - p))) @ X + 0.2 * np.eye(len(w))
""",
    "a cost for each example, beside a summed gradient": """
def cost(y, p): return -y * np.log(p) - (1 - y) * np.log(1 - p)
def gradient(X, y, p): return (p - y) @ X
""",
    "a script that calls its number of examples n": """
d, n = 2, 50
X, y = np.loadtxt("X.txt"), np.loadtxt("y.txt")
w = np.zeros(d)
for step in range(600):
    p = sigmoid(X @ w)
    loss = -np.sum(y * np.log(p) + (1 - y) * np.log(1 - p)) / n
    w = w - 0.1 * X.T @ (p - y) / n
""",
    "a regression with a method named backprop": """
class Neuron:
    def forward(self, x): return np.sum(x * self.w) + self.b
    def backprop(self, x, error): return x * error, error
    def fit(self, X, y, epochs=100):
        self.w, self.b = np.ones(X.shape[1]), 0
        for _ in range(epochs):
            for x, label in zip(X, y):
                dw, db = self.backprop(x, sigmoid(self.forward(x)) - label)
                self.w -= dw
                self.b -= db
""",
}
NO_PASS = {
    "a deviance beside the gradient of the mean loss": """
def cost(w, X, y): return 2 * losses(X @ w, y).sum()
def slope(w, X, y): return X.T @ (sigmoid(X @ w) - y) / len(y)
""",
    "a drifting factor, which is no finite difference": """
def slope(w, X, y):
    total = np.zeros(len(w))
    for i in range(len(y)):
        total += float(1 + 1e-4 * i) * (sigmoid(X[i] @ w) - y[i]) * X[i]
    return total / len(y)
""",
    "a recorded square of the summed residuals": """
def loss(p, y): return np.sum(p - y) ** 2 + np.sum(p - y) ** 4
def fit(X, y):
    w, history = np.zeros(X.shape[1]), []
    for _ in range(100):
        p = 1 / (1 + np.exp(-X @ w))
        history.append(loss(p, y))
        w = w - 0.1 * X.T @ (p - y)
    return w, history
""",
    "a prior in the Hessian alone": NEWTON.replace(" + alpha * w", ""),
    "a line search on another cost": CLOSURES.replace("(0, X @ w)", "(0, -X @ w)"),
    "a penalty that an empty slice cancels": """
def cost(w, X, y, lam): return losses(X @ w, y).mean() + lam / 2 * np.sum(w[None][1:] ** 2)
def slope(w, X, y, lam): return X.T @ (sigmoid(X @ w) - y) / len(y) + lam * w
""",
    "a threshold that is not scaled by the rate": PROXIMAL.replace("rate * lam", "lam"),
    "a bias that is added for each feature": LOOPS.replace("z = b", "z = 0").replace(
        "* w[j]", "* w[j] + b"
    ),
    "a Hessian without the penalty": PENALISED.replace(" + np.eye(len(w))", ""),
    "a metric on other labels than the model's": SIGNS.replace("1, -1)", "1, 0)"),
    "expected counts without the link": COUNTS.replace("return np.exp(X @ w)", "return X @ w"),
    "a Poisson likelihood without its logarithm": COUNTS.replace("y * z", "y * np.exp(z)"),
    "central differences over one step": CENTRAL.replace("(2 * step)", "step"),
    "a bias that only the cost penalises, in np.matrix": """
def cost(theta, X, y, lam):
    return (losses(X * theta, 0).sum() - y.T * X * theta + lam / 2 * theta.T * theta)[0, 0]
def gradient(theta, X, y, lam):
    slope = X.T * (sigmoid(X * theta) - y) + lam * theta
    slope[0] = (sigmoid(X * theta) - y).sum()
    return slope
""",
    "a bias that is trained and never used": FIT.replace("X @ w + b", "X @ w"),
    "a total with another penalty than the steps": """
def fit(X, y, lam=5.0):
    w, costs = np.zeros(X.shape[1]), []
    for _ in range(500):
        costs.append((np.sum((X @ w - y) ** 2) + lam * np.sum(w[2:] ** 2)) / (2 * len(y)))
        w = w - 0.1 * (X.T @ (X @ w - y) + lam * w) / len(y)
    return w, costs
""",
    "a method that reads the script's weights": MODEL.replace(
        "sigmoid(self.scores(X - self.centre))", "sigmoid((X - self.centre) @ w)"
    )
    + "w = np.loadtxt('w.txt')",
    "a predictor that is right for one example only": FIT
    + """
def predict(w, X):
    p = np.zeros((len(np.atleast_2d(X)), 1))
    p[np.where(np.atleast_2d(X) @ w.reshape(-1, 1) > 0), :] = 1
    return p
""",
    "an offset that changes the model": """
def fit(X, y, offset=None):
    w, offset = np.zeros(X.shape[1]), 0 if offset is None else offset
    for _ in range(100):
        w -= 0.1 * X.T @ (sigmoid(X @ w) - offset - y)
    return w
""",
    "a loop that cannot be run, around right functions": """
def chance(x): return sigmoid(np.dot(w, x))
def loss(y, a): return -(y * np.log(a) + (1 - y) * np.log(1 - a))
X, y, w = np.loadtxt("X.txt"), np.loadtxt("y.txt"), np.loadtxt("w.txt")
for name in open("order.txt"):
    error = chance(X[int(name)]) - y[int(name)]
    w = w + error * X[int(name)]
""",
}


@pytest.mark.parametrize("name", [*TWINS, *RIGHT])
def test_right_code_passes(name, tmp_path):
    result = examined(tmp_path, RIGHT.get(name) or TWINS[name][0])
    assert result.status in ("correct", "fragile"), result.reason


@pytest.mark.parametrize("name", TWINS)
def test_its_twin_is_wrong_on_a_changed_line(name, tmp_path):
    source, *changes = TWINS[name]
    for old, new in changes:
        source = source.replace(old, new)
    result = examined(tmp_path, source)
    assert result.status == "wrong", result.reason
    assert any(new in fault_of(result).location.source for _, new in changes)


@pytest.mark.parametrize("name", NO_PASS)
def test_a_fault_beside_a_right_reading_does_not_pass(name, tmp_path):
    assert examined(tmp_path, NO_PASS[name]).status in ("wrong", "unchecked")


def test_a_trainer_that_standardises_its_targets_is_not_accused(tmp_path):
    source = """
        def fit(X, y):
            X, centre, spread = X - X.mean(axis=0), y.mean(), y.std()
            y, w = (y - centre) / spread, np.zeros(X.shape[1])
            for _ in range(500):
                w = w - 0.1 * X.T @ (X @ w - y) / len(y)
            return w
        """
    assert examined(tmp_path, source).status != "wrong"


def test_a_squared_error_that_only_a_trainer_calls_is_mended(tmp_path):
    source = """
        def cost(X, y, w): return np.sum(X @ w - y) ** 2 / (2 * len(y))
        def descend(X, y, w, rate, steps):
            costs = []
            for _ in range(steps):
                w = w - rate * X.T @ (X @ w - y) / len(y)
                costs.append(cost(X, y, w))
            return w, costs
        """
    result = examined(tmp_path, source, prelude="import numpy as np")
    assert "np.sum((X @ w - y) ** 2)" in fault_of(result).diff


def test_a_classifier_of_another_kind_is_not_accused(tmp_path):
    source = """
        from scipy.stats import multivariate_normal as normal
        def bayes(X_test, mean_0, mean_1, prior_0, prior_1, cov):
            one = prior_1 * normal.pdf(X_test, mean_1, cov)
            odds = np.log(one / (prior_0 * normal.pdf(X_test, mean_0, cov)))
            return [1 if p > 0.5 else 0 for p in sigmoid(odds)]
        """
    assert examined(tmp_path, FIT + textwrap.dedent(source)).status != "wrong"


@pytest.mark.parametrize(
    ("term", "slope", "status"),
    [
        ("np.cos(w).sum()", "-np.sin(w)", "consistent"),
        ("np.cos(w).sum()", "np.sin(w)", "wrong"),
        ("a * (w**4).sum() + c * w.sum()", "4 * a * w**3 + c", "consistent"),
        ("a * (w**4).sum() + c * w.sum()", "4 * c * w**3 + a", "wrong"),
    ],
)
def test_each_term_of_another_loss_is_turned_on(term, slope, status, tmp_path):
    source = f"""
        def cost(w, X, y, a=0.0, c=0.0): return np.sum((np.tanh(X @ w) - y) ** 2) / 2 + {term}
        def gradient(w, X, y, a=0.0, c=0.0):
            h = np.tanh(X @ w)
            return X.T @ ((h - y) * (1 - h**2)) + {slope}
        """
    assert examined(tmp_path, source, prelude="import numpy as np").status == status


def test_a_bounded_term_is_no_negative_penalty(tmp_path):
    source = """
        def cost(w, X, y): return np.sum((X @ w - y) ** 2) / 2 + np.cos(w).sum()
        def gradient(w, X, y): return X.T @ (X @ w - y) - np.sin(w)
        """
    assert examined(tmp_path, source, prelude="import numpy as np").status == "consistent"
