"""Right and faulty submissions, generated as source text, to measure `lrcheck verify` against."""

from tests.benchmarks.planted.generate import Case, cases
from tests.benchmarks.planted.score import main

__all__ = ["Case", "cases", "main"]
