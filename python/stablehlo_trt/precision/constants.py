"""What the values of a program's constants say: how large they are, and which model this is."""

from __future__ import annotations

import hashlib
import zlib
from collections import Counter

import numpy as np
from jaxlib.mlir import ir

from stablehlo_trt.context import operations
from stablehlo_trt.elements import Array, constant_value, resource_name
from stablehlo_trt.errors import CompileError, InputError
from stablehlo_trt.program import Program, real_constants
from stablehlo_trt.reference import Frame


def measure_constants(program: Program) -> None:
    """Sets `trt.magnitude` on each f32 weight, or expression of constants, that a layer uses."""
    known: set[ir.Value] = set()
    expressions = []
    for op in operations(program.module):
        is_layer = op.name.startswith("trt.") and not op.regions and len(op.results) > 0
        if is_layer and op.name not in ("trt.quantize", "trt.dequantize") and known.issuperset(op.operands):
            known.update(op.results)
            expressions.append(op)

    uses = Counter(operand for op in expressions for operand in op.operands)
    for_layers = {value for value in known if sum(1 for _ in value.uses) > uses[value]}
    frame, f64 = Frame(program.weights), ir.F64Type.get(program.module.context)
    for op in expressions:
        try:
            frame.run(op.opview)
        except (CompileError, InputError, KeyError):
            continue  # A weight without data, or a use of one: `lower` takes such programs.
        result = op.results[0]
        if result in for_layers and isinstance(result.type.element_type, ir.F32Type):
            op.attributes["trt.magnitude"] = ir.FloatAttr.get(f64, magnitude(frame[result]), loc=op.location)
        uses.subtract(op.operands)
        frame.free(value for value in (*op.operands, *op.results) if uses[value] == 0)


def measure_biases(program: Program) -> None:
    """Sets `trt.magnitude` on each f16 weight that is a vector."""
    f64 = ir.F64Type.get(program.module.context)
    for op in operations(program.module, "trt.constant"):
        array = program.weights.get(resource_name(op.attributes["value"]) or "")
        if array is not None and array.dtype == np.float16 and array.size in array.shape:
            op.attributes["trt.magnitude"] = ir.FloatAttr.get(f64, magnitude(array), loc=op.location)


def magnitude(array: Array) -> float:
    """The largest absolute value that is finite."""
    array = array[tuple(slice(None) if stride else slice(1) for stride in array.strides)]
    largest = max(float(array.max(initial=0)), -float(array.min(initial=0)))
    return largest if np.isfinite(largest) else magnitude(array[np.isfinite(array)])


def positive_vectors(program: Program) -> list[str]:
    """The names of the weights that may be the scales of 8-bit codes."""
    return [
        name
        for name, array in program.weights.items()
        if array.dtype == np.float32 and array.size in array.shape and '"' not in name and (array > 0).all()
    ]


def fingerprint(program: Program) -> str:
    """The same for two exports of one model, whatever their batch sizes, file names and weights' names."""
    checksums = set()
    for op in real_constants(program.module):
        if isinstance(op.result.type.element_type, ir.FloatType):
            flat = constant_value(op.attributes["value"], program.weights).reshape(-1)
            if flat.size and flat.strides != (0,) and (flat != flat[0]).any():
                checksums.add(zlib.crc32(np.ascontiguousarray(flat).view(np.uint8).data))
    return hashlib.sha256(str(sorted(checksums)).encode()).hexdigest()[:16]
