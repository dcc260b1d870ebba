"""Functions whose values match no formula: faulty, or just not understood?

To call the second kind wrong would be a false alarm, so a function is held to be a cost, a
gradient or a prediction only when its name or its place in the file leaves little doubt.
"""

from lrcheck.implementations.calling.callees import Callee
from lrcheck.implementations.calling.calls import Call
from lrcheck.implementations.calling.layouts import Layout
from lrcheck.implementations.calling.parts import Output
from lrcheck.implementations.calling.roles import DATA, hint
from lrcheck.implementations.formulas import probe
from lrcheck.implementations.recognising import evaluators, outputs, searching
from lrcheck.implementations.recognising.blame import (
    first_outcome,
    is_a_fault,
    is_shared,
    is_understood,
    likeliest_first,
    unable,
)
from lrcheck.implementations.recognising.evaluators import Context
from lrcheck.implementations.recognising.outputs import Results
from lrcheck.implementations.recognising.searching import Evaluator
from lrcheck.implementations.recognising.vocabulary import (
    LOGISTIC,
    OTHER_MODELS,
    RESCALES,
    SOMETHING_ELSE,
    expected,
)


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
    _, roles = next(searching.role_assignments(callee, context.names), (0, {}))
    calls = likeliest_first(searching.calls(callee, roles, context.text), context)
    if not roles or not (always_raises or is_understood(calls[0], context)):
        return None
    is_sibling = bool(context.layouts) and all(
        slot.name in context.names or role == "l2" for slot, role in roles.items()
    )
    if not (wanted := _wanted(calls[0], lacking, is_sibling or always_raises)):
        return None
    call, first = first_outcome([call for call in calls if is_shared(call, context)] or calls)
    if not isinstance(first, BaseException):
        found = _read(wanted, call, first, is_named=bool(expected(callee)))
        return Evaluator(found, {call.layout: 1}) if found else None
    if not is_a_fault(first, callee) or (wanted == {"predict"} and not is_sibling):
        raise unable(call, first)
    return Evaluator(_unread(wanted, call), {})


def _always_failing(callee: Callee, context: Context, wanted: set[str]) -> Evaluator | None:
    """A method that reads an attribute which its class never sets."""
    roles = {s: role for s in callee.slots if (role := hint(s, callee, context.names)) in DATA}
    call = Call(callee, roles, next(iter(context.layouts), Layout()))
    _, error = first_outcome([call])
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
