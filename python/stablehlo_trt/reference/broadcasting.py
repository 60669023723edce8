"""TensorRT's rule for broadcasting, which is stricter than NumPy's."""

from __future__ import annotations

from collections.abc import Sequence

from jaxlib.mlir import ir

from stablehlo_trt.dialects.accessors import shape_of
from stablehlo_trt.reference.frame import Frame


def check_broadcast(frame: Frame, operands: Sequence[ir.Value], *, trailing: int = 0) -> None:
    """Only a dimension that is statically 1 broadcasts. The last `trailing` dimensions are not compared."""
    shapes = [frame[operand].shape for operand in operands]
    if len(set(shapes)) == 1:
        return
    declared = [shape_of(operand) for operand in operands]
    for axis in range(len(shapes[0]) - trailing):
        if (
            len({shape[axis] for shape, static in zip(shapes, declared, strict=True) if static[axis] != 1})
            > 1
        ):
            raise ValueError(f"expected equal sizes in dimension {axis}, got the shapes {shapes}")
