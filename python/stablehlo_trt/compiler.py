"""The default pipeline, and the functions that run it: `explain`, `lower` and `compile`."""

from __future__ import annotations

import dataclasses
import functools
from collections.abc import Iterable, Sequence
from typing import Any

from jaxlib.mlir import ir

from stablehlo_trt import runtime, workarounds
from stablehlo_trt.diagnostics import error_at
from stablehlo_trt.elements import dtype_of
from stablehlo_trt.errors import CompileError
from stablehlo_trt.frontend.signature import (
    argument_attributes,
    inherit_argument_names,
    set_argument_attributes,
)
from stablehlo_trt.frontend.sources import read
from stablehlo_trt.options import CALIBRATED, Compilation, Options
from stablehlo_trt.passes import PassManager
from stablehlo_trt.passes.precompute import store_precomputed
from stablehlo_trt.passes.syntax import list_option
from stablehlo_trt.passes.targeting import clear_target, set_target
from stablehlo_trt.precision import conversion
from stablehlo_trt.precision.calibration import kept_batches, measure_ranges, requests_in
from stablehlo_trt.precision.constants import fingerprint
from stablehlo_trt.precision.ranges import Calibration, Ranges, measured_names
from stablehlo_trt.program import Program, weight_constants
from stablehlo_trt.report import Report, analyze
from stablehlo_trt.runtime import Executable, ValueRange
from stablehlo_trt.runtime.devices import choose_device
from stablehlo_trt.runtime.executable import build_of
from stablehlo_trt.runtime.refinement import size_arguments
from stablehlo_trt.runtime.signature import signature_of
from stablehlo_trt.target import claim_edition

Profiles = Sequence[Sequence[Any]]


def compile(
    source: object, *, shapes: Any = None, device: str = "auto", cache: bool = True, **options: Any
) -> Executable:
    """Compiles a program to TensorRT engines, with XLA for any ops that TensorRT lacks.

    `source` is anything that `read` takes. `shapes` has a `ShapeRange` or None for each argument, or is
    a list of such lists. `device` is "cuda", "cpu" (a NumPy reference of TensorRT's layers) or "auto".
    The other options are `precision`, `fallback`, `max_batch`, `min_segment_size`, `xla_ops`,
    `xla_locations`, `assume_finite`, `f16_accumulation`, `optimization_level`, `workspace_limit`,
    `refittable`, `passes`, `f32_ops`, `f32_locations`, `calibration`, `calibration_method`,
    `calibration_percentile`, `ranges`, `tensorrt` and `disabled_workarounds`.
    """
    prepared, chosen, profiles = front_end(source, shapes, options)
    batches, measure = options.get("calibration"), None
    if chosen.refittable and batches is not None:
        signature = signature_of(prepared)
        batches = kept_batches(signature, batches)
        measure = functools.partial(measure_ranges, signature=signature, batches=batches, options=chosen)
    checked = checked_options(prepared, chosen, profiles, device, batches)
    executable = runtime.compile_executable(prepared, checked, profiles, device, cache)
    build_of(executable).calibration = Calibration(
        measured_names(checked.ranges or {}, chosen.ranges), measure
    )
    return executable


def lower(source: object, *, shapes: Any = None, **options: Any) -> Program:
    """Runs every pass that `compile` runs, with the same options, and builds nothing."""
    prepared, chosen, profiles = front_end(source, shapes, options)
    chosen = with_ranges(prepared, chosen, profiles, options.get("calibration"))
    lowered = compile_program(prepared, chosen, profiles).lowered
    if not chosen.refittable:
        store_precomputed(lowered)
    return lowered


def calibrate(source: object, batches: Iterable[Any], *, shapes: Any = None, **options: Any) -> Ranges:
    """Measures the ranges that the precisions "int8" and "fp8" need, on the CPU, and builds nothing.

    A batch has an array for each argument: in a tuple, by name, or alone. The options are `compile`'s.
    """
    prepared, chosen, profiles = front_end(source, shapes, {**options, "precision": "int8"})
    return Ranges(with_ranges(prepared, chosen, profiles, batches).ranges or {}, model=fingerprint(prepared))


def explain(source: object, *, shapes: Any = None, **options: Any) -> Report:
    """Says what `compile` would run in TensorRT and what on XLA, and builds nothing."""
    return partition(*front_end(source, shapes, options))[1]


def compile_program(
    prepared: Program, options: Options, profiles: Profiles, gpu: str | None = None
) -> Compilation:
    """Runs the passes that follow `prepare`, on copies of the program."""
    partitioned, report = partition(prepared, options, profiles)
    lowered = partitioned.copy()
    conversion.optimize(lowered, options)
    conversion.lower_precision(lowered, options)
    PassManager(_finalize_step(options)).run(lowered)
    return Compilation(
        prepared=prepared,
        partitioned=partitioned,
        lowered=lowered,
        options=options,
        profiles=profiles,
        report=dataclasses.replace(report, target=str(options.target(gpu))),
    )


def checked_options(
    prepared: Program, options: Options, profiles: Profiles, device: str, batches: object
) -> Options:
    """Refuses what cannot be built for `device`, and only then calibrates."""
    for op, name in weight_constants(prepared.module):
        if name not in prepared.weights:
            raise error_at(
                op, f"the weight '{name}' has no data: export the program without eliding constants"
            )
    claim_edition(options.tensorrt)
    conversion.check_gpu(options.precision, choose_device(device))
    return with_ranges(prepared, options, profiles, batches)


