"""Times reading, checking and rendering derivations, and the gain from vectorising."""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from sympy.core.cache import clear_cache

from derivations.pages import SOURCES
from lrcheck.symbolic.derivations import check, read, to_html
from tests.benchmarks.timing import best_times

# The scale differs in each block, so that no step is answered from a cache.
BLOCK = """
```derivation
real y, z
-(y*log(sigmoid({k}*z)) + (1 - y)*log(1 - sigmoid({k}*z)))
= y*log(1 + exp(-{k}*z)) + (1 - y)*({k}*z + log(1 + exp(-{k}*z)))
= log(1 + exp({k}*z)) - y*{k}*z
```
"""


def stages(paths):
    """A table row: the steps, and the processor time of each stage."""
    clear_cache()
    marks = [time.process_time()]
    derivations = [read(path) for path in paths]
    marks.append(time.process_time())
    outcomes = [[check(step) for step in derivation.steps] for derivation in derivations]
    marks.append(time.process_time())
    for derivation, results in zip(derivations, outcomes, strict=True):
        to_html(derivation, results)
    marks.append(time.process_time())
    verdicts = [outcome.verdict for results in outcomes for outcome in results]
    seconds = " | ".join(f"{spent:.2f}" for spent in np.diff(marks))
    return f"{verdicts.count('proved')} of {len(verdicts)} | {seconds}"


def python(*arguments):
    return lambda: subprocess.run([sys.executable, *arguments], check=True, capture_output=True)


def derivations(folder):
    inputs = {}
    for blocks in (1, 10, 100):
        path = folder / f"{blocks}.md"
        path.write_text("".join(BLOCK.format(k=f"{k + 101}/100") for k in range(blocks)))
        inputs[f"the loss, {blocks} x"] = [path]
    inputs["all of derivations/"] = sorted(SOURCES.glob("*.md"))
    stages(inputs["the loss, 1 x"])  # The first call pays for imports.
    print("| Input | Steps proved | Read (s) | Check (s) | To HTML (s) |\n|---|---|---|---|---|")
    for name, paths in inputs.items():
        print(f"| {name} | {stages(paths)} |")

    commands = {
        '`python -c "import sympy"`': python("-c", "import sympy"),
        "`lrcheck derive` on the loss": python("-m", "lrcheck", "derive", str(folder / "1.md")),
    }
    print("\n| Command | Seconds |\n|---|---|")
    for name, seconds in best_times(commands, rounds=3).items():
        print(f"| {name} | {seconds:.2f} |")


def vectorising():
    print("\n| Entries | `u @ v` is faster than a Python loop by |\n|---|---|")
    for n in (10, 1_000, 1_000_000):
        u, v = np.random.default_rng(0).random((2, n))
        contenders = {
            "loop": lambda u=u, v=v: sum(u[i] * v[i] for i in range(len(u))),
            "product": lambda u=u, v=v: u @ v,
        }
        times = best_times(contenders, rounds=3)
        print(f"| {n:,} | {times['loop'] / times['product']:.0f}x |")


def main():
    with tempfile.TemporaryDirectory() as folder:
        derivations(Path(folder))
    vectorising()


if __name__ == "__main__":
    main()
