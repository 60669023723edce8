"""Attention, as TensorRT's own layer or as the layers that it fuses into a kernel with f32 sums."""

from __future__ import annotations

import numpy as np
from jaxlib.mlir import ir

from stablehlo_trt.dialects import trt as ops
from stablehlo_trt.dialects.accessors import DYNAMIC, shape_of
from stablehlo_trt.elements import dtype_of
from stablehlo_trt.translate.network import Layer, Network, Tensor, translates
from stablehlo_trt.translate.tensorrt_api import trt

_SEQUENCE = 2


@translates(ops.AttentionOp)
def translate_attention(op: ops.AttentionOp, network: Network) -> Layer | list[Tensor]:
    if "precision" in op.attributes and op.precision.value == ops.Precision.WIDE:
        return [_attend_with_wide_sums(op, network)]
    query, key, value = map(network.tensor, (op.query, op.key, op.value))
    softmax = trt.AttentionNormalizationOp.SOFTMAX
    attention = network.definition.add_attention(query, key, value, softmax, op.causal)
    if op.mask is not None:
        attention.mask = network.tensor(op.mask)
    # Without this, a type or a width that has no fused kernel fails to build.
    attention.decomposable = True
    attention.name = attention.metadata = network.new_name()
    return attention


def _attend_with_wide_sums(op: ops.AttentionOp, network: Network) -> Tensor:
    """The fusion depends on this spelling. It drops the casts of the scores, which stay in f32."""
    layers, dtype = network.definition, dtype_of(op.query.type.element_type)
    query, key, value = map(network.tensor, (op.query, op.key, op.value))

    def multiply(lhs: Tensor, rhs: Tensor, operation: trt.MatrixOperation) -> Tensor:
        lhs, rhs = (layers.add_cast(x, trt.float32).get_output(0) for x in (lhs, rhs))
        product = layers.add_matrix_multiply(lhs, trt.MatrixOperation.NONE, rhs, operation)
        return layers.add_cast(product.get_output(0), query.dtype).get_output(0)

    def number(x: float) -> Tensor:
        return network.literal(np.full((1, 1, 1, 1), x, dtype))

    scores = multiply(query, key, trt.MatrixOperation.TRANSPOSE)
    mask = None if op.mask is None else network.tensor(op.mask)
    if op.causal:
        # Only if it is added does the kernel skip the keys that a causal mask hides.
        columns, rows = (
            _positions(network, op.key, (1, 1, 1, -1)),
            _positions(network, op.query, (1, 1, -1, 1)),
        )
        is_later = layers.add_elementwise(columns, rows, trt.ElementWiseOperation.GREATER).get_output(0)
        mask = layers.add_select(is_later, number(-np.inf), number(0)).get_output(0)
    if mask is not None and mask.dtype == trt.bool:
        scores = layers.add_select(mask, scores, number(-np.inf)).get_output(0)
    elif mask is not None:
        scores = layers.add_elementwise(scores, mask, trt.ElementWiseOperation.SUM).get_output(0)
    softmax = layers.add_softmax(scores)
    softmax.axes = 1 << 3
    return multiply(softmax.get_output(0), value, trt.MatrixOperation.NONE)


def _positions(network: Network, operand: ir.Value, shape: tuple[int, ...]) -> Tensor:
    """0, 1, 2, ... for the sequence of an operand."""
    layers, length = network.definition, shape_of(operand)[_SEQUENCE]
    fill = layers.add_fill((1 if length == DYNAMIC else length,), trt.FillOperation.LINSPACE, trt.int32)
    if length == DYNAMIC:
        sizes = layers.add_shape(network.tensor(operand)).get_output(0)
        fill.set_input(0, layers.add_slice(sizes, (_SEQUENCE,), (1,), (1,)).get_output(0))
    fill.set_input(1, network.literal(np.array(0, np.int32)))
    fill.set_input(2, network.literal(np.array([1], np.int32)))
    shuffle = layers.add_shuffle(fill.get_output(0))
    shuffle.reshape_dims = shape
    return shuffle.get_output(0)
