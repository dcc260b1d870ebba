"""Functions whose values match no formula: faulty, or just not understood?

To call the second kind wrong would be a false alarm, so a function is held to be a cost, a
gradient or a prediction only when its name or its place in the file leaves little doubt.
"""

import ast
import difflib
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import islice
from operator import attrgetter
from typing import Any

from lrcheck.implementations.calling.callees import Callee, Home, Slot
from lrcheck.implementations.calling.calls import Call
from lrcheck.implementations.calling.layouts import Layout
from lrcheck.implementations.calling.parts import Evidence, Output
from lrcheck.implementations.calling.roles import DATA, hint
from lrcheck.implementations.definitions import Unavailable
from lrcheck.implementations.formulas import probe
from lrcheck.implementations.guards import attempt
from lrcheck.implementations.recognising import evaluators, outputs, trainers
from lrcheck.implementations.recognising.evaluators import Context, Evaluator
from lrcheck.implementations.recognising.outputs import Results
from lrcheck.implementations.recognising.training import STEPS, Trainer, ignores_steps
from lrcheck.implementations.recognising.vocabulary import (
    LOGISTIC,
    OTHER_MODELS,
    RESCALES,
    SOMETHING_ELSE,
    TRAINS,
    expected,
)

_MODULES = ("np", "numpy", "math", "pd", "scipy", "sp", "torch", "tf", "plt")
_SHAPE_ERRORS = r"broadcast|matmul|aligned|shape|out of bounds|out of range|size|sequence"


def evaluator(callee: Callee, context: Context, lacking: set[str]) -> Evaluator | None:
    """Take the function for what it seems to be, if the file is `lacking` just that."""
    if callee.uses(OTHER_MODELS) or callee.named(SOMETHING_ELSE + "|stoch|batch|prob"):
        return None
    if callee.phantoms and (wanted := expected(callee) & {"cost", "dw", "predict"}):
        return _always_failing(callee, context, wanted)
    try:
        is_the_only_hope = lacking >= {"cost", "dw"} and callee.uses(LOGISTIC)
        if lucky := evaluators.recognise_by_luck(callee, context, thorough=is_the_only_hope):
            return lucky
        always_raises = False
    except NameError:  # However it is called, so the roles need not be sure.
        always_raises = callee.uses(LOGISTIC) and len(callee.slots) > 2
    _, roles = next(evaluators.role_assignments(callee, context.names), (0, {}))
    calls = _likeliest_first(evaluators.calls(callee, roles, context.text), context)
    if not roles or not (always_raises or _is_understood(calls[0], context)):
        return None
    is_sibling = bool(context.layouts) and all(
        slot.name in context.names or role == "l2" for slot, role in roles.items()
    )
    if not (wanted := _wanted(calls[0], lacking, is_sibling or always_raises)):
        return None
    call, first = _first_that_runs([call for call in calls if _is_shared(call, context)] or calls)
    if not isinstance(first, BaseException):
        found = _read(wanted, call, first, is_named=bool(expected(callee)))
        return Evaluator(found, {call.layout: 1}) if found else None
    if not is_a_fault(first, callee) or (wanted == {"predict"} and not is_sibling):
        raise _unable(call, first)
    return Evaluator(_unread(wanted, call), {})


def _always_failing(callee: Callee, context: Context, wanted: set[str]) -> Evaluator | None:
    """A method that reads an attribute which its class never sets."""
    roles = {s: role for s in callee.slots if (role := hint(s, callee, context.names)) in DATA}
    call = Call(callee, roles, next(iter(context.layouts), Layout()))
    _, error = _first_that_runs([call])
    is_lost = isinstance(error, AttributeError) and error.name in callee.phantoms
    return Evaluator(_unread(wanted, call), {}) if is_lost else None


