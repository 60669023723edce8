"""Makes up arguments that suit a program, for checking and timing it."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from jaxlib.mlir import ir
from jaxlib.mlir.dialects import func, stablehlo

from stablehlo_trt.bundle.profiles import ValueRange
from stablehlo_trt.bundle.signature import Array, Signature
from stablehlo_trt.elements import dtype_of
from stablehlo_trt.runtime.seeding import seeded_inputs

_VIEWS = {f"stablehlo.{name}" for name in ("broadcast_in_dim", "convert", "reshape", "slice", "transpose")}
_KEEP_INDICES = _VIEWS | {
    f"stablehlo.{name}"
    for name in (
        "add",
        "clamp",
        "concatenate",
        "dynamic_broadcast_in_dim",
        "dynamic_reshape",
        "dynamic_slice",
        "maximum",
        "minimum",
        "select",
        "subtract",
    )
}
_MOST_KEYS = 1 << 15
_COUNT = 3


@dataclass(frozen=True)
class Example:
    arrays: Sequence[Array] = ()
    is_given: bool = False
    """False if the arrays are made up, or are yet to be."""
    is_foreign: bool = False
    """Whether calls will bring torch's or CuPy's arrays, which take time to reach XLA."""


def suitable_inputs(function: func.FuncOp, signature: Signature) -> list[Array]:
    """At the first `opt`. Indices spread over their table, and weights keep a product's results near 1."""
    arrays, random = seeded_inputs(signature, {}, 0), np.random.default_rng(1)
    for index, (argument, array) in enumerate(zip(function.arguments, arrays, strict=True)):
        if signature.profiles and isinstance(signature.profiles[0][index], ValueRange):
            continue
        if array.dtype.kind in "iu":
            arrays[index] = _integers(argument, array, random)
        elif array.dtype.kind != "b" and (terms := max(_found(argument, _VIEWS, _terms), default=0)):
            arrays[index] = np.asarray(array / math.sqrt(terms), array.dtype)
    return arrays


def _integers(argument: ir.Value, like: Array, random: np.random.Generator) -> Array:
    limit = min(_found(argument, _KEEP_INDICES, _limit), default=0)
    if not limit:
        # A scalar may count iterations, and any other tensor may be a mask.
        return like if like.ndim else np.array(_COUNT, like.dtype)
    limit = min(limit, np.iinfo(like.dtype).max)
    # Distinct where they can be, since either of two writes to one place may win.
    return np.asarray(random.choice(limit, like.shape, replace=like.size > limit), like.dtype)


def _found(start: ir.Value, through: set[str], ask: Callable[[ir.Operation, int], int]) -> Iterator[int]:
    """The positive answers of the ops that a value reaches, each asked with the operand's position."""
    seen, pending = {start}, [start]
    while pending:
        for use in pending.pop().uses:
            op, position = use.owner.operation, use.operand_number
            if (answer := ask(op, position)) > 0:
                yield answer
            elif op.name == "stablehlo.while" or op.name in through:
                next_value = op.regions[1].blocks[0].arguments[position] if op.regions else op.result
                if next_value not in seen:
                    seen.add(next_value)
                    pending.append(next_value)


def _limit(op: ir.Operation, position: int) -> int:
    """How many values make sense for an integer operand."""
    table = getattr(op.operands[0].type, "shape", [])
    match op.name.partition(".")[2]:
        case "gather" if position == 1:
            axes = stablehlo.GatherDimensionNumbers(op.attributes["dimension_numbers"]).start_index_map
        case "scatter" if position == len(op.results):
            numbers = stablehlo.ScatterDimensionNumbers(op.attributes["scatter_dimension_numbers"])
            axes = numbers.scattered_dims_to_operand_dims
        case "dynamic_slice" if position >= 1:
            axes = [position - 1]
        case "dynamic_update_slice" if position >= 2:
            axes = [position - 2]
        case "sort" | "top_k" if dtype_of(op.operands[position].type).kind in "iu":
            return _MOST_KEYS
        case _:
            return 0
    return min((table[axis] for axis in axes), default=0)


def _terms(op: ir.Operation, position: int) -> int:
    """How many terms a product sums, if the operand is in the place of its weights."""
    if position != 1 or op.name not in ("stablehlo.dot_general", "stablehlo.convolution"):
        return 0
    shape = op.operands[1].type.shape
    if op.name == "stablehlo.dot_general":
        axes = stablehlo.DotDimensionNumbers(
            op.attributes["dot_dimension_numbers"]
        ).rhs_contracting_dimensions
    else:
        numbers = stablehlo.ConvDimensionNumbers(op.attributes["dimension_numbers"])
        axes = [numbers.kernel_input_feature_dimension, *numbers.kernel_spatial_dimensions]
    return math.prod(max(shape[axis], 1) for axis in axes)
