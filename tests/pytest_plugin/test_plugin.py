"""`pytest --lrcheck TARGET`."""

import xml.etree.ElementTree as ElementTree
from collections import defaultdict

import pytest

from tests.submissions import (
    FALSE_STEP,
    HELPER,
    LOG_COSH,
    NEGATED,
    STABLE,
    TEXTBOOK,
    TRUE_STEPS,
    marker,
    on_load,
    write,
)

QUICK = "--lrcheck-examples=5", "-p", "no:hypothesispytest"
CLASS = {
    "class/stable.py": STABLE,
    "class/textbook.py": TEXTBOOK,
    "class/negated.py": NEGATED,
    "class/helper.py": HELPER,
    "class/exits.py": on_load("os._exit(0)"),
    "class/README.md": "No steps.",
    "test_host.py": "def test_host(): pass",
}


@pytest.fixture
def run(pytester):
    write(pytester.path, CLASS)
    return lambda *arguments: pytester.runpytest_subprocess(*QUICK, *arguments)


def outcomes_by_file(report):
    outcomes = defaultdict(set)
    for case in ElementTree.parse(report).iter("testcase"):
        ended = [child.tag for child in case if child.tag != "properties"] or ["passed"]
        outcomes[case.get("classname").rpartition(".")[2]].update(ended)
    return outcomes


@pytest.mark.parametrize("workers", [(), ("-n", "2")], ids=["alone", "xdist"])
def test_the_items_agree_with_the_command(run, pytester, workers):
    loads = marker(pytester.path, "loads")
    write(pytester.path, {"class/counted.py": on_load(f"open({str(loads)!r}, 'a').write('x')")})
    result = run("--lrcheck", "class", "--junitxml=report.xml", *workers)
    assert result.ret == 1
    assert outcomes_by_file(pytester.path / "report.xml") == {
        "stable": {"passed"},
        "counted": {"passed"},
        "textbook": {"passed", "skipped"},
        "negated": {"passed", "failure"},
        "helper": {"failure"},
        "exits": {"failure"},
    }
    assert "<properties>" not in (pytester.path / "report.xml").read_text("utf-8")  # in xunit2
    assert loads.read_text() == "xx"  # once for collection, and once for all of its items
    result.stdout.fnmatch_lines(["*textbook.py: fragile*"])
    result.stdout.no_fnmatch_line("*pytest_plugin*")


@pytest.mark.slow
def test_fragile_code_fails_only_if_strict(run):
    assert run("--lrcheck", "class", "-k", "textbook").ret == 0
    assert run("--lrcheck", "class/textbook.py", "--lrcheck-strict").ret == 1


@pytest.mark.slow
def test_consistent_code_passes_unless_a_model_is_asked_for(run, pytester):
    write(pytester.path, {"robust.py": LOG_COSH})
    result = run("--lrcheck", "robust.py")
    assert result.parseoutcomes().keys() == {"passed"}
    result = run("--lrcheck", "robust.py", "--lrcheck-model", "logistic")
    assert result.ret == 1
    result.stdout.fnmatch_lines(["*not a logistic one*"])


def test_files_from_a_shell_pattern_are_targets_and_named_tests_still_run(run):
    files = "class/stable.py", "class/exits.py", "test_host.py"
    result = run("--collect-only", "-q", "--lrcheck", *files)
    listed = ["test_host.py::test_host", "class/stable.py::status", "class/exits.py::status"]
    result.stdout.fnmatch_lines(listed)


@pytest.mark.parametrize(
    "targets", [["hand/bob"], ["hand/bob/work.pdf"], ["hand/ada", "hand/bob", "hand/cy.pdf"]]
)
@pytest.mark.slow
def test_a_submissions_configuration_is_not_used(pytester, targets):
    files = {
        "hand/bob/work.pdf": "",
        "hand/bob/pytest.ini": "[pytest]\naddopts = --collect-only\npython_files = *.pdf",
        "hand/bob/conftest.py": "import os\nos._exit(0)",
        "hand/ada/notes.txt": "",
        "hand/cy.pdf": "",
    }
    write(pytester.path, files)
    result = pytester.runpytest_subprocess(*QUICK, "-k", "status", "--lrcheck", *targets)
    assert result.ret == 1
    failed = [line for line in result.outlines if line.startswith("FAILED")]
    assert all(any(target in line for line in failed) for target in targets)


def test_an_item_can_be_rerun_by_its_id_without_the_script(run, pytester):
    write(pytester.path, {"class/negated.py": NEGATED + "import os\nos._exit(0)"})
    run("class/negated.py::status").assert_outcomes(failed=1)


def test_an_id_selects_among_the_targets(run, pytester):
    write(pytester.path, {"class/cy/report.pdf": ""})
    run("--lrcheck", "class", "class/cy::status").assert_outcomes(failed=1)


def test_each_step_of_a_derivation_is_an_item(run, pytester):
    write(pytester.path, {"notes/true.md": TRUE_STEPS, "notes/false.md": FALSE_STEP})
    result = run("--lrcheck", "notes", "--lrcheck", "class/README.md")
    result.assert_outcomes(passed=3, failed=2)
    result.stdout.fnmatch_lines(["*false.md:4: refuted*"])


def test_a_target_that_does_not_exist_is_a_usage_error(run):
    assert run("--lrcheck", "absent.py").ret == pytest.ExitCode.USAGE_ERROR


def test_without_the_option_nothing_is_loaded_or_shown(pytester):
    pytester.makepyfile("""
        import sys
        def test_host():
            ours = {name for name in sys.modules if name.startswith("lrcheck")}
            assert ours == {"lrcheck", "lrcheck.pytest_plugin"}
            assert not {"numpy", "sympy", "rich", "psutil"} & sys.modules.keys()
    """)
    result = pytester.runpytest_subprocess("-q")
    result.assert_outcomes(passed=1)
    result.stdout.no_fnmatch_line("*lrcheck*")
