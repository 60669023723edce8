"""The order in which a partitioned program calls its segments."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TypeVar

from stablehlo_trt.bundle.signature import Values

T = TypeVar("T")
Updates = tuple[tuple[int, int], ...]
"""The positions of each result that may be written over an argument, and of that argument."""


@dataclass(frozen=True)
class Step:
    """A call. Tensors are numbered as they arise: first the arguments, then each step's results."""

    name: str
    operands: tuple[int, ...]
    results: tuple[int, ...]
    last_uses: tuple[int, ...]
    updates: Updates

    def values(self, of_program: Values) -> Values:
        """The values that decide sizes, by their position among this step's operands."""
        return {index: of_program[slot] for index, slot in enumerate(self.operands) if slot in of_program}


@dataclass(frozen=True)
class Schedule:
    steps: tuple[Step, ...]
    results: tuple[int, ...]

    def run(self, arguments: Sequence[T], call: Callable[[Step, list[T]], Sequence[T]]) -> list[T]:
        """Calls each step on its operands, and lets go of each tensor after its last use."""
        slots = dict(enumerate(arguments))
        for step in self.steps:
            slots.update(zip(step.results, call(step, [slots[slot] for slot in step.operands]), strict=True))
            for slot in step.last_uses:
                del slots[slot]
        return [slots[slot] for slot in self.results]
