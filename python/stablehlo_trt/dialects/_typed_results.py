"""Builders for the two ops whose generated ones leave the result's type to inference, which jaxlib lacks."""

from __future__ import annotations

from typing import Any

from jaxlib.mlir import ir

from stablehlo_trt.dialects import _trt_ops_gen as generated
from stablehlo_trt.dialects._ods_common import _cext, get_default_loc_context
from stablehlo_trt.elements import Array, dense_attribute


class ConstantOp(generated.ConstantOp):  # type: ignore[misc]
    def __init__(self, value: ir.Attribute | Array, *, loc: Any = None, ip: Any = None) -> None:
        """`value` is an elements attribute or a NumPy array."""
        attribute = (
            value if isinstance(value, ir.Attribute) else dense_attribute(value, get_default_loc_context(loc))
        )
        op = self.build_generic([attribute.type], [], {"value": attribute}, loc=loc, ip=ip)
        ir.OpView.__init__(self, op)


class DimOp(generated.DimOp):  # type: ignore[misc]
    def __init__(self, input: ir.Value, axis: int, *, loc: Any = None, ip: Any = None) -> None:
        i64 = ir.IntegerType.get_signless(64, input.context)
        size = ir.RankedTensorType.get([], i64, loc=input.location)
        op = self.build_generic([size], [input], {"axis": ir.IntegerAttr.get(i64, axis)}, loc=loc, ip=ip)
        ir.OpView.__init__(self, op)


def constant(value: ir.Attribute | Array, *, loc: Any = None, ip: Any = None) -> ir.Value:
    return ConstantOp(value, loc=loc, ip=ip).result


def dim(input: ir.Value, axis: int, *, loc: Any = None, ip: Any = None) -> ir.Value:
    return DimOp(input, axis, loc=loc, ip=ip).result


for op_class in (ConstantOp, DimOp):
    _cext.register_operation(generated._Dialect, replace=True)(op_class)
