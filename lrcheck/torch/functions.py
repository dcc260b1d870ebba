"""The user's function, or its backward pass, as a map from named tensors to named tensors."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor

__tracebackhide__ = True

Tensors = dict[str, Tensor]


class Function(NamedTuple):
    """`call` takes the variables, or tensors to stand in for them, in order.

    `padding` names the rows of embeddings that get no gradient, by design.
    """

    call: Callable[[Sequence[Tensor]], Tensors]
    variables: Tensors
    notes: tuple[str, ...] = ()
    padding: tuple[tuple[str, int], ...] = ()


def backward_of(function: Function, cotangents: Tensors) -> Function:
    """The backward pass, as a function of the variables and of the outputs' gradients.

    Unlike torch, this keeps a gradient that has lost its graph: that is a bug to catch.
    """
    count = len(function.variables)
    free = {name: v for name, v in cotangents.items() if v.requires_grad}

    def call(tensors: Sequence[Tensor]) -> Tensors:
        given = cotangents | dict(zip(free, tensors[count:], strict=True))
        outputs = function.call(tensors[:count]).values()
        gradients = pull_back(outputs, tensors[:count], given.values(), create_graph=True)
        return {f"grad({name})": g for name, g in zip(function.variables, gradients, strict=True)}

    return function._replace(call=call, variables=function.variables | free)


def pull_back(
    outputs: Iterable[Tensor],
    tensors: Sequence[Tensor],
    cotangents: Iterable[Tensor],
    **options: Any,
) -> list[Tensor]:
    """Run the backward pass, with dense zeros for a gradient that it does not give."""
    live = [(y, v) for y, v in zip(outputs, cotangents, strict=True) if y.requires_grad]
    gradients: Sequence[Tensor | None] = [None] * len(tensors)
    if live:
        ys, vs = zip(*live, strict=True)
        gradients = torch.autograd.grad(
            ys, tensors, vs, retain_graph=True, allow_unused=True, **options
        )
    batch = next(iter(cotangents)).shape[:1] if options.get("is_grads_batched") else ()
    pairs = zip(tensors, gradients, strict=True)
    return [x.new_zeros((*batch, *x.shape)) if g is None else dense(g) for x, g in pairs]


def noise_like(outputs: Tensors, seed: int = 0) -> list[Tensor]:
    """A seeded gradient for each output."""
    generator = torch.Generator().manual_seed(seed)
    noise = []
    for y in outputs.values():
        dtype = torch.promote_types(y.dtype, torch.float32)
        v = torch.randn(y.shape, dtype=dtype, device="cpu", generator=generator)
        noise.append(v.to(y.device, y.dtype))
    return noise


def strided(tensor: Tensor) -> Tensor:
    """The same numbers with gaps between them, and the last axis outermost."""
    axes = list(reversed(range(tensor.ndim)))
    return torch.stack([tensor.permute(axes)] * 2, -1)[..., 0].permute(axes)


def as_tuple(value: Any) -> tuple[Any, ...]:
    return tuple(value) if isinstance(value, tuple | list) else (value,)


def dense(tensor: Tensor) -> Tensor:
    return tensor if tensor.layout == torch.strided else tensor.to_dense()
