"""Faults that one plain call would hide: at a default, behind a leeway, or in a second call."""

import pytest

from lrcheck.loading import load
from lrcheck.verification.examination import examine
from tests.networks.examining import written
from tests.networks.styles import Style

pytestmark = pytest.mark.slow

# Each is a right file, with pieces of one line and what makes each wrong.
FOUND = {
    "shapes that are declared side by side": Style(
        """
def step(x, target, U, p, V, q, eta=0.1):
    '''x: (n, d)  target: (n, 1)  U: (d, h)  p: (h,)  V: (h, 1)  q: (1,)'''
    h = np.tanh(x @ U + p)
    out = h @ V + q
    loss = np.sum((out - target) ** 2) / 2
    ds = (out - target) @ V.T * (1 - h**2)
    V -= eta * h.T @ (out - target)
    q -= eta * (out - target).sum(axis=0)
    U -= eta * x.T @ ds
    p -= eta * ds.sum(axis=0)
    return loss
""",
        (("(1 - h**2)", "(1 - h)"),),
    ),
    "weights that are called layers": Style(
        """
def make_layers(widths):
    return [np.random.randn(a, b) for a, b in zip(widths, widths[1:])]
def forward(layers, x):
    cache = [x]
    for W in layers:
        cache.append(np.tanh(cache[-1] @ W))
    return cache[-1], cache
def loss(prediction, y):
    return np.sum((prediction - y) ** 2) / 2
def backward(layers, cache, y):
    dh, grads = cache[-1] - y, []
    for k in reversed(range(len(layers))):
        dz = dh * (1 - cache[k + 1] ** 2)
        grads.insert(0, cache[k].T @ dz)
        dh = dz @ layers[k].T
    return grads
""",
        (("cache[k + 1] ** 2", "cache[k + 1]"),),
    ),
    "settings that a model leaves at 1": Style(
        """
class Dense:
    def __init__(self, n_in, n_out, l2=0.0):
        self.W = np.random.randn(n_in, n_out)
        self.b = np.zeros(n_out)
    def forward(self, x):
        self.x = x
        return x @ self.W + self.b
    def backward(self, dout):
        self.dW = self.x.T @ dout
        self.db = dout.sum(0)
        return dout @ self.W.T
class ELU:
    def __init__(self, alpha=1.0):
        self.alpha = alpha
    def forward(self, x):
        self.x = x
        return np.where(x > 0, x, self.alpha * np.expm1(x))
    def backward(self, dout):
        return dout * np.where(self.x > 0, 1.0, self.alpha * np.exp(self.x))
class Swish:
    def __init__(self, beta=1):
        self.beta = beta
    def forward(self, x):
        self.x, self.s = x, 1 / (1 + np.exp(-self.beta * x))
        return x * self.s
    def backward(self, dout):
        return dout * (self.s + self.beta * self.x * self.s * (1 - self.s))
class SoftmaxCE:
    def __init__(self, temperature=1.0):
        self.T = temperature
    def forward(self, logits, y):
        e = np.exp(logits / self.T)
        self.p, self.y = e / e.sum(1, keepdims=True), y
        return -np.mean(np.log(self.p[np.arange(len(y)), y]))
    def backward(self):
        d = self.p.copy()
        d[np.arange(len(d)), self.y] -= 1
        return d / len(d) / self.T
class Model:
    def __init__(self, n_in, n_hidden, n_out):
        self.layers = [Dense(n_in, n_hidden), ELU(), Swish(), Dense(n_hidden, n_out)]
        self.criterion = SoftmaxCE()
    def forward(self, X, y):
        for layer in self.layers:
            X = layer.forward(X)
        return self.criterion.forward(X, y)
    def backward(self):
        g = self.criterion.backward()
        for layer in reversed(self.layers):
            g = layer.backward(g)
""",
        (("self.s + self.beta * self.x", "self.s + self.x"), ("d / len(d) / self.T", "d / len(d)")),
    ),
    "settings that a trainer leaves at their defaults": Style(
        """
def init(n_x, n_h, n_y):
    W1, W2 = np.random.randn(n_h, n_x), np.random.randn(n_y, n_h)
    return {"W1": W1, "b1": np.zeros((n_h, 1)), "W2": W2, "b2": np.zeros((n_y, 1))}
def forward(X, params, slope=0.01):
    Z1 = params["W1"] @ X + params["b1"]
    A1 = np.where(Z1 > 0, Z1, slope * Z1)
    A2 = params["W2"] @ A1 + params["b2"]
    return A2, (Z1, A1, A2)
def cost(A2, Y, params, lambd=0):
    m = Y.shape[1]
    penalty = np.sum(params["W1"] ** 2) + np.sum(params["W2"] ** 2)
    return np.sum((A2 - Y) ** 2) / (2 * m) + lambd / (2 * m) * penalty
def backward(X, Y, params, cache, lambd=0, slope=0.01):
    Z1, A1, A2 = cache
    m = X.shape[1]
    dZ2 = (A2 - Y) / m
    dW2 = dZ2 @ A1.T + lambd / m * params["W2"]
    db2 = dZ2.sum(axis=1, keepdims=True)
    dZ1 = params["W2"].T @ dZ2 * np.where(Z1 > 0, 1, slope)
    dW1 = dZ1 @ X.T + lambd / m * params["W1"]
    db1 = dZ1.sum(axis=1, keepdims=True)
    return {"W1": dW1, "b1": db1, "W2": dW2, "b2": db2}
def train(X, Y, n_h=4, epochs=100, lr=0.1):
    params = init(X.shape[0], n_h, Y.shape[0])
    for _ in range(epochs):
        A2, cache = forward(X, params)
        print(cost(A2, Y, params))
        grads = backward(X, Y, params, cache)
        for k in params:
            params[k] -= lr * grads[k]
    return params
""",
        (
            ("dZ1 @ X.T + lambd / m *", "dZ1 @ X.T + lambd *"),
            ("np.where(Z1 > 0, 1, slope)", "np.where(Z1 > 0, 1, 0.01)"),
            ("m = X.shape[1]", "m = X.shape[0]"),
        ),
    ),
    "a threshold that a trainer leaves at its default": Style(
        """
def robust_loss(w, b, X, y, delta=0.6):
    r = X @ w + b - y
    return np.mean(np.where(np.abs(r) < delta, r * r / 2, delta * np.abs(r) - delta**2 / 2))
def robust_gradient(w, b, X, y, delta=0.6):
    r = X @ w + b - y
    pull = np.where(np.abs(r) < delta, r, np.sign(r) * delta)
    dw = X.T @ pull / len(y)
    db = np.mean(pull)
    return dw, db
def fit(X, y, steps=50, rate=0.1):
    w, b = np.zeros(X.shape[1]), 0.0
    for _ in range(steps):
        dw, db = robust_gradient(w, b, X, y)
        w, b = w - rate * dw, b - rate * db
    return w, b
""",
        (("np.sign(r) * delta", "np.sign(r)"), ("np.mean(pull)", "np.sum(pull)")),
    ),
    "optional weights of a loss's terms": Style(
        """
def weighted_cross_entropy(logits, labels, weights=None, smoothing=0.0, reduction="mean"):
    n, k = logits.shape
    if weights is None:
        weights = np.ones(n)
    logp = logits - np.log(np.exp(logits).sum(1, keepdims=True))
    target = np.eye(k)[labels] * (1 - smoothing) + smoothing / k
    loss = -np.sum(weights[:, None] * target * logp)
    grad = (np.exp(logp) - target) * weights[:, None]
    if reduction == "mean":
        loss = loss / weights.sum()
        grad = grad / weights.sum()
    return loss, grad
""",
        (("- target) * weights[:, None]", "- target)"), ("grad / weights.sum()", "grad / n")),
    ),
    "an optional mask and scale": Style(
        """
def attention_forward(Q, K, V, mask=None, scale=None):
    if scale is None:
        scale = 1 / np.sqrt(Q.shape[-1])
    S = Q @ K.T * scale
    if mask is not None:
        S = S * mask
    P = np.exp(S) / np.exp(S).sum(-1, keepdims=True)
    return P @ V, (Q, K, V, P, mask, scale)
def attention_backward(dout, cache):
    Q, K, V, P, mask, scale = cache
    dV = P.T @ dout
    dP = dout @ V.T
    dS = P * (dP - (dP * P).sum(-1, keepdims=True))
    dS = dS if mask is None else dS * mask
    dQ = dS @ K * scale
    dK = dS.T @ Q * scale
    return dQ, dK, dV
""",
        (
            ("dS if mask is None else dS * mask", "dS"),
            ("dS @ K * scale", "dS @ K / np.sqrt(Q.shape[-1])"),
        ),
    ),
    "an optional first state": Style(
        """
def rnn_forward(xs, Wx, Wh, b, h0=None):
    T = len(xs)
    hs = np.zeros((T + 1, Wh.shape[0]))
    if h0 is not None:
        hs[0] = h0
    for t in range(T):
        hs[t + 1] = np.tanh(xs[t] @ Wx + hs[t] @ Wh + b)
    return hs[1:], (xs, hs, Wx, Wh)
def rnn_backward(dhs, cache):
    xs, hs, Wx, Wh = cache
    dWx, dWh, db = np.zeros_like(Wx), np.zeros_like(Wh), np.zeros(Wh.shape[0])
    dxs, dh = np.zeros_like(xs), np.zeros(Wh.shape[0])
    for t in reversed(range(len(xs))):
        da = (dhs[t] + dh) * (1 - hs[t + 1] ** 2)
        dWx += np.outer(xs[t], da)
        dWh += np.outer(hs[t], da)
        db += da
        dxs[t] = Wx @ da
        dh = Wh @ da
    return dxs, dWx, dWh, db, dh
""",
        (
            ("dWh += np.outer(hs[t], da)", "dWh += np.outer(hs[t], da) if t > 0 else 0"),
            ("db, dh", "db, da"),
        ),
    ),
    "an axis and a whole temperature": Style(
        """
def softmax_forward(x, axis=-1, T=1):
    e = np.exp(x / T)
    y = e / e.sum(axis=axis, keepdims=True)
    return y, (y, axis, T)
def softmax_backward(dy, cache):
    y, axis, T = cache
    return y * (dy - (dy * y).sum(axis=axis, keepdims=True)) / T
""",
        (("(dy * y).sum(axis=axis", "(dy * y).sum(axis=-1"), ("True)) / T", "True))")),
    ),
    "a derivative that is a sigmoid at its defaults": Style(
        """
def softplus(x, beta=1.0):
    return np.log1p(np.exp(beta * x)) / beta
def softplus_grad(x, beta=1.0):
    return 1 / (1 + np.exp(-beta * x))
""",
        (("np.exp(-beta * x)", "np.exp(-x)"),),
    ),
    "a setting in a dict": Style(
        """
def leaky_forward(x, config):
    slope = config.get("slope", 0.01)
    gain = config.get("gain", 1.0)
    return gain * np.where(x > 0, x, slope * x), (x, slope, gain)
def leaky_backward(dout, cache):
    x, slope, gain = cache
    return gain * dout * np.where(x > 0, 1, slope)
""",
        (("1, slope)", "1, 0.01)"),),
    ),
    "an index that is repeated only in a batch": Style(
        """
class Embedding:
    def __init__(self, vocab, dim):
        self.W = np.random.randn(vocab, dim)
        self.dW = np.zeros_like(self.W)
    def forward(self, idx):
        self.idx = idx
        return self.W[idx]
    def backward(self, dout):
        self.dW[...] = 0
        np.add.at(self.dW, self.idx, dout)
""",
        (("np.add.at(self.dW, self.idx, dout)", "self.dW[self.idx] += dout"),),
    ),
    "an index of padding": Style(
        """
class Embedding:
    def __init__(self, vocab_size, dim, padding_idx=None):
        self.weight = np.random.randn(vocab_size, dim)
        self.padding_idx = padding_idx
    def forward(self, tokens):
        self.tokens = tokens
        out = self.weight[tokens]
        if self.padding_idx is not None:
            out = out * (tokens != self.padding_idx)[..., None]
        return out
    def backward(self, dout):
        self.grad_weight = np.zeros_like(self.weight)
        np.add.at(self.grad_weight, self.tokens, dout)
        if self.padding_idx is not None:
            self.grad_weight[self.padding_idx] = 0
""",
        (("self.grad_weight[self.padding_idx] = 0", "self.grad_weight[0] = 0"),),
    ),
    "a stride and a dilation along a signal": Style(
        """
class Conv1D:
    def __init__(self, k, stride=1, dilation=1):
        self.w = np.random.randn(k)
        self.dw = np.zeros(k)
        self.stride, self.dilation = stride, dilation
    def forward(self, x):
        self.x = x
        span = self.dilation * (len(self.w) - 1) + 1
        n = (x.shape[1] - span) // self.stride + 1
        out = np.zeros((len(x), n))
        for i in range(n):
            for j in range(len(self.w)):
                out[:, i] += self.w[j] * x[:, i * self.stride + j * self.dilation]
        return out
    def backward(self, dout):
        dx = np.zeros_like(self.x)
        self.dw = np.zeros_like(self.w)
        for i in range(dout.shape[1]):
            for j in range(len(self.w)):
                p = i * self.stride + self.dilation * j
                self.dw[j] += dout[:, i] @ self.x[:, p]
                dx[:, p] += self.w[j] * dout[:, i]
        return dx
""",
        (
            ("+ self.dilation * j", "+ j"),
            ("p = i * self.stride", "p = i"),
            ("dx[:, p] +=", "dx[:, p] ="),
        ),
    ),
    "a weight behind a factor that starts at 0": Style(
        """
class Block:
    def __init__(self, d):
        self.W = np.random.randn(d, d)
        self.alpha = np.zeros(1)
        self.scale = 1.0
    def forward(self, x):
        self.x, self.h = x, np.tanh(x @ self.W)
        return self.scale * x + self.alpha * self.h
    def backward(self, dout):
        self.dalpha = np.array([np.sum(dout * self.h)])
        dz = dout * self.alpha * (1 - self.h ** 2)
        self.dW = self.x.T @ dz
        return self.scale * dout + dz @ self.W.T
""",
        (("np.sum(dout * self.h)", "np.mean(dout * self.h)"),),
    ),
    "a weight that multiplies a state of zeros": Style(
        """
class Cell:
    def __init__(self, n_in, n_hidden):
        self.h = np.zeros((n_hidden, 1))
        self.Wx = np.random.randn(n_hidden, n_in)
        self.Wh = np.random.randn(n_hidden, n_hidden)
    def advance(self, x):
        self.before = self.h
        self.h = np.tanh(self.Wx @ x + self.Wh @ self.h)
        return self.h
    def backward(self, x, dh):
        dz = dh * (1 - self.h ** 2)
        dWx = dz @ x.T
        dWh = np.outer(dz.sum(1), self.before)
        return dWx, dWh
""",
        (("self.before)", "self.h[:, 0])"),),
    ),
    "the gradient by a number that a layer keeps": Style(
        """
class PReLU:
    def __init__(self, init=0.25):
        self.a = init
    def forward(self, x):
        self.x = x
        return np.where(x > 0, x, self.a * x)
    def backward(self, dout):
        self.da = np.sum(dout * np.minimum(self.x, 0))
        return dout * np.where(self.x > 0, 1, self.a)
""",
        (("np.minimum(self.x, 0)", "self.x"),),
    ),
    "the gradient by a number that a layer takes": Style(
        """
def swish_forward(x, beta):
    s = 1 / (1 + np.exp(-beta * x))
    return x * s, (x, s, beta)
def swish_backward(dout, cache):
    x, s, beta = cache
    dx = dout * (s + beta * x * s * (1 - s))
    dbeta = np.sum(dout * x * x * s * (1 - s))
    return dx, dbeta
""",
        (("dout * x * x * s", "dout * x * s"),),
    ),
    "the gradient by a temperature": Style(
        """
def contrastive_loss(a, b, temperature=0.1):
    S = a @ b.T / temperature
    P = np.exp(S) / np.exp(S).sum(1, keepdims=True)
    loss = -np.mean(np.log(np.diag(P)))
    dS = (P - np.eye(len(a))) / len(a)
    da = dS @ b / temperature
    db = dS.T @ a / temperature
    dtemperature = -np.sum(dS * S) / temperature
    return loss, da, db, dtemperature
""",
        (("-np.sum(dS * S) / temperature", "-np.sum(dS * S)"),),
    ),
    "an upstream gradient that is one number": Style(
        """
def norm_forward(x):
    n = np.sqrt(np.sum(x ** 2))
    return n, (x, n)
def norm_backward(dout, cache):
    x, n = cache
    return dout * x / n
""",
        (("dout * x / n", "x / n"),),
    ),
    "a sum with an alpha, which is no update": Style(
        """
class Shifted:
    def __init__(self, n_in, n_out, alpha=1.0):
        self.W, self.V = np.random.randn(n_in, n_out), np.random.randn(n_out, n_out)
        self.alpha = alpha
    def forward(self, X, y):
        self.X, self.h = X, np.tanh(X @ self.W)
        self.shifted = self.h + self.alpha
        self.gap = self.shifted @ self.V - y
        loss = np.mean(self.gap ** 2)
        return loss
    def backward(self):
        dout = 2 * self.gap / self.gap.size
        self.dV = (self.h + self.alpha).T @ dout
        self.dW = self.X.T @ (dout @ self.V.T * (1 - self.h ** 2))
""",
        (("self.gap.size", "len(self.gap)"),),
    ),
    "gradients that add up from one step to the next": Style(
        """
class Dense:
    def __init__(self, n_in, n_out):
        self.W, self.b = np.random.randn(n_in, n_out), np.zeros(n_out)
        self.dW, self.db = np.zeros_like(self.W), np.zeros_like(self.b)
    def forward(self, x):
        self.x = x
        return x @ self.W + self.b
    def backward(self, dout):
        self.dW = self.x.T @ dout
        self.db = dout.sum(0)
        return dout @ self.W.T
    def step(self, lr):
        self.W -= lr * self.dW
        self.b -= lr * self.db
class Tanh:
    def forward(self, x):
        self.y = np.tanh(x)
        return self.y
    def backward(self, dout):
        return dout * (1 - self.y ** 2)
    def step(self, lr):
        pass
class MSE:
    def forward(self, pred, target):
        self.diff = pred - target
        return np.mean(self.diff ** 2)
    def backward(self):
        return 2 * self.diff / self.diff.size
class Net:
    def __init__(self, n_in, n_hidden, n_out):
        self.layers = [Dense(n_in, n_hidden), Tanh(), Dense(n_hidden, n_out)]
        self.loss = MSE()
    def train_step(self, X, y, lr=0.1):
        for layer in self.layers:
            X = layer.forward(X)
        loss = self.loss.forward(X, y)
        g = self.loss.backward()
        for layer in reversed(self.layers):
            g = layer.backward(g)
        for layer in self.layers:
            layer.step(lr)
        return loss
""",
        (
            ("self.dW = self.x.T @ dout", "self.dW += self.x.T @ dout"),
            ("self.db = dout.sum(0)", "self.db += dout.sum(0)"),
            ("self.b -= lr * self.db", "self.b += lr * self.db"),
        ),
    ),
    "the scale of dropout in a trainer": Style(
        """
class MLP:
    def __init__(self, n_in, n_hidden, n_out, momentum=0.9, keep_prob=1.0):
        self.W1, self.W2 = np.random.randn(n_in, n_hidden), np.random.randn(n_hidden, n_out)
        self.v1, self.v2 = 0, 0
        self.momentum, self.keep_prob = momentum, keep_prob
    def fit(self, X, Y, epochs=10, lr=0.1):
        for _ in range(epochs):
            A = np.tanh(X @ self.W1)
            M = (np.random.rand(*A.shape) < self.keep_prob) / self.keep_prob
            H = A * M
            out = H @ self.W2
            loss = 0.5 * np.sum((out - Y) ** 2) / len(X)
            dout = (out - Y) / len(X)
            dW2 = H.T @ dout
            dA = dout @ self.W2.T * M
            dW1 = X.T @ (dA * (1 - A ** 2))
            self.v1 = self.momentum * self.v1 - lr * dW1
            self.v2 = self.momentum * self.v2 - lr * dW2
            self.W1 += self.v1
            self.W2 += self.v2
        return loss
""",
        (("self.W2.T * M", "self.W2.T * (M > 0)"),),
    ),
    "a derivative that is off by a factor on the way": Style(
        """
def spread_forward(x):
    mu = x.mean(axis=0)
    centred = x - mu
    var = np.mean(centred ** 2, axis=0)
    root = np.sqrt(var)
    return x / root, (x, centred, root)
def spread_backward(dout, cache):
    x, centred, root = cache
    droot = -np.sum(dout * x, axis=0) / root ** 2
    dvar = 0.5 * droot / root
    dcentred = 2 * centred * dvar / len(x)
    dx = dout / root + dcentred - dcentred.mean(axis=0)
    return dx
""",
        (("0.5 * droot", "droot"), ("0.5 * droot", "-0.5 * droot")),
    ),
    "one part of a flat gradient": Style(
        """
def cost(params, Y, R, n_users, n_items, n_features):
    P = params[:n_items * n_features].reshape(n_items, n_features)
    Q = params[n_items * n_features:].reshape(n_users, n_features)
    gap = P @ Q.T - Y
    J = np.sum(R * gap ** 2) / 2
    P_grad = (gap * R) @ Q
    Q_grad = (gap * R).T @ P
    return J, np.concatenate([P_grad.ravel(), Q_grad.ravel()])
""",
        (("(gap * R) @ Q", "gap @ Q"),),
    ),
    "a step that is missing, for one example at a time": Style(
        """
def squash(z):
    return 1 / (1 + np.exp(-z))
class Network:
    def __init__(self, n_in, n_hidden, n_out):
        self.W1, self.W2 = np.random.randn(n_hidden, n_in), np.random.randn(n_out, n_hidden)
        self.b1, self.b2 = np.zeros((n_hidden, 1)), np.zeros((n_out, 1))
    def cost(self, x, y):
        return np.sum((squash(self.W2 @ squash(self.W1 @ x + self.b1) + self.b2) - y) ** 2) / 2
    def backprop(self, x, y):
        h = squash(self.W1 @ x + self.b1)
        a = squash(self.W2 @ h + self.b2)
        delta = (a - y) * a * (1 - a)
        dW2 = delta @ h.T
        hidden = self.W2.T @ delta * h * (1 - h)
        return {"W1": hidden @ x.T, "b1": hidden, "W2": dW2, "b2": delta}
""",
        (("(a - y) * a * (1 - a)", "a - y"),),
    ),
}

