"""Idle workers, kept for a while so that the next compile need not wait for one to start."""

from __future__ import annotations

import atexit
import contextlib
import os
import threading
from collections.abc import Iterator

from stablehlo_trt.build.worker import Worker

IDLE_SECONDS = 60.0

_lock = threading.Lock()
_idle: dict[Worker, threading.Timer] = {}


def ordinal_of(device: str) -> int:
    return int(device.partition(":")[2] or 0)


def take(ordinal: int) -> Worker | None:
    with _lock:
        for worker in [each for each in reversed(_idle) if each.ordinal == ordinal]:
            _idle.pop(worker).cancel()
            if worker.is_alive:
                return worker
            worker.close()
    return None


def give(worker: Worker) -> None:
    expiry = threading.Timer(IDLE_SECONDS, _dismiss, [worker])
    expiry.daemon = True
    with _lock:
        _idle[worker] = expiry
        expiry.start()


def start_one(device: str) -> None:
    """Has a worker get ready while the passes run."""
    ordinal = ordinal_of(device)
    give(take(ordinal) or Worker(ordinal))


@contextlib.contextmanager
def dismissed_on_interrupt() -> Iterator[None]:
    try:
        yield
    except KeyboardInterrupt:
        dismiss_all()
        raise


@atexit.register
def dismiss_all() -> None:
    for worker in list(_idle):
        _dismiss(worker)


def _dismiss(worker: Worker) -> None:
    with _lock:
        if expiry := _idle.pop(worker, None):
            expiry.cancel()
            worker.close()


def _start_afresh() -> None:
    """The workers that a forked process sees are its parent's."""
    global _lock
    _lock = threading.Lock()
    while _idle:
        _idle.popitem()[0].disown()


os.register_at_fork(after_in_child=_start_afresh)
