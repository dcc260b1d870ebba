"""No block of steps goes unchecked by a slip, however the file was saved."""

import pytest

from lrcheck.symbolic.derivations import DerivationError, read

GOOD = "```derivation\nreal x\nx + x = 2*x  # déjà vu\n```\n"


@pytest.mark.parametrize(
    "slip",
    [
        *(
            f"```{label}\nx = 1\n```"
            for label in ["", "derivaton", "Derivation", "derive", "proof"]
        ),
        "```{derivation}\nx = 1\n```",
        "```derivation x = 1\n```",
        "```derivаtion\nx = 1\n```",  # with a Cyrillic letter
        "```\nderivation\nx = 1\n```",
        "``derivation\nx = 1\n``",
        "'''derivation\nx = 1\n'''",
        "´´´derivation\nx = 1\n´´´",
        "    ```derivation\n    x = 1\n    ```",
        "    x\n    = 1",
        "```python\nreal y\ny = 1\n```",
        "```python\nx\n= 1\n```",
        "```math\nreal y\ny = 1\n```",
        "```derivation\nx = 1",
        "```derivation\nx = 1\n``",
        "```derivation\nx = 1\n~~~",
        "````derivation\nx = 1\n```",
        "> ```derivation\n> x = 1\n\nprose",
        ">" * 30 + " ```derivation\n" + ">" * 30 + " x = 1\n" + ">" * 30 + " ```",
    ],
)
def test_a_block_that_is_nearly_right_is_an_error_at_its_line(load, slip):
    with pytest.raises(DerivationError) as caught:
        load(f"{GOOD}\n{slip}\n")
    assert caught.value.line == 6


@pytest.mark.parametrize(
    "slip",
    [
        "Then ```derivation\nx = 1\n```",
        "Then ```derivation\nx = 1```",
        "```derivation x = 1```",
        "```python\nprint()\n\n```derivation\nx = 1\n```",
        "```text\nleft open\n\n```derivation\nx = 1\n```",
        "~~~text\nleft open\n\n```derivation\nx = 1\n```",
        "```derivation\nx = x\n\n```derivation\nx = 1\n```",
        "```derivation\nx = x\n```\nx\n= 1\n```",
    ],
)
def test_a_misplaced_fence_is_an_error(load, slip):
    with pytest.raises(DerivationError):
        load(f"{GOOD}\n{slip}\n")


@pytest.mark.parametrize(
    "block",
    [
        "~~~derivation\nx = 1\n~~~",
        "``` derivation \nx = 1\n```",
        "> ```derivation\n> x = 1\n> ```",
        "1. ```derivation\n   x = 1\n   ```",
        "<!--\n```derivation\nx = 1\n```\n-->",
        "<details>\n```derivation\nx = 1\n```\n</details>",
        "$$\n```derivation\nx = 1\n```\n$$",
    ],
)
def test_a_block_is_found_wherever_it_stands(load, block):
    assert [step.text for step in load(f"{GOOD}\n{block}").steps] == ["x + x = 2*x", "x = 1"]


@pytest.mark.parametrize(
    "other",
    [
        "```python\nsize = 3\nx = 1\n```",
        "```text\nreal y\ny\n= 1\n```",
        "```math\nx\n= 1\n```",
        "````markdown\n```derivation\nx = 1\n```\n````",
        "A `derivation` block is opened with ```` ```derivation ````, as above.",
        '"Derivation"',
    ],
)
def test_other_text_is_left_alone(load, other):
    assert len(load(f"{GOOD}\n{other}\n").steps) == 1


@pytest.mark.parametrize(
    "saved",
    [
        GOOD.replace("\n", "\r\n"),
        GOOD.replace("\n", "\r"),
        "\ufeff" + GOOD,
        GOOD.rstrip(),
        GOOD.replace("x + x", "\tx\t+\xa0x"),
        GOOD.replace("\n", "  \n"),
    ],
)
def test_a_file_reads_the_same_however_it_was_saved(load, saved):
    (step,) = load(saved).steps
    assert (step.line, step.text, step.reason) == (3, "x + x = 2*x", "déjà vu")


@pytest.mark.parametrize(
    ("content", "problem"),
    [
        ("", "no steps"),
        ("# Only prose\n", "no steps"),
        ("```derivation\nreal x\n# x = x\n```\n", "no steps"),
        (GOOD.encode("utf-16"), "UTF-8"),
        (GOOD.encode("cp1252"), "UTF-8"),
        pytest.param(GOOD + "a" * 500_000, "500,000 characters", id="long"),
    ],
)
def test_a_file_with_nothing_to_check_is_refused(load, content, problem):
    with pytest.raises(DerivationError, match=problem):
        load(content)


def test_a_missing_file_and_a_folder_are_named(tmp_path):
    for path in (tmp_path / "absent.md", tmp_path):
        with pytest.raises(DerivationError, match="cannot be read") as caught:
            read(path)
        assert caught.value.path == path
