"""Runs a function on XLA with a deadline on its loops, and notes what its engines are called with."""

from __future__ import annotations

import time
from collections.abc import Collection, Sequence

import jax
import numpy as np
from jaxlib.mlir import ir

from stablehlo_trt.build.stages import Stages
from stablehlo_trt.bundle.signature import Array, Shape, Values
from stablehlo_trt.context import operations
from stablehlo_trt.errors import CompileError
from stablehlo_trt.hosting import call_guest
from stablehlo_trt.program import Program
from stablehlo_trt.runtime.guests import Buffer, Guest
from stablehlo_trt.xla import Guests, XlaSegment

SECONDS = 10
_CONTROL_FLOW = ("stablehlo.while", "stablehlo.if", "stablehlo.case")


class Watched:
    """For one set of shapes. It is compiled at once."""

    def __init__(
        self,
        stages: Stages,
        name: str,
        device: str,
        call: tuple[Sequence[Shape], Values],
        *,
        noted: Collection[str] = (),
        guests: Guests | None = None,
    ) -> None:
        program, calls = stages.partitioned.copy(), stages.calls_within(name, *call)
        self._clock = _Clock()
        self._taps = {each: _Tap(stages.operand_buffers(each, calls[each][0]), device) for each in noted}
        for loop in loops_in(program.module):
            _insert(self._clock, loop.regions[1].blocks[0], [], loop.location)
        for each, tap in self._taps.items():
            function = program.function(each)
            _insert(tap, function.entry_block, function.arguments, function.location)
        highest = stages.options.precision == "highest"
        segment = XlaSegment(program, name, device, highest=highest, guests=guests, deciding=list(call[1]))
        self._executable = segment.compiled(*call)

    def __call__(self, arrays: Sequence[Array]) -> list[Array]:
        self._clock.deadline, self._clock.failure = time.monotonic() + SECONDS, None
        try:
            return [np.asarray(each) for each in self._executable(arrays)]
        except jax.errors.JaxRuntimeError as error:
            raise self._clock.failure or error from None

    @property
    def operands(self) -> dict[str, list[Array]]:
        """Of each noted function that has run."""
        return {name: tap.operands for name, tap in self._taps.items() if tap.operands is not None}


def loops_in(root: ir.Module | ir.OpView) -> list[ir.Operation]:
    """But for those in the body of a reduction or the like, where XLA allows no custom call."""

    def is_outer(op: ir.Operation) -> bool:
        while (op := op.parent).name in _CONTROL_FLOW:
            pass
        return bool(op.name == "func.func")

    return list(filter(is_outer, operations(root, "stablehlo.while")))


def has_effects(program: Program) -> bool:
    """Whether a run could be noticed outside."""
    effects = [f"stablehlo.{name}" for name in ("infeed", "outfeed", "send", "recv")]
    calls = operations(program.module, "stablehlo.custom_call")
    return bool(operations(program.module, *effects)) or any(
        "has_side_effect" in op.attributes and op.attributes["has_side_effect"].value for op in calls
    )


def _insert(guest: Guest, block: ir.Block, operands: Sequence[ir.Value], location: ir.Location) -> None:
    with location.context, location, ir.InsertionPoint.at_block_begin(block):
        call_guest(guest, operands)


class _Clock(Guest):
    def __init__(self) -> None:
        super().__init__([])
        self.deadline = 0.0

    def __call__(self, stream: int, addresses: tuple[int, ...]) -> None:
        if time.monotonic() > self.deadline:
            raise CompileError(f"a loop is still running after {SECONDS} s")


class _Tap(Guest):
    """Keeps the operands of a late call, since a loop starts with empty caches and zeros."""

    def __init__(self, buffers: Sequence[Buffer], device: str) -> None:
        super().__init__([])
        self._buffers, self._device, self._count = buffers, device, 0
        self.operands: list[Array] | None = None

    def __call__(self, stream: int, addresses: tuple[int, ...]) -> None:
        self._count += 1
        if self._count.bit_count() > 1:
            return
        places = zip(self._buffers, addresses, strict=True)
        if self._device == "cpu":
            self.operands = [buffer.at(address).copy() for buffer, address in places]
            return

        from stablehlo_trt.runtime.cuda.driver import download

        self.operands = [download(address, *buffer, stream) for buffer, address in places]
