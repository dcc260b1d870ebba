"""The cost and gradient of a whole data set, added up over blocks of examples.

A block stays in the processor's cache between the forward product and the backward one, so X is
read from memory once.
"""

from lrcheck.logistic.formulas import Array, Propagation, cross_entropy, penalised

# 8 MB: small enough to stay cached, and large enough for BLAS to share among its threads.
BLOCK_ENTRIES = 2**20
# The rows of Z's size have to stay cached too.
MOST_IN_BLOCK = 2**15
# Sizes are multiples of this. Shorter pieces of X's rows are fetched slowly.
FEWEST_IN_BLOCK = 2**10


def cost_and_gradient(w: Array, b: float, X: Array, Y: Array, l2: float) -> Propagation:
    n, m = X.shape
    size = min(BLOCK_ENTRIES // n, MOST_IN_BLOCK) // FEWEST_IN_BLOCK * FEWEST_IN_BLOCK or m
    total = cross_entropy(w, b, X[:, :size], Y[:, :size], m)
    for i in range(size, m, size):
        cost, dw, db = cross_entropy(w, b, X[:, i : i + size], Y[:, i : i + size], m)
        total = Propagation(total.cost + cost, total.dw + dw, total.db + db)
    return penalised(total, w, l2, m) if l2 else total
