"""Builds the engines and XLA segments of a compilation."""

from __future__ import annotations

import warnings
from collections.abc import Mapping
from typing import TYPE_CHECKING

from stablehlo_trt.elements import shape_of
from stablehlo_trt.errors import CompileError, InputError
from stablehlo_trt.options import Compilation
from stablehlo_trt.runtime.calls import Call
from stablehlo_trt.runtime.devices import FallbackWarning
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

    def __init__(self, compilation: Compilation, device: str) -> None:
        self.compilation = compilation
        self.device = device
        self.report = compilation.report
        self.signature = signature_of(compilation.prepared, tuple(compilation.profiles))
        self.schedule = schedule_of(compilation.partitioned)
        self.engines: dict[str, Engine] = {}
        self.loaded: dict[str, LoadedEngine] = {}
        self.segments: dict[str, XlaSegment] = {}

        entry, profiles = compilation.prepared.entry, self.signature.profiles
        self.specializes = not profiles and is_dynamic(entry)
        declared = {i for profile in profiles for i, each in enumerate(profile) if isinstance(each, ValueRange)}
        self.deciding = sorted(declared) if profiles else size_arguments(entry)
        """The arguments whose values are read on the host at each call."""
        dynamic = profiles or self.specializes
        self.checks = ShapeChecks(compilation.prepared, self.signature) if dynamic else None
        self._propagation = Propagation(compilation.partitioned, self.schedule)
        self._profiles: dict[str, list[Profile]] = {}

    def complete(self, engines: Mapping[str, Engine] | None = None, progress: bool = False) -> Build:
        """Builds the engines, unless `engines` has them, and compiles all other segments with XLA."""
        functions = self.compilation.partitioned.functions
        for_xla = [step for step in self.schedule.steps if "trt.xla" in functions[step.name].attributes]
        if self.specializes:
            for step in for_xla:
                self._new_segment(step).check_custom_calls()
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
                self._add_engine(engines[step.name] if engines else self.build_engine(step.name, progress))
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

    def build_engine(self, name: str, progress: bool = False) -> Engine:
        from stablehlo_trt.translate import BuildOptions, build_engine

        options, lowered = self.compilation.options, self.compilation.lowered
        profiles = self._profiles[name]
        return build_engine(
            lowered.function(name),
            lowered.weights,
            profiles=profiles if any(map(any, profiles)) else (),
            options=BuildOptions(
                tf32=options.precision != "highest",
                optimization_level=options.optimization_level,
                workspace_limit=options.workspace_limit,
                refittable=options.refittable,
                progress=progress,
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

    def _add_engine(self, engine: Engine) -> None:
        if self.device != "cpu":
            from stablehlo_trt.runtime.cuda.engine import LoadedEngine

            self.loaded[engine.name] = LoadedEngine(engine, self.device)
        self.engines[engine.name] = engine

    def _new_segment(self, step: Step) -> XlaSegment:
        highest = self.compilation.options.precision == "highest"
        return XlaSegment(self.compilation.partitioned, step.name, self.device, highest=highest)

    def _add_segment(self, step: Step) -> None:
        segment = self._new_segment(step)
        shapes: list[Shape] = [shape_of(t) for t in self.compilation.partitioned.function(step.name).type.inputs]
        values = {}
        for profile in self._profiles[step.name][:1]:
            for index, each in enumerate(profile):
                if isinstance(each, ValueRange):
                    values[index] = each.opt
                elif each:
                    shapes[index] = each.opt
        try:
            segment.compiled(shapes, values)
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
