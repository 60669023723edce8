"""A bounded cache of CUDA graphs.

TensorRT takes some microseconds of host time for each layer that it enqueues, and a graph takes a few in
all. But a graph holds its addresses and shapes, and costs a millisecond to make.
"""

from __future__ import annotations

import logging
from collections.abc import Callable, Hashable
from typing import Any

from stablehlo_trt.runtime.cuda.driver import Gpu, api, checked

_KEPT_GRAPHS = 64
_KEPT_SIGHTINGS = 64
# Once the first captures are spent, so many misses earn another. Callers who never repeat pay little.
_MISSES_PER_CAPTURE = 32

logger = logging.getLogger(__name__)


class Graphs:
    def __init__(self, gpu: Gpu, *, enabled: bool) -> None:
        self.ready: dict[Hashable, Any] = {}
        self._gpu = gpu
        self._enabled = enabled
        self._seen: dict[Hashable, None] = {}
        self._credit = _KEPT_GRAPHS * _MISSES_PER_CAPTURE

    def deserves(self, key: Hashable) -> bool:
        """Notes a miss, and says whether to capture: only what has been seen before is likely to recur."""
        if not self._enabled:
            return False
        self._credit = min(self._credit + 1, _KEPT_GRAPHS * _MISSES_PER_CAPTURE)
        seen = key in self._seen
        self._seen.pop(key, None)
        self._seen[key] = None
        if len(self._seen) > _KEPT_SIGHTINGS:
            del self._seen[next(iter(self._seen))]
        return seen and self._credit >= _MISSES_PER_CAPTURE

    def capture(self, key: Hashable, stream: int, enqueue: Callable[[], bool]) -> None:
        """Records what `enqueue` puts on a stream, without running it. One failure ends all capturing."""
        self._credit -= _MISSES_PER_CAPTURE
        checked(api.cuStreamBeginCapture(stream, api.CUstreamCaptureMode.CU_STREAM_CAPTURE_MODE_RELAXED))
        try:
            enqueued = enqueue()
        finally:
            status, graph = api.cuStreamEndCapture(stream)
        if not status:
            if enqueued:
                status, self.ready[key] = api.cuGraphInstantiate(graph, 0)
            api.cuGraphDestroy(graph)
        if status or not enqueued:
            logger.info("an engine cannot be captured as a CUDA graph (%s)", status.name)
            self.ready.pop(key, None)
            self._enabled = False
        if len(self.ready) > _KEPT_GRAPHS:
            api.cuGraphExecDestroy(self.ready.pop(next(iter(self.ready))))

    def clear(self) -> None:
        """The driver lets launches in flight finish."""
        while self.ready:
            self._gpu.release(api.cuGraphExecDestroy, self.ready.popitem()[1])
