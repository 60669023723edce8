"""A compiled program, to call on arrays."""

from __future__ import annotations

import dataclasses
import functools
import operator
import os
import threading
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Protocol

from stablehlo_trt.errors import InputError
from stablehlo_trt.options import Compilation, Options
from stablehlo_trt.program import Program
from stablehlo_trt.runtime.arrays import NUMPY, fingerprints, kind_of
from stablehlo_trt.runtime.build import Build
from stablehlo_trt.runtime.calls import Call, as_arrays, choose_profile, describe_call
from stablehlo_trt.runtime.devices import choose_device, gpu_name
from stablehlo_trt.runtime.donation import Donations
from stablehlo_trt.runtime.host import HostRunner
from stablehlo_trt.runtime.ranges import Profile, bounds_of
from stablehlo_trt.runtime.recent import Recent
from stablehlo_trt.runtime.refinement import extract, refine
from stablehlo_trt.runtime.signature import Signature, TensorSpec

if TYPE_CHECKING:
    from stablehlo_trt.report import Report
    from stablehlo_trt.runtime.refit import NewWeights
    from stablehlo_trt.translate import Engine

Route = Callable[[Sequence[Any], Sequence[Any] | None, int | None], tuple[Any, ...]]
"""Runs calls of one form, given the arrays, `out` and a stream. Their checks are already done."""

KEPT_SPECIALIZATIONS = 8
_KEPT_ROUTES = 1024


@dataclass(frozen=True)
class LayerTime:
    segment: str
    layer: str
    """TensorRT's name for a kernel, or the segment's name if it runs on XLA."""
    locations: tuple[str, ...]
    """Where in the user's source the ops that were fused into it come from."""
    milliseconds: float


class Runner(Protocol):
    def route(self, call: Call, profile: int) -> Route: ...

    def synchronize(self) -> None: ...


class Executable:
    """Engines, XLA segments and the order to call them in. `compile` and `load` make one."""

    def __init__(self, build: Build) -> None:
        self._lock = threading.RLock()
        self._shared_refit: Callable[[Executable, Any, Any], None] | None = None
        """Set by `jit`, whose executables share their weights."""
        self._adopt(build)

    def _adopt(self, build: Build) -> None:
        runner = _runner_for(build)
        with self._lock:
            self._build, self._runner = build, runner
            self._deciding = build.deciding
            self._donations = Donations(build)
            self._specializations: Recent[Executable] = Recent(KEPT_SPECIALIZATIONS)
            self._routes: dict[Hashable, Route] = {}

    @property
    def signature(self) -> Signature:
        """The names, dtypes and shapes of `.inputs` and `.outputs`, and the `.profiles`."""
        return self._build.signature

    @property
    def device(self) -> str:
        """Either "cpu" or "cuda:N"."""
        return self._build.device

    @property
    def engines(self) -> list[Engine]:
        """The engines in the order of their calls, followed by those of the specializations now kept."""
        specialized = [engine for each in self._specializations.values() for engine in each.engines]
        return [*(built.engine for built in self._build.engines.values()), *specialized]

    @property
    def report(self) -> Report:
        """What runs where. Without ranges, that is for the shapes of the latest call."""
        latest = self._specializations.values()[-1:]
        return latest[0].report if latest and self._build.specializes else self._build.report

    @property
    def weights(self) -> dict[str, TensorSpec]:
        """The weights that `refit` can replace, by name."""
        weights = self._build.compilation.prepared.weights
        return {name: TensorSpec(name, array.dtype, array.shape) for name, array in weights.items()}

    def __call__(
        self,
        *arrays: Any,
        out: Sequence[Any] | None = None,
        stream: Any = None,
        donate: Sequence[int] = (),
    ) -> tuple[Any, ...]:
        """Runs the program, and gives a tuple of arrays of the arguments' kind.

        `out` has an array to write to, or None, for each result. `stream` is the CUDA stream to run on.
        `donate` lists the positions of arguments whose memory may be reused for results.
        """
        try:
            route = self._routes[self._key(arrays)]
        except KeyError:
            arrays = as_arrays(self.signature, arrays)
            route = self._route(arrays)
        if stream is not None:
            stream = _stream_handle(stream)
        if out is not None and (not isinstance(out, list | tuple) or len(out) != len(self.signature.outputs)):
            count = len(self.signature.outputs)
            raise InputError(f"out: expected a tuple with an array or None for each of the {count} results")
        try:
            if donate != ():
                return self._donations.run(route, arrays, out, stream, donate)
            return route(arrays, out, stream)
        except RuntimeError:
            # Whether JAX has deleted an array is too slow to ask at every call.
            as_arrays(self.signature, arrays)
            raise

    def synchronize(self) -> None:
        """Waits until the GPU has finished every call so far."""
        self._runner.synchronize()
        for each in self._specializations.values():
            each.synchronize()

    def profile(self, *arrays: Any) -> list[LayerTime]:
        """The median time of each layer on these arguments, in the order of execution. Needs a GPU."""
        if self.device == "cpu":
            raise InputError(
                "profile: layers can be timed only on a GPU, but this executable runs on the CPU"
            )

        from stablehlo_trt.runtime.cuda.profiling import profile_call

        arrays = as_arrays(self.signature, arrays)
        call = describe_call(self.signature, arrays, self._deciding)
        profile = self._choose_profile(call)
        if profile is None:
            return self._specializer(call)().profile(*arrays)
        return profile_call(self._build, call, profile, arrays)

    def refit(self, weights: NewWeights, *, calibration: Iterable[Any] | None = None) -> None:
        """Replaces some or all weights, given by name or in a safetensors file. Needs `refittable=True`.

        `calibration` has new batches on which to measure the ranges of the precisions "int8" and "fp8".
        """
        from stablehlo_trt.runtime.refit import checked_weights, measure_on, refitted

        checked = checked_weights(self._build, weights, calibration)
        if self._shared_refit is not None:
            self._shared_refit(self, checked, calibration)
            return
        measure = None if calibration is None else measure_on(self._build, calibration)
        with self._lock:
            self._adopt(refitted(self._build, checked, measure, anew=measure is not None))

    def save(self, path: str | os.PathLike[str], *, weights: bool = True) -> None:
        """Writes a `.strt` file. Without `weights` it is half the size, but its engines cannot be rebuilt."""
        from stablehlo_trt.artifacts.saving import save

        save(self._build, path, weights=weights)

    def __repr__(self) -> str:
        return f"<Executable {self.signature} on {self.device}>"

    def _key(self, arrays: Sequence[Any]) -> Hashable:
        key = tuple([fingerprints[type(array)](array) for array in arrays])
        if not self._deciding or len(arrays) != len(self.signature.inputs):
            return key
        return key, *((kind_of(arrays[i]) or NUMPY).to_numpy(arrays[i]).tobytes() for i in self._deciding)

    def _route(self, arrays: Sequence[Any]) -> Route:
        key = self._key(arrays)
        with self._lock:
            if key not in self._routes:
                route = self._new_route(describe_call(self.signature, arrays, self._deciding))
                if len(self._routes) >= _KEPT_ROUTES:
                    del self._routes[next(iter(self._routes))]
                self._routes[key] = route
            return self._routes[key]

    def _new_route(self, call: Call) -> Route:
        profile = self._choose_profile(call)
        if profile is not None:
            return self._runner.route(call, profile)
        # The route finds its specialization anew at each call, so that it keeps none alive.
        find = self._specializer(call)
        return lambda arrays, out, stream: find()(*arrays, out=out, stream=stream)

    def _choose_profile(self, call: Call) -> int | None:
        """Checks the dynamic dimensions. None means that the call needs a specialization."""
        build = self._build
        if build.checks is None:
            return 0
        profile = choose_profile(self.signature, call) if self.signature.profiles else None
        self._check_bounds(call)
        build.checks.check(call.shapes, call.values)
        return profile if profile is not None and build.holds(call, profile) else None

    def _specializer(self, call: Call) -> Callable[[], Executable]:
        key = (*call.shapes, *call.values.values())
        return functools.partial(
            self._specializations.get, key, functools.partial(_specialize, self._build, call)
        )

    def _check_bounds(self, call: Call) -> None:
        for index, type in enumerate(self._build.compilation.prepared.entry.type.inputs):
            for dim, (size, bound) in enumerate(zip(call.shapes[index], bounds_of(type), strict=True)):
                if 0 <= bound < size:
                    argument = self.signature.argument(index)
                    raise InputError(
                        f"{argument}: dimension {dim} is {size}, but its type allows 0 to {bound}"
                    )


