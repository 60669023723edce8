"""Shows that the size of a dynamic slice does not depend on where it starts."""

from __future__ import annotations

from jaxlib.mlir import ir

from stablehlo_trt.context import entries, operations

_SPELLINGS = {f"stablehlo.{name}" for name in ("concatenate", "constant", "convert", "reshape")}


def share_slice_starts(module: ir.Module) -> None:
    """real_dynamic_slice(start, copy of start + size) -> (start, start + size). Exporters spell it twice."""
    for op in operations(module, "stablehlo.real_dynamic_slice"):
        start, limit = op.operands[1], op.operands[2]
        if not (isinstance(limit, ir.OpResult) and limit.owner.name == "stablehlo.add"):
            continue
        for term in limit.owner.operands:
            if term != start and _are_spelled_alike(term, start):
                # The term, since it is known to come before both ops.
                op.operands[1] = term
                break


def _are_spelled_alike(first: ir.Value, second: ir.Value) -> bool:
    pending, seen = [(first, second)], set()
    while pending:
        a, b = pair = pending.pop()
        if a == b or pair in seen:
            continue
        seen.add(pair)
        if not (isinstance(a, ir.OpResult) and isinstance(b, ir.OpResult) and a.type == b.type):
            return False
        p, q = a.owner.operation, b.owner.operation
        if p.name != q.name or p.name not in _SPELLINGS or len(p.operands) != len(q.operands):
            return False
        if entries(p.attributes) != entries(q.attributes):
            return False
        pending += zip(p.operands, q.operands, strict=True)
    return True
