"""The types and attributes of `trt` ops, as plain Python values."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from typing import TypeVar

from jaxlib.mlir import ir

from stablehlo_trt.dialects import trt

T = TypeVar("T")

DYNAMIC = -1
"""The extent of a `?` dimension, as TensorRT spells it."""


def shape_of(value: ir.Value) -> tuple[int, ...]:
    return tuple(max(extent, DYNAMIC) for extent in value.type.shape)


def with_sizes(value: ir.Value, sizes: Iterable[T]) -> list[int | T]:
    """The shape of `value`, with one of `sizes` in place of each `?`."""
    return _mixed(value.type.shape, sizes)


def slice_start(op: trt.SliceOp, dynamic_start: Iterable[T]) -> list[int | T]:
    """Where a slice starts, with one of `dynamic_start` in place of each operand."""
    return _mixed(list(op.start), dynamic_start)


def slice_mode(op: trt.SliceOp) -> trt.SliceMode:
    return trt.SliceMode(op.mode.value) if "mode" in op.attributes else trt.SliceMode.STRICT_BOUNDS


def before_second_transpose(op: trt.ShuffleOp, shape: Sequence[T]) -> list[T]:
    """The shape that a shuffle reshapes to, given that of its result."""
    second = list(range(len(shape)) if op.second is None else op.second)
    return [shape[second.index(axis)] for axis in range(len(shape))]


def body_of(region: ir.Region) -> tuple[list[ir.Value], list[ir.OpView], list[ir.Value]]:
    """The arguments of a region, its ops but for the terminator, and the values that it gives back."""
    block = region.blocks[0]
    *ops, terminator = block.operations
    return list(block.arguments), ops, list(terminator.operands)


def captured_by(region: ir.Region) -> list[ir.Value]:
    """The values from outside that a region uses at any depth, in order of first use."""
    block = region.blocks[0]
    own = {*block.arguments, *(result for op in block.operations for result in op.results)}
    used = (value for op in block.operations for value in needed_by(op))
    return list(dict.fromkeys(value for value in used if value not in own))


def needed_by(op: ir.OpView) -> Iterator[ir.Value]:
    """The operands of `op`, and the values that its regions capture."""
    yield from op.operands
    for region in op.regions:
        yield from captured_by(region)


def _mixed(static: Sequence[int], dynamic: Iterable[T]) -> list[int | T]:
    marker, remaining = ir.ShapedType.get_dynamic_size(), iter(dynamic)
    return [next(remaining) if entry == marker else entry for entry in static]