# Each right file has a twin that may be meant, by the reason for which that one is unchecked.
DOUBTED = {
    "`w` changes the output, and no gradient": Style(
        """
def scale_forward(x, w):
    h = np.tanh(x)
    out = h * w
    return out, (h, w)
def scale_backward(dout, cache):
    h, w = cache
    dw = (dout * h).sum(axis=0)
    dx = dout * w * (1 - h ** 2)
    return dx, dw
""",
        (("return dx, dw", "return dx, None"),),
    ),
    "in another order": Style(
        """
def sigmoid(x):
    return 1 / (1 + np.exp(-x))
def gru_forward(x, h, Wz, Uz, Wr, Ur, Wh, Uh):
    z = sigmoid(x @ Wz + h @ Uz)
    r = sigmoid(x @ Wr + h @ Ur)
    c = np.tanh(x @ Wh + (r * h) @ Uh)
    return (1 - z) * h + z * c, (x, h, z, r, c, Wz, Uz, Wr, Ur, Wh, Uh)
def gru_backward(dout, cache):
    x, h, z, r, c, Wz, Uz, Wr, Ur, Wh, Uh = cache
    dz = dout * (c - h) * z * (1 - z)
    dc = dout * z * (1 - c ** 2)
    drh = dc @ Uh.T
    dr = drh * h * r * (1 - r)
    dx = dz @ Wz.T + dr @ Wr.T + dc @ Wh.T
    dh = dout * (1 - z) + drh * r + dz @ Uz.T + dr @ Ur.T
    return dx, dh, x.T @ dz, h.T @ dz, x.T @ dr, h.T @ dr, x.T @ dc, (r * h).T @ dc
""",
        (("x.T @ dz, h.T @ dz, x.T @ dr", "x.T @ dr, h.T @ dz, x.T @ dz"),),
    ),
    "uses what the first one left": Style(
        """
class ReLU:
    def __init__(self):
        self.mask = None
    def forward(self, x):
        if True:
            self.mask = x > 0
        return np.maximum(x, 0)
    def backward(self, dout):
        return dout * self.mask
""",
        (("if True:", "if self.mask is None:"),),
    ),
}

