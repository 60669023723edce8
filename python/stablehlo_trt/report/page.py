"""The report as one HTML page, with its style, its script and its data inside."""

from __future__ import annotations

import collections
import json
from importlib import resources
from typing import Any

from jaxlib.mlir import ir

from stablehlo_trt.bundle.placement import Fallback, Placement
from stablehlo_trt.program import Program
from stablehlo_trt.report.fallbacks import find_fallbacks
from stablehlo_trt.report.graph import Graph
from stablehlo_trt.report.table import summary, timings, verdict_of

# They share one scope, and each uses only those before it until the last has started the page.
_SCRIPTS = ("text", "data", "boxes", "layout", "drawing", "view", "details", "lists", "search", "start")


def render_page(report: Placement, module: ir.Module | None) -> str:
    data = json.loads(report.to_json())
    data["summary"] = summary(report)
    data["notes"] = [f"For {report.target}"] * bool(report.target) + [timings(report)] * bool(report.times)
    for entry, segment in zip(data["segments"], report.segments, strict=True):
        entry["verdict"] = verdict_of(segment)
    data["ops"] = []
    if module is not None:
        program = Program(module)
        graph = Graph(program)
        data["ops"] = graph.nodes
        links = _links(program, graph)
        for entry, fallback in zip(data["fallbacks"], report.fallbacks, strict=True):
            entry |= links[fallback].popleft() if links[fallback] else {}
    page = _asset("page.html").replace("/* style */", _asset("page.css"))
    page = page.replace("/* script */", "\n".join(_asset(f"{name}.js") for name in _SCRIPTS))
    # Without "<", no name can end the element that holds the data. The script writes names only as text.
    return page.replace("/* data */", json.dumps(data, separators=(",", ":")).replace("<", "\\u003c"))


def _links(program: Program, graph: Graph) -> dict[Fallback, collections.deque[dict[str, Any]]]:
    """For each fallback, the nodes of its op and of its cause. Equal fallbacks take theirs in turn."""
    links: dict[Fallback, collections.deque[dict[str, Any]]] = collections.defaultdict(collections.deque)
    functions = program.functions
    for function in functions.values():
        if "trt.xla" in function.attributes:
            for fallback, op, cause in find_fallbacks(function, functions):
                node = graph.node_of.get(op)
                links[fallback].append({"node": node, "cause_node": graph.node_of.get(cause, node)})
    return links


def _asset(name: str) -> str:
    return (resources.files(__package__) / "assets" / name).read_text(encoding="utf-8")
