"""What building in workers costs in time and in host memory, beside building in process. Needs no GPU."""

import contextlib
import multiprocessing
import statistics
import sys
import time
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from typing import Any
from unittest import mock

import jax
import jax.numpy as jnp
import numpy as np

import stablehlo_trt as strt

from . import command

# The number of engines, the products in each, and their width.
_PROGRAMS = ((1, 2, 32), (16, 2, 32), (8, 4, 1024), (1, 8, 4096))


@contextlib.contextmanager
def building_in_process() -> Iterator[None]:
    from stablehlo_trt.build import crew, reserve

    def run(_: object, function: Any, *arguments: Any, size: int) -> Any:
        return function(*arguments)

    with (
        mock.patch.object(crew.Crew, "run", run),
        mock.patch.object(crew, "MOST_WORKERS", 1),
        mock.patch.object(reserve, "start_one"),
    ):
        yield


def _lowered(engines: int, products: int, width: int) -> Any:
    random = np.random.default_rng(0)

    def function(x: Any) -> Any:
        for engine in range(engines):
            x = jnp.abs(jnp.fft.fft(x)) if engine else x
            for _ in range(products):
                x = jnp.tanh(x @ random.standard_normal((width, width), np.float32))
        return x

    return jax.jit(function).lower(np.ones((4, width), np.float32))


def _compile_twice(sizes: tuple[int, int, int], in_workers: bool) -> list[float]:
    source, compile, seconds = _lowered(*sizes), strt.compile, []
    with contextlib.nullcontext() if in_workers else building_in_process():
        for _ in range(2):
            start = time.perf_counter()
            compile(source, device="cpu", cache=False, min_segment_size=1)
            seconds.append(time.perf_counter() - start)
    return seconds


def _children_memory() -> int:
    """Counts the libraries that they share once."""
    import psutil

    each = []
    for child in psutil.Process().children(recursive=True):
        with contextlib.suppress(psutil.NoSuchProcess):
            each.append(child.memory_info())
    return int(sum(one.rss - one.shared for one in each) + max((one.shared for one in each), default=0))


def _measure(sizes: tuple[int, int, int], in_workers: bool) -> list[float]:
    """In a fresh process: the seconds of its first and second compile, and its peak in MB, with workers."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        seconds, peak = pool.submit(_compile_twice, sizes, in_workers), 0
        while not seconds.done():
            peak = max(peak, _children_memory())
            time.sleep(0.02)
    return [*seconds.result(), peak / 1e6]


def main() -> int:
    parser = command.parser(__doc__)
    parser.add_argument("--repeats", type=int, default=3, help="the runs to take the median of")
    args = parser.parse_args()
    rows = []
    for engines, products, width in _PROGRAMS:
        runs = [
            [_measure((engines, products, width), way) for way in (False, True)] for _ in range(args.repeats)
        ]
        here, there = ([*map(statistics.median, zip(*way, strict=True))] for way in zip(*runs, strict=True))
        cells = [
            f"{a:.{digits}f} / {b:.{digits}f}" for a, b, digits in zip(here, there, (2, 2, 0), strict=True)
        ]
        rows.append([engines, f"{4 * engines * products * width**2 / 1e6:.0f}", *cells])
    table = command.table(["Engines", "Weights, MB", "First compile, s", "Second, s", "Peak, MB"], rows)
    return command.publish("workers", f"In process / in workers:\n\n{table}", args)


if __name__ == "__main__":
    sys.exit(main())
