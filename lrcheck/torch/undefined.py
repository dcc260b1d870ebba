"""An output that the loss does not use has the gradient None, which must act as zeros do."""

# mypy: allow-untyped-calls
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from lrcheck.gradients import Report, Verdict
from lrcheck.torch.functions import Tensors, noise_like, pull_back

__tracebackhide__ = True

_SAME_GRADIENT = 1 / 3  # Two formulas for one gradient agree to this share of their digits.


class _Undefined(torch.autograd.Function):
    """The identity, whose backward pass hands on None."""

    @staticmethod
    def forward(ctx: Any, y: Tensor) -> Tensor:
        return y.clone()

    @staticmethod
    def backward(ctx: Any, *_: Tensor) -> None:
        return None


def check_undefined(outputs: Tensors, variables: Sequence[Tensor]) -> Report:
    """Try None for every output, for each alone, and for all but each."""
    outputs = {name: y for name, y in outputs.items() if y.requires_grad}
    everything = tuple(outputs)
    choices = [everything, *((name,) for name in outputs)]
    choices += [tuple(name for name in outputs if name != kept) for kept in outputs]
    for unused in filter(None, dict.fromkeys(choices)):
        try:
            agrees = _acts_as_zeros(unused, outputs, variables)
            fault = None if agrees else "gives another result than for zeros"
        except Exception as error:
            fault = f"raises {error!r}"
        if fault:
            summary = f"backward {fault} when the gradient of {' and '.join(unused)} is None."
            return Report(Verdict.MISMATCH, summary)
    return Report(Verdict.MATCH, "None acts as zeros.", resolution=0.0)


def _acts_as_zeros(unused: Sequence[str], outputs: Tensors, variables: Sequence[Tensor]) -> bool:
    cut = [_Undefined.apply(y) if name in unused else y for name, y in outputs.items()]
    if len(unused) == len(outputs):
        return not _largest(pull_back(cut, variables, [torch.zeros_like(y) for y in cut]))
    noise = noise_like(outputs)
    zeroed = [0 * v if name in unused else v for name, v in zip(outputs, noise, strict=True)]
    got, due = pull_back(cut, variables, noise), pull_back(outputs.values(), variables, zeroed)
    gap = _largest([a - b for a, b in zip(got, due, strict=True)])
    eps = max(torch.finfo(tensor.dtype).eps for tensor in (*cut, *variables))
    slack: float = eps**_SAME_GRADIENT
    return not gap or gap <= slack * _largest(pull_back(outputs.values(), variables, noise))


def _largest(tensors: Sequence[Tensor]) -> float:
    """NaN is passed over: zeros give it where they meet an infinite slope, and None does not."""
    return max((float(t.abs().nan_to_num().max()) for t in tensors if t.numel()), default=0.0)
