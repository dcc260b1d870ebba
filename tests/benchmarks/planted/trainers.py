"""Conventions that train: classes, and a function that shows no cost or gradient."""

from tests.benchmarks.planted.faults import (
    EITHER,
    ERROR,
    FLAT_OUTER,
    IN_FLAT_ERROR,
    IN_LOSS,
    IN_PREDICT,
    IN_SIGMOID,
    Convention,
    in_mean,
    without,
)

# A factor on the whole gradient is a trainer's learning rate, so none is planted in one.
IN_TRAINING = {**IN_FLAT_ERROR, "squared_error": (ERROR, "err = (a - y) * a * (1 - a)")}

ESTIMATOR = Convention(
    "estimator",
    """
class LogisticRegression:
    def __init__(self, learning_rate=0.1, n_iters=300, l2=0.5):
        self.learning_rate = learning_rate
        self.n_iters = n_iters
        self.l2 = l2

    def fit(self, X, y):
        m, n = X.shape
        self.weights, self.bias = np.zeros(n), 0.0
        for _ in range(self.n_iters):
            z = X @ self.weights + self.bias
            a = 1 / (1 + np.exp(-z))
            err = a - y
            dw = X.T @ err / m
            dw = dw + self.l2 / m * self.weights
            db = np.sum(err) / m
            step = -self.learning_rate
            self.weights, self.bias = self.weights + step * dw, self.bias + step * db
        return self

    def predict(self, X):
        return (X @ self.weights + self.bias >= 0).astype(int)
""",
    {
        **IN_SIGMOID,
        **IN_TRAINING,
        **without(in_mean("X.T @ err"), "no_mean"),
        "db_only": ("X.T @ err / m", "X.T @ err"),
        "uphill": ("-self.learning_rate", "self.learning_rate"),
        "negated": ("dw + self.l2", "dw - self.l2"),
        "summed": ("m * self.weights", "m * np.sum(self.weights)"),
        "ignored": ("dw + self.l2 / m * self.weights", "dw"),
        "threshold": (">= 0)", ">= 0.5)"),
    },
    textbook=EITHER,
)

TRAINER = Convention(
    "trainer",
    """
def train(X, y, learning_rate=0.01, epochs=300):
    design = np.column_stack([np.ones(len(X)), X])
    theta = np.zeros(design.shape[1])
    for _ in range(epochs):
        z = design @ theta
        a = 1 / (1 + np.exp(-z))
        err = a - y
        theta = theta - learning_rate * (design.T @ err)
    return theta
""",
    {
        **IN_SIGMOID,
        **IN_TRAINING,
        "uphill": ("theta - learning_rate", "theta + learning_rate"),
        "star": ("design.T @ err", "design.T * err"),
        "global_data": ("np.ones(len(X)), X]", "np.ones(len(X_train)), X_train]"),
        "zeros": ("return theta", "return np.zeros(design.shape[1])"),
        "none": ("return theta", "return None"),
    },
    textbook=EITHER,
)

METHODS = Convention(
    "methods",
    '''
class Classifier:
    def __init__(self, reg_lambda=0.5):
        self.reg_lambda = reg_lambda
        self.theta = None

    def sigmoid(self, z):
        return 1 / (1 + np.exp(-z))

    def cost(self, theta, X, y):
        m, n = X.shape
        z = X @ theta
        a = self.sigmoid(z)
        loss = -y * np.log(a) - (1 - y) * np.log(1 - a)
        return np.sum(loss) / m + self.reg_lambda / (2 * m) * np.sum(theta[1:] ** 2)

    def gradient(self, theta, X, y):
        m, n = X.shape
        a = self.sigmoid(X @ theta)
        err = a - y
        grad = X.T @ err / m
        grad[1:] += self.reg_lambda / m * theta[1:]
        return grad

    def fit(self, X, y, alpha=0.1, iterations=300):
        design = np.column_stack([np.ones(len(X)), X])
        self.theta = np.zeros(design.shape[1])
        for _ in range(iterations):
            self.theta = self.theta - alpha * self.gradient(self.theta, design, y)
        return self

    def predict_proba(self, X):
        return self.sigmoid(X @ self.theta[1:] + self.theta[0])

    def predict(self, X):
        """Return the label, 0 or 1, of each example."""
        a = self.predict_proba(X)
        return (a >= 0.5).astype(int)
''',
    {
        **IN_SIGMOID,
        **IN_LOSS,
        **IN_FLAT_ERROR,
        **IN_PREDICT,
        **without(in_mean("X.T @ err"), "global_data"),
        "outer_cost": FLAT_OUTER,
        "uphill": ("self.theta - alpha", "self.theta + alpha"),
        "precedence": ("/ (2 * m)", "/ 2 * m"),
        "missing": ("grad[1:] += self.reg_lambda / m * theta[1:]", "pass"),
        "negated": ("grad[1:] +=", "grad[1:] -="),
        "summed": ("/ m * theta[1:]", "/ m * np.sum(theta[1:])"),
        "not_squared": ("theta[1:] ** 2", "theta[1:]"),
        "bias_in_cost": ("theta[1:] ** 2", "theta**2"),
        "wrong_index": ("theta[1:] ** 2", "theta[2:] ** 2"),
        "ignored": ("self.reg_lambda = reg_lambda", "self.reg_lambda = 0.0"),
    },
)
