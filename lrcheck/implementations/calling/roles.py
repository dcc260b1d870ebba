"""Which input is which: the ways to give each slot a role, likeliest first.

Names and argument order only set the order of the search. Values decide.
"""

import ast
import heapq
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import count

from lrcheck.implementations.calling.callees import REQUIRED, Callee, Home, Slot

# w, b, X and Y as in the notation; A the probabilities and Z the logits; m examples; n features;
# d columns of X, with any ones. A "spare" gets 1, and an "unset" slot keeps its default.
DATA = ("w", "b", "X", "Y", "A", "Z")
_ARRAYS = frozenset(DATA) - {"b"}
_RARE = ("m", "d", "n", "threshold", "tolerance", "spare")
_RATE = r"(^|_)(lr|eta)($|_)|(?<!ite)rate|step_?size"
_HINTS = {
    "spare": r"verbose|print|debug|plot|seed|random|batch|history|flag|^c$"
    r"|^(fit|add|use)_|(sample|class)_weight",
    "tolerance": r"tol|(^|_)eps",
    "threshold": r"thresh|cutoff",
    "l2": r"lam|lmb|lmd|lbd|l2|(^|_)reg|decay|penalty|ridge",
    "rate": _RATE + r"|(^|_)(alpha|gamma)($|_)",
    "steps": r"iter|itr|epoch|steps|cycles",
    "m": r"^m$|^(n|num|no|nb|number)_\w*(sample|example|row|obs|data)",
    "d": r"^[nd]$|dim|^(n|num|no|nb|number)_\w*(feat|col|input)",
    "b": r"(^|_)(b|bias|intercept|(w|theta|beta)_?0)($|_)",
    "w": r"(^|_)(w|ws|wts?)\d?($|_)|weight|theta|beta|coef|param",
    "A": r"^(a|al|h|hx|p|yp)$|hat|pred(?!ictor)|prob|activation|hypothesis|output",
    "Z": r"^z$|logit|score",
    "Y": r"(^|_)(y|ys)($|_)|^y|label|target|^t$|class",
    "X": r"(^|_)(x|xs|tx)($|_)|^x|^rows?$|data|feature|input|sample",
}
_FOLLOWS = {"b": ("w",), "Y": ("X", "A", "Z")}
_UNNAMED, _MISNAMED, _OUT_OF_ORDER = 1, 4, 1  # what each oddity adds to an assignment's price
_MAX_PRICE = 6  # leaves room for one misleading name and two other oddities
_MAX_PARTIAL_ASSIGNMENTS = 3000  # a few milliseconds

Roles = dict[Slot, str]


def hint(slot: Slot, callee: Callee, learned: Mapping[str, str]) -> str | None:
    """The role that a slot's name suggests: as in the file's other functions, or by custom."""
    if slot.name in learned:
        return learned[slot.name]
    if isinstance(slot.default, bool | str):
        return "spare"
    name = re.sub(r"(?<=[a-z])(?=[A-Z])", "_", slot.name).lower().strip("_")
    if name in ("alpha", "gamma") and any(re.search(_RATE, other.name) for other in callee.slots):
        return "l2" if name == "alpha" else "spare"
    found = next((role for role, pattern in _HINTS.items() if re.search(pattern, name)), None)
    if slot.home == Home.ATTRIBUTE and (name == "c" or slot.name in callee.reading.arrays):
        return found if found in DATA else None  # as in y = mx + c
    if slot.home == Home.CONSTRUCTOR and slot.name in callee.setup.sizes and found in (None, "X"):
        return "d"
    return found or ("steps" if slot.name in callee.reading.counted else None)


def assignments(
    callee: Callee,
    learned: Mapping[str, str] | None,
    roles: Sequence[str],
    missing: Callable[[set[str]], int],
) -> Iterator[tuple[int, Roles]]:
    """Each assignment of `roles` with its price, cheapest first.

    `missing` says how many more slots a set of roles needs to make a complete call. With None for
    `learned`, short names count for nothing.
    """
    slots = [slot for slot in callee.slots if not is_called(slot, callee)]
    slots = [slot for slot in slots if slot not in callee.choices]
    prices = [_prices(slot, callee, learned, roles) for slot in slots]
    turn = count()
    heap: list[tuple[int, int, int, tuple[str, ...]]] = [(0, 0, 0, ())]
    for _ in range(_MAX_PARTIAL_ASSIGNMENTS):
        if not heap:
            return
        price, _, _, chosen = heapq.heappop(heap)
        if len(chosen) == len(slots):
            yield price, _given(dict(zip(slots, chosen, strict=True)))
            continue
        slot = slots[len(chosen)]
        for role, extra in prices[len(chosen)].items():
            is_taken = role in chosen and not _may_repeat(slot, role)
            total = price + extra + _disorder(slot, role, chosen)
            fits = missing({*chosen, role}) < len(slots) - len(chosen)
            if fits and not is_taken and total <= _MAX_PRICE:
                heapq.heappush(heap, (total, -len(chosen), next(turn), (*chosen, role)))


