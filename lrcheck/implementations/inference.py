"""From a target's definitions to the implementations in it, and what had to be left out."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

from lrcheck.implementations import histories, penalties, suspects, trainers
from lrcheck.implementations.callees import Callee
from lrcheck.implementations.definitions import Definitions
from lrcheck.implementations.evaluators import Evaluator
from lrcheck.implementations.guards import Stalled, attempt, quiet
from lrcheck.implementations.outputs import NAMES
from lrcheck.implementations.pairing import Group, groups, part_of
from lrcheck.implementations.parts import Evidence, Part, Scale
from lrcheck.implementations.recognition import Recognition, recognise
from lrcheck.implementations.record import Implementation, Penalty
from lrcheck.implementations.training import Trainer
from lrcheck.implementations.variants import Variant, variants

_THRESHOLDS = r"[<>]=?\s*0?\.5|0?\.5\s*[<>]|round|rint|thresh|argmax"
_LEARNING = {"gradient", "descend", "fit"}


@dataclass(frozen=True)
class Inferred:
    implementation: Implementation
    convention: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()
    doubt: str = ""  # why it cannot be judged


@dataclass(frozen=True)
class Inference:
    found: tuple[Inferred, ...]
    not_checked: tuple[str, ...] = ()  # "name: why"
    gaps: tuple[str, ...] = ()  # those of them that stand in the way of a pass


def infer(definitions: Definitions) -> Inference:
    """The target's own `Implementation`s if it has any, and otherwise what its functions are."""
    written = [
        Inferred(replace(member, name=name) if member.name == Implementation.name else member)
        for name, member in definitions.members.items()
        if isinstance(member, Implementation) and definitions.only in (None, name)
    ]
    if written:
        return Inference(tuple(written))
    with quiet():
        state = _narrowed(recognise(definitions), definitions.only)
        found = list(_implementations(state))
    return Inference(
        tuple(inferred for inferred in found if not inferred.doubt),
        *_left_out(state, definitions, found),
    )


def _narrowed(state: Recognition, only: str | None) -> Recognition:
    def is_wanted(callee: Callee) -> bool:
        return only in (None, callee.name, callee.name.partition(".")[0])

    return Recognition(
        state.context,
        [found for found in state.evaluators if is_wanted(found.call.callee)],
        [found for found in state.trainers if is_wanted(found.callee)],
        [found for found in state.activations if is_wanted(found.callee)],
        {callee: why for callee, why in state.left.items() if is_wanted(callee)},
    )


def _implementations(state: Recognition) -> Iterator[Inferred]:
    """In the order in which faults spread, so that the first fault found is a root cause."""
    for activation in state.activations:
        callee = activation.callee
        is_vindicated = any(state.is_done_right(q, callee) for q in ("cost", "dw", "probabilities"))
        if activation.evidence == Evidence.RIGHT or not is_vindicated:
            phrase = f"the {activation.kind}" + {"whole": "", "transposed": ", by columns"}.get(
                activation.form, f", of {activation.form} in turn"
            )
            parts = {activation.kind: activation}
            yield Inferred(Implementation(name=callee.name, **parts), (phrase,))  # type: ignore[arg-type]
    for group in groups(state) + [g for e in state.evaluators for g in _hessian(e)]:
        for variant in variants(group.parts, state.context):
            yield _inferred(variant, group)
    for trainer in state.trainers:
        yield from _training(trainer.changing(lambda call: call.without_shadows()), state)
    for found in state.evaluators:
        yield from _prediction(found, state)


def _hessian(found: Evaluator) -> list[Group]:
    part = part_of(found, "hessian")
    return [Group({"hessian": part})] if part else []


def _training(trainer: Trainer, state: Recognition) -> Iterator[Inferred]:
    if trainer.fit_settings:
        note = "its steps are not plain gradient descent, so only where it ends is checked"
        yield _inferred(Variant({"fit": trainer}, note=note), Group({}))
        return
    for variant in variants({"descend": trainer}, state.context):
        inferred = _inferred(variant, Group({}))
        size = penalties.step_size(variant.parts["descend"])
        steps = "steps along the gradient of the " + ("sum" if size(1, 2) > size(1, 1) else "mean")
        implementation = replace(inferred.implementation, step_size=size)
        costs = (found.call.callee for found in state.evaluators if "cost" in found.outputs)
        if not any(map(trainer.callee.calls, costs)) and trainer.evidence == Evidence.RIGHT:
            history = attempt(histories.find, variant.parts["descend"], variant.penalty)
            if history and history.match:
                implementation = replace(implementation, last_cost=history)
            elif history and not variant.penalty.l2:
                doubt = "the cost that it records matches no formula that is known"
                yield Inferred(
                    Implementation(name=trainer.callee.name, last_cost=history), doubt=doubt
                )
        yield replace(
            inferred, implementation=implementation, convention=(*inferred.convention, steps)
        )


def _prediction(found: Evaluator, state: Recognition) -> Iterator[Inferred]:
    parts = {name: part for name in ("probabilities", "predict") if (part := part_of(found, name))}
    if set(parts) == {"probabilities"} and _owes_labels(found.call.callee, state):
        part = parts["probabilities"]
        parts = {"predict": Part((replace(part.outputs[0], quantity="predict"),))}
    if parts:
        yield _inferred(
            Variant({n: replace(p, scale=Scale()) for n, p in parts.items()}), Group({})
        )


