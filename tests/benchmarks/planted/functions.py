"""Conventions that average the loss, in functions of the weights."""

from tests.benchmarks.planted.faults import (
    ERROR,
    FLAT_OUTER,
    IN_ERROR,
    IN_FLAT_ERROR,
    IN_LOSS,
    IN_PREDICT,
    IN_SIGMOID,
    LOSS,
    Convention,
    in_mean,
    without,
)

COURSE = Convention(
    "course",
    '''
def sigmoid(z):
    return 1 / (1 + np.exp(-z))

def propagate(w, b, X, y):
    n, m = X.shape
    z = w.T @ X + b
    a = sigmoid(z)
    loss = -y * np.log(a) - (1 - y) * np.log(1 - a)
    cost = np.sum(loss) / m
    err = a - y
    dw = X @ err.T / m
    db = np.sum(err) / m
    return {"dw": dw, "db": db}, cost

def optimize(w, b, X, y, num_iterations, learning_rate):
    costs = []
    for _ in range(num_iterations):
        grads, cost = propagate(w, b, X, y)
        w, b = w - learning_rate * grads["dw"], b - learning_rate * grads["db"]
        costs.append(cost)
    return {"w": w, "b": b}, grads, costs

def predict(w, b, X):
    """Return the label, 0 or 1, of each example."""
    a = sigmoid(w.T @ X + b)
    return (a >= 0.5).astype(int)
''',
    {
        **IN_SIGMOID,
        **IN_LOSS,
        **IN_ERROR,
        **IN_PREDICT,
        **in_mean("X @ err.T"),
        "no_mean": ("np.sum(err) / m", "np.sum(err)"),
        "db_only": ("X @ err.T / m", "X @ err.T"),
        "cost_over_n": ("np.sum(loss) / m", "np.sum(loss) / n"),
        "uphill": (
            '- learning_rate * grads["dw"], b -',
            '+ learning_rate * grads["dw"], b +',
        ),
        "flat_meets_column": (ERROR, "err = a.ravel() - y.T"),
        "outer_cost": (LOSS, "-y.T @ np.log(a) - (1 - y).T @ np.log(1 - a)"),
        "rank_1": ("X @ err.T / m", "X @ err[0] / m"),
        "transposed": ("X @ err.T / m", "err @ X.T / m"),
        "square_only": ("X @ err.T / m", "(X @ err.T).reshape(m, 1) / m"),
        "one_example": (ERROR, "err = np.squeeze(a - y)[None, :]"),
        "zeros": ('{"dw": dw, "db": db}, cost', '{"dw": np.zeros((n, 1)), "db": 0.0}, 0.0'),
        "none": ('{"dw": dw, "db": db}, cost', "None"),
    },
)

THETA = Convention(
    "theta",
    '''
def sigmoid(z):
    return 1 / (1 + np.exp(-z))

def cost_function(theta, X, y, lam):
    m, n = X.shape
    z = X @ theta
    a = sigmoid(z)
    loss = -y * np.log(a) - (1 - y) * np.log(1 - a)
    penalty = lam / (2 * m) * np.sum(theta[1:] ** 2)
    return np.sum(loss) / m + penalty

def gradient(theta, X, y, lam):
    m, n = X.shape
    a = sigmoid(X @ theta)
    err = a - y
    shrink = theta.copy()
    shrink[0] = 0
    grad = X.T @ err / m
    grad = grad + lam / m * shrink
    return grad

def predict(theta, X):
    """Return the label, 0 or 1, of each example."""
    a = sigmoid(X @ theta)
    return (a >= 0.5).astype(int)
''',
    {
        **IN_SIGMOID,
        **IN_LOSS,
        **IN_FLAT_ERROR,
        **IN_PREDICT,
        **in_mean("X.T @ err"),
        "cost_over_n": ("np.sum(loss) / m", "np.sum(loss) / n"),
        "outer_cost": FLAT_OUTER,
        "square_only": ("X.T @ err / m", "(X.T @ err).reshape(m) / m"),
        "precedence": ("lam / (2 * m)", "lam / 2 * m"),
        "missing": ("grad + lam / m * shrink", "grad"),
        "negated": ("grad + lam", "grad - lam"),
        "summed": ("lam / m * shrink", "lam / m * np.sum(shrink)"),
        "not_squared": ("theta[1:] ** 2", "theta[1:]"),
        "bias_in_cost": ("theta[1:] ** 2", "theta**2"),
        "bias_in_gradient": ("lam / m * shrink", "lam / m * theta"),
        "wrong_index": ("shrink[0] = 0", "shrink[1] = 0"),
        "alias": ("theta.copy()", "theta"),
        "zeros": ("return grad", "return np.zeros(theta.shape)"),
        "none": ("return grad", "pass"),
    },
)

