"""Writes a failing case as files that `stablehlo-trt verify` reads."""

from __future__ import annotations

import shlex
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from stablehlo_trt.activation_ranges import Ranges
from stablehlo_trt.bundle.profiles import POINTS, Profile
from stablehlo_trt.bundle.signature import Array
from stablehlo_trt.errors import Error
from stablehlo_trt.frontend.weights import text_with_weights
from stablehlo_trt.options import Options
from stablehlo_trt.program import Program


def write_case(
    folder: Path | None,
    program: Program,
    inputs: Sequence[Array],
    profiles: Sequence[Profile],
    options: Options,
    device: str,
    tolerance: float | None = None,
) -> Path:
    """Without a folder, makes a temporary one that stays."""
    words = ["stablehlo-trt", "verify", "program.mlir", "--input=inputs.npz", f"--device={device}"]
    words += [
        *[f"--tolerance={tolerance}"] * (tolerance is not None),
        *_option_flags(options),
        *_shape_flags(profiles),
    ]
    command = shlex.join(words).replace("\n", " ")
    try:
        folder = folder or Path(tempfile.mkdtemp(prefix="stablehlo-trt-reproducer-"))
        folder.mkdir(parents=True, exist_ok=True)
        text = f"// {command}\n{text_with_weights(program, locations=True)}"
        (folder / "program.mlir").write_text(text, encoding="utf-8")
        np.savez(folder / "inputs.npz", *inputs)
    except OSError as error:
        raise Error(f"cannot write the reproducer to '{folder}': {error.strerror}") from None
    if options.ranges is not None:
        Ranges(options.ranges).save(folder / "ranges.json")
    return folder


def _option_flags(options: Options) -> Iterator[str]:
    defaults = vars(Options())
    for name, value in vars(options).items():
        flag = "--" + name.replace("_", "-")
        if value is None or value == defaults[name]:
            continue
        if name == "ranges":
            yield f"{flag}=ranges.json"
        elif isinstance(value, tuple):
            yield from (f"{flag if name == 'passes' else flag.removesuffix('s')}={item}" for item in value)
        elif value is False:
            yield f"--no-{flag[2:]}"
        else:
            yield flag if value is True else f"{flag}={value}"


def _shape_flags(profiles: Sequence[Profile]) -> Iterator[str]:
    for profile in profiles:
        for point in POINTS:
            shapes = [(index, getattr(each, point)) for index, each in enumerate(profile) if each]
            yield f"--{point}-shapes=" + ",".join(f"{i}:{'x'.join(map(str, shape))}" for i, shape in shapes)
