"""Runs the ops of a function in order, holding each value for as long as it is needed."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np
from jaxlib.mlir import ir
from jaxlib.mlir.dialects import func

from stablehlo_trt.dialects.accessors import DYNAMIC, body_of, needed_by, shape_of
from stablehlo_trt.elements import Array, dtype_of
from stablehlo_trt.errors import CompileError, InputError
from stablehlo_trt.locations import describe
from stablehlo_trt.reference.numerics import widen

Observer = Callable[[ir.Value, Array], None]
Evaluator = Callable[[Any, "Frame"], Array | Sequence[Array]]
E = TypeVar("E", bound=Evaluator)

EVALUATORS: dict[str, Evaluator] = {}


def evaluates(op_class: type[ir.OpView]) -> Callable[[E], E]:
    """Registers the function that computes an op. It raises ValueError for what TensorRT would refuse.

    Floats that it returns are rounded to the result's type, so it may compute in a wider one.
    """

    def register(evaluator: E) -> E:
        EVALUATORS[op_class.OPERATION_NAME] = evaluator
        return evaluator

    return register


def evaluate(
    function: func.FuncOp,
    weights: Mapping[str, Array],
    inputs: Sequence[Array],
    observe: Observer | None = None,
) -> list[Array]:
    """The results of a function of `trt` ops, in new arrays. `observe` sees each result of each op."""
    arguments = list(function.arguments)
    if len(inputs) != len(arguments):
        raise InputError(f"expected {len(arguments)} arguments, got {len(inputs)}")
    arrays = [np.asarray(array) for array in inputs]
    for index, (argument, array) in enumerate(zip(arguments, arrays, strict=True)):
        if array.dtype != dtype_of(argument.type.element_type) or not _fits(array, shape_of(argument)):
            raise InputError(f"argument {index}: expected {argument.type}, got {_described(array)}")

    results = Frame(weights, observe).region(function.body)(arrays)
    return [np.array(result, order="C") for result in results]


class Frame:
    """The arrays of the values that are alive. Evaluators must not write into them."""

    def __init__(self, weights: Mapping[str, Array], observe: Observer | None = None) -> None:
        self.weights = weights
        self._observe = observe
        self._arrays: dict[ir.Value, Array] = {}
        self._widened: dict[ir.Value, Array] = {}

    def __getitem__(self, value: ir.Value) -> Array:
        return self._arrays[value]

    def __setitem__(self, value: ir.Value, array: Array) -> None:
        self._arrays[value] = array
        self._widened.pop(value, None)

    def arrays(self, values: Iterable[ir.Value]) -> list[Array]:
        return [self[value] for value in values]

    def sizes(self, values: Iterable[ir.Value]) -> list[int]:
        sizes = [int(self[value]) for value in values]
        if any(size < 0 for size in sizes):
            raise ValueError(f"expected sizes of at least 0, got {sizes}")
        return sizes

    def wide(self, value: ir.Value) -> Array:
        """`widen(self[value])`, kept with the value so that a loop converts its weights only once."""
        if value not in self._widened:
            self._widened[value] = widen(self[value])
        return self._widened[value]

    def free(self, values: Iterable[ir.Value]) -> None:
        for value in values:
            self._arrays.pop(value, None)
            self._widened.pop(value, None)

    def run(self, op: ir.OpView) -> None:
        """Computes the results of one op from its operands, which must be in the frame."""
        self.run_step(_Step.of(op))

    def run_step(self, step: _Step) -> None:
        try:
            with np.errstate(all="ignore"):
                computed = step.evaluator(step.op, self)
                arrays = computed if isinstance(computed, list | tuple) else [computed]
                for (value, dtype, shape), array in zip(step.results, arrays, strict=True):
                    self[value] = np.asarray(array, dtype)
                    if not _fits(self[value], shape):
                        raise ValueError(f"expected to give {value.type}, got {_described(self[value])}")
        except ValueError as error:
            raise InputError(f"{describe(step.op.location)}: {step.op.operation.name}: {error}") from None
        if self._observe:
            for value, _, _ in step.results:
                self._observe(value, self[value])

    def region(self, region: ir.Region, *, repeats: bool = False) -> Region:
        return Region(self, region, repeats)


class Region:
    """A region as a function of its arguments. If it repeats, what does not depend on them runs once."""

    def __init__(self, frame: Frame, region: ir.Region, repeats: bool) -> None:
        self._frame = frame
        self._arguments, ops, self._yielded = body_of(region)
        self._once: list[_Step] = []
        self._steps: list[_Step] = []

        varying = set(self._arguments)
        last_step: dict[ir.Value, _Step] = {}
        for op in ops:
            step, needed = _Step.of(op), list(needed_by(op))
            if repeats and varying.isdisjoint(needed):
                self._once.append(step)
                continue
            self._steps.append(step)
            varying.update(op.results)
            last_step.update((value, step) for value in (*needed, *op.results) if value in varying)

        for value in last_step.keys() - set(self._yielded):
            last_step[value].dead.append(value)
        self._own = [*varying, *(value for step in self._once for value, _, _ in step.results)]

    def __call__(self, arrays: Sequence[Array]) -> list[Array]:
        for argument, array in zip(self._arguments, arrays, strict=True):
            self._frame[argument] = array
        once, self._once = self._once, []
        for step in (*once, *self._steps):
            self._frame.run_step(step)
            self._frame.free(step.dead)
        return self._frame.arrays(self._yielded)

    def close(self) -> None:
        """Frees whatever the region has left in the frame."""
        self._frame.free(self._own)


@dataclass
class _Step:
    op: ir.OpView
    evaluator: Evaluator
    results: list[tuple[ir.Value, np.dtype[Any], tuple[int, ...]]]
    dead: list[ir.Value]

    @classmethod
    def of(cls, op: ir.OpView) -> _Step:
        name = op.operation.name
        if name not in EVALUATORS:
            raise CompileError(f"{describe(op.location)}: expected a `trt` op, got {name}")
        results = [(value, dtype_of(value.type.element_type), shape_of(value)) for value in op.results]
        return cls(op, EVALUATORS[name], results, [])


def _fits(array: Array, shape: tuple[int, ...]) -> bool:
    return array.shape == shape or (
        array.ndim == len(shape) and all(e in (a, DYNAMIC) for a, e in zip(array.shape, shape, strict=True))
    )


def _described(array: Array) -> str:
    return f"{array.dtype}{list(array.shape)}"
