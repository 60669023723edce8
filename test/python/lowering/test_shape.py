"""Shape.cpp and HighRank.cpp."""

import jax.numpy as jnp
import numpy as np
import pytest
from jax import lax
from samples import BF16, BOOL, F32, I16, I64, U8, random, with_edges


def movements(x, filler):
    return {
        "reshape": x.reshape(-1, 6),
        "transpose": x.transpose(2, 0, 1),
        "broadcast": lax.broadcast_in_dim(x[:, :1], (2, x.shape[0], 5, 4), (1, 2, 3)),
        "slice": x[:, 1:, 1::2],
        "reverse": lax.rev(x, (0, 2)),
        "concatenate": jnp.concatenate([x, x[:, :0], x[:, :1]], 1),
        "concatenate rows": jnp.concatenate([x, x]),
        "pad": lax.pad(x, filler, [(1, 2, 0), (0, 0, 0), (3, 0, 0)]),
        "crop": lax.pad(x, filler, [(0, 0, 0), (-1, 2, 0), (2, -5, 0)]),
        "interior": lax.pad(x, filler, [(0, 1, 2), (-2, -1, 1), (1, 0, 3)]),
        "tile": jnp.tile(x, (2, 1, 3)),
        "tile into more dimensions": jnp.tile(x, (2, 1, 2, 1)),
        "repeat": jnp.repeat(x, 2, axis=1),
    }


@pytest.mark.parametrize("dtype", [F32, BF16, I64, I16, U8, BOOL], ids=str)
def test_movements(agrees, dtype):
    agrees(movements, with_edges((2, 3, 4), dtype), np.ones((), dtype), tolerance=0, signed_zeros=True)


def test_movements_of_dynamic_shape(agrees):
    agrees(movements, with_edges((5, 3, 4)), np.array(np.nan, F32), symbols=("n, _, _", ""), tolerance=0)


def test_movements_of_nothing(agrees):
    agrees(movements, np.zeros((0, 3, 4), F32), np.ones((), F32))


def test_sizes_as_values(agrees):
    def function(x):
        n = x.shape[0]
        return (
            x / n,
            jnp.ones((n + 1, 2 * n), F32),
            x[n // 2 :],
            x[::2],
            jnp.pad(x, [(n, 0), (0, 0)]),
            jnp.tile(x, (n, 2)),
        )

    agrees(function, random((7, 2)), symbols=("n, _",))


@pytest.mark.parametrize("dtype", [F32, I16], ids=str)
def test_more_than_eight_dimensions(agrees, dtype):
    shape = (2, 1, 3, 2, 1, 2, 2, 3, 2)

    def function(x):
        return {
            "pointwise": jnp.maximum(x * x, lax.broadcasted_iota(dtype, shape, 2)),
            "reshape": x.reshape(6, -1),
            "transpose": x.transpose(8, 2, 0, 7, 1, 6, 3, 5, 4),
            "broadcast": lax.broadcast_in_dim(x.reshape(-1)[:6].reshape(3, 2), shape, (2, 5)),
            "reverse": lax.rev(x, (0, 7)),
            "slice": lax.slice(x, (1, 0, 0, 0, 0, 0, 0, 1, 0), shape, (1, 1, 2, 1, 1, 1, 1, 1, 1)),
            "pad": lax.pad(x, np.ones((), dtype), [(1, 0, 1), *[(0, 0, 0)] * 6, (-1, 2, 0), (0, 0, 0)]),
            "concatenate": jnp.concatenate([x, x], 7),
            "reduce": x.max((2, 8)),
        }

    agrees(function, random(shape, dtype))


def test_an_argument_returned_under_a_type_that_tensorrt_lacks(agrees):
    agrees(
        lambda x: (x.reshape((1,) * 8 + (3,)), lax.bitcast_convert_type(x, np.uint32)), np.int32([1, -2, 3])
    )
