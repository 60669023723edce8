"""Shares the jobs of one compile among workers, within bounds on their number and their memory."""

from __future__ import annotations

import os
import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from typing import Any, TypeVar

from stablehlo_trt.build import reserve
from stablehlo_trt.build.worker import Worker, WorkerLost
from stablehlo_trt.runtime.cuda.driver import CudaError

T = TypeVar("T")
Item = TypeVar("Item")

MOST_WORKERS = min(4, len(os.sched_getaffinity(0)))
# Another worker takes a second to start and holds memory, which does not pay off in a short compile.
SECONDS_ALONE = 2.0
# The builder holds several copies of its weights. Jobs run side by side only while theirs fit in this.
SHARED_BYTES = 128 << 20


class Crew:
    def __init__(self, device: str, timeout: float | None, *, shared_bytes: int = 0) -> None:
        """`shared_bytes` raises the bound on the weights of the jobs that run side by side."""
        self._shared_bytes = max(SHARED_BYTES, shared_bytes)
        self._ordinal, self._timeout = reserve.ordinal_of(device), timeout
        self._changed = threading.Condition()
        self._busy: dict[Worker, int] = {}
        """The bytes of each one's weights."""
        self._grows_at = time.monotonic() + SECONDS_ALONE
        self._is_stopped = False

    def map(self, task: Callable[[Item], T], items: Sequence[Item]) -> list[T]:
        """Runs tasks that call `run`, side by side. The first exception, or Ctrl-C, ends them all."""
        threads = ThreadPoolExecutor(MOST_WORKERS)
        with reserve.dismissed_on_interrupt():
            try:
                futures = [threads.submit(task, item) for item in items]
                for future in as_completed(futures):
                    future.result()
            except BaseException:
                self._stop()
                raise
            finally:
                threads.shutdown(cancel_futures=True)
        return [future.result() for future in futures]

    def run(self, function: Callable[..., T], *arguments: Any, size: int = 0) -> T:
        """Calls a function in a worker. `size` is the bytes of the weights among its arguments."""
        worker = self._hire(size)
        try:
            return worker.run(function, arguments, self._timeout)
        except CudaError:
            # A fault spoils the process's CUDA context for good.
            worker.kill()
            raise
        finally:
            with self._changed:
                del self._busy[worker]
                # The allocator keeps much of what a large job has freed.
                if worker.is_alive and size <= SHARED_BYTES:
                    reserve.give(worker)
                else:
                    worker.close()
                self._changed.notify_all()

    def _hire(self, size: int) -> Worker:
        with self._changed:
            while not self._is_stopped:
                has_room = not self._busy or sum(self._busy.values()) + size <= self._shared_bytes
                worker = reserve.take(self._ordinal) if has_room else None
                patience = self._grows_at - time.monotonic()
                if worker or not self._busy or (has_room and patience <= 0):
                    worker = worker or Worker(self._ordinal)
                    self._busy[worker] = size
                    return worker
                self._changed.wait(patience if has_room else None)
        raise WorkerLost("the compile was stopped")

    def _stop(self) -> None:
        with self._changed:
            self._is_stopped = True
            for worker in self._busy:
                worker.kill()
            self._changed.notify_all()
