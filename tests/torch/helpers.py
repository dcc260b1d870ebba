"""Custom Functions with planted faults. Importing this skips a test file when torch is absent."""

import pytest

import lrcheck
from lrcheck import Mismatch

torch = pytest.importorskip("torch")
nn = torch.nn
gradcheck, gradgradcheck = lrcheck.torch.gradcheck, lrcheck.torch.gradgradcheck

# Forward mode imports torch's decompositions, which use its deprecated torch.jit.script.
SCRIPTING = pytest.mark.filterwarnings("ignore:.*torch.jit.script.*:DeprecationWarning")


def variable(*shape, dtype=torch.float64):
    return torch.randn(shape, dtype=dtype, requires_grad=True)


def custom(forward, backward, jvp=None):
    """A one-argument Function; `backward` and `jvp` take the input and the incoming vector."""

    class Custom(torch.autograd.Function):
        @staticmethod
        def forward(ctx, x):
            ctx.save_for_backward(x)
            ctx.save_for_forward(x)
            return forward(x)

        @staticmethod
        def backward(ctx, grad):
            return backward(*ctx.saved_tensors, grad)

        @staticmethod
        def jvp(ctx, tangent):
            return jvp(*ctx.saved_tensors, tangent)

    return Custom.apply


def skew(factor):
    return custom(torch.clone, lambda x, grad: factor * grad, lambda x, tangent: tangent.clone())


def wrong_paths(*args, check=gradcheck, **options):
    with pytest.raises(Mismatch) as caught:
        check(*args, **options)
    return [entry.path.rpartition(" / d ")[2] for entry in caught.value.report.worst]
