"""Ops that read and write at computed positions."""

from __future__ import annotations

from stablehlo_trt.dialects import trt as ops
from stablehlo_trt.translate.network import Layer, Network, translates
from stablehlo_trt.translate.tensorrt_api import trt


@translates(ops.GatherOp)
def translate_gather(op: ops.GatherOp, network: Network) -> Layer:
    mode = trt.GatherMode.ELEMENT if op.elements else trt.GatherMode.DEFAULT
    layer = network.definition.add_gather_v2(network.tensor(op.input), network.tensor(op.indices), mode)
    layer.axis = op.axis.value
    return layer


@translates(ops.GridSampleOp)
def translate_grid_sample(op: ops.GridSampleOp, network: Network) -> Layer:
    layer = network.definition.add_grid_sample(*map(network.tensor, op.operands))
    layer.interpolation_mode, layer.align_corners = trt.InterpolationMode.LINEAR, op.align_corners
    layer.sample_mode = trt.SampleMode.CLAMP if op.border else trt.SampleMode.FILL
    return layer


@translates(ops.ScatterOp)
def translate_scatter(op: ops.ScatterOp, network: Network) -> Layer:
    return network.definition.add_scatter(*map(network.tensor, op.operands), trt.ScatterMode.ND)


@translates(ops.CacheUpdateOp)
def translate_cache_update(op: ops.CacheUpdateOp, network: Network) -> Layer:
    return network.definition.add_kv_cache_update(*map(network.tensor, op.operands), trt.KVCacheMode.LINEAR)
