"""One way to read a step: a choice at each doubt, and what those choices let a verdict say."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, TypeVar

from lrcheck.symbolic.latex.syntax.nodes import Node

Option = TypeVar("Option")


class Guess(NamedTuple):
    """A role that a formula does not show, and that a reading gives to one of its symbols."""

    words: str
    form: tuple[str, int] = ("", 0)  # a name or a call, and its number of indices
    defined: str = ""  # the name, if the guess is that a definition is in force


@dataclass
class Reading:
    picks: Mapping[str, int]  # A doubt that is not named here takes its first option.
    doubts: dict[str, int] = field(default_factory=dict)  # those that were met, and their options
    assumed: list[str] = field(default_factory=list)  # what a proof must mention
    guesses: list[Guess] = field(default_factory=list)
    far_fetched: str = ""  # why a proof counts only if no plainer reading is refuted
    unprovable: str = ""  # why a proof does not count
    last_resort: bool = False  # whether it counts only if the plainest reading does not fit
    rival: str = ""  # why a counterexample counts only if an edit mends it
    slip: str = ""  # what this reading mends, so that a proof under it shows a fault
    irrefutable: str = ""  # why a counterexample does not count
    is_strained: bool = False  # whether a name has more axes than the document ever gives it

    def choose(self, doubt: str, options: Sequence[Option]) -> Option:
        if len(options) > 1:
            self.doubts[doubt] = max(len(options), self.doubts.get(doubt, 0))
        return options[min(self.picks.get(doubt, 0), len(options) - 1)]

    def decide(self, doubt: str, *, likely: bool) -> bool:
        return self.choose(doubt, (likely, not likely))

    def assume(self, phrase: str) -> None:
        if phrase not in self.assumed:
            self.assumed.append(phrase)

    def guess(self, words: str, use: Node, defined: str = "") -> None:
        self.guesses.append(Guess(words, (use.kind, len(use.indices)), defined))

    def forget(self) -> None:
        """Before another attempt with the same picks."""
        self.assumed, self.guesses, self.last_resort, self.is_strained = [], [], False, False
        self.far_fetched = self.unprovable = self.slip = self.rival = self.irrefutable = ""
