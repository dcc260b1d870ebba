"""What a case is, and how a checker is scored on it."""

from typing import NamedTuple

import lrcheck

OFF = 1.01  # The factor on a derivative that is planted wrong.
VANISHING = 1e-10  # A gradient this small in float64 is zero, and 1% off it is still right.


class Case(NamedTuple):
    """A checker's arguments for a derivative as its library has it, and 1% off."""

    name: str
    right: tuple
    wrong: tuple | None  # None where the derivative is zero.
    disputed: bool = False  # The library's own tests do not vouch for it.


def verdict(checker, arguments):
    """What the checker makes of one case: pass, fail, inconclusive, or the error it raises."""
    try:
        checker(*arguments)
    except lrcheck.Inconclusive:
        return "inconclusive"
    except Exception as error:
        failed = isinstance(error, AssertionError) or type(error).__name__ == "GradcheckError"
        return "fail" if failed else type(error).__name__
    return "pass"


def verdicts(checker, case):
    """The verdicts on the derivative as it is and 1% off; the second is None if not asked."""
    return verdict(checker, case.right), case.wrong and verdict(checker, case.wrong)


def fully_right(pair):
    return pair[0] == "pass" and pair[1] in ("fail", None)
