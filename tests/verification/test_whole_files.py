"""Faults in the loop, the wrapper or the class around right formulas."""

import pytest

from tests.examining import examined, fault_of

COURSE = """
def propagate(w, b, X, Y):
    z = w.T @ X + b
    dz = sigmoid(z) - Y
    return {"dw": X @ dz.T / X.shape[1], "db": dz.mean()}, losses(z, Y).mean()
def optimize(w, b, X, Y, num_iterations, learning_rate):
    for _ in range(num_iterations):
        grads, cost = propagate(w, b, X, Y)
        w, b = w - learning_rate * grads["dw"], b - learning_rate * grads["db"]
    return {"w": w, "b": b}
def predict(w, b, X): return np.round(sigmoid(w.T @ X + b))
def model(X_train, Y_train, X_test, Y_test, num_iterations=2000, learning_rate=0.5):
    w, b = np.zeros((X_train.shape[0], 1)), 0.0
    found = optimize(w, b, X_train, Y_train, num_iterations, learning_rate)
    w, b = found["w"], found["b"]
    return {"w": w, "b": b, "Y_prediction_test": predict(w, b, X_test)}
"""
TWINS = """
def gradient_reg(X, y, w, b, lambda_=1):
    db, dw = gradient(X, y, w, b)
    return db, dw + lambda_ / len(y) * w
def gradient(X, y, w, b, lambda_=None):
    error = sigmoid(X @ w + b) - y
    return error.mean(), X.T @ error / len(y)
def descend(X, y, w_in, b_in, gradient_function, alpha, num_iters, lambda_):
    w, b = w_in.copy(), b_in
    for _ in range(num_iters):
        db, dw = gradient_function(X, y, w, b, lambda_)
        w, b = w - alpha * dw, b - alpha * db
    return w, b
"""
CLASS = """
class Model:
    def __init__(self, eta=0.1, epochs=300, strafe=0.0):
        self.eta, self.epochs, self.strafe = eta, epochs, strafe
    def fit(self, X, y):
        w, b = np.zeros(X.shape[1]), 0.0
        for _ in range(self.epochs):
            error = sigmoid(X @ w + b) - y
            w -= self.eta * (X.T @ error + self.strafe * w) / len(y)
            b -= self.eta * error.mean()
        self.coef, self.intercept = w, b
    def predict(self, X): return (sigmoid(X @ self.coef + self.intercept) > 0.5) * 1
"""
STORED = """
class Model:
    def __init__(self, inputs, targets):
        self.x, self.y = np.array(inputs), np.ravel(targets)
        self.n = len(self.x)
        self.w = np.zeros(self.x.shape[1])
    def cost(self): return losses(self.x @ self.w, self.y).sum() / self.n
"""
SOLVED = """
from scipy.optimize import minimize
def objective(t, X, y, alpha=0.0):
    ridge = alpha / (2 * len(y)) * t[1:] @ t[1:]
    return losses(X @ t, y).mean() + ridge
def fit(X, y):
    start = np.zeros(X.shape[1])
    result = minimize(objective, start, args=(X, y))
    return result.x
"""
SPANISH = """
def gradiente(datos, clases, pesos): return datos.T @ (clases - sigmoid(datos @ pesos))
def verosimilitud(datos, clases, pesos):
    z = datos @ pesos
    return np.sum(clases * z - np.log(1 + np.exp(z)))
def entrenar(datos, clases, pasos, tasa):
    pesos = np.zeros(datos.shape[1])
    for _ in range(pasos):
        pesos += tasa * gradiente(datos, clases, pesos)
        print(verosimilitud(datos, clases, pesos))
    return pesos
def predecir(datos, pesos): return (sigmoid(datos @ pesos) > 0.5) * 1
"""
ROW_BY_ROW = """
def cost(w, X, y): return losses(X @ w, y).mean()
def predict(coefs, row): return int(sigmoid(sum(c * x for c, x in zip(coefs, row))) >= 0.5)
"""
SWITCHED = """
class Model:
    def __init__(self, lr=0.01, epochs=100, penalty=None, C=1.0):
        self.lr, self.epochs, self.penalty, self.C = lr, epochs, penalty, C
    def fit(self, X, y):
        self.w = np.zeros(X.shape[1])
        for _ in range(self.epochs):
            slope = X.T @ (sigmoid(X @ self.w) - y) / len(y)
            if self.penalty == "l2":
                slope = self.C * slope + self.w
            self.w -= self.lr * slope
"""
FAULTS = {
    "steps is ignored": (COURSE, "Y_train, num_iterations, l", "Y_train, 100, l"),
    "the weights that it leaves": (COURSE, 'w, b = found["w"], found["b"]', 'b = found["b"]'),
    "was broadcast": (COURSE, "np.zeros((X_train.shape[0], 1))", "np.zeros(X_train.shape[0])"),
    "two arrays do not fit": (COURSE, "X_train.shape[0]", "X_train.shape[1]"),
    "where labels are due": (COURSE, "np.round(sigmoid(w.T @ X + b))", "sigmoid(w.T @ X + b)"),
    "starting weights": (TWINS, "function(X, y, w, b,", "function(X, y, w_in, b_in,"),
    "has no effect": (TWINS, "w, b, lambda_)\n        w, b =", "w, b, 0)\n        w, b ="),
    "the bias that it leaves": (CLASS, "= w, b\n", "= w, 0.0\n"),
    "replaces the weights": (CLASS, "w -= self.eta", "w = -self.eta"),
    "raises AttributeError": (CLASS, "X @ self.coef", "X @ self.weights"),
    "the option that sets the penalty": (CLASS, "eta, epochs, strafe\n", "eta, epochs, 0.0\n"),
    "(2,) met (2, 1)": (STORED, "np.zeros(self.x.shape[1])", "np.zeros((self.x.shape[1], 1))"),
    "number of columns": (STORED, "len(self.x)", "self.x.shape[1]"),
    "whatever the data": (
        SOLVED,
        "return result.x",
        "return start",
    ),
    "sets the penalty has no effect": (SOLVED, ".mean() + ridge", ".mean()"),
    "not a sum over the weights": (SOLVED, "t[1:] @ t[1:]", "t[1:].sum() ** 2"),
    "matches no known mistake": (SPANISH, "np.log(", "np.log10("),
    "not all 0 or 1": (SPANISH, "(sigmoid(datos @ pesos) > 0.5) * 1", "np.round(datos @ pesos)"),
    "not those of a threshold": (SPANISH, "> 0.5", "> 0.05"),
    "threshold at ½": (ROW_BY_ROW, ">= 0.5", ">= 0.7"),
    "summed to one number": (SWITCHED, "slope + self.w", "slope + self.w.sum()"),
}


@pytest.mark.parametrize("cause", FAULTS)
def test_the_fault_is_named(cause, tmp_path):
    source, right, wrong = FAULTS[cause]
    result = examined(tmp_path, source.replace(right, wrong))
    assert result.status == "wrong"
    assert cause in fault_of(result).cause


@pytest.mark.parametrize(
    "source", dict.fromkeys(fault[0] for fault in FAULTS.values()), ids=lambda text: text[1:20]
)
def test_without_it_the_file_passes(source, tmp_path):
    result = examined(tmp_path, source)
    assert result.status == ("fragile" if source is SPANISH else "correct")
    assert not result.not_checked


def test_a_cost_that_is_nan_on_ordinary_input_is_wrong(tmp_path):
    source = """
        def propagate(w, b, X, Y):
            A = 1 / 1 + np.exp(-(w.T @ X + b))
            cost = -np.mean(Y * np.log(A) + (1 - Y) * np.log(1 - A))
            return {"dw": X @ (A - Y).T / X.shape[1], "db": np.mean(A - Y)}, cost
        """
    assert examined(tmp_path, source).status == "wrong"
