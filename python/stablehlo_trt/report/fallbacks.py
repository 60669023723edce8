"""Finds the ops that keep a segment on XLA."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from jaxlib.mlir import ir
from jaxlib.mlir.dialects import func

from stablehlo_trt.bundle.placement import Fallback
from stablehlo_trt.context import operations
from stablehlo_trt.locations import describe
from stablehlo_trt.report.costs import flops, moved_bytes
from stablehlo_trt.report.hints import hint_for
from stablehlo_trt.report.loops import ops_in, repeats
from stablehlo_trt.report.segments import Functions, engine_calls

_MARK = "trt.fallback"


class Finding(NamedTuple):
    fallback: Fallback
    op: ir.Operation
    """The op that the fallback names."""
    cause: ir.Operation
    """The op that it takes its location and hint from: that one, or one inside it."""


def find_fallbacks(function: func.FuncOp, functions: Functions) -> Iterator[Finding]:
    """Those of one XLA segment, in program order."""

    def visit(op: ir.Operation, runs: int) -> Iterator[Finding]:
        causes = _causes(op)
        if _MARK in op.attributes and not (causes and any(engine_calls(op, functions))):
            for cause in causes or [op]:
                yield Finding(_fallback(op, cause, function.sym_name.value, runs), op, cause)
        elif causes:
            inner_runs = runs * repeats(op)
            for inner in ops_in(op):
                yield from visit(inner, inner_runs)

    return visit(function.operation, 1)


def reason_of(op: ir.Operation) -> str:
    """Why an op is left to XLA, or nothing if it is not marked."""
    if _MARK not in op.attributes:
        return ""
    reason: str = op.attributes[_MARK].value
    target = _target(op)
    return reason if target[1:] in reason else f"{target}: {reason}"


def hint_of(op: ir.Operation) -> str:
    types = " ".join(str(value.type) for value in [*op.operands, *op.results])
    return hint_for(f"{op.name} {_target(op)} {types} {op.attributes[_MARK].value}")


def _causes(op: ir.Operation) -> list[ir.Operation]:
    """The marked ops inside `op` that hold no marked op themselves."""
    if not len(op.regions):
        return []
    return [inner for inner in operations(op)[:-1] if _MARK in inner.attributes and not _causes(inner)]


def _fallback(op: ir.Operation, cause: ir.Operation, segment: str, runs: int) -> Fallback:
    return Fallback(
        op.name,
        describe(cause.location),
        reason_of(op),
        hint_of(cause),
        segment,
        cause="" if cause is op else f"{cause.name}: {reason_of(cause)}",
        flops=runs * flops(op),
        moved_bytes=runs * moved_bytes(op),
    )


def _target(op: ir.Operation) -> str:
    return f"@{op.attributes['call_target_name'].value}" if "call_target_name" in op.attributes else ""
