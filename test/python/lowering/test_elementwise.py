"""Constant.cpp, Carriers.cpp, Elementwise.cpp, Compare.cpp, Math.cpp and Bitwise.cpp."""

import jax.numpy as jnp
import numpy as np
import pytest
from jax import lax
from samples import BOOL, F16, F32, FLOATS, I8, I16, I32, I64, INTEGERS, U8, U32, edge_pairs, edges, random

COMPARISONS = "eq ne lt le gt ge"


def each(names):
    """A function that applies each of these functions of `lax`."""
    return lambda *arrays: {name: getattr(lax, name)(*arrays) for name in names.split()}


@pytest.mark.parametrize("dtype", FLOATS, ids=str)
def test_unary_floats(agrees, dtype):
    exact = each("abs neg sign floor ceil is_finite")
    smooth = each("exp log sqrt rsqrt cbrt expm1 log1p sin cos tan tanh logistic erf erfc")
    native = each("asin acos atan sinh cosh asinh acosh atanh")

    def roundings(x):
        return {method.name: lax.round(x, method) for method in lax.RoundingMethod}

    agrees(lambda x: exact(x) | smooth(x) | native(x) | roundings(x), edges(dtype), signed_zeros=True)


def test_small_arguments_keep_their_digits(agrees):
    x = np.array([1e-30, -1e-10, 1e-7, -3e-5, 1e-3, 0.4], F32)
    agrees(
        lambda x: [y / x for y in each("expm1 log1p sinh asinh atanh tanh")(x).values()], x, tolerance=2e-6
    )


def test_functions_that_upstream_decomposes(agrees):
    agrees(each("lgamma digamma erf_inv bessel_i1e"), np.array([0.1, 0.5, 0.9, -0.3], F32), tolerance=1e-4)


@pytest.mark.parametrize("dtype", FLOATS, ids=str)
def test_binary_floats(agrees, dtype):
    agrees(each(f"add sub mul div pow rem atan2 {COMPARISONS}"), *edge_pairs(dtype), signed_zeros=True)


@pytest.mark.parametrize("dtype", [F32, F16], ids=str)
def test_extrema_keep_nan_from_either_side(agrees, dtype):
    def extrema(x, y):
        one = jnp.ones((), dtype)
        return each("max min")(x, y), lax.clamp(x, y, x.T), lax.clamp(-one, x, one), lax.max(0 * one, x)

    agrees(extrema, *edge_pairs(dtype))


def test_remainder_of_a_large_quotient_is_exact(agrees):
    x, y = np.array([1e30, -3e38, 16777215, 1e10], F32), np.array([3, 1e-30, 0.1, -7.7], F32)
    agrees(lambda x, y: lax.rem(x, y) / y, x, y, tolerance=1e-6)


@pytest.mark.parametrize("dtype", [F32, F16], ids=str)
def test_reduce_precision(agrees, dtype):
    x = np.concatenate([edges(dtype), (random((40,)) * 10.0 ** np.linspace(-3, 4, 40)).astype(dtype)])
    formats = [(5, 10), (8, 7), (4, 3), (5, 0)]
    agrees(lambda x: [lax.reduce_precision(x, *bits) for bits in formats], x, tolerance=0, signed_zeros=True)


@pytest.mark.parametrize("dtype", INTEGERS, ids=str)
def test_integer_arithmetic_wraps(agrees, dtype):
    unary = each("neg sign" if dtype.kind == "u" else "neg sign abs")
    binary = each(f"add sub mul div rem max min {COMPARISONS}")
    agrees(lambda x, y: unary(x) | binary(x, y) | {"clamp": lax.clamp(x, y, x.T)}, *edge_pairs(dtype))


@pytest.mark.parametrize("type", ["i8", "i32", "ui32"])
def test_integer_power_wraps(text_agrees, type):
    dtype = np.dtype(type.replace("i", "int"))
    base, exponent = edge_pairs(dtype)
    # XLA on the CPU reads only the lowest six bits of an exponent.
    exponent = np.clip(exponent, max(np.iinfo(dtype).min, -63), 63)
    tensor = f"tensor<{len(base)}x{len(base)}x{type}>"
    text = f"""func.func @main(%x: {tensor}, %y: {tensor}) -> {tensor} {{
      %power = stablehlo.power %x, %y : {tensor}
      return %power : {tensor}
    }}"""
    text_agrees(text, base, exponent)


