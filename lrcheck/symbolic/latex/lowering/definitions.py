"""A name or a call that has a definition."""

from dataclasses import replace

from lrcheck.symbolic.latex.errors import Misfit, Unreadable
from lrcheck.symbolic.latex.lowering import arrays
from lrcheck.symbolic.latex.lowering.blocks import spelt
from lrcheck.symbolic.latex.lowering.examples import per_example
from lrcheck.symbolic.latex.lowering.state import Restart, Scope, State
from lrcheck.symbolic.latex.lowering.tensors import Tensor
from lrcheck.symbolic.latex.roles.statements import Definition, is_head
from lrcheck.symbolic.latex.syntax import conventions
from lrcheck.symbolic.latex.syntax.nodes import Index, Node, likeliest

DOUBT = "definition of"
WITHOUT = "without the definition of"  # a doubt, where the shapes in one do not fit


def in_force(state: State, node: Node, scope: Scope) -> Definition | None:
    """The definition that this reading gives the name."""
    name = node.text
    if name in scope.inside or name in state.learnt.opaque:
        return None
    if state.reading.picks.get(f"{WITHOUT} {name}"):
        state.learnt.opaque[name] = f"the definition of `{name}` does not fit this step"
        raise Restart
    options = state.context.definitions(node)
    definition, far_fetched = state.reading.choose(f"{DOUBT} {name}", options)
    is_aside = definition and _is_beside_the_point(state, node, definition)
    if is_aside and not state.reading.decide("write out every name", likely=False):
        return None
    if definition and definition.problem:
        _give_up(state, definition, definition.problem)
    if definition and definition.assumed:
        state.reading.assume(definition.assumed)
    if definition and name in conventions.LABELS and options[0][0] is None:
        state.vanished = f"it holds only if `{name}` is exactly what the model predicts"
    if definition and not (definition.assumed or state.context.is_plain(node, definition)):
        state.reading.guess(f"`{name}` is as in line {definition.line}", node, name)
    if far_fetched:
        state.reading.far_fetched = far_fetched
    return definition


def _is_beside_the_point(state: State, node: Node, definition: Definition) -> bool:
    """Whether nothing that it is made of occurs in the rest of the step."""
    context, name = state.context, node.text
    if node.kind == "call" or definition.head.parts or name not in context.names:
        return False
    bodies = (likeliest(n.parts[0]) for n in context.nodes if n.kind in ("derivative", "prime"))
    if any(body.text == name for body in bodies) or any(definition.body.find("derivative")):
        return False
    sides = context.link.left.node, context.link.right.node
    inputs = context.reached(definition.body) - {"e"}
    lone = any(likeliest(side).text == name for side in sides)
    return not lone and not inputs & context.reached(*sides, past=name) - set(
        context.usage.words.functions
    )


def _give_up(state: State, definition: Definition, problem: str) -> None:
    name = definition.head.text
    state.learnt.opaque[name] = (
        f"the definition of `{name}` in line {definition.line} cannot be used: {problem}"
    )
    raise Restart


def defined(state: State, node: Node, definition: Definition, scope: Scope) -> Tensor:
    """The value of a name or a call, at its indices."""
    node = _with_arguments(state, node, definition)
    pattern = [index for index in definition.head.indices if not index.is_number]
    if len(pattern) < len(definition.head.indices):
        node = replace(node, indices=tuple(i for i in node.indices if not i.is_number))
    body, inner = _bound(state, node, definition, scope)
    letters = list(dict.fromkeys(index.text for index in pattern))
    if len(letters) < len(pattern):
        _give_up(state, definition, "it has one index twice")
    extra = node.indices[: len(node.indices) - len(letters)]
    if len(extra) == len(loose := sorted(body.letters - set(letters))) == 1:  # ε = y_i − ŷ_i
        letters = [*loose, *letters]
    elif extra and (lifted := _lifted(state, node, definition, body, inner)):
        letters, body = ["i_", *letters], lifted
    value = _named(state, definition, letters, body, inner)
    if node.text == "X" and value.rank < 2:
        state.widen(value)
    return replace(arrays.indexed(state, value, node, scope), name=node.text)


def _lifted(
    state: State, node: Node, definition: Definition, body: Node, scope: Scope
) -> Node | None:
    """The body for one example, if that is what the node's first index picks, and not an entry."""
    index, context = node.indices[0], state.context
    lifted = per_example(state, body, index, Index("i_", index.above), keep=scope.values)
    if lifted == body or (body.kind == "name" and body.text.lower() == node.text.lower()):
        return None
    nodes = [each for formula in context.reach(body) for each in formula.nodes]
    has_entries = definition.head.bold or any(
        each.text == "softmax"
        or (each.kind == "name" and not each.indices and context.usage.is_matrix(each.text))
        for each in nodes
    )
    likely = index.above or not has_entries or len(node.indices) > 1 + len(definition.head.indices)
    if index.above and not has_entries:
        return lifted
    return lifted if state.reading.decide(f"{index.text} picks an example", likely=likely) else None


