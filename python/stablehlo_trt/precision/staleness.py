"""Finds the ranges that new weights put out of date."""

from __future__ import annotations

from collections.abc import Container

from jaxlib.mlir import ir

from stablehlo_trt.bundle.schedule import Step
from stablehlo_trt.context import operations
from stablehlo_trt.outline import schedule_of
from stablehlo_trt.precision.calibration import requests_in
from stablehlo_trt.program import Program, weight_constants


def ranges_reached_by(weights: Container[str], marked: Program) -> list[str]:
    """The marked tensors that depend on these weights. A loop or a conditional counts as one op."""
    reached: set[ir.Value] = set()

    def follow(step: Step, operands: list[bool]) -> list[bool]:
        function = marked.function(step.name)
        reached.update(each for each, is_new in zip(function.arguments, operands, strict=True) if is_new)
        *body, terminator = function.entry_block.operations
        for op in body:
            inner = operations(op)
            reads_one = any(name in weights for _, name in weight_constants(op))
            if reads_one or any(not reached.isdisjoint(each.operands) for each in inner):
                reached.update(result for each in inner for result in each.results)
        return [value in reached for value in terminator.operands]

    schedule_of(marked).run([False] * len(marked.entry.arguments), follow)
    return [name for name, op in requests_in(marked).items() if op.result in reached]
