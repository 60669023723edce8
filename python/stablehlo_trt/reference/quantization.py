"""Explicit quantization."""

from __future__ import annotations

import numpy as np

from stablehlo_trt.dialects import trt
from stablehlo_trt.elements import Array, dtype_of
from stablehlo_trt.reference.frame import Frame, evaluates
from stablehlo_trt.reference.numerics import widen

_LARGEST_FP8 = 448


@evaluates(trt.QuantizeOp)
def evaluate_quantize(op: trt.QuantizeOp, frame: Frame) -> Array:
    steps = widen(frame[op.input]) / _scale(op, frame)
    if dtype_of(op.result.type.element_type) == np.int8:
        return np.asarray(np.nan_to_num(np.clip(np.rint(steps), -128, 127)))
    return np.asarray(np.clip(steps, -_LARGEST_FP8, _LARGEST_FP8))


@evaluates(trt.DequantizeOp)
def evaluate_dequantize(op: trt.DequantizeOp, frame: Frame) -> Array:
    return np.asarray(frame[op.input].astype(np.float32) * _scale(op, frame))


def _scale(op: trt.QuantizeOp | trt.DequantizeOp, frame: Frame) -> Array:
    scale = widen(frame[op.scale])
    if op.axis is None:
        return scale
    return scale.reshape(-1, *[1] * (frame[op.input].ndim - op.axis.value - 1))
