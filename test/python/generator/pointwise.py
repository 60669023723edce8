"""Elementwise steps. Those with a discontinuity take exact operands only."""

import operator

import jax
import jax.numpy as jnp
from jax import lax

_SMOOTH = [lax.exp, lax.log, lax.sqrt, lax.rsqrt, lax.tanh, lax.logistic, lax.sin, lax.cos, lax.tan, lax.erf]
_SMOOTH += [lax.expm1, lax.log1p, lax.cbrt, lax.atan, lax.asin, lax.acos, lax.sinh, lax.cosh, lax.asinh]
_SMOOTH += [lax.acosh, lax.atanh, lax.erfc, lax.square, jnp.reciprocal]
_STEPPED = [lax.floor, lax.ceil, lax.round, jnp.round, lax.sign, lax.is_finite, jnp.isnan]
_COMPARISONS = [operator.lt, operator.le, operator.eq, operator.ne, operator.ge, operator.gt]
_SHIFTS = [lax.shift_left, lax.shift_right_logical, lax.shift_right_arithmetic]


def arithmetic(b, x=None):
    x = x or b.pick("fiu", empty=True)
    function = b.choice([jnp.add, jnp.subtract, jnp.multiply] + [jnp.divide] * (x.kind == "f"))
    b.add(function, *b.permutation([x, b.broadcastable(x)]), rounds=True)


def with_scalar(b):
    x = b.pick("fi")
    scalar = b.choice([1, 0, 2, -1, 3] + [0.5, 0.1, jnp.inf, jnp.nan] * (x.kind == "f"))
    function = b.choice([jnp.add, jnp.subtract, jnp.multiply, jnp.maximum, jnp.minimum])
    swap, rounds = b.chance(), function not in (jnp.maximum, jnp.minimum)
    b.add(lambda x: function(scalar, x) if swap else function(x, scalar), x, rounds=rounds)


def extremum(b, x=None):
    x = x or b.pick(empty=True)
    if x.kind != "b" and b.chance(3):
        shape = b.choice([(), x.shape])
        b.add(lax.clamp, b.like(shape, x.dtype), x, b.like(shape, x.dtype))
    else:
        b.add(b.choice([jnp.maximum, jnp.minimum]), *b.permutation([x, b.broadcastable(x)]))


def sign_change(b):
    x = b.pick("fi", empty=True)
    b.add(b.choice([lax.neg, lax.abs, jax.nn.relu] + [lax.sign] * (x.kind == "i")), x)


def smooth(b):
    b.add(b.choice(_SMOOTH), b.pick("f"), rounds=True)


def power(b):
    x, exponent = b.pick("fiu"), b.integer(0, 5)
    if x.kind == "f" and b.chance():
        # Whether the exponent is an integer decides the result for a negative base.
        b.add(jnp.power, x, b.broadcastable(x, exact=True), rounds=True)
    else:
        exponent *= -1 if x.kind == "f" and b.chance() else 1
        b.add(lambda x: lax.integer_pow(x, exponent), x, rounds=True)


def angle(b):
    y = b.pick("f", exact=True)
    b.add(jnp.arctan2, y, b.broadcastable(y, exact=True), rounds=True)


def stepped(b):
    x = b.pick("f", exact=True)
    if x.dtype == jnp.float32 and b.chance(5):
        exponent_bits, mantissa_bits = b.choice([(8, 7), (5, 10), (4, 3)])
        b.add(lambda x: lax.reduce_precision(x, exponent_bits, mantissa_bits), x)
    else:
        b.add(b.choice(_STEPPED), x)


def division(b):
    """The specification leaves integer division by 0, and its overflow, to the implementation."""
    x = b.pick("iuf", exact=True)
    function = lax.rem if x.kind == "f" else b.choice([lax.div, lax.rem, jnp.floor_divide, jnp.mod])

    def divide(x, y):
        x, y = jnp.broadcast_arrays(x, y)
        if jnp.issubdtype(x.dtype, jnp.integer):
            y = jnp.where((y == 0) | ((x == jnp.iinfo(x.dtype).min) & (y + 1 == 0)), 1, y)
        return function(x, y)

    b.add(divide, x, b.broadcastable(x, exact=True), rounds=True)


def comparison(b):
    x = b.pick(exact=True, empty=True)
    b.add(b.choice(_COMPARISONS), x, b.broadcastable(x, exact=True))


def selection(b):
    x = b.pick(empty=True)
    b.add(jnp.where, b.broadcastable(x, jnp.dtype(bool)), *b.permutation([x, b.broadcastable(x)]))


def _leading_zeros(x):
    """In jaxlib 0.10, XLA folds this wrongly for a negative constant of i8."""
    return lax.clz(lax.optimization_barrier(x))


def bitwise(b):
    x = b.pick("biu")
    if b.chance(3):
        b.add(b.choice([jnp.invert] + [lax.population_count, _leading_zeros] * (x.kind != "b")), x)
        return
    function = b.choice([jnp.bitwise_and, jnp.bitwise_or, jnp.bitwise_xor] + _SHIFTS * (x.kind != "b"))
    if x.kind != "b" and b.chance():
        constant = x.dtype.type(b.choice([1, 3, 7, 8, 15, 31, 32, 0, 100]))
        b.add(lambda x: function(x, constant), x)
    else:
        b.add(function, x, b.like(x.shape, x.dtype))


def conversion(b):
    x = b.pick(empty=True)
    dtype = b.dtype("fiub" if x.exact else "f")
    if x.kind != "f" or dtype.kind not in "iu":
        # XLA may skip the rounding to a narrower float.
        b.add(lambda x: x.astype(dtype), x, rounds=x.kind != "b" and dtype.itemsize <= x.dtype.itemsize)
        return
    # The result for a float out of an integer's range is left to the implementation.
    most = min(jnp.iinfo(dtype).max // 2 + 1, 2**15 if x.dtype == jnp.float16 else 2**62)
    least = -most if dtype.kind == "i" else 0
    b.add(lambda x: jnp.where(jnp.isnan(x), 0, x).clip(float(least), float(most)).astype(dtype), x)


FAMILIES = [arithmetic, arithmetic, with_scalar, extremum, sign_change, smooth, smooth, power, angle, stepped]
FAMILIES += [division, comparison, selection, bitwise, conversion, conversion]
