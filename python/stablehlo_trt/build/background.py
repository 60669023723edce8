"""Runs XLA's compiles while the workers build engines."""

from __future__ import annotations

import threading
from collections.abc import Callable
from concurrent.futures import Future
from queue import SimpleQueue
from typing import Any, TypeVar

from stablehlo_trt.build.crew import MOST_WORKERS

T = TypeVar("T")


class Background:
    """Tasks start in their order. The threads are daemons, since XLA cannot be interrupted."""

    def __init__(self) -> None:
        self._tasks: SimpleQueue[tuple[Future[Any], Callable[[], Any]] | None] = SimpleQueue()
        self._futures: list[Future[Any]] = []
        for _ in range(MOST_WORKERS):
            threading.Thread(target=self._serve, daemon=True).start()

    def start(self, task: Callable[[], T]) -> Future[T]:
        future = Future[T]()
        self._futures.append(future)
        self._tasks.put((future, task))
        return future

    def _serve(self) -> None:
        for future, task in iter(self._tasks.get, None):
            if future.set_running_or_notify_cancel():
                try:
                    future.set_result(task())
                except BaseException as error:
                    future.set_exception(error)

    def __enter__(self) -> Background:
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        running = [future for future in self._futures if not future.cancel()]
        for _worker in range(MOST_WORKERS):
            self._tasks.put(None)
        # A process that exits while XLA compiles may crash. After Ctrl-C it ends by the signal instead.
        if kind is not KeyboardInterrupt:
            for future in running:
                future.exception()
