"""ResNet-50 (v1.5, with the stride in the 3×3 convolution) on NHWC images."""

from collections.abc import Iterator
from functools import partial

import jax
import jax.numpy as jnp
from jax import lax
from numpy.typing import DTypeLike

from .model import Initializer, Model, Weights

EPSILON = 1e-5
_MULTIPLY_ADDS_PER_IMAGE = 4_089_184_256


def blocks() -> Iterator[tuple[str, int, int]]:
    """Each bottleneck block's name, inner width and stride."""
    for stage, count in enumerate((3, 4, 6, 3)):
        for block in range(count):
            yield f"stage{stage}_{block}", 64 << stage, 2 if stage and not block else 1


def resnet50(batch: int = 1, *, dtype: DTypeLike = "float16") -> Model:
    init = Initializer(dtype)

    def add_unit(name: str, size: int, inputs: int, outputs: int, scale: float = 1) -> None:
        init.kernel(f"{name}_kernel", size, size, inputs, outputs, gain=1.5)
        for part, center in {"scale": scale, "bias": 0, "mean": 0, "variance": 1}.items():
            init.vector(f"{name}_{part}", outputs, center)

    add_unit("stem", 7, 3, 64)
    channels = 64
    for name, width, _ in blocks():
        add_unit(f"{name}_reduce", 1, channels, width)
        add_unit(f"{name}_spatial", 3, width, width)
        add_unit(f"{name}_expand", 1, width, 4 * width, scale=0.4)
        if channels != 4 * width:
            add_unit(f"{name}_shortcut", 1, channels, 4 * width)
        channels = 4 * width
    init.kernel("head_kernel", channels, 1000)
    init.vector("head_bias", 1000)
    images = init.uniform([batch, 224, 224, 3])
    flops = 2 * _MULTIPLY_ADDS_PER_IMAGE * batch
    return Model(
        partial(_classify, init.weights), init.weights, (images,), flops, init.nbytes + images.nbytes
    )


def _unit(weights: Weights, name: str, x: jax.Array, stride: int = 1) -> jax.Array:
    """A convolution and its batch norm."""
    kernel, scale, bias, mean, variance = (
        jnp.asarray(weights[f"{name}_{part}"]) for part in ("kernel", "scale", "bias", "mean", "variance")
    )
    padding = [(len(kernel) // 2, len(kernel) // 2)] * 2
    with jax.named_scope(name):
        x = lax.conv_general_dilated(
            x, kernel, (stride, stride), padding, None, None, ("NHWC", "HWIO", "NHWC")
        )
        return (x - mean) * (lax.rsqrt(variance + EPSILON) * scale) + bias


def _classify(weights: Weights, images: jax.Array) -> tuple[jax.Array]:
    unit = partial(_unit, weights)
    x = jax.nn.relu(unit("stem", images, 2))
    x = lax.reduce_window(x, -jnp.inf, lax.max, (1, 3, 3, 1), (1, 2, 2, 1), ((0, 0), (1, 1), (1, 1), (0, 0)))
    for name, _, stride in blocks():
        y = jax.nn.relu(unit(f"{name}_reduce", x))
        y = jax.nn.relu(unit(f"{name}_spatial", y, stride))
        y = unit(f"{name}_expand", y)
        x = jax.nn.relu(y + (x if x.shape[-1] == y.shape[-1] else unit(f"{name}_shortcut", x, stride)))
    return (x.mean(axis=(1, 2)) @ weights["head_kernel"] + weights["head_bias"],)