# Each passes, although another value for one of its arguments would fail.
RIGHT = {
    "a bound against overflow": Style(
        """
def sigmoid(x, limit=500.0):
    return 1 / (1 + np.exp(-np.clip(x, -limit, limit)))
def sigmoid_grad(x, limit=500.0):
    s = sigmoid(x, limit)
    return s * (1 - s)
""",
        (),
    ),
    "a weight decay whose name is like a weight's": Style(
        """
class Net:
    def __init__(self, d, h, k, weight_decay=0.0):
        self.W1, self.W2 = np.random.randn(d, h), np.random.randn(h, k)
        self.wd = weight_decay
    def loss(self, X, y, sample_weight=None):
        sw = np.ones(len(X)) if sample_weight is None else sample_weight
        H = np.maximum(X @ self.W1, 0)
        S = H @ self.W2
        P = np.exp(S) / np.exp(S).sum(1, keepdims=True)
        loss = -np.mean(sw * np.log(P[np.arange(len(X)), y]))
        loss += self.wd * (np.sum(self.W1 ** 2) + np.sum(self.W2 ** 2))
        dS = P.copy()
        dS[np.arange(len(X)), y] -= 1
        dS *= sw[:, None] / len(X)
        grads = {}
        grads["W2"] = H.T @ dS + 2 * self.wd * self.W2
        grads["W1"] = X.T @ (dS @ self.W2.T * (H > 0)) + 2 * self.wd * self.W1
        return loss, grads
    def train(self, X, y, epochs=10, lr=0.1):
        for _ in range(epochs):
            loss, grads = self.loss(X, y)
            self.W1 -= lr * grads["W1"]
            self.W2 -= lr * grads["W2"]
""",
        (),
    ),
    "a row of padding that gets no gradient": Style(
        """
class Embedding:
    def __init__(self, vocab_size, dim, padding_idx=None):
        self.weight = np.random.randn(vocab_size, dim)
        self.padding_idx = padding_idx
    def forward(self, tokens):
        self.tokens = tokens
        return self.weight[tokens]
    def backward(self, dout):
        self.grad_weight = np.zeros_like(self.weight)
        np.add.at(self.grad_weight, self.tokens, dout)
        if self.padding_idx is not None:
            self.grad_weight[self.padding_idx] = 0
""",
        (),
    ),
    "a vector of lengths": Style(
        """
def mean_pool_forward(x, lengths):
    N, T, D = x.shape
    mask = np.arange(T)[None, :] < lengths[:, None]
    return (x * mask[..., None]).sum(1) / lengths[:, None], (mask, lengths)
def mean_pool_backward(dout, cache):
    mask, lengths = cache
    return mask[..., None] * (dout / lengths[:, None])[:, None, :]
""",
        (),
    ),
    "settings that only one of the passes has": Style(
        """
def forward(X, W1, b1, W2, b2, keep_prob=1.0, temperature=1):
    H = np.tanh(X @ W1 + b1)
    if keep_prob < 1:
        H = H * (np.random.rand(*H.shape) < keep_prob) / keep_prob
    S = (H @ W2 + b2) / temperature
    return np.exp(S) / np.exp(S).sum(1, keepdims=True), H
def cross_entropy(P, y):
    return -np.mean(np.log(P[np.arange(len(y)), y]))
def backward(X, y, P, H, W2, weight_decay=0.0):
    dS = P.copy()
    dS[np.arange(len(y)), y] -= 1
    dS /= len(y)
    dZ = dS @ W2.T * (1 - H ** 2)
    return X.T @ dZ, dZ.sum(0), H.T @ dS + weight_decay * W2, dS.sum(0)
def train(X, y, W1, b1, W2, b2, epochs=10, lr=0.1):
    for _ in range(epochs):
        P, H = forward(X, W1, b1, W2, b2)
        print(cross_entropy(P, y))
        dW1, db1, dW2, db2 = backward(X, y, P, H, W2)
        W1 -= lr * dW1
        b1 -= lr * db1
        W2 -= lr * dW2
        b2 -= lr * db2
""",
        (),
    ),
}