def _wanted(call: Call, lacking: set[str], needs_no_name: bool) -> set[str]:
    """What the function should give, of the things that no other function gets right."""
    if not call.slot("Y"):
        return expected(call.callee) & lacking & {"predict"}
    sums = {"cost", "dw"}
    is_a_variant = call.slot("l2") or call.callee.named("reg")
    promised = expected(call.callee) or (sums if needs_no_name else set())
    return promised & sums & (sums if is_a_variant else lacking)


def trainer(
    callee: Callee, context: Context, fixed: Mapping[Slot, Any], uses_the_gradient: bool
) -> Trainer | None:
    """Take a function that looks like a trainer for one, if it crashes or spoils its weights."""
    _, roles = next(trainers.role_assignments(callee, context.names, has_steps=True), (0, {}))
    is_ours = callee.uses(LOGISTIC) and not callee.uses(OTHER_MODELS)
    if not (roles and is_ours and (callee.named(TRAINS) or uses_the_gradient)):
        return None
    calls = _likeliest_first(trainers.calls(callee, roles, context.text, fixed), context)
    steps = {slot: STEPS for slot, role in roles.items() if role == "steps"}
    call, first = _first_that_runs([replace(call, fixed={**call.fixed, **steps}) for call in calls])
    call = replace(call, fixed=calls[0].fixed)
    has_every_input = _is_understood(call, context) and "steps" in roles.values()
    if isinstance(first, BaseException):
        if (has_every_input or isinstance(first, NameError)) and is_a_fault(first, callee):
            return Trainer(call, (("returned",),))
        raise _unable(call, first)
    swollen = (path for path, leaf in first.items() if leaf is not None and _is_outer(leaf.shape))
    paths = tuple(islice(swollen, 1)) or (("returned",),) * _keeps_nothing(call, first)
    return Trainer(call, paths) if paths and has_every_input else None


def wrapper(callee: Callee, context: Context, inner: Trainer) -> Trainer | None:
    """Take a function that sets up a right trainer for one, if it gets the weights' shape wrong."""
    _, roles = next(trainers.role_assignments(callee, context.names, has_steps=True), (0, {}))
    call = Call(callee, roles, inner.call.layout, trains=True, max_lines=inner.call.max_lines)
    if not (roles and _is_understood(call, context)):
        return None
    call = replace(call, fixed={slot: STEPS for slot, role in roles.items() if role == "steps"})
    first, square = (attempt(outputs.results, call, probe(m=m)) for m in (probe().m, probe().n))
    results = first or square or {}
    shapes = {path: leaf.shape for path, leaf in results.items() if leaf is not None}
    named = [path for path in shapes if re.fullmatch(r"w|weights|theta", str(path[-1]).lower())]
    paths = [path for path in named if first is None or _is_outer(shapes[path])]
    return Trainer(replace(call, fixed={}), (paths[0],)) if paths else None


def deaf_wrapper(callee: Callee, context: Context, known: Sequence[Trainer]) -> Trainer | None:
    """Take a function for a trainer, if it runs a known one and does not hand on its steps."""
    descents = (one for one in known if one.evidence == Evidence.RIGHT and not one.fit_settings)
    if not any(callee.calls(one.callee) for one in descents):
        return None
    found = trainers.first_that_runs(callee, context)
    slot = found and found.call.slot("steps")
    is_named = slot and slot.home == Home.PARAMETER and hint(slot, callee, {}) == "steps"
    return found if is_named and attempt(ignores_steps, found) else None


def _keeps_nothing(call: Call, first: Results) -> bool:
    """Whether a function returns None, and has no other way to give what it has learned."""
    callee = call.callee
    sets_a_global = any(isinstance(node, ast.Global) for node in callee.reading.nodes())
    shows = callee.uses(r"print|plt|plot|log(ger|ging)|write|save|dump|append")
    returns_none = first.get(("returned",), 0) is None
    return returns_none and not (callee.owner or call.slot("w") or sets_a_global or shows)


def _is_outer(shape: tuple[int, ...]) -> bool:
    """Whether weights have gained an axis, by meeting a row or a column."""
    return len(shape) == 2 and set(shape) <= {probe().n, probe().n + 1, probe().m}


