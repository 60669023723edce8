"""Puts new weights into a build, and keeps each engine that a fresh compilation would build alike."""

from __future__ import annotations

import dataclasses
import difflib
import functools
import os
import warnings
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from stablehlo_trt import compiler
from stablehlo_trt.elements import Array
from stablehlo_trt.errors import CompileError, InputError
from stablehlo_trt.options import CALIBRATED, UNCONVERTED, Compilation, Options, Pipeline
from stablehlo_trt.passes.effects import as_saved, changed_weights, kinds_of_ops, spelling
from stablehlo_trt.precision.calibration import kept_batches, measure_ranges, requests_in
from stablehlo_trt.precision.conversion import listed
from stablehlo_trt.precision.ranges import Calibration
from stablehlo_trt.precision.staleness import ranges_reached_by
from stablehlo_trt.program import Program
from stablehlo_trt.runtime.arrays import kind_of
from stablehlo_trt.runtime.build import Build
from stablehlo_trt.runtime.built_engine import BuiltEngine
from stablehlo_trt.runtime.devices import RebuildWarning
from stablehlo_trt.runtime.signature import spell
from stablehlo_trt.runtime.weight_inputs import weight_data

NewWeights = Mapping[str, Any] | str | os.PathLike[str]
Measure = Callable[[Program], Mapping[str, float]]

_SAFETENSORS_DTYPES = {
    "BOOL": "bool",
    "BF16": "bfloat16",
    "C64": "complex64",
    "F8_E4M3": "float8_e4m3fn",
    "F8_E5M2": "float8_e5m2",
    **{f"F{bits}": f"float{bits}" for bits in (16, 32, 64)},
    **{f"I{bits}": f"int{bits}" for bits in (8, 16, 32, 64)},
    **{f"U{bits}": f"uint{bits}" for bits in (8, 16, 32, 64)},
}


def checked_weights(build: Build, source: NewWeights, calibration: object) -> dict[str, Array]:
    options = build.compilation.options
    if not options.refittable:
        raise InputError("refit: the program was compiled without refittable=True")
    if not build.has_weights:
        raise InputError("refit: the artifact was saved with weights=False")
    if not isinstance(source, Mapping | str | os.PathLike):
        raise InputError(
            f"refit: expected a mapping or the path of a safetensors file, got {type(source).__name__}"
        )
    if calibration is not None and options.precision not in CALIBRATED:
        raise InputError(
            f"refit: calibration is for the precision 'int8' or 'fp8', not {options.precision!r}"
        )
    given = source if isinstance(source, Mapping) else _read_safetensors(source)
    return {name: _checked(name, array, build.compilation.prepared.weights) for name, array in given.items()}


def measure_on(build: Build, calibration: object) -> Measure:
    signature, options = build.signature, build.compilation.options
    batches = kept_batches(signature, calibration)
    return functools.partial(measure_ranges, signature=signature, batches=batches, options=options)


def refitted(build: Build, weights: Mapping[str, Array], measure: Measure | None, *, anew: bool) -> Build:
    """A new build. The old one is untouched, so a failure changes nothing and calls in flight finish.

    Whatever was decided from the values of weights is decided again. With `anew`, so is every measured range.
    """
    old = build.compilation
    options, prepared = with_own_passes(old), _with(old.prepared, weights)
    partitioned, report = _with(old.partitioned, weights), build.report
    if _runs_python(options):
        again, own_report = compiler.partition(prepared, options, old.profiles)
        if spelling(as_saved(again).module) == spelling(as_saved(old.partitioned).module):
            partitioned = Program(old.partitioned.module, again.weights)
        else:
            partitioned, report = again, own_report
    same_segments = partitioned.module is old.partitioned.module

    calibration = Calibration(build.calibration.names, measure or build.calibration.measure)
    plain = dataclasses.replace(options, passes=())
    if options.precision in CALIBRATED:
        changed = changed_weights(old.partitioned, partitioned) if same_segments and not anew else None
        marked = compiler.marked_for_ranges(partitioned, plain, old.profiles)
        ranges, calibration = _new_ranges(marked, options.ranges or {}, calibration, changed)
        options, plain = (dataclasses.replace(each, ranges=ranges) for each in (options, plain))
    if same_segments and options.precision in UNCONVERTED:
        lowered = _with(old.lowered, partitioned.weights)
    else:
        lowered = compiler.compile_program(partitioned, plain, old.profiles).lowered

    compilation = Compilation(
        prepared=prepared,
        partitioned=partitioned,
        lowered=lowered,
        options=options,
        profiles=old.profiles,
        report=report,
    )
    new = Build(compilation, build.device, cache=build.cache)
    new.calibration = calibration
    if not same_segments:
        _warn("the program's own passes treat the new weights otherwise, so its engines are")
        return new.complete()
    engines = {
        name: _with_new_data(built, old.lowered, lowered) for name, built in build.warmed_engines().items()
    }
    if all(engines.values()):
        new.built_on = build.built_on
    return new.complete(engines)


