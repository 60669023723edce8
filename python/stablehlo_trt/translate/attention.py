"""TensorRT's attention layer."""

from __future__ import annotations

from stablehlo_trt.dialects import trt as ops
from stablehlo_trt.translate.network import Layer, Network, translates
from stablehlo_trt.translate.tensorrt_api import trt


@translates(ops.AttentionOp)
def translate_attention(op: ops.AttentionOp, network: Network) -> Layer:
    query, key, value = map(network.tensor, (op.query, op.key, op.value))
    softmax = trt.AttentionNormalizationOp.SOFTMAX
    attention = network.definition.add_attention(query, key, value, softmax, op.causal)
    if op.mask is not None:
        attention.mask = network.tensor(op.mask)
    # Without this, a type or a width that has no fused kernel fails to build.
    attention.decomposable = True
    attention.name = attention.metadata = network.new_name()
    return attention
