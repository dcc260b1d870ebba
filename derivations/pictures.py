"""The pictures of the derivation pages. Each function draws one, and gives it its name."""

import hashlib
from collections.abc import Mapping, Sequence
from pathlib import Path

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from lrcheck import logistic

BLUE, RED, GREY = "#1f63a8", "#c8452f", "#6b6b6b"
_STYLE = {
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.titlesize": 11,
    "font.size": 10,
    "legend.frameon": False,
    "svg.fonttype": "none",  # Text stays text, so the files hold no font.
    "svg.hashsalt": "lrcheck",  # The same ids on every run.
}
_WIDTH = 7.0  # inches: about the width of the text


def sigmoid(figure: Figure) -> None:
    axes, z = figure.subplots(), np.linspace(-7, 7, 141)
    a = _sigma(z)
    axes.axhline(1, color=GREY, linewidth=0.8, linestyle=":")
    axes.plot(z, a, color=BLUE, label="σ(z)")
    axes.plot(z, a * (1 - a), color=RED, label="its slope, σ(z)(1 − σ(z))")
    axes.plot([0, 0], [0.5, 0.25], "o", color="black", markersize=3)
    axes.set(xlabel="the score z", yticks=[0, 0.25, 0.5, 0.75, 1], ylim=(0, 1.05), xlim=(-7, 7))
    axes.legend(loc="center left")


def losses(figure: Figure) -> None:
    z, ends = np.linspace(-3.5, 1.5, 101), np.array([-2, -1, 0]) * np.log(3)
    panels = {
        "Cross-entropy: −log σ(z)": lambda z: -np.log(_sigma(z)),
        "Squared error: ½(σ(z) − 1)²": lambda z: (_sigma(z) - 1) ** 2 / 2,
    }
    for axes, (title, loss) in zip(figure.subplots(1, 2), panels.items(), strict=True):
        axes.plot(z, loss(z), color=BLUE)
        axes.plot(ends[::2], loss(ends[::2]), color=RED, linewidth=1, label="a chord")
        axes.plot(ends, loss(ends), "o", color="black", markersize=3)
        axes.set(title=title, xlabel="the score z, for the label 1")
        axes.set_xticks(ends, ["−2 ln 3", "−ln 3", "0"])
        axes.legend(loc="lower left")
    arrow = {"arrowstyle": "-", "color": GREY}
    axes.annotate("13/800 above\nthe chord", (ends[1], 9 / 32), (-0.3, 0.36), arrowprops=arrow)


def valleys(figure: Figure) -> None:
    def error(w: np.ndarray) -> np.ndarray:
        total: np.ndarray = 3 * (_sigma(w) - 1) ** 2 + _sigma(w) ** 2 + _sigma(10 * w) ** 2
        return total / 2

    axes, w, minima = figure.subplots(), np.linspace(-1.5, 3.5, 251), np.array([-0.147, 1.097])
    axes.plot(w, error(w), color=BLUE)
    axes.plot(minima, error(minima), "o", color=RED, markersize=4)
    for place, height in zip(minima, error(minima), strict=True):
        axes.text(place, height - 0.05, f"w = {place}".replace("-", "−"), ha="center")
    axes.set(xlabel="the weight w", ylabel="squared error E(w)", ylim=(0.48, 1.05))


def small_graph(figure: Figure) -> None:
    nodes = {
        "a": (0, 2, "a = 5", "∂J/∂a = 3"),
        "b": (0, 1, "b = 3", "∂J/∂b = 6"),
        "c": (0, 0, "c = 2", "∂J/∂c = 9"),
        "u": (1, 0.5, "u = bc = 6", "∂J/∂u = 3"),
        "v": (2, 1.25, "v = a + u = 11", "∂J/∂v = 3"),
        "J": (3, 1.25, "J = 3v = 33", ""),
    }
    _graph(figure.subplots(), nodes, ["bu", "cu", "av", "uv", "vJ"])


def logistic_graph(figure: Figure) -> None:
    nodes = {
        "x": (0, 2, "x", ""),
        "w": (0, 1, "w", "dw = x dz"),
        "b": (0, 0, "b", "db = dz"),
        "z": (0.9, 1, "z = w·x + b", "dz = a − y"),
        "a": (1.95, 1, "a = σ(z)", "da = −y/a + (1 − y)/(1 − a)"),
        "y": (3, 2, "y", ""),
        "L": (3, 1, "L(a, y)", ""),
    }
    _graph(figure.subplots(), nodes, ["xz", "wz", "bz", "za", "aL", "yL"])


