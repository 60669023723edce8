"""The last step before TensorRT's builder, which the NumPy reference does not take."""

from __future__ import annotations

from jaxlib.mlir.dialects import func

from stablehlo_trt.context import module_of_only, operations
from stablehlo_trt.passes.manager import PassManager
from stablehlo_trt.program import Program

_SPELLED = ("trt.attention", "trt.for", "trt.if", "trt.matrix_multiply", "trt.while")


def with_layers_spelled(function: func.FuncOp) -> func.FuncOp:
    """The function after `trt-spell-layers`, for the target of its module. The one given stays as it is."""
    if not operations(function, *_SPELLED):
        return function
    program = Program(module_of_only(function))
    PassManager("trt-spell-layers").run(program)
    return program.function(function.sym_name.value)
