"""`stablehlo-trt export`."""

import dataclasses
import enum
from pathlib import Path
from typing import Annotated

import typer

from stablehlo_trt.cli.flags import Cache, CompilerFlags, Device, Runnable, with_compiler_flags


class Format(enum.StrEnum):
    PLAN = "plan"
    TRITON = "triton"


@with_compiler_flags
def command(
    model: Runnable,
    flags: CompilerFlags,
    output: Annotated[
        Path, typer.Option("--output", "-o", help="The plan file, or the repository's folder.")
    ],
    format: Annotated[
        Format, typer.Option(help="A plan with its bindings, or a Triton repository.")
    ] = Format.PLAN,
    name: Annotated[str, typer.Option(help="The model's name in a Triton repository.")] = "model",
    device: Device = "auto",
    cache: Cache = True,
) -> None:
    """Write a program that is one engine for plain TensorRT, or for Triton Inference Server."""
    if model.suffix.lower() != ".strt":
        flags = dataclasses.replace(flags, placement=flags.placement or "tensorrt")
    executable = flags.executable(model, device, cache)

    # These load TensorRT, whose edition the flags choose.
    from stablehlo_trt import deploy
    from stablehlo_trt.translate.tensorrt_api import IS_RTX, VERSION

    if format is Format.PLAN:
        deploy.export_plan(executable, output)
        print(f"Wrote {output} and {output}.json. The plan loads in {VERSION} only, and was not run.")
        return
    deploy.export_triton(executable, output, name=name)
    print(f"Wrote {output / name}. The plan loads in {VERSION} only, and was not run on Triton.")
    if IS_RTX:
        print(
            "Triton's stock backend has plain TensorRT: export with that version of it, and --tensorrt full."
        )
