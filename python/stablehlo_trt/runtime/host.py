"""Runs a built program without a GPU: engines on the NumPy reference, and the rest on XLA's CPU backend."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from stablehlo_trt import reference
from stablehlo_trt.elements import Array
from stablehlo_trt.errors import InputError
from stablehlo_trt.runtime.calls import Call, deliver
from stablehlo_trt.runtime.schedule import Step

if TYPE_CHECKING:
    from stablehlo_trt.runtime.build import Build
    from stablehlo_trt.runtime.executable import Route


class HostRunner:
    def __init__(self, build: Build) -> None:
        self._build = build

    def route(self, call: Call, profile: int) -> Route:
        def run(arrays: Sequence[Any], out: Sequence[Any] | None, stream: int | None) -> tuple[Any, ...]:
            if stream is not None:
                raise InputError("stream: this executable runs on the CPU, which has no streams")
            inputs = [kind.to_numpy(array) for kind, array in zip(call.kinds, arrays, strict=True)]
            results = self._build.schedule.run(inputs, self._run_step)
            # The reference may give views of inputs and weights.
            return deliver([np.array(result, order="C") for result in results], call.result_kind, out)

        return run

    def synchronize(self) -> None:
        """Calls have finished when they return."""

    def _run_step(self, step: Step, operands: list[Array]) -> list[Array]:
        if step.name in self._build.segments:
            return [np.asarray(result) for result in self._build.segments[step.name](operands)]
        lowered = self._build.compilation.lowered
        return reference.evaluate(lowered.function(step.name), lowered.weights, operands)
