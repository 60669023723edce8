"""Ops that move elements without computing on them."""

from __future__ import annotations

import numpy as np

from stablehlo_trt.dialects import trt
from stablehlo_trt.dialects.accessors import (
    DYNAMIC,
    before_second_transpose,
    shape_of,
    slice_mode,
    slice_start,
    with_sizes,
)
from stablehlo_trt.elements import Array
from stablehlo_trt.reference.frame import Frame, evaluates


@evaluates(trt.DimOp)
def evaluate_dim(op: trt.DimOp, frame: Frame) -> Array:
    return np.array(frame[op.input].shape[op.axis.value], np.int64)


@evaluates(trt.ReshapeOp)
def evaluate_reshape(op: trt.ReshapeOp, frame: Frame) -> Array:
    source = frame[op.input]
    kept = [size for size, static in zip(source.shape, shape_of(op.input), strict=True) if static == DYNAMIC]
    return source.reshape(with_sizes(op.result, frame.sizes(op.sizes) or kept))


@evaluates(trt.TransposeOp)
def evaluate_transpose(op: trt.TransposeOp, frame: Frame) -> Array:
    return frame[op.input].transpose(list(op.permutation))


@evaluates(trt.BroadcastOp)
def evaluate_broadcast(op: trt.BroadcastOp, frame: Frame) -> Array:
    source = frame[op.input]
    shape = with_sizes(op.result, frame.sizes(op.sizes))
    for size, static, wanted in zip(source.shape, shape_of(op.input), shape, strict=True):
        if static != 1 and size != wanted:
            raise ValueError(f"cannot broadcast {op.input.type}, of the shape {source.shape}, to {shape}")
    return np.broadcast_to(source, shape)


@evaluates(trt.ShuffleOp)
def evaluate_shuffle(op: trt.ShuffleOp, frame: Frame) -> Array:
    source = frame[op.input] if op.first is None else frame[op.input].transpose(list(op.first))
    reshaped = source.reshape(before_second_transpose(op, with_sizes(op.result, frame.sizes(op.sizes))))
    return reshaped if op.second is None else reshaped.transpose(list(op.second))


@evaluates(trt.SliceOp)
def evaluate_slice(op: trt.SliceOp, frame: Frame) -> Array:
    result, mode = frame[op.input], slice_mode(op)
    start = slice_start(op, (int(frame[value]) for value in op.dynamic_start))
    shape = with_sizes(op.result, frame.sizes(op.sizes))
    if 0 in shape:
        return np.empty(shape, result.dtype)
    if mode == trt.SliceMode.FILL and result.size == 0:
        return np.broadcast_to(frame[op.fill], shape)

    for axis, (first, step, count) in enumerate(zip(start, op.stride, shape, strict=True)):
        extent, last = result.shape[axis], first + step * (count - 1)
        if 0 <= first < extent and 0 <= last < extent:
            result = _within_bounds(result, axis, first, step, count)
            continue
        if mode == trt.SliceMode.STRICT_BOUNDS or extent == 0:
            raise ValueError(f"dimension {axis} has {extent} elements, but is read from {first} to {last}")
        positions = first + step * np.arange(count)
        result = result.take(positions % extent, axis)
        if mode == trt.SliceMode.FILL:
            result[(slice(None),) * axis + ((positions < 0) | (positions >= extent),)] = frame[op.fill]
    return result


def _within_bounds(source: Array, axis: int, first: int, step: int, count: int) -> Array:
    """A view, also where a step of 0 repeats one element."""
    leading = (slice(None),) * axis
    walked = source[*leading, first :: step or 1][*leading, : count if step else 1]
    return (
        walked if step else np.broadcast_to(walked, (*source.shape[:axis], count, *source.shape[axis + 1 :]))
    )


@evaluates(trt.ConcatenationOp)
def evaluate_concatenation(op: trt.ConcatenationOp, frame: Frame) -> Array:
    return np.concatenate(frame.arrays(op.inputs), op.axis.value)


@evaluates(trt.ResizeOp)
def evaluate_resize(op: trt.ResizeOp, frame: Frame) -> Array:
    result = frame[op.input]
    for axis, (old, new) in enumerate(zip(shape_of(op.input), shape_of(op.result), strict=True)):
        if old != new:
            result = result.repeat(new // old, axis)
    return result
