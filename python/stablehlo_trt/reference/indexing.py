"""Ops that read and write at computed positions."""

from __future__ import annotations

import itertools

import numpy as np

from stablehlo_trt.dialects import trt
from stablehlo_trt.elements import Array
from stablehlo_trt.reference.frame import Frame, evaluates
from stablehlo_trt.reference.numerics import widen


@evaluates(trt.GatherOp)
def evaluate_gather(op: trt.GatherOp, frame: Frame) -> Array:
    source, indices, axis = frame[op.input], frame[op.indices], op.axis.value
    before, extent, after = source.shape[:axis], source.shape[axis], source.shape[axis + 1 :]
    if op.elements and (indices.shape[:axis], indices.shape[axis + 1 :]) != (before, after):
        raise ValueError(f"expected {source.shape} and {indices.shape} to differ in dimension {axis} only")
    if extent == 0 and indices.size:
        raise ValueError(f"cannot read from dimension {axis}, which is empty")

    inside = (indices >= -extent) & (indices < extent)
    safe = np.where(inside, indices, 0)
    if op.elements:
        picked = np.take_along_axis(source, safe, axis)
    else:
        picked = np.asarray(source[(slice(None),) * axis + (safe,)])
        inside = inside.reshape(*inside.shape, *[1] * len(after)) if after else inside
    return picked if inside.all() else np.where(inside, picked, np.zeros((), source.dtype))


@evaluates(trt.GridSampleOp)
def evaluate_grid_sample(op: trt.GridSampleOp, frame: Frame) -> Array:
    images, sizes = frame[op.input], np.array(frame[op.input].shape[:1:-1], np.float32)
    units = widen(frame[op.grid]) + 1
    if not np.isfinite(units).all():
        raise ValueError("expected finite points")
    places = units / 2 * (sizes - 1) if op.align_corners else (units * sizes - 1) / 2
    places = places.clip(0, sizes - 1) if op.border else places
    batch, sums = np.arange(len(images))[:, None, None], np.zeros((), np.float32)
    for step in itertools.product((0, 1), repeat=2):
        corners = np.floor(places) + np.array(step, np.float32)
        is_inside = ((corners >= 0) & (corners < sizes)).all(-1, keepdims=True)
        columns, rows = np.moveaxis(np.where(is_inside, corners, 0).astype(np.int64), -1, 0)
        weights = (1 - abs(places - corners)).prod(-1, keepdims=True)
        sums = sums + np.where(is_inside, widen(images[batch, :, rows, columns]) * weights, 0)
    return np.moveaxis(sums, -1, 1).astype(images.dtype)


@evaluates(trt.ScatterOp)
def evaluate_scatter(op: trt.ScatterOp, frame: Frame) -> Array:
    result, rows, updates = frame[op.input].copy(), frame[op.indices][:, 0], frame[op.updates]
    if updates.shape != (len(rows), *result.shape[1:]):
        raise ValueError(
            f"expected updates of the shape {(len(rows), *result.shape[1:])}, got {updates.shape}"
        )
    outside = rows[(rows < 0) | (rows >= len(result))]
    if outside.size:
        raise ValueError(f"expected indices from 0 to {len(result) - 1}, got {outside[0]}")
    result[rows] = updates
    return result


@evaluates(trt.CacheUpdateOp)
def evaluate_cache_update(op: trt.CacheUpdateOp, frame: Frame) -> Array:
    result, rows, start, axis = frame[op.cache].copy(), frame[op.rows], int(frame[op.start][0]), op.axis.value
    last = result.shape[axis] - rows.shape[axis]
    if not 0 <= start <= last:
        raise ValueError(f"expected a start from 0 to {last}, got {start}")
    result[(slice(None),) * axis + (slice(start, start + rows.shape[axis]),)] = rows
    return result
