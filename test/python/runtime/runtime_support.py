"""Small programs, and helpers that the runtime's tests share."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import stablehlo_trt as strt
from stablehlo_trt.runtime.cuda import driver

HAS_GPU = driver.absence() is None
needs_gpu = pytest.mark.skipif(not HAS_GPU, reason="needs a CUDA GPU")


def random(*shape, seed=0, dtype=np.float32):
    return np.random.default_rng([seed, *shape]).standard_normal(shape).astype(dtype)


WEIGHT = random(32, 32) / 4


def dense(x, weight=WEIGHT):
    return jnp.tanh(x @ weight) + 1


def around_fft(x, weight=WEIGHT):
    """An engine, an XLA segment and another engine."""
    return dense(jnp.abs(jnp.fft.fft(dense(x, weight))) / 8, weight)


def exported(function, *shapes, dtype=np.float32):
    """Each shape is a tuple, or a string with symbolic dimensions."""
    scope = jax.export.SymbolicScope()
    shapes = [jax.export.symbolic_shape(s, scope=scope) if isinstance(s, str) else s for s in shapes]
    with jax.enable_x64(np.dtype(dtype).itemsize > 4):
        specs = [jax.ShapeDtypeStruct(shape, dtype) for shape in shapes]
        return jax.export.export(jax.jit(function, keep_unused=True), platforms=["cpu"])(*specs)


def compiled(source, device="cpu", **options):
    defaults = {"cache": False, "precision": "highest", "min_segment_size": 1}
    return strt.compile(source, device=device, **defaults | options)


def rows(low, high, width=32):
    return strt.ShapeRange(min=(low, width), max=(high, width))


def on_host(array):
    if hasattr(array, "get"):
        return array.get()
    return np.asarray(array.cpu() if hasattr(array, "cpu") else array)


def assert_computes(results, function, *inputs, tolerance=1e-4):
    with jax.default_device(jax.devices("cpu")[0]):
        expected = jax.tree.leaves(function(*map(on_host, inputs)))
    assert isinstance(results, tuple)
    for result, want in zip(results, expected, strict=True):
        np.testing.assert_allclose(on_host(result), want, rtol=tolerance, atol=tolerance, strict=True)


def fft_loop(x, weight=WEIGHT):
    """A loop that XLA must run, with an engine before its FFT and one after."""
    return jax.lax.fori_loop(0, 3, lambda _, x: around_fft(x, weight), x)


def decoding(tokens):
    """Attends to a cache that the loop carries, and that is large enough for the cost model."""

    def step(cache, given):
        position, x = given
        cache = jax.lax.dynamic_update_slice(cache, dense(x)[None], (position, 0))
        scores = jnp.where(jnp.arange(len(cache)) <= position, cache @ x, -1e9)
        return cache, jax.nn.softmax(scores) @ cache

    return jax.lax.scan(step, jnp.zeros((2048, 32)), (jnp.arange(len(tokens)), tokens))[1]


def places(executable):
    return [segment.runs_on for segment in executable.report.segments]
