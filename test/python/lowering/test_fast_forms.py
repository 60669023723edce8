"""The numbers of the forms that `trt-finalize` chooses for speed or for accuracy."""

import math
import re
from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax import lax
from samples import BF16, F16, F32, random, with_edges

import stablehlo_trt as strt


def convolve(x, kernel, stride=(1, 1), padding="SAME", **options):
    layout = ("NHWC", "HWIO", "NHWC")
    return lax.conv_general_dilated(x, kernel, stride, padding, dimension_numbers=layout, **options)


@pytest.mark.parametrize("symbols", [None, ("n, _, _, _",), ("_, n, _, _",)], ids=str)
@pytest.mark.parametrize(("dtype", "channels"), [(F16, 8), (BF16, 16), (F16, 3), (F32, 3)], ids=str)
def test_convolutions_as_products_and_with_rows_as_channels(agrees, dtype, channels, symbols):
    kernel = jnp.asarray(random((3, 3, channels, 16)) / 8, dtype)

    def function(x):
        return {
            "one by one": convolve(x, kernel[:1, :1]),
            "strided one by one": convolve(x, kernel[:1, :1], (2, 2)),
            "same": convolve(x, kernel) + kernel[0, 0, 0],
            "uneven": convolve(x, kernel, (2, 3), [(2, 1), (0, 3)], rhs_dilation=(1, 2)),
        }

    agrees(function, random((4, 7, 8, channels), dtype), symbols=symbols, shortest=3)


@pytest.mark.parametrize("dtype", [F16, BF16], ids=str)
def test_stacked_images_do_not_see_their_neighbours(agrees, dtype):
    kernel = jnp.asarray(random((5, 3, 8, 8)) / 8, dtype)

    def function(x):
        hidden = jnp.maximum(convolve(x, kernel[:3]) + kernel[0, 0, 0], 0)
        return {
            "residual": convolve(hidden, kernel[:1, :1]) + x,
            "strided": convolve(x, kernel[:3], (2, 1), [(1, 1), (0, 0)]),
            "strided from the top": convolve(x, kernel[:3], (2, 2)),
            "taller than the image": convolve(x, kernel, rhs_dilation=(3, 1)),
        }

    x = random((3, 4, 5, 8), dtype)
    x[1, 0, 0, 0] = x[1, -1, -1, 0] = np.nan
    agrees(function, x)


@pytest.mark.parametrize("layout", ["NHWC", "NCHW", "NWC", "NCW", "NCDHW"])
def test_gathered_windows_of_few_channels(agrees, layout):
    extents = {"N": 2, "C": 3, "D": 4, "H": 7, "W": 9}
    axes = [each for each in layout if each not in "NC"]
    kernel = jnp.asarray(random((16, 3, *(2, 3, 4)[-len(axes) :])) / 8, F16)

    def convolved(x, stride, padding, dilation):
        numbers = layout, "OI" + "".join(axes), layout
        settings = ((each,) * len(axes) for each in (stride, padding, 1, dilation))
        return lax.conv_general_dilated(x, kernel, *settings, numbers)

    def function(x):
        return convolved(x, 1, (0, 0), 1), convolved(x, 2, (3, 1), 2), convolved(x, 3, (-1, 6), 1)

    x = random(tuple(extents[each] for each in layout), F16)
    x.flat[0], x.flat[-1] = np.nan, np.inf
    assert "trt.convolution" not in str(strt.lower(jax.jit(function).lower(x)))
    agrees(function, x)


@pytest.mark.parametrize("window", [(3, 3), (1, 32), (5, 6)], ids=str)
@pytest.mark.parametrize("inputs", [8, 5])
def test_a_product_for_each_group(agrees, window, inputs):
    kernel = jnp.asarray(random((*window, inputs, 3 * 6)) / 8, F16)

    def function(x):
        convolved = partial(convolve, x, kernel, feature_group_count=3)
        return convolved() + kernel[0, 0, 0], convolved((2, 3), [(4, 1), (9, 0)], rhs_dilation=(2, 1))

    x = random((2, 6, 35, 3 * inputs), F16)
    x[0, -1, -1, 0] = x[1, 0, 0, -1] = np.nan
    assert "trt.convolution" not in str(strt.lower(jax.jit(function).lower(x)))
    agrees(function, x)


