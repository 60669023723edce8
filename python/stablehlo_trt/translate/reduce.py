"""Ops that combine the elements along some dimensions."""

from __future__ import annotations

from collections.abc import Iterable

import numpy as np

from stablehlo_trt.dialects import trt as ops
from stablehlo_trt.translate.network import Layer, Network, translates
from stablehlo_trt.translate.tensorrt_api import add_normalization, trt


@translates(ops.ReduceOp)
def translate_reduce(op: ops.ReduceOp, network: Network) -> Layer:
    kind = getattr(trt.ReduceOperation, ops.ReduceKind(op.kind.value).name)
    return network.definition.add_reduce(network.tensor(op.input), kind, _mask(op.axes), keep_dims=True)


@translates(ops.CumulativeOp)
def translate_cumulative(op: ops.CumulativeOp, network: Network) -> Layer:
    axis = network.literal(np.array(op.axis.value, np.int32))
    return network.definition.add_cumulative(
        network.tensor(op.input), axis, trt.CumulativeOperation.SUM, exclusive=False, reverse=op.reverse
    )


@translates(ops.TopKOp)
def translate_top_k(op: ops.TopKOp, network: Network) -> Layer:
    last = _mask([op.input.type.rank - 1])
    return network.definition.add_topk(network.tensor(op.input), trt.TopKOperation.MAX, op.k.value, last)


@translates(ops.SoftmaxOp)
def translate_softmax(op: ops.SoftmaxOp, network: Network) -> Layer:
    layer = network.definition.add_softmax(network.tensor(op.input))
    layer.axes = _mask([op.axis.value])
    return layer


@translates(ops.NormalizationOp)
def translate_normalization(op: ops.NormalizationOp, network: Network) -> Layer:
    axes = _mask(range(op.axis.value, op.input.type.rank))
    layer = add_normalization(network.definition, *map(network.tensor, op.operands), axes)
    layer.epsilon = op.epsilon.value
    return layer


def _mask(axes: Iterable[int]) -> int:
    return sum(1 << axis for axis in axes)
