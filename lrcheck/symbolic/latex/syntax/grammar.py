"""Parses one side of a relation as it is laid out. What a script or a bracket means comes later."""

from collections.abc import Sequence
from dataclasses import replace

from lrcheck.symbolic.latex.errors import Unreadable
from lrcheck.symbolic.latex.syntax.nodes import MINUS_ONE, NOTHING, Node, product, total
from lrcheck.symbolic.latex.text.clauses import CLOSERS, OPENERS, ROW_END, split
from lrcheck.symbolic.latex.text.spellings import ACCENTS, CASES, FUNCTIONS, RELATIONS
from lrcheck.symbolic.latex.text.tokens import MAX_NESTING, TOO_DEEP, Token, flatten

MAX_TOKENS = 1_500  # in one side: a formula of half a page
_PRODUCTS = ("*", ".", "⊙", "⊗", "/")
_LONE = ("…", "∞", "⊤", "∂", "∇", r"\sum", r"\prod", r"\lim")
_END = Token("sign", "")
_UNSUPPORTED = {
    r"\int \iint \oint": "integrals are not supported",
    r"\arg \argmax \argmin": "argmax and argmin are not supported",
    r"\pm \mp": "`±` stands for two formulas",
}


def parse(tokens: Sequence[Token]) -> Node:
    """The tree of a formula. Raises `Unreadable`."""
    if sum(1 for _ in flatten(tokens)) > MAX_TOKENS:
        raise Unreadable(f"one side of a step may have {MAX_TOKENS:,} tokens")
    return _whole(tokens[:-1] if tokens and tokens[-1].is_sign(".") else tokens, 0)


def _whole(tokens: Sequence[Token], depth: int) -> Node:
    if len(halves := split(tokens, r"\over")) == 2:
        return Node("fraction", "", tuple(_whole(half, depth + 1) for half in halves))
    parser = _Parser(tokens, depth)
    node = parser.relation()
    if parser.next is not _END:
        raise _unexpected(parser.next)
    return node


def _unexpected(token: Token) -> Unreadable:
    if token is _END:
        return Unreadable("the formula ends too soon: an operand or a closing bracket is missing")
    if token.kind == "prose":
        return Unreadable("there are words inside the formula")
    known = (problem for signs, problem in _UNSUPPORTED.items() if token.text in signs.split())
    place = (
        "is not supported, or is a macro from another file"
        if token.text[1:].isalpha()
        else "cannot stand here"
    )
    return Unreadable(next(known, f"`{token.text}` {place}"))


