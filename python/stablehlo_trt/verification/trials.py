"""Runs a program, or a piece of it, on XLA and in the way that is under suspicion."""

from __future__ import annotations

import dataclasses
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
from jaxlib.mlir import ir

from stablehlo_trt.api.executable import build_executable
from stablehlo_trt.comparison import Tolerance
from stablehlo_trt.context import operations
from stablehlo_trt.elements import Array
from stablehlo_trt.errors import CompileError, InputError
from stablehlo_trt.options import CALIBRATED, Options
from stablehlo_trt.outline import signature_of
from stablehlo_trt.pipeline import Profiles, compile_program, marked_for_ranges
from stablehlo_trt.precision.calibration import RANGE, Interpreter, measure_ranges, requests_in
from stablehlo_trt.program import Program
from stablehlo_trt.xla import XlaSegment, jax_device

Runner = Callable[[Sequence[Array]], Sequence[Array]]

_LABEL = re.compile(r'"#(\d+):"')


@dataclass(frozen=True)
class Case:
    """A prepared program and its inputs."""

    program: Program
    inputs: Sequence[Array]
    profiles: Profiles = ()


@dataclass(frozen=True)
class Judge:
    """Says what is right."""

    tolerance: Tolerance
    device: str

    def load(self, program: Program) -> Runner:
        """XLA's CPU backend compiles faster, but lacks some of what is exported for CUDA."""
        segments = [XlaSegment(program, "main", "cpu")]

        def run(inputs: Sequence[Array]) -> list[Array]:
            try:
                return [np.asarray(result) for result in segments[-1](inputs)]
            except (CompileError, RuntimeError) as error:
                if segments[-1].on_gpu or self.device == "cpu" or jax_device(self.device) is None:
                    raise CompileError(f"XLA cannot run the program to compare with: {error}") from None
            segments.append(XlaSegment(program, "main", self.device, highest=True))
            return run(inputs)

        return run

    def expected(self, case: Case) -> Sequence[Array]:
        return self.load(case.program)(case.inputs)

    def accepts(self, run: Runner, inputs: Sequence[Array], expected: Sequence[Array]) -> bool:
        try:
            return self.tolerance.accepts(run(inputs), expected)
        except InputError:
            return False  # The reference raises where TensorRT's result is undefined.


@dataclass(frozen=True)
class Suspect:
    """A way to compile and run. The device "cpu" means the reference, for which no engine is built."""

    options: Options
    device: str
    ranges: Mapping[tuple[str, str], float] = field(default_factory=dict)
    """By the label of a product and the role of its operand, since a range's name differs in a piece."""

    @classmethod
    def of(cls, case: Case, options: Options, device: str) -> Suspect:
        """Labels the ops of the case's program, if it has ranges."""
        options = dataclasses.replace(
            options, fallback=True, max_batch=None, placement="tensorrt", check=False
        )
        if options.precision not in CALIBRATED:
            return cls(options, device)
        for number, op in enumerate(operations(case.program.module)):
            op.location = ir.Location.name(f"#{number}:", op.location, op.context)
        given, marked = options.ranges or {}, marked_for_ranges(case.program, options, case.profiles)
        requests = requests_in(marked).items()
        return cls(
            options, device, {key: given[name] for name, op in requests if name in given for key in _keys(op)}
        )

    def but(self, *, device: str | None = None, **options: object) -> Suspect:
        changed = Options(**{**vars(self.options), **options})
        return Suspect(changed, device or self.device, self.ranges)

    def options_for(self, case: Case) -> Options:
        """With the whole program's ranges. Those that only a piece needs are measured on its inputs."""
        if self.options.precision not in CALIBRATED:
            return self.options
        marked = marked_for_ranges(case.program, self.options, case.profiles)
        requests = requests_in(marked)
        ranges = {
            name: self.ranges[key] for name, op in requests.items() for key in _keys(op) if key in self.ranges
        }
        if len(ranges) < len(requests):
            ranges = measure_ranges(marked, signature_of(case.program), [case.inputs], self.options) | ranges
        return dataclasses.replace(self.options, ranges=ranges)

    def load(self, case: Case) -> Runner:
        compilation = compile_program(case.program, self.options_for(case), case.profiles)
        if self.device == "cpu":
            return Interpreter(compilation.lowered)
        executable = build_executable(compilation, self.device)
        return lambda inputs: executable(*inputs)


def _keys(request: ir.Operation) -> list[tuple[str, str]]:
    return [
        (label, request.attributes[RANGE]["role"].value) for label in _LABEL.findall(str(request.location))
    ]
