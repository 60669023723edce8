"""Whole models with symbolic dimensions are one engine, right at every shape of their ranges."""

import jax
import jax.numpy as jnp
import numpy as np
from benchmarks.models import encoder

import stablehlo_trt as strt


def assert_one_engine_agrees(executable, function, shapes, **tolerances):
    assert len(executable.engines) == 1
    assert not executable.report.fallbacks
    for shape in shapes:
        x = np.random.default_rng(0).standard_normal(shape, np.float32)
        with jax.default_device(jax.devices("cpu")[0]):
            (expected,) = jax.jit(function)(x)
        (actual,) = executable(x)
        np.testing.assert_allclose(actual, np.asarray(expected), strict=True, **tolerances)


def test_causal_transformer_with_symbolic_batch_and_sequence(device):
    model = encoder(causal=True, layers=2, width=128, dtype="float32")
    shapes = strt.ShapeRange(min=(1, 1, 128), opt=(4, 32, 128), max=(8, 96, 128))
    exported = model.export(["batch, tokens, _"])
    executable = strt.compile(exported, shapes=[shapes], precision="highest", device=device, cache=False)
    assert_one_engine_agrees(
        executable, model.function, [shapes.min, shapes.max, (3, 37, 128)], rtol=0, atol=1e-4
    )


def test_squeezing_the_batch_dimension_with_three_profiles(device):
    def function(x):
        return (jnp.abs(((jnp.abs(x) + 1) * 3).squeeze(0)) + 5,)

    shapes = [(1, 12, 5), (1, 2, 3), (1, 4, 6)]
    spec = jax.ShapeDtypeStruct(jax.export.symbolic_shape("1, rows, columns"), np.float32)
    profiles = [[strt.ShapeRange(min=shape, opt=shape, max=shape)] for shape in shapes]
    executable = strt.compile(
        jax.export.export(jax.jit(function))(spec), shapes=profiles, device=device, cache=False
    )
    assert_one_engine_agrees(executable, function, shapes, rtol=1e-6)