def _unable(call: Call, error: BaseException) -> Unavailable:
    return Unavailable(f"called as {call.signature()}, it raised {type(error).__name__}: {error}")


def is_a_fault(error: BaseException, callee: Callee) -> bool:
    """Whether an error is the code's own, and does not come from how or where it was called."""
    if isinstance(error, NameError) and not isinstance(error, UnboundLocalError):
        name = error.name or ""
        if name in _MODULES or name in callee.definitions.script_names:
            return False
        is_function = any(
            getattr(getattr(node, "func", None), "id", None) == name
            for node in callee.reading.nodes()
        )
        return not is_function or bool(difflib.get_close_matches(name, callee.function.__globals__))
    if isinstance(error, ValueError | IndexError):
        return bool(re.search(_SHAPE_ERRORS, str(error)))
    if isinstance(error, TypeError | AttributeError):
        is_removed = re.search(r"removed|deprecated|Tensor", str(error))
        return not is_removed and bool(re.search(r"NoneType|^module|callable|argument", str(error)))
    is_abstract = isinstance(error, NotImplementedError) and callee.owner is not None
    return not is_abstract and isinstance(
        error, NameError | ArithmeticError | AssertionError | NotImplementedError | RecursionError
    )


def _is_understood(call: Call, context: Context) -> bool:
    """Whether names vouch for every role but Y's, and no state is left unset."""
    callee = call.callee
    vouched = (
        hint(slot, callee, context.names) == role
        or role in ("l2", "rate")
        or (role == "Y" and context.names)
        for slot, role in call.roles.items()
    )
    unset = [slot for slot in callee.slots if slot not in call.roles]
    lacks_state = any(slot.home == Home.ATTRIBUTE and slot.default is None for slot in unset)
    return all(vouched) and not lacks_state


def _likeliest_first(calls: list[Call], context: Context) -> list[Call]:
    """The layouts of the file's other functions, and then the course's for its signature."""
    is_course = bool(calls) and list(calls[0].roles.values())[:3] == ["w", "b", "X"]
    return sorted(calls, key=lambda c: (not _is_shared(c, context), c.layout.columns != is_course))


def _is_shared(call: Call, context: Context) -> bool:
    """Whether another function is right on arrays of these shapes."""
    shapes = attrgetter(
        "columns", "weights", "bias", "container", *["labels"] * bool(call.slot("Y"))
    )
    return shapes(call.layout) in map(shapes, context.layouts)


def _first_that_runs(calls: list[Call]) -> tuple[Call, Results | BaseException]:
    errors = []
    for call in calls:
        try:
            return call, outputs.results(call, probe())
        except Unavailable:
            raise
        except (Exception, SystemExit) as error:
            errors.append(error)
    return calls[0], errors[0]


def _unread(wanted: set[str], call: Call) -> dict[str, Output]:
    quantities = sorted(wanted | ({"db"} if "dw" in wanted else set()))
    return {quantity: Output(quantity, call, ("returned",)) for quantity in quantities}


def _read(wanted: set[str], call: Call, first: Results, is_named: bool) -> dict[str, Output]:
    callee = call.callee
    is_template = not any(leaf is not None and leaf.any() for leaf in first.values())
    if is_template and not callee.uses(r"print|yield") and not callee.reading.attributes_written:
        found = {} if wanted == {"predict"} else outputs.completed({}, call, first, probe().n)
        return found or _unread(wanted, call)
    if not callee.uses(LOGISTIC) or callee.uses(RESCALES):
        return {}
    if wanted == {"predict"}:
        labels = first.get(("returned",))
        are_labels = labels is not None and set(labels.flat) <= {0, 1} and labels.size > 1
        return _unread(wanted, call) if are_labels else {}
    found = outputs.completed({}, call, first, probe().n)
    if found.keys() & wanted:
        return found
    return _unread(wanted, call) if is_named and ("returned",) in first else {}
