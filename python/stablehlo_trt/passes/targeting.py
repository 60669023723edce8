"""Tells the core's passes which TensorRT a program is for."""

from __future__ import annotations

from jaxlib.mlir import ir

from stablehlo_trt.program import Program
from stablehlo_trt.target import Target

TARGET = "trt.target"


def set_target(program: Program, target: Target) -> None:
    program.module.operation.attributes[TARGET] = ir.Attribute.parse(
        target.attribute(), program.module.context
    )


def clear_target(program: Program) -> None:
    """For a program that is saved, or that XLA runs."""
    if TARGET in program.module.operation.attributes:
        del program.module.operation.attributes[TARGET]
