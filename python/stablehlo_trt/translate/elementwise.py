"""Ops that compute each element on its own."""

from __future__ import annotations

from stablehlo_trt.dialects import trt as ops
from stablehlo_trt.translate.network import Layer, Network, translates
from stablehlo_trt.translate.tensorrt_api import trt


@translates(ops.UnaryOp)
def translate_unary(op: ops.UnaryOp, network: Network) -> Layer:
    kind = getattr(trt.UnaryOperation, ops.UnaryKind(op.kind.value).name)
    return network.definition.add_unary(network.tensor(op.input), kind)


@translates(ops.ElementwiseOp)
def translate_elementwise(op: ops.ElementwiseOp, network: Network) -> Layer:
    kind = getattr(trt.ElementWiseOperation, ops.ElementwiseKind(op.kind.value).name)
    return network.definition.add_elementwise(network.tensor(op.lhs), network.tensor(op.rhs), kind)


@translates(ops.ActivationOp)
def translate_activation(op: ops.ActivationOp, network: Network) -> Layer:
    kind = getattr(trt.ActivationType, ops.ActivationKind(op.kind.value).name)
    layer = network.definition.add_activation(network.tensor(op.input), kind)
    if op.alpha is not None:
        layer.alpha = op.alpha.value
    return layer


@translates(ops.SelectOp)
def translate_select(op: ops.SelectOp, network: Network) -> Layer:
    return network.definition.add_select(*map(network.tensor, op.operands))
