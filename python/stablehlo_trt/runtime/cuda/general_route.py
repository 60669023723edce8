"""Any call on a GPU: mixed programs, arrays in host memory or of mixed kinds, and any addresses."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, TypeAlias, TypeGuard

import numpy as np

from stablehlo_trt.bundle.schedule import Step
from stablehlo_trt.bundle.signature import Array
from stablehlo_trt.runtime.arrays import flat_values
from stablehlo_trt.runtime.calls import Call, check_outputs, deliver
from stablehlo_trt.runtime.cuda import driver
from stablehlo_trt.runtime.cuda.driver import api, checked
from stablehlo_trt.runtime.cuda.exchange import Exchange, exchange_for
from stablehlo_trt.runtime.cuda.memory import ALIGNMENT, Block, DeviceTensor, bytes_of, new_tensor
from stablehlo_trt.runtime.cuda.resources import Resources

if TYPE_CHECKING:
    import jax

    from stablehlo_trt.runtime.cuda.jax_exchange import JaxExchange

Tensor: TypeAlias = "Array | DeviceTensor | jax.Array"
"""A tensor stays where it was made until a segment needs it elsewhere. JAX's arrays are on the GPU."""
_OURS = (np.ndarray, np.generic, DeviceTensor)


def _is_jax(tensor: Tensor) -> TypeGuard[jax.Array]:
    """Without importing JAX, which a call that has none of its arrays does not need."""
    return not isinstance(tensor, _OURS)


class GeneralRoute:
    def __init__(self, runner: Resources, call: Call, profile: int) -> None:
        self.runner, self.call, self.profile = runner, call, profile
        self.exchanges = [exchange_for(kind) for kind in call.kinds]
        self.exchange = exchange_for(call.result_kind)
        self.jax: JaxExchange | None = None
        segments = [runner.whole] if runner.whole else runner.segments.values()
        devices = [segment.device for segment in segments if segment.on_gpu]
        if self.exchange and not call.result_kind.mutable:
            devices.append(call.result_kind.device)  # type: ignore[attr-defined]
        if devices:
            from stablehlo_trt.runtime.cuda.jax_exchange import jax_exchange

            self.jax = jax_exchange(devices[0])
            runner.timeline.lasting.add(self.jax.stream())

    def __call__(self, arrays: Sequence[Any], out: Sequence[Any] | None) -> tuple[Any, ...]:
        runner, timeline = self.runner, self.runner.timeline
        with runner.gpu:
            with timeline.lock:
                work = _Work(self)
                timeline.begin(work.stream)
                try:
                    tensors = work.run(work.arguments(arrays))
                    if self.exchange is not None:
                        return work.device_results(tensors, self.exchange, out)
                    downloads = [work.start_download(tensor) for tensor in tensors]
                finally:
                    if work.held:
                        timeline.hold(work.held, work.stream)
                    timeline.end(work.stream)
            # Other threads may enqueue while this one waits.
            checked(api.cuStreamSynchronize(work.stream))
            results = [np.array(view, order="C") for view, _ in downloads]
        return deliver(results, self.call.result_kind, out)


