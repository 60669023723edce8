"""Steps that TensorRT has no layer for, which split a program."""

import jax.numpy as jnp
from jax import lax

from .builder import Unsuitable
from .indexing import without_signs


def fourier(b):
    x = b.pick("f", ranks=range(1, 4))
    if x.rank - 1 not in x.static_axes:
        raise Unsuitable
    # The result for a sequence that holds an infinity depends on the algorithm.
    b.add(lambda x: jnp.fft.fft(jnp.fmin(jnp.fmax(x.astype(jnp.float32), -9), 9)).real, x, rounds=True)


def bitcast(b):
    x = b.pick("fiu", exact=True)
    dtype = jnp.dtype(f"{b.choice(['int', 'uint'])}{8 * x.dtype.itemsize}")
    if dtype not in b.dtypes:
        raise Unsuitable
    # A NaN's payload is not specified.
    b.add(lambda x: lax.bitcast_convert_type(without_signs(jnp.where(x == x, x, 0)), dtype), x)


def barrier(b):
    b.add(lax.optimization_barrier, b.pick())


FAMILIES = [fourier, bitcast, barrier]
