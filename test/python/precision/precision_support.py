"""Small models, and ways to look at what they are lowered to."""

import jax
import jax.numpy as jnp
import numpy as np
from samples import random

import stablehlo_trt as strt
from stablehlo_trt.comparison import difference
from stablehlo_trt.context import operations


def weight(*shape, seed=0):
    """Keeps activations near 1. The last dimension is the output's."""
    return random(shape, seed=seed) / np.float32(np.prod(shape[:-1]) ** 0.5)


def layer_norm(x):
    return (x - x.mean(-1, keepdims=True)) * jax.lax.rsqrt(x.var(-1, keepdims=True) + 1e-5)


def convolve(x, kernel):
    return jax.lax.conv_general_dilated(x, kernel, (1, 1), "SAME", dimension_numbers=("NHWC", "HWIO", "NHWC"))


def mlp(x, seed=0):
    with jax.named_scope("hidden"):
        x = jax.nn.relu(x @ weight(32, 48, seed=seed) + 0.1)
    with jax.named_scope("head"):
        return x @ weight(48, 16, seed=seed)


def residual_network(images):
    x = jax.nn.relu(convolve(images, weight(3, 3, 3, 16)))
    x = jax.lax.reduce_window(x, -jnp.inf, jax.lax.max, (1, 2, 2, 1), (1, 2, 2, 1), "VALID")
    branch = jax.nn.relu(convolve(x, weight(3, 3, 16, 16, seed=1)))
    x = jax.nn.relu(x + convolve(branch, weight(1, 1, 16, 16, seed=2)))
    return x.mean(axis=(1, 2)) @ weight(16, 8)


def transformer_layer(x):
    q, k, v = ((x @ weight(32, 32, seed=seed)).reshape(*x.shape[:2], 2, 16) for seed in range(3))
    x = layer_norm(x + jax.nn.dot_product_attention(q, k, v).reshape(x.shape) @ weight(32, 32, seed=3))
    return layer_norm(x + jax.nn.gelu(x @ weight(32, 64)) @ weight(64, 32))


MODELS = {
    "mlp": (mlp, random((8, 32))),
    "residual": (residual_network, random((2, 8, 8, 3))),
    "transformer": (transformer_layer, random((2, 8, 32))),
}


def lowered(function, *arrays):
    return jax.jit(function).lower(*arrays)


def error_of(function, *arrays, device="cpu", **options):
    """The relative error of the only result, against JAX's in f32."""
    (actual,) = strt.compile(lowered(function, *arrays), device=device, fallback=False, **options)(*arrays)
    with jax.default_device(jax.devices("cpu")[0]):
        return difference(actual, np.asarray(jax.jit(function)(*arrays)))[0]


def result_types(program, name):
    """The element type that each op of this name gives."""
    return [str(op.results[0].type.element_type) for op in operations(program.module, name)]
