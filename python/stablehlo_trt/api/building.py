"""Compiles and builds: a prepared program, one for a call's shapes, or one with new weights."""

from __future__ import annotations

import contextlib
import dataclasses
import functools
from collections.abc import Mapping, Sequence

from stablehlo_trt.api.instances import Compiled, instantiate
from stablehlo_trt.build import reserve
from stablehlo_trt.build.drafts import Draft
from stablehlo_trt.build.own_passes import with_own_passes
from stablehlo_trt.build.refit import Measure, refitted_draft
from stablehlo_trt.bundle.model import Bundle
from stablehlo_trt.bundle.profiles import Profile
from stablehlo_trt.bundle.signature import Array
from stablehlo_trt.errors import InputError, RefusedPlan
from stablehlo_trt.options import Options
from stablehlo_trt.pipeline import Compilation, compile_program
from stablehlo_trt.precision.calibration import kept_batches, measure_ranges
from stablehlo_trt.program import Program
from stablehlo_trt.runtime.calls import Call
from stablehlo_trt.runtime.devices import choose_device, gpu_name
from stablehlo_trt.shapes.refinement import extract, is_dynamic, refine


@reserve.dismissed_on_interrupt()
def compile_instance(
    prepared: Program, options: Options, profiles: Sequence[Profile], device: str, cache: bool
) -> Compiled:
    """Runs the passes that follow `prepare` and builds, unless the cache has the result."""
    device = choose_device(device)
    gpu = gpu_name(device)
    compilation = entry = None
    if cache:
        # It loads TensorRT, whose edition the options have chosen by now.
        from stablehlo_trt.build.cache import Entry

        compilation = compile_program(prepared, options, profiles, gpu) if options.passes else None
        entry = Entry(prepared, options, profiles, gpu, compilation)
        if found := entry.get():
            with contextlib.suppress(RefusedPlan):
                return complete(found, device, cache=True)

    if profiles or not is_dynamic(prepared.entry):
        reserve.start_one(device)
    draft = Draft.compiled(compilation or compile_program(prepared, options, profiles, gpu), gpu)
    compiled = complete(draft, device, cache=cache)
    # A build can fail for a passing reason, such as a lack of memory, which must not be remembered.
    if entry and draft.unbuilt and len(compiled.bundle.engines) == len(draft.unbuilt):
        entry.put(compiled.warmed_bundle())
    return compiled


def build_instance(compilation: Compilation, device: str, *, cache: bool = False) -> Compiled:
    return complete(Draft.compiled(compilation, gpu_name(device)), device, cache=cache)


def complete(draft: Draft, device: str, *, cache: bool) -> Compiled:
    stages = draft.stages
    return instantiate(draft.bundle, lambda: stages, device, unbuilt=draft.unbuilt, cache=cache)


def specialized(general: Compiled, call: Call) -> Compiled:
    if not general.bundle.has_weights:
        raise InputError(f"the shapes {list(call.shapes)} need new engines, but the artifact has no weights")
    stages = general.stages()
    static = refine(extract(stages.prepared, stages.prepared.entry.sym_name.value), call.shapes, call.values)
    options = dataclasses.replace(with_own_passes(stages), max_batch=None)
    return compile_instance(static, options, [], general.device, general.cache)


def refitted(old: Compiled, weights: Mapping[str, Array], measure: Measure | None, *, anew: bool) -> Compiled:
    """A new instance. The old one is untouched, so a failure changes nothing and calls in flight finish."""
    measure = measure or old.measure
    draft = refitted_draft(
        old.warmed_bundle(), old.stages(), weights, gpu_name(old.device), measure, anew=anew
    )
    return dataclasses.replace(complete(draft, old.device, cache=old.cache), measure=measure)


def measure_on(bundle: Bundle, calibration: object) -> Measure:
    batches = kept_batches(bundle.signature, calibration)
    return functools.partial(
        measure_ranges, signature=bundle.signature, batches=batches, options=bundle.options
    )
