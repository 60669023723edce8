"""Keeps the CHLO ops that TensorRT has natively whole, and decomposes the others."""

from __future__ import annotations

import functools

from jaxlib.mlir import ir

from stablehlo_trt import _core
from stablehlo_trt.context import entries, operations, replace
from stablehlo_trt.passes.upstream import run_upstream

_HIDDEN = "strt.hidden_"


@functools.cache
def _native() -> frozenset[str]:
    return frozenset(name for name in _core.declared_ops() if name.startswith("chlo."))


def recover_chlo(module: ir.Module) -> None:
    """Turns the composites and `@mhlo.*` custom calls that exporters wrap CHLO ops in back into them."""
    for op in operations(module, "stablehlo.composite"):
        name = op.attributes["name"].value
        if name in _native():
            _rebuild(op, name, _entries(op, "composite_attributes"))
    for op in operations(module, "stablehlo.custom_call"):
        target = op.attributes["call_target_name"].value
        name = target.replace("mhlo.", "chlo.", 1).replace("topk", "top_k")
        attributes = _entries(op, "mhlo.attributes")
        largest = attributes.pop("largest", True)
        if target.startswith("mhlo.") and module.context.is_registered_operation(name) and largest:
            _rebuild(op, name, attributes)


def decompose_chlo(module: ir.Module) -> None:
    found = [op for op in operations(module) if op.name.startswith("chlo.")]
    if all(op.name in _native() for op in found):
        return
    # Upstream's pass has no list of exceptions, but passes over ops that it does not know.
    for op in found:
        if op.name in _native():
            _rebuild(op, _HIDDEN + op.name, entries(op.attributes))
    run_upstream(module, "chlo-legalize-to-stablehlo")
    if any(op.name.startswith("shape.") for op in operations(module)):
        run_upstream(module, "canonicalize", "shape-legalize-to-stablehlo", "canonicalize")
    for op in operations(module):
        if op.name.startswith(_HIDDEN):
            _rebuild(op, op.name.removeprefix(_HIDDEN), entries(op.attributes))


def _entries(op: ir.Operation, name: str) -> dict[str, ir.Attribute]:
    return entries(op.attributes[name]) if name in op.attributes else {}


def _rebuild(op: ir.Operation, name: str, attributes: dict[str, ir.Attribute]) -> None:
    types = [result.type for result in op.results]
    new = ir.Operation.create(
        name, types, list(op.operands), attributes, loc=op.location, ip=ir.InsertionPoint(op)
    )
    replace(op, list(new.results))
