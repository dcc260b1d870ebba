"""The checker on code that others wrote: PyTorch's operators, JAX's, and statsmodels' models.

Each derivative is checked as it is and 1% off. A case is fully right when the first passes and
the second fails. By default every 25th case of one sample each is run; --full runs them all.
"""

import argparse
import warnings
from collections import Counter, defaultdict
from importlib import import_module
from itertools import islice

from tests.benchmarks.operators_scoring import fully_right, verdicts

# Each library's dtypes, and its most samples of one function in a full run.
LIBRARIES = {
    "torch": (("float64", "float32"), 4),
    "jax": (("float64", "float32"), 3),
    "statsmodels": (("float64",), 3),
}
QUICK_STRIDE = 25
COLUMNS = ("cases", "fully right", "false alarms", "missed", "inconclusive", "errors")


def tally(pair):
    """The columns that one case counts towards."""
    right, wrong = pair
    return {
        "cases": 1,
        "fully right": fully_right(pair),
        "false alarms": right == "fail",
        "missed": wrong == "pass",
        "inconclusive": "inconclusive" in pair,
        "errors": not {"pass", "fail", "inconclusive", None} >= set(pair),
    }


def score(library, dtype, samples, stride):
    """Print a row for each checker, and return lines on the cases to look into."""
    source = import_module(f"tests.benchmarks.operators_{library}")
    totals, lines = defaultdict(Counter), []
    for case in islice(source.cases(dtype, samples), 0, None, stride):
        found = {name: verdicts(checker, case) for name, checker in source.CHECKERS.items()}
        if not case.disputed:
            for name, pair in found.items():
                totals[name].update(tally(pair))
        if not fully_right(found["lrcheck"]):
            said = "; ".join(f"{name}: {a} and {b}" for name, (a, b) in found.items())
            lines.append(
                f"- {library} {dtype} `{case.name}`{case.disputed * ' (disputed)'}: {said}"
            )
    for name, total in totals.items():
        print(
            "|",
            " | ".join([library, dtype, name, *(f"{total[c]:d}" for c in COLUMNS)]),
            "|",
            flush=True,
        )
    return lines


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--full", action="store_true")
    parser.add_argument("--only", choices=LIBRARIES)
    options = parser.parse_args()
    warnings.simplefilter("ignore")  # The libraries' own, and torch's about float32.

    print("| library | dtype | checker |", " | ".join(COLUMNS), "|")
    print("|---" * 3 + "|--:" * len(COLUMNS) + "|")
    lines = []
    for library in [options.only] if options.only else LIBRARIES:
        dtypes, samples = LIBRARIES[library]
        for dtype in dtypes:
            lines += score(library, dtype, *((samples, 1) if options.full else (1, QUICK_STRIDE)))
    print("\nWhere lrcheck is not fully right (the verdicts as it is, and 1% off):\n")
    print("\n".join(lines) or "Nowhere.")


if __name__ == "__main__":
    main()
