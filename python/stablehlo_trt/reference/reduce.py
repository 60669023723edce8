"""Ops that combine the elements along some dimensions."""

from __future__ import annotations

import math

import numpy as np

from stablehlo_trt.dialects import trt
from stablehlo_trt.elements import Array
from stablehlo_trt.reference.broadcasting import check_broadcast
from stablehlo_trt.reference.frame import Frame, evaluates
from stablehlo_trt.reference.numerics import is_float, softmax, widen


@evaluates(trt.ReduceOp)
def evaluate_reduce(op: trt.ReduceOp, frame: Frame) -> Array:
    x, axes, kind = widen(frame[op.input]), tuple(op.axes), trt.ReduceKind(op.kind.value)
    if kind in (trt.ReduceKind.MAX, trt.ReduceKind.MIN):
        lowest, highest = (-np.inf, np.inf) if is_float(x) else (np.iinfo(x.dtype).min, np.iinfo(x.dtype).max)
        larger, smaller = (np.maximum, np.minimum) if op.keep_nan else (np.fmax, np.fmin)
        choose, initial = (larger, lowest) if kind == trt.ReduceKind.MAX else (smaller, highest)
        return np.asarray(choose.reduce(x, axes, keepdims=True, initial=initial))
    if kind == trt.ReduceKind.PROD:
        return np.asarray(x.prod(axes, x.dtype, keepdims=True))
    # NumPy adds along an outer dimension one element at a time, which in f32 is less exact than a GPU's tree.
    total = x.sum(axes, np.float64 if is_float(x) else x.dtype, keepdims=True)
    return np.asarray(
        total / math.prod(x.shape[axis] for axis in axes) if kind == trt.ReduceKind.AVG else total
    )


@evaluates(trt.CumulativeOp)
def evaluate_cumulative(op: trt.CumulativeOp, frame: Frame) -> Array:
    x, axis = widen(frame[op.input]), op.axis.value
    flipped = (axis,) if op.reverse else ()
    return np.flip(np.flip(x, flipped).cumsum(axis, np.float64 if is_float(x) else x.dtype), flipped)


@evaluates(trt.TopKOp)
def evaluate_top_k(op: trt.TopKOp, frame: Frame) -> tuple[Array, Array]:
    x, k = widen(frame[op.input]), op.k.value
    if k > x.shape[-1]:
        raise ValueError(f"expected at least {k} elements in the last dimension, got {x.shape[-1]}")
    # `descending` rises as x falls.
    if not is_float(x):
        descending = ~x
    elif op.keep_nan:
        bits = np.where(np.isnan(x), np.float32(np.nan), x).view(np.int32)
        descending = np.where(bits < 0, bits & 0x7FFFFFFF, ~bits)
    else:
        # One NaN spoils the whole row in TensorRT, in no way that can be relied on.
        x = np.where(np.isnan(x).any(-1, keepdims=True), -np.inf, x)
        descending = -x
    if k == 1:
        indices = descending.argmin(-1, keepdims=True)
    else:
        indices = descending.argsort(-1, kind="stable")[..., :k]
    return np.take_along_axis(x, indices, -1), indices


@evaluates(trt.SoftmaxOp)
def evaluate_softmax(op: trt.SoftmaxOp, frame: Frame) -> Array:
    return softmax(widen(frame[op.input]), op.axis.value)


@evaluates(trt.NormalizationOp)
def evaluate_normalization(op: trt.NormalizationOp, frame: Frame) -> Array:
    check_broadcast(frame, list(op.operands))
    x, scale, bias = map(widen, frame.arrays(op.operands))
    axes = tuple(range(op.axis.value, x.ndim))
    return np.asarray(_by_root_mean_square(x - _mean(x, axes), axes, op.epsilon.value) * scale + bias)


@evaluates(trt.RMSNormalizationOp)
def evaluate_rms_normalization(op: trt.RMSNormalizationOp, frame: Frame) -> Array:
    return _by_root_mean_square(widen(frame[op.input]), tuple(op.axes), op.epsilon.value)


def _mean(x: Array, axes: tuple[int, ...]) -> Array:
    return np.asarray(x.sum(axes, keepdims=True) / math.prod(x.shape[axis] for axis in axes))


def _by_root_mean_square(x: Array, axes: tuple[int, ...], epsilon: float) -> Array:
    return np.asarray(x / np.sqrt(_mean(x * x, axes) + epsilon))
