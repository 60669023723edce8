"""A scale or a bias is not moved to where f16 cannot hold it, or what it is applied to."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax import lax
from jaxlib.mlir import ir
from precision_support import convolve, lowered, weight
from samples import F16, F32, random

import stablehlo_trt as strt
from stablehlo_trt.context import operations
from stablehlo_trt.dialects import trt

EYE, ONES = np.eye(32, dtype=F32), np.ones((1, 32), F32)
V = np.linspace(200, 300, 32).round().astype(F32)
LAYERS = {
    "product": lambda x, w: x @ w,
    "convolution": lambda x, w: convolve(x[None, None], w[None, None])[0, 0],
}


def run(function, *arrays, device, **options):
    return strt.compile(lowered(function, *arrays), device=device, fallback=False, **options)(*arrays)[0]


def half(array):
    return np.asarray(array, F16)


@pytest.mark.parametrize("precision", ["f16", "int8_weights", "int8"])
@pytest.mark.parametrize("layer", LAYERS.values(), ids=LAYERS)
def test_a_large_scale_stays_in_f32(layer, precision, device):
    options = {"precision": precision, "calibration": [ONES] if precision == "int8" else None}
    actual = run(lambda x: layer(300 * x, EYE) * V, ONES, device=device, **options)
    np.testing.assert_allclose(actual[0], 300 * V, rtol=2e-3)
    assert actual.max() == pytest.approx(90_000, rel=2e-3)


SMALL_COLUMN = np.array([1e-4] + [1] * 31, F32)
CONVERTED = {
    "divisor": (lambda layer, x: layer(x, EYE) / (1 / V), 300, 300 * V),
    "mean": (lambda layer, x: layer(x, np.full((32, 32), 1 / 32, F32)) * V, 300, 300 * V),
    "after a bias": (lambda layer, x: (layer(x, EYE) + ONES) * V, 299, 300 * V),
    "cancelling bias": (lambda layer, x: (layer(x, EYE) - 8000 - V) * (V / 20), 8000, -V * V / 20),
    "one small column": (
        lambda layer, x: layer(x, EYE * SMALL_COLUMN) * SMALL_COLUMN,
        6e4,
        6e4 * SMALL_COLUMN**2,
    ),
}


@pytest.mark.parametrize("name", CONVERTED)
@pytest.mark.parametrize("layer", LAYERS.values(), ids=LAYERS)
def test_a_converted_layer_keeps_its_range(layer, name, device):
    function, x, expected = CONVERTED[name]
    actual = run(lambda x: function(layer, x), x * ONES, device=device, precision="f16")
    np.testing.assert_allclose(actual[0], expected, rtol=2e-3)


WRITTEN_IN_F16 = {
    "large weights": (lambda layer, x: layer(x, half(400 * EYE)) * half(V), 2**-10, 400 * V / 2**10),
    "small weights": (lambda layer, x: layer(x, half(EYE / 2**14)) * half(V / 2**20), 2**15, V / 2**19),
    "scale in f32": (lambda layer, x: layer(x, half(EYE)).astype(F32) * (V / 32), 2**14, V * 2**9),
    "bias in f32": (lambda layer, x: layer(x, half(EYE)).astype(F32) + V * 512, 1, V * 512 + 1),
    "cancelling bias": (lambda layer, x: (layer(x, half(EYE)) - half(V + 1)) * half(V), 300, (299 - V) * V),
    "two biases": (
        lambda layer, x: layer(x, half(EYE)) + half(V * 128) + half(V * 128),
        -(2**15),
        V * 256 - 2**15,
    ),
}


@pytest.mark.parametrize("refittable", [False, True], ids=["fixed", "refittable"])
@pytest.mark.parametrize("name", WRITTEN_IN_F16)
@pytest.mark.parametrize("layer", LAYERS.values(), ids=LAYERS)
def test_a_layer_of_f16_keeps_its_range(layer, name, refittable, device):
    function, x, expected = WRITTEN_IN_F16[name]
    actual = run(lambda x: function(layer, x), half(x * ONES), device=device, refittable=refittable)
    np.testing.assert_allclose(actual[0], expected, rtol=2e-3)


@pytest.mark.parametrize("width", [64, 2048], ids=["literal", "weight"])
def test_the_large_biases_of_two_products_are_not_added(width, device):
    w, bias = half(np.ones((32, width))), half(40960 + np.arange(width) % 2 * 32)
    x = half(-1280 * ONES)
    actual = run(lambda x, y: (x @ w + bias) + (y @ w + bias), x, x, device=device)
    np.testing.assert_array_equal(actual[0], np.arange(width) % 2 * 64)


NORMS = {
    "two scales": (lambda x, inverse: x * inverse * half(V * 128) * half(V / 64), [2**-9] * 16, 2 * V * V),
    "reordered": (lambda x, inverse: x * (inverse * 2**-8 * half(V * 128)), [4] + [0] * 15, V / 2),
}


@pytest.mark.parametrize("name", NORMS)
def test_the_factors_of_a_norm_keep_their_range(name, device):
    scaled, magnitudes, factor = NORMS[name]

    def function(x):
        centered = x - x.mean(-1, keepdims=True)
        return scaled(centered, lax.rsqrt((centered * centered).mean(-1, keepdims=True) + 2**-10))

    x = np.outer(magnitudes, [1, -1]).reshape(1, 32)
    expected = x / np.sqrt(x.var() + 2**-10) * factor
    np.testing.assert_allclose(run(function, half(x), device=device), expected, rtol=4e-3)


def test_a_small_scale_of_attention_is_not_rounded_to_zero(device):
    def function(q, k, v):
        scores = jnp.einsum("bhtd,bhsd->bhts", q, k, preferred_element_type=F32) * 2.0**-28
        return jax.nn.softmax(scores).astype(F16) @ v

    q = half(np.full((1, 2, 8, 16), 2**13))
    signs = np.where(np.arange(8) < 4, 1, -1)[:, None] * np.ones(q.shape)
    actual = run(function, q, half(q * signs / 4), half(signs), device=device)
    np.testing.assert_allclose(actual, np.tanh(1), rtol=4e-3)


@pytest.mark.parametrize("spelling", ["converted", "f16", "f32 between casts"])
def test_a_batch_norm_still_folds(spelling, device):
    """Its factor of about 100 makes up for small weights, and one channel is dead."""
    dtype = F32 if spelling == "converted" else F16
    inner = F16 if spelling == "f16" else F32
    kernel, factor = weight(3, 3, 32, 32) / 100, V / 2.5
    kernel[..., 0], factor[0] = 1e-9, 1e-7

    def function(x):
        y = convolve(x, kernel.astype(dtype)).astype(inner)
        return jax.nn.relu(
            (y - (V / 1e4).astype(inner)) * factor.astype(inner) + (V / 300).astype(inner)
        ).astype(dtype)

    x, options = random((2, 4, 4, 32), dtype), {"precision": "f16" if spelling == "converted" else None}
    program = strt.lower(lowered(function, x), **options)
    floats = [
        op
        for op in operations(program.module, "trt.elementwise")
        if isinstance(op.result.type.element_type, ir.FloatType)
    ]
    assert [trt.ElementwiseKind(op.opview.kind.value) for op in floats] == [trt.ElementwiseKind.SUM]
    np.testing.assert_allclose(run(function, x, device=device, **options), function(x), atol=0.02)