@pytest.mark.parametrize("dtype", [F16, BF16], ids=str)
def test_a_depthwise_layer_between_a_silu_and_a_pooling(agrees, dtype):
    up, kernel = (jnp.asarray(random(shape) / 4, dtype) for shape in ((1, 1, 8, 64), (3, 3, 1, 64)))

    def function(x):
        hidden = convolve(jax.nn.silu(convolve(x, up) + up[0, 0, 0]), kernel, feature_group_count=64)
        return hidden, hidden.mean((1, 2))

    x = random((4, 64, 64, 8), dtype)
    x[1, 0, 0, 0], x[2, 9, 9, 0], x[3, -1, -1] = np.nan, np.inf, 300
    text = str(strt.lower(jax.jit(function).lower(x)))
    assert "trt.convolution" not in text
    assert "sigmoid" not in text
    # XLA rounds each step of the SiLU.
    agrees(function, x, tolerance=0.3 if dtype == BF16 else 0.04)


@pytest.mark.parametrize("is_fused", [False, True])
def test_gelu_of_every_f16_is_close_to_the_exact_one(device, is_fused):
    def function(x):
        x = x @ jnp.ones((8, 8), F16) if is_fused else x
        return jax.nn.gelu(x.astype(F32), approximate=False).astype(F16)

    x = np.zeros((2**16, 8), F16)
    x[:, 0] = np.arange(2**16, dtype=np.uint16).view(F16)
    source = jax.jit(function).lower(x)
    assert "erf" not in re.sub(r"loc\(.*", "", str(strt.lower(source)))
    actual = strt.compile(source, device=device, fallback=False, check=False)(x)[0][:, 0].astype(float)

    exact = np.array([each * math.erfc(-each / math.sqrt(2)) / 2 for each in x[:, 0].tolist()])
    is_finite = np.isfinite(exact)
    units = 2 ** (np.floor(np.log2(np.maximum(abs(exact[is_finite]), 2**-14))) - 10)
    assert (abs(actual[is_finite] - exact[is_finite]) / units).max() < 0.7
    np.testing.assert_array_equal(actual[~is_finite], exact[~is_finite])


@pytest.mark.parametrize("symbols", [None, ("n, _, _",)], ids=str)
def test_merged_projections(agrees, symbols):
    query, key, value = (random((8, width), seed=seed) for seed, width in enumerate((12, 4, 4)))

    def function(x):
        def split(y):
            return y.reshape(*x.shape[:2], -1, 4)

        shifted = x + 1
        with_biases = split(x @ query + query[0]), split(x @ key) + key[0], split(x @ value + value[1])
        return with_biases, split(shifted @ query + query[0]), split(shifted @ key)

    agrees(function, random((3, 5, 8)), symbols=symbols)


def test_many_queries_are_projected_for_attention_to_read_in_place(agrees):
    weights = jnp.asarray(random((4, 33, 32)) / 6, F16)

    def function(x, is_kept):
        q, k, v = ((x @ each[:32] + each[32]).reshape(16, 128, 2, 16) for each in weights[:3])
        scores = jnp.einsum("bqhd,bkhd->bhqk", q, k, preferred_element_type=F32) / 4
        heads = jax.nn.softmax(jnp.where(is_kept, scores, -jnp.inf)).astype(F16) @ v.swapaxes(1, 2)
        return heads.swapaxes(1, 2).reshape(x.shape) @ weights[3, :32] + weights[3, 32]

    arrays = random((16, 128, 32), F16), np.arange(128) < 8 * np.arange(16).reshape(16, 1, 1, 1)
    assert str(strt.lower(jax.jit(function).lower(*arrays))).count("trt.apart") == 3
    agrees(function, *arrays, precision=None)


@pytest.mark.parametrize("dtype", [F16, BF16], ids=str)
def test_joined_products(agrees, dtype):
    first, second = (jnp.asarray(random((3, 3, 8, 32), seed=seed) / 8, dtype) for seed in (1, 2))

    def function(x, y):
        shortcut = convolve(x, second[:1, :1], (2, 2)) + second[1, 1, 1]
        return {
            "shortcut": jnp.maximum(convolve(y, first[:1, :1]) + first[1, 1, 1] + shortcut, 0),
            "windows": convolve(x, first, (2, 2)) + convolve(y, second[1:2, 1:2]),
            "odd terms": jnp.exp(y[0, 0, :, :5] / 4) @ first[2, 2, :5] + jnp.cos(y[1, 0]) @ second[2, 2],
        }

    x, y = random((2, 6, 8, 8), dtype), random((2, 3, 4, 8), dtype, 1)
    x[1, 0, 0, 0] = y[0, 2, 1, 3] = np.nan
    agrees(function, x, y, tolerance=0.04 if dtype == BF16 else 0.005)


