"""Notes on which sides of each comparison and cut-off the values of a run fall."""

import ast
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from types import FrameType
from typing import Any

import numpy as np

from lrcheck.networks.calling.runs import Run
from lrcheck.networks.finding import names
from lrcheck.networks.finding.functions import mentioned
from lrcheck.program import Site, Watcher, syntax

_CUTS = ("clip", "clamp", "minimum", "maximum", "min", "max")
_FARTHEST = 8  # a larger threshold guards against overflow, and a gradient may ignore it
_GUARD = 1e-3  # so does one that keeps a value this far from 0 or 1


class Thresholds(Watcher):
    """A threshold t has the sides -1, 0 and 1: up to -|t|, up to |t|, and above."""

    def __init__(self, run: Run) -> None:
        self.sides: dict[Site, set[int]] = defaultdict(set)
        self.sizes: dict[Site, float] = {}
        self._values: dict[ast.AST, Any] = {}
        self._updates = run.bench.plan.updates
        Run(run.bench, run.reading, replace(run.setting, kept=(), collects=False, guest=self))

    @property
    def reached(self) -> set[tuple[Site, int]]:
        return {(site, side) for site, sides in self.sides.items() for side in sides}

    @property
    def unreached(self) -> list[float]:
        """The size of each threshold that has a side on which no value fell."""
        return [t for site, t in self.sizes.items() if len(self.sides[site]) < 2 + bool(t)]

    def value(self, site: Site, value: Any, frame: FrameType) -> Any:
        self._values[site.node] = value
        if operands := _operands(site.node):
            with suppress(Exception):
                self._note(site, operands, frame)
        return value

    def _note(self, site: Site, operands: list[ast.expr], frame: FrameType) -> None:
        arrays = {node: np.asarray(self._evaluated(node, frame)) for node in operands}
        node = max(arrays, key=lambda n: (arrays[n].size, not isinstance(n, ast.Constant)))
        values = arrays.pop(node)
        bounds = [
            abs(float(a.item())) for a in arrays.values() if a.size == 1 and a.dtype != object
        ]
        is_guard = any(t > _FARTHEST or 0 < abs(t - round(t)) < _GUARD for t in bounds)
        if values.dtype.kind != "f" or not bounds or is_guard or self._clips(site, node):
            return
        if isinstance(node, ast.Call) and syntax.callee_name(node) in ("abs", "absolute", "fabs"):
            values = np.asarray(self._evaluated(node.args[0], frame))
        size = self.sizes[site] = max(bounds)
        self.sides[site] |= {*np.unique((values > size) * 1 - (values <= -size)).tolist()}

    def _evaluated(self, node: ast.expr, frame: FrameType) -> Any:
        """What was computed has been reported. A name or an entry can be looked up."""
        if node in self._values:
            return self._values[node]
        return eval(ast.unparse(node), frame.f_globals, frame.f_locals)

    def _clips(self, site: Site, operand: ast.expr) -> bool:
        """Whether training bounds a gradient there, which is meant to change it."""
        is_slope = any(map(names.is_gradient, mentioned(ast.walk(operand))))
        is_loss = names.is_loss(site.source.function.__name__)
        return self._updates and not is_loss and (is_slope or names.is_tool(site.source.name))


def _operands(node: ast.AST) -> list[ast.expr]:
    if isinstance(node, ast.Compare) and isinstance(
        node.ops[0], ast.Lt | ast.LtE | ast.Gt | ast.GtE
    ):
        return [node.left, *node.comparators]
    if isinstance(node, ast.Call) and syntax.callee_name(node) in _CUTS:
        return list(_bounded(node))
    return []


def _bounded(call: ast.Call) -> Iterator[ast.expr]:
    """What a cut-off takes, with the `x` of `x.clip(0, 1)`. A maximum along an axis is none."""
    name, holder = syntax.callee_name(call), getattr(call.func, "value", None)
    if holder and name in ("min", "max"):
        return
    if holder and syntax.variable(holder) not in ("np", "numpy", "jnp", "torch"):
        yield holder
    yield from call.args
    yield from (k.value for k in call.keywords if k.arg in ("min", "max", "a_min", "a_max"))
