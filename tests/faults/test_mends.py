"""The search finds the edit that undoes each slip of the catalogue."""

import ast

import numpy as np
import pytest

from lrcheck import faults
from lrcheck.faults.catalogue import CATALOGUE
from lrcheck.loading import load
from lrcheck.program import Program

RANDOM = np.random.default_rng(0)
ARRAYS = {"X": (2, 3), "A": (1, 3), "Y": (1, 3), "dZ": (1, 3), "log_miss": (1, 3), "H": (2, 2)}
ARRAYS |= {"w": (2, 1), "dw": (2, 1), "y": (3,), "z": (3,), "error": (2,), "part": (2,)}
VALUES = {name: RANDOM.uniform(size=shape) for name, shape in ARRAYS.items()}
VALUES |= {"m": 3, "n": 2, "rate": 0.1, "lam": 0.7, "b": 0.3, "theta": np.arange(3), "stride": 1}
VALUES |= {"grads": {"dw": 1.0, "db": 2.0}, "total": np.ones(2), "start": 1.0, "steps": [1, 2]}


def mended(folder, body, is_right):
    path = folder / "work.py"
    lines = "".join(f"    {line}\n" for line in body.split("\n"))
    head = "import numpy as np; train = np.ones((2, 3))\ndef loss(p, q): return p\n"
    head += "def step(): pass\ndef descend(X, rate=1): pass\n"
    path.write_text(f"{head}def f({', '.join(VALUES)}):\n{lines}")
    function = load(path).members["f"]
    with Program() as program, np.errstate(all="ignore"):

        def call(watcher=None):
            values = {name: np.copy(v) if np.ndim(v) else v for name, v in VALUES.items()}
            return program.run(lambda: function(**values), watcher=watcher)

        sources = program.reachable(function)[:1]
        found = faults.search(program, sources, call, lambda e: is_right(e, call), most=10**6)
        return next(found)[0]


def _statements(tree):
    return [ast.unparse(statement) for statement in tree.body]


@pytest.mark.parametrize("slip", CATALOGUE, ids=lambda slip: slip.rule.__name__)
def test_each_entry_mends_its_own_example(slip, tmp_path, monkeypatch):
    monkeypatch.setattr("lrcheck.faults.mends.CATALOGUE", [slip])
    written, due = slip.example
    due = ast.unparse(ast.parse(due))
    edit = mended(tmp_path, written, lambda e, _: due in _statements(e.tree))
    assert edit.location.line == 6 + written.count("\n")
    assert "{" not in edit.cause


def test_the_diff_keeps_the_users_own_spacing_and_adds_only_needed_brackets(tmp_path):
    due = VALUES["X"] @ (VALUES["A"] - VALUES["Y"]).T / 3
    body = "dZ=Y-A   # é\nreturn X@dZ.T/m"
    edit = mended(tmp_path, body, lambda _, call: np.allclose(call(), due))
    assert edit.diff == "- dZ=Y-A   # é\n+ dZ=A - Y   # é"
    assert (edit.slip.kind, edit.is_witness) == ("sign", True)


def test_an_edit_that_leaves_a_variable_unused_is_no_witness(tmp_path):
    due = VALUES["A"] - VALUES["Y"]
    edit = mended(tmp_path, "return dZ - Y", lambda _, call: np.allclose(call(), due))
    assert not edit.is_witness
