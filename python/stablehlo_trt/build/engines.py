"""Builds the engines of a program, side by side in workers."""

from __future__ import annotations

import contextlib
import sys
from collections.abc import Sequence

from jaxlib.mlir.dialects import func

from stablehlo_trt import translate
from stablehlo_trt.build.crew import Crew
from stablehlo_trt.build.stages import Stages
from stablehlo_trt.build.weight_inputs import with_weight_inputs
from stablehlo_trt.build.worker import Overdue, WorkerLost
from stablehlo_trt.bundle.engine import BuiltEngine, Engine
from stablehlo_trt.errors import CompileError
from stablehlo_trt.tensorrt_library import VERSION
from stablehlo_trt.translate.progress import BuildProgress


def build_engines(stages: Stages, names: Sequence[str], device: str) -> dict[str, BuiltEngine | CompileError]:
    """Each engine, or why there is none. Without the option `fallback`, the first failure is raised."""
    builder = _Builder(stages, Crew(device, stages.options.build_timeout))
    return dict(zip(names, builder.build_all(names), strict=True))


class _Builder:
    def __init__(self, stages: Stages, crew: Crew) -> None:
        self._options, self._crew = stages.options, crew
        self._lowered, self._profiles = stages.lowered, stages.segment_profiles
        self._display = BuildProgress("Building engines")

    def build_all(self, names: Sequence[str]) -> list[BuiltEngine | CompileError]:
        is_shown = sys.stderr is not None and sys.stderr.isatty()
        with self._display if is_shown else contextlib.nullcontext():
            return self._crew.map(self._attempt, names)

    def _attempt(self, name: str) -> BuiltEngine | CompileError:
        self._display.phase_start(f"@{name}", None, None)
        try:
            return self._build(name)
        except CompileError as error:
            if isinstance(error, WorkerLost):
                error = CompileError(f"{VERSION} cannot build @{name}: {error}")
            if not self._options.fallback:
                raise error from None
            return error
        finally:
            self._display.phase_finish(f"@{name}")

    def _build(self, name: str) -> BuiltEngine:
        if self._options.refittable:
            function, weights = with_weight_inputs(self._lowered, name)
            try:
                return BuiltEngine(self._translate(name, function, len(weights)), weights)
            except Overdue:
                raise
            except CompileError:
                pass  # Some layers take only constants. Such an engine is built again at each refit.
        return BuiltEngine(self._translate(name, self._lowered.function(name), 0))

    def _translate(self, name: str, function: func.FuncOp, weight_inputs: int) -> Engine:
        profiles = [[*profile, *[None] * weight_inputs] for profile in self._profiles[name]]
        return translate.build_engine(
            function,
            self._lowered.weights,
            profiles=profiles if any(map(any, profiles)) else (),
            options=translate.BuildOptions(
                tf32=self._options.precision != "highest",
                optimization_level=self._options.optimization_level,
                workspace_limit=self._options.workspace_limit,
            ),
            worker=self._crew.run,
        )
