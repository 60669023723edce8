"""Whole models with symbolic dimensions are one engine, right at every shape of their ranges."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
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


def assert_one_wrapping_slice(source, shapes):
    lines = str(strt.lower(source, shapes=shapes)).splitlines()
    (tile,) = [line for line in lines if "trt.slice" in line and "f32" in line]
    assert "mode wrap" in tile


@pytest.mark.parametrize(
    "repeats",
    [lambda n: (2, 3), lambda n: (3,), lambda n: (2, 2, 1), lambda n: (1, n), lambda n: (n, n, 2)],
    ids=["constant", "fewer", "more", "from a shape", "more, from a shape"],
)
def test_tile_of_a_dynamic_shape(device, repeats):
    def function(x):
        return (jnp.tile(x, repeats(x.shape[0])),)

    spec = jax.ShapeDtypeStruct(jax.export.symbolic_shape("n, 3"), np.float32)
    exported = jax.export.export(jax.jit(function))(spec)
    shapes = [strt.ShapeRange(min=(1, 3), max=(5, 3))]
    assert_one_wrapping_slice(exported, shapes)
    executable = strt.compile(exported, shapes=shapes, device=device, cache=False)
    assert_one_engine_agrees(executable, function, [(1, 3), (5, 3), (2, 3)], rtol=0)


TILE = """
func.func @main(%x: tensor<2x3xf32>, ARGUMENTS) -> tensor<?x?xf32> {
  REPEATS
  %two = stablehlo.constant dense<2> : tensor<1xi32>
  %three = stablehlo.constant dense<3> : tensor<1xi32>
  %apart = stablehlo.concatenate %down, %two, %across, %three, dim = 0
      : (tensor<1xi32>, tensor<1xi32>, tensor<1xi32>, tensor<1xi32>) -> tensor<4xi32>
  %copies = stablehlo.dynamic_broadcast_in_dim %x, %apart, dims = [1, 3]
      : (tensor<2x3xf32>, tensor<4xi32>) -> tensor<?x2x?x3xf32>
  %rows = stablehlo.multiply %down, %two : tensor<1xi32>
  %columns = stablehlo.multiply %across, %three : tensor<1xi32>
  %shape = stablehlo.concatenate %rows, %columns, dim = 0 : (tensor<1xi32>, tensor<1xi32>) -> tensor<2xi32>
  %tiled = stablehlo.dynamic_reshape %copies, %shape : (tensor<?x2x?x3xf32>, tensor<2xi32>) -> tensor<?x?xf32>
  return %tiled : tensor<?x?xf32>
}
"""
TILE_BY_VECTOR = TILE.replace("ARGUMENTS", "%repeats: tensor<2xi32>").replace(
    "REPEATS",
    """%down = stablehlo.slice %repeats [0:1] : (tensor<2xi32>) -> tensor<1xi32>
    %across = stablehlo.slice %repeats [1:2] : (tensor<2xi32>) -> tensor<1xi32>""",
)
TILE_BY_SCALARS = TILE.replace("ARGUMENTS", "%first: tensor<i32>, %second: tensor<i32>").replace(
    "REPEATS",
    """%down = stablehlo.reshape %first : (tensor<i32>) -> tensor<1xi32>
    %across = stablehlo.reshape %second : (tensor<i32>) -> tensor<1xi32>""",
)


@pytest.mark.parametrize(
    ("source", "ranges", "arguments"),
    [
        (TILE_BY_VECTOR, [strt.ValueRange(min=(1, 1), max=(4, 5))], lambda *both: [np.int32(both)]),
        (TILE_BY_SCALARS, [strt.ValueRange(min=1, max=4), strt.ValueRange(min=1, max=5)], lambda *both: both),
    ],
    ids=["vector", "scalars"],
)
def test_tile_with_repeats_that_arrive_at_run_time(device, source, ranges, arguments):
    assert_one_wrapping_slice(source, [None, *ranges])
    executable = strt.compile(source, shapes=[None, *ranges], device=device, cache=False, fallback=False)
    x = np.arange(6, dtype=np.float32).reshape(2, 3)
    for repeats in [(1, 1), (4, 5), (2, 3), (3, 2)] * 4:
        np.testing.assert_array_equal(
            executable(x, *arguments(*repeats))[0], np.tile(x, repeats), strict=True
        )
    assert len(executable.engines) == 1
    with pytest.raises(strt.InputError, match="is 6, but the allowed range is 1 to 5"):
        executable(x, *arguments(1, 6))
