"""Ops that move elements without computing on them."""

from __future__ import annotations

import numpy as np

from stablehlo_trt.dialects import trt as ops
from stablehlo_trt.dialects.accessors import (
    before_second_transpose,
    shape_of,
    slice_mode,
    slice_start,
    with_sizes,
)
from stablehlo_trt.translate.network import Layer, Network, translates
from stablehlo_trt.translate.tensorrt_api import trt


@translates(ops.DimOp)
def translate_dim(op: ops.DimOp, network: Network) -> Layer:
    shape = network.definition.add_shape(network.tensor(op.input)).get_output(0)
    return network.definition.add_gather(shape, network.literal(np.array(op.axis.value, np.int32)), 0)


@translates(ops.ShuffleOp)
def translate_shuffle(op: ops.ShuffleOp, network: Network) -> Layer:
    layer = network.definition.add_shuffle(network.tensor(op.input))
    layer.zero_is_placeholder = False
    shape = before_second_transpose(op, with_sizes(op.result, op.sizes))
    if op.sizes:
        layer.set_input(1, network.shape_tensor(shape))
    else:
        layer.reshape_dims = shape
    if op.first is not None:
        layer.first_transpose = list(op.first)
    if op.second is not None:
        layer.second_transpose = list(op.second)
    return layer


@translates(ops.SliceOp)
def translate_slice(op: ops.SliceOp, network: Network) -> Layer:
    start, shape = slice_start(op, op.dynamic_start), with_sizes(op.result, op.sizes)
    # An input replaces the attribute of the same purpose.
    unused = [0] * len(shape)
    layer = network.definition.add_slice(
        network.tensor(op.input),
        start=unused if op.dynamic_start else start,
        shape=unused if op.sizes else shape,
        stride=list(op.stride),
    )
    layer.mode = getattr(trt.SampleMode, slice_mode(op).name)
    if op.dynamic_start:
        layer.set_input(1, network.shape_tensor(start))
    if op.sizes:
        layer.set_input(2, network.shape_tensor(shape))
    if op.fill is not None:
        layer.set_input(4, network.tensor(op.fill))
    return layer


@translates(ops.ConcatenationOp)
def translate_concatenation(op: ops.ConcatenationOp, network: Network) -> Layer:
    layer = network.definition.add_concatenation([network.tensor(value) for value in op.inputs])
    layer.axis = op.axis.value
    return layer


@translates(ops.ResizeOp)
def translate_resize(op: ops.ResizeOp, network: Network) -> Layer:
    layer = network.definition.add_resize(network.tensor(op.input))
    extents = zip(shape_of(op.input), shape_of(op.result), strict=True)
    layer.scales = [1 if old == new else new // old for old, new in extents]
    layer.resize_mode = trt.InterpolationMode.NEAREST
    # Sampling at the centres of pixels keeps rounding errors away from their edges.
    layer.coordinate_transformation = trt.ResizeCoordinateTransformation.HALF_PIXEL
    layer.nearest_rounding = trt.ResizeRoundMode.HALF_UP
    return layer