class _Parser:
    def __init__(self, tokens: Sequence[Token], depth: int) -> None:
        self.pending = [t for t in reversed(tokens) if not t.is_sign("&", r"\quad", ROW_END)]
        self.depth = depth
        self.closing = ""  # the bar that would end the innermost bracket

    @property
    def next(self) -> Token:
        return self.pending[-1] if self.pending else _END

    def take(self, *signs: str) -> str:
        return self.pending.pop().text if self.pending and self.next.is_sign(*signs) else ""

    def relation(self) -> Node:
        node = self.sum()
        while sign := self.take(*RELATIONS, "->"):
            node = Node("relation", sign, (node, self.sum()))
        return node

    def sum(self) -> Node:
        terms = [(self.signs() or "+", self.product())]
        while sign := self.signs():
            terms.append((sign, self.product()))
        return total(terms)

    def signs(self) -> str:
        run = "".join(iter(lambda: self.take("+", "-"), ""))
        return run and "+-"[run.count("-") % 2]

    def product(self) -> Node:
        factors = [(" ", self.scripted())]
        while (operator := self.take(*_PRODUCTS).replace(".", "*")) or self.starts_factor(
            factors[-1][1]
        ):
            sign = self.signs()  # As in 2 * -x.
            factors += [(operator or " ", MINUS_ONE)] * (sign == "-")
            factors.append((operator if operator and sign != "-" else " ", self.scripted()))
            if sign == "-" and operator == "/":
                factors[-1] = "/", factors[-1][1]
        return product(factors)

    def starts_factor(self, before: Node) -> bool:
        token = self.next
        if token.is_sign("-"):
            return _awaits_operand(before)
        if token.is_sign("|", "‖"):
            return token.text != self.closing and self.pending[-2:-1] != []
        ends = token.is_sign("", *CLOSERS, *RELATIONS, "+", ",", ";", "->", ".")
        return not ends and token.kind != "prose"

    def scripted(self) -> Node:
        node = self.atom()
        first = next(flatten([self.next]), _END)
        if node == Node("name", "Delta") and first.kind == "letter" and not self.next.inside[1:]:
            node = _accented(self.atom(), "Delta")  # Δw is one name.
        while sign := self.take("_", "^", "'", "!"):
            if sign == "^" and node == Node("name", "e") and self.take("-"):
                script = total([("-", self.scripted())])
            else:
                script = self.script() if sign in "_^" else Node("sign", sign)
            node = Node("sub" if sign == "_" else "sup", "", (node, script))
        return node

    def script(self) -> Node:
        if self.next.kind == "digit":
            return Node("number", self.pending.pop().text)
        if sign := self.take("*", "'", "+", "-"):
            return Node("sign", sign)
        if self.next.kind != "group":
            return self.atom()
        inside = self.pending.pop().inside
        if len(inside) == 1 and inside[0].is_sign("*", "'", "+", "-", r"\star"):
            return Node("sign", inside[0].text)
        if inside[1:] and inside[0].is_sign(r"\substack"):
            inside = tuple(
                t._replace(text=",") if t.text == ROW_END else t for t in inside[1].inside
            )
        items = tuple(_whole(item, self.depth + 1) for item in split(inside, ","))
        return Node("brackets", "", items) if items[1:] else items[0]

    def atom(self) -> Node:
        self.depth += 1
        if self.depth > MAX_NESTING:
            raise Unreadable(TOO_DEEP)
        if self.next is _END:
            raise _unexpected(_END)
        node = self._atom(self.pending.pop())
        self.depth -= 1
        return node

    def _atom(self, token: Token) -> Node:
        match token.kind, token.text:
            case "word", text if text.lower() in FUNCTIONS:
                return Node("sign", FUNCTIONS[text.lower()])
            case "letter" | "word", text:
                return Node("name", text, bold=token.bold)
            case "digit", _:
                return self.number(token)
            case "group", _ if not token.inside:
                return Node("number", "1")
            case "group", _:
                return _whole(token.inside, self.depth)
            case "environment", text if any(split(token.inside, ROW_END, "&")):
                return self.cases(token) if text in CASES else self.matrix(token)
            case "sign", text if text in _LONE:
                return Node("sign", text)
            case "sign", text if text in (*OPENERS, "|", "‖"):
                return self.brackets(token)
            case "sign", r"\frac":
                return Node("fraction", "", (self.script(), self.script()))
            case "sign", r"\binom":
                return Node("function", "binomial", (self.script(), self.script()))
            case "sign", r"\sqrt" if not self.next.is_sign("["):
                return Node("function", "sqrt", (self.script(),))
            case "sign", text if text in ACCENTS:
                return _accented(self.script(), ACCENTS[text])
        raise _unexpected(token)

    def number(self, first: Token) -> Node:
        text = first.text
        while not self.next.spaced and (
            self.next.kind == "digit"
            or (self.next.is_sign(".") and "." not in text and self.pending[-2:-1])
        ):
            text += self.pending.pop().text
        if text.endswith("."):  # It is a product.
            self.pending.append(first._replace(kind="sign", text="."))
        return Node("number", text.rstrip("."), bold=first.bold)

    def brackets(self, opening: Token) -> Node:
        if opening.text == "|" and self.next.is_sign("_"):  # As in f|_{x = 0}.
            return Node("sign", "|")
        is_bar = opening.text in ("|", "‖")
        conditional = not is_bar and self._has_lone_bar()
        if conditional:  # As in KL(p ‖ q).
            at = max(at for at, token in enumerate(self.pending) if token.is_sign("|", "‖"))
            self.pending[at] = self.pending[at]._replace(text="|")
        outer, self.closing = self.closing, opening.text if is_bar else "|" * conditional
        items, text = [self.relation()], opening.text
        while separator := self.take(",", ";", *(["|"] if conditional else [])):
            text += "|" + str(len(items)) if separator == "|" else ""
            items.append(self.relation())
        if not self.take(*([opening.text] if is_bar else CLOSERS)):
            raise _unexpected(self.next)
        self.closing = outer
        return Node("brackets", text, tuple(items), spaced=opening.spaced)

    def _has_lone_bar(self) -> bool:
        """Whether the bracket that has just opened holds a bar like that of P(y | x)."""
        bars, depth = 0, 0
        for token, following in zip(self.pending[::-1], self.pending[-2::-1], strict=False):
            depth += token.is_sign(*OPENERS) - token.is_sign(*CLOSERS)
            if depth < 0:
                break
            bars += not depth and token.is_sign("|", "‖") and not following.is_sign("_")
        return bars == 1

    def cases(self, token: Token) -> Node:
        parts = []
        for row in filter(None, split(token.inside, ROW_END)):
            marked = [t._replace(kind="sign", text=",") if t.kind == "prose" else t for t in row]
            value, *rest = list(filter(None, split(marked, "&", ",", ";", ":", r"\quad"))) or [[]]
            rest = [piece[:-1] if piece[-1].is_sign(".") else piece for piece in rest]
            tests = [piece for piece in rest if any(t.is_sign(*RELATIONS) for t in flatten(piece))]
            if tests[1:]:
                raise Unreadable("a case has more than one condition")
            parts += [_whole(value, self.depth), _whole(tests[0], self.depth) if tests else NOTHING]
        return Node("cases", "", tuple(parts))

    def matrix(self, token: Token) -> Node:
        rows = (
            Node("brackets", "", tuple(_whole(cell, self.depth) for cell in split(row, "&", ",")))
            for row in filter(None, split(token.inside, ROW_END))
        )
        return Node("matrix", "", tuple(rows))


def _awaits_operand(node: Node) -> bool:
    """Whether it is a Σ, a ∂ or a d/dx, after which a minus is the sign of what follows."""
    if node.kind in ("sub", "sup", "fraction"):
        top = node.parts[0]
        return _awaits_operand(top) or (node.kind == "fraction" and top == Node("name", "d"))
    return node.is_sign(r"\sum", "∂", "∇")


def _accented(node: Node, accent: str) -> Node:
    if node.kind == "name":
        return replace(node, text=f"{node.text}_{accent}")
    if node.kind in ("sub", "sup"):
        return replace(node, parts=(_accented(node.parts[0], accent), node.parts[1]))
    raise Unreadable("an accent over more than one name is not supported")
