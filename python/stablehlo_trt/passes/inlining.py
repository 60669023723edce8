"""Inlines calls. jaxlib has MLIR's `inline` pass, but not the interface that lets it inline `func.call`."""

from __future__ import annotations

import graphlib

from jaxlib.mlir import ir
from jaxlib.mlir.dialects import func

from stablehlo_trt.context import inline_block, operations
from stablehlo_trt.diagnostics import error_at
from stablehlo_trt.program import Program


def inline_calls(program: Program) -> None:
    functions = program.functions
    calls = {name: operations(function, "func.call") for name, function in functions.items()}
    callees = {name: [call.attributes["callee"].value for call in found] for name, found in calls.items()}
    try:
        callees_first = list(graphlib.TopologicalSorter(callees).static_order())
    except graphlib.CycleError as error:
        name = error.args[1][0]
        raise error_at(
            functions[name], f"@{name} is recursive, which neither TensorRT nor XLA runs"
        ) from None
    for name in callees_first:
        for call, callee in zip(calls[name], callees[name], strict=True):
            _inline(call, functions[callee])


def _inline(call: ir.Operation, callee: func.FuncOp) -> None:
    if callee.is_external or len(callee.body.blocks) != 1:
        raise error_at(call, f"@{callee.sym_name.value} must have a body of one block to be called")
    copy = callee.operation.clone(ip=False)
    caller = [call.location]
    for op in operations(copy):
        op.location = ir.Location.callsite(op.location, caller)
    inline_block(call, copy.regions[0].blocks[0])
    copy.erase()
