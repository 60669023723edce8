"""Explicit quantization."""

from __future__ import annotations

from collections.abc import Callable

from jaxlib.mlir import ir

from stablehlo_trt.dialects import trt as ops
from stablehlo_trt.translate.network import Layer, Network, translates, type_of


@translates(ops.QuantizeOp)
def translate_quantize(op: ops.QuantizeOp, network: Network) -> Layer:
    return _add_scaling(network.definition.add_quantize, op, network)


@translates(ops.DequantizeOp)
def translate_dequantize(op: ops.DequantizeOp, network: Network) -> Layer:
    return _add_scaling(network.definition.add_dequantize, op, network)


def _add_scaling(add: Callable[..., Layer], op: ir.OpView, network: Network) -> Layer:
    layer = add(network.tensor(op.input), network.tensor(op.scale), type_of(op.result))
    if op.axis is not None:
        layer.axis = op.axis.value
    return layer
