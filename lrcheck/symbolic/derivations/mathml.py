"""LaTeX to MathML, which browsers draw with no script and no download."""

import html
import re
from itertools import pairwise
from typing import Literal
from xml.etree.ElementTree import Element, tostring

from latex2mathml.converter import convert_to_element

MAX_LATEX = 50_000  # characters; the longest statement typesets to less
# All else is dropped, since \href, \style and \class would let a formula carry markup.
_ATTRIBUTES = re.compile(
    r"display|displaystyle|scriptlevel|mathvariant|stretchy|fence|form|accent|accentunder|minsize"
    r"|maxsize|movablelimits|[lr]space|width|height|depth|linethickness|columnalign"
)
_STYLES = {"text": {}, "row": {"displaystyle": "true"}, "block": {"display": "block"}}
_BEFORE_A_SIGN = frozenset("=≠<≤>≥([,→")
_TIGHT = frozenset("/|‖")
_MACRO = re.compile(r"\\(newcommand|def|newenvironment|renewcommand)(?![a-zA-Z])")


def to_mathml(latex: str, style: Literal["text", "row", "block"] = "text") -> str:
    """A `math` element, or the LaTeX itself as code if it cannot be typeset."""
    as_code = f"<code>{html.escape(latex)}</code>"
    if len(latex) > MAX_LATEX or _MACRO.search(latex):  # A macro can expand without end.
        return as_code
    latex = latex.replace(r"\begin{aligned}", r"\begin{array}{rlrl}")
    latex = latex.replace(r"\end{aligned}", r"\end{array}")
    try:
        math = convert_to_element(latex, display="inline" if style == "text" else "block")
        for element in math.iter():
            _clean(element)
        for element in math.iter():
            _space_like_tex(element)
        math.attrib = _STYLES[style]
        return tostring(math, encoding="unicode", method="html")
    except Exception:  # latex2mathml's errors share no base class.
        return as_code


def _clean(element: Element) -> None:
    element.attrib = {k: v for k, v in element.attrib.items() if _ATTRIBUTES.fullmatch(k)}
    # latex2mathml leaves entities in the text, and would unescape the whole tree to restore them.
    element.text = html.unescape(element.text or "")


def _space_like_tex(element: Element) -> None:
    """MathML would space the sign in `= -x` like a subtraction, and spread out `a/b` and `|x|`."""
    for before, operator in pairwise(element):
        if operator.text == "−" and before.text in _BEFORE_A_SIGN:
            operator.set("form", "prefix")
    scripts = element[1:] if element.tag.startswith(("msub", "msup", "munder")) else []
    tight = [operator for script in scripts for operator in script.iter("mo")]
    for operator in tight + [child for child in element if child.text in _TIGHT]:
        operator.attrib |= {"lspace": "0", "rspace": "0"}
