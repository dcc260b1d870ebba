"""Whether the rounding of its decimals can explain why a worked example fails."""

import re
from decimal import Decimal
from pathlib import Path

from lrcheck.symbolic.derivations.reader import read_steps
from lrcheck.symbolic.derivations.records import Mistake
from lrcheck.symbolic.latex.judging.trials import Trial

MARGIN = 5  # times the effect of all last digits, since authors also round on the way
LEAST_SHARE = 0.01  # of the sides, since a result may be shown with more digits than were kept
MAX_DECIMALS = 30
_DECIMAL = re.compile(r"\d*\.\d+")
_SURELY_DECIMAL = re.compile(r"(?<!\d)0\.\d|\.\d\d")  # 2.3 may be a product.
_EXPONENT = re.compile(r"\d\s*e")  # as in 1.5e-3


def is_beyond_rounding(trial: Trial) -> bool:
    """Whether the sides are numbers, and much further apart than their last digits allow."""
    text, link = trial.text, trial.lowered.state.context.link
    decimals, written = list(_DECIMAL.finditer(text)), f"{link.left.latex} {link.right.latex}"
    if decimals[MAX_DECIMALS:] or _EXPONENT.search(written) or not _SURELY_DECIMAL.search(written):
        return False
    try:
        left, right = _sides(text)
        moved = (_sides(_with_last_digit_raised(text, decimal)) for decimal in decimals)
        slack = sum(abs(one - other - (left - right)) for one, other in moved)
    except (Mistake, TypeError):
        return False
    return abs(left - right) > max(MARGIN * slack, LEAST_SHARE * max(abs(left), abs(right)))


def _sides(text: str) -> tuple[float, float]:
    step = read_steps(text, Path())[-1]
    return float(step.lhs), float(step.rhs)


def _with_last_digit_raised(text: str, decimal: re.Match[str]) -> str:
    unit = Decimal(10) ** -len(decimal[0].partition(".")[2])
    return f"{text[: decimal.start()]}{Decimal(decimal[0]) + unit:f}{text[decimal.end() :]}"