LOOPS = Convention(
    "loops",
    """
def sigmoid(z):
    return 1 / (1 + np.exp(-z))

def compute_cost(X, labels, w, b, lambda_=1):
    m, n = X.shape
    total = 0.0
    for i in range(m):
        z, y = np.dot(X[i], w) + b, labels[i]
        a = sigmoid(z)
        total += -y * np.log(a) - (1 - y) * np.log(1 - a)
    penalty = lambda_ / (2 * m) * sum(w[j] ** 2 for j in range(n))
    return total / m + penalty

def compute_gradient(X, labels, w, b, lambda_=1):
    m, n = X.shape
    dj_dw = np.zeros(n)
    dj_db = 0.0
    for i in range(m):
        a, y = sigmoid(np.dot(X[i], w) + b), labels[i]
        err = a - y
        for j in range(n):
            dj_dw[j] += err * X[i, j]
        dj_db += err
    dj_dw = dj_dw / m
    dj_db = dj_db / m
    for k in range(n):
        dj_dw[k] += lambda_ / m * w[k]
    return dj_db, dj_dw
""",
    {
        **IN_SIGMOID,
        **IN_LOSS,
        **IN_ERROR,
        "no_mean": ("dj_db / m", "dj_db"),
        "db_only": ("dj_dw / m", "dj_dw"),
        "over_n": ("dj_dw / m", "dj_dw / n"),
        "over_constant": ("dj_dw / m", "dj_dw / 100"),
        "cost_over_n": ("total / m", "total / n"),
        "square_only": ("np.zeros(n)", "np.zeros(m)"),
        "precedence": ("lambda_ / (2 * m)", "lambda_ / 2 * m"),
        "missing": ("dj_dw[k] += lambda_ / m * w[k]", "pass"),
        "negated": ("dj_dw[k] +=", "dj_dw[k] -="),
        "summed": ("* w[k]", "* np.sum(w)"),
        "not_squared": ("w[j] ** 2", "w[j]"),
        "bias_in_cost": ("total / m + penalty", "total / m + penalty + lambda_ / (2 * m) * b**2"),
        "bias_in_gradient": ("dj_db / m", "dj_db / m + lambda_ / m * b"),
        "wrong_index": ("for k in range(n)", "for k in range(1, n)"),
        "global_data": ("X[i, j]", "X_train[i, j]"),
        "integer_buffer": ("np.zeros(n)", "np.array([0] * n)"),
        "zeros": ("return dj_db, dj_dw", "return 0.0, np.zeros(n)"),
        "none": ("return dj_db, dj_dw", "return None, None"),
    },
)

COLUMN = Convention(
    "column",
    """
LAMBDA = 0.7

def sigmoid(z):
    return 1 / (1 + np.exp(-z))

def cost_and_gradient(X, y, theta):
    m, n = X.shape
    z = X @ theta
    a = sigmoid(z)
    loss = -y * np.log(a) - (1 - y) * np.log(1 - a)
    cost = np.sum(loss) / m
    cost += LAMBDA / (2 * m) * np.sum(theta[:, 0] ** 2)
    err = a - y
    grad = X.T @ err / m
    grad = grad + LAMBDA / m * theta
    return cost, grad
""",
    {
        **IN_SIGMOID,
        **IN_LOSS,
        **IN_ERROR,
        **in_mean("X.T @ err"),
        "flat_meets_column": (ERROR, "err = a.ravel() - y"),
        "outer_cost": (LOSS, "-y @ np.log(a).T - (1 - y) @ np.log(1 - a).T"),
        "rank_1": ("return cost, grad", "return cost, grad[:, 0]"),
        "transposed": ("return cost, grad", "return cost, grad.T"),
        "precedence": ("LAMBDA / (2 * m)", "LAMBDA / 2 * m"),
        "missing": ("grad + LAMBDA / m * theta", "grad"),
        "negated": ("grad + LAMBDA", "grad - LAMBDA"),
        "summed": ("LAMBDA / m * theta", "LAMBDA / m * np.sum(theta)"),
        "not_squared": ("theta[:, 0] ** 2", "theta[:, 0]"),
        "bias_in_gradient": ("theta[:, 0] ** 2", "theta[1:, 0] ** 2"),
        "zeros": ("return cost, grad", "return 0, np.zeros(theta.shape)"),
    },
)

COST_ALONE = Convention(
    "cost_alone",
    """
def sigmoid(z):
    return 1 / (1 + np.exp(-z))

def compute_loss(X, y, weights, bias):
    m, n = X.shape
    z = X @ weights + bias
    a = sigmoid(z)
    loss = -y * np.log(a) - (1 - y) * np.log(1 - a)
    return np.sum(loss) / m
""",
    {
        **without(IN_LOSS, "negative_cost"),  # alone, that is the mean log-likelihood
        "cost_over_n": ("np.sum(loss) / m", "np.sum(loss) / n"),
        "over_constant": ("np.sum(loss) / m", "np.sum(loss) / 100"),
        "outer_cost": FLAT_OUTER,
    },
)
