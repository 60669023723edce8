"""Ops that slide a window over `[batch, channels, spatial...]`."""

from __future__ import annotations

import functools
import math
from collections.abc import Iterable, Sequence

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from stablehlo_trt.dialects import trt
from stablehlo_trt.elements import Array
from stablehlo_trt.reference.frame import Frame, evaluates
from stablehlo_trt.reference.numerics import widen


@evaluates(trt.ConvolutionOp)
def evaluate_convolution(op: trt.ConvolutionOp, frame: Frame) -> Array:
    kernel, groups = frame.wide(op.kernel), op.groups.value
    images = _padded(widen(frame[op.input]), op.pre, op.post, 0)
    windows = _windows(images, kernel.shape[2:], op.stride, op.dilation)
    batch, channels, *positions = images.shape[:2] + windows.shape[-(images.ndim - 2) :]
    if channels != groups * kernel.shape[1]:
        raise ValueError(f"expected {groups * kernel.shape[1]} channels, got {channels}")

    # One product for each image, which bounds the memory that the unfolded windows take.
    depth = math.prod(kernel.shape[1:])
    filters = kernel.reshape(groups, len(kernel) // groups, depth)
    result = np.empty((batch, len(kernel), *positions), np.float32)
    for features, image in zip(result, windows, strict=True):
        features[...] = (filters @ image.reshape(groups, depth, math.prod(positions))).reshape(features.shape)
    if op.bias is not None:
        result += widen(frame[op.bias]).reshape(-1, *[1] * len(positions))
    return result


@evaluates(trt.DeconvolutionOp)
def evaluate_deconvolution(op: trt.DeconvolutionOp, frame: Frame) -> Array:
    images, kernel, groups = widen(frame[op.input]), frame.wide(op.kernel), op.groups.value
    (batch, channels, *extents), (_, outputs, *window) = images.shape, kernel.shape
    stride = list(op.stride)
    pixels = images.reshape(batch, groups, channels // groups, math.prod(extents))
    filters = kernel.reshape(groups, len(kernel) // groups, outputs, *window)

    spans = [(extent - 1) * step + 1 for extent, step in zip(extents, stride, strict=True)]
    full = [span + size - 1 for span, size in zip(spans, window, strict=True)]
    result = np.zeros((batch, groups * outputs, *full), np.float32)
    for tap in np.ndindex(*window):
        reached = (slice(at, at + span, step) for at, span, step in zip(tap, spans, stride, strict=True))
        result[:, :, *reached] += (filters[..., *tap].mT @ pixels).reshape(batch, groups * outputs, *extents)
    kept = (slice(pre, size - post) for pre, size, post in zip(op.pre, full, op.post, strict=True))
    return result[:, :, *kept]


@evaluates(trt.PoolingOp)
def evaluate_pooling(op: trt.PoolingOp, frame: Frame) -> Array:
    window, is_max = list(op.window), op.kind.value == trt.PoolingKind.MAX
    images = _padded(widen(frame[op.input]), op.pre, op.post, -np.inf if is_max else 0)
    windows = _windows(images, window, op.stride, [1] * len(window))
    taps = (windows[:, :, *tap] for tap in np.ndindex(*window))
    if not is_max:
        return np.asarray(functools.reduce(np.add, taps) / math.prod(window))
    lowest = np.array(-np.inf, np.float32)
    return functools.reduce(np.maximum if op.keep_nan else np.fmax, taps, lowest)


def _padded(images: Array, pre: Iterable[int], post: Iterable[int], value: float) -> Array:
    widths = [(0, 0), (0, 0), *zip(pre, post, strict=True)]
    return np.pad(images, widths, constant_values=value) if np.any(widths) else images


def _windows(images: Array, window: Sequence[int], stride: Iterable[int], dilation: Iterable[int]) -> Array:
    """A view of the shape `[batch, channels, window..., positions...]`."""
    gaps, spatial = list(dilation), tuple(range(2, images.ndim))
    spans = tuple((size - 1) * gap + 1 for size, gap in zip(window, gaps, strict=True))
    if any(span > extent for span, extent in zip(spans, images.shape[2:], strict=True)):
        raise ValueError(f"expected a padded image of at least {spans}, got {images.shape[2:]}")
    every = sliding_window_view(images, spans, spatial)
    chosen = every[:, :, *(slice(None, None, step) for step in (*stride, *gaps))]
    return np.moveaxis(chosen, spatial, range(-len(spatial), 0))
