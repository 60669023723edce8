"""The last step before TensorRT's builder, which the NumPy reference does not take."""

from __future__ import annotations

from jaxlib.mlir import ir
from jaxlib.mlir.dialects import func

from stablehlo_trt.context import operations
from stablehlo_trt.passes.manager import PassManager
from stablehlo_trt.passes.targeting import TARGET
from stablehlo_trt.program import Program

_SPELLED = ("trt.attention", "trt.for", "trt.if", "trt.matrix_multiply", "trt.while")


def with_layers_spelled(function: func.FuncOp) -> func.FuncOp:
    """The function after `trt-spell-layers`, for the target of its module. The one given stays as it is."""
    if not operations(function, *_SPELLED):
        return function
    alone, around = ir.Module.create(function.location), function.operation.parent
    if TARGET in around.attributes:
        alone.operation.attributes[TARGET] = around.attributes[TARGET]
    function.operation.clone(ir.InsertionPoint(alone.body))
    program = Program(alone)
    PassManager("trt-spell-layers").run(program)
    return program.function(function.sym_name.value)
