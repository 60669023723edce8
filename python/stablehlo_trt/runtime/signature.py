"""What a program takes and gives."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from jaxlib.mlir import ir

from stablehlo_trt.elements import dtype_of, shape_of
from stablehlo_trt.frontend.signature import argument_names
from stablehlo_trt.program import Program

if TYPE_CHECKING:
    from stablehlo_trt.runtime.ranges import Profile

Shape = tuple[int, ...]
Values = dict[int, tuple[int, ...]]
"""The elements of the integer arguments that decide sizes, by position."""


@dataclass(frozen=True)
class TensorSpec:
    name: str
    dtype: np.dtype[Any]
    shape: Shape
    """A dynamic dimension is -1."""

    def __str__(self) -> str:
        return spell(self.dtype, self.shape)


@dataclass(frozen=True)
class Signature:
    inputs: tuple[TensorSpec, ...]
    outputs: tuple[TensorSpec, ...]
    profiles: tuple[Profile, ...] = ()

    def argument(self, index: int) -> str:
        """An argument as messages name it."""
        name = self.inputs[index].name
        return f"argument {index}" if name == f"arg{index}" else f"argument {index} ('{name}')"

    def __str__(self) -> str:
        inputs = ", ".join(f"{spec.name}: {spec}" for spec in self.inputs)
        return f"({inputs}) -> ({', '.join(map(str, self.outputs))})"


def spell(dtype: object, shape: Shape) -> str:
    return f"{dtype}[{', '.join('?' if size < 0 else str(size) for size in shape)}]"


def signature_of(program: Program, profiles: tuple[Profile, ...] = ()) -> Signature:
    """Arguments are named after their locations where those are distinct, and else `arg0`, `arg1`..."""
    function = program.entry
    names = argument_names(function)
    if len(set(names)) < len(names):
        names = [f"arg{index}" for index in range(len(names))]
    return Signature(
        tuple(_spec(name, type) for name, type in zip(names, function.type.inputs, strict=True)),
        tuple(_spec(f"result{index}", type) for index, type in enumerate(function.type.results)),
        profiles,
    )


def _spec(name: str, type: ir.Type) -> TensorSpec:
    return TensorSpec(name, dtype_of(type), shape_of(type))
