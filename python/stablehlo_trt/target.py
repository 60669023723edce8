"""The TensorRT and the GPU that a program is compiled for, and their limits."""

from __future__ import annotations

import contextlib
import functools
import importlib.metadata
import json
import os
import re
from dataclasses import dataclass
from typing import NamedTuple

from stablehlo_trt.errors import CompileError

VARIABLE = "STABLEHLO_TRT_TENSORRT"


class Edition(NamedTuple):
    title: str
    module: str
    requirement: str


EDITIONS = {
    "rtx": Edition("TensorRT-RTX", "tensorrt_rtx", "tensorrt-rtx>=1.6,<1.7"),
    "full": Edition("TensorRT", "tensorrt", "stablehlo-trt[tensorrt]"),
}

_claimed: str | None = None


@dataclass(frozen=True, kw_only=True)
class Target:
    edition: str
    """A key of `EDITIONS`."""
    version: str
    gpu: str | None = None
    """None for engines that are built without a GPU, or not at all."""
    disabled_workarounds: tuple[str, ...] = ()
    max_rank: int = 8
    max_top_k: int = 3840
    types: tuple[str, ...] = ("f32", "f16", "bf16", "f8E4M3FN", "i1", "i8", "ui8", "i32", "i64")

    @classmethod
    def installed(
        cls, edition: str | None = None, *, gpu: str | None = None, disabled_workarounds: tuple[str, ...] = ()
    ) -> Target:
        """The installed version of an edition, which as a rule is not loaded for this."""
        edition = edition or _default_edition()
        return cls(
            edition=edition, version=_version_of(edition), gpu=gpu, disabled_workarounds=disabled_workarounds
        )

    @property
    def release(self) -> str:
        """The first numbers of the version, which the core compares."""
        return ".".join(re.findall(r"\d+", self.version)[:3])

    def attribute(self) -> str:
        """The module attribute `trt.target`, in MLIR's syntax."""
        return (
            f'{{edition = "{self.edition}", version = "{self.release}", max_rank = {self.max_rank}, '
            f"max_top_k = {self.max_top_k}, types = [{', '.join(self.types)}], "
            f"disabled_workarounds = {json.dumps(self.disabled_workarounds)}}}"
        )

    def __str__(self) -> str:
        text = f"{EDITIONS[self.edition].title} {self.version}" + (f" on {self.gpu}" if self.gpu else "")
        disabled = ", ".join(self.disabled_workarounds)
        return f"{text}, with these workarounds off: {disabled}" if disabled else text


def claim_edition(edition: str | None = None) -> str:
    """Settles which edition this process loads. It can have only one."""
    global _claimed
    edition = edition or _default_edition()
    if _claimed not in (None, edition):
        raise CompileError(
            f"option 'tensorrt': this process already uses '{_claimed}', so it cannot load '{edition}'; "
            f"set {VARIABLE}={edition} before it starts"
        )
    _claimed = edition
    return edition


def _default_edition() -> str:
    edition = _claimed or os.environ.get(VARIABLE) or "rtx"
    if edition not in EDITIONS:
        raise CompileError(f"{VARIABLE}: expected {' or '.join(map(repr, EDITIONS))}, got {edition!r}")
    return edition


@functools.cache
def _version_of(edition: str) -> str:
    title, module, requirement = EDITIONS[edition]
    with contextlib.suppress(importlib.metadata.PackageNotFoundError):
        return importlib.metadata.version(module)
    try:
        # One that pip has not installed must be loaded to tell its version.
        return str(importlib.import_module(module).__version__)
    except (ImportError, OSError):
        raise CompileError(f"{title} is not installed; run `pip install '{requirement}'`") from None
