"""Ops that make tensors, and that change their element type."""

from __future__ import annotations

import numpy as np

from stablehlo_trt.dialects import trt
from stablehlo_trt.dialects.accessors import DYNAMIC, shape_of, with_sizes
from stablehlo_trt.elements import Array, constant_value, dtype_of
from stablehlo_trt.reference.frame import Frame, evaluates
from stablehlo_trt.reference.numerics import is_float, to_integer


@evaluates(trt.ConstantOp)
def evaluate_constant(op: trt.ConstantOp, frame: Frame) -> Array:
    return constant_value(op.value, frame.weights)


@evaluates(trt.FillOp)
def evaluate_fill(op: trt.FillOp, frame: Frame) -> Array:
    (length,) = with_sizes(op.result, frame.sizes(op.sizes))
    return np.arange(length, dtype=np.int32)


@evaluates(trt.PositionsOp)
def evaluate_positions(op: trt.PositionsOp, frame: Frame) -> Array:
    source = frame[op.input]
    shape = [source.shape[op.axis.value] if axis == op.along.value else 1 for axis in range(source.ndim)]
    return np.arange(source.shape[op.axis.value], dtype=np.int32).reshape(shape)


@evaluates(trt.CastOp)
def evaluate_cast(op: trt.CastOp, frame: Frame) -> Array:
    source, target = frame[op.input], dtype_of(op.result.type.element_type)
    return to_integer(source, target) if target.kind in "iu" and is_float(source) else source.astype(target)


@evaluates(trt.IdentityOp)
def evaluate_identity(op: trt.IdentityOp, frame: Frame) -> Array:
    return frame[op.input]


@evaluates(trt.ReinterpretOp)
def evaluate_reinterpret(op: trt.ReinterpretOp, frame: Frame) -> Array:
    source = frame[op.input]
    sizes = [size for size, static in zip(source.shape, shape_of(op.input), strict=True) if static == DYNAMIC]
    elements = np.ascontiguousarray(source).reshape(-1).view(dtype_of(op.result.type.element_type))
    return elements.reshape(with_sizes(op.result, sizes))
