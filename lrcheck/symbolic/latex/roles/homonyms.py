"""Tells apart two things of one name, where the name would otherwise be defined by itself.

In z_k = Σ w_jk a_j with a_j = g(z_j), the letter of an index tells the layer too. In
p(y) = Π p(y_i), the p of the whole sample is another function than the p of one value.
In E = Σ E_n, the E_n are no entries of E. Beside a defined δ_i, δ_ij is Kronecker's.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from lrcheck.symbolic.latex.syntax.nodes import Node, either

Use = tuple[str, str]  # a name, and the letters of its indices
MAX_DEFINITIONS = 60  # that are looked at, since the work grows with their square


def told_apart(chains: Sequence[Sequence[Node]]) -> list[list[Node]]:
    """The same formulas, with a name for each of the two."""
    units, weights = _layered([(chain[0].plain, chain[1].plain) for chain in chains if chain[1:]])
    totals = {chain[0].plain.text for chain in chains if _is_total(chain)}
    deltas = {len(c[0].plain.indices) for c in chains if c[1:] and c[0].plain.text == "delta"}
    joint, found = set[str](), []

    def named(uses: set[Use], node: Node) -> Node | None:
        if node.kind == "name" and _use(node) in uses:
            return replace(node, text="_".join(_use(node)))
        if node.kind in ("name", "call") and node.text in totals and node.indices:
            return replace(node, text=f"{node.text}_each")
        if node.text == "delta" and deltas == {1} and len(_use(node)[1]) == 2:
            return replace(node, text="I_bb")
        is_joint = node.kind == "call" and node.text in joint and not node.letters
        return replace(node, text=f"{node.text}_all") if is_joint else None

    for chain in chains:
        head = chain[0].plain
        calls = (call for body in chain[1:2] for call in body.find("call"))
        if head.kind == "call" and not head.letters:
            joint |= {head.text for call in calls if call.letters and call.names == head.names}
        ways = [partial(named, uses) for uses in (units | weights, units)]
        is_plain = not (units or joint or totals or deltas)
        found.append(
            [tree if is_plain else either("weights", *map(tree.rewritten, ways)) for tree in chain]
        )
    return found


def _is_total(chain: Sequence[Node]) -> bool:
    head = chain[0].plain
    if head.kind not in ("name", "call") or head.indices:
        return False
    sums = (each for side in chain[1:] if head not in side.nodes for each in side.find("sum"))
    return any(term.indices and term.text == head.text for s in sums for term in s.parts[:1])


def _layered(equations: Sequence[tuple[Node, Node]]) -> tuple[set[Use], set[Use]]:
    """The defined uses that are arrays of their own, and the weights that may be so too."""
    bodies: dict[Use, set[Use]] = {}
    for head, body in equations:
        if head.kind == "name" and _use(head)[1] and not any(body.find("derivative")):
            bodies.setdefault(_use(head), {_use(name) for name in body.find("name")})
    bodies = dict(list(bodies.items())[:MAX_DEFINITIONS])
    reaches = {head: _reach(head, bodies) for head in bodies}
    circular = {
        head
        for head, reach in reaches.items()
        if head not in reach and any(n == head[0] and len(own) == len(head[1]) for n, own in reach)
        if not any(
            use != head and set(use[1]) == set(head[1]) for use in reach if use[0] == head[0]
        )
    }
    defined = {use for head in circular for use in (head, *reaches[head]) if use in bodies}
    defined |= {head for head in bodies if head[0] in dict(defined)}
    inputs = defaultdict[str, set[Use]](set)
    for name, letters in (use for head in defined for use in bodies[head] if use[1]):
        inputs[name].add((name, letters))
    weights = (uses for name, uses in inputs.items() if name not in dict(defined) and len(uses) > 1)
    return defined, set().union(*weights)


def _reach(head: Use, bodies: dict[Use, set[Use]]) -> set[Use]:
    found, pending = set[Use](), list(bodies[head])
    while pending:
        if (use := pending.pop()) not in found:
            found.add(use)
            pending += bodies.get(use, ())
    return found


def _use(name: Node) -> Use:
    return name.text, "".join(i.text for i in name.indices if not (i.above or i.is_number))
