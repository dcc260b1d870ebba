"""What cannot be judged is unchecked: neither passed nor accused."""

import pytest

from tests.examining import examined

COST = "def cost(t, X, y): return losses(X @ t, y).mean()\n"
UNCHECKED = {
    "a gradient that needs a missing package": (
        COST + "import absent_package\ndef gradient(t, X, y): return absent_package.go(t, X, y)",
        "absent_package",
    ),
    "a gradient that never ends": (
        COST + "def gradient(t, X, y):\n    while True: t = sigmoid(t)",
        "gradient",
    ),
    "a predict that is not understood": (
        COST + "def predict(t, text): return sigmoid(t[0] + len(text.split())) > 0.5",
        "predict",
    ),
    "updates in place, and a sampler": (
        """
        def cost(t, X, y): return losses(X @ t, y).mean()
        class Model:
            def sample(self, X, y): return X[:1], y[:1]
            def update_weights(self, X, y):
                self.w = self.w - 0.1 * X.T @ (sigmoid(X @ self.w + self.b) - y) / len(y)
            def update_bias(self, X, y):
                self.b = self.b - 0.1 * np.mean(sigmoid(X @ self.w + self.b) - y)
        """,
        "Model.update_",
    ),
    "a penalty out of reach": (
        """
        class Settings: l2 = 0.0
        def cost(t, X, y): return losses(X @ t, y).mean() - Settings.l2 * t @ t
        """,
        "cost",
    ),
    "a lone gradient of doubtful sign": (
        "def f(p, q, r): return q.T @ (r - sigmoid(q @ p)) / len(r)",
        "f:",
    ),
    "a focal loss": (
        "def focal_loss(t, X, y): return np.mean((sigmoid(X @ t) - y) ** 2 * losses(X @ t, y))",
        "focal_loss",
    ),
    "stochastic descent on another loss": (
        """
        def train(X, y, lr, epochs):
            w = np.zeros(X.shape[1])
            for _ in range(epochs):
                for x, label in zip(X, y):
                    a = sigmoid(x @ w)
                    w = w - lr * (a - label) * a * (1 - a) * x
            return w
        """,
        "train",
    ),
    "a nameless cost that matches nothing, beside a right gradient": (
        "def g(t, X, y): return X.T @ (sigmoid(X @ t) - y) / len(y)\n"
        "def f(p, q): return np.mean(np.log(1 + p * p) * q + np.log(2 + q * q))",
        "f:",
    ),
    "a trainer that holds data back": (
        "def train(X, y, lr, epochs):\n"
        "    w, split = np.zeros(X.shape[1]), len(y) // 4 + 1\n"
        "    for _ in range(epochs):\n"
        "        w -= lr * X[:split].T @ (sigmoid(X[:split] @ w) - y[:split]) / split\n"
        "    return w",
        "train",
    ),
}


@pytest.mark.parametrize("name", UNCHECKED)
@pytest.mark.slow
def test_it_is_unchecked_with_the_reason_and_a_way_out(name, tmp_path):
    source, reason = UNCHECKED[name]
    result = examined(tmp_path, source)
    assert result.status == "unchecked"
    assert reason in result.reason
    assert "lrcheck.Implementation(" in result.advice


def test_a_sigmoid_alone_is_no_model(tmp_path):
    source = "import numpy as np\ndef sigmoid(z): return np.exp(-np.logaddexp(0, -z))"
    result = examined(tmp_path, source + "\ndef greet(): print('hello')", prelude="")
    assert result.status == "unchecked"
    assert "no cost, gradient or training" in result.reason


def test_a_function_that_is_asked_for_is_judged_alone(tmp_path):
    source = COST + "def gradient(t, X, y): return X.T @ (y - sigmoid(X @ t)) / len(y)"
    statuses = {name: examined(tmp_path, source, only=name).status for name in ("sigmoid", "cost")}
    assert statuses == {"sigmoid": "correct", "cost": "correct"}
    assert examined(tmp_path, source).status == "wrong"


def test_a_written_implementation_replaces_inference(tmp_path):
    source = """
        import lrcheck
        def odd(it): return losses(it["w"].T @ it["X"] + it["b"], it["Y"]).mean()
        mine = lrcheck.Implementation(cost=lambda w, b, X, Y: odd(dict(w=w, b=b, X=X, Y=Y)))
        """
    result = examined(tmp_path, source)
    assert [(v.name, v.status) for v in result.implementations] == [("mine", "correct")]
    wrong = examined(tmp_path, source.replace(".mean()", ".sum()"))
    assert wrong.implementations[0].fault.kind == "reduction"