class _Work:
    """One call, all on one stream: JAX's if JAX takes part, and else that of the results' library."""

    def __init__(self, route: GeneralRoute) -> None:
        self._route, self._runner, self._jax = route, route.runner, route.jax
        self._timeline = route.runner.timeline
        library = route.jax or route.exchange
        self.stream = library.stream() if library else self._timeline.stream
        self._pool = route.jax.pool if route.jax else route.runner.scratch
        self.held: list[object] = []
        """What must outlive the work, since its memory is not reused in this stream's order."""

    def arguments(self, arrays: Sequence[Any]) -> list[Tensor]:
        route, streams = self._route, set()
        tensors: list[Tensor] = []
        for index, (array, exchange) in enumerate(zip(arrays, route.exchanges, strict=True)):
            shape, dtype = route.call.shapes[index], self._runner.bundle.signature.inputs[index].dtype
            if exchange is None or not exchange.carries(dtype) or 0 in shape:
                tensors.append(route.call.kinds[index].to_numpy(array))
                continue
            owner = [array]
            tensors.append(DeviceTensor(exchange.borrow(array, owner), shape, dtype, owner))
            if (stream := exchange.stream()) != self.stream:
                streams.add(stream)
                self.held.append(owner)
        for stream in streams:
            self._timeline.order(stream, self.stream)
        return tensors

    def run(self, arguments: list[Tensor]) -> list[Tensor]:
        if self._runner.whole is None:
            return self._runner.bundle.schedule.run(arguments, self._run_step)
        call = self._route.call
        return list(self._runner.whole.compiled(call.shapes, call.values)([*map(self._for_jax, arguments)]))

    def _run_step(self, step: Step, operands: list[Tensor]) -> Sequence[Tensor]:
        segment = self._runner.segments.get(step.name)
        if segment is not None and segment.on_gpu:
            return segment([self._for_jax(operand) for operand in operands])
        if segment is not None:
            return [np.asarray(each) for each in segment([self._on_host(operand) for operand in operands])]

        engine, values = self._runner.loaded[step.name], step.values(self._route.call.values)
        for index in engine.host_bindings:
            if index < len(operands) and index not in values:
                values[index] = flat_values(self._on_host(operands[index]))
        shaping = engine.shaping(
            self._route.profile, [each.shape for each in operands], values, self._timeline
        )
        inputs = [self._on_device(operand) for operand in operands]
        outputs = [
            new_tensor(self._pool, *form) for form in zip(shaping.outputs, engine.output_dtypes, strict=True)
        ]
        engine.launch(
            shaping, tuple(each.address for each in (*inputs, *outputs)), self.stream, self._timeline
        )
        return outputs

    def _on_device(self, tensor: Tensor) -> DeviceTensor:
        """At an aligned address, also if it is empty."""
        if _is_jax(tensor):
            assert self._jax is not None
            if tensor.size and self._jax.carries(tensor.dtype):
                owner: list[object] = []
                return DeviceTensor(self._jax.borrow(tensor, owner), tensor.shape, tensor.dtype, owner)
            tensor = np.asarray(tensor)
        if isinstance(tensor, DeviceTensor):
            if tensor.address % ALIGNMENT == 0:
                return tensor
            source = tensor.address
        else:
            pinned = self._runner.pinned.take(tensor.nbytes)
            self.held.append(pinned)
            np.copyto(pinned.view(tensor.shape, tensor.dtype), tensor)
            source = pinned.address
        copy = new_tensor(self._pool, tensor.shape, tensor.dtype)
        driver.copy(copy.address, source, copy.size, self.stream)
        return copy

    def _for_jax(self, tensor: Tensor) -> Any:
        assert self._jax is not None
        if not isinstance(tensor, DeviceTensor):
            # JAX may read NumPy's memory after the call has returned.
            return tensor if _is_jax(tensor) else np.array(tensor)
        if tensor.size and self._jax.carries(tensor.dtype):
            return self._jax.finish([self._on_device(tensor)])[0]
        return self._on_host(tensor)

    def start_download(self, tensor: Tensor) -> tuple[Any, Block | None]:
        """Something array-like that is valid once the stream is done, and while the block is alive."""
        if not isinstance(tensor, DeviceTensor):
            return tensor, None
        pinned = self._runner.pinned.take(bytes_of(tensor.shape, tensor.dtype))
        driver.copy(pinned.address, tensor.address, tensor.size, self.stream)
        return pinned.view(tensor.shape, tensor.dtype), pinned

    def _on_host(self, tensor: Tensor) -> Array:
        view, pinned = self.start_download(tensor)
        if pinned is not None:
            checked(api.cuStreamSynchronize(self.stream))
        return np.array(view)

    def device_results(
        self, tensors: list[Tensor], exchange: Exchange, out: Sequence[Any] | None
    ) -> tuple[Any, ...]:
        kind = self._route.call.result_kind
        if out is not None:
            check_outputs(out, kind, [each.dtype for each in tensors], [each.shape for each in tensors])
        if not kind.mutable:
            lent = map(self._for_jax, tensors)
            return tuple(each if _is_jax(each) else kind.from_numpy(each) for each in lent)

        # Every argument has been read by now, so `out` may overlap them.
        sources = [self._on_device(tensor) for tensor in tensors]
        targets = list(out or [None] * len(tensors))
        places = []
        for source, target in zip(sources, targets, strict=True):
            address = None if target is None else exchange.writable(target)
            places.append(
                exchange.allocator(source.shape, source.dtype)() if address is None else (target, address)
            )
        home = exchange.stream()
        self._timeline.order(home, self.stream)
        for source, (_, address) in zip(sources, places, strict=True):
            driver.copy(address, source.address, source.size, self.stream)
        self._timeline.order(self.stream, home)
        for target, (array, _) in zip(targets, places, strict=True):
            if target is not None and target is not array:
                target[...] = array
        return tuple(
            array if target is None else target for target, (array, _) in zip(targets, places, strict=True)
        )
