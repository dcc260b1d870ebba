"""Marks the tests that `shortfalls.toml` lists, which fail until the verifier does better."""

import gc
import os
import tomllib
from pathlib import Path

import pytest

os.environ.setdefault("OMP_NUM_THREADS", "1")  # xdist has a worker on each core already

SHORTFALLS = tomllib.loads(Path(__file__).with_name("shortfalls.toml").read_text(encoding="utf-8"))


def pytest_collection_modifyitems(items):
    gc.freeze()  # a collection that scans torch and JAX outlasts the shortest time limits
    reasons = {name: reason for reason, names in SHORTFALLS.items() for name in names}
    for item in items:
        if reason := reasons.get(item.name):
            item.add_marker(pytest.mark.xfail(reason=reason, strict=True))
