"""What a callee does with each option that is a number."""

import ast
from contextlib import suppress

import numpy as np

from lrcheck.conventions.callees import KEPT, Slot
from lrcheck.conventions.convention import OPTION, RESULT, Convention
from lrcheck.program import syntax
from lrcheck.recognition.readings import ERRORS

STRENGTH = 0.3  # no whole number, so that code which truncates a λ shows it
_TWO_VALUES: dict[type, tuple[float, float]] = {float: (STRENGTH, 0.7), int: (2, 3)}
_LARGEST_EPSILON = 1e-4


def numbers(convention: Convention) -> list[Slot]:
    """The options that enter its arithmetic."""
    slots = (slot for slot, role in convention.assigned.items() if role == OPTION)
    numeric = (slot for slot in slots if type(convention.setting(slot)) in (int, float))
    free = (slot for slot in numeric if not _is_a_constant(slot, convention))
    return [s for s in free if "count" not in s.uses.kinds and s.uses.kinds != {"read", "flag"}]


def _is_a_constant(slot: Slot, convention: Convention) -> bool:
    """Whether it is e or π, or an ε: a tiny number that is never a factor."""
    value, aliases = convention.setting(slot), convention.callee.flows(slot)
    operations = [n for n in convention.callee.nodes if isinstance(n, ast.BinOp)]
    uses = {
        type(node.op)
        for node in operations
        for side in (node.left, node.right)
        if syntax.variable(side).removeprefix("self.") in aliases
    }
    is_epsilon = 0 < value < _LARGEST_EPSILON and uses <= {ast.Add, ast.Sub}
    return bool(is_epsilon or np.isclose(value, [np.e, np.pi], 1e-2).any())


def is_only_compared(slot: Slot, convention: Convention) -> bool:
    """Whether it is a tolerance or a threshold, which enters no arithmetic."""
    return is_compared(slot, convention) and not is_an_operand(slot, convention)


def is_compared(slot: Slot, convention: Convention) -> bool:
    nodes, aliases = convention.callee.nodes, convention.callee.flows(slot)
    sides = (s for n in nodes if isinstance(n, ast.Compare) for s in ast.iter_child_nodes(n))
    return bool(aliases & syntax.mentions(sides))


def is_an_operand(slot: Slot, convention: Convention) -> bool:
    operations = (n for n in convention.callee.nodes if isinstance(n, ast.BinOp | ast.AugAssign))
    terms = (term for node in operations for term in ast.walk(node))
    return bool(convention.callee.flows(slot) & syntax.mentions(terms))


def in_effect(convention: Convention) -> set[Slot]:
    """The numbers in its arithmetic on which its outcome depends."""

    def outcome(slot: Slot, value: float) -> object:
        with suppress(*ERRORS):
            called = convention.with_option(slot, value).call(convention.layout.probe(0), turns=2)
            arrays = (a for path, a in called.leaves.items() if path[0] == RESULT or a.size > 1)
            return [array.tobytes() for array in arrays]
        return None

    slots = (s for s, role in convention.assigned.items() if role == OPTION)
    tried = {s: _TWO_VALUES.get(type(convention.setting(s))) for s in slots}
    pairs = ((s, v) for s, v in tried.items() if v and is_an_operand(s, convention))
    return {slot for slot, (a, b) in pairs if outcome(slot, a) != outcome(slot, b)}


def is_batch_size(slot: Slot, convention: Convention) -> bool:
    """Whether an option may be one. A size that the script computes is none."""
    is_count = convention.assigned[slot] == OPTION and "count" in slot.uses.kinds
    return is_count and slot.default is not KEPT and convention.callee.may_be_batch(slot)
