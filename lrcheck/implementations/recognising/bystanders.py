"""Letting go of what looks mistaken and is really a helper, a metric or another model."""

from lrcheck.implementations.calling.callees import Callee
from lrcheck.implementations.calling.parts import Evidence
from lrcheck.implementations.calling.roles import is_called
from lrcheck.implementations.recognising.searching import Evaluator
from lrcheck.implementations.recognising.state import Recognition
from lrcheck.implementations.recognising.training import Trainer
from lrcheck.implementations.recognising.vocabulary import LOGISTIC, expected, is_named_otherwise


def release(state: Recognition) -> None:
    evaluators = [found for found in state.evaluators if _is_something_else(found, state)]
    trainers = [found for found in state.trainers if _trains_something_else(found, state)]
    state.evaluators = [found for found in state.evaluators if found not in evaluators]
    state.trainers = [found for found in state.trainers if found not in trainers]
    state.left |= dict.fromkeys(
        [one.callee for one in evaluators] + [one.callee for one in trainers]
    )


def _is_logistic(callee: Callee, state: Recognition) -> bool:
    return callee.uses(LOGISTIC) or any(callee.calls(one.callee) for one in state.activations)


def _trains_something_else(trainer: Trainer, state: Recognition) -> bool:
    callee = trainer.callee
    is_logistic = _is_logistic(callee, state) or "logist" in callee.name.lower()
    is_given_one = any(is_called(slot, callee) for slot in callee.slots)
    is_other = is_named_otherwise(callee) or not (is_logistic or is_given_one)
    return is_other and trainer.evidence < Evidence.RIGHT


def _is_something_else(found: Evaluator, state: Recognition) -> bool:
    callee, quantities = found.callee, set(found.outputs)
    if found.breaks_its_word or any(o.evidence == Evidence.RIGHT for o in found.outputs.values()):
        return False
    if is_named_otherwise(callee) or all(state.is_done_right(q, callee) for q in quantities):
        return True
    if quantities <= {"probabilities", "predict", "hessian"} and not expected(callee):
        return not (found.call.slot("w") and "predict" in quantities)
    if found.evidence == Evidence.NAMED:  # It was taken on other grounds than its values.
        return False
    if quantities <= _done_right(state):  # A second one must be plainly a logistic regression's.
        return not (_is_logistic(callee, state) and found.call.slot("w"))
    everything = (*state.understood, *state.left)
    return not (state.activations or any(other.uses(LOGISTIC) for other in everything))


def _done_right(state: Recognition) -> set[str]:
    right = (found for found in state.evaluators if found.evidence == Evidence.RIGHT)
    return {q for found in right for q, output in found.outputs.items() if not output.by_example}
