"""Runs compiled programs, on a CUDA GPU or on the NumPy reference."""

from stablehlo_trt.runtime.devices import FallbackWarning, RebuildWarning
from stablehlo_trt.runtime.executable import Executable, build_executable, compile_executable, load
from stablehlo_trt.runtime.ranges import ShapeRange, ValueRange, normalize_profiles

__all__ = [
    "Executable",
    "FallbackWarning",
    "RebuildWarning",
    "ShapeRange",
    "ValueRange",
    "build_executable",
    "compile_executable",
    "load",
    "normalize_profiles",
]
