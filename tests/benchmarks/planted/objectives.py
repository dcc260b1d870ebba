"""Conventions with another objective: summed, maximised, signed or in probabilities."""

from tests.benchmarks.planted.faults import (
    EITHER,
    ERROR,
    IN_ERROR,
    IN_LOSS,
    IN_SIGMOID,
    LOSS,
    Convention,
    in_mean,
)

ROW = Convention(
    "row",
    """
def sigmoid(z):
    return 1 / (1 + np.exp(-z))

def total_cost(X, y, theta):
    z = X @ theta.T
    a = sigmoid(z)
    loss = -y * np.log(a) - (1 - y) * np.log(1 - a)
    return np.sum(loss)

def gradient(X, y, theta):
    m, n = X.shape
    a = sigmoid(X @ theta.T)
    err = a - y
    grad = np.zeros((1, n))
    for j in range(theta.shape[1]):
        grad[0, j] = np.sum(err * X[:, [j]])
    return grad
""",
    {
        **IN_SIGMOID,
        **IN_LOSS,
        **IN_ERROR,
        "mean_of_sum": ("np.sum(err", "np.mean(err"),
        "flat_meets_column": ("X[:, [j]]", "X[:, j]"),
        "outer_cost": (LOSS, "-y @ np.log(a).T - (1 - y) @ np.log(1 - a).T"),
        "transposed": ("return grad", "return grad.T"),
        "square_only": ("np.zeros((1, n))", "np.zeros((1, m))"),
        "global_data": ("X[:, [j]]", "X_train[:, [j]]"),
        "integer_buffer": ("np.zeros((1, n))", "np.full((1, n), 0)"),
        "none": ("return grad", "return"),
    },
)

TERMS = "y * z - np.log(1 + np.exp(z))"
LIKELIHOOD = Convention(
    "likelihood",
    """
def sigmoid(z):
    return 1 / (1 + np.exp(-z))

def log_likelihood(X, y, weights):
    z = X @ weights
    return np.sum(y * z - np.log(1 + np.exp(z)))

def gradient(X, y, weights):
    err = y - sigmoid(X @ weights)
    return X.T @ err

def gradient_ascent(X, y, step_size, num_steps):
    weights = np.zeros(X.shape[1])
    for _ in range(num_steps):
        weights = weights + step_size * gradient(X, y, weights)
    return weights
""",
    {
        **IN_SIGMOID,
        "mean_of_sum": ("X.T @ err", "X.T @ err / len(y)"),
        "over_n": ("X.T @ err", "X.T @ err / len(weights)"),
        "y_minus_a": ("y - sigmoid(X @ weights)", "sigmoid(X @ weights) - y"),
        "uphill": ("weights + step_size", "weights - step_size"),
        "log10": (TERMS, "y * np.log10(sigmoid(z)) + (1 - y) * np.log10(sigmoid(-z))"),
        "flat_meets_column": ("err = y -", "err = y.reshape(-1, 1) -"),
        "star": ("X.T @ err", "X.T * err"),
        "global_data": ("X.T @ err", "X_train.T @ err"),
        "log_zero": (TERMS, "y * np.log(sigmoid(z)) + (1 - y) * np.log(1 - sigmoid(z))"),
        "exp_in_cost": (TERMS, "y * z - np.log(np.exp(z) + 1)"),
    },
)

MARGIN_LOSS = "np.log(1 + np.exp(-margin))"
SIGNED = Convention(
    "signed",
    '''
def sigmoid(z):
    return 1 / (1 + np.exp(-z))

def logistic_loss(w, X, y):
    """The labels are -1 and +1."""
    margin = y * (X @ w)
    return np.mean(np.log(1 + np.exp(-margin)))

def logistic_gradient(w, X, y):
    m, n = X.shape
    err = -y * sigmoid(-y * (X @ w))
    grad = np.zeros(n)
    grad[:] = X.T @ err / m
    return grad

def predict(w, X):
    """Return the label, -1 or +1, of each example."""
    a = sigmoid(X @ w)
    return np.where(a >= 0.5, 1, -1)
''',
    {
        **IN_SIGMOID,
        **in_mean("X.T @ err"),
        "y_minus_a": ("err = -y", "err = y"),
        "negative_cost": ("return np.mean", "return -np.mean"),
        "log10": (MARGIN_LOSS, "np.log10(1 + np.exp(-margin))"),
        "outer_cost": ("margin = y *", "margin = y.reshape(-1, 1) *"),
        "integer_buffer": ("np.zeros(n)", "np.zeros(n, dtype=int)"),
        "threshold": ("a >= 0.5", "a >= 0.3"),
        "probabilities": ("np.where(a >= 0.5, 1, -1)", "a"),
        "crash": ("return grad", "raise NotImplementedError"),
        "exp_in_cost": (MARGIN_LOSS, "np.log1p(np.exp(-margin))"),
        "clip": (MARGIN_LOSS, "np.logaddexp(0, -np.clip(margin, -30, 30))"),
    },
)

CROSS_ENTROPY = "-y * np.log(prob) - (1 - y) * np.log(1 - prob)"
PROBABILITIES = Convention(
    "probabilities",
    """
def sigmoid(z):
    return 1 / (1 + np.exp(-z))

def log_loss(y, prob):
    return np.mean(-y * np.log(prob) - (1 - y) * np.log(1 - prob))

def gradients(X, y, a):
    m, n = X.shape
    err = a - y
    dw = X.T @ err / m
    db = np.sum(err) / m
    return dw, db
""",
    {
        **in_mean("X.T @ err"),
        "no_mean": ("np.sum(err) / m", "np.sum(err)"),
        "db_only": ("X.T @ err / m", "X.T @ err"),
        "one_minus_log": (CROSS_ENTROPY, "-y * np.log(prob) - (1 - y) * (1 - np.log(prob))"),
        "a_for_y": (CROSS_ENTROPY, "-y * np.log(prob) - (1 - prob) * np.log(1 - prob)"),
        "log10": (CROSS_ENTROPY, "-y * np.log10(prob) - (1 - y) * np.log10(1 - prob)"),
        "flat_meets_column": (ERROR, "err = a.reshape(-1, 1) - y.ravel()"),
        "clip": (CROSS_ENTROPY, "-np.log(np.clip(np.where(y == 1, prob, 1 - prob), 1e-15, 1))"),
        "epsilon": (
            CROSS_ENTROPY,
            "-y * np.log(prob + 1e-15) - (1 - y) * np.log(1 - prob + 1e-15)",
        ),
    },
    stable=EITHER,  # exact in the probabilities, but those round to 1 at large logits
)
