"""A bundle on one device."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

from stablehlo_trt.bundle.model import Bundle
from stablehlo_trt.bundle.signature import Array, Shape, Values


class Segment(Protocol):
    """A step that runs on XLA, or a whole program."""

    device: Any

    @property
    def on_gpu(self) -> bool: ...

    def __call__(self, arrays: Sequence[Any]) -> list[Any]: ...

    def compiled(self, shapes: Sequence[Shape], values: Values, donated: tuple[int, ...] = ()) -> Any: ...


class StagedProgram(Protocol):
    """What only the program's MLIR can do for a call."""

    def check_shapes(self, shapes: Sequence[Shape], values: Values) -> None:
        """Raises an `InputError` that says why, unless the shapes suit the program."""

    def holds(self, shapes: Sequence[Shape], values: Values, profile: int, engines: Collection[str]) -> bool:
        """Whether the ranges that were propagated to inner engines hold a call that is within `profile`."""

    def evaluate(self, name: str, operands: Sequence[Array]) -> list[Array]:
        """Runs an engine's function on the NumPy reference."""


@dataclass(frozen=True, kw_only=True, eq=False)
class Instance:
    bundle: Bundle
    device: str
    loaded: Mapping[str, Any]
    """On a GPU, a `LoadedEngine` for each of the bundle's engines."""
    segments: Mapping[str, Segment]
    hosted: Callable[[], Segment | None]
    """The whole program as one XLA executable on the GPU that calls the engines, if it can be one."""
    stages: Callable[[], StagedProgram]
    """Reads the MLIR at its first call, which most instances on a GPU never come to."""

    def warmed_bundle(self) -> Bundle:
        """With the kernels that TensorRT has compiled for its engines by now."""
        engines = self.bundle.engines
        warmed = {
            name: dataclasses.replace(engines[name], kernels=loaded.kernels())
            for name, loaded in self.loaded.items()
        }
        return dataclasses.replace(self.bundle, engines={**engines, **warmed})
