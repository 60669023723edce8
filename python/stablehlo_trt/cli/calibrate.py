"""`stablehlo-trt calibrate`."""

from pathlib import Path
from typing import Annotated

import typer

import stablehlo_trt as strt
from stablehlo_trt.cli.flags import CompilerFlags, Model, with_compiler_flags
from stablehlo_trt.errors import CompileError


@with_compiler_flags
def command(
    model: Model,
    flags: CompilerFlags,
    output: Annotated[Path, typer.Option("--output", "-o", help="The file to write.")] = Path("ranges.json"),
) -> None:
    """Measure the ranges that int8 and fp8 need on the --calibration files, and save them as JSON."""
    if not flags.calibration:
        raise CompileError("there is no data to calibrate on: give --calibration FILE.npz for each batch")
    if output.exists() and model.exists() and output.samefile(model):
        raise CompileError(f"the output '{output}' is the model itself: name another with --output")
    program, options = flags.read(model)
    ranges = strt.calibrate(program, options.pop("calibration"), **options)
    ranges.save(output)
    print(f"Saved {len(ranges)} {'range' if len(ranges) == 1 else 'ranges'} to {output}")
