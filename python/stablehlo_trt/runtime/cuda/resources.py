"""What all routes of one instance share on its GPU."""

from __future__ import annotations

import weakref
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from stablehlo_trt.runtime.cuda import driver
from stablehlo_trt.runtime.cuda.engine import LoadedEngine
from stablehlo_trt.runtime.cuda.memory import Pool
from stablehlo_trt.runtime.cuda.timeline import Timeline
from stablehlo_trt.runtime.instance import Instance

Run = Callable[[Sequence[Any], Sequence[Any] | None], tuple[Any, ...]]
"""A route that runs on the current stream of the arguments' library."""


class Resources:
    def __init__(self, instance: Instance) -> None:
        self.bundle, self.device, self.segments = instance.bundle, instance.device, instance.segments
        self.instance = instance
        self.whole = instance.hosted() if instance.segments else None
        """The XLA executable of a mixed program. Without it, the schedule runs step by step."""
        self.loaded: Mapping[str, LoadedEngine] = instance.loaded
        self.gpu = driver.gpu_of(instance.device)
        self.timeline = Timeline(self.gpu)
        self.scratch, self.pinned = Pool(self.gpu), Pool(self.gpu, pinned=True)
        in_use = (list(self.loaded.values()), self.scratch, self.pinned)
        weakref.finalize(self, self.timeline.close, in_use).atexit = False
