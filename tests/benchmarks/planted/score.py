"""Run `lrcheck verify` on the planted submissions and print how it did."""

import argparse
import json
import random
import re
import subprocess
import sys
import tempfile
from pathlib import Path

from tests.benchmarks.planted.faults import FORMS
from tests.benchmarks.planted.generate import cases

SAMPLE = 48  # about a minute on one core


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--full", action="store_true", help=f"all cases, not {SAMPLE} of them")
    parser.add_argument("--match", default="", help="only ids or kinds that match this pattern")
    parser.add_argument("--seed", type=int, default=0, help="draws the sample")
    options = parser.parse_args()
    chosen = [case for case in cases() if re.search(options.match, f"{case.id} {case.kind}")]
    if not chosen:
        parser.error(f"no case matches {options.match!r}")
    if not options.full and len(chosen) > SAMPLE:
        chosen = random.Random(options.seed).sample(chosen, SAMPLE)
    print(report(chosen, verify(chosen)))


def verify(chosen):
    """Return the command's result for each case. The file names give nothing away."""
    with tempfile.TemporaryDirectory() as folder:
        paths = [Path(folder, f"submission_{index:04}.py") for index in range(len(chosen))]
        for path, case in zip(paths, chosen, strict=True):
            path.write_text(case.source, encoding="utf-8")
        command = [sys.executable, "-m", "lrcheck", "verify", folder, "--format", "json"]
        output = subprocess.run(command, stdout=subprocess.PIPE, check=False).stdout
    results = {Path(result["target"]).name: result for result in json.loads(output)["results"]}
    return [results[path.name] for path in paths]


def report(chosen, results):
    """Markdown tables: the faults by kind, the right submissions, and every miss."""
    outcomes = [(case, *_outcome(result)) for case, result in zip(chosen, results, strict=True)]
    faulty = [outcome for outcome in outcomes if outcome[0].kind]
    by_kind = [(kind, *_counts([o for o in faulty if o[0].kind == kind])) for kind in FORMS]
    right = [(case, status) for case, status, _, _ in outcomes if not case.kind]
    right_counts = (
        len(right),
        sum(status in case.statuses for case, status in right),
        sum(status == "wrong" for _, status in right),
        sum(status == "unchecked" for _, status in right),
    )
    misses = [
        (case.id, f"{' or '.join(case.statuses)}, {case.kind}, {case.line}", *came)
        for case, *came in outcomes
        if came[0] not in case.statuses or (case.kind and came[1:] != [case.kind, case.line])
    ]
    tables = (
        (
            ("Kind", "Planted", "Caught", "Named", "Line right"),
            [*by_kind, ("all", *_counts(faulty))],
        ),
        (("Right submissions", "Status as due", "Called wrong", "Unchecked"), [right_counts]),
        (("Miss", "Due", "Status", "Kind", "Line"), sorted(misses, key=lambda miss: miss[0])),
    )
    return "\n\n".join(_table(head, rows) for head, rows in tables if rows)


def _outcome(result):
    """The status, with the kind and line of the first fault that accounts for it."""
    for verdict in result["implementations"]:
        if verdict["status"] == result["status"] and (fault := verdict["fault"]):
            return result["status"], fault["kind"], fault["location"] and fault["location"]["line"]
    return result["status"], None, None


def _counts(outcomes):
    caught = [
        (case, kind, line) for case, status, kind, line in outcomes if status in case.statuses
    ]
    named = sum(kind == case.kind for case, kind, _ in caught)
    return len(outcomes), len(caught), named, sum(line == case.line for case, _, line in caught)


def _table(head, rows):
    lines = (head, ["---"] * len(head), *rows)
    return "\n".join("| " + " | ".join(map(str, line)) + " |" for line in lines)
