"""Brings quantized programs into the arithmetic form that `trt-raise-quantization` recognizes."""

from __future__ import annotations

import re

import numpy as np
from jaxlib.mlir import ir
from jaxlib.mlir.dialects import stablehlo

from stablehlo_trt.context import operations, replace
from stablehlo_trt.elements import dense_attribute, quoted
from stablehlo_trt.passes.upstream import run_upstream
from stablehlo_trt.program import Program, weight_constants


def expand_quantization(program: Program) -> None:
    """Replaces quantized types with integers and floats, which is exact for every zero point."""
    module = program.module
    if "!quant." in module.operation.get_asm(large_elements_limit=0, assume_verified=True):
        _spell_unsigned_storage(program)
        run_upstream(module, "stablehlo-legalize-quantized-op-to-qdq", "stablehlo-legalize-quant-to-math")
    _widen_byte_weights(program)


def _spell_unsigned_storage(program: Program) -> None:
    """`!quant.uniform<u8:...>` -> `<ui8:...>`. They print alike, but upstream takes the first for signed."""

    def unsigned(type: ir.Type) -> ir.Type:
        text, count = re.subn(r"(?<=!quant\.uniform<)u(?=\d)", "ui", str(type))
        return ir.Type.parse(text, type.context) if count else type

    for op in operations(program.module):
        arguments = [argument for region in op.regions for block in region for argument in block.arguments]
        for value in (*arguments, *op.results):
            type = unsigned(value.type)
            if type != value.type and op.name == "stablehlo.constant":
                value.set_type(op.attributes["value"].type)
                with ir.InsertionPoint.after(op), op.location:
                    same_bits = stablehlo.BitcastConvertOp(type, value)
                value.replace_all_uses_except(same_bits.result, same_bits.operation)
            else:
                value.set_type(type)
    for function in program.functions.values():
        function.attributes["function_type"] = ir.TypeAttr.get(unsigned(function.type))


def _widen_byte_weights(program: Program) -> None:
    """An 8-bit weight -> convert(clamp(an i32 weight)), since TensorRT has no plain 8-bit constants.

    The clamp changes nothing, but tells the passes that these are 8-bit codes.
    """
    context = program.module.context
    resources: dict[str, ir.Attribute] = {}
    for op, name in weight_constants(program.module):
        byte = str(op.result.type.element_type)
        if byte not in ("i8", "ui8") or not (name in program.weights or name in resources):
            continue
        limits = np.iinfo(np.int8 if byte == "i8" else np.uint8)
        with ir.InsertionPoint(op), op.location:
            if name not in resources:
                wide_name = f"{name}.i32"
                program.weights[wide_name] = program.weights.pop(name).astype(np.int32)
                type = ir.RankedTensorType.get(op.result.type.shape, ir.IntegerType.get_signless(32))
                resources[name] = ir.Attribute.parse(f"dense_resource<{quoted(wide_name)}> : {type}", context)
            low, high = (
                stablehlo.constant(dense_attribute(np.array(limit, np.int32), context))
                for limit in (limits.min, limits.max)
            )
            codes = stablehlo.clamp(low, stablehlo.constant(resources[name]), high)
            narrow = stablehlo.convert(op.result.type, codes)
        replace(op, [narrow])
