"""What names suggest about a function: its own name, and the identifiers that it uses.

No name ever makes a result right. Names choose what to try first, and whether a function that
matches no formula is taken to be faulty or to be something else.
"""

import ast
import re

from lrcheck.implementations.calling.callees import Callee

# Names of functions, and of keys in their results
QUANTITIES = {
    "db": r"^d(j_?d)?_?b|(grad|deriv)\w*_b|b(ias)?_grad",
    "dw": r"grad|deriv|backward|backprop|^d(j_?d)?_?(w|theta)|^jac",
    "cost": r"cost|loss|likelihood|entropy|objective|nll|^j$",
    "hessian": r"hess",
    "predict": r"predict|classif",
}
TRAINS = (
    r"fit|train|optimi[sz]|descen[td]|ascent|learn(?!ing_?(curve|rate))|newton|sgd|(^|_)gd($|_)"
)
SOMETHING_ELSE = r"mse|mae|squar|linear|ridge_reg|svm|percep|brier|numer|approx|check|accura"
DRAWS = r"plot|draw|show|visuali"
_CHORES = (
    r"load|read|save|^main|accura|score$|precision|recall|confusion|split|normali|standardi"
    r"|scal|shuffle|init|feature|^add_|report|^get_params|^set_"
)

# Identifiers inside functions
LOGISTIC = r"\b(exp|expit|log\d*|log1p|logaddexp|xlogy|tanh)\b|sigm|logi[st]|softplus|hypothesis"
OTHER_MODELS = r"softmax|relu|hinge|one_?hot|argmax|probit|focal|smooth|layer|hidden|kernel|poly"
RESCALES = r"\b(min|max|ptp)\b|normali|(?<!is)scal"
SOLVERS = r"minimize|fmin|newton"
_FILES = r"\b(read_csv|loadtxt|genfromtxt|system|rmtree|unlink|urlopen|sleep)\b"
_REPORTS = (
    r"\b(plt|pyplot|pylab|sns|dump|savez?|to_csv|(accuracy|f1|recall|precision|roc_auc)_score"
    r"|classification_report|confusion_matrix|train_test_split|fit_transform)\b"
)


def expected(callee: Callee) -> set[str]:
    """The quantities that a function's name promises."""
    if callee.named(r"propagat") and not callee.named(r"back|forward"):
        return {"cost", "dw"}
    if callee.named(TRAINS):
        return set()
    found = {name for name, pattern in QUANTITIES.items() if callee.named(pattern)} - {"db"}
    return {"dw"} if "dw" in found and not callee.named(r"and|_n_|with") else found


def is_named_otherwise(callee: Callee) -> bool:
    """Whether it is named as a metric or as part of another model, or its class is."""
    if callee.named(r"mse|mae|squar") and logarithms(callee):  # The name is left from other work.
        return False
    in_other_class = re.search(SOMETHING_ELSE, callee.name, re.I) and not callee.uses(LOGISTIC)
    return bool(in_other_class) or callee.named(SOMETHING_ELSE)


def logarithms(callee: Callee) -> int:
    """How many times its own text takes a logarithm."""
    nodes = ast.walk(callee.reading.trees[callee.function])
    names = (ast.unparse(node.func) for node in nodes if isinstance(node, ast.Call))
    return sum(bool(re.fullmatch(r"((np|numpy|math)\.)?log(\d*|1p)", name)) for name in names)


def may_be_called(callee: Callee) -> bool:
    """Whether it could be part of the model, and reads no files. Only trainers may also plot."""
    if callee.uses(_FILES) or callee.reading.called & {"open", "input"} or callee.named(DRAWS):
        return False
    if callee.named(TRAINS):
        return True
    return not callee.uses(_REPORTS) and (bool(expected(callee)) or not callee.named(_CHORES))
