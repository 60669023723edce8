"""Takes device memory from JAX's arrays and lends ours to JAX, through DLPack.

JAX lets go of a buffer as soon as the last kernel that reads it is enqueued, and relies on the order of its
one compute stream. So engines run on that stream too: then inputs may be freed, and results' memory
reused, at once and with no fence. Results still need one, for readers on other streams.
"""

from __future__ import annotations

import contextlib
import functools
import itertools
from collections.abc import Callable
from typing import Any

import jax
import numpy as np

# What `jax.jit` moves its arguments with, at a tenth of the cost of `jax.device_put`.
from jax._src.interpreters.pxla import batched_device_put
from jax.experimental.buffer_callback import buffer_callback
from jaxlib import _jax

from stablehlo_trt import _core
from stablehlo_trt.bundle.signature import Shape
from stablehlo_trt.runtime.cuda import driver
from stablehlo_trt.runtime.cuda.memory import Allocator, Pool, bytes_of

_DLPACK_CUDA = 2
_DLPACK_CODES = {
    **{f"int{bits}": 0 for bits in (8, 16, 32, 64)},
    **{f"uint{bits}": 1 for bits in (8, 16, 32, 64)},
    **{f"float{bits}": 2 for bits in (16, 32, 64)},
    "bfloat16": 4,
    "complex64": 5,
    "complex128": 5,
    "bool": 6,
    "float8_e4m3fn": 10,
    "float8_e5m2": 12,
}
_DLPACK_TYPES = {np.dtype(name): (code, 8 * np.dtype(name).itemsize) for name, code in _DLPACK_CODES.items()}

_lent: dict[int, object] = {}
_tickets = itertools.count()


class JaxExchange:
    def __init__(self, device: Any) -> None:
        self._device = device
        self._place = (_DLPACK_CUDA, device.local_hardware_id)
        self._stream = _compute_stream(device)
        self._ready_stream = device.get_stream_for_external_ready_events()
        with (gpu := driver.gpu_of(f"cuda:{device.local_hardware_id}")):
            self._fence = driver.new_event()
        self.pool = Pool(gpu)
        """For work on the compute stream only."""

    def stream(self) -> int:
        # JAX keeps an array that was borrowed until it next lends one. The results of successive calls would
        # then alternate between two addresses, and XLA would update its recorded commands at every call.
        _jax.collect_garbage()
        for ticket in _core.returned_tickets():
            del _lent[ticket]
        return self._stream

    def using(self, stream: int) -> contextlib.nullcontext[None]:
        return contextlib.nullcontext()

    def carries(self, dtype: np.dtype[Any]) -> bool:
        return dtype in _DLPACK_TYPES

    def borrow(self, array: Any, held: list[object]) -> int:
        capsule = _jax.buffer_to_dlpack_managed_tensor(array, stream=self._stream)
        address, row_major = _core.view_tensor(capsule)
        if not row_major:
            with jax.enable_x64():
                return self.borrow(array.reshape(-1), held)
        held.append(capsule)
        return address

    def writable(self, array: Any) -> None:
        return None

    def allocator(self, shape: Shape, dtype: np.dtype[Any]) -> Allocator:
        size, take = bytes_of(shape, dtype), self.pool.take

        def allocate() -> tuple[Any, int]:
            block = take(size)
            return (block.address, shape, dtype, block), block.address

        return allocate

    def finish(self, results: list[Any]) -> tuple[Any, ...]:
        """Lends tensors that are written by work now on the compute stream."""
        # Without a stream JAX takes an array as ready, and it accepts only the streams that it hands out.
        driver.order(self._fence, self._stream, self._ready_stream)
        arrays = []
        for address, shape, dtype, owner in results:
            ticket = next(_tickets)
            _lent[ticket] = owner
            capsule = _core.lend_tensor(address, shape, _DLPACK_TYPES[dtype], self._place, ticket)
            arrays.append(_jax.dlpack_managed_tensor_to_buffer(capsule, self._device, self._ready_stream))
        return tuple(arrays)


jax_exchange = functools.cache(JaxExchange)


def uploader(shape: Shape, dtype: np.dtype[Any], device: Any) -> Callable[[Any], Any]:
    """A function that copies such a NumPy array into a JAX array on `device`."""
    with jax.enable_x64():
        aval, sharding = jax.core.ShapedArray(shape, dtype), jax.sharding.SingleDeviceSharding(device)
    # JAX may read NumPy's memory after the call has returned.
    return lambda array: batched_device_put(aval, sharding, [np.array(array)], [device], enable_x64=True)


def _compute_stream(device: Any) -> int:
    """JAX shows its stream only to a callback from a running program."""
    streams = []
    probe = buffer_callback(
        lambda context, *_: streams.append(context.stream), jax.ShapeDtypeStruct((1,), np.int32)
    )
    with jax.ensure_compile_time_eval():
        jax.block_until_ready(jax.jit(probe)(jax.device_put(np.zeros(1, np.int32), device)))
    return int(streams[0])
