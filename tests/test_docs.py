"""The examples in the README and the docs run, and their links lead somewhere."""

import doctest
import linecache
import re
import sys
from pathlib import Path
from types import ModuleType
from unittest import SkipTest

import pytest
from markdown_it import MarkdownIt

import lrcheck
from lrcheck.cli import main
from lrcheck.properties import PROPERTIES

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
OPTIONAL = ("torch", "jax")


def text_of(page):
    return page.read_text(encoding="utf-8")


def blocks(page, *languages):
    fences = (token for token in MarkdownIt().parse(text_of(page)) if token.type == "fence")
    return [fence for fence in fences if fence.info in languages]


def run_tests_in(namespace):
    """Call each test that a block defined, once for each parameter if it has any."""
    for name in [name for name in namespace if name.startswith("test_")]:
        test = namespace.pop(name)
        marks = [mark for mark in getattr(test, "pytestmark", ()) if mark.name == "parametrize"]
        for arguments in [(value,) for value in marks[0].args[1]] if marks else [()]:
            try:
                test(*arguments)
            except SkipTest:
                continue


@pytest.mark.parametrize(
    "page", [page for page in PAGES if blocks(page, "python", "pycon")], ids=lambda page: page.name
)
def test_the_examples_run(page, tmp_path, monkeypatch):
    for package in OPTIONAL:
        if re.search(rf"(?m)^(>>> )?(import|from) (lrcheck\.)?{package}\b", text_of(page)):
            pytest.importorskip(package)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MPLBACKEND", "Agg")
    monkeypatch.setitem(sys.modules, "example", module := ModuleType("example"))
    for block in blocks(page, "python", "pycon"):
        name = f"{page.name}, line {block.map[0] + 1}"
        if block.info == "python":
            lines = block.content.splitlines(keepends=True)
            monkeypatch.setitem(linecache.cache, name, (0, None, lines, name))
            exec(compile(block.content, name, "exec"), vars(module))
            run_tests_in(vars(module))
        else:
            session = doctest.DocTestParser().get_doctest(block.content, {}, name, name, 0)
            session.globs = vars(module)
            runner = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS)
            assert not runner.run(session, clear_globs=False).failed


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_links_resolve(page):
    prose = re.sub(r"(?ms)^```.*?^```$|`[^`\n]*`", "", text_of(page))
    for name, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / name if name else page
        assert target.is_file(), name
        headings = re.findall(r"(?m)^#+ (.+)", text_of(target)) if anchor else [""]
        assert anchor in [re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings]


def test_the_readme_shows_the_real_diagnosis(capsys):
    assert main(["demo"]) == 0
    (shown,) = blocks(ROOT / "README.md", "text")
    assert shown.content in capsys.readouterr().out


def test_the_readme_derivation_is_proved(tmp_path):
    (shown,) = blocks(ROOT / "README.md", "markdown")
    (path := tmp_path / "loss.md").write_text(shown.content, encoding="utf-8")
    assert main(["derive", str(path)]) == 0


def test_every_property_and_public_name_is_documented():
    table = text_of(ROOT / "docs" / "conventions.md")
    assert [holds for holds in PROPERTIES if f"| `{holds}` | {holds.fact} |" not in table] == []
    reference = text_of(ROOT / "docs" / "reference.md")
    assert [name for name in lrcheck.__all__ if name not in reference] == []