def load(path: str | os.PathLike[str], *, device: str = "auto") -> Executable:
    """Reads a `.strt` file. Engines for another TensorRT or GPU are rebuilt, with a warning."""
    from stablehlo_trt.artifacts.loading import load_file, opened

    with opened(path) as file:
        return load_file(file, device)


def build_executable(compilation: Compilation, device: str) -> Executable:
    return Executable(Build(compilation, choose_device(device)).complete())


def compile_executable(
    prepared: Program, options: Options, profiles: Sequence[Profile], device: str, cache: bool
) -> Executable:
    """Runs the passes that follow `prepare` and builds, unless the cache has the result."""
    from stablehlo_trt.artifacts.cache import cached_build
    from stablehlo_trt.compiler import compile_program

    device = choose_device(device)
    if cache:
        return Executable(cached_build(prepared, options, profiles, device))
    return build_executable(compile_program(prepared, options, profiles, gpu_name(device)), device)


def build_of(executable: Executable) -> Build:
    """For the rest of the package."""
    return executable._build


def _specialize(build: Build, call: Call) -> Executable:
    from stablehlo_trt.runtime.refit import with_own_passes

    if not build.has_weights:
        raise InputError(f"the shapes {list(call.shapes)} need new engines, but the artifact has no weights")
    prepared = build.compilation.prepared
    static = refine(extract(prepared, prepared.entry.sym_name.value), call.shapes, call.values)
    options = dataclasses.replace(with_own_passes(build.compilation), max_batch=None)
    return compile_executable(static, options, [], build.device, build.cache)


def _runner_for(build: Build) -> Runner:
    if build.device == "cpu":
        return HostRunner(build)

    from stablehlo_trt.runtime.cuda.runner import CudaRunner

    return CudaRunner(build)


def _stream_handle(stream: Any) -> int:
    if hasattr(stream, "__cuda_stream__"):
        return int(stream.__cuda_stream__()[1])
    try:
        return operator.index(getattr(stream, "cuda_stream", getattr(stream, "ptr", stream)))
    except TypeError:
        raise InputError(
            f"stream: expected a CUDA stream or its handle, got {type(stream).__name__}"
        ) from None
