"""What a device offers for running calls."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

from stablehlo_trt.runtime.calls import Call

Route = Callable[[Sequence[Any], Sequence[Any] | None, int | None], tuple[Any, ...]]
"""Runs calls of one form, given the arrays, `out` and a stream. Their checks are already done."""


class Runner(Protocol):
    def route(self, call: Call, profile: int) -> Route: ...

    def synchronize(self) -> None: ...


@dataclass(frozen=True)
class LayerTime:
    segment: str
    layer: str
    """TensorRT's name for a kernel, or the segment's name if it runs on XLA."""
    locations: tuple[str, ...]
    """Where in the user's source the ops that were fused into it come from."""
    milliseconds: float
