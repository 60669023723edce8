"""ControlFlow.cpp and Call.cpp."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax import lax
from samples import BOOL, F32, I8, I32, U32, random


@pytest.mark.parametrize("steps", [0, 5])
def test_while(agrees, steps):
    def function(x, n):
        doubled = lax.fori_loop(0, n, lambda i, y: y + x * i, x)
        return {
            "captures": doubled,
            "reads another loop": lax.fori_loop(0, n, lambda _, y: y * 0.5 + doubled, x),
            "swaps": lax.fori_loop(0, n, lambda _, pair: pair[::-1], (x, -x)),
            "nested": lax.fori_loop(0, n, lambda i, y: y + lax.fori_loop(0, i, lambda _, z: z * 1.5, x), x),
            "until large": lax.while_loop(lambda y: jnp.abs(y).sum() < 100 * n, lambda y: y * 2, x),
            "indexes": lax.fori_loop(0, n, lambda i, y: y.at[i].set(y[i - 1] + 1), x),
            "carries nothing else": lax.fori_loop(0, n, lambda _, y: y, x[:0]),
        }

    agrees(function, random((4, 3)), np.array(steps, I32))


def scans(rows):
    def step(total, row):
        return total + row, total * row

    zeros = jnp.zeros_like(rows[0])
    return {
        "forward": lax.scan(step, zeros, rows),
        "reverse": lax.scan(step, zeros, rows, reverse=True),
        "map": lax.map(lambda row: row[::-1], rows),
        "nested": lax.scan(lambda total, row: lax.scan(step, total, row), zeros[0], rows),
        "no rows": lax.scan(lambda total, _: (total + rows[0], total), zeros, length=3),
    }


@pytest.mark.parametrize("dtype", [F32, I8, U32, BOOL], ids=str)
def test_scan(agrees, dtype):
    agrees(scans, random((5, 3), dtype))


@pytest.mark.parametrize("spelling", ["n, _", "_, n"])
def test_scan_of_dynamic_shape(agrees, spelling):
    agrees(scans, random((5, 3)), symbols=(spelling,))


def test_conditionals(agrees):
    def choose(x, index):
        return {
            "cond": lax.cond(index > 0, lambda: (x, index), lambda: (-x, index * 2)),
            "loop inside": lax.cond(
                index == 1, lambda: lax.fori_loop(0, index, lambda _, y: y * y, x), lambda: x
            ),
            "switch": lax.switch(index, [jnp.sin, jnp.zeros_like, lambda x: x], x),
        }

    agrees(
        lambda x, indices: lax.map(lambda i: choose(x, i), indices), random((3,)), np.arange(-1, 4, dtype=I32)
    )


@pytest.mark.parametrize("index", [-(2**31), 0, 1, 7])
def test_case_out_of_range_takes_the_last_branch(text_agrees, index):
    text = """
    func.func @main(%index: tensor<i32>, %x: tensor<2xf32>) -> tensor<2xf32> {
      %y = "stablehlo.case"(%index) ({
        stablehlo.return %x : tensor<2xf32>
      }, {
        %negated = stablehlo.negate %x : tensor<2xf32>
        stablehlo.return %negated : tensor<2xf32>
      }, {
        %twice = stablehlo.add %x, %x : tensor<2xf32>
        stablehlo.return %twice : tensor<2xf32>
      }) : (tensor<i32>) -> tensor<2xf32>
      return %y : tensor<2xf32>
    }"""
    text_agrees(text, np.array(index, I32), random((2,)))


def test_if_and_map(text_agrees):
    text = """
    func.func @main(%flag: tensor<i1>, %x: tensor<2x3xi8>) -> tensor<2x3xi8> {
      %y = "stablehlo.if"(%flag) ({
        %mapped = "stablehlo.map"(%x) ({
        ^bb0(%item: tensor<i8>):
          %hundred = stablehlo.constant dense<100> : tensor<i8>
          %product = stablehlo.multiply %item, %hundred : tensor<i8>
          stablehlo.return %product : tensor<i8>
        }) {dimensions = array<i64: 0, 1>} : (tensor<2x3xi8>) -> tensor<2x3xi8>
        stablehlo.return %mapped : tensor<2x3xi8>
      }, {
        stablehlo.return %x : tensor<2x3xi8>
      }) : (tensor<i1>) -> tensor<2x3xi8>
      return %y : tensor<2x3xi8>
    }"""
    text_agrees(text, np.array(True), random((2, 3), I8))


def test_calls_composites_and_barriers(agrees):
    square = jax.jit(lambda x: x * x)
    composite = lax.composite(lambda x: square(x) + 1, "test.square_plus_one")
    agrees(lambda x: composite(square(lax.optimization_barrier(x))), random((3,)))


def test_branches_that_repeat_a_result(agrees):
    def choose(x, index):
        return lax.switch(index, [lambda: (x + 1,) * 2, lambda: (x * 2,) * 2, lambda: (-x, x * x)])

    agrees(lambda x, indices: lax.map(lambda i: choose(x, i), indices), random((3,)), np.arange(3, dtype=I32))
    agrees(
        lambda x, flag: lax.cond(flag, lambda: (x + 1,) * 2, lambda: (x * 2,) * 2), random(()), np.array(True)
    )


@pytest.mark.parametrize("index", [0, 2])
def test_a_switch_of_dynamic_shape(agrees, index):
    def choose(x, index):
        return lax.switch(index, [lambda: x + 1, lambda: x * 2, lambda: x[::-1]])

    agrees(choose, random((5,)), np.array(index, I32), symbols=("n", ""))


@pytest.mark.parametrize("first", [1, 0, -1])
def test_a_loop_that_would_not_end_in_the_branch_not_taken(agrees, first):
    def grow(x, factor):
        return lax.while_loop(lambda y: y[0] < 100, lambda y: y * factor, x)

    def choose(x):
        return lax.switch(
            jnp.sign(x[0]).astype(I32) + 1, [lambda: grow(-x, 3), lambda: x, lambda: grow(x, 2)]
        )

    agrees(choose, np.array([first, 2, 3, 4, 5], np.float32), symbols=("n",))


def test_a_loop_leaves_what_it_starts_from_alone(agrees):
    def function(x, count):
        y = jnp.sin(x)
        return lax.fori_loop(0, count, lambda _, z: z[::-1] / 2 + y.reshape(6, 4).sum(0), y.reshape(6, 4)), y

    agrees(function, random((24,)), np.array(3, I32))
