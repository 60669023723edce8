"""`stablehlo-trt compile`."""

from pathlib import Path
from typing import Annotated

import typer

from stablehlo_trt.cli.flags import Cache, CompilerFlags, Device, Model, with_compiler_flags
from stablehlo_trt.errors import CompileError


@with_compiler_flags
def command(
    model: Model,
    flags: CompilerFlags,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="By default, the model's name with .strt, here.")
    ] = None,
    device: Device = "auto",
    cache: Cache = True,
) -> None:
    """Compile a program, and save it as a .strt file."""
    output = output or Path(model.name.removesuffix(".xz").removesuffix(".gz") or "model").with_suffix(
        ".strt"
    )
    if not output.parent.is_dir():
        raise CompileError(f"cannot write '{output}': the folder '{output.parent}' does not exist")
    if output.exists() and model.exists() and output.samefile(model):
        raise CompileError(f"the output '{output}' is the model itself: name another with --output")
    executable = flags.executable(model, device, cache)
    executable.save(output)
    print(f"{executable.report}\n\nSaved {output}")
