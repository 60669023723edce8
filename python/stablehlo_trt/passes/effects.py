"""Compares what two runs of passes have left."""

from __future__ import annotations

from jaxlib.mlir import ir

from stablehlo_trt.context import entries, operations
from stablehlo_trt.elements import Array
from stablehlo_trt.portable import from_portable, to_portable
from stablehlo_trt.program import Program


def spelling(root: ir.Module | ir.OpView) -> str:
    """All but locations and the data of weights."""
    return str(root.operation.get_asm(print_generic_op_form=True, assume_verified=True))


def as_saved(program: Program) -> Program:
    """Saving drops the attributes that have their default values."""
    return from_portable(to_portable(program), program.weights)


def kinds_of_ops(program: Program) -> set[str]:
    """The same for any two partitions of one program."""
    return {
        f"{op.name} {[str(each.type) for each in op.results]} "
        + str({name: str(each) for name, each in entries(op.attributes).items() if name != "trt.fallback"})
        for op in operations(program.module)
        if not op.name.startswith(("func.", "builtin."))
    }


def changed_weights(old: Program, new: Program) -> set[str]:
    return {name for name, array in new.weights.items() if not _same(array, old.weights.get(name))}


def _same(array: Array, other: Array | None) -> bool:
    return array is other or (other is not None and array.tobytes() == other.tobytes())
