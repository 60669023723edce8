"""Arrays to test with, and how to compare results."""

import ml_dtypes
import numpy as np

BF16 = np.dtype(ml_dtypes.bfloat16)
F16, F32, I32, I64, BOOL = map(np.dtype, ("float16", "float32", "int32", "int64", "bool"))
FLOATS = (F32, F16, BF16)
NUMBERS = (*FLOATS, I32, I64)
I8, I16, U8, U16, U32 = map(np.dtype, ("int8", "int16", "uint8", "uint16", "uint32"))
INTEGERS = (I8, I16, I32, I64, U8, U16, U32)

_TOLERANCES = {F32: 2e-5, F16: 4e-3, BF16: 3e-2}


def is_float(dtype):
    return np.dtype(dtype).kind not in "biu"


def random(shape, dtype=F32, seed=0):
    """Normal floats, small integers, or booleans."""
    numbers = np.random.default_rng([seed, *shape]).standard_normal(shape)
    if dtype == BOOL:
        return np.asarray(numbers > 0)
    return np.asarray(numbers if is_float(dtype) else (5 * numbers).astype(I64)).astype(dtype)


def edges(dtype):
    """The values of a type at which ops are most often wrong."""
    if dtype == BOOL:
        return np.array([False, True])
    if is_float(dtype):
        halves = [0.5, -0.5, 1.5, 2.5, -2.5]
        return np.array([np.nan, np.inf, -np.inf, 0.0, -0.0, 1, -1, 2, -3, 0.3, 7.25, *halves], dtype)
    limits = np.iinfo(dtype)
    values = [limits.min, limits.min + 1, limits.max, limits.max - 1, limits.max // 2 + 1, 0, 1, 2, 3, 7, 100]
    return np.array(values + ([-1, -2, -7] if limits.min else []), dtype)


def edge_pairs(dtype):
    """Two matrices that hold every pair of edge values."""
    return [np.ascontiguousarray(grid) for grid in np.meshgrid(edges(dtype), edges(dtype), indexing="ij")]


def difference(actual, expected, tolerance=None, signed_zeros=False):
    """Says how two arrays differ, or gives None. NaN equals NaN."""
    actual, expected = np.asarray(actual), np.asarray(expected)
    if (actual.dtype, actual.shape) != (expected.dtype, expected.shape):
        return f"expected {expected.dtype}{list(expected.shape)}, got {actual.dtype}{list(actual.shape)}"
    if is_float(expected.dtype):
        tolerance = _TOLERANCES.get(expected.dtype, 0) if tolerance is None else tolerance
        actual, expected = actual.astype(np.float64), expected.astype(np.float64)
        same = np.isclose(actual, expected, rtol=tolerance, atol=tolerance, equal_nan=True)
        if signed_zeros:
            same &= (actual != 0) | (expected != 0) | (np.signbit(actual) == np.signbit(expected))
    else:
        same = actual == expected
    wrong = [tuple(index.tolist()) for index in np.argwhere(~np.asarray(same))]
    shown = ", ".join(f"{list(at)}: {actual[at]} for {expected[at]}" for at in wrong[:12])
    return f"{len(wrong)} of {expected.size} differ: {shown}" if wrong else None


def with_edges(shape, dtype=F32, seed=0):
    """`random`, with edge values in about one place in five."""
    generator = np.random.default_rng(seed)
    special = generator.choice(edges(dtype), shape)
    return np.where(generator.random(shape) < 0.2, special, random(shape, dtype, seed))
