"""What the benchmarks need to know of a model."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import jax
import numpy as np
from numpy.typing import DTypeLike, NDArray

Array = NDArray[Any]
Weights = dict[str, Array]
Attention = Literal["xla", "cudnn"] | None


@dataclass(frozen=True)
class Model:
    function: Callable[..., tuple[jax.Array, ...]]
    weights: Weights
    inputs: tuple[Array, ...]
    flops: float
    """Of the matrix products and convolutions that the result needs."""
    least_bytes: int
    """What a call must read at least."""
    state: range = range(0)
    """The arguments that the last results replace in the next call, as a KV cache does."""

    def lower(self) -> jax.stages.Lowered:
        """The program for a CUDA GPU, the only platform that has f16 attention. It needs no GPU."""
        traced = jax.jit(self.function).trace(*self.inputs)
        lowered: jax.stages.Lowered = traced.lower(lowering_platforms=("cuda",))
        return lowered

    def export(self, shapes: Sequence[str | None], platform: str = "cuda") -> jax.export.Exported:
        """The program with symbolic dimensions, such as `["batch, tokens, _"]`."""
        specs = jax.export.symbolic_args_specs(self.inputs, tuple(shapes))
        return jax.export.export(jax.jit(self.function), platforms=[platform])(*specs)


class Initializer:
    """Draws weights that keep activations near 1. Every dtype gets the same values, but for rounding."""

    def __init__(self, dtype: DTypeLike, seed: int = 0) -> None:
        self.weights: Weights = {}
        self._dtype = np.dtype(dtype)
        self._rng = np.random.default_rng(seed)

    def uniform(self, shape: Sequence[int], center: float = 0, radius: float = 3**0.5) -> Array:
        values = self._rng.random(shape, np.float32)
        values *= 2 * radius
        values += center - radius
        return values.astype(self._dtype, copy=False)

    def kernel(self, name: str, *shape: int, gain: float = 1) -> None:
        """The last dimension is the output's."""
        self.weights[name] = self.uniform(shape, radius=(3 * gain / float(np.prod(shape[:-1]))) ** 0.5)

    def vector(self, name: str, size: int, center: float = 0) -> None:
        self.weights[name] = self.uniform([size], center, 0.1)

    @property
    def nbytes(self) -> int:
        return sum(weight.nbytes for weight in self.weights.values())
