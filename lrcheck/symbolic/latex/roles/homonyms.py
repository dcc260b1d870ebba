"""Tells apart two things of one name, where the name would otherwise be defined by itself.

In z_k = Σ w_jk a_j with a_j = g(z_j), the letter of an index tells the layer too. In
p(y) = Π p(y_i), the p of the whole sample is another function than the p of one value.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from lrcheck.symbolic.latex.syntax.nodes import Node

Use = tuple[str, str]  # a name, and the letters of its indices
MAX_DEFINITIONS = 60  # that are looked at, since the work grows with their square


def told_apart(chains: Sequence[Sequence[Node]]) -> list[list[Node]]:
    """The same formulas, with a name for each of the two."""
    uses = _layered([(chain[0].plain, chain[1].plain) for chain in chains if chain[1:]])
    joint, found = set[str](), []

    def named(node: Node) -> Node | None:
        if node.kind == "name" and _use(node) in uses:
            return replace(node, text="_".join(_use(node)))
        is_joint = node.kind == "call" and node.text in joint and not node.letters
        return replace(node, text=f"{node.text}_all") if is_joint else None

    for chain in chains:
        head = chain[0].plain
        calls = (call for body in chain[1:2] for call in body.find("call"))
        if head.kind == "call" and not head.letters:
            joint |= {head.text for call in calls if call.letters and call.names == head.names}
        found.append([tree.rewritten(named) if uses or joint else tree for tree in chain])
    return found


def _layered(equations: Sequence[tuple[Node, Node]]) -> set[Use]:
    """The uses that are arrays of their own."""
    bodies: dict[Use, set[Use]] = {}
    for head, body in equations:
        if head.kind == "name" and _use(head)[1] and not any(body.find("derivative")):
            bodies.setdefault(_use(head), {_use(name) for name in body.find("name")})
    bodies = dict(list(bodies.items())[:MAX_DEFINITIONS])
    reaches = {head: _reach(head, bodies) for head in bodies}
    circular = {
        head
        for head, reach in reaches.items()
        if head not in reach and any(name == head[0] and letters for name, letters in reach)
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
    return defined.union(*weights)


def _reach(head: Use, bodies: dict[Use, set[Use]]) -> set[Use]:
    found, pending = set[Use](), list(bodies[head])
    while pending:
        if (use := pending.pop()) not in found:
            found.add(use)
            pending += bodies.get(use, ())
    return found


def _use(name: Node) -> Use:
    return name.text, "".join(i.text for i in name.indices if not (i.above or i.is_number))
