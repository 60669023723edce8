"""Turns `trt` ops into calls of TensorRT's builder. What there is to decide, passes have decided before."""

from stablehlo_trt.bundle.layer_names import sources_of
from stablehlo_trt.translate import (  # noqa: F401 (importing a family registers its ops)
    attention,
    constant,
    control_flow,
    convolution,
    dot,
    elementwise,
    indexing,
    quantization,
    reduce,
    shape,
)
from stablehlo_trt.translate.engine import Binding, Bounds, BuildOptions, Engine
from stablehlo_trt.translate.jobs import build_engine
from stablehlo_trt.translate.listing import describe_network

__all__ = [
    "Binding",
    "Bounds",
    "BuildOptions",
    "Engine",
    "build_engine",
    "describe_network",
    "sources_of",
]
