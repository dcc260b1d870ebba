"""Cases from jax.numpy, jax.scipy and jax.nn."""

import jax
import jax.numpy as jnp
import numpy as np
from jax import nn
from jax.scipy import linalg, ndimage, signal, special, stats
from jax.test_util import check_grads

import lrcheck
from tests.benchmarks.operators_scoring import OFF, Case

CHECKERS = {
    "lrcheck": lambda f, args: lrcheck.jax.check_grads(f, args, order=1),
    "jax": lambda f, args: check_grads(f, args, order=1),
}

# How an argument is drawn, by the letter that stands for it below.
DRAWS = {
    "r": lambda rng: 2 * rng.normal(size=(4, 4)),  # real
    "v": lambda rng: rng.normal(size=6),  # a vector
    "p": lambda rng: np.exp(rng.normal(size=(4, 4))),  # positive
    "u": lambda rng: rng.uniform(0.01, 0.99, size=(4, 4)),  # in the unit interval
    "g": lambda rng: 1 + np.exp(rng.normal(size=(4, 4))),  # greater than 1
    "s": lambda rng: np.cov(rng.normal(size=(4, 12))),  # symmetric positive definite
    "c": lambda rng: rng.normal(size=(4, 4)) + 1j * rng.normal(size=(4, 4)),  # complex
}


def _of(module, names):
    prefix = module.__name__.rpartition(".")[2]
    return {f"{prefix}.{name}": getattr(module, name) for name in names.split()}


FUNCTIONS = {
    "r": _of(jnp, "abs arcsinh arctan cbrt cos cosh cumprod cumsum diff exp exp2 expm1 i0 max")
    | _of(jnp, "mean median prod ptp reciprocal sin sinc sinh sort square std tan tanh trace var")
    | _of(jnp, "corrcoef cov")
    | _of(jnp.linalg, "det inv norm pinv qr svd")
    | _of(jnp.fft, "fft2 rfft")
    | _of(nn, "celu elu gelu glu hard_swish log_sigmoid log_softmax mish relu selu silu softmax")
    | _of(nn, "softplus standardize")
    | _of(special, "erf erfc expit i0e i1 i1e log_ndtr logsumexp ndtr")
    | _of(linalg, "expm lu polar"),
    "p": _of(jnp, "log log10 log1p log2 sqrt")
    | _of(special, "digamma entr gamma gammaln spence")
    | _of(stats.expon, "logpdf"),
    "u": _of(jnp, "arccos arcsin arctanh") | _of(special, "erfinv logit ndtri"),
    "g": _of(jnp, "arccosh") | {"special.zeta": lambda q: special.zeta(3.0, q)},
    "s": _of(jnp.linalg, "cholesky eigh eigvalsh") | {"linalg.slogdet": jnp.linalg.slogdet},
    "c": {f"{name}, complex": f for name, f in _of(jnp, "abs angle conj exp log sqrt").items()}
    | {"fft.ifft": jnp.fft.ifft, "linalg.inv, complex": jnp.linalg.inv},
    "rr": _of(jnp, "arctan2 divide hypot kron logaddexp matmul maximum")
    | _of(jnp.linalg, "solve")
    | _of(signal, "convolve2d")
    | _of(linalg, "solve_triangular")
    | {"ndimage.map_coordinates": lambda a, at: ndimage.map_coordinates(a, at[:2] + 1.5, 1)},
    "vv": _of(jnp, "convolve outer polyval"),
    "pr": _of(jnp, "power"),
    "pp": _of(special, "betaln gammainc gammaincc kl_div rel_entr xlog1py xlogy")
    | _of(stats.gamma, "logpdf")
    | _of(stats.chi2, "logpdf"),
    "rp": _of(stats.t, "logpdf"),
    "rrp": _of(stats.norm, "cdf logcdf logpdf logsf")
    | _of(stats.cauchy, "cdf logpdf")
    | _of(stats.laplace, "logpdf")
    | _of(stats.logistic, "logpdf"),
    "upp": _of(stats.beta, "logpdf"),
    "rrs": _of(stats.multivariate_normal, "logpdf"),
}


@jax.custom_jvp
def skew(x):
    """The identity, with derivatives that are 1% off in both modes."""
    return x


skew.defjvp(lambda primals, tangents: (primals[0], OFF * tangents[0]))


def cases(dtype, samples):
    """`samples` random points for each function, jitted."""
    jax.config.update("jax_enable_x64", dtype == "float64")
    for letters, functions in FUNCTIONS.items():
        for name, f in functions.items():
            right, wrong = jax.jit(f), _skewed(jax.jit(f))
            for seed in range(samples):
                rng = np.random.default_rng([seed, *name.encode()])
                args = tuple(jnp.asarray(DRAWS[letter](rng)) for letter in letters)
                yield Case(f"{name}[{seed}]", (right, args), (wrong, args))


def _skewed(f):
    return lambda *args: jax.tree.map(skew, f(*args))
