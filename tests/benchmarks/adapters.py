"""The time of a passing check through each adapter, beside the framework's own checker.

The floor is the time of the calls that the check makes, with no checker around them.
"""

import time
from functools import partial
from unittest import mock

import jax
import jax.numpy as jnp
import numpy as np
import torch
from jax.test_util import check_grads

import lrcheck
from tests.benchmarks.timing import best_times

SIZES = (30, 3000)  # torch's full check takes seconds at the larger, and is left out there.
EXAMPLES = 300


def problems(xp, array, n):
    """Functions written for either framework, by name, with the arguments to check them at."""
    rng = np.random.default_rng(n)
    m = EXAMPLES
    X, y = array(rng.normal(size=(m, n)) / n**0.5), array(rng.choice([-1.0, 1.0], m))

    def draw(*shapes):
        return tuple(array(rng.normal(size=shape)) for shape in shapes)

    return {
        "logistic cost": (lambda w, b: xp.log1p(xp.exp(-y * (X @ w + b))).mean(), draw(n, ())),
        "elementwise": (lambda x: x * xp.tanh(x), draw(n)),
        "two layers": (lambda U, V: xp.tanh(X[:8] @ U) @ V, draw((n, 4), (4, 2))),
    }


def torch_floor(func, inputs):
    """The forward and backward passes of a check, bare, and their counts."""
    with mock.patch("torch.autograd.grad", wraps=torch.autograd.grad) as grad:
        forward = lrcheck.torch.gradcheck(func, inputs).calls

    def bare():
        for _ in range(forward):
            y = func(*inputs)
        for _ in range(grad.call_count):
            torch.autograd.grad(y, inputs, y.detach(), retain_graph=True)

    return bare, f"{forward} forward, {grad.call_count} backward"


def jax_floor(f, args):
    """The same for JAX, which makes a pullback at each point and may call it several times."""
    vjp, pullbacks = jax.vjp, []

    def counted(*given):
        y, pullback = vjp(*given)
        pullbacks.append(mock.Mock(wraps=pullback))
        return y, pullbacks[-1]

    with mock.patch("jax.vjp", counted), mock.patch("jax.jvp", wraps=jax.jvp) as jvp:
        plain = lrcheck.jax.check_grads(f, args, 1).calls - len(pullbacks) - jvp.call_count
    pulls = [pullback.call_count for pullback in pullbacks]

    def bare():
        for _ in range(plain):
            jax.block_until_ready(f(*args))
        for count in pulls:
            y, pullback = jax.vjp(f, *args)
            for _ in range(count):
                jax.block_until_ready(pullback(y))
        for _ in range(jvp.call_count):
            jax.block_until_ready(jax.jvp(f, args, args))

    return bare, f"{plain} f, {len(pulls)} vjp, {sum(pulls)} pullback, {jvp.call_count} jvp"


def torch_rows():
    for n in SIZES:
        for name, (func, inputs) in problems(torch, torch.tensor, n).items():
            inputs = tuple(x.requires_grad_() for x in inputs)
            theirs = partial(torch.autograd.gradcheck, func, inputs)
            bare, calls = torch_floor(func, inputs)
            contenders = {
                "lrcheck": partial(lrcheck.torch.gradcheck, func, inputs),
                "floor": bare,
                "torch, fast mode": partial(theirs, fast_mode=True),
            }
            yield name, n, calls, contenders | ({"torch": theirs} if n == SIZES[0] else {})


def jax_rows():
    jax.config.update("jax_enable_x64", True)  # In float32 jax's checker rejects some of these.
    for n in SIZES:
        for name, (f, args) in problems(jnp, jnp.asarray, n).items():
            for label, g in [(name, f), (f"{name}, jitted", jax.jit(f))]:
                bare, calls = jax_floor(g, args)
                ours, theirs = (
                    partial(c, g, args, 1) for c in (lrcheck.jax.check_grads, check_grads)
                )
                yield label, n, calls, {"lrcheck": ours, "floor": bare, "jax": theirs}


def print_table(rows):
    for index, (name, n, calls, contenders) in enumerate(rows):
        for call in contenders.values():
            call()  # JAX compiles.
        times = best_times(contenders, rounds=5, clock=time.process_time)
        ours = times.pop("lrcheck")
        if not index:
            peers = " | ".join(f"{peer} / lrcheck" for peer in times)
            print(f"\n| function | calls | n | lrcheck, ms | {peers} |")
            print("|---|---" + "|--:" * (2 + len(times)) + "|")
        ratios = " | ".join(f"{theirs / ours:.2f}" for theirs in times.values())
        print(f"| {name} | {calls} | {n} | {1e3 * ours:.2f} | {ratios} |", flush=True)


def main():
    print("CPU time of a passing check in float64. A ratio above 1 is in lrcheck's favour.")
    print_table(torch_rows())
    print_table(jax_rows())


if __name__ == "__main__":
    main()
