"""Spells a program's shape assertions as rules that a bundle can hold."""

from __future__ import annotations

from jaxlib.mlir import ir
from jaxlib.mlir.dialects import func, stablehlo

from stablehlo_trt.bundle.rules import OPERATIONS, ShapeRules, Term
from stablehlo_trt.elements import constant_value

_TYPES = ("tensor<i1>", "tensor<i32>", "tensor<i64>")


def rules_of(assertions: func.FuncOp) -> ShapeRules | None:
    """For a function that only asserts. None unless it computes with nothing but the sizes of arguments."""
    arguments = {argument: index for index, argument in enumerate(assertions.arguments)}
    terms: dict[Term, int] = {}
    positions: dict[ir.Value, int] = {}
    asserted = []
    *body, _ = (op.operation for op in assertions.entry_block.operations)
    for op in body:
        if op.name == "stablehlo.custom_call":
            if (
                op.attributes["call_target_name"].value != "shape_assertion"
                or op.operands[0] not in positions
            ):
                return None
            asserted.append(positions[op.operands[0]])
        elif term := _term(op, arguments, positions):
            positions[op.result] = terms.setdefault(term, len(terms))
        else:
            return None
    return ShapeRules(tuple(terms), tuple(asserted))


def _term(op: ir.Operation, arguments: dict[ir.Value, int], positions: dict[ir.Value, int]) -> Term | None:
    if len(op.results) != 1 or str(op.result.type) not in _TYPES:
        return None
    name = op.name.removeprefix("stablehlo.")
    if name == "constant":
        return "constant", (int(constant_value(op.attributes["value"], {})),)
    if name == "get_dimension_size" and op.operands[0] in arguments:
        return "size", (arguments[op.operands[0]], op.attributes["dimension"].value)
    if not all(operand in positions for operand in op.operands):
        return None
    operands = tuple(positions[operand] for operand in op.operands)
    if name == "compare":
        name = stablehlo.ComparisonDirectionAttr(op.attributes["comparison_direction"]).value
    elif str(op.result.type) == "tensor<i1>" and name not in ("and", "or", "select"):
        return None
    elif name == "convert":
        # Rules hold only values that fit in 32 bits, which no conversion changes.
        name, operands = "maximum", operands * 2
    return (name, operands) if name in OPERATIONS else None