# The last fault shows only to the adapter.
RULE = Style(
    """
import torch
class LinearFn(torch.autograd.Function):
    @staticmethod
    def forward(ctx, input, weight, bias=None):
        ctx.save_for_backward(input, weight, bias)
        output = input.mm(weight.t())
        if bias is not None:
            output = output + bias
        return output
    @staticmethod
    def backward(ctx, grad_output):
        input, weight, bias = ctx.saved_tensors
        grad_input = grad_weight = grad_bias = None
        if ctx.needs_input_grad[0]:
            grad_input = grad_output.mm(weight)
        if ctx.needs_input_grad[1]:
            grad_weight = grad_output.t().mm(input)
        if bias is not None and ctx.needs_input_grad[2]:
            grad_bias = grad_output.sum(0)
        return grad_input, grad_weight, grad_bias
""",
    (
        ("grad_output.sum(0)", "grad_output.mean(0)"),
        ("grad_output.t().mm(input)", "grad_output.t().mm(input) / len(input)"),
        ("ctx.needs_input_grad[1]", "ctx.needs_input_grad[0]"),
    ),
)

ORACLE = """
class Bowl:
    def __init__(self, A, b):
        if not np.allclose(A, A.T):
            raise ValueError("not symmetric")
        self.A, self.b = A, b
    def func(self, x):
        return np.dot(x, self.A.dot(x)) / 2 - self.b.dot(x)
    def grad(self, x):
        return self.A.dot(x) - self.b
"""