def descent(figure: Figure) -> None:
    X = np.array([[-2.0, -1.0, 0.0, 1.0, 1.5, 2.0, 3.0, 4.0]])
    Y = np.array([[0, 1, 0, 0, 1, 0, 1, 1]])
    L = np.linalg.norm(logistic.with_ones(X), 2) ** 2 / (4 * X.size)
    ws, bs = np.linspace(-1.5, 2.5, 41), np.linspace(-2.5, 2.5, 41)
    costs = [[logistic.propagate([[w]], b, X, Y).cost for w in ws] for b in bs]
    best = logistic.fit(X, Y)
    for axes, factor in zip(figure.subplots(1, 2, sharey=True), (1, 4), strict=True):
        runs = [
            logistic.descend(X, Y, learning_rate=factor / L, steps=steps, start=([[2.0]], 2.0))
            for steps in range(30)
        ]
        levels = np.min(costs) + np.geomspace(0.02, 2, 8)
        axes.contour(ws, bs, costs, levels, colors=BLUE, linewidths=0.6)
        axes.plot([r.w.item() for r in runs], [r.b for r in runs], ".-", color=RED, linewidth=0.8)
        axes.plot(best.w.item(), best.b, "+", color="black", markersize=9)
        outcome = "it settles" if factor == 1 else "it keeps overshooting"
        axes.set(title=f"α = {factor}/L: {outcome}", xlabel="w")
    figure.axes[0].set_ylabel("b")


def step_size(figure: Figure) -> None:
    axes, h = figure.subplots(), np.logspace(-15, -1, 141)
    estimates = {
        "forward": (RED, (np.exp(1 + h) - np.e) / h),
        "central": (BLUE, (np.exp(1 + h) - np.exp(1 - h)) / (2 * h)),
    }
    for name, (colour, slope) in estimates.items():
        axes.plot(np.log10(h), np.log10(np.abs(slope / np.e - 1)), color=colour, label=name)
    axes.text(-13.8, -8.5, "rounding: ε/h", color=GREY)
    axes.text(-5.5, -3.6, "O(h)", color=RED)
    axes.text(-2.9, -8.2, "O(h²)", color=BLUE)
    raised = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")
    for axis, powers in ((axes.xaxis, range(-14, 0, 3)), (axes.yaxis, range(-12, 1, 4))):
        axis.set_ticks(powers, ["10" + str(power).translate(raised) for power in powers])
    axes.set(
        xlabel="the step h", ylabel="relative error", title="The slope of exp at 1, in float64"
    )
    axes.legend(loc="lower left")


PICTURES = (sigmoid, losses, valleys, small_graph, logistic_graph, descent, step_size)


def draw_all(folder: Path) -> None:
    folder.mkdir(exist_ok=True)
    with mpl.rc_context(_STYLE):
        for draw in PICTURES:
            figure = Figure(figsize=(_WIDTH, 3.0), layout="constrained")
            draw(figure)
            metadata = {"Date": None, "Creator": None, "Identifier": fingerprint()}
            figure.savefig(folder / f"{draw.__name__}.svg", metadata=metadata)


def fingerprint() -> str:
    """Of this file. It shows a stale picture, which bytes cannot: they vary with matplotlib."""
    return hashlib.sha256(Path(__file__).read_text(encoding="utf-8").encode()).hexdigest()[:16]


def _sigma(z: np.ndarray) -> np.ndarray:
    return logistic.sigmoid(z.reshape(1, -1)).ravel()


def _graph(
    axes: Axes, nodes: Mapping[str, tuple[float, float, str, str]], edges: Sequence[str]
) -> None:
    """Boxes joined by arrows, each with its derivative beneath it."""
    frame = {"boxstyle": "round,pad=0.5", "facecolor": "#eaf1f9", "edgecolor": BLUE}
    boxes = {}
    for name, (x, y, value, derivative) in nodes.items():
        boxes[name] = axes.text(x, y, value, ha="center", va="center", bbox=frame)
        axes.text(x, y - 0.4, derivative, ha="center", va="center", color=RED)
    for tail, head in ((edge[0], edge[1]) for edge in edges):
        ends = {"patchA": boxes[tail].get_bbox_patch(), "patchB": boxes[head].get_bbox_patch()}
        arrow = {"arrowstyle": "-|>", "color": GREY, **ends}
        axes.annotate("", nodes[head][:2], nodes[tail][:2], arrowprops=arrow)
    axes.text(3.35, -0.1, "forward: values →", color=BLUE, ha="right")
    axes.text(3.35, -0.4, "← backward: derivatives", color=RED, ha="right")
    axes.set(xlim=(-0.3, 3.4), ylim=(-0.6, 2.3))
    axes.set_axis_off()
