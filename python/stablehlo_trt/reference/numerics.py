"""Floating-point behaviour that several op families share."""

from __future__ import annotations

from typing import Any

import numpy as np

from stablehlo_trt.elements import Array

_NARROW_FLOATS = ("float16", "bfloat16", "float8_e4m3fn")


def is_float(array: Array) -> bool:
    return array.dtype.kind == "f" or array.dtype.type.__name__ in _NARROW_FLOATS


def widen(array: Array) -> Array:
    """Narrow floats as f32, in which TensorRT computes on them and NumPy is fast. Others as they are."""
    return array.astype(np.float32) if array.dtype.type.__name__ in _NARROW_FLOATS else array


def to_integer(floats: Array, dtype: np.dtype[Any]) -> Array:
    """Truncates and saturates to 32 or 64 bits, of which a byte keeps the lowest 8."""
    limits = np.iinfo(np.int64 if dtype.itemsize == 8 else f"{dtype.kind}4")
    exact = floats.astype(np.float64)
    above, below = exact >= limits.max, exact <= limits.min
    truncated = np.where(above | below | np.isnan(exact), 0, exact).astype(limits.dtype)
    lowest = below | np.isnan(exact) if dtype.itemsize == 8 else below
    return np.where(above, limits.max, np.where(lowest, limits.min, truncated)).astype(dtype)


def softmax(scores: Array, axis: int) -> Array:
    shares: Array = np.exp(scores - scores.max(axis, keepdims=True, initial=-np.inf))
    shares /= shares.sum(axis, keepdims=True)
    return shares
