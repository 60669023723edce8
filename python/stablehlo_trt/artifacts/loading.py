"""Reads `.strt` files. docs/artifacts.md defines the format."""

from __future__ import annotations

import contextlib
import functools
import os
import warnings
from collections.abc import Iterator
from typing import Any, BinaryIO

import numpy as np

from stablehlo_trt.artifacts.container import Reader, well_formed
from stablehlo_trt.artifacts.records import (
    StoredCompilation,
    engines_in,
    profiles_from_json,
    report_in,
)
from stablehlo_trt.elements import Array
from stablehlo_trt.errors import ArtifactError, CompileError
from stablehlo_trt.options import Options
from stablehlo_trt.portable import from_portable
from stablehlo_trt.precision.ranges import Calibration
from stablehlo_trt.program import Program
from stablehlo_trt.runtime.build import Build
from stablehlo_trt.runtime.devices import RebuildWarning, RefusedPlan, choose_device, gpu_name
from stablehlo_trt.runtime.executable import Executable
from stablehlo_trt.translate.tensorrt_api import VERSION


@contextlib.contextmanager
def opened(path: str | os.PathLike[str]) -> Iterator[BinaryIO]:
    """Opens an artifact, and names it in every error of reading it."""
    try:
        with open(os.fspath(path), "rb") as file:
            yield file
    except OSError as error:
        raise ArtifactError(f"cannot read {path}: {error.strerror}") from None
    except ArtifactError as error:
        raise ArtifactError(f"cannot read {path}: {error}") from None


def load_file(file: BinaryIO, device: str) -> Executable:
    reader = Reader(file)
    manifest, sections = reader.manifest, reader.sections()
    device = choose_device(device)
    with well_formed():
        compilation = _compilation(manifest, sections)
        engines = engines_in(manifest, sections)
        has_weights = bool(manifest["has_weights"])
        difference = _difference(manifest, device) if engines else None
        build = Build(compilation, device, has_weights=has_weights)
        build.built_on = manifest["gpu"]
        measured = manifest.get("measured_ranges", compilation.options.ranges or ())
        build.calibration = calibration = Calibration(frozenset(measured))
    if not has_weights and device == "cpu":
        raise ArtifactError("it was saved with weights=False, so only its engines can run it, on a GPU")

    # Without weights there is nothing to rebuild from, so TensorRT gets the last word on the plans.
    if difference is None or not has_weights:
        try:
            return Executable(build.complete(engines))
        except RefusedPlan as refusal:
            difference = difference or f"{VERSION} refuses its engines on this GPU"
            if not has_weights:
                raise ArtifactError(
                    f"{difference}, and it has no weights to rebuild them from: {refusal}"
                ) from None
    warnings.warn(f"rebuilding an artifact's engines, since {difference}", RebuildWarning, stacklevel=3)
    build = Build(compilation.recompiled(), device)
    build.calibration = calibration
    return Executable(build.complete())


def _difference(manifest: dict[str, Any], device: str) -> str | None:
    if manifest["tensorrt"] != VERSION:
        return f"they were built with {manifest['tensorrt']}, and this is {VERSION}"
    if device == "cpu":
        return None
    # Engines that were built without a GPU are for any.
    if manifest["gpu"] not in (None, gpu_name(device)):
        return f"they were built for {manifest['gpu']}, and this is {gpu_name(device)}"
    return None


def _compilation(manifest: dict[str, Any], sections: list[bytes]) -> StoredCompilation:
    @functools.cache
    def array(section: int, dtype: str, *shape: int) -> Array:
        return np.frombuffer(sections[section], np.dtype(dtype)).reshape(shape)

    def program(record: dict[str, Any]) -> Program:
        weights = {
            each["name"]: array(each["data"], each["dtype"], *each["shape"]) for each in record["weights"]
        }
        return from_portable(sections[record["stablehlo"]], weights)

    try:
        options = Options.from_keywords(manifest["options"])
    except CompileError as error:
        raise ArtifactError(
            f"it needs a newer stablehlo-trt, such as {manifest['producer']}: {error}"
        ) from None
    partitioned = program(manifest["segments"])
    profiles = profiles_from_json(manifest["profiles"])
    return StoredCompilation(
        program(manifest["program"]), partitioned, options, profiles, report_in(manifest, partitioned)
    )
