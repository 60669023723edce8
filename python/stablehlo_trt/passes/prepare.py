"""`prepare`: brings what exporters write into the one form that the core expects."""

from __future__ import annotations

import numpy as np
from jaxlib.mlir import ir

from stablehlo_trt.context import BILINEAR_SAMPLE, inline_block, operations, replace
from stablehlo_trt.elements import dense_attribute, dtype_of, real_constant_of
from stablehlo_trt.passes.chlo import decompose_chlo, recover_chlo
from stablehlo_trt.passes.conditionals import flatten_deep_conditionals
from stablehlo_trt.passes.inlining import inline_calls
from stablehlo_trt.passes.quantization import expand_quantization
from stablehlo_trt.passes.registry import register_pass
from stablehlo_trt.passes.scans import raise_running_sums
from stablehlo_trt.passes.sharding import drop_sharding
from stablehlo_trt.passes.slices import share_slice_starts
from stablehlo_trt.passes.tuples import flatten_tuples
from stablehlo_trt.passes.upstream import run_upstream
from stablehlo_trt.program import Program


@register_pass("prepare")
def prepare(program: Program, *, keep_composites: bool = False) -> None:
    """Inlines calls, and removes deprecated ops, quantized types, tuples and sharding annotations.

    Nothing is simplified, since StableHLO's canonicalization may change results. A program that is
    already partitioned stays as it is.
    """
    if any("trt.schedule" in function.attributes for function in program.functions.values()):
        return
    module = program.module
    drop_sharding(module)
    run_upstream(module, "stablehlo-legalize-deprecated-ops{fail-on-unused=false}")
    raise_running_sums(module)
    recover_chlo(module)
    if not keep_composites:
        run_upstream(module, f"stablehlo-legalize-composite-to-call{{except={BILINEAR_SAMPLE}}}")
    inline_calls(program)
    expand_quantization(program)
    decompose_chlo(module)
    flatten_tuples(program)
    share_slice_starts(module)
    _take_constant_branches(module)
    flatten_deep_conditionals(module)
    _narrow_double_constants(module)


def _narrow_double_constants(module: ir.Module) -> None:
    """convert(f64 scalar) -> a constant. With x64 JAX writes Python's floats so, and TensorRT has no f64."""
    for op in operations(module, "stablehlo.convert"):
        source = op.operands[0]
        if str(source.type) != "tensor<f64>" or str(op.result.type.element_type) not in (
            "f32",
            "f16",
            "bf16",
        ):
            continue
        if (value := real_constant_of(source)) is None:
            continue
        with np.errstate(over="ignore"):
            narrow = dense_attribute(value.astype(dtype_of(op.result.type)), module.context)
        with ir.InsertionPoint(op), op.location:
            folded = ir.Operation.create("stablehlo.constant", [op.result.type], attributes={"value": narrow})
        replace(op, [folded.result])
        if not any(True for _ in source.uses):
            source.owner.operation.erase()


def _take_constant_branches(module: ir.Module) -> None:
    """case(constant) -> that branch. JAX chooses among the lowerings for several platforms this way."""
    for op in operations(module, "stablehlo.case"):
        index = _constant_index(op.operands[0])
        if index is None:
            continue
        branch = op.regions[index if 0 <= index < len(op.regions) else len(op.regions) - 1]
        inline_block(op, branch.blocks[0])


def _constant_index(value: ir.Value, steps: int = 8) -> int | None:
    if not (steps and isinstance(value, ir.OpResult)):
        return None
    op = value.owner.operation
    if op.name == "stablehlo.convert" and op.operands[0].type == value.type:
        return _constant_index(op.operands[0], steps - 1)
    if op.name == "stablehlo.clamp":
        low, index, high = (_constant_index(each, steps - 1) for each in op.operands)
        return None if low is None or index is None or high is None else min(max(index, low), high)
    stored = real_constant_of(value)
    return None if stored is None else int(stored)
