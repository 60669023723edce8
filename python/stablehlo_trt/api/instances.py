"""Puts a bundle on a device: XLA takes the place of each engine that cannot be built or loaded."""

from __future__ import annotations

import dataclasses
import warnings
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from stablehlo_trt import workarounds
from stablehlo_trt.bundle.engine import BuiltEngine
from stablehlo_trt.bundle.model import Bundle
from stablehlo_trt.bundle.placement import Placement
from stablehlo_trt.errors import CompileError
from stablehlo_trt.runtime.devices import FallbackWarning
from stablehlo_trt.runtime.instance import Instance, Segment

if TYPE_CHECKING:
    from stablehlo_trt.build.refit import Measure
    from stablehlo_trt.build.stages import Stages


@dataclass(frozen=True, kw_only=True, eq=False)
class Compiled(Instance):
    """An instance, with what it takes to compile it again for other shapes or weights."""

    stages: Callable[[], Stages]
    cache: bool
    """Whether specializations go through the cache."""
    measure: Measure | None = None

    def with_calibration(self, measured: frozenset[str], measure: Measure | None = None) -> Compiled:
        bundle = dataclasses.replace(self.bundle, measured_ranges=measured)
        return dataclasses.replace(self, bundle=bundle, measure=measure)


def instantiate(
    bundle: Bundle, stages: Callable[[], Stages], device: str, *, unbuilt: Sequence[str] = (), cache: bool
) -> Compiled:
    """Builds the `unbuilt` engines too. A bundle that is all engines does not call `stages`."""
    loaded: dict[str, Any] = {}
    segments: dict[str, Segment] = {}
    if bundle.outline.specializes:
        stages().check_custom_calls(device)
        return Compiled(bundle=bundle, device=device, loaded={}, segments={}, stages=stages, cache=cache)

    # First, so that an unknown custom call is reported before a long build.
    for step in bundle.schedule.steps:
        if step.name not in bundle.engines and step.name not in unbuilt:
            segments[step.name] = stages().xla_segment(step, device)
    outcomes: Mapping[str, BuiltEngine | CompileError] = bundle.engines
    if unbuilt:
        from stablehlo_trt.build.engines import build_engines

        outcomes = {**outcomes, **build_engines(stages(), unbuilt, device)}

    engines, placement = {}, bundle.placement
    for step in (step for step in bundle.schedule.steps if step.name in outcomes):
        try:
            if isinstance(outcome := outcomes[step.name], CompileError):
                raise outcome
            if device != "cpu":
                loaded[step.name] = _load(outcome, bundle, device)
            engines[step.name] = outcome
        except CompileError as error:
            if not bundle.options.fallback:
                raise
            try:
                segments[step.name] = stages().xla_segment(step, device)
            except CompileError as second:
                raise CompileError(f"{error}\nXLA cannot take its place: {second}") from None
            placement = _moved_to_xla(placement, step.name, error)
    bundle = dataclasses.replace(bundle, engines=engines, placement=placement)
    return Compiled(
        bundle=bundle, device=device, loaded=loaded, segments=segments, stages=stages, cache=cache
    )


def _load(built: BuiltEngine, bundle: Bundle, device: str) -> Any:
    from stablehlo_trt.runtime.cuda.engine import LoadedEngine

    limits = "shape-memory" in workarounds.needed_by(bundle.options.target())
    # On the main thread, Ctrl-C would be raised in TensorRT's call of its logger, which swallows it.
    thread = ThreadPoolExecutor(1)
    try:
        return thread.submit(LoadedEngine, built, device, limits_shapes=limits).result()
    finally:
        thread.shutdown(wait=False)


def _moved_to_xla(placement: Placement, name: str, error: CompileError) -> Placement:
    from stablehlo_trt.report import Report

    warnings.warn(f"@{name} runs on XLA instead of TensorRT: {error}", FallbackWarning, stacklevel=2)
    return Report.of(placement).with_fallback(name, str(error)).placement
