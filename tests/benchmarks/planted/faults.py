"""The forms that a fault takes, and the edits that plant them in more than one convention."""

from dataclasses import dataclass

FORMS = {
    "reduction": ("no_mean", "mean_of_sum", "over_n", "over_constant", "cost_over_n", "db_only"),
    "sign": ("y_minus_a", "uphill", "negative_cost"),
    "loss": ("one_minus_log", "a_for_y", "log10", "squared_error"),
    "broadcasting": ("flat_meets_column", "outer_cost"),
    "shape": ("rank_1", "transposed", "star", "square_only", "one_example"),
    "penalty": (
        "precedence",
        "missing",
        "negated",
        "summed",
        "not_squared",
        "bias_in_cost",
        "bias_in_gradient",
        "wrong_index",
        "ignored",
    ),
    "state": ("alias", "global_data"),
    "dtype": ("integer_buffer",),
    "prediction": ("threshold", "probabilities"),
    "unfinished": ("zeros", "none", "crash"),
    "saturation": ("log_zero", "exp_in_cost", "exp_in_sigmoid", "clip", "epsilon", "dead_gradient"),
}
KINDS = {form: kind for kind, forms in FORMS.items() for form in forms}

# Only a name tells that labels were due, that an option is a penalty, or what None stands for.
NEED_NAMES = {"probabilities", "ignored", "none"}


@dataclass(frozen=True)
class Convention:
    """A right submission in textbook formulas, and the edit that plants each fault it can show."""

    name: str
    source: str
    edits: dict[str, tuple[str, str]]
    stable: tuple[str, ...] = ("correct",)
    textbook: tuple[str, ...] = ("fragile",)


EITHER = ("correct", "fragile")

SIGMOID = "1 / (1 + np.exp(-z))"
LOSS = "-y * np.log(a) - (1 - y) * np.log(1 - a)"
ERROR = "err = a - y"

STABLE = {
    SIGMOID: "np.exp(-np.logaddexp(0, -z))",
    LOSS: "y * np.logaddexp(0, -z) + (1 - y) * np.logaddexp(0, z)",
    "y * z - np.log(1 + np.exp(z))": "-np.logaddexp(0, (1 - 2 * y) * z)",
    "np.log(1 + np.exp(-margin))": "np.logaddexp(0, -margin)",
    "-y * np.log(prob) - (1 - y) * np.log(1 - prob)": "-np.log(np.where(y == 1, prob, 1 - prob))",
}

IN_SIGMOID = {"exp_in_sigmoid": (SIGMOID, "np.exp(z) / (1 + np.exp(z))")}
IN_LOSS = {
    "negative_cost": (LOSS, "y * np.log(a) + (1 - y) * np.log(1 - a)"),
    "one_minus_log": (LOSS, "-y * np.log(a) - (1 - y) * (1 - np.log(a))"),
    "a_for_y": (LOSS, "-y * np.log(a) - (1 - a) * np.log(1 - a)"),
    "log10": (LOSS, "-y * np.log10(a) - (1 - y) * np.log10(1 - a)"),
    "squared_error": (LOSS, "(a - y) ** 2 / 2"),
    "log_zero": (LOSS, "-(y * np.log(a) + (1 - y) * np.log(1 - a))"),
    "exp_in_cost": (LOSS, "np.log(np.exp(z) + 1) - y * z"),
    "clip": (LOSS, "-np.log(np.clip(y * a + (1 - y) * (1 - a), 1e-15, 1))"),
    "epsilon": (LOSS, "-y * np.log(a + 1e-15) - (1 - y) * np.log(1 - a + 1e-15)"),
}
IN_ERROR = {
    "y_minus_a": (ERROR, "err = y - a"),
    "crash": (ERROR, "err = a - targets"),
    "dead_gradient": (ERROR, "err = (a - y) / (a * (1 - a) + 1e-15) * a * (1 - a)"),
}
IN_FLAT_ERROR = {
    **IN_ERROR,
    "flat_meets_column": (ERROR, "err = a.reshape(-1, 1) - y.ravel()"),
    "one_example": (ERROR, "err = np.squeeze(a - y)"),
}
IN_PREDICT = {
    "threshold": ("a >= 0.5", "a >= 0.7"),
    "probabilities": ("(a >= 0.5).astype(int)", "a"),
}
FLAT_OUTER = (LOSS, "-np.outer(y, np.log(a)) - np.outer(1 - y, np.log(1 - a))")


def in_mean(product):
    """The edits to a gradient that is written `product / m`."""
    mean = f"{product} / m"
    return {
        "no_mean": (mean, product),
        "over_n": (mean, f"{product} / n"),
        "over_constant": (mean, f"{product} / 100"),
        "star": (product, product.replace("@", "*")),
        "global_data": (product, product.replace("X", "X_train")),
    }


def without(edits, *forms):
    """The edits, less the forms that would be no fault in some convention."""
    return {form: edit for form, edit in edits.items() if form not in forms}
