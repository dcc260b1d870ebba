"""Backward passes with other contracts: those that are judged, and those that get no verdict."""

import pytest

from lrcheck.loading import load
from lrcheck.verification.examination import examine
from tests.networks.examining import examined, written
from tests.networks.styles import STYLES, Style

pytestmark = pytest.mark.slow

# Each is a right file, a piece of one line, and what makes it wrong.
JUDGED = {
    "a Huber loss inside a trainer, which is no clip": (
        """
def train(X, Y, epochs, lr, delta=0.5):
    W1, W2 = np.random.randn(X.shape[1], 4), np.random.randn(4, Y.shape[1])
    for _ in range(epochs):
        H = np.tanh(X @ W1)
        error = H @ W2 - Y
        tail = delta * (np.abs(error) - delta / 2)
        loss = np.sum(np.where(np.abs(error) <= delta, error**2 / 2, tail))
        dout = np.clip(error, -delta, delta)
        dW1 = X.T @ (dout @ W2.T * (1 - H ** 2))
        dW2 = H.T @ dout
        W1 -= lr * dW1
        W2 -= lr * dW2
        print(loss)
    return W1, W2
""",
        "np.clip(error, -delta, delta)",
        "np.clip(-error, -delta, delta)",
    ),
    "examples that are zipped with their labels": (
        """
def train(X, Y, epochs, lr):
    W1, W2 = np.random.randn(X.shape[1], 4), np.random.randn(4, Y.shape[1])
    for _ in range(epochs):
        dW1, dW2 = np.zeros_like(W1), np.zeros_like(W2)
        for x, y in zip(X, Y):
            h = np.tanh(x @ W1)
            e = h @ W2 - y
            dW1 += np.outer(x, e @ W2.T * (1 - h ** 2))
            dW2 += np.outer(h, e)
        W1 -= lr * dW1 / len(X)
        W2 -= lr * dW2 / len(X)
    return W1, W2
""",
        "dW1 += ",
        "dW1 = ",
    ),
    "one gradient given twice": (
        """
def product_forward(x, z):
    return x * z, (x, z)
def product_backward(dout, cache):
    x, z = cache
    return dout * z, dout * x
""",
        "dout * x",
        "dout * z",
    ),
    "a closure that is returned with its result": (
        """
def linear(x, W, b):
    out = x @ W + b
    def backward(dout):
        return dout @ W.T, x.T @ dout, dout.sum(0)
    return out, backward
def tanh(x):
    y = np.tanh(x)
    return y, lambda dy: dy * (1 - y * y)
""",
        "return dout @ W.T, x.T @ dout, dout.sum(0)",
        "return dout @ W.T, x.T @ dout, dout.mean(0)",
    ),
    "a loss and a gradient from one factory": (
        """
def make_objective(X, Y, lam):
    def objective(W):
        R = np.tanh(X @ W) - Y
        return 0.5 * np.sum(R ** 2) + lam * np.sum(W ** 2)
    def gradient(W):
        A = np.tanh(X @ W)
        return X.T @ ((A - Y) * (1 - A ** 2)) + 2 * lam * W
    return objective, gradient
""",
        "return X.T @ ((A - Y) * (1 - A ** 2)) + 2 * lam * W",
        "return X.T @ ((A - Y) * (1 - A ** 2)) + lam * W",
    ),
    "a network of closures": (
        """
def make_mlp(n_in, n_hidden, n_out, seed=0):
    rng = np.random.default_rng(seed)
    params = {"W1": rng.normal(size=(n_in, n_hidden)), "b1": np.zeros(n_hidden)}
    params |= {"W2": rng.normal(size=(n_hidden, n_out)), "b2": np.zeros(n_out)}
    def forward(X):
        h = np.tanh(X @ params["W1"] + params["b1"])
        return h @ params["W2"] + params["b2"], h
    def loss(X, Y):
        out, _ = forward(X)
        return 0.5 * np.sum((out - Y) ** 2) / len(X)
    def gradients(X, Y):
        out, h = forward(X)
        d = (out - Y) / len(X)
        dh = d @ params["W2"].T * (1 - h ** 2)
        return {"W1": X.T @ dh, "b1": dh.sum(0), "W2": h.T @ d, "b2": d.sum(0)}
    return params, forward, loss, gradients
""",
        'dh = d @ params["W2"].T * (1 - h ** 2)',
        'dh = d @ params["W2"].T * (1 - h)',
    ),
    "a loss for each example": (
        """
class MeanSquared:
    def forward(self, y_pred, y_true):
        return np.mean((y_true - y_pred) ** 2, axis=-1)
    def backward(self, dvalues, y_true):
        self.dinputs = -2 * (y_true - dvalues) / dvalues.shape[1]
        self.dinputs = self.dinputs / len(dvalues)
""",
        "self.dinputs = self.dinputs / len(dvalues)",
        "self.dinputs = self.dinputs * len(dvalues)",
    ),
    "scalar activations that give integers": (
        """
import math
def identity(x):
    return x
def identity_derivative(x):
    return 1
def sigmoid(x):
    return 1 / (1 + math.exp(-x))
def sigmoid_derivative(x):
    return x * (1.0 - x)
def relu(x):
    return max(x, 0)
def relu_derivative(x):
    return 0 if x < 0 else 1
""",
        "return 0 if x < 0 else 1",
        "return 1 if x < 0 else 1",
    ),
    "targets that are distributions": (
        """
def distillation_loss(student_logits, teacher_probs, T=2.0):
    z = student_logits / T
    p = np.exp(z - z.max(axis=1, keepdims=True))
    p /= p.sum(axis=1, keepdims=True)
    loss = -np.sum(teacher_probs * np.log(p)) / len(p)
    grad = (p - teacher_probs) / (T * len(p))
    return loss, grad
""",
        "grad = (p - teacher_probs) / (T * len(p))",
        "grad = (p - teacher_probs) / len(p)",
    ),
    "a loss of scores with its gradient": (
        """
def smoothed_cross_entropy(logits, labels, smoothing=0.1):
    n, k = logits.shape
    logp = logits - np.log(np.exp(logits).sum(1, keepdims=True))
    q = np.full((n, k), smoothing / k)
    q[np.arange(n), labels] += 1 - smoothing
    loss = -(q * logp).sum() / n
    dlogits = (np.exp(logp) - q) / n
    return loss, dlogits
""",
        "dlogits = (np.exp(logp) - q) / n",
        "dlogits = (np.exp(logp) - q) / k",
    ),
    "a threshold below zero": (
        """
def hardswish_forward(x):
    return x * np.clip(x + 3, 0, 6) / 6, x
def hardswish_backward(dout, x):
    slope = np.where(x < -3, 0, np.where(x > 3, 1, (2 * x + 3) / 6))
    return dout * slope
""",
        "slope = np.where(x < -3, 0, np.where(x > 3, 1, (2 * x + 3) / 6))",
        "slope = np.where(x > 3, 1, (2 * x + 3) / 6)",
    ),
    "a clip written as a mask": (
        """
class Net:
    def __init__(self, a, h, b):
        self.W1, self.W2 = np.random.randn(a, h), np.random.randn(h, b)
    def train_step(self, X, Y, lr=0.1):
        H = np.tanh(X @ self.W1)
        out = H @ self.W2
        loss = np.sum((out - Y) ** 2)
        dout = 2 * (out - Y)
        dW2 = H.T @ dout
        dW1 = X.T @ (dout @ self.W2.T * (1 - H ** 2))
        dW1 = np.maximum(np.minimum(dW1, 0.5), -0.5)
        dW2[dW2 > 0.5] = 0.5
        dW2[dW2 < -0.5] = -0.5
        self.W1 -= lr * dW1
        self.W2 -= lr * dW2
        return loss
""",
        "dW1 = X.T @ (dout @ self.W2.T * (1 - H ** 2))",
        "dW1 = X.T @ (dout @ self.W2.T * (1 - H))",
    ),
    "labels before predictions": (
        """
def mse(y, y_hat):
    return np.mean((y - y_hat) ** 2)
def mse_derivative(y, y_hat):
    return 2 * (y_hat - y) / y.size
def bce(p, t):
    return -np.mean(t * np.log(p) + (1 - t) * np.log(1 - p))
def bce_grad(p, t):
    return (p - t) / (p * (1 - p)) / p.size
def rmse(a, b):
    return np.sqrt(np.mean((a - b) ** 2))
def rmse_grad(a, b):
    return (b - a) / (a.size * rmse(a, b))
""",
        "return 2 * (y_hat - y) / y.size",
        "return 2 * (y - y_hat) / y.size",
    ),
    "two inputs of one shape": (
        """
class Multiply:
    def forward(self, x, z):
        self.x, self.z = x, z
        return x * z
    def backward(self, dout):
        dx, dz = dout * self.z, dout * self.x
        return dx, dz
""",
        "dx, dz = dout * self.z, dout * self.x",
        "dx, dz = dout * self.x, dout * self.z",
    ),
    "one tail of a Huber loss": (
        """
def huber_loss(pred, target, delta=3.0):
    gap = np.abs(pred - target)
    loss = np.sum(np.where(gap <= 3.0, gap**2 / 2, 3.0 * (gap - 1.5)))
    grad = np.where(np.abs(pred - target) <= 3.0, pred - target, 3.0 * np.sign(pred - target))
    return loss, grad
""",
        "np.where(np.abs(pred - target) <=",
        "np.where(pred - target <=",
    ),
    "a mask that is not named as one": (
        """
def objective(table, seen, U, V):
    return np.sum((seen * (U @ V.T - table)) ** 2) / 2
def gradients(table, seen, U, V):
    gap = seen * (U @ V.T - table)
    gU, gV = gap @ V, gap.T @ U
    return gU, gV
""",
        "gap = seen * (U @ V.T - table)",
        "gap = U @ V.T - seen * table",
    ),
    "an upstream gradient that is named as a rate": (
        """
class Square:
    def forward(self, x):
        self.x = x
        return x * x
    def backward(self, eta):
        return 2 * self.x * eta
""",
        "2 * self.x",
        "self.x",
    ),
    "a gradient that its update transposes": (
        """
class Affine:
    def __init__(self, n_in, n_out):
        self.W, self.b = np.random.randn(n_in, n_out), np.zeros(n_out)
    def forward(self, x):
        self.x = x
        return x @ self.W + self.b
    def backward(self, dout):
        self.dW = dout.T @ self.x
        self.db = dout.sum(0)
        return dout @ self.W.T
    def apply(self, optimiser):
        self.W = optimiser.moved(self.W, self.dW.T)
""",
        "dout.T @ self.x",
        "self.x.T @ dout",
    ),
    "windows that must tile the image": (
        """
class Pool:
    def __init__(self, size=2):
        self.size = size
    def forward(self, x):
        (n, c, h, w), k = x.shape, self.size
        return x.reshape(n, c, h // k, k, w // k, k).mean(axis=(3, 5))
    def backward(self, dout):
        k = self.size
        return dout.repeat(k, axis=2).repeat(k, axis=3) / k**2
""",
        "dout.repeat(k, axis=2).repeat(k, axis=3)",
        "np.tile(dout, (1, 1, k, k))",
    ),
    "one step in a script, with no loop": (
        """
x, y = np.array([[0.2, 0.7, 0.1]]), np.array([[1.0, 0.0]])
W1, W2 = np.random.randn(3, 4), np.random.randn(4, 2)
h = np.tanh(x @ W1)
out = h @ W2
loss = np.sum((out - y) ** 2) / 2
dh = (out - y) @ W2.T * (1 - h**2)
dW1, dW2 = x.T @ dh, h.T @ (out - y)
W1 -= 0.1 * dW1
W2 -= 0.1 * dW2
""",
        "(1 - h**2)",
        "(1 - h)",
    ),
    "an activation for each layer, in a list": (
        """
class Net:
    def __init__(self, sizes, activations):
        self.weights = [np.random.randn(a, b) for a, b in zip(sizes, sizes[1:])]
        self.activations = activations
    def train_step(self, x, y, lr):
        outputs = [x]
        for W, kind in zip(self.weights, self.activations, strict=True):
            z = outputs[-1] @ W
            outputs.append(1 / (1 + np.exp(-z)) if kind == "sigmoid" else np.tanh(z))
        delta = outputs[-1] - y
        for i in reversed(range(len(self.weights))):
            a = outputs[i + 1]
            delta = delta * (a * (1 - a) if self.activations[i] == "sigmoid" else 1 - a * a)
            dW, delta = outputs[i].T @ delta, delta @ self.weights[i].T
            self.weights[i] -= lr * dW
""",
        "a * (1 - a)",
        "a * (1 + a)",
    ),
}
# Each is a file that may be right, and a part of the reason why it is unchecked.
WITHHELD = {
    "a gradient by the scores": (
        """
def sigmoid(z):
    return 1 / (1 + np.exp(-z))
class OutputLayer:
    def __init__(self, a, b):
        self.W, self.b = np.random.randn(a, b), np.zeros(b)
    def forward(self, x):
        self.x = x
        self.a = sigmoid(x @ self.W + self.b)
        return self.a
    def backward(self, dz):
        self.dW = self.x.T @ dz
        self.db = dz.sum(0)
        return dz @ self.W.T
""",
        "by the input of its activation",
    ),
    "truncation": (
        """
class RNN:
    def __init__(self, n_in, n_hidden, n_out):
        self.U, self.W = np.random.randn(n_hidden, n_in), np.random.randn(n_hidden, n_hidden)
        self.V = np.random.randn(n_out, n_hidden)
        self.bptt_truncate = 2
    def forward(self, x):
        s = np.zeros((len(x) + 1, len(self.W)))
        o = np.zeros((len(x), len(self.V)))
        for t in range(len(x)):
            s[t] = np.tanh(self.U[:, x[t]] + self.W @ s[t - 1])
            e = np.exp(self.V @ s[t])
            o[t] = e / e.sum()
        return o, s
    def loss(self, x, y):
        o, s = self.forward(x)
        return -np.sum(np.log(o[np.arange(len(y)), y]))
    def bptt(self, x, y):
        o, s = self.forward(x)
        dU, dV, dW = np.zeros(self.U.shape), np.zeros(self.V.shape), np.zeros(self.W.shape)
        o[np.arange(len(y)), y] -= 1
        for t in range(len(y))[::-1]:
            dV += np.outer(o[t], s[t])
            delta = self.V.T @ o[t] * (1 - s[t] ** 2)
            for step in range(max(0, t - self.bptt_truncate), t + 1)[::-1]:
                dW += np.outer(delta, s[step - 1])
                dU[:, x[step]] += delta
                delta = self.W.T @ delta * (1 - s[step - 1] ** 2)
        return dU, dV, dW
""",
        "steps back in time",
    ),
    "a symmetric matrix": (
        """
def gcn_forward(A, X, W1, W2):
    H = np.maximum(A @ X @ W1, 0)
    return A @ H @ W2, (A, X, H, W2)
def gcn_backward(dout, cache):
    A, X, H, W2 = cache
    dW2 = (A @ H).T @ dout
    dH = A @ dout @ W2.T
    dH = dH * (H > 0)
    dW1 = (A @ X).T @ dH
    return dW1, dW2
""",
        "only if `A` is symmetric",
    ),
    "results in another order": (
        """
class Multiply:
    def forward(self, a, b):
        self.a, self.b = a, b
        return a * b
    def backward(self, dout):
        return dout * self.a, dout * self.b
class Add:
    def forward(self, a, b):
        return a + b
    def backward(self, dout):
        return dout, dout
""",
        "in another order",
    ),
    "the weights of the layer above": (
        """
class Layer:
    def __init__(self, n_in, n_out):
        self.W = np.random.randn(n_in, n_out)
    def forward(self, x):
        self.x, self.a = x, np.tanh(x @ self.W)
        return self.a
    def backward(self, above, error):
        self.error = error @ above.T * (1 - self.a**2)
        self.dW = self.x.T @ self.error
        return self.error
""",
        "may not be how it is called",
    ),
    "a weight whose gradient is out of sight": (
        """
class Layer:
    def __init__(self, n_in, n_out):
        self.W = np.random.randn(n_in, n_out)
    def forward(self, x):
        self.x = x
        return x @ self.W
    def backward(self, dout):
        print(self.x.T @ dout)
        return dout @ self.W.T
""",
        "no gradient was seen",
    ),
    "a script that only prints a gradient": (
        """
def soft(x):
    return x / (1 + np.abs(x))
def soft_prime(x):
    return 1 / (1 + np.abs(x)) ** 2
x, w = 0.3, 0.5
print(x * soft_prime(w * x))
""",
        "outside any training loop",
    ),
}
ACCUMULATING = """
import numpy as np
def train(X, Y, epochs, lr):
    W1, W2 = np.random.randn(X.shape[1], 4), np.random.randn(4, Y.shape[1])
    dW1, dW2 = np.zeros_like(W1), np.zeros_like(W2)
    for _ in range(epochs):
        H = np.tanh(X @ W1)
        error = H @ W2 - Y
        dW1 = {kept} * dW1 + X.T @ (error @ W2.T * (1 - H**2))
        dW2 = {kept} * dW2 + H.T @ error
        W1 -= lr * dW1
        W2 -= lr * dW2
    return W1, W2
"""
ONE_LAYER = """
import numpy as np
def fit(X, y, epochs, rate):
    "{}"
    w = np.random.randn(X.shape[1], 1)
    for _ in range(epochs):
        out = 1 / (1 + np.exp(-X @ w))
        w += rate * X.T @ ((y - out) * out * (1 - out))
    return w
"""


