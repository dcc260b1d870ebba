"""Between the user's nested arrays and the flat float64 vectors that the numerics see."""

import copy
import dataclasses
import math
from bisect import bisect_right
from collections.abc import Iterable
from numbers import Number
from typing import Any, NamedTuple

import numpy as np
import optree
from numpy.typing import NDArray

Vector = NDArray[np.float64]
Indices = NDArray[np.intp]

DOUBLE_EPS = 2.0**-52
_HALF_EPS = 2.0**-10
_BFLOAT16_BITS = 8
_CHECKED_READS = 3  # x, and then the first gradient: later trees come from the same code.
_NAMESPACE = "lrcheck"


def norm(vector: Vector) -> float:
    """The Euclidean norm, also where the squares would overflow or underflow."""
    plain = math.sqrt(vector.dot(vector))
    if 1e-140 < plain < math.inf or not vector.any():
        return plain
    largest = float(np.abs(vector).max())
    return largest * float(np.linalg.norm(vector / largest))


def rms(vector: Vector) -> float:
    return norm(vector) / math.sqrt(vector.size)


def smallest(eps: float) -> float:
    """Where numbers of this precision underflow, or may be flushed to zero."""
    return 1e-307 if eps <= DOUBLE_EPS else 6e-8 if eps == _HALF_EPS else 1e-38


class BFloat16:
    """Marks a float32 array whose values are bfloat16, a type that numpy lacks."""

    def __init__(self, values: NDArray[np.float32]) -> None:
        self.values = values


class Name(str):
    """A dictionary key that a path shows bare: `weight[0]`, not `['weight'][0]`."""


class Leaf(NamedTuple):
    """One array of a tree, and its place in the flat vector, where a complex number takes two."""

    keys: tuple[Any, ...]
    span: slice
    shape: tuple[int, ...]
    dtype: np.dtype[Any]
    eps: float
    is_number: bool

    @property
    def path(self) -> str:
        return "".join(key if isinstance(key, Name) else f"[{key!r}]" for key in self.keys)

    @property
    def entries(self) -> Indices:
        return np.arange(self.span.start, self.span.stop)

    def build(self, vector: Vector) -> Any:
        values = vector[self.span].copy()
        pairs = values.view(np.complex128) if self.dtype.kind == "c" else values
        array = pairs.astype(self.dtype, copy=False).reshape(self.shape)
        return array.item() if self.is_number else array

    def round(self, values: Vector) -> Vector:
        if self.eps == 2.0 ** (1 - _BFLOAT16_BITS):
            fraction, exponent = np.frexp(values)
            values = np.ldexp(np.rint(fraction * 2**_BFLOAT16_BITS), exponent - _BFLOAT16_BITS)
            return values.astype(np.float32).astype(np.float64)
        return values.astype(np.finfo(self.dtype).dtype).astype(np.float64)


