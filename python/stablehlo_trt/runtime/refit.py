"""Puts new weights into a build, without building its engines again."""

from __future__ import annotations

import copy
import dataclasses
import difflib
import os
import warnings
from collections.abc import Mapping
from typing import Any

import numpy as np

from stablehlo_trt.elements import Array
from stablehlo_trt.errors import InputError
from stablehlo_trt.program import Program
from stablehlo_trt.runtime.arrays import kind_of
from stablehlo_trt.runtime.build import Build
from stablehlo_trt.runtime.built_engine import BuiltEngine
from stablehlo_trt.runtime.devices import RebuildWarning
from stablehlo_trt.runtime.signature import spell

NewWeights = Mapping[str, Any] | str | os.PathLike[str]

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


def refitted(build: Build, source: NewWeights) -> Build:
    """A new build. The old one is untouched, so a failure changes nothing and calls in flight finish."""
    old = build.compilation
    if not old.options.refittable:
        raise InputError("refit: the program was compiled without refittable=True")
    if not build.has_weights:
        raise InputError("refit: the artifact was saved with weights=False")
    if not isinstance(source, Mapping | str | os.PathLike):
        raise InputError(
            f"refit: expected a mapping or the path of a safetensors file, got {type(source).__name__}"
        )
    given = source if isinstance(source, Mapping) else _read_safetensors(source)
    weights = {name: _checked(name, array, old.prepared.weights) for name, array in given.items()}
    for name in weights:
        if old.partitioned.weights.get(name) is not old.prepared.weights[name]:
            raise InputError(f"refit: one of the program's own passes has replaced the weight '{name}'")

    compilation = copy.copy(old)
    for stage in ("prepared", "partitioned", "lowered"):
        program = getattr(old, stage)
        setattr(compilation, stage, Program(program.module, program.weights | weights))
    compilation.report = build.report
    new = Build(compilation, build.device, cache=build.cache)
    new.built_on = build.built_on
    return new.complete(_with_new_data(build, compilation.lowered))


def _with_new_data(build: Build, lowered: Program) -> dict[str, BuiltEngine | None]:
    """None for an engine that must be built again."""
    from stablehlo_trt.runtime.weight_inputs import weight_data

    engines: dict[str, BuiltEngine | None] = {}
    for name, built in build.warmed_engines().items():
        # These differ if the plan holds its weights, or if it is from a release that folded them otherwise.
        if weight_data(build.compilation.lowered, name) == list(built.weights):
            engines[name] = dataclasses.replace(built, weights=weight_data(lowered, name))
        else:
            message = f"refit: @{name} cannot take its weights as inputs, so it is built again"
            warnings.warn(message, RebuildWarning, stacklevel=4)
            engines[name] = None
    return engines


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
