"""Properties of any function, each one line in a test.

Each returns a `Report`, or raises `Mismatch` with a shrunk example, or `Inconclusive`. An
exception of the function's own reaches the caller, with the example as a note.
"""

from lrcheck.properties.general.batches import check_batched
from lrcheck.properties.general.broadcasting import check_elementwise
from lrcheck.properties.general.convexity import check_convex
from lrcheck.properties.general.derivatives import check_gradients
from lrcheck.properties.general.shapes import check_shapes

__all__ = ["check_batched", "check_convex", "check_elementwise", "check_gradients", "check_shapes"]
