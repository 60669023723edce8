"""`stablehlo-trt check`."""

from pathlib import Path
from typing import Annotated

import typer

import stablehlo_trt as strt
from stablehlo_trt.cli.flags import Device, Inputs


def command(
    artifact: Annotated[Path, typer.Argument(help="A .strt file that has its weights.")],
    inputs: Inputs = None,
    output: Annotated[Path | None, typer.Option("--output", "-o", help="By default, the same file.")] = None,
    device: Device = "cuda",
) -> None:
    """Check a .strt file's engines against XLA on this GPU, time its placements, and save it again."""
    from stablehlo_trt.cli.arrays import gather_inputs

    executable = strt.load(artifact, device=device)
    executable.check(*(gather_inputs(executable.signature, inputs, None, 0) if inputs else ()))
    executable.save(output or artifact)
    print(f"{executable.report}\n\nSaved {output or artifact}")
