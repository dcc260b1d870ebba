"""Finds the maths in Markdown, in a notebook's Markdown cells, and in a `.tex` file."""

import html
import json
import re
from collections.abc import Iterator, Mapping
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from lrcheck.symbolic.derivations.fences import parser
from lrcheck.symbolic.derivations.reader import MAX_CHARACTERS, read_text
from lrcheck.symbolic.derivations.records import Mistake
from lrcheck.symbolic.latex.text import macros

MAX_NOTEBOOK = 50_000_000  # characters, most of them pictures that are not read
MAX_FORMULAS = 5_000  # a book's worth
MAX_FORMULA = 30_000  # characters: how far the closing delimiter is looked for
DISPLAYS = "equation|align|alignat|aligned|flalign|gather|multline|eqnarray|displaymath|split"
# A search for a closing delimiter ends at the next opening one, or else it could be quadratic.
_UP_TO = rf"(?:(?!<!--|<(?:pre|script|style|code)\b).){{0,{MAX_FORMULA}}}?"
_IN_ENVIRONMENT = rf"(?:(?!\\begin\{{(?P=name)\}}).){{0,{MAX_FORMULA}}}?"
_IN_PARAGRAPH = r"(?:[^$\\\n]|\\.|\n(?![ \t>]*\n)){1,2000}?"
_IN_BRACKETS = r"(?:[^\\\n]|\\[^\[(]|\n(?![ \t>]*\n)){1,9000}?"
_MATHS = re.compile(
    rf"\$\$(?P<dollars>{_UP_TO})\$\$"
    rf"|(?P<environment>\\begin\{{(?P<name>(?:{DISPLAYS})(?:\\?\*)?)\}}{_IN_ENVIRONMENT}"
    r"\\end\{(?P=name)\})"
    rf"|(?P<slashes>\\\\?)\[(?P<brackets>{_IN_BRACKETS})(?P=slashes)\]"
    rf"|\\\\?\((?P<parentheses>{_IN_BRACKETS})\\\\?\)"
    rf"|(?<![!-'*-~])(?P<bare>[ijk] ?(?:==?|!=|≠) ?[ijkc]|y ?= ?[01])(?![A-Za-z0-9_]|\.\d| ?[-+/])"
    rf"|\\\$|\$`(?P<ticks>[^`]+)`\$|\$(?P<dollar>{_IN_PARAGRAPH})\$(?!\d)",
    re.DOTALL,
)
_DISPLAYED = ("dollars", "environment", "brackets")
_SCRIPT = re.compile(rf"<script type=.math/tex[^>]{{0,40}}>({_UP_TO})</script>", re.DOTALL)
_TAG = r"\{[{%][<%]? *@ *(?:katex|math|latex)[^{}\n]{0,40}\}\}?"  # of Hugo, Hexo and Jekyll
_SHORTCODE = re.compile(_TAG.replace("@", "") + r"([^$]{0,3000}?)" + _TAG.replace("@", "(?:/|end)"))
_NOT_TEXT = re.compile(
    rf"<!--{_UP_TO}-->|<(pre|script|style|code)\b(?:[^<]{{0,99}}<code\b)?{_UP_TO}</\1>|\A---\n{_UP_TO}\n---\n",
    re.DOTALL,
)
_LINE_END = re.compile(r"[ \t\r]*(\n|\Z)")
_CODE_SPAN = re.compile(r"(?<![$`])(`+)[^`\n]+\1(?![$`])")
_NOT_TYPESET = re.compile(
    rf"(?<!\\)%[^\n]*|\\begin\{{(?P<name>verbatim|lstlisting|minted|comment)\}}"
    rf"{_IN_ENVIRONMENT}\\end\{{(?P=name)\}}",
    re.DOTALL,
)
_STRING = re.compile(r'"(?:[^"\\]++|\\.)*+"')
_UNPRINTABLE = re.compile(r"[\x00-\x09\x0b-\x1f\ud800-\udfff]")  # which JSON's escapes can hold
_MATH_FENCES = ("math", "{math}", "latex", "katex")
_TEX_TO_MARKDOWN = (
    (r"(?m)^[ \t]+", ""),
    (r"\\(?:(?:sub)*section|chapter|paragraph|frametitle)\*?\{([^{}]*)\}?", r"\n## \1\n"),
    (r"\\item\b", "- "),
    (r"\\(?:begin|end|label|(?:eq)?ref|cite\w?)\{[^{}]*\}|\\[A-Za-z]+\*?|\\\\|[{}]", ""),
    (r"\\(.)|~", r"\1 "),
)


class Passage(NamedTuple):
    """Prose, as Markdown, and the formula that follows it."""

    prose: str
    latex: str
    display: bool
    line: int  # where the formula starts, in the document's text
    macros: Mapping[str, macros.Macro]


class Place(NamedTuple):
    line: int  # of the file
    cell: int | None = None  # of a notebook, counted from 1
    row: int = 0  # the line of that cell


class Source(NamedTuple):
    passages: tuple[Passage, ...]
    places: tuple[Place, ...]  # for each line of the document's text


def load(path: Path) -> Source:
    """The passages of a file. Raises `Mistake` if it is not text of a size that can be read."""
    suffix = path.suffix.lower()
    if suffix == ".ipynb":
        text, places = _markdown_cells(read_text(path, MAX_NOTEBOOK))
    else:
        text = read_text(path)
        places = [Place(line) for line in range(1, text.count("\n") + 2)]
    passages = tuple(islice(_passages(text, tex=suffix == ".tex"), MAX_FORMULAS + 2))
    if len(passages) > MAX_FORMULAS + 1:
        raise Mistake(f"a file may have {MAX_FORMULAS:,} formulas")
    return Source(passages, tuple(places))


