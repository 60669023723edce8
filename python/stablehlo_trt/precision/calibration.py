"""Measures the ranges of activations by running a program on sample data."""

from __future__ import annotations

import functools
import sys
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from jaxlib.mlir import ir
from rich.console import Console
from rich.progress import track

from stablehlo_trt import reference
from stablehlo_trt.bundle.schedule import Step
from stablehlo_trt.bundle.signature import Shape, Signature, Values
from stablehlo_trt.context import operations
from stablehlo_trt.elements import Array
from stablehlo_trt.errors import CompileError, InputError
from stablehlo_trt.hosting import buffers_of
from stablehlo_trt.locations import describe, name_scope
from stablehlo_trt.options import Options
from stablehlo_trt.outline import schedule_of
from stablehlo_trt.precision.histogram import Histogram
from stablehlo_trt.program import Program
from stablehlo_trt.runtime.arrays import kind_of
from stablehlo_trt.runtime.calls import as_arrays, describe_call
from stablehlo_trt.runtime.guests import Guest, HostGuest
from stablehlo_trt.xla import XlaSegment

RANGE = "trt.range"


class Interpreter:
    """Runs a partitioned program with its `trt` functions on the reference, and builds no engine."""

    device = "cpu"

    def __init__(self, program: Program, observe: reference.Observer | None = None) -> None:
        self._program, self._observe = program, observe
        self._schedule = schedule_of(program)
        self.names = [name for name, each in program.functions.items() if "trt.engine" in each.attributes]
        self._segments = {
            name: XlaSegment(program, name, "cpu", guests=self)
            for name, function in program.functions.items()
            if "trt.xla" in function.attributes
        }

    def __call__(self, inputs: Sequence[Array]) -> list[Array]:
        return self._schedule.run(inputs, self._run_step)

    def _run_step(self, step: Step, operands: list[Array]) -> list[Array]:
        if step.name in self._segments:
            return [np.asarray(result) for result in self._segments[step.name](operands)]
        return self._evaluate(step.name, operands)

    def _evaluate(self, name: str, operands: list[Array]) -> list[Array]:
        return reference.evaluate(
            self._program.function(name), self._program.weights, operands, self._observe
        )

    def for_call(
        self, entry: str, names: Collection[str], shapes: Sequence[Shape], values: Values
    ) -> dict[str, Guest]:
        """The engines in loops and branches, whose shapes are static."""
        types = {name: self._program.function(name).type for name in names}
        return {
            name: HostGuest(
                functools.partial(self._evaluate, name), buffers_of(type.inputs), buffers_of(type.results)
            )
            for name, type in types.items()
        }


def requests_in(program: Program) -> dict[str, ir.Operation]:
    """The marks of `trt-request-ranges`, each named after the first product that needs it."""
    marks = [op for op in operations(program.module, "trt.identity") if RANGE in op.attributes]
    named, seen = {}, Counter[str]()
    for op in sorted(marks, key=lambda op: op.attributes[RANGE]["order"].value):
        name = f"{name_scope(op.location) or 'product'}:{op.attributes[RANGE]['role'].value}"
        named[f"{name}#{seen[name]}" if seen[name] else name] = op
        seen[name] += 1
    return named


def measure_ranges(
    program: Program, signature: Signature, batches: object, options: Options
) -> dict[str, float]:
    """Runs a program that `trt-request-ranges` has marked on each batch."""
    names = {op.result: name for name, op in requests_in(program).items()}
    histograms = {name: Histogram(counts=options.calibration_method != "max") for name in names.values()}

    def observe(value: ir.Value, array: Array) -> None:
        if value in names:
            if problem := _non_finite(array):
                raise InputError(f"it gives {problem} at {describe(value.owner.location)}")
            histograms[names[value]].add(array)

    run, has_data = Interpreter(program, observe), False
    quiet = sys.stderr is None or not sys.stderr.isatty()
    shown = track(
        checked_batches(batches), "Calibrating", console=Console(stderr=True), transient=True, disable=quiet
    )
    for number, batch in enumerate(shown):
        try:
            arrays = _arrays_of(signature, batch)
            run(arrays)
        except InputError as error:
            raise CompileError(f"calibration: batch {number}: {error}") from None
        has_data |= not arrays or any(array.size for array in arrays)
    if not has_data:
        raise CompileError("calibration: the data is empty: expected at least one batch of sample inputs")
    method, percentile = options.calibration_method, options.calibration_percentile
    return {name: histogram.limit(method, percentile) for name, histogram in histograms.items()}


def checked_batches(batches: object) -> Iterable[Any]:
    if not isinstance(batches, Iterable) or isinstance(batches, str | bytes | Mapping):
        raise CompileError(f"calibration: expected an iterable of batches, got {type(batches).__name__}")
    return batches


def kept_batches(signature: Signature, batches: object) -> list[tuple[Array, ...]]:
    """Checked copies, to measure other weights on."""
    kept = []
    for number, batch in enumerate(checked_batches(batches)):
        try:
            kept.append(tuple(map(np.array, _arrays_of(signature, batch))))
        except InputError as error:
            raise CompileError(f"calibration: batch {number}: {error}") from None
    return kept


def snapshot(leaf: Any) -> Any:
    """An array as a copy in NumPy, and a number as it is."""
    kind = kind_of(leaf)
    return np.array(kind.to_numpy(leaf)) if kind else leaf


def host_arrays(signature: Signature, given: Sequence[Any]) -> list[Array]:
    """The arguments of a call, checked, as NumPy arrays."""
    arrays = as_arrays(signature, given)
    kinds = describe_call(signature, arrays, ()).kinds
    return [kind.to_numpy(array) for kind, array in zip(kinds, arrays, strict=True)]


def batch_arrays(signature: Signature, batch: object) -> list[Array]:
    """A batch has an array for each argument: in a tuple, by name, or alone."""
    if isinstance(batch, Mapping):
        expected = [spec.name for spec in signature.inputs]
        if set(batch) != set(expected):
            raise InputError(f"expected the keys {expected}, got {list(batch)}")
        batch = [batch[name] for name in expected]
    return host_arrays(signature, batch if isinstance(batch, tuple | list) else [batch])


def _arrays_of(signature: Signature, batch: object) -> list[Array]:
    arrays = batch_arrays(signature, batch)
    for index, array in enumerate(arrays):
        # Infinity may be a mask. If it reaches a product, that is reported there.
        if _non_finite(array) == "NaN":
            raise InputError(f"{signature.argument(index)} holds NaN")
    return arrays


def _non_finite(array: Array) -> str | None:
    return None if np.isfinite(array).all() else "NaN" if np.isnan(array).any() else "infinity"
