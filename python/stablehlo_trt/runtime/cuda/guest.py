"""An engine that XLA calls, on XLA's stream and with XLA's memory."""

from __future__ import annotations

import functools
import weakref
from collections.abc import Callable, Sequence

import numpy as np

from stablehlo_trt.bundle.signature import Shape, Values
from stablehlo_trt.errors import CompileError
from stablehlo_trt.runtime.arrays import flat_values
from stablehlo_trt.runtime.cuda import driver
from stablehlo_trt.runtime.cuda.driver import Gpu, api, checked
from stablehlo_trt.runtime.cuda.engine import LoadedEngine, Shaping
from stablehlo_trt.runtime.cuda.memory import ALIGNMENT, Block, Pool
from stablehlo_trt.runtime.cuda.timeline import Timeline
from stablehlo_trt.runtime.guests import CAPTURED, Buffer, Guest

_SCRATCH_ALIGNMENT = 512
# XLA runs all of a device's programs in one order, so its guests can share a lock and a side stream.
_timeline_of = functools.cache(Timeline)


class EngineGuest(Guest):
    """It has a context of its own, which the graphs that XLA records go on using."""

    def __init__(
        self, engine: LoadedEngine, profile: int, shapes: Sequence[Shape], values: Values, compute_stream: int
    ) -> None:
        self._gpu, self._timeline, self._pool = engine.gpu, _timeline_of(engine.gpu), Pool(engine.gpu)
        self._engine = engine = engine.twin()
        self._profile, self._shapes, self._values = profile, shapes, values
        self._unknown = [i for i in engine.host_bindings if i < len(shapes) and i not in values]
        self._spares: dict[int, Block] = {}
        self._shaping: Shaping | None = None
        self.scratch = engine.scratch_size + _SCRATCH_ALIGNMENT
        outputs = [binding.shape for binding in engine.description.outputs]
        if not self._unknown:
            with self._timeline.lock, self._gpu:
                self._shaping = engine.shaping(profile, shapes, values, self._timeline)
                outputs = self._shaping.outputs
                if not engine.waits:
                    self._warm_up(self._shaping)
                    self.target = CAPTURED
        elif any(-1 in shape for shape in outputs):
            raise CompileError(f"the sizes of the results of @{engine.description.name} depend on its data")
        super().__init__([Buffer(*each) for each in zip(outputs, engine.output_dtypes, strict=True)])
        weakref.finalize(self, _outlast, self._gpu, compute_stream, engine, self._spares).atexit = False

    def _warm_up(self, shaping: Shaping) -> None:
        """TensorRT finishes preparing a shape at its first enqueue, which so must precede a capture."""
        pool, stream, sizes = Pool(self._gpu), self._timeline.stream, [*shaping.sizes, self.scratch]
        blocks = list(map(pool.take, sizes))
        for block, size in zip(blocks, sizes, strict=True):
            checked(api.cuMemsetD8Async(block.address, 0, size, stream))
        self._engine.record(shaping, tuple(block.address for block in blocks), stream, self._timeline)
        checked(api.cuStreamSynchronize(stream))

    def __call__(self, stream: int, addresses: tuple[int, ...]) -> None:
        if not self._gpu.is_current():
            with self._gpu:
                return self(stream, addresses)
        # TensorRT wants twice the alignment for its scratch memory that XLA gives.
        addresses = (*addresses[:-1], addresses[-1] + -addresses[-1] % _SCRATCH_ALIGNMENT)
        with self._timeline.lock:
            if checked(api.cuStreamIsCapturing(stream)):
                # Else the capture would fail if Python collects an object that frees memory.
                with driver.relaxed_capture():
                    self._run(self._engine.record, stream, addresses)
            elif graph := self._engine.graphs.ready.get((self._shaping, addresses)):
                checked(api.cuGraphLaunch(graph, stream))
            else:
                self._run(self._engine.launch, stream, addresses)
        return None

    def _run(self, run: Callable[..., None], stream: int, given: tuple[int, ...]) -> None:
        shaping, count = self._shaping or self._shaping_for_data(stream, given), len(self._shapes)
        # An empty buffer has no address, and another library's may lack TensorRT's alignment.
        moved = [index for index, address in enumerate(given) if address % ALIGNMENT or not address]
        self._spares.update({i: self._pool.take(shaping.sizes[i]) for i in moved if i not in self._spares})
        addresses = tuple(self._spares[i].address if i in moved else each for i, each in enumerate(given))
        for index in (index for index in moved if index < count):
            driver.copy(addresses[index], given[index], shaping.sizes[index], stream)
        run(shaping, addresses, stream, self._timeline)
        for index in (index for index in moved if index >= count):
            driver.copy(given[index], addresses[index], shaping.sizes[index], stream)

    def _shaping_for_data(self, stream: int, addresses: tuple[int, ...]) -> Shaping:
        """TensorRT wants some inputs on the host that only this call knows."""
        values = dict(self._values)
        for index in self._unknown:
            dtype = np.dtype(self._engine.description.inputs[index].dtype)
            values[index] = flat_values(driver.download(addresses[index], self._shapes[index], dtype, stream))
        return self._engine.shaping(self._profile, self._shapes, values, self._timeline)


def _outlast(gpu: Gpu, stream: int, *in_use: object) -> None:
    gpu.release(api.cuStreamSynchronize, stream)
