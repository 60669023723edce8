"""Chooses between a CUDA GPU and the CPU reference."""

from __future__ import annotations

import functools
import re
import warnings

from stablehlo_trt.errors import CompileError
from stablehlo_trt.errors import RefusedPlan as RefusedPlan


class FallbackWarning(UserWarning):
    """Something runs correctly, but not where it would be fastest."""


class RebuildWarning(UserWarning):
    """Engines cannot be reused, so a load or a refit takes as long as compiling."""


@functools.cache
def warn_once(message: str) -> None:
    warnings.warn(message, FallbackWarning, stacklevel=2)


def choose_device(device: object) -> str:
    """Gives "cpu" or "cuda:N"."""
    if not isinstance(device, str) or not re.fullmatch(r"auto|cpu|cuda(:[0-9]{1,4})?", device):
        raise CompileError(f"device: expected 'auto', 'cpu', 'cuda' or 'cuda:N', got {device!r}")
    if device == "cpu":
        return device

    from stablehlo_trt.runtime.cuda import driver

    if absence := driver.absence():
        if device != "auto":
            raise CompileError(
                f"device '{device}': {absence}; pass device='cpu' to run on the NumPy reference"
            )
        warn_once(
            f"{absence}, so programs run on the NumPy reference, which is slow; device='cpu' asks for it"
        )
        return "cpu"
    ordinal = int(device[5:]) if ":" in device else driver.current_ordinal()
    if ordinal >= driver.device_count():
        raise CompileError(f"device '{device}': this machine has {driver.device_count()} CUDA GPUs")
    return f"cuda:{ordinal}"


def gpu_name(device: str) -> str | None:
    if device == "cpu":
        return None

    from stablehlo_trt.runtime.cuda.driver import gpu_of

    return gpu_of(device).name
