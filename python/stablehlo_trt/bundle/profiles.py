"""The ranges of shapes and values that engines are built for."""

from __future__ import annotations

import operator
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

from stablehlo_trt.errors import CompileError

POINTS = ("min", "opt", "max")

Shape = tuple[int, ...]
Values = dict[int, tuple[int, ...]]
"""The elements of the integer arguments that decide sizes, by position."""


@dataclass(frozen=True, init=False)
class Range:
    min: tuple[int, ...]
    opt: tuple[int, ...]
    max: tuple[int, ...]
    unit: ClassVar[str]

    def __init__(
        self,
        min: int | Iterable[int],
        opt: int | Iterable[int] | None = None,
        max: int | Iterable[int] | None = None,
    ) -> None:
        for point, given in zip(POINTS, (min, max if opt is None else opt, max), strict=True):
            object.__setattr__(self, point, self._integers(point, given))

    def _integers(self, point: str, given: Any) -> tuple[int, ...]:
        try:
            return tuple(map(operator.index, given if isinstance(given, Iterable) else [given]))
        except TypeError:
            wrong = "max" if given is None else point
            raise CompileError(
                f"{type(self).__name__}: expected integers for {wrong}, got {given!r}"
            ) from None

    def excludes(self, actual: Sequence[int]) -> str | None:
        """Says which entry lies outside the range, if one does."""
        for index, (low, found, high) in enumerate(zip(self.min, actual, self.max, strict=True)):
            if not low <= found <= high:
                return f"{self.unit} {index} is {found}, but the allowed range is {low} to {high}"
        return None


class ShapeRange(Range):
    """The smallest shape of an argument, the one to tune for (by default the largest), and the largest."""

    unit = "dimension"


class ValueRange(Range):
    """The same for the elements of an integer scalar or vector that decides sizes."""

    unit = "element"


Profile = Sequence[Range | None]


def misfit(profile: Profile, shapes: Sequence[Shape], values: Values) -> tuple[int, str] | None:
    """The first argument that lies outside a profile, and how."""
    for index, each in enumerate(profile):
        problem = each and each.excludes(values[index] if isinstance(each, ValueRange) else shapes[index])
        if problem:
            return index, problem
    return None
