"""Estimates of an op's arithmetic and a tensor's size. A dynamic dimension counts as 1."""

from __future__ import annotations

import math

from jaxlib.mlir import ir
from jaxlib.mlir.dialects import stablehlo

from stablehlo_trt.elements import dtype_of

_MOVES_DATA = frozenset(
    """bitcast_convert broadcast broadcast_in_dim concatenate concatenation constant dynamic_broadcast_in_dim
    dynamic_gather dynamic_iota dynamic_pad dynamic_reshape dynamic_slice dynamic_update_slice gather
    get_dimension_size get_tuple_element identity iota optimization_barrier pad real_dynamic_slice
    reinterpret reshape return reverse shuffle slice transpose tuple yield""".split()  # noqa: SIM905
)
_CONTROL_FLOW = ("while", "if", "case", "loop")


def tensor_bytes(type: ir.Type) -> int:
    return math.prod(_shape(type)) * dtype_of(type).itemsize


def flops(op: ir.Operation) -> int:
    """A multiply-add counts as two, and a loop's body once."""
    kind = op.name.partition(".")[2]
    if kind in _CONTROL_FLOW:
        blocks = [block for region in op.regions for block in region.blocks]
        return sum(flops(inner.operation) for block in blocks for inner in block.operations)
    if kind in _MOVES_DATA or not len(op.results) or not len(op.operands):
        return 0
    operand, results = _shape(op.operands[0].type), math.prod(_shape(op.results[0].type))
    match kind:
        case "dot_general":
            numbers = stablehlo.DotDimensionNumbers(op.attributes["dot_dimension_numbers"])
            return 2 * results * math.prod(operand[axis] for axis in numbers.lhs_contracting_dimensions)
        case "convolution" | "dynamic_conv":
            kernel, features = _shape(op.operands[1].type), 0
            if "dimension_numbers" in op.attributes:
                numbers = stablehlo.ConvDimensionNumbers(op.attributes["dimension_numbers"])
                features = numbers.kernel_output_feature_dimension
            return 2 * results * math.prod(kernel) // max(kernel[features], 1)
        case "matrix_multiply":
            return 2 * results * math.prod(operand[-1:])
        case "reduce_window":
            return results * math.prod(op.attributes["window_dimensions"])
        case "fft":
            return int(5 * results * math.log2(max(math.prod(op.attributes["fft_length"]), 2)))
        case "sort" | "top_k":
            return int(math.prod(operand) * math.log2(max([2, *operand[-1:]])))
        case "cholesky":
            return results * operand[-1] // 3
        case "triangular_solve":
            return results * operand[-1]
        case "scatter":
            return math.prod(_shape(op.operands[len(op.operands) - 1].type))
    return max(results, math.prod(operand))


def _shape(type: ir.Type) -> list[int]:
    return [1 if size < 0 else size for size in type.shape] if isinstance(type, ir.RankedTensorType) else []
