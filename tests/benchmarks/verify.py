"""Time of `import lrcheck`, `lrcheck verify` and the pytest plugin, as whole processes."""

import argparse
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

from tests.benchmarks.planted import cases
from tests.benchmarks.timing import best_times
from tests.submissions import NEGATED, STABLE, TEXTBOOK, notebook, write

UNIT = "-c", "import numpy, sympy, hypothesis.extra.numpy"
VERIFY = "-m", "lrcheck", "verify"
PYTEST = "-m", "pytest", "-q", "-p", "no:cacheprovider"
SCRIPT = "import matplotlib.pyplot as plt\nimport pandas as pd\ndata = pd.read_csv('absent.csv')"


def python(folder, *arguments):
    """Exit code 1 is a verdict. Anything on standard error means that the run itself broke."""
    done = subprocess.run([sys.executable, *arguments], cwd=folder, capture_output=True)
    if done.returncode not in (0, 1) or done.stderr:
        raise RuntimeError(done.stderr.decode() or done.stdout.decode())


def write_class(folder, size):
    """Submissions spread evenly over every convention and planted fault."""
    everything = list(cases())
    chosen = (everything[index * len(everything) // size] for index in range(size))
    write(folder, {f"student{index}.py": case.source for index, case in enumerate(chosen)})


def commands(sizes):
    """Each label, with the number of files and the arguments of Python."""
    yield "`lrcheck verify`, a correct file", 1, (*VERIFY, "stable.py")
    yield "`lrcheck verify`, a wrong file", 1, (*VERIFY, "negated.py")
    yield "`lrcheck verify`, a fragile notebook", 1, (*VERIFY, "textbook.ipynb")
    yield "`lrcheck.verify(path)`", 1, ("-c", "import lrcheck; lrcheck.verify('stable.py')")
    yield "`lrcheck.verify(function)`", 1, ("stable_and_verify.py",)
    yield "`pytest --lrcheck`, a correct file", 1, (*PYTEST, "--lrcheck", "stable.py")
    for size in sizes:
        yield f"`lrcheck verify`, {size} files", size, (*VERIFY, f"class{size}")
    yield (
        f"`pytest --lrcheck`, {sizes[0]} files",
        sizes[0],
        (*PYTEST, "--lrcheck", f"class{sizes[0]}"),
    )


def verification_table(folder, sizes, rounds):
    rows = list(commands(sizes))
    calls = {label: partial(python, folder, *arguments) for label, _, arguments in rows}
    times = best_times({"unit": partial(python, folder, *UNIT), **calls}, rounds=rounds)
    unit = times["unit"]
    print(f'One unit, `python -c "{UNIT[1]}"`, is {unit:.2f} s.\n')
    print("| Command | Seconds | Units a file | Goal |\n|---|---|---|---|")
    for label, files, _ in rows:
        goal = 5 if files == 1 else 2
        print(f"| {label} | {times[label]:.2f} | {times[label] / files / unit:.2f} | {goal} |")


def start_up_table(folder):
    host = *PYTEST, "test_host.py"
    rows = {
        "`python -c pass`": ("-c", "pass"),
        '`python -c "import lrcheck"`': ("-c", "import lrcheck"),
        "`lrcheck --help`": ("-m", "lrcheck", "--help"),
        "an unrelated pytest run, with `-p no:lrcheck`": (*host, "-p", "no:lrcheck"),
        "the same with the plugin": host,
    }
    times = best_times({label: partial(python, folder, *rows[label]) for label in rows}, rounds=5)
    print("\n| Start-up | Milliseconds |\n|---|---|")
    for label, seconds in times.items():
        print(f"| {label} | {seconds * 1000:.0f} |")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--full", action="store_true", help="50 and 500 files")
    sizes = (50, 500) if parser.parse_args().full else (20,)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        files = {
            "stable.py": STABLE,
            "negated.py": NEGATED,
            "textbook.ipynb": notebook(SCRIPT, TEXTBOOK),
            "stable_and_verify.py": f"{STABLE}\nimport lrcheck\nlrcheck.verify(propagate)",
            "test_host.py": "def test_host(): pass",
        }
        write(folder, files)
        for size in sizes:
            write_class(folder / f"class{size}", size)
        verification_table(folder, sizes, rounds=2)
        start_up_table(folder)


if __name__ == "__main__":
    main()
