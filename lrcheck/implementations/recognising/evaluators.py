"""Finding how to call a function that evaluates a cost, a gradient or a prediction."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from itertools import islice, product

import numpy as np

from lrcheck.implementations.calling.callees import Callee
from lrcheck.implementations.calling.calls import Call
from lrcheck.implementations.calling.layouts import (
    FLAT,
    SINGLE,
    Layout,
    containers,
    layouts,
    variations,
)
from lrcheck.implementations.calling.parts import Evidence, Output, Part
from lrcheck.implementations.calling.roles import DATA, Roles, assignments, hint, readings_of_names
from lrcheck.implementations.formulas import Probe, probe
from lrcheck.implementations.guards import Patience, attempt
from lrcheck.implementations.recognising import declarations, outputs

_ROLES = ("w", "b", "X", "Y", "A", "Z", "l2", "m", "d", "n", "threshold", "spare")
_COMPLETE = (  # the roles that a call needs, and those that it then cannot have
    ({"w", "X"}, {"A", "Z"}),
    ({"A", "Y"}, {"Z", "b"}),
    ({"Z", "Y"}, {"A", "b"}),
    ({"A", "Y", "w"}, {"Z"}),
    ({"A"}, {"Z", "w", "b", "Y", "l2", "d", "n"}),
)
_MAX_ASSIGNMENTS = 40  # each is tried in about 25 layouts, so a search stays near 0.1 s
_FEW_ASSIGNMENTS = 6  # enough for the customary orders of the arguments
# (n, m, size of the features): shape faults vanish at m = 1 or n = m, and truncation in the large
_LUCKY = ((3, 1, 1), (3, 3, 1), (2, 3, 1), (3, 7, 10_000))
# No number of mistakes outweighs a truth.
_POINTS = {Evidence.NAMED: 0, Evidence.MISTAKEN: 1, Evidence.RIGHT: 4}
_DECLARED = 12  # more than any other layout can gain by being right
_BATCH_WORDS = r"\b(shape|size|mean|len|t)\b"

Outputs = dict[str, Output]


@dataclass(frozen=True)
class Context:
    """What the rest of the file has shown."""

    text: str
    names: dict[str, str] = field(default_factory=dict)  # slot name -> role
    layouts: list[Layout] = field(default_factory=list)
    penalised: list[Callee] = field(default_factory=list)  # those whose λ has an effect
    course: list[Callee] = field(default_factory=list)  # those that declare the course's shapes

    def learn(self, call: Call, layouts: Iterable[Layout]) -> None:
        self.names.update({s.name: role for s, role in call.roles.items() if role in DATA})
        if {"w", "X", "Y"} <= set(call.roles.values()):
            self.layouts.extend(layouts)
        if declarations.is_the_course(call):
            self.course.append(call.callee)


@dataclass(frozen=True)
class Evaluator:
    """A function's outputs under its best layout, and how well every layout did."""

    outputs: Outputs
    scores: Mapping[Layout, float]
    breaks_its_word: bool = False  # it is right, but not on the shapes that it declares

    @property
    def call(self) -> Call:
        return next(iter(self.outputs.values())).call

    @property
    def callee(self) -> Callee:
        return self.call.callee

    @property
    def evidence(self) -> Evidence:
        return min(output.evidence for output in self.outputs.values())

    @property
    def layouts(self) -> list[Layout]:
        """All those that did best."""
        return [layout for layout, score in self.scores.items() if score == self.score]

    @property
    def score(self) -> float:
        return max(self.scores.values(), default=0)


