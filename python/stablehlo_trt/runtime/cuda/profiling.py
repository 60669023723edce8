"""Times each layer of each engine, and traces it back to the user's source."""

from __future__ import annotations

import collections
import copy
import json
import statistics
import time
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import jax

from stablehlo_trt.context import operations
from stablehlo_trt.locations import describe
from stablehlo_trt.runtime.cuda.engine import LoadedEngine
from stablehlo_trt.runtime.cuda.runner import CudaRunner
from stablehlo_trt.runtime.executable import LayerTime
from stablehlo_trt.translate import sources_of
from stablehlo_trt.translate.tensorrt_api import trt

if TYPE_CHECKING:
    from stablehlo_trt.runtime.build import Build
    from stablehlo_trt.runtime.calls import Call
    from stablehlo_trt.runtime.xla import XlaSegment

_RUNS = 9

Times = dict[tuple[str, str], float]
"""Milliseconds, by segment and layer."""


class _Profiler(trt.IProfiler):  # type: ignore[misc]
    def __init__(self, segment: str, times: Times) -> None:
        super().__init__()
        self._segment, self._times = segment, times

    def report_layer_time(self, layer: str, milliseconds: float) -> None:
        self._times[self._segment, layer] += milliseconds


class _TimedSegment:
    """XLA's segments are timed whole, from the host."""

    def __init__(self, name: str, segment: XlaSegment, times: Times) -> None:
        self._name, self._segment, self._times = name, segment, times
        self.device, self.on_gpu = segment.device, segment.on_gpu

    def __call__(self, arrays: Sequence[Any]) -> Any:
        jax.block_until_ready(arrays)
        start = time.perf_counter()
        results = jax.block_until_ready(self._segment(arrays))
        self._times[self._name, self._name] += 1000 * (time.perf_counter() - start)
        return results


def profile_call(build: Build, call: Call, profile: int, arrays: Sequence[Any]) -> list[LayerTime]:
    """Runs on engines that are loaded anew, since a context cannot be rid of its profiler."""
    times: Times = collections.defaultdict(float)
    timed: Any = copy.copy(build)
    timed.segments = {name: _TimedSegment(name, segment, times) for name, segment in build.segments.items()}
    timed.loaded = {
        name: LoadedEngine(built, build.device, _Profiler(name, times))
        for name, built in build.warmed_engines().items()
    }
    runner = CudaRunner(timed)
    route, runs = runner.route(call, profile), []
    for _ in range(_RUNS):
        times.clear()
        route(arrays, None, None)
        runner.synchronize()
        runs.append(dict(times))

    metadata = {name: _metadata(engine) for name, engine in timed.loaded.items()}
    layers = []
    for segment, layer in runs[-1]:
        if segment in metadata:
            places = [place for _, place in sources_of(f"{layer} {metadata[segment].get(layer, '')}")]
        else:
            ops = operations(build.compilation.partitioned.function(segment))
            places = [describe(op.location) for op in ops if "trt.fallback" in op.attributes]
        median = statistics.median(run.get((segment, layer), 0.0) for run in runs)
        layers.append(LayerTime(segment, layer, tuple(dict.fromkeys(places)), median))
    return layers


def _metadata(engine: LoadedEngine) -> dict[str, str]:
    """For each fused layer, text that names the layers it was made from."""
    with engine.gpu:
        inspector = engine.plan.engine.create_engine_inspector()
        text = inspector.get_engine_information(trt.LayerInformationFormat.JSON)
    layers = json.loads(text, strict=False)["Layers"]
    return {layer["Name"]: layer.get("Metadata", "") for layer in layers if isinstance(layer, dict)}
