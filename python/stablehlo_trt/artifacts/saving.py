"""Writes `.strt` files. docs/artifacts.md defines the format."""

from __future__ import annotations

import dataclasses
import os
from collections.abc import Collection
from importlib.metadata import version
from pathlib import Path
from typing import Any

from stablehlo_trt.artifacts.atomic import replacing
from stablehlo_trt.artifacts.container import Writer, bytes_in
from stablehlo_trt.artifacts.records import add_results, profiles_to_json
from stablehlo_trt.errors import ArtifactError
from stablehlo_trt.options import Options
from stablehlo_trt.portable import to_portable
from stablehlo_trt.program import Program, weight_constants
from stablehlo_trt.runtime.build import Build
from stablehlo_trt.runtime.refinement import extract
from stablehlo_trt.runtime.signature import TensorSpec
from stablehlo_trt.translate.tensorrt_api import VERSION


def save(build: Build, path: str | os.PathLike[str], *, weights: bool) -> None:
    if build.specializes and not weights:
        raise ArtifactError("weights=False needs engines, and a dynamic program without ranges has none yet")
    writer = Writer()
    manifest = _manifest(writer, build, weights)
    try:
        with replacing(Path(path)) as file:
            writer.write(file, manifest)
    except OSError as error:
        raise ArtifactError(f"cannot save {path}: {error.strerror}") from None


def _manifest(writer: Writer, build: Build, weights: bool) -> dict[str, Any]:
    compilation, signature = build.compilation, build.signature
    kept = None
    if not weights:
        segments = [extract(compilation.partitioned, name).module for name in build.segments]
        kept = {name for segment in segments for _, name in weight_constants(segment)}
    sections: dict[int, int] = {}
    # Leaving the defaults out lets older releases read the file unless it uses what they lack.
    defaults = dataclasses.asdict(Options())
    # The process that loads the file chooses its own edition.
    given = dataclasses.asdict(dataclasses.replace(compilation.options, tensorrt=None))
    options = {key: value for key, value in given.items() if value != defaults[key]}
    return {
        "producer": f"stablehlo-trt {version('stablehlo-trt')}",
        "tensorrt": VERSION,
        "gpu": build.built_on,
        "inputs": [_spec(spec) for spec in signature.inputs],
        "outputs": [_spec(spec) for spec in signature.outputs],
        "profiles": profiles_to_json(signature.profiles),
        "options": options,
        "measured_ranges": sorted(build.calibration.names),
        "has_weights": weights and build.has_weights,
        "program": _program(writer, compilation.prepared, kept, sections),
        "segments": _program(writer, compilation.partitioned, kept, sections),
        **add_results(writer, build),
    }


def _spec(spec: TensorSpec) -> dict[str, Any]:
    return {"name": spec.name, "dtype": spec.dtype.name, "shape": spec.shape}


def _program(writer: Writer, program: Program, kept: Collection[str] | None, sections: dict[int, int]) -> Any:
    """`sections` has those of the arrays written so far, by identity: the two programs share most."""
    records = []
    for name, array in program.weights.items():
        if kept is None or name in kept:
            if id(array) not in sections:
                sections[id(array)] = writer.add(bytes_in(array))
            records.append(
                {"name": name, "dtype": array.dtype.name, "shape": array.shape, "data": sections[id(array)]}
            )
    return {"stablehlo": writer.add(to_portable(program)), "weights": records}
