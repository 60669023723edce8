"""The order in which a partitioned program calls its segments."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TypeVar

from jaxlib.mlir import ir
from jaxlib.mlir.dialects import func

from stablehlo_trt.program import Program
from stablehlo_trt.runtime.signature import Values

T = TypeVar("T")


@dataclass(frozen=True)
class Step:
    """A call. Tensors are numbered as they arise: first the arguments, then each step's results."""

    name: str
    operands: tuple[int, ...]
    results: tuple[int, ...]
    last_uses: tuple[int, ...]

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


def schedule_of(partitioned: Program) -> Schedule:
    main = partitioned.entry
    *calls, terminator = main.entry_block.operations
    values = [*main.arguments, *(result for call in calls for result in call.results)]
    slots = {value: slot for slot, value in enumerate(values)}
    results = tuple(slots[value] for value in terminator.operands)
    needed_later = set(results)
    steps = []
    for call in reversed(calls):
        operands = tuple(slots[value] for value in call.operands)
        last_uses = tuple(set(operands) - needed_later)
        steps.append(
            Step(call.callee.value, operands, tuple(slots[each] for each in call.results), last_uses)
        )
        needed_later.update(operands)
    return Schedule(tuple(reversed(steps)), results)


def updated_arguments(function: func.FuncOp) -> dict[int, int]:
    """Maps each result that only overwrites part of an argument, as in a KV cache, to that argument.

    Nothing else reads such an argument, so the result can be written over it.
    """
    *_, terminator = function.entry_block.operations
    returned = list(terminator.operands)
    found = {}
    for index, argument in enumerate(function.arguments):
        uses = list(argument.uses)
        if len(uses) == 1 and uses[0].operand_number == 0:
            update: ir.OpView = uses[0].owner
            if update.name == "stablehlo.dynamic_update_slice" and update.result in returned:
                found[returned.index(update.result)] = index
    return found
