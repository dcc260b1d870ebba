"""The vectorised reference model of logistic regression.

There are m examples with n features. X is (n, m), one example a column; Y is (1, m), of 0 and 1;
w is (n, 1); b is a scalar. No rank-1 array goes in or comes out, and no argument is changed.
The formulas are in `formulas.py`: start there.
"""

from lrcheck.logistic.descent import Descent, descend
from lrcheck.logistic.existence import Collinear, Separable
from lrcheck.logistic.fitting import fit
from lrcheck.logistic.formulas import Parameters, Propagation
from lrcheck.logistic.model import (
    hessian,
    log_likelihood,
    predict,
    probabilities,
    propagate,
    sigmoid,
    softmax,
)
from lrcheck.logistic.preprocessing import (
    flatten_images,
    initialise,
    normalise_rows,
    scale_pixels,
    standardise,
)
from lrcheck.logistic.theta import from_theta, propagate_theta, to_theta, with_ones

__all__ = [
    "Collinear",
    "Descent",
    "Parameters",
    "Propagation",
    "Separable",
    "descend",
    "fit",
    "flatten_images",
    "from_theta",
    "hessian",
    "initialise",
    "log_likelihood",
    "normalise_rows",
    "predict",
    "probabilities",
    "propagate",
    "propagate_theta",
    "scale_pixels",
    "sigmoid",
    "softmax",
    "standardise",
    "to_theta",
    "with_ones",
]
