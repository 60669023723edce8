"""Works out the shapes that cross between segments from the shapes of the program's arguments."""

from __future__ import annotations

import functools
from collections.abc import Sequence

from stablehlo_trt.bundle.profiles import POINTS, Profile, Range, ShapeRange, ValueRange
from stablehlo_trt.bundle.schedule import Schedule, Step
from stablehlo_trt.bundle.signature import Shape, Signature, Values, point_of
from stablehlo_trt.elements import shape_of
from stablehlo_trt.errors import CompileError
from stablehlo_trt.program import Program
from stablehlo_trt.shapes.refinement import RefinementError, extract, refine


class Propagation:
    def __init__(self, partitioned: Program, schedule: Schedule) -> None:
        self._program = partitioned
        self._schedule = schedule
        self._segment = functools.cache(functools.partial(extract, partitioned))
        self._consumed = {slot for step in schedule.steps for slot in step.operands}

    def operand_shapes(self, shapes: Sequence[Shape], values: Values) -> dict[str, list[Shape]]:
        """The shapes that each segment is called with."""
        found = {}

        def result_shapes(step: Step, operands: list[Shape]) -> list[Shape]:
            found[step.name] = operands
            declared = [shape_of(type) for type in self._program.function(step.name).type.results]
            wanted = [index for index, slot in enumerate(step.results) if slot in self._consumed]
            if not any(-1 in declared[index] for index in wanted):
                return declared
            refined = refine(self._segment(step.name), operands, step.values(values))
            results = [shape_of(type) for type in refined.entry.type.results]
            if any(-1 in results[index] for index in wanted):
                raise CompileError(
                    f"the sizes of the results of @{step.name}, {results}, "
                    "do not follow from the shapes of the program's arguments"
                )
            return results

        self._schedule.run(shapes, result_shapes)
        return found

    def profiles(self, signature: Signature) -> dict[str, list[Profile]]:
        """Each segment's version of each of the program's profiles."""
        found: dict[str, list[Profile]] = {step.name: [] for step in self._schedule.steps}
        for profile in signature.profiles:
            try:
                points = [self.operand_shapes(*point_of(signature, profile, point)) for point in POINTS]
            except RefinementError as error:
                raise CompileError(f"shapes: the ranges do not fit the program: {error}") from None
            for step in self._schedule.steps:
                types = self._program.function(step.name).type.inputs
                ranges: list[Range | None] = []
                for index, slot in enumerate(step.operands):
                    if slot < len(profile) and isinstance(profile[slot], ValueRange):
                        ranges.append(profile[slot])
                    else:
                        shapes = [point[step.name][index] for point in points]
                        ranges.append(None if types[index].has_static_shape else _hull(shapes))
                found[step.name].append(ranges)
        return found


def _hull(shapes: list[Shape]) -> ShapeRange:
    """An inner size need not grow with the program's: it may be a remainder or a difference."""
    return ShapeRange(map(min, *shapes), shapes[1], map(max, *shapes))
