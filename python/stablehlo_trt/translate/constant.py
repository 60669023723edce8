"""Ops that make tensors, and that change their element type. For `trt.constant`, see weights.py."""

from __future__ import annotations

import numpy as np

from stablehlo_trt.dialects import trt as ops
from stablehlo_trt.dialects.accessors import with_sizes
from stablehlo_trt.translate.network import Layer, Network, translates, type_of
from stablehlo_trt.translate.tensorrt_api import trt


@translates(ops.FillOp)
def translate_fill(op: ops.FillOp, network: Network) -> Layer:
    layer = network.definition.add_fill((1,), trt.FillOperation.LINSPACE, type_of(op.result))
    layer.set_input(0, network.shape_tensor(with_sizes(op.result, op.sizes)))
    layer.set_input(1, network.literal(np.array(0, np.int32)))
    layer.set_input(2, network.literal(np.array([1], np.int32)))
    return layer


@translates(ops.CastOp)
def translate_cast(op: ops.CastOp, network: Network) -> Layer:
    return network.definition.add_cast(network.tensor(op.input), type_of(op.result))


@translates(ops.IdentityOp)
def translate_identity(op: ops.IdentityOp, network: Network) -> Layer:
    return network.definition.add_identity(network.tensor(op.input))
