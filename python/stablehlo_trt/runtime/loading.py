"""Loads an engine on a GPU, in a way that Ctrl-C can interrupt."""

from __future__ import annotations

from concurrent.futures import ThreadPoolExecutor
from typing import Any

from stablehlo_trt import workarounds
from stablehlo_trt.bundle.engine import BuiltEngine
from stablehlo_trt.options import Options


def load_engine(built: BuiltEngine, options: Options, device: str) -> Any:
    """None on the CPU, where the reference runs in its place."""
    if device == "cpu":
        return None

    from stablehlo_trt.runtime.cuda.engine import LoadedEngine

    limits = "shape-memory" in workarounds.needed_by(options.target())
    # On the main thread, Ctrl-C would be raised in TensorRT's call of its logger, which swallows it.
    thread = ThreadPoolExecutor(1)
    try:
        return thread.submit(LoadedEngine, built, device, limits_shapes=limits).result()
    finally:
        thread.shutdown(wait=False)
