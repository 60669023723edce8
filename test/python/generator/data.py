"""The numbers in inputs and constants. A flavor is a function of a random generator, a shape and a dtype."""

import jax.numpy as jnp
import numpy as np

from .program import kind_of

# No denormals, which XLA flushes on a CPU.
_FLOAT_EDGES = [
    0.0,
    -0.0,
    1,
    -1,
    0.5,
    -0.5,
    1.5,
    2.5,
    -2.5,
    1e-4,
    20,
    -20,
    300,
    -1e4,
    np.inf,
    -np.inf,
    np.nan,
]


def tame(rng, shape, dtype):
    if kind_of(dtype) == "f":
        values = rng.standard_normal(shape)
        return np.where(abs(values) < 1e-3, 1, values)
    return rng.integers(*{"b": (0, 2), "u": (0, 10), "i": (-5, 6)}[kind_of(dtype)], shape)


def repeated(rng, shape, dtype):
    """Few distinct values, so that there are ties."""
    return rng.integers(-2 * (kind_of(dtype) in "if"), 3, shape)


def edgy(rng, shape, dtype):
    if kind_of(dtype) == "b":
        return np.full(shape, rng.integers(2))
    if kind_of(dtype) == "f":
        edges = rng.choice([*_FLOAT_EDGES, float(jnp.finfo(dtype).max)], shape)
        return np.where(rng.random(shape) < rng.choice([0.1, 0.7]), edges, tame(rng, shape, dtype))
    info = np.iinfo(dtype)
    edges = np.array(
        [info.min, info.min + 1, 0, 1, info.bits, info.max // 2 + 1, info.max - 1, info.max], dtype
    )
    anything = rng.integers(info.min, info.max, shape, dtype, endpoint=True)
    return np.where(rng.random(shape) < 0.5, rng.choice(edges, shape), anything)


def with_nans(rng, shape, dtype):
    return np.where(rng.random(shape) < 0.02, np.nan, tame(rng, shape, dtype))


def positive(rng, shape, dtype):
    return rng.uniform(0.5, 2, shape)


def between(low, high):
    """Integers, both ends included."""
    return lambda rng, shape, dtype: rng.integers(
        max(low, 0) if kind_of(dtype) == "u" else low, high + 1, shape
    )


def fill(flavor, seed, dtype, shape):
    return np.asarray(flavor(np.random.default_rng(seed), shape, dtype)).astype(dtype)
