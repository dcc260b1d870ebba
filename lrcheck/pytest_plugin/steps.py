"""One test item for each step of a derivation."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pytest

from lrcheck.reports.wording import printable
from lrcheck.symbolic import derivations


class DerivationFile(pytest.File):
    """A Markdown file with fenced steps."""

    def collect(self) -> Iterator[pytest.Item]:
        try:
            steps = derivations.read(self.path).steps
        except derivations.DerivationError as error:
            yield Unreadable.from_parent(self, name="read", problem=str(error))
            return
        on_line = Counter[int]()
        for step in steps:
            on_line[step.line] += 1
            suffix = f"-{on_line[step.line]}" if on_line[step.line] > 1 else ""
            yield Step.from_parent(self, name=f"line-{step.line}{suffix}", step=step)


class Step(pytest.Item):
    """Passes only if the step is proved."""

    def __init__(self, *, step: derivations.Step, **node: Any) -> None:
        super().__init__(**node)
        self._step = step

    def runtest(self) -> None:
        outcome = derivations.check(self._step)
        place = f"{self.nodeid.rpartition('::')[0]}:{self._step.line}"
        report = printable(f"{place}: {outcome.verdict}  {self._step.text}\n{outcome.explanation}")
        if outcome.verdict != "proved":
            pytest.fail(report, pytrace=False)
        if outcome.explanation:
            self.user_properties.append(("lrcheck", report))

    def reportinfo(self) -> tuple[Path, int, str]:
        return self.path, self._step.line - 1, f"{self.path.name}: {self.name}"


class Unreadable(pytest.Item):
    """Fails for a file that cannot be read, without stopping the session as a collection error."""

    def __init__(self, *, problem: str, **node: Any) -> None:
        super().__init__(**node)
        self._problem = problem

    def runtest(self) -> None:
        pytest.fail(printable(self._problem), pytrace=False)

    def reportinfo(self) -> tuple[Path, int, str]:
        return self.path, 0, self.path.name
