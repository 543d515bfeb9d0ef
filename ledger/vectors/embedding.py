"""Calls the embedder, and checks what comes back."""

import math
from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import NDArray

from ..errors import InvalidInputError

Floats = NDArray[np.float32]
MAX_DIMENSIONS = 16_384
_TEXTS_PER_CALL = 256


def unit_vectors(embedder: Callable[[list[str]], object], texts: Sequence[str]) -> list[bytes]:
    """One vector of length 1 for each text, as little-endian 32-bit floats."""
    vectors: list[bytes] = []
    for start in range(0, len(texts), _TEXTS_PER_CALL):
        part = texts[start : start + _TEXTS_PER_CALL]
        vectors += [row.tobytes() for row in _normalised(embedder(list(part)), len(part))]
    if len(set(map(len, vectors))) > 1:
        raise _bad("vectors of different dimensions")
    return vectors


def floats(vector: bytes) -> Floats:
    return np.frombuffer(vector, "<f4")


def similarity(one: bytes, other: bytes) -> float:
    return float(floats(one) @ floats(other))


def _normalised(result: object, count: int) -> Floats:
    try:
        matrix = np.asarray(result)
    except (TypeError, ValueError, RuntimeError):
        matrix = None
    if matrix is None or matrix.ndim != 2 or matrix.dtype.kind not in "fiu":
        raise _bad("something other than a list of number lists of one length")
    if len(matrix) != count:
        raise _bad(f"{len(matrix)} vectors for {count} texts")
    if not 0 < matrix.shape[1] <= MAX_DIMENSIONS:
        raise _bad(f"{matrix.shape[1]} dimensions, where 1 to {MAX_DIMENSIONS:,} are possible")
    wide = matrix.astype(np.float64)
    if matrix.dtype.itemsize > 4:
        # Scaled first, so that squaring neither overflows nor underflows.
        wide /= _usable(np.maximum.reduce(np.abs(wide), axis=1))
    wide /= _usable(np.sqrt(np.add.reduce(wide * wide, axis=1)))
    unit: Floats = wide.astype("<f4")
    return unit


def _usable(sizes: NDArray[np.float64]) -> NDArray[np.float64]:
    """Each vector's size, as a column to divide by."""
    for size in sizes.tolist():
        if not math.isfinite(size):
            raise _bad("NaN or infinity")
        if not size:
            raise _bad("a vector of zeros, which has no direction")
    return sizes[:, None]


def _bad(what: str) -> InvalidInputError:
    return InvalidInputError(
        f"The embedder returned {what}, so this call changed nothing. "
        "It must return one finite, non-zero vector for each text.",
        code="bad_embedding",
    )
