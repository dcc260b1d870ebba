"""Matching each cost with its gradient, and settling the convention that they share."""

import re
from dataclasses import dataclass, field, replace
from difflib import SequenceMatcher
from itertools import product

from lrcheck.implementations.assembling import penalties
from lrcheck.implementations.calling.calls import Call
from lrcheck.implementations.calling.parts import Evidence, Part, Scale
from lrcheck.implementations.recognising.searching import Evaluator
from lrcheck.implementations.recognising.state import Recognition
from lrcheck.implementations.recognising.vocabulary import expected

_LIKELIHOOD = r"(?<!neg_log_)(?<!negative_log_)likeli|(^|_)ll($|_)|log_?prob|ascen|maximi"
_NAMES = ("cost", "gradient")


@dataclass
class Group:
    """Parts that are checked together, under their names in `Implementation`."""

    parts: dict[str, Part]
    notes: list[str] = field(default_factory=list)
    doubt: str = ""  # why it cannot be judged


def groups(state: Recognition) -> list[Group]:
    costs = [part for found in state.evaluators if (part := part_of(found, "cost"))]
    unreduced = [cost for cost in costs if cost.by_example]
    costs = [cost for cost in costs if not cost.by_example]
    gradients = _gradients(state.evaluators)
    is_only_pair = len(costs) == len(gradients) == 1
    found = [Group({"cost": cost}) for cost in unreduced]
    for cost, gradient in sorted(product(costs, gradients), key=_affinity, reverse=True):
        are_free = cost in costs and gradient in gradients
        if are_free and (is_only_pair or any(_affinity((cost, gradient))[:3])):
            costs.remove(cost)
            gradients.remove(gradient)
            found.append(_pair(state, *_in_one_layout(cost, gradient)))
    found += [_alone(state, "cost", cost) for cost in costs]
    found += [_alone(state, "gradient", gradient) for gradient in gradients]
    hessians = (part_of(evaluator, "hessian") for evaluator in state.evaluators)
    return found + [Group({"hessian": hessian}) for hessian in hessians if hessian]


def part_of(found: Evaluator, *quantities: str) -> Part | None:
    if not set(quantities) <= set(found.outputs):
        return None
    outputs = tuple(found.outputs[quantity] for quantity in quantities)
    # Where dw and db differ, the mean and the loss are taken to be what was meant.
    scales = [output.scale for output in outputs if output.evidence > Evidence.NAMED]
    return Part(outputs, _plainest(scales), found.scores).changing(Call.without_shadows)


def _gradients(evaluators: list[Evaluator]) -> list[Part]:
    """The whole gradients, and those whose dw and db come from two functions."""
    whole = [part for found in evaluators if (part := part_of(found, "dw", "db"))]
    dws = [found for found in evaluators if "dw" in found.outputs and "db" not in found.outputs]
    dbs = [found for found in evaluators if set(found.outputs) == {"db"}]
    for dw, db in zip(dws, dbs, strict=False):
        whole += filter(None, [part_of(replace(dw, outputs=dw.outputs | db.outputs), "dw", "db")])
    return whole


def _plainest(scales: list[Scale]) -> Scale:
    signs = [scale.sign for scale in scales]
    return Scale(max(signs, default=1), bool(scales) and all(scale.summed for scale in scales))


def _affinity(pair: tuple[Part, Part]) -> tuple[bool, bool, bool, bool, float]:
    """Reasons to think that two parts belong together; any of the first three is enough."""
    cost, gradient = pair
    cost_slots, slots = ({slot.name for slot in part.callee.slots} for part in pair)
    is_same_scope = cost.callee.owner is gradient.callee.owner
    agree = is_same_scope and cost.scale == gradient.scale
    penalised = [found and found.is_absent for found in map(penalties.measure, _NAMES, pair)]
    return (
        cost.callee is gradient.callee,
        is_same_scope and cost_slots == slots and agree and penalised[0] == penalised[1],
        is_same_scope and (cost_slots == slots or agree),
        cost_slots == slots,
        SequenceMatcher(None, cost.callee.name, gradient.callee.name).ratio(),
    )


def _in_one_layout(cost: Part, gradient: Part) -> tuple[Part, Part]:
    """Two functions that take the same arguments must be right on the same arrays."""
    data = [
        {slot.name: role for slot, role in part.call.roles.items() if role in ("w", "X", "Y")}
        for part in (cost, gradient)
    ]
    if data[0] != data[1] or len(data[0]) < 3:
        return cost, gradient
    first, second = cost.call.layout, gradient.call.layout
    is_each_right = cost.evidence == gradient.evidence == Evidence.RIGHT
    if is_each_right and (first.bias, first.container) != (second.bias, second.container):
        return cost, gradient
    if (first.bias == "separate") != (second.bias == "separate"):
        return cost, gradient
    layout = max(
        (*cost.scores, *gradient.scores, first),
        key=lambda layout: cost.scores.get(layout, 0) + gradient.scores.get(layout, 0),
    )
    moved = [part.changing(lambda call: replace(call, layout=layout)) for part in (cost, gradient)]
    return moved[0], moved[1]


def _pair(state: Recognition, cost: Part, gradient: Part) -> Group:
    known = [part.scale for part in (cost, gradient) if part.evidence == Evidence.RIGHT]
    scale = _plainest(known or [cost.scale, gradient.scale])
    if cost.evidence == Evidence.RIGHT and cost.callee.named(_LIKELIHOOD):
        scale = scale._replace(sign=cost.scale.sign)
    if len(known) == 2 and known[0] != known[1] and _trainer_makes_up(state, cost, gradient):
        note = f"the cost is {known[0]} and the gradient is of {known[1]}; training allows for it"
        return Group({"cost": cost, "gradient": gradient}, [note])
    return Group({"cost": replace(cost, scale=scale), "gradient": replace(gradient, scale=scale)})


def _trainer_makes_up(state: Recognition, cost: Part, gradient: Part) -> bool:
    """Whether a trainer turns this gradient into steps that are right for this cost."""
    if cost.scale.sign < 0 and not cost.callee.named(_LIKELIHOOD):
        return False
    for trainer in state.trainers:
        if trainer.evidence == Evidence.RIGHT and trainer.call.uses(gradient.callee):
            size = penalties.step_size(trainer)
            is_summed = size(1.0, 2) > size(1.0, 1)
            if cost.scale.summed in (is_summed, gradient.scale.summed):
                return cost.callee is not gradient.callee
    return False


def _alone(state: Recognition, name: str, part: Part) -> Group:
    """A lone negated function is a log-likelihood if anything says so, and else a sign fault."""
    callee = part.callee
    if part.scale.sign > 0 or callee.named(_LIKELIHOOD):
        return Group({name: part})
    trainers = (found for found in state.trainers if found.evidence == Evidence.RIGHT)
    is_used_well = state.is_done_right(part.outputs[0].quantity, callee) or (
        name == "gradient" and any(found.call.uses(callee) for found in trainers)
    )
    if is_used_well or (name == "cost" and part.scale.summed and not expected(callee)):
        return Group({name: part})
    if expected(callee) and not re.search(_LIKELIHOOD, state.context.text, re.IGNORECASE):
        return Group({name: replace(part, scale=part.scale._replace(sign=1))})
    doubt = f"it has the sign of a log-likelihood's {name}, and nothing shows if that is meant"
    return Group({name: part}, doubt=doubt)