@pytest.mark.parametrize("dtype", [F32, F16], ids=str)
@pytest.mark.parametrize("window", [2, 3, 4])
def test_max_pooling_keeps_nan(agrees, window, dtype):
    def pool(x):
        return lax.reduce_window(x, -jnp.inf, lax.max, (1, window, window, 1), (1, 2, 2, 1), "SAME")

    agrees(lambda x: (pool(x), pool(jnp.maximum(-x, 0))), with_edges((2, 9, 8, 8), dtype), tolerance=0)


def test_exact_products_keep_every_bit_and_infinity(agrees):
    x = 1 + random((32, 64)) / 2**12
    x[0, 0], x[1, 0], x[2, 0] = np.inf, np.nan, 3e38
    agrees(lambda x, y: x @ y, x, np.eye(64, dtype=F32) + F32.type(2**-20), tolerance=1e-6)


@pytest.mark.parametrize("dtype", [F16, BF16], ids=str)
def test_stacked_rows(agrees, dtype):
    up, down = (jnp.asarray(random(shape) / 4, dtype) for shape in ((8, 16), (16, 8)))

    def function(x):
        hidden = jax.nn.gelu(x @ up + up[0])
        return {
            "residual": hidden @ down + down[0] + x,
            "a number for each image": x @ up + x[:, :1, :1, :1],
            "five dimensions": jnp.maximum(x.reshape(3, 2, 2, 5, 8) @ up + up[1], 0),
        }

    agrees(function, random((3, 4, 5, 8), dtype), tolerance=0.05 if dtype == BF16 else 0.006)


def test_parts_and_sums_of_a_broadcast(agrees):
    def function(x):
        repeated = jnp.broadcast_to(x[:, None], (x.shape[0], 5, 6))
        return repeated[:, 1:4:2, ::-2], repeated.sum(2), repeated.max((0, 2)), repeated.sum(1)

    agrees(function, random((4, 6)), symbols=("n, _",))
    agrees(function, with_edges((4, 6)))


@pytest.mark.parametrize(
    ("dtype", "batch", "key_heads", "mask_heads", "symbols"),
    [
        (F16, 3, 4, 1, None),
        (F16, 1, 2, 1, None),
        (BF16, 2, 4, 4, None),
        (F16, 3, 4, 1, ("_, _, n, _", "_, _, n, _", "_, _, _, n")),
    ],
    ids=str,
)
def test_causal_attention_with_padding(agrees, dtype, batch, key_heads, mask_heads, symbols):
    def function(q, kv, is_kept):
        kv, length = jnp.repeat(kv, 4 // key_heads, 1), q.shape[2]
        scores = jnp.einsum("bhqd,bhkd->bhqk", q, kv, preferred_element_type=F32) / 8
        shares = jax.nn.softmax(jnp.where(jnp.tri(length, dtype=bool) & is_kept, scores, -jnp.inf))
        return shares.astype(dtype) @ kv

    # The first queries of a sequence that is padded on the left see no key, and give NaN.
    is_kept = np.arange(40) >= 3 * np.arange(batch * mask_heads).reshape(batch, mask_heads, 1, 1)
    is_kept[..., 30:35] = False
    q, kv = random((batch, 4, 40, 32), dtype), random((batch, key_heads, 40, 32), dtype, 1)
    agrees(function, q, kv, is_kept, symbols=symbols, shortest=5, precision=None)


@pytest.mark.parametrize("dtype", [F16, F32], ids=str)
def test_a_group_norm_of_joined_images(agrees, dtype):
    def function(x, y):
        joined = jnp.concatenate([x, y], -1)
        groups = joined.transpose(0, 3, 1, 2).reshape(2, 8, -1).astype(F32)
        return jax.nn.standardize(groups, algorithm="stable").astype(dtype), joined

    arrays = random((2, 64, 64, 24), dtype), random((2, 64, 64, 8), dtype, 1)
    assert "trt.scatter" in str(strt.lower(jax.jit(function).lower(*arrays)))
    agrees(function, *arrays)
