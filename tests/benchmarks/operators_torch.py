"""Cases from PyTorch's operator database."""

from functools import partial

import numpy as np
import torch
from torch.testing._internal.common_methods_invocations import op_db
from torch.utils._pytree import tree_flatten, tree_leaves, tree_unflatten

import lrcheck
from tests.benchmarks.operators_scoring import OFF, VANISHING, Case

CASTS = {"bfloat16", "cdouble", "cfloat", "chalf", "double", "float", "half", "to"}
RANDOM = ("dropout", "fractional_max_pool", "lowrank", "normal.", "rrelu", "bernoulli")
# torch's checker builds the whole Jacobian, which takes minutes for the largest samples.
MOST_ENTRIES = 2_000

CHECKERS = {
    "lrcheck": lambda func, inputs: lrcheck.torch.gradcheck(func, inputs),
    "torch": torch.autograd.gradcheck,
    "torch, fast mode": partial(torch.autograd.gradcheck, fast_mode=True),
}


class Skew(torch.autograd.Function):
    """The identity, with a backward pass that is 1% off."""

    @staticmethod
    def forward(ctx, x):
        return x.clone()

    @staticmethod
    def backward(ctx, grad):
        return OFF * grad


def cases(dtype, samples):
    """At most `samples` cases of each differentiable operator, spread evenly over its own."""
    dtype = getattr(torch, dtype)
    for op in op_db:
        if not _wanted(op, dtype):
            continue
        torch.manual_seed(0)
        found = list(op.sample_inputs("cpu", dtype, requires_grad=True))
        for index in np.linspace(0, len(found) - 1, min(samples, len(found))).astype(int):
            func, inputs = _as_function(op, found[index])
            if _usable(func, inputs):
                yield Case(
                    f"{op.full_name}[{index}]",
                    right=(func, inputs),
                    wrong=(_skewed(func), inputs) if _slopes(op, found[index]) else None,
                    disputed=_disputed(op),
                )


def _wanted(op, dtype):
    random = any(word in f"{op.full_name}." for word in RANDOM)
    differentiable = op.supports_autograd and dtype in op.supported_backward_dtypes("cpu")
    return differentiable and not random and op.name not in CASTS


def _disputed(op):
    """Whether PyTorch's own tests skip its checker on this operator, or expect it to fail."""
    return any(
        getattr(mark, "test_name", "") in (None, "test_fn_grad")
        and mark.is_active("TestBwdGradients", "test_fn_grad", "cpu", torch.float64, {})
        for mark in op.decorators
    )


def _as_function(op, sample):
    """The operator as a function of the tensors that require a gradient, and those tensors."""
    leaves, structure = tree_flatten((sample.input, sample.args, sample.kwargs))
    places = [i for i, leaf in enumerate(leaves) if getattr(leaf, "requires_grad", False)]

    def func(*inputs):
        given = dict(enumerate(leaves)) | dict(zip(places, inputs, strict=True))
        first, args, kwargs = tree_unflatten(given.values(), structure)
        result = sample.output_process_fn_grad(op.gradcheck_wrapper(op.op, first, *args, **kwargs))
        return tuple(leaf for leaf in tree_leaves(result) if torch.is_tensor(leaf))

    return func, tuple(leaves[i] for i in places)


def _usable(func, inputs):
    """Whether there is something to check, all of it dense, and little enough for torch."""
    outputs = [output for output in func(*inputs) if output.requires_grad]
    sizes = [sum(tensor.numel() for tensor in side) for side in (inputs, outputs)]
    dense = all(tensor.layout == torch.strided for tensor in (*inputs, *outputs))
    return dense and outputs and max(sizes) <= MOST_ENTRIES


def _skewed(func):
    return lambda *inputs: tuple(Skew.apply(y) if y.requires_grad else y for y in func(*inputs))


def _slopes(op, sample):
    """Whether the gradient is other than zero. Double precision decides when it is small."""
    own = _steepest(op, sample)
    return own > 1e-3 or (own > 0 and _steepest(op, sample.transform(_widened)) > VANISHING)


def _steepest(op, sample):
    func, inputs = _as_function(op, sample)
    outputs = [output for output in func(*inputs) if output.requires_grad]
    cotangents = [torch.randn_like(output) for output in outputs]
    gradients = torch.autograd.grad(outputs, inputs, cotangents, materialize_grads=True)
    return max((g.abs().nan_to_num().max() for g in gradients if g.numel()), default=0)


def _widened(value):
    """A single-precision tensor or dtype in double precision; anything else as it is."""
    wider = {torch.float32: torch.float64, torch.complex64: torch.complex128}
    if not torch.is_tensor(value):
        return wider.get(value, value)
    wide = value.detach().to(wider.get(value.dtype, value.dtype))
    return wide.requires_grad_(value.requires_grad)
