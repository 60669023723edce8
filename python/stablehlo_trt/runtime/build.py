"""Builds the engines and XLA segments of a compilation."""

from __future__ import annotations

import contextlib
import dataclasses
import sys
import warnings
from collections.abc import Mapping
from typing import TYPE_CHECKING

from jaxlib.mlir.dialects import func

from stablehlo_trt import workarounds
from stablehlo_trt.elements import shape_of
from stablehlo_trt.errors import CompileError, InputError
from stablehlo_trt.options import Compilation
from stablehlo_trt.precision.ranges import Calibration
from stablehlo_trt.runtime.built_engine import BuiltEngine
from stablehlo_trt.runtime.calls import Call
from stablehlo_trt.runtime.devices import FallbackWarning, gpu_name
from stablehlo_trt.runtime.propagation import Propagation
from stablehlo_trt.runtime.ranges import POINTS, Profile, ValueRange, misfit, point_of
from stablehlo_trt.runtime.refinement import is_dynamic, size_arguments
from stablehlo_trt.runtime.schedule import Step, schedule_of
from stablehlo_trt.runtime.shape_checks import ShapeChecks
from stablehlo_trt.runtime.signature import Shape, signature_of
from stablehlo_trt.runtime.xla import XlaSegment

if TYPE_CHECKING:
    from stablehlo_trt.runtime.cuda.engine import LoadedEngine
    from stablehlo_trt.translate import Engine


