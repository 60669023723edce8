"""The precisions "f16" and "bf16"."""

from types import SimpleNamespace

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from precision_support import MODELS, error_of, layer_norm, lowered, mlp, result_types, weight
from samples import random

import stablehlo_trt as strt
from stablehlo_trt.precision.conversion import check_gpu

X = random((8, 32))
SEEN = np.arange(8) < np.array([[8], [3], [0]])


def product_types(function, *arrays, **options):
    """With f16 sums, no cast hides the type of a product."""
    program = strt.lower(lowered(function, *arrays), f16_accumulation=True, **options)
    return result_types(program, "trt.matrix_multiply")


@pytest.mark.parametrize(("precision", "low", "high"), [("f16", 1e-5, 3e-3), ("bf16", 5e-4, 3e-2)])
@pytest.mark.parametrize("model", MODELS)
def test_a_model_is_rounded_and_keeps_its_signature(model, precision, low, high, device):
    assert low < error_of(*MODELS[model], precision=precision, device=device) < high


def attend(x, mask):
    q = (x @ weight(32, 32)).reshape(1, 1, 8, 32).repeat(3, axis=0)
    return jax.nn.softmax(mask(q @ q.mT / 32**0.5, SEEN[:, None, None, :])) @ q


HAZARDS = {
    "norm of an input near 400": (lambda x: layer_norm(x) @ weight(32, 8), X + 400),
    "norm of a residual near 400": (lambda x: layer_norm(x + jnp.sin(x - 400) @ weight(32, 32)), X + 400),
    "norm after a bias near 400": (lambda x: layer_norm(x @ weight(32, 32) + (400 + X[0])), X),
    "norm whose variance overflows": (lambda x: layer_norm(x @ weight(32, 32)), X * 1000),
    "sum of squares": (lambda x: ((x @ weight(32, 32)) ** 2).sum(), X * 400),
    "long sum": (lambda x: jnp.abs(x @ weight(32, 512)).sum(), X * 100),
    "exponential": (lambda x: jnp.log1p(jnp.exp(x @ weight(32, 8) + 12)), X),
    "reciprocal": (lambda x: 1 / (jax.nn.relu(x @ weight(32, 8)) + 1e-7), X),
    "large factor": (lambda x: jnp.tanh(x @ weight(32, 8)) * 1e6, X),
    "small factor": (lambda x: jnp.tanh(x @ weight(32, 8)) * 1e-9, X),
    "large weights": (lambda x: x @ (weight(32, 64) * 1e6), X),
    "small weights": (lambda x: x @ (weight(32, 64) * 1e-8), X),
    "mask that selects": (lambda x: attend(x, lambda s, seen: jnp.where(seen, s, -1e30)), X),
    "mask that is added": (lambda x: attend(x, lambda s, seen: s + jnp.where(seen, 0, -1e30)), X),
    "mask in a result": (lambda x: jnp.where(x > 0, x @ weight(32, 32), -1e30), X),
    "angles from positions": (lambda x: jnp.sin(x[:, :1] @ weight(1, 16)), np.abs(X) * 1000),
    "loop that sums": (lambda x: jax.lax.fori_loop(0, 3000, lambda _, y: y + x @ weight(32, 32), x), X),
}


@pytest.mark.parametrize("hazard", HAZARDS)
def test_what_f16_would_spoil_stays_accurate(hazard, device):
    assert error_of(*HAZARDS[hazard], precision="f16", device=device) < 3e-3


@pytest.mark.parametrize(
    ("pins", "types"),
    [
        ({}, ["f16", "f16"]),
        ({"f32_locations": ["hidden"]}, ["f32", "f16"]),
        ({"f32_locations": "head/dot_general"}, ["f16", "f32"]),
        ({"f32_locations": [f"precision_support.py:{mlp.__code__.co_firstlineno + 4}"]}, ["f16", "f32"]),
        ({"f32_ops": ["stablehlo.dot_general"]}, ["f32", "f32"]),
        ({"f32_ops": ["trt.matrix_multiply"]}, ["f32", "f32"]),
    ],
)
def test_a_pinned_product_stays_in_f32(pins, types):
    assert product_types(mlp, X, precision="f16", **pins) == types


@pytest.mark.parametrize("pin", ["stablehlo.convolution", "stablehlo.dot_general"])
def test_a_pin_follows_its_op_into_a_fused_layer(pin):
    def fused(x):
        q = jax.lax.conv_general_dilated(x, weight(2, 1, 1, 1), (1, 1), "SAME", feature_group_count=2)
        q = q * X[0, :2, None, None] + X[1, :2, None, None]
        return jax.nn.softmax(q @ q.mT) @ q

    program = strt.lower(
        lowered(fused, random((1, 2, 8, 16))), precision="f16", f16_accumulation=True, f32_ops=pin
    )
    # An f32 attention of f16 operands ends as products.
    attention = result_types(program, "trt.attention") or result_types(program, "trt.matrix_multiply")[-1:]
    types = result_types(program, "trt.convolution") + attention
    assert types == (["f32", "f16"] if "convolution" in pin else ["f16", "f32"])


@pytest.mark.parametrize("precision", ["f16", "int8_weights"])
def test_a_pin_that_matches_nothing_is_reported(precision):
    with pytest.warns(UserWarning, match="no op in an engine matches the pin 'a, {b}'"):
        assert product_types(mlp, X, precision=precision, f32_locations=["a, {b}"]) == ["f16", "f16"]


def test_products_sum_in_f32_unless_asked_otherwise():
    assert result_types(strt.lower(lowered(mlp, X), precision="f16"), "trt.matrix_multiply") == ["f32", "f32"]


def test_one_engine_serves_a_range_of_shapes(device):
    spec = jax.ShapeDtypeStruct(jax.export.symbolic_shape("batch, 32"), np.float32)
    executable = strt.compile(
        jax.export.export(jax.jit(mlp))(spec), max_batch=8, precision="f16", device=device
    )
    for rows in (1, 8):
        np.testing.assert_allclose(executable(X[:rows])[0], mlp(X[:rows]), atol=1e-2)
    assert len(executable.engines) == 1


@pytest.mark.parametrize(
    ("precision", "capability", "message"),
    [
        ("fp8", (8, 6), r"8\.9 or more, but the Old GPU has 8\.6; try 'int8'"),
        ("bf16", (7, 5), r"7\.5; try 'f16'"),
    ],
)
def test_a_precision_that_the_gpu_lacks_is_refused(precision, capability, message, monkeypatch):
    gpu = SimpleNamespace(name="Old GPU", compute_capability=capability)
    monkeypatch.setattr("cuda.core.Device", lambda ordinal: gpu)
    monkeypatch.setattr("stablehlo_trt.compiler.choose_device", lambda device: "cuda:0")
    with pytest.raises(strt.CompileError, match=f"precision '{precision}' needs a GPU.*{message}"):
        strt.compile(lowered(mlp, X), precision=precision)
    check_gpu("int8", "cuda:0")