@pytest.mark.parametrize("dtype", [I8, I32, I64, U32], ids=str)
def test_bits(agrees, dtype):
    unary = each("bitwise_not population_count clz")
    binary = each("bitwise_and bitwise_or bitwise_xor shift_left shift_right_logical shift_right_arithmetic")

    def bits(x, y):
        last = jnp.full_like(x, 8 * dtype.itemsize - 1)
        return unary(x), binary(x, y), binary(x, last)

    agrees(bits, *edge_pairs(dtype))


def test_booleans(agrees):
    binary = each(f"bitwise_and bitwise_or bitwise_xor max min {COMPARISONS}")
    agrees(
        lambda x, y: (binary(x, y), ~x, lax.select(x, y, ~y), lax.select(x[1, 0], x, y)), *edge_pairs(BOOL)
    )


@pytest.mark.parametrize("dtype", [I16, I64, U8, U32], ids=str)
def test_bitcast_between_integers(agrees, dtype):
    targets = (I8, U8, I16, I32, U32, I64)

    def bitcasts(x):
        parts = {to: to.itemsize // dtype.itemsize for to in targets}
        return [lax.bitcast_convert_type(x.reshape(-1, n) if n > 1 else x, to) for to, n in parts.items()]

    agrees(bitcasts, np.resize(edges(dtype), 16))


@pytest.mark.parametrize("dtype", [*FLOATS, *INTEGERS, BOOL], ids=str)
def test_convert_to_every_type(agrees, dtype):
    x = edges(dtype)
    if dtype == F32:
        x = np.append(x, np.array([300, -300, 70000, 3e9, 5e9, -3e9, 1e19, -1e19], F32))
    agrees(lambda x: {str(to): x.astype(to) for to in (*FLOATS, *INTEGERS, BOOL)}, x, tolerance=0)


def test_constants_and_iotas(agrees):
    def made(x):
        types = (*FLOATS, *INTEGERS)
        iotas = [lax.broadcasted_iota(dtype, (2, 100), 1) for dtype in types]
        return x, x, iotas, [(jnp.asarray(edges(t)), jnp.ones((2, 3), t)) for t in (*types, BOOL)]

    agrees(made, random((2,)), tolerance=0, signed_zeros=True)


@pytest.mark.parametrize("dtype", [F32, I16, U8], ids=str)
def test_empty_and_scalar_operands(agrees, dtype):
    operands = np.zeros((2, 0), dtype), np.array(3, dtype), np.zeros(4, dtype)
    agrees(lambda empty, scalar, _unused: (empty, empty * scalar, empty < scalar, scalar, -scalar), *operands)


@pytest.mark.parametrize("dtype", [F32, I16, U8], ids=str)
def test_dynamic_operands(agrees, dtype):
    def function(x, row):
        return (
            x * row,
            jnp.maximum(x, x[:, :1]),
            jnp.where(x > row, x, 1),
            x % 3,
            jnp.arange(x.shape[0], dtype=dtype),
        )

    agrees(function, random((7, 3), dtype), random((3,), dtype), symbols=("n, _", "_"))


def test_uniform_samples_are_xlas(agrees):
    def uniform(bits):
        return lax.bitcast_convert_type(bits >> 9 | np.uint32(0x3F800000), F32) - 1

    agrees(uniform, edges(U32), tolerance=0)


def test_a_long_formula_on_arguments_that_share_a_dynamic_size(agrees):
    agrees(jnp.floor_divide, random((3, 1, 2)), random((3, 4, 1)), symbols=("n, _, _", "n, _, _"))


@pytest.mark.parametrize("dtype", [I32, I64], ids=str)
def test_subtracting_the_lowest_integer(agrees, dtype):
    lowest = dtype.type(np.iinfo(dtype).min)
    agrees(lambda x: (x - lowest, -1 - (jnp.minimum(x, -1) - lowest)), edges(dtype))
