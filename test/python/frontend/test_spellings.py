"""Each library's spelling of a layer becomes that layer, and keeps its results."""

import re
from collections import Counter
from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from samples import BF16, F32, random

import stablehlo_trt as strt

KEY = jax.random.key(0)
MASK = np.tril(np.ones((8, 8), bool), 2)


def layers_of(source):
    names = re.findall(r"= trt\.(?:activation )?(\w+)", str(strt.lower(source, fallback=False)))
    return Counter(names)


def attend(x, key_heads=2, **options):
    q = x.reshape(2, 8, 2, 16)
    return jax.nn.dot_product_attention(q, -q[:, :, :key_heads], q[:, ::-1, :key_heads], **options)


def linen(name, **options):
    def function(x):
        module = getattr(pytest.importorskip("flax.linen"), name)(dtype=x.dtype, **options)
        with jax.ensure_compile_time_eval():
            variables = module.init(KEY, np.zeros(x.shape, x.dtype))
        return module.apply(variables, x)

    return function


def equinox(name, *sizes, batches=2, call=lambda layer, x: layer(x), **options):
    def function(x):
        with jax.ensure_compile_time_eval():
            layer = partial(call, getattr(pytest.importorskip("equinox.nn"), name)(*sizes, **options))
        for _ in range(batches):
            layer = jax.vmap(layer)
        return layer(x)

    return function


JAX_SPELLINGS = {
    "relu": (jax.nn.relu, "relu"),
    "leaky relu": (jax.nn.leaky_relu, "leaky_relu"),
    "silu": (jax.nn.silu, "sigmoid"),
    "softsign": (jax.nn.soft_sign, "softsign"),
    "gelu": (jax.nn.gelu, "gelu_tanh"),
    "exact gelu": (partial(jax.nn.gelu, approximate=False), "gelu_erf"),
    "softmax": (partial(jax.nn.softmax, axis=1), "softmax"),
    "standardize": (jax.nn.standardize, "normalization"),
    "repeat": (lambda x: x.repeat(2, 1).repeat(2, 2), "resize"),
    "attention": (attend, "attention"),
    "causal attention": (partial(attend, is_causal=True), "attention"),
    "masked attention": (partial(attend, mask=MASK), "attention"),
    "biased attention": (partial(attend, bias=random((1, 2, 8, 8))), "attention"),
    "grouped queries": (partial(attend, key_heads=1), "attention"),
    "flax layer norm": (linen("LayerNorm"), "normalization"),
    "flax two-pass layer norm": (linen("LayerNorm", use_fast_variance=False), "normalization"),
    "flax group norm": (
        linen("GroupNorm", num_groups=4, scale_init=jax.nn.initializers.normal(1)),
        "normalization",
    ),
    "flax attention": (linen("MultiHeadAttention", num_heads=2), "attention"),
    "equinox layer norm": (equinox("LayerNorm", 32), "normalization"),
    "equinox group norm": (equinox("GroupNorm", 2, 8, batches=1), "normalization"),
    "equinox attention": (
        equinox("MultiheadAttention", 2, 32, batches=1, key=KEY, call=lambda layer, x: layer(x, x, x, MASK)),
        "attention",
    ),
}


@pytest.mark.parametrize("dtype", [F32, BF16], ids=str)
@pytest.mark.parametrize("name", JAX_SPELLINGS)
def test_a_jax_spelling(name, dtype, device):
    (function, layer), x = JAX_SPELLINGS[name], random((2, 8, 32), dtype)
    with jax.default_device(jax.devices("cpu")[0]):
        source, expected = jax.jit(function).lower(x), jax.jit(function)(x)
    # A GELU of 16 bits, once it is recognized, is spelled with a ReLU.
    assert layers_of(source)["relu" if (layer, dtype) == ("gelu_erf", BF16) else layer] >= 1
    (actual,) = strt.compile(source, device=device)(x)
    tolerance = 6e-2 if dtype == BF16 else 5e-3 if layer == "attention" else 1e-5
    np.testing.assert_allclose(np.float32(actual), np.float32(expected), rtol=tolerance, atol=tolerance)


@pytest.mark.parametrize(
    "function",
    [linen("RMSNorm"), equinox("RMSNorm", 32), lambda x: x / jnp.sqrt((x**2).mean(-1)[..., None] + 1)],
)
def test_an_rms_norm(function):
    program = strt.read(jax.jit(function).lower(random((2, 8, 32))))
    strt.PassManager("prepare,convert-stablehlo-to-trt,trt-optimize").run(program)
    assert "trt.rms_normalization" in str(program)


def test_the_spellings_of_pytorch(device):
    torch = pytest.importorskip("torch")
    functional = torch.nn.functional

    class Layers(torch.nn.Module):
        def forward(self, x):
            x = functional.gelu(functional.layer_norm(x, (16,)))
            x = functional.scaled_dot_product_attention(x, -x, x + 1, is_causal=True)
            x = functional.silu(functional.group_norm(x, 2))
            return functional.gelu(x, approximate="tanh").softmax(-1)

    x = torch.from_numpy(random((2, 4, 8, 16)))
    exported = torch.export.export(Layers(), (x,))
    expected = Counter(normalization=2, gelu_erf=1, attention=1, sigmoid=1, gelu_tanh=1, softmax=1)
    assert expected - layers_of(exported) == Counter()
    torch.testing.assert_close(strt.compile(exported, device=device)(x)[0], Layers()(x), rtol=0, atol=5e-3)


def test_the_benchmarks_encoder_keeps_its_layers_whole():
    from benchmarks.models import encoder

    causal = layers_of(encoder(1, 16, causal=True, width=128).lower())
    assert (causal["attention"], causal["normalization"]) == (12, 24)
