"""What building an engine takes and gives."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Protocol

from stablehlo_trt.bundle.engine import Binding, Bounds, Engine

__all__ = ["Binding", "Bounds", "BuildOptions", "Engine", "Profile", "Range"]


class Range(Protocol):
    """The smallest, usual and largest shape of an argument, or its values if it decides sizes."""

    @property
    def min(self) -> Any: ...
    @property
    def opt(self) -> Any: ...
    @property
    def max(self) -> Any: ...


Profile = Sequence[Range | None]


@dataclass(frozen=True)
class BuildOptions:
    tf32: bool = True
    """Whether f32 products may round their operands to TF32."""
    optimization_level: int | None = None
    workspace_limit: int | None = None
    """In bytes."""
    progress: bool = False
