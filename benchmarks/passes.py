"""Times our passes on each model and on ten times the layers, and measures host memory. Needs no GPU."""

import collections
import multiprocessing
import re
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

import jax
import numpy as np

import stablehlo_trt as strt

from . import command
from .models import Model, encoder
from .workers import building_in_process
from .workloads import WORKLOADS

_COUNTED = ("attention", "normalization", "shuffle")


def _time_passes(model: Model) -> list[Any]:
    source = model.lower()
    start = time.process_time()
    program = strt.read(source)
    read = time.process_time()
    lowered = strt.lower(program)
    end = time.process_time()
    counts = collections.Counter(re.findall(r"= trt\.(\w+)", str(lowered)))
    return [
        round(read - start, 3),
        round(end - read, 3),
        counts.total(),
        *(counts[name] for name in _COUNTED),
    ]


def _memory(field: str) -> int:
    line = next(line for line in Path("/proc/self/status").read_text().splitlines() if line.startswith(field))
    return 1024 * int(line.split()[1])


@building_in_process()
def _peak_before_builder(path: Path) -> int:
    """How far a fresh process grows from reading a file to handing its network to TensorRT's builder."""
    from stablehlo_trt.translate.tensorrt_api import trt

    build, peaks = trt.Builder.build_serialized_network, []

    def record_and_build(*arguments: Any) -> Any:
        peaks.append(_memory("VmHWM"))
        return build(*arguments)

    # The libraries' own memory does not depend on the model.
    strt.compile(jax.jit(jax.numpy.tanh).lower(np.float32(1)), device="cpu", cache=False)
    trt.Builder.build_serialized_network = record_and_build
    before = _memory("VmRSS")
    strt.compile(path, device="cpu", cache=False)
    return peaks[0] - before


def _measure_memory(model: Model) -> list[str]:
    spawn = multiprocessing.get_context("spawn")
    with tempfile.TemporaryDirectory() as folder, ProcessPoolExecutor(1, spawn) as pool:
        path = Path(folder, "model.mlirbc")
        module: Any = model.lower().compiler_ir()
        with path.open("wb") as file:
            module.operation.write_bytecode(file)
        peak = pool.submit(_peak_before_builder, path).result()
    weights = sum(weight.nbytes for weight in model.weights.values())
    return [f"{weights / 1e6:.0f}", f"{peak / 1e6:.0f}", f"{peak / weights:.2f}"]


def main() -> int:
    parser = command.parser(__doc__)
    parser.add_argument("--workloads", nargs="+", choices=WORKLOADS, default=list(WORKLOADS), help="to time")
    parser.add_argument(
        "--memory", nargs="*", choices=WORKLOADS, default=["resnet-1", "bert-1x128"], help="to weigh"
    )
    args = parser.parse_args()
    _time_passes(encoder(layers=1, width=64))
    rows = [[WORKLOADS[name].title, *_time_passes(WORKLOADS[name].build())] for name in args.workloads]
    few, many = (
        [f"{n} causal layers of width 128", *_time_passes(encoder(causal=True, layers=n, width=128))]
        for n in (12, 120)
    )
    parts = [
        command.table(["Model", "Reading, CPU s", "Passes, CPU s", "trt ops", *_COUNTED], [*rows, few, many]),
        f"Ten times the layers take {float(many[2]) / float(few[2]):.1f}× the time in the passes.",
        command.table(
            ["Model", "Weights, MB", "Peak before the builder, MB", "Peak / weights"],
            ([WORKLOADS[name].title, *_measure_memory(WORKLOADS[name].build())] for name in args.memory),
        ),
    ]
    return command.publish("passes", "\n\n".join(parts), args)


if __name__ == "__main__":
    sys.exit(main())