def with_own_passes(compilation: Compilation) -> Options:
    """A file holds only the names of its passes, so those that have these names here must prove the same."""
    if all(isinstance(each, Pipeline) for each in compilation.options.passes):
        return compilation.options
    need = f"the artifact was compiled with passes={list(compilation.options.passes)}, which must run again"
    try:
        options = compiler.with_bound_passes(compilation.options)
    except CompileError as error:
        raise InputError(f"{need}: {error}") from None
    if _runs_python(options):
        again = as_saved(compiler.partition(compilation.prepared, options, compilation.profiles)[0])
        stored = compilation.partitioned
        if kinds_of_ops(again) != kinds_of_ops(as_saved(stored)) or changed_weights(stored, again):
            raise InputError(f"{need}, but those that are registered under these names give another program")
    return options


def _runs_python(options: Options) -> bool:
    """No other pass sees the data of weights."""
    return any(isinstance(each, Pipeline) and each.passes for each in options.passes)


def _with(program: Program, weights: Mapping[str, Array]) -> Program:
    return Program(program.module, {**program.weights, **weights})


def _new_ranges(
    marked: Program, old: Mapping[str, float], calibration: Calibration, changed: set[str] | None
) -> tuple[dict[str, float], Calibration]:
    """Without `changed`, no measured range holds any more."""
    names = list(requests_in(marked))
    suspects = names if changed is None else ranges_reached_by(changed, marked)
    stale = [name for name in suspects if name in calibration.names or name not in old]
    if stale and calibration.measure is None:
        raise InputError(
            f"refit: the ranges of {listed(stale)} were measured with the old weights; pass calibration= "
            "with batches of sample inputs, or compile with ranges=dict(ranges) to keep them for any weights"
        )
    measured = calibration.measure(marked) if stale and calibration.measure else {}
    ranges = {name: measured[name] if name in stale and name in measured else old.get(name) for name in names}
    kept = {name: limit for name, limit in ranges.items() if limit is not None}
    return kept, dataclasses.replace(calibration, names=calibration.names.union(stale))


def _with_new_data(built: BuiltEngine, old: Program, new: Program) -> BuiltEngine | None:
    """None for an engine that must be built again."""
    name = built.engine.name
    if spelling(old.function(name)) != spelling(new.function(name)):
        _warn(f"the new weights change the types or the ranges in @{name}, so it is")
    # These differ if the plan holds its weights, or if it is from a release that folded them otherwise.
    elif weight_data(old, name) != list(built.weights):
        _warn(f"@{name} cannot take its weights as inputs, so it is")
    else:
        return dataclasses.replace(built, weights=weight_data(new, name))
    return None


def _warn(cause: str) -> None:
    warnings.warn(f"refit: {cause} built again", RebuildWarning, stacklevel=2)


def _checked(name: Any, array: Any, present: Mapping[str, Array]) -> Array:
    if name not in present:
        close = difflib.get_close_matches(str(name), present, n=1)
        hint = f"did you mean '{close[0]}'?" if close else "`weights` lists the names"
        raise InputError(f"refit: the program has no weight {name!r}; {hint}")
    expected = spell(present[name].dtype, present[name].shape)
    kind = kind_of(array)
    actual = spell(kind.dtype(array), tuple(array.shape)) if kind else type(array).__name__
    if kind is None or actual != expected:
        raise InputError(f"refit: weight '{name}': expected {expected}, got {actual}")
    return np.array(kind.to_numpy(array), order="C")


def _read_safetensors(path: str | os.PathLike[str]) -> dict[str, Array]:
    import safetensors

    # safetensors' own NumPy reader lacks the 8-bit floats.
    try:
        with open(path, "rb") as file:
            tensors = safetensors.deserialize(file.read())  # type: ignore[no-untyped-call, unused-ignore]
    except (OSError, safetensors.SafetensorError) as error:
        raise InputError(f"refit: cannot read {path} as safetensors: {error}") from None
    for name, tensor in tensors:
        if tensor["dtype"] not in _SAFETENSORS_DTYPES:
            raise InputError(f"refit: weight '{name}' in {path} has the unsupported dtype {tensor['dtype']}")
    return {
        name: np.frombuffer(tensor["data"], _SAFETENSORS_DTYPES[tensor["dtype"]]).reshape(tensor["shape"])
        for name, tensor in tensors
    }
