"""`stablehlo-trt run`."""

from pathlib import Path
from typing import Annotated

import typer

from stablehlo_trt.cli.flags import (
    Cache,
    CompilerFlags,
    Device,
    Inputs,
    Runnable,
    Seed,
    Shapes,
    with_compiler_flags,
)


@with_compiler_flags
def command(
    model: Runnable,
    flags: CompilerFlags,
    inputs: Inputs = None,
    shapes: Shapes = None,
    seed: Seed = 0,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="A .npz or .npy file to write.")
    ] = None,
    device: Device = "auto",
    cache: Cache = True,
) -> None:
    """Run a program on given or seeded inputs, and print its results."""
    import numpy as np

    from stablehlo_trt.cli.arrays import gather_inputs, save_outputs
    from stablehlo_trt.report.table import summary

    executable = flags.executable(model, device, cache)
    results = executable(*gather_inputs(executable.signature, inputs or [], shapes, seed))
    if output is not None:
        save_outputs(output, executable.signature, results)
    print(f"Ran on {executable.device}: {summary(executable.report)}")
    for spec, result in zip(executable.signature.outputs, results, strict=True):
        values = np.array2string(result, precision=5, threshold=64, max_line_width=110, suppress_small=False)
        print(f"{spec.name}: {result.dtype}{list(result.shape)}\n{values}")