MISCALLED = """
def fm_loss_and_grads(w0, w, V, X, y, lam_w=0.1, lam_v=0.1):
    XV = X @ V
    pred = w0 + X @ w + 0.5 * np.sum(XV ** 2 - X ** 2 @ V ** 2, axis=1)
    e = (pred - y) / len(y)
    loss = 0.5 * np.mean((pred - y) ** 2) + 0.5 * lam_w * w @ w + 0.5 * lam_v * np.sum(V ** 2)
    grad_w0 = e.sum()
    grad_w = X.T @ e + lam_w * w
    grad_V = X.T @ (e[:, None] * XV) - (X.T ** 2 @ e)[:, None] * V + lam_v * V
    return loss, grad_w0, grad_w, grad_V
"""


def result(folder, source):
    return examine(load(written(folder, "import numpy as np" + source)))


def accused(folder, source):
    verdict = result(folder, source).implementations[0]
    return verdict.status, verdict.fault and verdict.fault.location.line


@pytest.mark.parametrize("name", [*FOUND, *DOUBTED, *RIGHT])
def test_the_right_file_passes(tmp_path, name):
    assert result(tmp_path, (FOUND | DOUBTED | RIGHT)[name].source).status == "consistent"


@pytest.mark.parametrize(
    ("name", "number"), [(name, n) for name in FOUND for n in range(len(FOUND[name].faults))]
)
def test_the_fault_is_found_on_its_line(tmp_path, name, number):
    source, line = FOUND[name].planted(number)
    assert accused(tmp_path, source) == ("wrong", line)


