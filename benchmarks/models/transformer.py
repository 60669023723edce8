"""BERT's stack of layers, without the embeddings, and the same with a causal mask."""

import jax
import jax.numpy as jnp
from jax import lax
from numpy.typing import DTypeLike

from .model import Attention, Initializer, Model

EPSILON = 1e-5
HEAD_SIZE = 64
# As with trained weights, attention is sharp, and small branches keep the tokens distinct to the end.
_GAINS = {"query": 4, "output": 0.2, "down": 0.2}


def encoder(
    batch: int = 1,
    tokens: int = 128,
    *,
    causal: bool = False,
    layers: int = 12,
    width: int = 768,
    dtype: DTypeLike = "float16",
    attention: Attention = None,
) -> Model:
    init = Initializer(dtype)
    weights = init.weights
    sizes = dict.fromkeys(("query", "key", "value", "output"), (width, width))
    sizes |= {"up": (width, 4 * width), "down": (4 * width, width)}
    for layer in range(layers):
        for name, (inputs, outputs) in sizes.items():
            init.kernel(f"layer{layer}_{name}_kernel", inputs, outputs, gain=_GAINS.get(name, 1))
            init.vector(f"layer{layer}_{name}_bias", outputs)
        for name in ("norm1", "norm2"):
            init.vector(f"layer{layer}_{name}_scale", width, 1)
            init.vector(f"layer{layer}_{name}_bias", width)

    def dense(name: str, x: jax.Array) -> jax.Array:
        return x @ weights[f"{name}_kernel"] + weights[f"{name}_bias"]

    def layer_norm(name: str, x: jax.Array) -> jax.Array:
        wide = x.astype(jnp.float32)
        normal = (wide - wide.mean(-1, keepdims=True)) * lax.rsqrt(wide.var(-1, keepdims=True) + EPSILON)
        return normal.astype(x.dtype) * weights[f"{name}_scale"] + weights[f"{name}_bias"]

    def encode(x: jax.Array) -> tuple[jax.Array]:
        heads = (*x.shape[:2], width // HEAD_SIZE, HEAD_SIZE)
        for name in (f"layer{layer}" for layer in range(layers)):
            with jax.named_scope(name):
                q, k, v = (dense(f"{name}_{part}", x).reshape(heads) for part in ("query", "key", "value"))
                mixed = jax.nn.dot_product_attention(q, k, v, is_causal=causal, implementation=attention)
                x = layer_norm(f"{name}_norm1", x + dense(f"{name}_output", mixed.reshape(x.shape)))
                hidden = jax.nn.gelu(dense(f"{name}_up", x), approximate=False)
                x = layer_norm(f"{name}_norm2", x + dense(f"{name}_down", hidden))
        return (x,)

    x = init.uniform([batch, tokens, width])
    attended = (tokens + 1) / 2 if causal else tokens
    flops = 2 * layers * batch * tokens * width * (12 * width + 2 * attended)
    return Model(encode, weights, (x,), flops, init.nbytes + x.nbytes)
