"""Times calls against each other, on a GPU that other processes may be using."""

from __future__ import annotations

import contextlib
import os
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any

import filelock
import jax

_BURST_SECONDS, _LONGEST_BURST = 1e-3, 16
_FEWEST_ROUNDS, _SECONDS = 5, 2.0
# A time counts as settled when three bursts are this close to it.
_CLOSE = 1.03
# A call that is this many times slower than another, and longer than any wait for the GPU, is left at that.
_HOPELESS, _HOPELESS_SECONDS = 4, 0.05
_LOCK_SECONDS = 30


def least_milliseconds(calls: Mapping[str, Callable[[], Any]], device: str) -> dict[str, float]:
    """The time of each call in a run of calls. They take turns, and the least burst of each counts."""
    samples: dict[str, list[float]] = {label: [] for label in calls}
    with _alone(device):
        # The first call loads kernels and records graphs.
        first = {label: min(_burst(call, 1), _burst(call, 1)) for label, call in calls.items()}
        end = time.perf_counter() + _SECONDS
        while True:
            least = {label: min(samples[label], default=first[label]) for label in calls}
            hopeless = max(_HOPELESS * min(least.values()), _HOPELESS_SECONDS)
            rivals = [label for label in calls if least[label] < hopeless]
            if time.perf_counter() > end or all(_is_settled(samples[label]) for label in rivals):
                return {label: 1e3 * seconds for label, seconds in least.items()}
            for label in rivals:
                count = max(2, min(_LONGEST_BURST, int(_BURST_SECONDS / least[label])))
                samples[label].append(_burst(calls[label], count))


def _burst(call: Callable[[], Any], count: int) -> float:
    start = time.perf_counter()
    for _ in range(count):
        results = call()
    jax.block_until_ready(results)
    return (time.perf_counter() - start) / count


def _is_settled(samples: list[float]) -> bool:
    return len(samples) >= _FEWEST_ROUNDS and sorted(samples)[2] <= _CLOSE * min(samples)


@contextlib.contextmanager
def _alone(device: str) -> Iterator[None]:
    """Keeps this user's other compiles from timing on the same GPU meanwhile, unless one takes too long."""
    name = f"stablehlo-trt-{os.getuid()}-{device.replace(':', '')}.lock"
    with contextlib.ExitStack() as stack:
        with contextlib.suppress(OSError):
            stack.enter_context(filelock.FileLock(Path(tempfile.gettempdir()) / name, timeout=_LOCK_SECONDS))
        yield