@pytest.mark.parametrize("reason", DOUBTED)
def test_what_may_be_a_fault_is_unchecked(tmp_path, reason):
    found = result(tmp_path, DOUBTED[reason].planted(0)[0])
    assert found.status == "unchecked"
    assert reason in found.reason


def test_a_total_that_its_caller_can_reset_is_no_fault(tmp_path):
    source, _ = FOUND["gradients that add up from one step to the next"].planted(0)
    reset = """\
    def zero_grad(self):
        for layer in self.layers[::2]:
            layer.dW[:] = 0
"""
    assert result(tmp_path, source + reset).status == "consistent"


def test_a_rule_is_tried_with_each_input_and_takes_no_mean(tmp_path):
    pytest.importorskip("torch")
    assert result(tmp_path, RULE.source).status == "consistent"
    for source, line in map(RULE.planted, (0, 1)):
        assert accused(tmp_path, source) == ("wrong", line)
    assert result(tmp_path, RULE.planted(2)[0]).status == "unchecked"


@pytest.mark.parametrize("source", [ORACLE, MISCALLED], ids=["oracle", "miscalled"])
def test_a_gradient_is_not_accused_by_a_loss_of_ours_beside_its_own(tmp_path, source):
    assert result(tmp_path, source).status != "wrong"
