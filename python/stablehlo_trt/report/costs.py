"""Estimates of an op's arithmetic and of the bytes that it moves. A dynamic dimension counts as 1."""

from __future__ import annotations

import math
from collections.abc import Iterable

from jaxlib.mlir import ir
from jaxlib.mlir.dialects import stablehlo

from stablehlo_trt.elements import dtype_of
from stablehlo_trt.errors import CompileError
from stablehlo_trt.report.loops import is_control_flow, ops_in, repeats

_MOVES_DATA = frozenset(
    """bitcast_convert broadcast broadcast_in_dim concatenate concatenation constant dynamic_broadcast_in_dim
    dynamic_gather dynamic_iota dynamic_pad dynamic_reshape dynamic_slice dynamic_update_slice gather
    get_dimension_size get_tuple_element identity iota optimization_barrier pad real_dynamic_slice
    reinterpret reshape return reverse shuffle slice transpose tuple yield""".split()  # noqa: SIM905
)
_MOVES_NOTHING = frozenset(
    """bitcast_convert constant dynamic_reshape get_dimension_size get_tuple_element identity
    optimization_barrier reinterpret reshape return tuple yield""".split()  # noqa: SIM905
)


def tensor_bytes(type: ir.Type) -> int:
    """Nothing for a token, a tuple or another type that no array has."""
    try:
        return math.prod(_shape(type)) * dtype_of(type).itemsize
    except CompileError:
        return 0


def moved_bytes(op: ir.Operation) -> int:
    """What an op reads and writes if it is fused with no other. Loops and calls count as in `flops`."""
    kind = op.name.partition(".")[2]
    if is_control_flow(op):
        return repeats(op) * sum(map(moved_bytes, ops_in(op)))
    if kind in _MOVES_NOTHING or op.name == "func.call":
        return 0
    operands = list(op.operands)
    match kind:
        case "slice" | "dynamic_slice" | "real_dynamic_slice" | "gather" | "dynamic_gather":
            return 2 * _bytes(op.results) + _bytes(operands[1:])
        case "dynamic_update_slice":
            return _bytes(operands[1:]) + _bytes(operands[1:2])
        case "scatter":
            indices = len(op.results)
            return _bytes(operands[indices:]) + _bytes(operands[indices + 1 :])
    return _bytes(operands) + _bytes(op.results)


def flops(op: ir.Operation) -> int:
    """A multiply-add counts as two, a loop's body once for each evident trip, and a call as nothing."""
    kind = op.name.partition(".")[2]
    if is_control_flow(op):
        return repeats(op) * sum(map(flops, ops_in(op)))
    if kind in _MOVES_DATA or op.name == "func.call" or not len(op.results) or not len(op.operands):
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


def _bytes(values: Iterable[ir.Value]) -> int:
    return sum(tensor_bytes(value.type) for value in values)


def _shape(type: ir.Type) -> list[int]:
    return [1 if size < 0 else size for size in type.shape] if isinstance(type, ir.RankedTensorType) else []
