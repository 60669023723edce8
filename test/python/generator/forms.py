"""Layers that tuning may build in another form, with that form switched on."""

import jax
import jax.numpy as jnp

from . import data, patterns


def _half(b):
    return b.choice([jnp.dtype("float16"), jnp.dtype("bfloat16")])


def convolutions(b):
    b.forms["convolutions"] = b.choice(["shifted-sums", "layers"])
    patterns.convolutional_layers(b)


def depthwise(b):
    b.forms["depthwise"] = "taps"
    channels, dtype = b.choice([8, 5, 16]), _half(b)
    x = b.fresh([b.size(), *b.integers(2, 3, 7), channels], dtype, data.tame)
    kernel = b.fresh([*b.integers(2, 1, 4), 1, channels * (1 + b.chance(6))], dtype, data.tame, True)
    patterns.convolve_groups(b, x, kernel, channels)


def group_norm(b):
    """Now and then a group is half a channel."""
    b.forms["norms"] = b.choice(["channels-last", "channels-last", "expanded"])
    groups, each = b.integer(1, 4), b.integer(1, 3)
    x = b.fresh([b.size(), groups * each, 2 * b.integer(1, 3), b.integer(2, 5)], b.dtype("f"), data.tame)
    count = 2 * groups * each if b.chance(6) else groups

    def normalize(x):
        grouped = x.reshape(x.shape[0], count, -1).astype(jnp.float32)
        return jax.nn.standardize(grouped, algorithm="stable").astype(x.dtype).reshape(x.shape)

    b.add(normalize, x, rounds=True)


def projected_attention(b):
    """One product gives all heads, and another joins them. Rows that see no key may be cleared."""
    b.forms["projections"] = b.choice(["direct", "direct", "separate"])
    batch, length, heads, dtype = b.size(), b.size(), b.integer(1, 2), _half(b)
    width = 8 * heads

    def project(x, columns):
        weights = b.fresh([x.shape[-1], columns], dtype, data.tame, True)
        y = b.add(lambda x, weights: x @ (weights / 4), x, weights, rounds=True)
        return b.add(jnp.add, y, b.fresh([columns], dtype, data.tame, True), rounds=True) if b.chance() else y

    joined = project(b.fresh([batch, length, 8], dtype, data.tame), 3 * width)
    mask, clears = b.fresh([batch, 1, 1, length], bool), b.chance()

    def attend(joined, mask):
        q, k, v = jnp.unstack(joined.reshape(*joined.shape[:2], 3, heads, 8), axis=2)
        scores = jnp.einsum("bqhd,bkhd->bhqk", q, k, preferred_element_type=jnp.float32) / 4
        result = jax.nn.softmax(jnp.where(mask, scores, -jnp.inf)).astype(dtype) @ v.swapaxes(1, 2)
        result = jnp.where(mask.any(-1, keepdims=True), result, 0) if clears else result
        return result.swapaxes(1, 2).reshape(*joined.shape[:2], width)

    project(b.add(attend, joined, mask, rounds=True), 8)


def unfused_attention(b):
    b.forms["attention"] = "unfused"
    patterns.attention(b)


FAMILIES = [convolutions, depthwise, group_norm, projected_attention, unfused_attention]
