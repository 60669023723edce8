"""Walks the segments of a partitioned program."""

from __future__ import annotations

from collections.abc import Iterator

from jaxlib.mlir import ir
from jaxlib.mlir.dialects import func

from stablehlo_trt.context import operations
from stablehlo_trt.program import Program


def scheduled(program: Program) -> Iterator[tuple[ir.Operation, func.FuncOp]]:
    """Each call of the entry function, with the segment that it calls."""
    functions = program.functions
    for call in operations(program.entry, "func.call"):
        yield call, functions[call.attributes["callee"].value]


def body_of(function: func.FuncOp) -> list[ir.Operation]:
    """A function's ops, without its return and without those in their regions."""
    return [op.operation for op in function.entry_block.operations][:-1]
