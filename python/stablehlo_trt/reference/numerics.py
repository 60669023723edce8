"""Floating-point behaviour that several op families share."""

from __future__ import annotations

import ml_dtypes
import numpy as np

from stablehlo_trt.elements import Array

_NARROW_FLOATS = (np.dtype(np.float16), np.dtype(ml_dtypes.bfloat16), np.dtype(ml_dtypes.float8_e4m3fn))


def is_float(array: Array) -> bool:
    return array.dtype.kind == "f" or array.dtype in _NARROW_FLOATS


def widen(array: Array) -> Array:
    """Narrow floats as f32, in which TensorRT computes on them and NumPy is fast. Others as they are."""
    return array.astype(np.float32) if array.dtype in _NARROW_FLOATS else array


def softmax(scores: Array, axis: int) -> Array:
    shares: Array = np.exp(scores - scores.max(axis, keepdims=True, initial=-np.inf))
    shares /= shares.sum(axis, keepdims=True)
    return shares
