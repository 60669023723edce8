"""Ops that compute each element on its own."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from stablehlo_trt.dialects import trt
from stablehlo_trt.elements import Array
from stablehlo_trt.reference.broadcasting import check_broadcast
from stablehlo_trt.reference.frame import Frame, evaluates
from stablehlo_trt.reference.numerics import is_float, to_integer, widen


def _floor_divide(lhs: Array, rhs: Array) -> Array:
    if is_float(lhs):
        return np.asarray(np.floor(lhs / rhs))
    # What dividing by zero gives depends on the dividend. This is one of the results seen.
    return np.where(rhs == 0, np.array(0xFFFFFFFF).astype(lhs.dtype), lhs // rhs)


def _special(name: str, x: Array) -> Array:
    """SciPy takes half a second to import, which a worker that builds engines seldom needs to spend."""
    from scipy import special

    result: Array = getattr(special, name)(x)
    return result


def _divide(lhs: Array, rhs: Array) -> Array:
    if is_float(lhs):
        return np.asarray(lhs / rhs)
    rounded_down = (lhs % rhs != 0) & ((lhs < 0) != (rhs < 0))
    return np.asarray(_floor_divide(lhs, rhs) + rounded_down)


def _power(base: Array, exponent: Array) -> Array:
    if is_float(base):
        return np.asarray(np.power(base, exponent))
    # Integers go through f32, and lose what it cannot hold.
    return to_integer(np.power(base.astype(np.float32), exponent.astype(np.float32)), base.dtype)


_UNARY: dict[str, Callable[[Array], Array]] = {
    "exp": np.exp,
    "log": np.log,
    "sqrt": np.sqrt,
    "recip": np.reciprocal,
    "abs": np.abs,
    "neg": np.negative,
    "sin": np.sin,
    "cos": np.cos,
    "tan": np.tan,
    "sinh": np.sinh,
    "cosh": np.cosh,
    "asin": np.arcsin,
    "acos": np.arccos,
    "atan": np.arctan,
    "asinh": np.arcsinh,
    "acosh": np.arccosh,
    "atanh": np.arctanh,
    "ceil": np.ceil,
    "floor": np.floor,
    "erf": lambda x: _special("erf", x),
    "erfc": lambda x: _special("erfc", x),
    "not": np.logical_not,
    "sign": np.sign,
    "round": np.rint,
    "isinf": np.isinf,
    "isnan": np.isnan,
}

_BINARY: dict[str, Callable[[Array, Array], Array]] = {
    "sum": np.add,
    "prod": np.multiply,
    "max": np.fmax,
    "min": np.fmin,
    "sub": np.subtract,
    "div": _divide,
    "pow": _power,
    "floor_div": _floor_divide,
    "and": np.logical_and,
    "or": np.logical_or,
    "xor": np.logical_xor,
    "equal": np.equal,
    "greater": np.greater,
    "less": np.less,
}

_ACTIVATIONS: dict[str, Callable[[Array, float], Array]] = {
    "relu": lambda x, _: np.where(x < 0, 0, x),
    "sigmoid": lambda x, _: _special("expit", x),
    "tanh": lambda x, _: np.tanh(x),
    "leaky_relu": lambda x, alpha: np.where(x < 0, alpha * x, x),
    "elu": lambda x, alpha: np.where(x < 0, alpha * (np.exp(x) - 1), x),
    "softsign": lambda x, _: x / (1 + np.abs(x)),
    "gelu_erf": lambda x, _: 0.5 * x * (1 + _special("erf", x * 0.5**0.5)),
    "gelu_tanh": lambda x, _: 0.5 * x * (1 + np.tanh((2 / np.pi) ** 0.5 * (x + 0.044715 * x * x * x))),
}


@evaluates(trt.UnaryOp)
def evaluate_unary(op: trt.UnaryOp, frame: Frame) -> Array:
    return _UNARY[str(trt.UnaryKind(op.kind.value))](widen(frame[op.input]))


@evaluates(trt.ElementwiseOp)
def evaluate_elementwise(op: trt.ElementwiseOp, frame: Frame) -> Array:
    check_broadcast(frame, [op.lhs, op.rhs])
    lhs, rhs = widen(frame[op.lhs]), widen(frame[op.rhs])
    result = _BINARY[str(trt.ElementwiseKind(op.kind.value))](lhs, rhs)
    if op.keep_nan and is_float(lhs):
        return np.where(np.isnan(lhs) | np.isnan(rhs), np.float32(np.nan), result)
    return result


@evaluates(trt.ActivationOp)
def evaluate_activation(op: trt.ActivationOp, frame: Frame) -> Array:
    alpha = 0.0 if op.alpha is None else op.alpha.value
    return _ACTIVATIONS[str(trt.ActivationKind(op.kind.value))](widen(frame[op.input]), alpha)


@evaluates(trt.SelectOp)
def evaluate_select(op: trt.SelectOp, frame: Frame) -> Array:
    check_broadcast(frame, list(op.operands))
    return np.where(frame[op.condition], frame[op.on_true], frame[op.on_false])
