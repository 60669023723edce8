"""Ops that make tensors, and that change their element type."""

from __future__ import annotations

import numpy as np

from stablehlo_trt.dialects import trt as ops
from stablehlo_trt.dialects.accessors import DYNAMIC, shape_of, with_sizes
from stablehlo_trt.translate.network import Layer, Network, translates, type_of
from stablehlo_trt.translate.tensorrt_api import trt


@translates(ops.FillOp)
def translate_fill(op: ops.FillOp, network: Network) -> Layer:
    layer = network.definition.add_fill((1,), trt.FillOperation.LINSPACE, type_of(op.result))
    layer.set_input(0, network.shape_tensor(with_sizes(op.result, op.sizes)))
    return _count_from_zero(layer, network)


@translates(ops.PositionsOp)
def translate_positions(op: ops.PositionsOp, network: Network) -> Layer:
    layers, length = network.definition, shape_of(op.input)[op.axis.value]
    fill = layers.add_fill((1 if length == DYNAMIC else length,), trt.FillOperation.LINSPACE, trt.int32)
    if length == DYNAMIC:
        sizes = layers.add_shape(network.tensor(op.input)).get_output(0)
        fill.set_input(0, layers.add_slice(sizes, (op.axis.value,), (1,), (1,)).get_output(0))
    shuffle = layers.add_shuffle(_count_from_zero(fill, network).get_output(0))
    shuffle.reshape_dims = [-1 if axis == op.along.value else 1 for axis in range(op.result.type.rank)]
    return shuffle


def _count_from_zero(fill: Layer, network: Network) -> Layer:
    fill.set_input(1, network.literal(np.array(0, np.int32)))
    fill.set_input(2, network.literal(np.array([1], np.int32)))
    return fill


@translates(ops.CastOp)
def translate_cast(op: ops.CastOp, network: Network) -> Layer:
    return network.definition.add_cast(network.tensor(op.input), type_of(op.result))


@translates(ops.IdentityOp)
def translate_identity(op: ops.IdentityOp, network: Network) -> Layer:
    return network.definition.add_identity(network.tensor(op.input))