class Layout:
    """The structure, shapes and precisions of one tree, called `name` in messages."""

    def __init__(self, tree: Any, name: str) -> None:
        self.name = name
        self.leaves: list[Leaf] = []
        self.size = self._reads = 0
        paths, values, self._structure = _flatten(tree)
        for keys, value in zip(paths, values, strict=True):
            array, eps = as_array(value, name)
            start, self.size = self.size, self.size + array.size * (1 + (array.dtype.kind == "c"))
            is_number = isinstance(value, int | float | complex)
            span = slice(start, self.size)
            self.leaves.append(Leaf(keys, span, array.shape, array.dtype, eps, is_number))
        self._held: tuple[Indices, Vector] | None = None
        self._coarse = [leaf for leaf in self.leaves if leaf.eps > DOUBLE_EPS]
        self.eps = max((leaf.eps for leaf in self._coarse), default=DOUBLE_EPS)

    def flatten(self, tree: Any, name: str) -> Vector:
        """The numbers of a tree that must have this layout, in a new vector."""
        return self.read(tree, name)[0]

    def read(self, tree: Any, name: str) -> tuple[Vector, list[float]]:
        """As `flatten`, with the precision of each leaf: the tree's or ours, if that is coarser."""
        __tracebackhide__ = True
        vector, precisions = np.empty(self.size), []
        for leaf in self.leaves:
            array, eps = as_array(self.pick(tree, leaf, name), name)
            if array.shape != leaf.shape and (leaf.shape or array.size != 1):
                raise ValueError(
                    f"{name}{leaf.path} has shape {array.shape}, "
                    f"but {self.label(leaf)} has shape {leaf.shape}"
                )
            if leaf.dtype.kind == "c":
                array = array.astype(np.complex128).ravel().view(np.float64)
            elif array.dtype.kind == "c":
                raise TypeError(f"{name}{leaf.path} is complex, but {self.name}{leaf.path} is real")
            vector[leaf.span] = array.ravel()
            precisions.append(max(eps, leaf.eps))
        if self._reads < _CHECKED_READS and not self._structure.is_leaf():
            self._reads += 1
            if Layout(tree, name).count() != self.count():
                raise ValueError(f"{name} has parts that {self.name} lacks")
        return self.release(vector), precisions

    def build(self, vector: Vector) -> Any:
        """A new tree that holds the vector's numbers."""
        if self._held:
            vector = vector.copy()
            vector[self._held[0]] = self._held[1]
        return self._structure.unflatten([leaf.build(vector) for leaf in self.leaves])

    def build_tangent(self, vector: Vector) -> Any:
        """As `build`, for a direction: the entries that are held do not move."""
        vector = self.release(vector.copy())
        return self._structure.unflatten([leaf.build(vector) for leaf in self.leaves])

    def hold_non_finite(self, vector: Vector) -> None:
        """From now on, the vector's NaNs and infinities stay in trees, and are 0 in vectors."""
        entries = np.flatnonzero(~np.isfinite(vector))
        if 0 < entries.size < vector.size:
            self._held = entries, vector[entries]
            self.release(vector)

    def release(self, vector: Vector) -> Vector:
        """Zero, in place, the entries that are held."""
        if self._held:
            vector[self._held[0]] = 0.0
        return vector

    def numbers(self, vector: Vector) -> NDArray[Any]:
        """A vector with its real and imaginary parts joined."""
        parts = [(vector[leaf.span], leaf.dtype.kind == "c") for leaf in self.leaves]
        return np.concatenate(
            [part.view(np.complex128) if pairs else part for part, pairs in parts]
        )

    def parts(self, numbers: NDArray[Any]) -> Vector:
        """The inverse of `numbers`. A real leaf takes the real part."""
        is_complex = [leaf.dtype.kind == "c" for leaf in self.leaves]
        has_both = np.repeat(is_complex, [math.prod(leaf.shape) for leaf in self.leaves])
        pairs = np.stack([numbers.real, numbers.imag], axis=1, dtype=np.float64)
        return pairs[np.stack([np.ones_like(has_both), has_both], axis=1)]

    def holds(self, tree: Any, vector: Vector) -> bool:
        """Whether a tree that was built from the vector is still as it was built."""
        try:
            return self.flatten(tree, self.name).tobytes() == self.release(vector.copy()).tobytes()
        except (TypeError, ValueError):
            return False

    def round(self, vector: Vector) -> Vector:
        """Round a vector, in place, to the numbers that the leaves can hold."""
        for leaf in self._coarse:
            vector[leaf.span] = leaf.round(vector[leaf.span])
        return vector

    def spread(self, per_leaf: list[float]) -> Vector:
        """A vector that repeats each leaf's number over that leaf's entries."""
        return np.repeat(per_leaf, [leaf.span.stop - leaf.span.start for leaf in self.leaves])

    def count(self) -> int:
        """How many numbers the tree holds, real or complex."""
        return sum(math.prod(leaf.shape) for leaf in self.leaves)

    def leaf_of(self, entry: int) -> Leaf:
        return self.leaves[bisect_right(self.leaves, entry, key=lambda leaf: leaf.span.stop)]

    def path_of(self, entry: int) -> str:
        """An entry of the flat vector as its user would index it: `['W1'][3, 2]`."""
        leaf = self.leaf_of(entry)
        offset, part = entry - leaf.span.start, ""
        if leaf.dtype.kind == "c":
            offset, part = offset // 2, (".real", ".imag")[offset % 2]
        index = [int(i) for i in np.unravel_index(offset, leaf.shape)]
        return f"{leaf.path}{index or ''}{part}"

    def label(self, part: int | Leaf) -> str:
        """The path of an entry or a leaf, after the tree's name unless it starts with its own."""
        path = part.path if isinstance(part, Leaf) else self.path_of(part)
        return f"{self.name}{path}" if path[:1] in "[." else path

    def pick(self, tree: Any, leaf: Leaf, name: str) -> Any:
        """The leaf's counterpart. A list may stand for a tuple, and a dict for a dataclass."""
        __tracebackhide__ = True
        try:
            for key in leaf.keys:
                tree = getattr(tree, key[1:]) if _is_dataclass(tree) else tree[_key(tree, key)]
        except (LookupError, TypeError, AttributeError):
            raise ValueError(
                f"{name} has no {leaf.path}: it must have the structure of {self.name}"
            ) from None
        return tree