def result(folder, source):
    return examine(load(written(folder, source)))


@pytest.mark.parametrize("name", JUDGED)
def test_the_right_file_passes_and_the_fault_is_found_on_its_line(tmp_path, name):
    source, *fault = JUDGED[name]
    style = Style("import numpy as np\n" + source, (tuple(fault),))
    assert result(tmp_path, style.source).status == "consistent"
    source, line = style.planted(0)
    verdict = result(tmp_path, source).implementations[0]
    assert (verdict.status, verdict.fault.location.line) == ("wrong", line)


@pytest.mark.parametrize("name", WITHHELD)
def test_what_may_be_meant_is_unchecked_with_the_reason(tmp_path, name):
    source, reason = WITHHELD[name]
    verdict = examined(tmp_path, "import numpy as np\n" + source).verdicts[0]
    assert verdict.status == "unchecked"
    assert reason in verdict.findings[0].detail


def test_the_threshold_of_a_loss_is_not_lifted_as_a_clip_is(tmp_path):
    source, clip, _ = JUDGED["a Huber loss inside a trainer, which is no clip"]
    assert (
        result(tmp_path, "import numpy as np\n" + source.replace(clip, "error")).status == "wrong"
    )


def test_a_loss_is_not_fed_by_an_unrelated_layer_beside_it(tmp_path):
    source = STYLES["layers"].source + STYLES["factorisation"].source
    assert result(tmp_path, source).status == "consistent"


def test_a_gradient_that_is_never_reset_is_wrong_and_a_momentum_is_not(tmp_path):
    assert result(tmp_path, ACCUMULATING.format(kept=0.9)).status == "consistent"
    assert "takes the one before it again" in result(tmp_path, ACCUMULATING.format(kept=1)).reason


def test_one_sigmoid_layer_may_train_on_squared_error_unless_it_is_called_logistic(tmp_path):
    assert result(tmp_path, ONE_LAYER.format("One neuron.")).status == "consistent"
    assert result(tmp_path, ONE_LAYER.format("Logistic regression.")).status != "consistent"
