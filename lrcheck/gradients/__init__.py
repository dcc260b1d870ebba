"""The finite-difference checker."""

from lrcheck.gradients.checks import check_gradient
from lrcheck.gradients.report import Entry, Inconclusive, Mismatch, Report, Verdict

__all__ = ["Entry", "Inconclusive", "Mismatch", "Report", "Verdict", "check_gradient"]