def _key(tree: Any, key: Any) -> Any:
    return key[1:] if isinstance(key, Name) and key not in tree else key


def as_array(value: Any, name: str) -> tuple[NDArray[Any], float]:
    """A leaf as an array of floats, and the spacing of its type's numbers near 1."""
    __tracebackhide__ = True
    array = np.asarray(value.values if isinstance(value, BFloat16) else value)
    if array.dtype == np.float64:
        return array, DOUBLE_EPS
    if isinstance(value, BFloat16) or array.dtype.name == "bfloat16":
        return array, 2.0 ** (1 - _BFLOAT16_BITS)
    if array.dtype.kind in "biu":
        return array.astype(np.float64), DOUBLE_EPS
    if array.dtype.kind not in "fc":
        raise TypeError(f"{name} must hold numbers or arrays of them, not {type(value).__name__}")
    return array, max(float(np.finfo(array.dtype).eps), DOUBLE_EPS)


def _flatten(tree: Any) -> tuple[list[tuple[Any, ...]], list[Any], optree.PyTreeSpec]:
    return optree.tree_flatten_with_path(tree, _is_leaf, namespace=_NAMESPACE)


def _is_leaf(node: Any) -> bool:
    """A list of numbers is one array. optree is taught each dataclass here, as it meets it."""
    if _is_dataclass(node) and not optree.register_pytree_node.get(
        type(node), namespace=_NAMESPACE
    ):
        optree.register_pytree_node(type(node), _open_fields, _close_fields, namespace=_NAMESPACE)
    return _list_shape(node) not in (None, ())


def _list_shape(node: Any) -> tuple[int, ...] | None:
    """The shape of a number, or of rectangular lists of numbers."""
    if not isinstance(node, list):
        return () if isinstance(node, Number) else None
    shapes = {_list_shape(item) for item in node}
    shape = shapes.pop() if len(shapes) == 1 else None
    return None if shape is None else (len(node), *shape)


def _is_dataclass(node: Any) -> bool:
    return hasattr(type(node), "__dataclass_fields__")


def _open_fields(record: Any) -> tuple[list[Any], Any, list[Name]]:
    names = [field.name for field in dataclasses.fields(record)]
    return [getattr(record, name) for name in names], record, [Name(f".{name}") for name in names]


def _close_fields(template: Any, values: Iterable[Any]) -> Any:
    record = copy.copy(template)  # Not the constructor, which may check or convert its arguments.
    for field, value in zip(dataclasses.fields(record), values, strict=True):
        object.__setattr__(record, field.name, value)
    return record
