"""The MLIR behind a bundle, and what is worked out from it on demand."""

from __future__ import annotations

import dataclasses
import functools
from collections.abc import Collection, Sequence

from stablehlo_trt import reference
from stablehlo_trt.bundle.model import Outline, StoredProgram
from stablehlo_trt.bundle.profiles import POINTS, Profile, ValueRange, misfit
from stablehlo_trt.bundle.schedule import Step
from stablehlo_trt.bundle.signature import Array, Shape, Values, point_of
from stablehlo_trt.elements import shape_of
from stablehlo_trt.errors import CompileError, InputError
from stablehlo_trt.options import Options
from stablehlo_trt.outline import schedule_of, signature_of, updated_arguments
from stablehlo_trt.pipeline import Compilation, compile_program
from stablehlo_trt.portable import from_portable
from stablehlo_trt.program import Program
from stablehlo_trt.shapes.checks import ShapeChecks
from stablehlo_trt.shapes.profiles import bounds_of
from stablehlo_trt.shapes.propagation import Propagation
from stablehlo_trt.shapes.refinement import is_dynamic, size_arguments
from stablehlo_trt.xla import XlaSegment


class Stages:
    """The programs of a `Compilation`. Engines that are stored and run on a GPU never need `lowered`."""

    def __init__(
        self,
        prepared: Program,
        partitioned: Program,
        options: Options,
        profiles: Sequence[Profile],
        lowered: Program | None = None,
    ) -> None:
        self.prepared, self.partitioned, self._lowered = prepared, partitioned, lowered
        self.options, self.profiles = options, tuple(profiles)
        self.signature = signature_of(prepared, self.profiles)
        self.schedule = schedule_of(partitioned)
        self._propagation = Propagation(partitioned, self.schedule)

    @classmethod
    def of(cls, compilation: Compilation) -> Stages:
        programs = compilation.prepared, compilation.partitioned
        return cls(*programs, compilation.options, compilation.profiles, compilation.lowered)

    @classmethod
    def stored(
        cls,
        prepared: StoredProgram,
        partitioned: StoredProgram,
        options: Options,
        profiles: Sequence[Profile],
    ) -> Stages:
        return cls(_read(prepared), _read(partitioned), options, profiles)

    @property
    def lowered(self) -> Program:
        if self._lowered is None:
            self._lowered = self.recompiled().lowered
        return self._lowered

    def recompiled(self, gpu: str | None = None) -> Compilation:
        """Starts from the partitioned program, on which the user's passes have run already."""
        plain = dataclasses.replace(self.options, passes=())
        again = compile_program(self.partitioned, plain, self.profiles, gpu)
        return dataclasses.replace(again, prepared=self.prepared, options=self.options)

    def outline(self) -> Outline:
        entry = self.prepared.entry
        specializes = not self.profiles and is_dynamic(entry)
        declared = {
            i for profile in self.profiles for i, each in enumerate(profile) if isinstance(each, ValueRange)
        }
        return Outline(
            schedule=self.schedule,
            specializes=specializes,
            deciding=tuple(sorted(declared) if self.profiles else size_arguments(entry)),
            bounds=tuple(map(bounds_of, entry.type.inputs)),
            updates=updated_arguments(entry),
            rules=self._checks.rules() if self.profiles or specializes else None,
        )

    @property
    def engine_names(self) -> list[str]:
        """The steps that partitioning has given to TensorRT."""
        functions = self.partitioned.functions
        return [step.name for step in self.schedule.steps if "trt.xla" not in functions[step.name].attributes]

    @functools.cached_property
    def _checks(self) -> ShapeChecks:
        return ShapeChecks(self.prepared, self.signature)

    @functools.cached_property
    def segment_profiles(self) -> dict[str, list[Profile]]:
        return self._propagation.profiles(self.signature)

    def check_shapes(self, shapes: Sequence[Shape], values: Values) -> None:
        self._checks.check(shapes, values)

    def check_profiles(self) -> None:
        for number, profile in enumerate(self.profiles):
            for point in POINTS:
                try:
                    self.check_shapes(*point_of(self.signature, profile, point))
                except InputError as error:
                    raise CompileError(f"shapes: at the {point} of profile {number}, {error}") from None

    def holds(self, shapes: Sequence[Shape], values: Values, profile: int, engines: Collection[str]) -> bool:
        operands = self._propagation.operand_shapes(shapes, values)
        return not any(
            misfit(self.segment_profiles[step.name][profile], operands[step.name], step.values(values))
            for step in self.schedule.steps
            if step.name in engines
        )

    def evaluate(self, name: str, operands: Sequence[Array]) -> list[Array]:
        return reference.evaluate(self.lowered.function(name), self.lowered.weights, operands)

    def check_custom_calls(self, device: str) -> None:
        """For a program that has no shapes to compile its XLA segments for yet."""
        engines = self.engine_names
        for step in self.schedule.steps:
            if step.name not in engines:
                self._new_segment(step, device).warm_up()

    def xla_segment(self, step: Step, device: str) -> XlaSegment:
        """Compiled for the `opt` of the first profile."""
        segment = self._new_segment(step, device)
        shapes: list[Shape] = [shape_of(type) for type in self.partitioned.function(step.name).type.inputs]
        values = {}
        for profile in self.segment_profiles[step.name][:1]:
            for index, each in enumerate(profile):
                if isinstance(each, ValueRange):
                    values[index] = each.opt
                elif each:
                    shapes[index] = each.opt
        try:
            segment.warm_up(shapes, values)
        except InputError as error:
            raise CompileError(f"XLA cannot compile @{step.name}: {error}") from None
        return segment

    def _new_segment(self, step: Step, device: str) -> XlaSegment:
        return XlaSegment(self.partitioned, step.name, device, highest=self.options.precision == "highest")


def _read(stored: StoredProgram) -> Program:
    return (from_portable if stored.portable else Program.from_bytecode)(stored.code, stored.weights)
