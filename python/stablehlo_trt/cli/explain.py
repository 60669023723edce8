"""`stablehlo-trt explain`."""

import enum
from pathlib import Path
from typing import Annotated

import typer

import stablehlo_trt as strt
from stablehlo_trt.cli.flags import CompilerFlags, Model, with_compiler_flags
from stablehlo_trt.cli.output import write_text


class Format(enum.StrEnum):
    TABLE = "table"
    JSON = "json"
    HTML = "html"


@with_compiler_flags
def command(
    model: Model,
    flags: CompilerFlags,
    format: Annotated[
        Format | None, typer.Option(help="By default, what --output ends in, or table.")
    ] = None,
    output: Annotated[str, typer.Option("--output", "-o", help="A file to write.")] = "-",
) -> None:
    """Say what would run in TensorRT and what on XLA, and why, without building."""
    program, options = flags.read(model)
    report = strt.explain(program, **options)
    chosen = format or Path(output).suffix.lower().removeprefix(".")
    text = report.to_html() if chosen == "html" else report.to_json() if chosen == "json" else str(report)
    write_text(text + "\n", output)
