"""Gradients and tangents that a mode must treat like any other: repeated, strided or undefined.

These checks take no finite difference. Each compares the mode with itself on an ordinary input.
"""

# mypy: allow-untyped-calls
from collections.abc import Callable, Iterator, Sequence
from functools import cache, partial
from typing import Any

import torch
from torch import Tensor

from lrcheck.gradients import Report, Verdict
from lrcheck.gradients.checks import OutOfCalls
from lrcheck.torch.functions import Tensors, noise_like, pull_back, strided

__tracebackhide__ = True

Results = Callable[[], Sequence[Tensor]]
Case = tuple[str, Results, Results]
"""When it arises, what the mode gives then, and what it ought to give."""

_SAME = 1 / 3  # Two orders of summation agree to this share of their digits...
_ROUNDINGS = 100  # ...unless the result is all rounding: then to this many times its scatter...
_RESCALED = (0.53, 0.61, 0.67, 0.71, 0.79, 0.83, 0.89, 0.97)  # ...over inputs scaled by these.


class _Undefined(torch.autograd.Function):
    """The identity, whose backward pass hands on None."""

    @staticmethod
    def forward(ctx: Any, y: Tensor) -> Tensor:
        return y.clone()

    @staticmethod
    def backward(ctx: Any, *_: Tensor) -> None:
        return None


def check_backward(outputs: Tensors, variables: Sequence[Tensor], undefined: bool) -> Report:
    """The report on a second backward pass, and on gradients that are strided, expanded or None."""
    outputs = {name: y for name, y in outputs.items() if y.requires_grad}
    noise = noise_like(outputs)

    def pull(cotangents: Sequence[Tensor]) -> list[Tensor]:
        return pull_back(outputs.values(), variables, cotangents)

    def dense() -> list[Tensor]:
        return pull([v.clone() for v in noise])

    usual = [g.clone() for g in dense()]
    again: Case = "it runs a second time", dense, lambda: usual
    cases = [again]
    if any(v.numel() > 1 for v in noise):  # The first of these is a second run too.
        ones = [v.new_ones(()).expand(v.shape) for v in noise]
        gaps, full = partial(pull, [*map(strided, noise)]), [*map(torch.ones_like, noise)]
        cases = [
            ("its gradient is not contiguous", gaps, lambda: usual),
            ("its gradient is expanded, as after .sum()", partial(pull, ones), partial(pull, full)),
        ]
    cases += _undefined_gradients(outputs, variables, noise) if undefined else ()
    compare = partial(_compare, "backward", pull, noise, usual)
    report = compare(cases)
    # A buffer that is negated in place is right again on every other run.
    return report or (compare([again, again]) and report)


def check_forward(
    push: Callable[[Sequence[Tensor | None]], Sequence[Tensor]], variables: Tensors
) -> Report:
    """The report on tangents that are zero or undefined, for each variable and for all others."""
    noise = noise_like(variables)
    usual = push(noise)

    def only(kept: Sequence[bool], filler: Callable[[Tensor], Tensor | None]) -> Sequence[Tensor]:
        return push([v if keep else filler(v) for v, keep in zip(noise, kept, strict=True)])

    def in_two_parts(chosen: int) -> list[Tensor]:
        sides = [[(i == chosen) == side for i in range(len(noise))] for side in (True, False)]
        return [a + b for a, b in zip(*(only(kept, lambda _: None) for kept in sides), strict=True)]

    zeros = partial(only, [False] * len(noise), torch.zeros_like)
    cases: list[Case] = [("its tangents are zero", zeros, lambda: [0 * t for t in usual])]
    for i, name in enumerate(variables if len(noise) > 1 else ()):
        when = f"the tangent of {name}, or of every other input, is undefined"
        cases.append((when, partial(in_two_parts, i), lambda: usual))
    return _compare("forward mode", push, noise, usual, cases)


def _undefined_gradients(
    outputs: Tensors, variables: Sequence[Tensor], noise: Sequence[Tensor]
) -> Iterator[Case]:
    """An output that the loss does not use has the gradient None, which must act as zeros do."""

    def with_none(unused: Sequence[str]) -> list[Tensor]:
        cut = [_Undefined.apply(y) if name in unused else y for name, y in outputs.items()]
        return pull_back(cut, variables, [v.clone() for v in noise])

    def with_zeros(unused: Sequence[str]) -> list[Tensor]:
        if len(unused) == len(outputs):
            return [torch.zeros_like(x) for x in variables]
        zeroed = [v * (name not in unused) for name, v in zip(outputs, noise, strict=True)]
        return pull_back(outputs.values(), variables, zeroed)

    choices = [tuple(outputs), *((name,) for name in outputs)]
    choices += [tuple(name for name in outputs if name != kept) for kept in outputs]
    for unused in filter(None, dict.fromkeys(choices)):
        when = f"the gradient of {' and '.join(unused)} is None"
        yield when, partial(with_none, unused), partial(with_zeros, unused)


def _compare(
    mode: str,
    apply: Callable[[Sequence[Tensor]], Sequence[Tensor]],
    inputs: Sequence[Tensor],
    usual: Sequence[Tensor],
    cases: Sequence[Case],
) -> Report:
    """The first case that fails, for a mode that gives `usual` when applied to `inputs`."""
    floats = [x for x in (*inputs, *usual) if x.is_floating_point() or x.is_complex()]
    eps = max(torch.finfo(tensor.dtype).eps for tensor in floats)

    @cache
    def rounding() -> list[float]:
        runs = [[y / s for y in apply([s * v for v in inputs])] for s in _RESCALED]
        scatters = (max(_largest(run[i] - y) for run in runs) for i, y in enumerate(usual))
        return [min(_ROUNDINGS, eps**-0.5) * min(scatter, eps) for scatter in scatters]

    def is_close(i: int, got: Tensor, due: Tensor) -> bool:
        """Where a NaN is due, it came from an infinite slope, which None does not meet."""
        if torch.equal(got, due):
            return True
        gap = (got - due)[due.isfinite()].abs() - eps**_SAME * max(map(_largest, (due, usual[i])))
        return bool((gap <= 0).all() or (gap <= rounding()[i]).all())

    for when, got, due in cases:
        try:
            is_same = all(map(is_close, range(len(usual)), got(), due()))
            fault = None if is_same else "gives another result"
        except (OutOfCalls, OSError, MemoryError):
            raise
        except Exception as error:
            fault = f"raises {error!r}"
        if fault:
            return Report(Verdict.MISMATCH, f"{mode} {fault} when {when}.")
    return Report(Verdict.MATCH, "special inputs act as others do.", resolution=0.0)


def _largest(tensor: Tensor) -> float:
    return float(tensor.detach().abs().nan_to_num(posinf=0).max()) if tensor.numel() else 0.0
