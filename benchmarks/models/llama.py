"""One decoding step of a Llama-style model: RMS norm, rotary positions, grouped queries, SwiGLU."""

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from numpy.typing import DTypeLike

from .model import Attention, Initializer, Model

EPSILON = 1e-5
HEAD_SIZE = 64
QUERIES_PER_KEY = 3
FREQUENCIES = (10_000 ** -np.linspace(0, 1, HEAD_SIZE // 2, endpoint=False)).astype(np.float32)


def llama_step(
    batch: int = 1,
    context: int = 1024,
    *,
    layers: int = 12,
    width: int = 768,
    vocabulary: int = 32_000,
    dtype: DTypeLike = "float16",
    attention: Attention = None,
) -> Model:
    """Takes (tokens, position, *caches) and gives (logits, *caches); a layer has a key and a value cache."""
    init = Initializer(dtype)
    weights = init.weights
    key_width, hidden = width // QUERIES_PER_KEY, 8 * width // 3
    sizes = {"query": (width, width), "key": (width, key_width), "value": (width, key_width)}
    sizes |= {
        "output": (width, width),
        "gate": (width, hidden),
        "up": (width, hidden),
        "down": (hidden, width),
    }
    for layer in range(layers):
        for name, size in sizes.items():
            init.kernel(f"layer{layer}_{name}", *size)
        for name in ("norm1", "norm2"):
            init.vector(f"layer{layer}_{name}", width, 1)
    init.vector("norm", width, 1)
    init.kernel("head", width, vocabulary)
    read_bytes, multiplied = init.nbytes, sum(weight.size for weight in weights.values() if weight.ndim == 2)
    weights["embedding"] = init.uniform([vocabulary, width], radius=0.2)

    def rms_norm(name: str, x: jax.Array) -> jax.Array:
        wide = x.astype(jnp.float32)
        normal = wide * lax.rsqrt(jnp.square(wide).mean(-1, keepdims=True) + EPSILON)
        return normal.astype(x.dtype) * weights[name]

    def step(tokens: jax.Array, position: jax.Array, *caches: jax.Array) -> tuple[jax.Array, ...]:
        x = jnp.asarray(weights["embedding"])[tokens]
        angles = position.astype(jnp.float32) * FREQUENCIES
        cos, sin = jnp.cos(angles).astype(x.dtype), jnp.sin(angles).astype(x.dtype)
        mask = jnp.arange(context)[None, None, None] <= position

        def rotate(heads: jax.Array) -> jax.Array:
            first, second = jnp.split(heads, 2, axis=-1)
            return jnp.concatenate([first * cos - second * sin, second * cos + first * sin], axis=-1)

        updated: list[jax.Array] = []
        for layer in range(layers):
            with jax.named_scope(name := f"layer{layer}"):
                y = rms_norm(f"{name}_norm1", x)
                q, k, v = (
                    (y @ weights[f"{name}_{part}"]).reshape(x.shape[0], 1, -1, HEAD_SIZE)
                    for part in ("query", "key", "value")
                )
                keys = lax.dynamic_update_slice_in_dim(caches[2 * layer], rotate(k), position, axis=1)
                values = lax.dynamic_update_slice_in_dim(caches[2 * layer + 1], v, position, axis=1)
                updated += [keys, values]
                y = jax.nn.dot_product_attention(rotate(q), keys, values, mask=mask, implementation=attention)
                x += y.reshape(x.shape) @ weights[f"{name}_output"]
                y = rms_norm(f"{name}_norm2", x)
                y = jax.nn.silu(y @ weights[f"{name}_gate"]) * (y @ weights[f"{name}_up"])
                x += y @ weights[f"{name}_down"]
        return rms_norm("norm", x) @ weights["head"], *updated

    filled = context * 3 // 4
    tokens = np.random.default_rng(0).integers(vocabulary, size=(batch, 1), dtype=np.int32)
    caches = [init.uniform([batch, context, key_width // HEAD_SIZE, HEAD_SIZE]) for _ in range(2 * layers)]
    return Model(
        step,
        weights,
        (tokens, np.array(filled, np.int32), *caches),
        flops=2 * batch * (multiplied + 2 * layers * filled * width),
        least_bytes=read_bytes + sum(cache[:, :filled].nbytes for cache in caches),
        state=range(2, 2 + len(caches)),
    )
