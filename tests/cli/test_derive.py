"""`lrcheck derive`."""

import pytest

from lrcheck.cli import main
from tests.submissions import FALSE_STEP, TRUE_STEPS, write


@pytest.fixture(autouse=True)
def _notes(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    files = {"true.md": TRUE_STEPS, "false.md": FALSE_STEP, "prose.md": "No steps."}
    write(tmp_path, files | {"more/true.md": TRUE_STEPS})


def test_proved_steps_exit_0(capsys):
    assert main(["derive", "true.md"]) == 0
    assert "true.md:4: proved   (x + 1)**2 = x*x + 2*x + 1   # expand" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("file", "message"), [("false.md", "false.md:4: refuted"), ("prose.md", "prose.md")]
)
def test_a_bad_file_fails_and_the_others_still_run(capsys, file, message):
    assert main(["derive", file, "more"]) == 1
    shown = capsys.readouterr().out
    assert message in shown
    assert "true.md:5: proved" in shown


def test_a_page_goes_alone_to_standard_output(capsys):
    assert main(["derive", "false.md", "--format", "html"]) == 1
    page, complaints = capsys.readouterr()
    assert page.lower().startswith("<!doctype html>")
    assert "false.md:4: refuted" in complaints


def test_pages_go_to_a_file_or_a_folder(tmp_path):
    assert main(["derive", "true.md", "-o", "page.html"]) == 0
    assert "<math" in (tmp_path / "page.html").read_text("utf-8")
    assert main(["derive", "true.md", "false.md", "--format", "markdown", "-o", "site"]) == 1
    assert sorted(path.name for path in (tmp_path / "site").iterdir()) == ["false.md", "true.md"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["absent.md"], "no file"),
        (["true.md", "-o", "true.md"], "one of the inputs"),
        (["true.md", "--format", "markdown", "-o", "."], "one of the inputs"),
        (["true.md", "more", "--format", "html", "-o", "site"], "both be written"),
        (["true.md", "false.md", "--format", "html"], "give --output"),
    ],
)
def test_misuse_exits_2(tmp_path, capsys, arguments, message):
    assert main(["derive", *arguments]) == 2
    assert message in capsys.readouterr().err
    assert (tmp_path / "true.md").read_text() == TRUE_STEPS