def _owes_labels(callee: Callee, state: Recognition) -> bool:
    """Whether a `predict` that returns probabilities is at fault: nothing ever thresholds them."""
    others = [found.call.callee for found in (*state.evaluators, *state.trainers)] + [*state.left]
    if not callee.named(r"^_*(predict|classify)(_?(labels?|class\w*))?$"):
        return False
    if any(other.calls(callee) for other in others):
        return False
    is_said = "probab" in (callee.function.__doc__ or "").lower() and not re.search(
        r"label|class|0/1|0 or 1", callee.function.__doc__ or ""
    )
    return not is_said and not re.search(_THRESHOLDS, state.context.text)


def _inferred(variant: Variant, group: Group) -> Inferred:
    calls = [
        call
        for part in variant.parts.values()
        for call in ([o.call for o in part.outputs] if isinstance(part, Part) else [part.call])
    ]
    name = " + ".join(dict.fromkeys(call.callee.name for call in calls))
    name += f" ({variant.setting})" if variant.setting else ""
    phrases = [call.signature() for call in calls]
    for call in calls:
        roles = set(call.roles.values()) | ({"b"} if call.trains else set())
        phrases += call.layout.phrases(roles)
    for part_name, part in variant.parts.items():
        phrases += [str(part.scale)] if part_name in ("cost", "gradient", "hessian") else []
    phrases += _penalty_phrases(variant.penalty)
    return Inferred(
        Implementation(name=name, penalty=variant.penalty, **variant.parts),
        tuple(dict.fromkeys(phrases)),
        tuple(filter(None, [*group.notes, variant.note, *_choices(variant)])),
        group.doubt or variant.doubt,
    )


def _penalty_phrases(penalty: Penalty) -> list[str]:
    over = {-1: "/(2m²)", 0: "/(2m)", 1: "/2"}[penalty.power]
    return [f"a penalty of {penalty.l2:g}·‖w‖²{over} on the mean loss"] if penalty.l2 else []


def _choices(variant: Variant) -> Iterator[str]:
    """Where the code departs from the course in a way that libraries do too."""
    if variant.penalty.bias:
        yield "the bias is penalised too; the course and scikit-learn leave it free"
    for name, part in variant.parts.items():
        if isinstance(part, Part) and part.scale != Scale():
            yield f"the {name} is {'of ' * (name != 'cost')}{part.scale}; the course uses the mean loss"
            break


def _left_out(
    state: Recognition, definitions: Definitions, found: list[Inferred]
) -> tuple[tuple[str, ...], tuple[str, ...]]:
    checked = {name for one in found if not one.doubt for name in one.implementation.parts}
    doubts = [f"{one.implementation.name}: {one.doubt}" for one in found if one.doubt]
    lines = [*doubts]
    gaps = [
        f"{one.implementation.name}: {one.doubt}"
        for one in found
        if one.doubt
        and not {part.removeprefix("last_") for part in one.implementation.parts} <= checked
    ]
    users = [one.call.callee for one in (*state.evaluators, *state.trainers)]
    for callee, error in state.left.items():
        is_stuck = isinstance(error, Stalled | trainers.Undecided)
        if not is_stuck and any(user.calls(callee) for user in users):
            continue  # It ran as part of something that was checked.
        lines.append(f"{callee.name}: {error or 'not recognised as part of a logistic regression'}")
        wraps = any(callee.calls(user) for user in users if user.named(trainers.NAME))
        is_stuck &= (
            not wraps and callee.uses(suspects.LOGISTIC) and not callee.named(suspects.OTHER_NAMES)
        )
        gaps += lines[-1:] if is_stuck or _is_missed(callee, checked, users) else []
    for name, why in definitions.skipped.items() if not definitions.only else ():
        lines.append(f"{name}: {why}")
        gaps += lines[-1:] if _promises_more(name, checked) else []
    for one in state.evaluators:
        if {"dw", "db"} & set(one.outputs) == {"dw"} and not checked & _LEARNING:
            lines.append(f"{one.call.callee.name}: it gives dw, but no db was found")
            gaps += lines[-1:]
    is_asked_for = definitions.only or definitions.target in definitions.members
    if not (gaps or {"cost", *_LEARNING} & checked or (checked and is_asked_for)):
        gaps.append("no cost, gradient or training function was recognised")
    return tuple(lines), tuple(gaps)


def _is_missed(callee: Callee, checked: set[str], users: list[Callee]) -> bool:
    """Whether this looks like the cost or the gradient, and none was checked."""
    if callee.named(suspects.OTHER_NAMES + "|plot|draw|show"):
        return False
    if _promises_more(callee.name.rpartition(".")[2], checked):
        return True
    is_sibling = any(_parameters(callee) == _parameters(user) for user in users)
    return is_sibling and len(_parameters(callee)) > 2 and not {"cost", "gradient"} <= checked


def _parameters(callee: Callee) -> set[str]:
    return {slot.name for slot in callee.slots}


def _promises_more(name: str, checked: set[str]) -> bool:
    name = name.lower()
    if re.search(f"{NAMES['dw']}|{trainers.NAME}|propagat", name):
        return not checked & _LEARNING
    return bool(re.search(NAMES["cost"], name)) and not {"cost", "last_cost"} & checked
