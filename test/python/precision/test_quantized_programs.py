"""Programs that arrive quantized, against their arithmetic in NumPy."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from precision_support import error_of, lowered, result_types
from samples import random

import stablehlo_trt as strt
from stablehlo_trt.translate.tensorrt_api import IS_RTX

X = random((4, 32))
STEP = 2.0**-6


def codes_of(rows, columns):
    codes = np.random.default_rng(0).integers(-128, 128, (rows, columns), np.int8)
    return codes, 2.0 ** -(8 + np.arange(columns) % 3)


def constant(codes, shape, axis, scales):
    """The line that defines %w, and its type."""
    type = f"tensor<{shape}x!quant.uniform<i8:f32:{axis}, {{{', '.join(map(str, scales))}}}>>"
    value = f'dense<"0x{codes.tobytes().hex()}"> : tensor<{shape}xi8>'
    return f"%w = stablehlo.constant() {{value = {value}}} : () -> {type}", type


def rounded(x, step, zero=0, low=-128, high=127):
    return (np.clip(np.rint(x / step + zero), low, high) - zero) * step


def run(text, x, device):
    """The result, and how many layers dequantize."""
    (result,) = strt.compile(text, device=device, fallback=False)(x)
    return result, len(result_types(strt.lower(text), "trt.dequantize"))


@pytest.mark.parametrize(
    ("storage", "zero", "low", "high", "layers"),
    [
        ("i8", 0, -128, 127, 1),
        ("i8<-127:127>", 0, -127, 127, 1),
        ("i8", -20, -128, 127, 0),
        ("u8", 128, 0, 255, 0),
        ("u8", 3, 0, 255, 0),
        ("i16", 0, -32768, 32767, 0),
    ],
)
def test_a_round_trip_is_exact_for_any_zero_point(storage, zero, low, high, layers, device):
    type = f"tensor<4x32x!quant.uniform<{storage}:f32, {STEP}:{zero}>>"
    text = f"""func.func @main(%x: tensor<4x32xf32>) -> tensor<4x32xf32> {{
      %codes = stablehlo.uniform_quantize %x : (tensor<4x32xf32>) -> {type}
      %y = stablehlo.uniform_dequantize %codes : ({type}) -> tensor<4x32xf32>
      return %y : tensor<4x32xf32>
    }}"""
    x = 2 * X
    x[0, :6] = [np.inf, -np.inf, STEP / 2, 1.5 * STEP, -2.5 * STEP, 1e30]
    result, count = run(text, x, device)
    np.testing.assert_array_equal(result, rounded(x, STEP, zero, low, high))
    assert count == layers


@pytest.mark.parametrize(("zero", "layers"), [(0, 3), (7, 1)])
@pytest.mark.parametrize("product", ["dot", "convolution"])
def test_a_quantized_product(product, zero, layers, device):
    codes, scales = codes_of(32, 8)
    extra = "1x1x" * (product == "convolution")
    weights, w = constant(codes, f"{extra}32x8", 1 + extra.count("x"), scales)
    x, y = (
        f"tensor<{extra}4x{n}x!quant.uniform<i8:f32, {step}:{zero}>>" for n, step in ((32, STEP), (8, 0.125))
    )
    op = {
        "dot": "dot_general %q, %w, contracting_dims = [1] x [0]",
        "convolution": "convolution(%q, %w) dim_numbers = [b, 0, 1, f]x[0, 1, i, o]->[b, 0, 1, f],"
        " window = {} {batch_group_count = 1 : i64, feature_group_count = 1 : i64}",
    }[product]
    text = f"""func.func @main(%x: tensor<{extra}4x32xf32>) -> tensor<{extra}4x8xf32> {{
      {weights}
      %q = stablehlo.uniform_quantize %x : (tensor<{extra}4x32xf32>) -> {x}
      %p = stablehlo.{op} : ({x}, {w}) -> {y}
      %y = stablehlo.uniform_dequantize %p : ({y}) -> tensor<{extra}4x8xf32>
      return %y : tensor<{extra}4x8xf32>
    }}"""
    result, count = run(text, X[None, None] if extra else X, device)
    expected = rounded(rounded(X, STEP, zero) @ (codes * scales), 0.125, zero)
    np.testing.assert_array_equal(result.reshape(4, 8), expected)
    assert count == layers - (product == "convolution" and zero == 0 and IS_RTX)


@pytest.mark.parametrize("spelling", ["u8", "ui8"])
def test_unsigned_codes_as_argument_constant_and_result(spelling, device):
    type = f"tensor<3x!quant.uniform<{spelling}:f32, 0.5:100>>"
    storage = "ui8" if spelling == "ui8" else "i8"
    text = f"""func.func @main(%x: {type}) -> {type} {{
      %w = stablehlo.constant() {{value = dense<[250, 90, 130]> : tensor<3x{storage}>}} : () -> {type}
      %y = stablehlo.add %x, %w : {type}
      return %y : {type}
    }}"""
    (result,) = strt.compile(text, device=device, fallback=False)(np.uint8([200, 5, 170]))
    np.testing.assert_array_equal(result, np.uint8([255, 0, 200]), strict=True)


def test_a_negative_scale_keeps_the_lowest_code(device):
    codes, scales = codes_of(32, 2048)
    scales = (scales * np.where(np.arange(2048) % 2, -1, 1)).astype(np.float32)
    assert (
        error_of(
            lambda x: x @ (jnp.asarray(codes).astype(np.float32) * scales),
            np.eye(32, dtype=np.float32),
            device=device,
        )
        == 0
    )


@pytest.mark.parametrize("columns", [8, 2048])
def test_quantized_weights_stay_in_8_bits(columns, device):
    codes, scales = codes_of(32, columns)
    weights, w = constant(codes, f"32x{columns}", 1, scales)
    result = f"tensor<4x{columns}xf32>"
    text = f"""func.func @main(%x: tensor<4x32xf32>) -> {result} {{
      {weights}
      %y = stablehlo.dot_general %x, %w, contracting_dims = [1] x [0] : (tensor<4x32xf32>, {w}) -> {result}
      return %y : {result}
    }}"""
    actual, count = run(text, X, device)
    np.testing.assert_allclose(actual, X @ (codes * scales), atol=5e-3)
    assert count == 1


def fake(x, step, low=-127):
    return jnp.clip(jnp.round(x / step), low, 127) * step


@pytest.mark.parametrize("precision", [None, "f16"])
@pytest.mark.parametrize("form", ["plain", "straight-through", "stored", "shifted"])
def test_fake_quantization_from_jax(form, precision, device):
    codes, scales = codes_of(32, 2048)
    scales = scales.astype(np.float32)
    w = np.maximum(codes, -127) * scales * np.float32(1.001)

    def model(x):
        if form == "stored":
            return fake(x, STEP) @ (jnp.asarray(codes).astype(np.float32) * scales)
        if form == "straight-through":
            x = x + jax.lax.stop_gradient(fake(x, STEP) - x)
            return x @ (w + jax.lax.stop_gradient(fake(jnp.asarray(w), scales) - w))
        return (fake(x + 0.3, STEP) - 0.3 if form == "shifted" else fake(x, STEP)) @ fake(
            jnp.asarray(w), scales
        )

    assert error_of(model, X, precision=precision, device=device) < (2e-3 if precision is None else 5e-3)
    layers = result_types(strt.lower(lowered(model, X), precision=precision), "trt.dequantize")
    assert len(layers) == (1 if form == "shifted" else 2)
