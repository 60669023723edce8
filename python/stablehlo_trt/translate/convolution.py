"""Ops that slide a window over `[batch, channels, spatial...]`."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from jaxlib.mlir import ir

from stablehlo_trt.dialects import trt as ops
from stablehlo_trt.dialects.accessors import shape_of
from stablehlo_trt.translate.network import Layer, Network, translates, type_of
from stablehlo_trt.translate.tensorrt_api import trt


@translates(ops.ConvolutionOp)
def translate_convolution(op: ops.ConvolutionOp, network: Network) -> Layer:
    add = network.definition.add_convolution_nd
    layer = _add_filter(add, op, network, shape_of(op.kernel)[0], list(op.operands)[1:])
    layer.dilation_nd = list(op.dilation)
    return layer


@translates(ops.DeconvolutionOp)
def translate_deconvolution(op: ops.DeconvolutionOp, network: Network) -> Layer:
    add = network.definition.add_deconvolution_nd
    return _add_filter(add, op, network, shape_of(op.kernel)[1] * op.groups.value, [op.kernel])


@translates(ops.PoolingOp)
def translate_pooling(op: ops.PoolingOp, network: Network) -> Layer:
    kind = getattr(trt.PoolingType, ops.PoolingKind(op.kind.value).name)
    layer = network.definition.add_pooling_nd(network.tensor(op.input), kind, list(op.window))
    layer.average_count_excludes_padding = False
    _set_window(layer, op)
    return layer


def _add_filter(
    add: Callable[..., Layer], op: ir.OpView, network: Network, channels: int, parameters: Sequence[ir.Value]
) -> Layer:
    """The layer holds its kernel and bias if they are constants, and otherwise takes them as inputs."""
    held = [
        network.weights(value) if value in network.constants else trt.Weights(type_of(value))
        for value in parameters
    ]
    layer = add(network.tensor(op.input), channels, shape_of(op.kernel)[2:], *held)
    for index, value in enumerate(parameters, start=1):
        if value not in network.constants:
            layer.set_input(index, network.tensor(value))
    layer.num_groups = op.groups.value
    _set_window(layer, op)
    return layer


def _set_window(layer: Layer, op: ir.OpView) -> None:
    layer.stride_nd = list(op.stride)
    layer.pre_padding = list(op.pre)
    layer.post_padding = list(op.post)
