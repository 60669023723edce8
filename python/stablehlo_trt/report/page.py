"""The report as one HTML page, with its script and its data inside."""

from __future__ import annotations

import json
from importlib import resources
from typing import Any

from jaxlib.mlir import ir

from stablehlo_trt.bundle.placement import Placement
from stablehlo_trt.frontend.signature import argument_names
from stablehlo_trt.locations import describe
from stablehlo_trt.program import Program
from stablehlo_trt.report.costs import flops
from stablehlo_trt.report.segments import body_of, scheduled
from stablehlo_trt.report.table import scaled, summary


def render_page(report: Placement, module: ir.Module | None) -> str:
    data = json.loads(report.to_json())
    data["summary"] = summary(report) + f"; for {report.target}" * bool(report.target)
    data["ops"] = _graph(Program(module)) if module is not None else []
    for segment in data["segments"]:
        segment["cost"] = f"{scaled(segment['flops'], 'FLOP')}, {scaled(segment['crossing_bytes'], 'B')} in"
    files = resources.files(__package__)
    page = (files / "page.html").read_text(encoding="utf-8")
    page = page.replace("/* script */", (files / "page.js").read_text(encoding="utf-8"))
    # Without "<", no name can end the element that holds the data. The script writes names only as text.
    return page.replace("/* data */", json.dumps(data).replace("<", "\\u003c"))


def _graph(program: Program) -> list[dict[str, Any]]:
    """The arguments, ops and results in order. Ops on constants alone are left out, unless XLA runs them."""
    nodes: list[dict[str, Any]] = []
    producers: dict[ir.Value, int] = {}

    def add(name: str, values: list[ir.Value], inputs: list[int], **details: Any) -> None:
        types = ", ".join(str(value.type).removeprefix("tensor<").removesuffix(">") for value in values)
        nodes.append({"name": name, "type": types, "inputs": inputs, **details})

    def sources(values: Any) -> list[int]:
        return sorted({producers[value] for value in values if value in producers})

    def alias(new: Any, old: Any) -> None:
        producers.update({a: producers[b] for a, b in zip(new, old, strict=True) if b in producers})

    entry = program.entry
    for name, argument in zip(argument_names(entry), entry.arguments, strict=True):
        producers[argument] = len(nodes)
        add(name, [argument], [])
    for segment, (call, function) in enumerate(scheduled(program)):
        alias(function.arguments, call.operands)
        for op in body_of(function):
            inputs = sources(_used_values(op))
            reason = op.attributes["trt.fallback"].value if "trt.fallback" in op.attributes else ""
            if inputs or reason:
                producers.update(dict.fromkeys(op.results, len(nodes)))
                details = {"segment": segment, "location": describe(op.location), "flops": flops(op)}
                add(op.name, list(op.results), inputs, reason=reason, **details)
        alias(call.results, _returned(function))
    for index, value in enumerate(_returned(entry)):
        add(f"result {index}", [value], sources([value]))
    return nodes


def _used_values(op: ir.Operation) -> list[ir.Value]:
    inner = [each.operation for region in op.regions for block in region.blocks for each in block.operations]
    return [*op.operands, *(value for each in inner for value in _used_values(each))]


def _returned(function: ir.OpView) -> list[ir.Value]:
    *_, terminator = function.entry_block.operations
    return list(terminator.operands)
