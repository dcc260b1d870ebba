"""Going through a target's functions, and recognising each with the help of the others."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

from lrcheck.implementations.calling.callees import Callee, Home, Slot, callees
from lrcheck.implementations.calling.parts import Evidence
from lrcheck.implementations.calling.roles import hint, is_called, is_read
from lrcheck.implementations.definitions import Definitions, Unavailable
from lrcheck.implementations.guards import Stalled
from lrcheck.implementations.recognising import (
    activations,
    endings,
    evaluators,
    suspects,
    trainers,
    training,
)
from lrcheck.implementations.recognising.activations import Activation
from lrcheck.implementations.recognising.evaluators import Context, Evaluator
from lrcheck.implementations.recognising.training import Trainer

_CHORES = (
    r"plot|draw|show|visuali|load|read|save|^main|accura|score$|precision|recall|f1|confusion"
    r"|split|normali|standardi|scal|shuffle|init|feature|^add_|report|^get_params|^set_"
)
_FILES = r"\b(read_csv|loadtxt|genfromtxt|system|remove|urlopen|sleep)\b"
_REPORTS = (  # A trainer may do these on the side.
    r"\b(plt|pyplot|pylab|sns|dump|savez?|to_csv|(accuracy|f1|recall|precision|roc_auc)_score"
    r"|classification_report|confusion_matrix|train_test_split|fit_transform)\b"
)


@dataclass
class Recognition:
    context: Context
    evaluators: list[Evaluator] = field(default_factory=list)
    trainers: list[Trainer] = field(default_factory=list)
    activations: list[Activation] = field(default_factory=list)
    left: dict[Callee, BaseException | None] = field(default_factory=dict)  # with what stopped it

    @property
    def understood(self) -> list[Callee]:
        """The functions that evaluate or train."""
        return [one.callee for one in self.evaluators] + [one.callee for one in self.trainers]

    def narrowed_to(self, only: str | None) -> "Recognition":
        """Only what was found in the function, class or method of this name."""

        def is_wanted(callee: Callee) -> bool:
            return only in (None, callee.name, callee.name.partition(".")[0])

        return Recognition(
            self.context,
            [found for found in self.evaluators if is_wanted(found.callee)],
            [found for found in self.trainers if is_wanted(found.callee)],
            [found for found in self.activations if is_wanted(found.callee)],
            {callee: why for callee, why in self.left.items() if is_wanted(callee)},
        )

    def is_done_right(self, quantity: str, helper: Callee | None = None) -> bool:
        """Whether it is got right by a function of the weights, or by one that calls `helper`."""
        makers = [
            found.callee
            for found in self.evaluators
            if quantity in found.outputs and found.outputs[quantity].evidence == Evidence.RIGHT
            if helper or found.call.slot("w")
        ]
        return any(not helper or maker.calls(helper) for maker in makers)


def recognise(definitions: Definitions) -> Recognition:
    state = Recognition(Context(definitions.text), left=dict.fromkeys(callees(definitions)))
    # A function that ignores a parameter cannot show its role, so it waits for the others.
    ready = sorted(filter(_may_be_called, state.left), key=_ignores_a_parameter)
    for stage in (_activation, _evaluator, _trainer, _late_evaluator, _suspect):
        for callee in ready:
            try:
                if callee in state.left and not state.left[callee] and stage(callee, state):
                    del state.left[callee]
            except NameError:  # No call can succeed; the last stage says whose fault that is.
                continue
            except (Unavailable, Stalled) as error:
                state.left[callee] = error
    for found in [found for found in state.evaluators if _is_something_else(found, state)]:
        state.evaluators.remove(found)
        state.left[found.callee] = None
    for trainer in [found for found in state.trainers if _trains_something_else(found, state)]:
        state.trainers.remove(trainer)
        state.left[trainer.callee] = None
    return state


def _may_be_called(callee: Callee) -> bool:
    """Whether the function could be part of the model, and touches no files and no screen."""
    is_named = callee.named(training.NAME) or suspects.expected(callee)
    if callee.uses(_FILES) or callee.reading.called & {"open", "input"}:
        return False
    if callee.uses(_REPORTS) and not callee.named(training.NAME):
        return False
    is_chore = callee.named(_CHORES) and not (is_named and not callee.named("plot|draw|show"))
    return bool(callee.slots) and not is_chore


def _ignores_a_parameter(callee: Callee) -> bool:
    return not all(is_read(slot, callee) for slot in callee.slots)


def _seems_to_train(callee: Callee, state: Recognition) -> bool:
    hints = {hint(slot, callee, state.context.names) for slot in callee.slots
             if slot.home != Home.CONSTRUCTOR or callee.loops}  # fmt: skip
    return callee.named(training.NAME) or ("steps" in hints and callee.loops)


def _activation(callee: Callee, state: Recognition) -> bool:
    found = activations.recognise(callee)
    state.activations += [found] if found else []
    return bool(found)


def _evaluator(callee: Callee, state: Recognition) -> bool:
    if _seems_to_train(callee, state):
        return False
    try:
        return _add(evaluators.recognise(callee, state.context), state)
    except Stalled:
        if _trainer(callee, state):
            return True
        raise


def _late_evaluator(callee: Callee, state: Recognition) -> bool:
    if not _seems_to_train(callee, state) or callee.named(training.NAME):
        return False
    return _add(evaluators.recognise(callee, state.context), state)


def _trainer(callee: Callee, state: Recognition) -> bool:
    has_rate = "rate" in (hint(slot, callee, {}) for slot in callee.slots)
    if suspects.expected(callee) - ({"dw"} if has_rate else set()):
        return False
    is_a_helper = any(user.calls(callee) for user in state.understood)
    if is_a_helper and not (has_rate or callee.named(training.NAME)):
        return False
    if not (callee.loops or callee.uses(endings.SOLVERS) or has_rate or len(callee.slots) > 3):
        return False
    return _add(trainers.recognise(callee, state.context, _functions_for(callee, state)), state)


def _suspect(callee: Callee, state: Recognition) -> bool:
    if any(caller.calls(callee) for caller in state.understood) and not suspects.expected(callee):
        return False
    lacking = {
        quantity for quantity in ("cost", "dw", "predict") if not state.is_done_right(quantity)
    }
    return _add(
        suspects.trainer(
            callee,
            state.context,
            _functions_for(callee, state),
            state.is_done_right("dw") and any(map(callee.calls, state.understood)),
        )
        if _seems_to_train(callee, state)
        else suspects.evaluator(callee, state.context, lacking),
        state,
    )


def _add(found: Evaluator | Trainer | None, state: Recognition) -> bool:
    if isinstance(found, Trainer):
        state.trainers.append(found)
    elif found:
        state.evaluators.append(found)
    if found and found.evidence > Evidence.NAMED:
        layouts = found.layouts if isinstance(found, Evaluator) else [found.call.layout]
        state.context.learn(found.call, layouts)
    return bool(found)


def _functions_for(callee: Callee, state: Recognition) -> dict[Slot, Any]:
    """The file's own cost and gradient, for a trainer that takes them as arguments."""
    fixed: dict[Slot, Callable[..., Any]] = {}
    for index, slot in enumerate(slot for slot in callee.slots if is_called(slot, callee)):
        named = suspects.expected(replace(callee, name=slot.name))
        quantity = min(named, default=("cost", "dw")[index % 2])
        for found in state.evaluators:  # The last is taken, which is the penalised one by custom.
            if quantity in found.outputs and found.callee.member:
                fixed[slot] = found.callee.member
    return fixed


