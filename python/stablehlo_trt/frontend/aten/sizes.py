"""Torch's symbolic sizes, as JAX's symbolic dimensions."""

from __future__ import annotations

import functools
import math
from collections.abc import Iterable, Mapping, Sequence
from fractions import Fraction
from typing import Any

import jax
import jax.extend
import numpy as np
import sympy
import torch
from jax.interpreters import mlir

from stablehlo_trt.errors import CompileError

Size = Any  # An int, or a symbolic dimension of JAX's.
Shape = Sequence[Size]

# Multiplying a size by a fraction with such a denominator is exact in torch's doubles.
_EXACT_DENOMINATOR = 1024


def expression(size: Any) -> Any:
    """A number or one of torch's symbolic numbers, in SymPy."""
    return size.node.expr if isinstance(size, torch.SymInt | torch.SymFloat) else sympy.sympify(size)


class Sizes:
    """The sizes that follow from the shapes of a program's arguments."""

    def __init__(self, given: Iterable[Any], ranges: Mapping[Any, Any]) -> None:
        dynamic = [each for each in dict.fromkeys(map(expression, given)) if each.free_symbols]
        self.are_static = not dynamic
        symbols = {symbol for each in dynamic if _is_linear(each) for symbol in each.free_symbols}
        names = {symbol: str(symbol) for symbol in sorted(symbols, key=str)}
        bounded = {name: ranges[symbol] for symbol, name in names.items() if symbol in ranges}
        # JAX cannot solve for the symbols in any other size, so that size is a variable itself.
        unsolved = [each for each in dynamic if not each.free_symbols <= symbols]
        names |= {each: f"d{index}" for index, each in enumerate(unsolved)}
        # torch writes 2 for "no lower bound".
        constraints = [f"{name} >= {each.lower}" for name, each in bounded.items() if each.lower > 2]
        constraints += [f"{name} <= {each.upper}" for name, each in bounded.items() if each.upper < 2**31]
        scope = jax.export.SymbolicScope(constraints)
        self._known = {each: jax.export.symbolic_shape(name, scope=scope)[0] for each, name in names.items()}
        self.may_be_zero = [
            name for name in names.values() if name not in bounded or bounded[name].lower <= 0
        ]

    def of(self, size: Any) -> Size:
        if isinstance(size, int):
            return size
        size = expression(size)
        if size not in self._known:
            numerator, denominator = self._ratio(size)
            if denominator != 1:
                raise CompileError(f"the size {size} is not a whole number")
            self._known[size] = numerator
        return self._known[size]

    def shape(self, shape: Iterable[Any]) -> tuple[Size, ...]:
        return tuple(map(self.of, shape))

    def knows(self, *sizes: Any) -> bool:
        try:
            self.shape(sizes)
        except CompileError:
            return False
        return True

    def _ratio(self, size: Any) -> tuple[Size, Size]:
        """A numerator and a denominator, since torch computes some sizes through floats."""
        if size in self._known:
            return self._known[size], 1
        if size.is_Rational:
            return int(size.p), int(size.q)
        if size.is_Float and (exact := Fraction(float(size))).denominator <= _EXACT_DENOMINATOR:
            return exact.numerator, exact.denominator
        parts = [self._ratio(each) for each in size.args]
        tops, bottoms = [top for top, _ in parts], [bottom for _, bottom in parts]
        whole = all(bottom == 1 for bottom in bottoms)
        match type(size).__name__:
            case "Add":
                return functools.reduce(lambda a, b: (a[0] * b[1] + b[0] * a[1], a[1] * b[1]), parts)
            case "Mul":
                return math.prod(tops), math.prod(bottoms)
            case "ToFloat" | "Identity":
                return parts[0]
            case "IntTrueDiv" | "FloatTrueDiv":
                return tops[0] * bottoms[1], bottoms[0] * tops[1]
            case "FloorToInt" | "floor":
                return tops[0] // bottoms[0], 1
            case "TruncToInt" if holds(lambda: tops[0] >= 0):
                return tops[0] // bottoms[0], 1
            case "CeilToInt" | "ceiling":
                return (tops[0] + bottoms[0] - 1) // bottoms[0], 1
            case "FloorDiv" | "CleanDiv" if whole:
                return tops[0] // tops[1], 1
            case "Mod" | "PythonMod" if whole:
                return tops[0] % tops[1], 1
            case "Max" if whole:
                return functools.reduce(larger, tops), 1
            case "Min" if whole:
                return functools.reduce(smaller, tops), 1
            case "Pow" | "PowByNatural" if whole and is_static(tops[1]) and tops[1] >= 0:
                return tops[0] ** tops[1], 1
        raise CompileError(f"the size {size} cannot be computed from the shapes of the arguments")


def _is_linear(size: Any) -> bool:
    factor, symbol = size.as_coeff_Add()[1].as_coeff_Mul()
    return bool(symbol.is_symbol and factor.is_Integer and factor > 0)


def is_static(*sizes: Size) -> bool:
    return all(isinstance(size, int | np.integer) for size in sizes)


def larger(a: Size, b: Size) -> Size:
    return jax.core.max_dim(a, b)


def smaller(a: Size, b: Size) -> Size:
    return jax.core.min_dim(a, b)


def holds(comparison: Any) -> bool:
    """Whether JAX can prove what a function without arguments compares."""
    try:
        return bool(comparison())
    except jax.errors.InconclusiveDimensionOperation:
        return False


_respell = jax.extend.core.Primitive("respell_sizes")
_respell.def_abstract_eval(lambda x, *, shape: x.update(shape=shape))
mlir.register_lowering(_respell, lambda context, x, *, shape: [x])


def respelled(x: jax.Array, shape: Shape) -> jax.Array:
    """`x`, with its dynamic sizes written as in `shape`. This emits no op.

    JAX takes (n + 1) // 2 and (n - 1) // 2 + 1 for different sizes, and knows none of torch's guards.
    """
    shape = tuple(
        own if is_static(own) or is_static(new) else new for own, new in zip(x.shape, shape, strict=True)
    )
    return x if shape == x.shape else _respell.bind(x, shape=shape)