def recognise(callee: Callee, context: Context) -> Evaluator | None:
    """The call under which the function's values are best explained, if any are."""
    _, likeliest = next(role_assignments(callee, context.names), (0, {}))
    are_telling = likeliest and all(
        hint(s, callee, context.names) == r for s, r in likeliest.items()
    )
    limit = _FEW_ASSIGNMENTS if are_telling else _MAX_ASSIGNMENTS
    best = None
    for names in readings_of_names(callee, context.names):
        found = _search(callee, names, context.text, probe(), limit)
        best = found if found and (not best or found.score > best.score + 1) else best
        if best and (are_telling or best.evidence == Evidence.RIGHT):
            break
    if best:
        return None if _is_a_step(best) else _as_declared(best)
    if not callee.uses(_BATCH_WORDS):
        found = _search(callee, context.names, context.text, probe(m=1), _FEW_ASSIGNMENTS, SINGLE)
        is_named = are_telling and callee.named("predict|prob|classif")
        return (
            found if found and (_is_convincing(found) or (is_named and _predicts(found))) else None
        )
    return None


def _predicts(found: Evaluator) -> bool:
    return found.outputs.keys() <= {"probabilities", "predict"} and bool(found.call.slot("w"))


def recognise_by_luck(callee: Callee, context: Context, thorough: bool) -> Evaluator | None:
    """The call under which a faulty function is right on data that hides its fault."""
    readings = readings_of_names(callee, context.names) if thorough else [context.names]
    limit = _MAX_ASSIGNMENTS if thorough else _FEW_ASSIGNMENTS
    for lucky, names in product(_LUCKY, readings):
        found = _search(callee, names, context.text, probe(*lucky), limit)
        if found and _is_convincing(found):
            return _mistaken(found, found.call)
    return None


def _mistaken(found: Evaluator, call: Call) -> Evaluator:
    moved = {q: replace(o, call=call, evidence=Evidence.MISTAKEN) for q, o in found.outputs.items()}
    return replace(found, outputs=moved)


def _as_declared(found: Evaluator) -> Evaluator:
    """Flat arrays hide a row that meets a column, so hold it to the shapes that it asks for."""
    declared = declarations.layouts(found.call) if found.evidence == Evidence.RIGHT else []
    wrong = []
    for call in (replace(found.call, layout=layout) for layout in declared):
        if reading := attempt(_read, call, probe()):  # To refuse those shapes misleads nobody.
            right = {q for q, output in reading[1].items() if output.evidence == Evidence.RIGHT}
            if right >= found.outputs.keys():
                return found
            wrong.append(call)
    if not wrong:
        return found
    scores = {wrong[0].layout: found.score + _DECLARED}
    return replace(_mistaken(found, wrong[0]), scores=scores, breaks_its_word=True)


def _is_convincing(found: Evaluator) -> bool:
    """At small sizes much agrees by chance, so only a right cost or dw counts."""
    is_right = any(
        found.outputs[q].evidence == Evidence.RIGHT for q in {"cost", "dw"} & {*found.outputs}
    )
    return is_right and bool(found.call.slot("X") or found.callee.uses("log"))


def calls(callee: Callee, roles: Roles, text: str) -> list[Call]:
    """The calls with these roles, one for each layout."""
    given = set(roles.values())
    if "b" in given:
        biases: tuple[str, ...] = ("separate",)
    elif "w" in given:
        biases = ("ones", "inside") if "X" in given else ("ones",)
    else:
        biases = ("separate", "inside") if "X" in given else ("separate",)
    found = layouts(given, biases, containers(callee.words, text))
    return [Call(callee, roles, layout) for layout in found]


def role_assignments(
    callee: Callee, names: Mapping[str, str] | None
) -> Iterator[tuple[int, Roles]]:
    return assignments(callee, names, _ROLES, _missing)


def _missing(roles: set[str]) -> int:
    return min(
        (len(needed - roles) for needed, barred in _COMPLETE if not roles & barred),
        default=len(_ROLES),
    )


