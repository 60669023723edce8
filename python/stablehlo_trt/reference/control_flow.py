"""Loops and conditionals."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import closing

import numpy as np
from jaxlib.mlir import ir

from stablehlo_trt.dialects import trt
from stablehlo_trt.dialects.accessors import shape_of
from stablehlo_trt.elements import Array, dtype_of
from stablehlo_trt.reference.frame import Frame, evaluates


@evaluates(trt.WhileOp)
def evaluate_while(op: trt.WhileOp, frame: Frame) -> list[Array]:
    carried = frame.arrays(op.inits)
    with (
        closing(frame.region(op.condition, repeats=True)) as condition,
        closing(frame.region(op.body, repeats=True)) as body,
    ):
        while condition(carried)[0]:
            carried = _of_same_shapes(carried, body(carried))
    return carried


@evaluates(trt.ForOp)
def evaluate_for(op: trt.ForOp, frame: Frame) -> list[Array]:
    carried, sequences = frame.arrays(op.inits), frame.arrays(op.sequences)
    (count,) = frame.sizes([op.count])
    if any(len(sequence) < count for sequence in sequences):
        raise ValueError(f"expected {count} rows to loop over, got {min(map(len, sequences))}")

    stacked = list(op.outputs)[len(carried) :]
    stacks: list[list[Array]] = [[] for _ in stacked]
    with closing(frame.region(op.body, repeats=True)) as body:
        for index in range(count):
            yielded = body([*carried, *(sequence[index, ...] for sequence in sequences)])
            carried = _of_same_shapes(carried, yielded[: len(carried)])
            for stack, row in zip(stacks, yielded[len(carried) :], strict=True):
                stack.append(row)
        if count == 0 and any(min(shape_of(value)[1:], default=0) < 0 for value in stacked):
            # Only the body knows the sizes of its rows.
            rows = body([*carried, *(np.zeros(s.shape[1:], s.dtype) for s in sequences)])[len(carried) :]
            return [*carried, *(row[None][:0] for row in rows)]
    return [
        *carried,
        *(np.stack(rows) if rows else _empty(v) for rows, v in zip(stacks, stacked, strict=True)),
    ]


@evaluates(trt.IfOp)
def evaluate_if(op: trt.IfOp, frame: Frame) -> list[Array]:
    with closing(frame.region(op.on_true if frame[op.condition] else op.on_false)) as branch:
        return branch([])


def _of_same_shapes(before: Sequence[Array], after: list[Array]) -> list[Array]:
    for index, (old, new) in enumerate(zip(before, after, strict=True)):
        if old.shape != new.shape:
            raise ValueError(f"carried value {index} changes its shape from {old.shape} to {new.shape}")
    return after


def _empty(stack: ir.Value) -> Array:
    return np.empty((0, *shape_of(stack)[1:]), dtype_of(stack.type.element_type))
