"""Two things that a formula's tokens may or may not mean: an equation's number, and brackets."""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise

from lrcheck.symbolic.latex.text.clauses import CLOSERS, OPENERS, split, unpaired
from lrcheck.symbolic.latex.text.spellings import ACCENTS
from lrcheck.symbolic.latex.text.tokens import Token

Tokens = tuple[Token, ...]
_NUMBER = re.compile(r"\(\d+((\.\d+)*|-\d+)[a-z]?\)")
_ITEM = re.compile(r"[(\[]?(\d+(\.\d+)*[a-z]?|[a-e]|[ivx]+)[)\]]|\d+\.")  # of a list
MAX_MENDS = 4  # Each is a reading of its own.
_LONGEST_ITEM = 7  # tokens
_TAKE_TWO = (r"\frac", r"\binom")
_TAKE_ONE = ("_", "^", r"\sqrt", *ACCENTS, *_TAKE_TWO)
_NONE = Token("sign", "")


def without_number(tokens: Sequence[Token]) -> list[Tokens]:
    """A "(2)" at the end is the equation's number, or else a factor. The likelier comes first."""
    start = max((at for at, token in enumerate(tokens) if token.is_sign("(")), default=0)
    text = "".join(token.text or "{}" for token in tokens[start:]).rstrip(".")
    if not start or not _NUMBER.fullmatch(text):
        return [tuple(tokens)]
    before = list(tokens[:start])
    if before[-1].is_sign("…", ".") or [token.text for token in before[-2:]] == ["-", "-"]:
        while before[1:] and before[-1].is_sign("…", ".", "-"):
            before.pop()
        return [tuple(before)]
    may_be_number = tokens[start].spaced and _ends_operand(before[-1])
    return [*[tuple(before)] * may_be_number, tuple(tokens)]


def without_item(tokens: Sequence[Token]) -> list[Tokens]:
    """The same for a "(2)" or a "2." at the start of a chain."""
    for end, token in enumerate(tokens[:_LONGEST_ITEM]):
        is_apart = token.spaced and token.kind != "digit" and not token.is_sign("^", "_", "'", "+")
        if is_apart and _ITEM.fullmatch("".join(each.text or "{}" for each in tokens[:end])):
            return [tuple(tokens[end:]), tuple(tokens)]
    return [tuple(tokens)]


def paired(tokens: Tokens) -> list[Tokens]:
    """The ways to mend the one bracket that has no partner. None if there is no such bracket."""
    if len(lone := unpaired(tokens)) != 1:
        groups = ((at, token) for at, token in enumerate(tokens) if token.inside and not lone)
        return [
            (*tokens[:at], group._replace(inside=inside), *tokens[at + 1 :])
            for at, group in groups
            for inside in paired(group.inside)
        ][:MAX_MENDS]
    is_open = tokens[lone[0]].is_sign(*OPENERS)
    alike = [at for at, t in enumerate(tokens) if t.is_sign(*(OPENERS if is_open else CLOSERS))]
    dropped = [(*tokens[:at], *tokens[at + 1 :]) for at in (lone[0], *alike)]
    closed = [(*tokens, Token("sign", ")"))] * is_open
    return [each for each in dict.fromkeys(closed + dropped) if not unpaired(each)][:MAX_MENDS]


def braces(tokens: Tokens) -> list[Tokens]:
    r"""TeX does not show braces, as in `a \cancel{- b}`, but authors take them for brackets."""
    pairs = pairwise((_NONE, *tokens))
    runs_on = any(
        _ends_operand(a)
        and b.inside[:1]
        and b.inside[0].is_sign("+", "-")
        and not _is_argument(tokens, at)
        for at, (a, b) in enumerate(pairs)
    )
    shown = tuple(_as_shown(tokens))
    return [shown, tokens] if runs_on else [tokens, shown]


def _as_shown(tokens: Tokens) -> Iterator[Token]:
    for at, token in enumerate(tokens):
        inside = tuple(_as_shown(token.inside))
        is_sum = token.kind == "group" and len(split(inside, "+", "-")) > 1
        if (
            is_sum
            and not _is_argument(tokens, at)
            and len(split(inside, r"\over")) == 1
            and tokens[1:]
        ):
            yield from inside
        else:
            yield token._replace(inside=inside)


def _is_argument(tokens: Tokens, at: int) -> bool:
    first, second, _, after = (_NONE, _NONE, *tokens, _NONE)[at : at + 4]
    takes = first.is_sign(*_TAKE_TWO) or second.is_sign(*_TAKE_ONE) or second.kind == "word"
    return takes or after.is_sign("_", "^", "'")


def _ends_operand(token: Token) -> bool:
    return token.kind not in ("sign", "word") or token.is_sign(*CLOSERS)
