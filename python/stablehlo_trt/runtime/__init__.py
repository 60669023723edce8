"""Runs a `Bundle`, on a CUDA GPU or on the CPU. Whatever needs MLIR is handed in."""

from stablehlo_trt import moved
from stablehlo_trt.runtime.devices import FallbackWarning, RebuildWarning

__all__ = ["FallbackWarning", "RebuildWarning"]

moved.forward_names(__name__)
