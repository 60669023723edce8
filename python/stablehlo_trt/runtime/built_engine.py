"""An engine, with what loading it takes beside its plan."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from stablehlo_trt.translate import Engine


@dataclass(frozen=True)
class BuiltEngine:
    engine: Engine
    weights: Sequence[bytes] = field(default=(), repr=False)
    """The data of the last inputs of a refittable engine."""
    kernels: bytes = field(default=b"", repr=False)
    """TensorRT's cache of the kernels that it has compiled for the plan."""