def _given(roles: Roles) -> Roles:
    """The slots that get a value. A constructor that has the data counts it for itself."""
    has_data = any(role == "X" and slot.home == Home.CONSTRUCTOR for slot, role in roles.items())
    counted = (s for s in roles if has_data and s.home == Home.ATTRIBUTE and s.default is ...)
    unset = {slot for slot in counted if roles[slot] in ("m", "d", "n")}
    return {slot: role for slot, role in roles.items() if role != "unset" and slot not in unset}


def readings_of_names(callee: Callee, learned: dict[str, str]) -> list[dict[str, str] | None]:
    """The values of `learned` to search with: names such as a, b and c may suggest nothing."""
    may_mislead = any(_is_short(slot) or slot.name in learned for slot in callee.slots)
    return [learned, None] if may_mislead else [learned]


def _is_short(slot: Slot) -> bool:
    return len(slot.name.strip("_0123456789")) <= 2


def is_called(slot: Slot, callee: Callee) -> bool:
    """Whether the slot is a parameter that takes a function."""
    is_named = slot.default is REQUIRED and bool(re.search(r"_(fn|fun|func|function)$", slot.name))
    return slot.home == Home.PARAMETER and (is_named or slot.name in callee.reading.called)


def is_read(slot: Slot, callee: Callee) -> bool:
    if slot.home != Home.PARAMETER or slot.bundle:
        return True
    names = (getattr(node, "id", None) for node in ast.walk(callee.reading.trees[callee.function]))
    return slot.name in names


def _prices(
    slot: Slot, callee: Callee, learned: Mapping[str, str] | None, roles: Sequence[str]
) -> dict[str, int]:
    named = None if learned is None and _is_short(slot) else hint(slot, callee, learned or {})
    prices = {role: _MISNAMED if named in roles else _UNNAMED + (role in _RARE) for role in roles}
    is_parameter = slot.home == Home.PARAMETER
    if named and named in roles:
        prices = (prices if is_read(slot, callee) else {}) | {named: 0}
    elif named and named not in DATA:
        prices = dict.fromkeys(roles, _MISNAMED) | {"spare": 0}
        prices |= {"l2": 0} if named == "rate" and is_parameter else {}  # as in scikit-learn
    if named == "d" and "n" in roles:
        prices["n"] = 0
    if named == "d" and (is_parameter or _counts_examples(slot, callee)):
        prices["m"] = 0
    if named == "steps" and "steps" not in roles and is_parameter:
        prices["m"] = 0
    is_a_counter = slot.home == Home.ATTRIBUTE and slot.name in callee.reading.attributes_written
    if (named != "steps" and (named or not callee.loops)) or is_a_counter or callee.ignores(slot):
        prices.pop("steps", None)
    if slot.name in callee.reading.arrays:
        prices = {role: price for role, price in prices.items() if role in DATA}
    if slot.default is not REQUIRED:
        prices = _with_default(slot, named, prices, trains="steps" in roles)
    cheapest = min(prices.values(), default=0)
    return {role: price - cheapest for role, price in prices.items()}


def _counts_examples(slot: Slot, callee: Callee) -> bool:
    """Whether the file sets it as in `n = len(X)` or `n, d = X.shape`."""
    name = rf"(?<![\w.])(self\.)?{re.escape(slot.name)}"
    first_axis = rf"^\s*{name} *(= *(len\(|\S*(shape\[0\]|[yY]\w*\.size))|, *[\w.]+ *= *\S*shape)"
    return bool(re.search(first_axis, callee.definitions.text, re.MULTILINE))


def _with_default(
    slot: Slot, named: str | None, prices: dict[str, int], *, trains: bool
) -> dict[str, int]:
    """An optional slot is set only to data, or to a setting that fits its default's type."""
    if not (slot.default is ... or slot.default is None or type(slot.default) in (int, float)):
        return {"unset": 0}
    fitting = {"b", "rate", "steps", "m", "d"} - (
        {"steps"} - {named} if type(slot.default) is float else set()
    )
    fitting |= {"tolerance"} if named == "tolerance" and slot.home != Home.GLOBAL else set()
    if not isinstance(slot.default, int | float):
        fitting |= {*DATA}
    if named not in ("m", "d"):
        fitting -= {"m", "d"}
    if slot.home == Home.GLOBAL and slot.default is not ...:
        fitting &= {named}
    prices = {role: price for role, price in prices.items() if role in fitting}
    is_state = (slot.home == Home.ATTRIBUTE or slot.default is ...) and not trains
    return prices | {"unset": 2 * _UNNAMED if named in prices or (is_state and not named) else 0}


def _may_repeat(slot: Slot, role: str) -> bool:
    """A global may double an argument, and test data may be the training data again."""
    is_held_out = role in ("X", "Y") and bool(re.search(r"test|val|dev", slot.name))
    return role in ("spare", "unset") or slot.home == Home.GLOBAL or is_held_out


def _disorder(slot: Slot, role: str, chosen: tuple[str, ...]) -> int:
    """People write w before b, X before Y, and the data before the settings."""
    if slot.home != Home.PARAMETER or slot.bundle:
        return 0
    last = chosen[-1] if chosen else "unset"
    is_apart = role in _FOLLOWS and last not in _FOLLOWS[role]
    return _OUT_OF_ORDER * (is_apart or (role in _ARRAYS and last not in (*DATA, "unset")))
