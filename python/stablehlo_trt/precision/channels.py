"""Measures the constants that `trt-fold-into-weights` asks about, channel by channel."""

from __future__ import annotations

import numpy as np
from jaxlib.mlir import ir

from stablehlo_trt.context import operations
from stablehlo_trt.elements import Array, dense_attribute
from stablehlo_trt.errors import CompileError, InputError
from stablehlo_trt.program import Program
from stablehlo_trt.reference import Frame

_CHANNELS = "trt.channels"


def measure_channels(program: Program) -> bool:
    """Answers the open requests, and says whether there was one."""
    requests = [op for op in _marked(program) if "peaks" not in op.attributes[_CHANNELS]]
    frame, done = Frame(program.weights), set[ir.Value]()
    for op in requests:
        axis = op.attributes[_CHANNELS]["axis"]
        try:
            array = np.moveaxis(_evaluate(op.results[0], frame, done), axis.value, 0)
        except (CompileError, InputError, KeyError):
            array = np.ones(1)  # A weight without data: `lower` takes such programs.
        rows = array.astype(np.float32, order="C").reshape(len(array), array.size // max(len(array), 1))
        with np.errstate(all="ignore"), op.context:
            # Inputs that vary are amplified by a row's norm, and those that are alike by its sum.
            gains = np.maximum(np.linalg.norm(rows, axis=1), np.abs(rows.sum(1)))
            measured = {"peaks": np.abs(rows).max(1, initial=0), "gains": gains}
            lists = {name: dense_attribute(each, op.context) for name, each in measured.items()}
            op.attributes[_CHANNELS] = ir.DictAttr.get({"axis": axis, **lists})
    return bool(requests)


def forget_channels(program: Program) -> bool:
    """Removes the measurements, and says whether there was one."""
    marked = _marked(program)
    for op in marked:
        del op.attributes[_CHANNELS]
    return bool(marked)


def _marked(program: Program) -> list[ir.Operation]:
    return [op for op in operations(program.module) if _CHANNELS in op.attributes]


def _evaluate(constant: ir.Value, frame: Frame, done: set[ir.Value]) -> Array:
    if constant not in done:
        op = constant.owner
        for operand in op.operands:
            _evaluate(operand, frame, done)
        frame.run(op.opview)
        done.add(constant)
    return frame[constant]
