"""Each checker, on its default settings, as a function of `(f, grad, x)` that gives a verdict.

Every one sees the same numpy function and the same claimed gradient. Those that only return
numbers get the threshold that their documentation or common use suggests.
"""

import warnings

import numpy as np

import lrcheck


def report_of(f, grad, x, seed=0):
    try:
        return lrcheck.check_gradient(f, grad, x, seed=seed)
    except (lrcheck.Mismatch, lrcheck.Inconclusive) as failure:
        return failure.report


def verdict_of(checker, f, grad, x, seed):
    """A peer that raises, for whatever reason, has rejected the gradient."""
    if checker == "lrcheck":
        return report_of(f, grad, x, seed).verdict
    with warnings.catch_warnings(action="ignore"), np.errstate(all="ignore"):
        try:
            return "match" if PEERS[checker](f, grad, x, seed) else "mismatch"
        except (AssertionError, ArithmeticError, RuntimeError, ValueError):
            return "mismatch"


def _torch(fast_mode):
    def check(f, grad, x, seed):
        import torch

        class Wrapped(torch.autograd.Function):
            @staticmethod
            def forward(ctx, t):
                ctx.save_for_backward(t)
                return torch.tensor(f(t.detach().numpy()), dtype=t.dtype)

            @staticmethod
            def backward(ctx, v):
                return v * torch.tensor(grad(ctx.saved_tensors[0].detach().numpy()))

        torch.manual_seed(seed)
        inputs = torch.tensor(x, requires_grad=True)
        return torch.autograd.gradcheck(Wrapped.apply, inputs, fast_mode=fast_mode)

    return check


def _jax(f, grad, x, seed):
    import jax
    import jax.test_util

    def value(u):
        return np.asarray(f(np.asarray(u)), x.dtype)

    def vjp(u):
        return value(u), lambda v: ((v * grad(np.asarray(u))).astype(x.dtype),)

    with jax.enable_x64():
        jax.test_util.check_vjp(value, vjp, (x,))
    return True


def _autograd(f, grad, x, seed):
    from autograd import extend, test_util

    wrapped = extend.primitive(lambda u: f(u))
    extend.defvjp(wrapped, lambda _, u: lambda v: (v * grad(u)).astype(x.dtype))
    np.random.seed(seed)
    test_util.check_grads(wrapped, modes=["rev"], order=1)(x)
    return True


def _scipy(f, grad, x, seed):
    from scipy import optimize

    return optimize.check_grad(f, grad, x) <= 1e-5 * np.linalg.norm(grad(x))


def _numdifftools(f, grad, x, seed):
    import numdifftools

    return np.allclose(numdifftools.Gradient(f)(x), grad(x))


def _course(f, grad, x, seed):
    steps = (1e-7 * np.eye(1, x.size, i, x.dtype)[0] for i in range(x.size))
    measured, claimed = np.array([(f(x + s) - f(x - s)) / 2e-7 for s in steps]), grad(x)
    sizes = np.linalg.norm(measured) + np.linalg.norm(claimed)
    return np.linalg.norm(measured - claimed) <= 2e-7 * sizes


PEERS = {
    "torch gradcheck": _torch(fast_mode=False),
    "torch fast mode": _torch(fast_mode=True),
    "jax check_vjp": _jax,
    "autograd check_grads": _autograd,
    "scipy check_grad": _scipy,
    "numdifftools": _numdifftools,
    "the course's recipe": _course,
}
