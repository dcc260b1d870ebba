"""TeX's tokens, nested by braces and environments."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import takewhile
from typing import Literal, NamedTuple

from lrcheck.symbolic.latex.errors import Unreadable
from lrcheck.symbolic.latex.text.spellings import (
    BLACKBOARD,
    BOLD,
    BRACES,
    IGNORED,
    SCRIPT_FONTS,
    UPRIGHT,
)

MAX_NESTING = 40  # Each level costs a dozen frames of the grammar, of Python's 1,000.
TOO_DEEP = f"this formula is nested more than {MAX_NESTING} deep"
_TOKEN = re.compile(
    r"(?P<space>[\s\u200b-\u200f\u2060\ufeff]+"  # Editors leave spaces of no width.
    r"|(?<!\d)%[^\n]*)"  # After a digit, % is a per cent sign.
    r"|\\(?:begin|end)\s*\{[A-Za-z*]+\}|\\\\\*?(?:\s*\[[-\d. ]+[a-z]{2}\])?"
    r"|\\[A-Za-z]+|\\(?=[ \t]*\n)|\\.|\#\d|<=>|={1,2}>|::?=|[<>!=+-]=|->|<-(?=\s)|\.{3,}|.",
    re.DOTALL,
)

_RAISED = str.maketrans({"²": "^2", "³": "^3", "ᵀ": "^T"})

Kind = Literal["sign", "letter", "digit", "word", "prose", "group", "environment"]


class Token(NamedTuple):
    kind: Kind
    text: str
    line: int = 0
    at: int = 0  # its place among the flat tokens of its formula
    spaced: bool = False  # whether white space comes before it
    bold: bool = False
    inside: tuple["Token", ...] = ()

    def is_sign(self, *texts: str) -> bool:
        return self.kind == "sign" and self.text in texts


def tokenise(latex: str, line: int = 0) -> Iterator[Token]:
    """The flat tokens, without comments. `line` is that of the first character."""
    spaced = False
    for found in _TOKEN.finditer(latex.translate(_RAISED)):
        text = found[0]
        if not found["space"]:
            kind: Kind = "letter" if text.isalpha() else "digit" if text in "0123456789" else "sign"
            if text == "\\" or text.startswith("\\\\"):  # Markdown often eats one of the two.
                text = "\\\\"
            yield Token(
                kind, "\\ " if text[1:].isspace() else "".join(text.split()), line, spaced=spaced
            )
        spaced = bool(found["space"])
        line += found[0].count("\n")


def nest(tokens: Iterable[Token]) -> tuple[Token, ...]:
    """The same tokens, with each pair of braces and each environment as one."""
    stack: list[tuple[Token, list[Token]]] = [(Token("group", ""), [])]
    for token in tokens:
        if token.text == "{" or token.text.startswith("\\begin{"):
            if len(stack) > MAX_NESTING:
                raise Unreadable(TOO_DEEP)
            kind: Kind = "group" if token.text == "{" else "environment"
            stack.append((token._replace(kind=kind, text=token.text[7:-1].rstrip("*")), []))
        elif token.text == "}" or token.text.startswith("\\end{"):
            opening, inside = stack.pop()
            if not stack or (opening.kind == "group") != (token.text == "}"):
                raise Unreadable(f"`{token.text}` closes nothing")
            space = [token._replace(text="~")] * (token.spaced and token.text == "}")
            stack[-1][1].append(opening._replace(inside=(*inside, *space)))
        else:
            stack[-1][1].append(token)
    if len(stack) > 1:
        raise Unreadable("a brace or an environment is never closed")
    return tuple(stack[0][1])


def flatten(tokens: Iterable[Token]) -> Iterator[Token]:
    """Every token that holds no others."""
    for token in tokens:
        yield from flatten(token.inside) if token.kind in ("group", "environment") else (token,)


def spell(tokens: Sequence[Token]) -> str:
    """LaTeX for flat tokens."""
    texts = (
        " " * (token.spaced or (token.kind == "letter" and before.text[1:].isalpha())) + token.text
        for before, token in zip((Token("sign", ""), *tokens), tokens, strict=False)
    )
    return "".join(texts).strip()


def source_of(kept: Sequence[Token], flat: Sequence[Token]) -> str:
    """The LaTeX that these tidied tokens came from, with the commands and braces around them."""
    if not kept:
        return ""
    start, end = kept[0].at, max(token.at for token in (kept[-1], *flatten(kept))) + 1
    while start and flat[start - 1].text in BOLD | IGNORED | BRACES:
        start -= 1
    end += sum(
        1 for _ in takewhile(lambda token: token.kind == "letter" and not token.spaced, flat[end:])
    )
    depth = sum(map(opens, flat[start:end]))
    while end < len(flat) and (
        depth > 0 or flat[end - 1].text in UPRIGHT | SCRIPT_FONTS | BLACKBOARD
    ):
        depth, end = depth + opens(flat[end]), end + 1
    return spell([token for token in flat[start:end] if token.text != "&"])


def opens(token: Token) -> int:
    """1 for a flat token that opens a group or an environment, and -1 for one that closes it."""
    return token.text.startswith(("{", "\\begin{")) - token.text.startswith(("}", "\\end{"))
