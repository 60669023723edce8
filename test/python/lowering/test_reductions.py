"""Reduce.cpp, Window.cpp and Sort.cpp."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax import lax
from samples import BOOL, F16, F32, FLOATS, I8, I32, I64, U32, edges, is_float, random, with_edges


def reductions(x):
    one = jnp.ones((), x.dtype)
    return {
        "sum": x.sum((0, 2), x.dtype),
        "product": x.prod(1, x.dtype),
        "max": x.max(0),
        "min": x.min((1, 2)),
        "from one": lax.reduce(x, one, lax.max, (2,)),
        "any and all": ((x > one).any(0), (x != one).all(2)),
        "argmax": x.argmax(0),
        "argmin": x.argmin(2),
        "no axes": lax.reduce(x, 0 * one, lax.add, ()),
    }


@pytest.mark.parametrize("dtype", [F32, F16, I8, I64, U32], ids=str)
def test_reduce(agrees, dtype):
    agrees(reductions, with_edges((5, 3, 4), dtype))


def unusual_reductions(x):
    def sum_and_max(a, b):
        return a[0] + b[0], lax.max(a[1], b[1])

    zero, lowest = np.int32(0), np.int32(-(2**31))
    return lax.reduce(x, zero, lax.bitwise_xor, (0,)), lax.reduce((x, x), (zero, lowest), sum_and_max, (0, 1))


def test_reduce_with_any_region(agrees):
    agrees(unusual_reductions, with_edges((7, 3), I32))


def test_reduce_of_dynamic_shape(agrees):
    operands = with_edges((6, 3, 4)), with_edges((6, 3), I32)
    agrees(lambda x, y: (reductions(x), unusual_reductions(y)), *operands, symbols=("n, ...", "n, _"))


def test_reduce_of_nothing(agrees):
    agrees(
        lambda x: (x.sum(1), x.prod(1), x.max(1, initial=-3), (x > 0).all(1), x.sum(0)), np.zeros((2, 0), F32)
    )


def windows(x):
    lowest = np.array(-np.inf if is_float(x.dtype) else np.iinfo(x.dtype).min, x.dtype)
    zero = np.zeros((), x.dtype)
    uneven = [(0, 0), (2, 1), (0, 3)]
    return {
        "max": lax.reduce_window(x, lowest, lax.max, (1, 3, 2), (1, 2, 2), "SAME"),
        "min": lax.reduce_window(x, zero, lax.min, (1, 2, 2), (1, 1, 3), "VALID"),
        "mean": lax.reduce_window(x, zero, lax.add, (1, 2, 2), (1, 2, 2), "SAME").astype(F32) / 4,
        "wide padding": lax.reduce_window(x, lowest, lax.max, (1, 2, 2), (1, 1, 1), uneven),
        "dilated": lax.reduce_window(x, zero, lax.add, (1, 3, 2), (1, 1, 2), uneven, (1, 2, 1), (1, 1, 3)),
        "first axis": lax.reduce_window(x, zero, lax.add, (3, 1, 1), (1, 1, 1), "SAME"),
        "running": [
            f(x, 0, reverse) for f in (lax.cumsum, lax.cumprod, lax.cummax) for reverse in (False, True)
        ],
        "running min": lax.cummin(x, 2),
    }


@pytest.mark.parametrize("dtype", [F32, I8, I64], ids=str)
def test_reduce_window(agrees, dtype):
    agrees(windows, with_edges((5, 6, 7), dtype))


def test_reduce_window_of_dynamic_shape(agrees):
    agrees(windows, with_edges((5, 6, 7)), symbols=("n, _, _",))


@pytest.mark.parametrize(("combine", "start"), [(lax.max, -np.inf), (lax.min, np.inf)])
def test_gradient_of_pooling_goes_to_the_first_of_a_tie(agrees, combine, start):
    def gradient(x, weights):
        return jax.vjp(lambda x: lax.reduce_window(x, start, combine, (3, 2), (2, 1), "SAME"), x)[1](weights)

    agrees(gradient, np.rint(random((6, 5))), random((3, 5)))


def sorts(x):
    positions = lax.broadcasted_iota(I32, x.shape, 0)
    return {
        "values": jnp.sort(x, 0),
        "order": jnp.argsort(x, 0, descending=True),
        "rows": jnp.argsort(x, 1),
        "two keys": lax.sort((positions % 2, x, positions), 0, num_keys=2),
    }


@pytest.mark.parametrize("dtype", [F32, F16, I8, U32, BOOL], ids=str)
def test_sort_is_stable(agrees, dtype):
    agrees(sorts, np.resize(edges(dtype), (21, 3)), tolerance=0, signed_zeros=True)


def test_long_sort(agrees):
    agrees(jnp.argsort, with_edges((2100,)))


def test_sort_of_dynamic_shape(agrees):
    agrees(sorts, with_edges((13, 3)), symbols=("n, _",), tolerance=0, signed_zeros=True)


@pytest.mark.parametrize("dtype", [F32, F16, I8, I64, U32], ids=str)
def test_top_k_in_the_total_order(agrees, dtype):
    def function(x):
        return [lax.top_k(x, k) for k in (0, 1, 5, 20)], lax.top_k(x[0], 3)

    agrees(function, np.resize(edges(dtype), (3, 20)), tolerance=0, signed_zeros=True)


def test_top_k_past_the_limit_of_the_layer(agrees):
    agrees(lambda x: lax.top_k(x, 3841), with_edges((3900,)), tolerance=0)


def test_top_k_of_dynamic_shape(agrees):
    agrees(
        lambda x: (lax.top_k(x, 2), lax.top_k(x, x.shape[1] - 1)),
        with_edges((2, 9)),
        symbols=("_, n",),
        shortest=2,
    )


def test_a_window_whose_size_comes_from_another_argument(agrees):
    def function(ids, mask):
        half = ids.shape[0] // 2 + 1
        return {
            "positions": jnp.cumsum(mask),
            "from the end": lax.cummax(mask, reverse=True),
            "sliding": lax.reduce_window(mask, np.int32(0), lax.add, (half,), (2,), [(1, 2)]),
        }

    agrees(function, random((11,), I32), random((11,), I32, seed=1), symbols=("n", "n"))


@pytest.mark.parametrize("dtype", FLOATS, ids=str)
def test_the_bits_of_an_argument_are_known(agrees, dtype):
    x = np.concatenate([edges(dtype), -edges(dtype), [jnp.finfo(dtype).max, jnp.finfo(dtype).tiny]]).astype(
        dtype
    )

    def function(x):
        return lax.top_k(x, len(x)), lax.bitcast_convert_type(x, f"uint{8 * dtype.itemsize}"), x

    agrees(function, x, tolerance=0, signed_zeros=True)
    agrees(lambda x: lax.top_k(x, 3), np.stack([x, x[::-1]]), symbols=("n, _",))