class Build:
    """Everything that calls need, for one device.

    A dynamic program without ranges has no engines or segments: each shape gets a build of its own.
    """

    def __init__(
        self, compilation: Compilation, device: str, *, cache: bool = False, has_weights: bool = True
    ) -> None:
        self.compilation = compilation
        self.device = device
        self.built_on = gpu_name(device)
        """The GPU that the plans were built on, if any."""
        self.cache = cache
        """Whether specializations go through the cache."""
        self.has_weights = has_weights
        """False if the plans hold the only copy of the engines' weights."""
        self.calibration = Calibration()
        self.report = compilation.report
        self.signature = signature_of(compilation.prepared, tuple(compilation.profiles))
        self.schedule = schedule_of(compilation.partitioned)
        self.engines: dict[str, BuiltEngine] = {}
        self.loaded: dict[str, LoadedEngine] = {}
        self.segments: dict[str, XlaSegment] = {}

        entry, profiles = compilation.prepared.entry, self.signature.profiles
        self.specializes = not profiles and is_dynamic(entry)
        declared = {
            i for profile in profiles for i, each in enumerate(profile) if isinstance(each, ValueRange)
        }
        self.deciding = sorted(declared) if profiles else size_arguments(entry)
        """The arguments whose values are read on the host at each call."""
        dynamic = profiles or self.specializes
        self.checks = ShapeChecks(compilation.prepared, self.signature) if dynamic else None
        self._propagation = Propagation(compilation.partitioned, self.schedule)
        self._profiles: dict[str, list[Profile]] = {}

    def complete(self, engines: Mapping[str, BuiltEngine | None] | None = None) -> Build:
        """Builds the engines, and compiles the other segments with XLA.

        `engines` names all that are to be engines, and has those that need no building.
        """
        functions = self.compilation.partitioned.functions
        for_xla = [step for step in self.schedule.steps if "trt.xla" in functions[step.name].attributes]
        if self.specializes:
            for step in for_xla:
                self._new_segment(step).warm_up()
            return self

        self._check_profiles()
        self._profiles = self._propagation.profiles(self.signature)
        # First, so that an unknown custom call is reported before a long build.
        for step in for_xla:
            self._add_segment(step)
        for step in self.schedule.steps:
            if step.name in self.segments:
                continue
            if engines is not None and step.name not in engines:
                self._add_segment(step)
                continue
            try:
                self._add_engine((engines or {}).get(step.name) or self._build_engine(step.name))
            except CompileError as error:
                self._fall_back(step, error)
        return self

    def holds(self, call: Call, profile: int) -> bool:
        """Whether the ranges that were propagated to inner engines hold a call that is within `profile`."""
        if len(self.schedule.steps) == 1:
            return True
        shapes = self._propagation.operand_shapes(call.shapes, call.values)
        return not any(
            misfit(self._profiles[step.name][profile], shapes[step.name], step.values(call.values))
            for step in self.schedule.steps
            if step.name in self.engines
        )

    def warmed_engines(self) -> dict[str, BuiltEngine]:
        """With the kernels that TensorRT has compiled for them by now."""
        return self.engines | {
            name: dataclasses.replace(self.engines[name], kernels=loaded.kernels())
            for name, loaded in self.loaded.items()
        }

    def _build_engine(self, name: str) -> BuiltEngine:
        lowered = self.compilation.lowered
        if self.compilation.options.refittable:
            from stablehlo_trt.runtime.weight_inputs import with_weight_inputs

            function, weights = with_weight_inputs(lowered, name)
            # Some layers take only constants. Such an engine is built again at each refit.
            with contextlib.suppress(CompileError):
                return BuiltEngine(self._translate(name, function, len(weights)), weights)
        return BuiltEngine(self._translate(name, lowered.function(name), 0))

    def _translate(self, name: str, function: func.FuncOp, weight_inputs: int) -> Engine:
        from stablehlo_trt.translate import BuildOptions, build_engine

        options = self.compilation.options
        profiles = [[*profile, *[None] * weight_inputs] for profile in self._profiles[name]]
        return build_engine(
            function,
            self.compilation.lowered.weights,
            profiles=profiles if any(map(any, profiles)) else (),
            options=BuildOptions(
                tf32=options.precision != "highest",
                optimization_level=options.optimization_level,
                workspace_limit=options.workspace_limit,
                progress=sys.stderr is not None and sys.stderr.isatty(),
            ),
        )

    def _check_profiles(self) -> None:
        for number, profile in enumerate(self.signature.profiles):
            for point in POINTS:
                try:
                    assert self.checks is not None
                    self.checks.check(*point_of(self.signature, profile, point))
                except InputError as error:
                    raise CompileError(f"shapes: at the {point} of profile {number}, {error}") from None

    def _add_engine(self, built: BuiltEngine) -> None:
        if self.device != "cpu":
            from stablehlo_trt.runtime.cuda.engine import LoadedEngine

            limits = "shape-memory" in workarounds.needed_by(self.compilation.options.target())
            self.loaded[built.engine.name] = LoadedEngine(built, self.device, limits_shapes=limits)
        self.engines[built.engine.name] = built

    def _new_segment(self, step: Step) -> XlaSegment:
        highest = self.compilation.options.precision == "highest"
        return XlaSegment(self.compilation.partitioned, step.name, self.device, highest=highest)

    def _add_segment(self, step: Step) -> None:
        segment = self._new_segment(step)
        shapes: list[Shape] = [
            shape_of(t) for t in self.compilation.partitioned.function(step.name).type.inputs
        ]
        values = {}
        for profile in self._profiles[step.name][:1]:
            for index, each in enumerate(profile):
                if isinstance(each, ValueRange):
                    values[index] = each.opt
                elif each:
                    shapes[index] = each.opt
        try:
            segment.warm_up(shapes, values)
        except InputError as error:
            raise CompileError(f"XLA cannot compile @{step.name}: {error}") from None
        self.segments[step.name] = segment

    def _fall_back(self, step: Step, error: CompileError) -> None:
        if not self.compilation.options.fallback:
            raise error
        try:
            self._add_segment(step)
        except CompileError as second:
            raise CompileError(f"{error}\nXLA cannot take its place: {second}") from None
        warnings.warn(f"@{step.name} runs on XLA instead of TensorRT: {error}", FallbackWarning, stacklevel=2)
        self.report = self.report.with_fallback(step.name, str(error))