def front_end(source: object, shapes: Any, keywords: dict[str, Any]) -> tuple[Program, Options, Profiles]:
    # First, so that a misspelled pass is refused before a large model is read.
    options = with_bound_passes(Options.from_keywords(keywords))
    workarounds.check_names(options.disabled_workarounds)
    program = read(source)
    _make_entry_main(program)
    inherit_argument_names(program.entry, program.functions)
    # The user's passes may want to lower composites.
    PassManager(f"prepare{{keep-composites={int(bool(options.passes))}}}").run(program)
    _check_signature(program)
    return program, options, runtime.normalize_profiles(program, shapes, options.max_batch)


def with_bound_passes(options: Options) -> Options:
    return dataclasses.replace(options, passes=tuple(PassManager(each).bound() for each in options.passes))


def partition(prepared: Program, options: Options, profiles: Profiles) -> tuple[Program, Report]:
    program = prepared.copy()
    _mark_shape_inputs(program, profiles)
    set_target(program, options.target())
    for pipeline in options.passes:
        PassManager(pipeline).run(program)
    PassManager("prepare," * bool(options.passes) + _partition_step(options)).run(program)
    clear_target(program)
    report = dataclasses.replace(analyze(program), target=str(options.target()))
    if report.fallbacks and not options.fallback:
        listed = "\n".join(f"  {fallback}" for fallback in report.fallbacks)
        count = "1 op" if len(report.fallbacks) == 1 else f"{len(report.fallbacks)} ops"
        raise CompileError(f"fallback=False, but {count} cannot run in TensorRT:\n{listed}")
    return program, report


def _partition_step(options: Options) -> str:
    given = [f"min-segment-size={options.min_segment_size}"] * (options.min_segment_size is not None)
    for name, values in (("xla-ops", options.xla_ops), ("xla-locations", options.xla_locations)):
        if values:
            given.append(f"{name}={list_option(values)}")
    return f"partition{{{' '.join(given)}}}"


def with_ranges(prepared: Program, options: Options, profiles: Profiles, batches: object) -> Options:
    """Options whose ranges are those given, and else measured."""
    if options.precision not in CALIBRATED:
        return options
    given = options.ranges
    if given is None and batches is None:
        raise CompileError(
            f"precision '{options.precision}' needs the ranges of activations: pass calibration= with "
            "batches of sample inputs, or ranges=; 'int8_weights' needs neither"
        )
    if isinstance(given, Ranges) and given.model not in (None, model := fingerprint(prepared)):
        raise CompileError(
            f"ranges: they are from another model: its weights have the fingerprint {given.model}, but this "
            f"program's have {model}; calibrate again, or pass dict(ranges) to use them anyway"
        )
    marked = marked_for_ranges(prepared, options, profiles)
    names = requests_in(marked)
    if spare := [name for name in given or () if name not in names]:
        raise CompileError(
            f"ranges: the program has no tensor {conversion.listed(spare)}: they may be from another model; "
            f"it has {conversion.listed(names) or 'none that needs a range'}"
        )
    measured = {} if batches is None else measure_ranges(marked, signature_of(prepared), batches, options)
    return dataclasses.replace(options, ranges=measured | dict(given or {}))


def marked_for_ranges(prepared: Program, options: Options, profiles: Profiles) -> Program:
    """A copy in the `trt` dialect, with a mark on each tensor that needs a range."""
    marked = partition(prepared, options, profiles)[0]
    conversion.optimize(marked, options)
    return marked


def _finalize_step(options: Options) -> str:
    return (
        f"trt-finalize{{assume-finite={int(options.assume_finite)} "
        f"f16-accumulation={int(options.f16_accumulation)}}}"
    )


def _make_entry_main(program: Program) -> None:
    """Leaves @main as the only public function, so that any which it does not call is dropped."""
    entry = program.entry
    for function in program.functions.values():
        visibility = "public" if function == entry else "private"
        function.attributes["sym_visibility"] = ir.StringAttr.get(visibility, function.context)
    if entry.sym_name.value != "main":
        ir.SymbolTable.replace_all_symbol_uses(entry.sym_name.value, "main", entry)
        ir.SymbolTable.set_symbol_name(entry, "main")


def _check_signature(program: Program) -> None:
    entry = program.entry
    for kind, types in (("argument", entry.type.inputs), ("result", entry.type.results)):
        for index, type in enumerate(types):
            try:
                dtype_of(type)
                supported = isinstance(type, ir.RankedTensorType)
            except CompileError:
                supported = False
            if not supported:
                expected = "a ranked tensor of numbers or booleans"
                raise error_at(entry, f"{kind} {index} has the unsupported type {type}: expected {expected}")


def _mark_shape_inputs(program: Program, profiles: Profiles) -> None:
    entry = program.entry
    if profiles:
        deciding = [index for index, bounds in enumerate(profiles[0]) if isinstance(bounds, ValueRange)]
    else:
        deciding = size_arguments(entry)
    attributes = argument_attributes(entry)
    for index in deciding:
        attributes[index]["trt.shape_input"] = ir.UnitAttr.get(entry.context)
    set_argument_attributes(entry, attributes)
