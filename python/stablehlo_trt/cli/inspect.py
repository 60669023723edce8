"""`stablehlo-trt inspect`."""

import json
from pathlib import Path
from typing import Annotated

import typer


def command(
    artifact: Annotated[Path, typer.Argument(help="A .strt file.")],
    as_json: Annotated[bool, typer.Option("--json", help="Print the manifest instead.")] = False,
) -> None:
    """Describe a .strt file, and verify its checksums. Loads no engine and needs no GPU."""
    from stablehlo_trt.bundle.container import Reader, opened
    from stablehlo_trt.cli.description import describe_artifact

    with opened(artifact) as file:
        reader = Reader(file)
        reader.verify()
        text = json.dumps(reader.manifest, indent=2) if as_json else describe_artifact(reader)
    print(text)
