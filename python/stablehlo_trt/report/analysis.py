"""Reads a report off a partitioned program."""

from __future__ import annotations

import collections

from jaxlib.mlir import ir

from stablehlo_trt.context import operations
from stablehlo_trt.locations import describe
from stablehlo_trt.program import Program
from stablehlo_trt.report.costs import flops, tensor_bytes
from stablehlo_trt.report.hints import hint_for
from stablehlo_trt.report.model import Fallback, Report, Segment
from stablehlo_trt.report.segments import body_of, scheduled


def analyze(program: Program) -> Report:
    segments, fallbacks = [], []
    producers: dict[ir.Value, str] = {}
    for call, function in scheduled(program):
        name = function.sym_name.value
        body = body_of(function)
        crossing = [value for value in dict.fromkeys(call.operands) if value in producers]
        computing = next((op for op in body if len(op.operands)), function)
        segments.append(
            Segment(
                name=name,
                runs_on="xla" if "trt.xla" in function.attributes else "tensorrt",
                location=describe(computing.location),
                op_counts=dict(collections.Counter(op.name for op in body).most_common()),
                flops=sum(map(flops, body)),
                crossing_bytes=sum(tensor_bytes(value.type) for value in crossing),
                sources=tuple(dict.fromkeys(producers[value] for value in crossing)),
            )
        )
        producers.update(dict.fromkeys(call.results, name))
        if "trt.xla" in function.attributes:
            fallbacks += [
                _fallback(op, name) for op in operations(function) if "trt.fallback" in op.attributes
            ]
    dynamic = not all(type.has_static_shape for type in program.entry.type.inputs)
    return Report(segments, fallbacks, dynamic, program.module)


def _fallback(op: ir.Operation, segment: str) -> Fallback:
    reason = op.attributes["trt.fallback"].value
    target = f"@{op.attributes['call_target_name'].value}" if "call_target_name" in op.attributes else ""
    types = " ".join(str(value.type) for value in [*op.operands, *op.results])
    hint = hint_for(f"{op.name} {target} {types} {reason}")
    if target[1:] not in reason:
        reason = f"{target}: {reason}"
    return Fallback(op.name, describe(op.location), reason, hint, segment)
