"""Reads and checks the weights that are given to `refit`."""

from __future__ import annotations

import difflib
import os
from collections.abc import Mapping
from typing import Any

import numpy as np

from stablehlo_trt.bundle.model import Bundle
from stablehlo_trt.bundle.signature import Array, spell
from stablehlo_trt.errors import InputError
from stablehlo_trt.options import CALIBRATED
from stablehlo_trt.runtime.arrays import kind_of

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


def checked_weights(bundle: Bundle, source: NewWeights, calibration: object) -> dict[str, Array]:
    options = bundle.options
    if not options.refittable:
        raise InputError("refit: the program was compiled without refittable=True")
    if not bundle.has_weights:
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
    return {name: _checked(name, array, bundle.prepared.weights) for name, array in given.items()}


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
