"""Cross each convention with its faults, with stable formulas and with unhelpful names."""

import ast
import re
from dataclasses import dataclass
from itertools import product

from tests.benchmarks.planted import functions, objectives, trainers
from tests.benchmarks.planted.faults import KINDS, NEED_NAMES, STABLE

CONVENTIONS = (
    functions.COURSE,
    functions.THETA,
    functions.LOOPS,
    functions.COLUMN,
    functions.COST_ALONE,
    objectives.ROW,
    objectives.LIKELIHOOD,
    objectives.SIGNED,
    objectives.PROBABILITIES,
    trainers.ESTIMATOR,
    trainers.TRAINER,
    trainers.METHODS,
)
HEAD = "import numpy as np\n"
TAIL = "\nX_train = np.array([[1.0, 0.5, -1.2], [1.0, -0.3, 0.8], [1.0, 2.0, 0.1]])\n"
ALLOWED = {"saturation": ("fragile",), "unfinished": ("wrong", "unchecked")}


@dataclass(frozen=True)
class Case:
    """A submission and what is due. A right one has no kind and no line."""

    id: str  # convention-form-formulas-names; the form of a right one is "right"
    source: str
    statuses: tuple[str, ...]
    kind: str | None
    line: int | None


def cases():
    """Yield every submission, in a fixed order."""
    for convention in CONVENTIONS:
        forms = ("right", *convention.edits)
        for form, formulas, names in product(forms, ("stable", "textbook"), ("named", "unnamed")):
            if form in NEED_NAMES and names == "unnamed":
                continue
            if KINDS.get(form) == "saturation" and formulas == "textbook":
                continue  # it saturates already, so the planted line would be one cause of two
            yield _case(convention, form, formulas, names)


def aliases(convention):
    """Map each name that the convention defines to one that says nothing."""
    nodes = list(ast.walk(ast.parse(convention.source + TAIL)))
    kept = {"_", "self", "__init__"}
    if any(isinstance(node, ast.ClassDef) for node in nodes):
        kept |= {"fit", "predict"}
    routines = [node.name for node in nodes if isinstance(node, ast.FunctionDef | ast.ClassDef)]
    routines = [name for name in routines if name not in kept]
    values = sorted({_bound_name(node) for node in nodes} - {None, *kept, *routines}, key=_shuffled)
    letters = (letter + digit for digit in ("", "1", "2", "3") for letter in "pqrstuv")
    return dict(zip(routines, "fghke", strict=False)) | dict(zip(values, letters, strict=False))


def _bound_name(node):
    match node:
        case ast.arg(arg=name) | ast.Name(id=name, ctx=ast.Store()):
            return name
        case ast.Attribute(attr=name, ctx=ast.Store()):
            return name
    return None


def _shuffled(name):
    return name[::-1]


def _case(convention, form, formulas, names):
    source, line = HEAD + convention.source + TAIL, None
    kind = KINDS.get(form)
    statuses = getattr(convention, formulas)
    if form != "right":
        source, line = _plant(source, *convention.edits[form])
        statuses = ALLOWED.get(kind, ("wrong",))
    if formulas == "stable":
        for textbook, stable in STABLE.items():
            source = source.replace(textbook, stable)
    if names == "unnamed":
        source = _obscure(source, aliases(convention))
    return Case(f"{convention.name}-{form}-{formulas}-{names}", source, statuses, kind, line)


def _plant(source, old, new):
    if source.count(old) != 1:
        raise ValueError(f"{old!r} must occur once, not {source.count(old)} times")
    return source.replace(old, new), source[: source.index(old)].count("\n") + 1


def _obscure(source, names):
    """Rename everything and blank the docstrings, moving no line."""
    source = re.sub(r' *""".*"""', "", source)
    return re.sub(r"\b[A-Za-z]\w*", lambda word: names.get(word[0], word[0]), source)