def _search(
    callee: Callee,
    names: Mapping[str, str] | None,
    text: str,
    probe: Probe,
    limit: int,
    labels: tuple[int, ...] | None = None,
) -> Evaluator | None:
    best, found_at, patience = None, 0, Patience()
    for price, roles in islice(role_assignments(callee, names), limit):
        if best and (price > found_at + 1 or _is_plainly_right(best)):
            break
        tried = calls(callee, roles, text)
        if labels == SINGLE:
            tried = [_one_at_a_time(call) for call in tried if call.layout.weights == FLAT][::2]
        found = _best_layout(tried, probe, patience)
        if found and (not best or found.score > best.score):
            best, found_at = found, price
    return best


def _one_at_a_time(call: Call) -> Call:
    return replace(call, layout=replace(call.layout, labels=SINGLE))


def _is_plainly_right(found: Evaluator) -> bool:
    return found.evidence == Evidence.RIGHT and all(
        o.scale.sign > 0 for o in found.outputs.values()
    )


def _best_layout(tried: list[Call], probe: Probe, patience: Patience) -> Evaluator | None:
    readings: dict[Layout, tuple[float, Outputs]] = {}
    for base in tried:
        for layout in variations(base.layout):
            reading = patience.attempt(
                _read, base if layout == base.layout else replace(base, layout=layout), probe
            )
            if reading is None:
                break
            score, found = reading
            if found:
                readings[layout] = score, found
            if found and min(output.evidence for output in found.values()) == Evidence.RIGHT:
                break
    if not readings:
        return None
    scores = {layout: score for layout, (score, _) in readings.items()}
    return Evaluator(readings[max(scores, key=scores.__getitem__)][1], scores)


def _read(call: Call, probe: Probe) -> tuple[float, Outputs]:
    first = outputs.results(call, probe)
    found = outputs.recognised(call, probe, first)
    # A mere sum of errors looks like too many other things to be held against anyone.
    is_slight = set(found) == {"db"} and found["db"].evidence < Evidence.RIGHT
    if not found or is_slight or _hides_a_bias(call, found, first, probe):
        return 0, {}
    if found.keys() & {"cost", "dw", "db"}:
        found = outputs.completed(found, call, first, probe.n)
    # The column convention is chosen for its values alone, so that its shape rule can bite.
    is_strict = call.layout.is_strict and {"w", "X"} <= set(call.roles.values())
    fits = is_strict or all(_fits(output, first, probe) for output in found.values())
    negated = any(output.scale.sign < 0 for output in found.values())
    is_outer = any(output.is_outer for output in found.values())  # which may be the layout's doing
    score: float = sum(_POINTS[output.evidence] for output in found.values())
    score += fits / 2 - negated / 4 - is_outer / 8
    return score + _DECLARED * declarations.is_the_course(call), found


def _fits(output: Output, first: outputs.Results, probe: Probe) -> bool:
    leaf = first.get(output.path)
    return leaf is not None and leaf.shape in output.shapes(probe.n, probe.m)


def _hides_a_bias(call: Call, found: Outputs, first: outputs.Results, probe: Probe) -> bool:
    """Whether θ's first entry only passes for the bias, since db is returned on its own too."""
    if call.layout.bias == "separate" or "db" not in found:
        return False
    db = found["db"].converted(first[found["db"].path])  # type: ignore[arg-type]
    scalars = (leaf for path, leaf in first.items() if path[:-1] != found["db"].path)
    return any(leaf is not None and leaf.size == 1 and np.isclose(leaf, db) for leaf in scalars)


def _is_a_step(found: Evaluator) -> bool:
    """Whether the gradient is really w plus a multiple of it, which is a step of descent."""
    dw = found.outputs.get("dw")
    if not dw or "cost" in found.outputs:
        return False
    call, slot = dw.call, dw.call.slot("l2")
    if not slot and _is_plainly_right(found):
        return False
    dw = replace(dw, call=call.fixing(slot, 1e-9) if slot else call)
    sample = probe()
    X, Y = sample.data[0]
    flat = attempt(Part((dw,)), sample.w, sample.b, 0 * X, Y)
    return flat is not None and bool(np.allclose(flat, sample.w, rtol=0.1))
