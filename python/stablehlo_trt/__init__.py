"""A compiler from StableHLO to TensorRT.

import stablehlo_trt as strt

executable = strt.compile("model.mlir")
outputs = executable(*arrays)
"""

import importlib
import os
from typing import TYPE_CHECKING, Any

from stablehlo_trt.errors import ArtifactError, CompileError, Error, InputError

if TYPE_CHECKING:
    from stablehlo_trt.compiler import calibrate, compile, explain, lower
    from stablehlo_trt.frontend.jit import jit
    from stablehlo_trt.frontend.sources import read
    from stablehlo_trt.passes import PassManager, register_pass, register_pattern
    from stablehlo_trt.precision.ranges import Ranges
    from stablehlo_trt.program import Program
    from stablehlo_trt.report import Report
    from stablehlo_trt.runtime import Executable, ShapeRange, ValueRange, load
    from stablehlo_trt.verification import Verification, verify

__all__ = [
    "ArtifactError",
    "CompileError",
    "Error",
    "Executable",
    "InputError",
    "PassManager",
    "Program",
    "Ranges",
    "Report",
    "ShapeRange",
    "ValueRange",
    "Verification",
    "calibrate",
    "compile",
    "explain",
    "jit",
    "load",
    "lower",
    "read",
    "register_pass",
    "register_pattern",
    "verify",
]

# JAX does the same to keep XLA quiet, but too late if jaxlib is loaded first, as it is here.
os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "1")

# JAX, TensorRT and CUDA take seconds to import, so each name is loaded when it is first used.
_HOMES = {
    "compiler": ("calibrate", "compile", "explain", "lower"),
    "frontend.jit": ("jit",),
    "frontend.sources": ("read",),
    "passes": ("PassManager", "register_pass", "register_pattern"),
    "precision.ranges": ("Ranges",),
    "program": ("Program",),
    "report": ("Report",),
    "runtime": ("Executable", "ShapeRange", "ValueRange", "load"),
    "verification": ("Verification", "verify"),
}


def __dir__() -> list[str]:
    return [*__all__, "__version__"]


def __getattr__(name: str) -> Any:
    if name == "__version__":
        return importlib.import_module("importlib.metadata").version("stablehlo-trt")
    for home, names in _HOMES.items():
        if name in names:
            globals()[name] = getattr(importlib.import_module(f"{__name__}.{home}"), name)
            return globals()[name]
    raise AttributeError(f"module '{__name__}' has no attribute '{name}'")
