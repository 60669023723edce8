"""Runs an engine once, in a process that may be lost to it."""

from __future__ import annotations

import signal
from collections.abc import Sequence

import numpy as np

from stablehlo_trt.bundle.engine import BuiltEngine
from stablehlo_trt.bundle.signature import Array
from stablehlo_trt.errors import CompileError
from stablehlo_trt.runtime.arrays import flat_values
from stablehlo_trt.runtime.cuda import driver
from stablehlo_trt.runtime.cuda.driver import api, checked
from stablehlo_trt.runtime.cuda.engine import LoadedEngine
from stablehlo_trt.runtime.cuda.memory import Pool
from stablehlo_trt.runtime.cuda.timeline import Timeline


def run_once(
    built: BuiltEngine, device: str, profile: int, operands: Sequence[Array], seconds: int
) -> tuple[list[Array], bytes]:
    """The results, and the kernels that TensorRT has compiled. A run past `seconds` ends the process."""
    if absence := driver.absence():
        raise CompileError(absence)
    engine = LoadedEngine(built, device)
    timeline, pool = Timeline(engine.gpu), Pool(engine.gpu)
    with engine.gpu:
        values = {i: flat_values(operands[i]) for i in engine.host_bindings if i < len(operands)}
        shaping = engine.shaping(profile, [each.shape for each in operands], values, timeline)
        blocks = list(map(pool.take, shaping.sizes))
        for block, operand in zip(blocks, map(np.ascontiguousarray, operands), strict=False):
            if operand.size:
                checked(
                    api.cuMemcpyHtoDAsync(block.address, operand.ctypes.data, operand.nbytes, timeline.stream)
                )
        # An engine without loops ends by itself, but may take long to compile its kernels for this shape.
        signal.alarm(seconds if built.engine.has_control_flow else 0)
        try:
            engine.record(shaping, tuple(block.address for block in blocks), timeline.stream, timeline)
            checked(api.cuStreamSynchronize(timeline.stream))
        finally:
            signal.alarm(0)
        outputs = zip(blocks[len(operands) :], shaping.outputs, engine.output_dtypes, strict=True)
        results = [
            driver.download(each.address, shape, dtype, timeline.stream) for each, shape, dtype in outputs
        ]
    timeline.close()
    return results, engine.kernels()
