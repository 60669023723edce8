"""What XLA calls in the middle of a program: an engine, or the reference in its place."""

from __future__ import annotations

import abc
import ctypes
import functools
import math
import secrets
import weakref
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from stablehlo_trt.bundle.signature import Array, Shape

CAPTURED = "stablehlo_trt_engine"
"""The target of the custom calls that XLA may record in a command buffer."""
UNCAPTURED = "stablehlo_trt_host"
"""The target of those that must run at each call, since they wait for the GPU."""

_alive = weakref.WeakValueDictionary[int, "Guest"]()


class Buffer(NamedTuple):
    """The form of an operand or a result, which is row-major."""

    shape: Shape
    dtype: np.dtype[Any]

    def at(self, address: int) -> Array:
        """The array at an address in host memory."""
        size = math.prod(self.shape) * self.dtype.itemsize
        data = (ctypes.c_char * size).from_address(address) if size else bytearray()
        return np.ndarray(self.shape, self.dtype, memoryview(data))


class Guest(abc.ABC):
    """For one set of shapes. Whoever holds the executable that calls it must hold it too."""

    target = UNCAPTURED
    scratch = 0
    """The bytes that it wants from XLA. If there are any, their address follows those of the results."""

    def __init__(self, results: Sequence[Buffer]) -> None:
        _register_handlers()
        self.results = results
        self.failure: Exception | None = None
        # Not counted, so that a module which outlives its process names no other engine.
        self.number = secrets.randbits(63)
        _alive[self.number] = self

    @abc.abstractmethod
    def __call__(self, stream: int, addresses: tuple[int, ...]) -> None:
        """Takes the addresses of the operands and then of the results. On the CPU the stream is 0."""


class HostGuest(Guest):
    """A function of NumPy arrays, for XLA's CPU backend."""

    def __init__(
        self,
        function: Callable[[list[Array]], Sequence[Array]],
        operands: Sequence[Buffer],
        results: Sequence[Buffer],
    ) -> None:
        super().__init__(results)
        self._function, self._operands = function, operands

    def __call__(self, stream: int, addresses: tuple[int, ...]) -> None:
        arrays = [
            each.at(address)
            for each, address in zip((*self._operands, *self.results), addresses, strict=True)
        ]
        count = len(self._operands)
        for target, result in zip(arrays[count:], self._function(arrays[:count]), strict=True):
            target[...] = result


@dataclass(frozen=True, eq=False)
class Visit:
    """The guests of one function in a module of JAX's, which holds this among its callbacks."""

    function: str
    guests: Sequence[Guest]
    plain: Callable[[], bytes]
    """Gives a module whose @main computes the same without them."""

    def __call__(self) -> None:
        """JAX keeps only what can be called. Nothing calls it."""


def _run(number: int, stream: int, addresses: tuple[int, ...]) -> str | None:
    guest = _alive.get(number)
    if guest is None:
        return "the program calls an engine of stablehlo-trt that is not in this process"
    try:
        guest(stream, addresses)
    except Exception as error:
        guest.failure = error
        return f"{type(error).__name__}: {error}"
    return None


@functools.cache
def _register_handlers() -> None:
    import jax

    from stablehlo_trt import _core

    on_cpu, on_gpu, in_command_buffer = _core.guest_handlers(_run)
    for target, handler in ((UNCAPTURED, on_gpu), (CAPTURED, in_command_buffer)):
        jax.ffi.register_ffi_target(target, on_cpu, platform="cpu")
        jax.ffi.register_ffi_target(target, handler, platform="CUDA")