def _markdown_cells(raw: str) -> tuple[str, list[Place]]:
    """Their text, with a blank line before each, and the place of each line of it."""
    try:
        cells = [
            (
                number,
                [cell["source"]]
                if isinstance(cell["source"], str)
                else ["" + piece for piece in cell["source"]],
            )
            for number, cell in enumerate(json.loads(raw)["cells"], 1)
            if cell["cell_type"] == "markdown"
        ]
    except (KeyError, RecursionError, TypeError, ValueError):
        raise Mistake("this is not a Jupyter notebook of format 4") from None
    text = "".join(f"\n{''.join(pieces)}\n" for _, pieces in cells)
    if len(text) > MAX_CHARACTERS:
        raise Mistake(f"the Markdown cells may have {MAX_CHARACTERS:,} characters")
    strings, places, line = _strings(raw), list[Place](), 1
    for number, pieces in cells:
        lines = [line]
        for piece in pieces:
            line = next((at for at, string in strings if string == piece), line)
            lines += [line] * piece.count("\n")
        places += (Place(at, number, row) for row, at in enumerate([*lines, line]))
    return _UNPRINTABLE.sub(" ", text), [*places, Place(line)]


def _strings(raw: str) -> Iterator[tuple[int, str]]:
    """Each string of a JSON text, after the line that it stands on."""
    for number, line in enumerate(raw.split("\n"), 1):
        yield from ((number, json.loads(found[0])) for found in _STRING.finditer(line))


def _passages(text: str, *, tex: bool) -> Iterator[Passage]:
    shown, searched = (_NOT_TYPESET.sub(_blank, text),) * 2 if tex else _without_code(text)
    defined = list(macros.definitions(searched))
    for span, _, _ in defined:
        gap = _blank(searched[span.start : span.stop])
        shown, searched = (s[: span.start] + gap + s[span.stop :] for s in (shown, searched))
    known, line = dict(macros.USUAL), 0
    end = counted = max(searched.find(r"\begin{document}"), 0) if tex else 0
    line = searched.count("\n", 0, end)
    for found in _MATHS.finditer(searched, end):
        if (group := found.lastgroup) is None:
            continue
        while defined and defined[0][0].start < found.end():
            _, name, macro = defined.pop(0)
            known = {**known, name: macro}
        line += searched.count("\n", counted, found.start(group))
        prose, counted, end = shown[end : found.start()], found.start(group), found.end()
        margin = searched[searched.rfind("\n", 0, found.start()) + 1 : found.start()]
        latex = found[group] if tex else _unescaped(found[group], quoted=">" in margin[:4])
        within_line = bool(margin.strip(" \t>")) and "\n" not in latex  # Kramdown's inline maths.
        is_alone = not margin.strip(" \t>") and _LINE_END.match(searched, end)
        display = (group in _DISPLAYED and (tex or not within_line)) or bool(is_alone)
        yield Passage(_markdown(prose) if tex else prose, latex, display, line, known)
    yield Passage(_markdown(shown[end:]) if tex else shown[end:], "", False, line, known)


def _without_code(text: str) -> tuple[str, str]:
    """The Markdown to show, and a copy of the same length in which only its maths can be found."""
    text = _SHORTCODE.sub(_script_as_dollars, _SCRIPT.sub(_script_as_dollars, text))
    text = _NOT_TEXT.sub(_blank_but_maths, text)
    shown, searched = text.split("\n"), text.split("\n")
    for token in parser().disable(["inline", "code"]).parse(text):
        if token.type == "fence" and token.map:
            first, stop = token.map
            label = token.info.strip().partition(" ")[0]
            if label in _MATH_FENCES and "$" not in token.content:
                for end in (first, stop - 1):
                    shown[end] = searched[end] = re.sub(r"[`~]{3}.*", "$$", shown[end])
            elif not label.startswith("{") or "code" in label:  # MyST's directives hold prose.
                searched[first:stop] = map(_blank, searched[first:stop])
    return "\n".join(shown), _CODE_SPAN.sub(_blank, "\n".join(searched))


def _script_as_dollars(found: re.Match[str]) -> str:
    return "$$" + re.sub(r"% ?<!\[CDATA\[|%\]\]>", "", found[1]) + "$$"


def _blank_but_maths(found: re.Match[str]) -> str:
    return "\n" * found[0].count("\n")


def _blank(text: str | re.Match[str]) -> str:
    return re.sub(r"[^\n]", " ", text if isinstance(text, str) else text[0])


def _unescaped(latex: str, *, quoted: bool) -> str:
    """Undoes what authors do to get LaTeX through a Markdown renderer."""
    if re.search(r"\\\\[A-Za-z]{3}", latex) and not re.search(r"(?<!\\)\\[A-Za-z]", latex):
        latex = latex.replace("\\\\", "\\")
    latex = re.sub(r"(?<!\\)\\([*^])", r"\1", latex)
    latex = re.sub(r"(?<!\\)\\(\\\{[^\n]{0,200}?)\\(\\\})", r"\1\2", latex)
    latex = re.sub(r"(?m)^(?:[ \t]*>)+", "", latex) if quoted else latex
    return re.sub(r"&(?:amp|lt|gt);", lambda entity: html.unescape(entity[0]), latex)


def _markdown(tex: str) -> str:
    for pattern, replacement in _TEX_TO_MARKDOWN:
        tex = re.sub(pattern, replacement, tex)
    return tex
