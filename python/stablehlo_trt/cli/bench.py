"""`stablehlo-trt bench`."""

from __future__ import annotations

import statistics
import time
from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated, Any

import typer

from stablehlo_trt.cli import flags as shared

if TYPE_CHECKING:
    from stablehlo_trt.api.executable import Executable


@shared.with_compiler_flags
def command(
    model: shared.Runnable,
    flags: shared.CompilerFlags,
    inputs: shared.Inputs = None,
    shapes: shared.Shapes = None,
    seed: shared.Seed = 0,
    iterations: Annotated[int, typer.Option(min=1, help="The number of timed calls.")] = 100,
    warmup: Annotated[int, typer.Option(min=0, help="The number of calls before them.")] = 10,
    profile: Annotated[bool, typer.Option("--profile", help="Also time each layer.")] = False,
    device: shared.Device = "auto",
    cache: shared.Cache = True,
) -> None:
    """Time a program: the latency of a call that is waited for, and the rate of calls back to back."""
    from stablehlo_trt.cli.arrays import gather_inputs
    from stablehlo_trt.report.table import summary

    executable = flags.executable(model, device, cache)
    arrays, where = _placed(executable, gather_inputs(executable.signature, inputs or [], shapes, seed))
    layers = executable.profile(*arrays) if profile else []
    _timed(executable, arrays, warmup)
    latencies = sorted(_timed(executable, arrays, 1) for _ in range(iterations))
    rate = 1000 * iterations / _timed(executable, arrays, iterations)
    print(f"{summary(executable.report)}\n{iterations} calls on {where}")
    print(
        f"latency: median {statistics.median(latencies):.3f} ms, min {latencies[0]:.3f} ms, "
        f"p95 {latencies[(95 * iterations - 1) // 100]:.3f} ms\nthroughput: {rate:.1f} calls/s"
    )
    if profile:
        _print_layers(layers)


def _placed(executable: Executable, arrays: Sequence[Any]) -> tuple[Sequence[Any], str]:
    """The arguments on the GPU if JAX can put them there, and what the figures therefore cover."""
    import jax

    if executable.device == "cpu":
        return arrays, "the NumPy reference, which says nothing about a GPU"
    if jax.default_backend() != "gpu":
        return (
            arrays,
            f"{executable.device}, with copies to and from the host (install jax[cuda] to omit them)",
        )
    with jax.enable_x64():
        resident = jax.device_put(list(arrays), jax.devices()[int(executable.device.partition(":")[2])])
    return resident, f"{executable.device}, with arguments on the device"


def _timed(executable: Executable, arrays: Sequence[Any], calls: int) -> float:
    """The milliseconds until that many calls have finished."""
    start = time.perf_counter()
    for _ in range(calls):
        executable(*arrays)
    executable.synchronize()
    return 1000 * (time.perf_counter() - start)


def _print_layers(layers: Sequence[Any]) -> None:
    from stablehlo_trt.report.table import aligned, printable

    total = sum(layer.milliseconds for layer in layers) or 1
    rows = [["ms", "share", "segment", "layer", "source"]]
    for layer in sorted(layers, key=lambda layer: -layer.milliseconds):
        first, *others = layer.locations or [""]
        share = f"{layer.milliseconds / total:.1%}"
        rows.append([f"{layer.milliseconds:.4f}", share, layer.segment, layer.layer[:40], first])
        rows += [["", "", "", "", location] for location in others]
    print("", *map(printable, aligned(rows, right={0, 1})), sep="\n")
