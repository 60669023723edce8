"""A program's shape assertions as integer arithmetic, so that a call is checked without MLIR."""

from __future__ import annotations

import operator
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from stablehlo_trt.bundle.profiles import Shape


def _divide(left: int, right: int) -> int:
    """Rounds toward zero, as StableHLO does."""
    return abs(left) // abs(right) * (1 if (left < 0) == (right < 0) else -1)


OPERATIONS: dict[str, Callable[..., int]] = {
    "add": operator.add,
    "subtract": operator.sub,
    "multiply": operator.mul,
    "divide": _divide,
    "remainder": lambda left, right: left - right * _divide(left, right),
    "maximum": max,
    "minimum": min,
    "sign": lambda value: (value > 0) - (value < 0),
    "and": operator.and_,
    "or": operator.or_,
    "select": lambda condition, first, second: first if condition else second,
    "EQ": operator.eq,
    "NE": operator.ne,
    "LT": operator.lt,
    "LE": operator.le,
    "GT": operator.gt,
    "GE": operator.ge,
}

Term = tuple[str, tuple[int, ...]]
"""("constant", (value,)), ("size", (argument, dimension)), or an operation with its operands' positions."""


@dataclass(frozen=True)
class ShapeRules:
    terms: tuple[Term, ...]
    assertions: tuple[int, ...]
    """The positions of the terms that must be true."""

    def accept(self, shapes: Sequence[Shape]) -> bool:
        """False also where the rules cannot tell, as past 32 bits or with a later release's operation."""
        values: list[int] = []
        for name, operands in self.terms:
            try:
                if name == "constant":
                    value = operands[0]
                elif name == "size":
                    value = shapes[operands[0]][operands[1]]
                else:
                    value = OPERATIONS[name](*(values[each] for each in operands))
            except (LookupError, ZeroDivisionError):
                return False
            if not -(2**31) <= value < 2**31:
                return False
            values.append(value)
        return all(values[each] for each in self.assertions)
