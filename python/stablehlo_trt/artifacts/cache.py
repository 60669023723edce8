"""Compiles a program, or takes its engines from an earlier compilation of the same one."""

from __future__ import annotations

import dataclasses
import functools
import hashlib
import json
from collections.abc import Sequence
from pathlib import Path

import jaxlib

from stablehlo_trt.artifacts.container import Writer, bytes_in, checksums
from stablehlo_trt.artifacts.records import (
    StoredCompilation,
    add_results,
    engines_in,
    profiles_to_json,
    report_in,
)
from stablehlo_trt.artifacts.store import Store
from stablehlo_trt.options import Compilation, Options
from stablehlo_trt.program import Program
from stablehlo_trt.runtime.build import Build
from stablehlo_trt.runtime.devices import RefusedPlan, gpu_name
from stablehlo_trt.runtime.ranges import Profile
from stablehlo_trt.translate.tensorrt_api import VERSION


def cached_build(prepared: Program, options: Options, profiles: Sequence[Profile], device: str) -> Build:
    from stablehlo_trt.compiler import compile_program

    store = Store()
    # The name of a user's pass does not say what it does, so the key is taken from what it gives.
    gpu = gpu_name(device)
    compilation: Compilation | None = (
        compile_program(prepared, options, profiles, gpu) if options.passes else None
    )
    keyed = compilation.partitioned if compilation else prepared
    key = _key(keyed, options, profiles, device)
    if entry := store.get(key):
        manifest, sections = entry
        partitioned = Program.from_bytecode(sections[manifest["segments"]], keyed.weights)
        stored = StoredCompilation(prepared, partitioned, options, profiles, report_in(manifest, partitioned))
        try:
            return Build(stored, device, cache=True).complete(engines_in(manifest, sections))
        except RefusedPlan:
            pass

    build = Build(
        compilation or compile_program(prepared, options, profiles, gpu), device, cache=True
    ).complete()
    # A build can fail for a passing reason, such as a lack of memory, which must not be remembered.
    if build.engines and build.report is build.compilation.report:
        writer = Writer()
        segments = writer.add(build.compilation.partitioned.to_bytecode())
        store.put(key, writer, {"segments": segments, **add_results(writer, build)})
    return build


def _key(program: Program, options: Options, profiles: Sequence[Profile], device: str) -> str:
    weights = sorted(program.weights.items())
    description = [
        _installation(),
        jaxlib.__version__,
        VERSION,
        dataclasses.asdict(options.target(gpu_name(device))),
        dataclasses.asdict(options),
        profiles_to_json(profiles),
        [(name, array.dtype.name, array.shape) for name, array in weights],
        checksums([program.to_bytecode(), *(bytes_in(array) for _, array in weights)]),
    ]
    return hashlib.sha256(json.dumps(description).encode()).hexdigest()


@functools.cache
def _installation() -> list[tuple[str, int, int]]:
    """Tells apart what a version number does not: installations from git, and edited ones."""
    package = Path(__file__).parents[1]
    files = sorted(path for pattern in ("*.py", "*.so") for path in package.rglob(pattern))
    return [(path.name, path.stat().st_size, path.stat().st_mtime_ns) for path in files]
