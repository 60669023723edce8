"""Ops that make tensors, and that change their element type."""

from __future__ import annotations

import numpy as np

from stablehlo_trt.dialects import trt
from stablehlo_trt.dialects.accessors import DYNAMIC, shape_of, with_sizes
from stablehlo_trt.elements import Array, constant_value, dtype_of
from stablehlo_trt.reference.frame import Frame, evaluates
from stablehlo_trt.reference.numerics import is_float


@evaluates(trt.ConstantOp)
def evaluate_constant(op: trt.ConstantOp, frame: Frame) -> Array:
    return constant_value(op.value, frame.weights)


@evaluates(trt.FillOp)
def evaluate_fill(op: trt.FillOp, frame: Frame) -> Array:
    (length,) = with_sizes(op.result, frame.sizes(op.sizes))
    return np.arange(length, dtype=np.int32)


@evaluates(trt.CastOp)
def evaluate_cast(op: trt.CastOp, frame: Frame) -> Array:
    source, target = frame[op.input], dtype_of(op.result.type.element_type)
    if target.kind not in "iu" or not is_float(source):
        return source.astype(target)

    # Bytes are cut from the i32 that the float saturates to.
    limits = np.iinfo(np.int64 if target.itemsize == 8 else np.int32)
    exact = source.astype(np.float64)
    above, below = exact >= limits.max, exact <= limits.min
    truncated = np.where(above | below | np.isnan(exact), 0, exact).astype(limits.dtype)
    lowest = below | np.isnan(exact) if target.itemsize == 8 else below
    return np.where(above, limits.max, np.where(lowest, limits.min, truncated)).astype(target)


@evaluates(trt.IdentityOp)
def evaluate_identity(op: trt.IdentityOp, frame: Frame) -> Array:
    return frame[op.input]


@evaluates(trt.ReinterpretOp)
def evaluate_reinterpret(op: trt.ReinterpretOp, frame: Frame) -> Array:
    source = frame[op.input]
    sizes = [size for size, static in zip(source.shape, shape_of(op.input), strict=True) if static == DYNAMIC]
    elements = np.ascontiguousarray(source).reshape(-1).view(dtype_of(op.result.type.element_type))
    return elements.reshape(with_sizes(op.result, sizes))