def _named(
    state: State, definition: Definition, letters: list[str], body: Node, scope: Scope
) -> Tensor:
    """A `let` if the body means the same everywhere, and otherwise the body itself."""
    reach = state.context.reach(body)
    loose = body.letters - set(letters) | state.context.loose_letters(body)
    bound = any(formula.names & scope.values.keys() for formula in reach)
    filed = definition.head, body
    if not loose and not bound and filed in state.named:
        return state.named[filed]
    try:
        inner = scope if loose or bound else Scope(inside=scope.inside)
        value = state.over(letters, body, inner.within(definition.head.text))
    except Unreadable as error:
        if isinstance(error, Misfit):
            state.reading.doubts[f"{WITHOUT} {definition.head.text}"] = 2
            raise
        _give_up(state, definition, str(error))
    if loose or bound or _is_alias(body):
        return value
    state.named[filed] = state.block.let(spelt(definition.head.text), value)
    return state.named[filed]


def _is_alias(body: Node) -> bool:
    """Whether it only gives another name to something, or lays it out as a vector."""
    body = likeliest(body)
    return body.kind == "name" or (
        body.kind in ("vector", "transpose") and _is_alias(body.parts[0])
    )


def _with_arguments(state: State, node: Node, definition: Definition) -> Node:
    """The node with the arguments that the definition takes."""
    parameters = definition.head.parts
    if node.kind == "name" and len(parameters) == 1:  # σ for σ(z)
        by = [
            n.parts[1] for n in state.context.nodes if n.kind == "derivative" and n.parts[0] == node
        ]
        called = [call.parts for call in state.context.calls(node.text) if len(call.parts) == 1]
        own = (
            parameters[0].text in conventions.PARAMETERS
            or parameters[0].text in state.context.names
        )
        options = [
            *[parameters] * own,
            *called[:2],
            parameters,
            *((v,) for v in by[:1] if v.kind == "name" and not own),
        ]
        chosen = state.reading.choose(f"argument of {node.text}", list(dict.fromkeys(options)))
        return replace(node, parts=chosen)
    inputs = state.context.reached(definition.body)
    if len(node.parts) == len(parameters):
        for parameter, argument in zip(parameters, node.parts, strict=True):
            if likeliest(argument).kind not in ("name", "number") and not parameter.names & inputs:
                raise Misfit(f"`{node.text}` is defined only at one argument")  # As E(x) = μ is.
        by_name = {part.text: part for part in node.parts}
        swapped = [p.text for p in parameters] != list(by_name) and by_name.keys() == {
            p.text for p in parameters
        }
        if swapped and state.reading.decide("arguments by name", likely=True):
            return replace(node, parts=tuple(by_name[p.text] for p in parameters))
        return node
    inputs |= state.context.reached(definition.head)
    if not is_head(node) or (node.parts and not any(part.text in inputs for part in node.parts)):
        raise Misfit(f"`{node.text}` is not defined as a function of these arguments")
    # The arguments only say what it depends on, and for which example.
    shown = [index for part in node.parts for index in part.indices[:1] if not index.is_number]
    is_new = not node.indices and not {index.text for index in shown} & definition.body.letters
    extra = shown[:is_new]
    return replace(node, parts=parameters, indices=(*extra, *node.indices))


def _bound(state: State, node: Node, definition: Definition, scope: Scope) -> tuple[Node, Scope]:
    """The body, and the scope in which its parameters have the values of the arguments."""
    body, inner = definition.body, scope
    for parameter, argument in zip(definition.head.parts, node.parts, strict=True):
        argument = likeliest(argument) if likeliest(argument).kind == "name" else argument
        is_entry = (
            replace(argument, indices=()) == parameter and argument.text in conventions.PARAMETERS
        )
        if argument == parameter or (is_entry and _has_entries(definition, parameter)):
            continue  # J(θ_j) is J(θ).
        name = parameter.text
        if parameter.indices or parameter.kind != "name":
            name = f"{name}#{definition.site.order}"
            body = body.rewritten(lambda n, p=parameter, name=name: _as_parameter(n, p, name))  # type: ignore[misc]
            if len(argument.indices) == len(parameter.indices):
                pairs = zip(parameter.indices, argument.indices, strict=True)
                letters = {own.text: state.index(given, scope) for own, given in pairs}
                inner = replace(inner, letters={**inner.letters, **letters})
        inner = inner.giving({name: state.value(argument, scope)})
    return body, inner


def _has_entries(definition: Definition, parameter: Node) -> bool:
    """Whether the body takes the parameter for an array, or reaches it only through other names."""
    uses = [node for node in definition.body.find("name") if node.text == parameter.text]
    return not uses or any(use.indices for use in uses)


def _as_parameter(node: Node, parameter: Node, name: str) -> Node | None:
    """In h(x^{(i)}) = Σ θ_j x^{(i)}_j, the parameter is x^{(i)}, and j indexes it."""
    if node == parameter:
        return Node("name", name)
    own = {index.text for index in parameter.indices}
    if node.kind == "name" and node.text == parameter.text and own <= node.letters:
        return Node("name", name, (), tuple(i for i in node.indices if i.text not in own))
    return None