def _is_logistic(callee: Callee, state: Recognition) -> bool:
    return callee.uses(suspects.LOGISTIC) or any(callee.calls(a.callee) for a in state.activations)


def _trains_something_else(trainer: Trainer, state: Recognition) -> bool:
    """Whether a trainer that looks mistaken is rather another model's, such as least squares."""
    if trainer.evidence == Evidence.RIGHT:
        return False
    is_logistic = _is_logistic(trainer.callee, state) or "logist" in trainer.callee.name.lower()
    is_given_one = any(is_called(slot, trainer.callee) for slot in trainer.callee.slots)
    return suspects.is_named_otherwise(trainer.callee) or not (is_logistic or is_given_one)


def _is_something_else(found: Evaluator, state: Recognition) -> bool:
    """Whether a function that looks mistaken is rather a helper, a metric or another model."""
    callee = found.callee
    doubted = [q for q, output in found.outputs.items() if output.evidence < Evidence.RIGHT]
    if len(doubted) < len(found.outputs):
        return False
    if suspects.is_named_otherwise(callee) or all(state.is_done_right(q, callee) for q in doubted):
        return True
    is_logistic = _is_logistic(callee, state)
    others = [other.outputs for other in state.evaluators if other.evidence == Evidence.RIGHT]
    if all(any(q in other and not other[q].by_example for other in others) for q in doubted):
        return not (is_logistic and found.call.slot("w")) and found.evidence > Evidence.NAMED
    if set(doubted) <= {"probabilities", "predict", "hessian"} and not suspects.expected(callee):
        return not found.call.slot("w") or "predict" not in doubted
    is_any_logistic = (
        any(other.uses(suspects.LOGISTIC) for other in state.left) or state.activations
    )
    is_alone = len(state.evaluators) + len(state.trainers) == 1
    return found.evidence > Evidence.NAMED and not (is_logistic or is_any_logistic or not is_alone)
