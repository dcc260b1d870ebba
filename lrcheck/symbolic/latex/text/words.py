"""Which runs of letters a document uses as one name, and how it uses Σ."""

import re
from collections import Counter
from collections.abc import Sequence

_BARE_SUM = re.compile(r"\\sum\s*(\^\{?2\}?\s*)?[})]")  # as a name for a denominator
_MATRIX_SIGMA = re.compile(r"\\Sigma\}?(_\w|_\{\w+\})?\s*(\^\{?-|\\right|[|=),]|V|$)")
_RUN = r"(?<![A-Za-z\\_^])([A-Za-z]{2,})"
_DEFINED = re.compile(_RUN + r" ?\}?(?:[_^]\S+|\([^()]*\))?\s*&?\s*:?=")
_NAMED = re.compile(r"\\(?:partial|text|mathrm|operatorname)[ {]*" + _RUN)
_NO_SYMBOLS = re.compile(r"\\(?:begin|end|label)\{[^{}]*\}|\\[A-Za-z]+|[_\d]")


def words_in(formulas: Sequence[str]) -> set[str]:
    """A run that is defined is a name. A short one, such as CE, needs a letter of its own too."""
    defined = {word for latex in formulas for word in _DEFINED.findall(latex)}
    named = {word for latex in formulas for word in _NAMED.findall(latex)}
    runs = set(re.findall(r"\b[A-Za-z]{1,3}\b", _NO_SYMBOLS.sub(" ", " ".join(formulas))))
    words = {word for word in defined if word[2:]}
    counts = Counter(letter for run in runs - words for letter in set(run))
    for word in (defined | named) & runs:
        is_apart = any(counts[letter] == 1 for letter in word) and word[0] != "d"
        words |= {word} if is_apart and (word.isupper() or word[2:]) else set()
    words |= {r"\sum" for latex in formulas if _BARE_SUM.search(latex)}
    return words | {r"\Sigma" for latex in formulas if _MATRIX_SIGMA.search(latex)}
