"""Loads the Python files that register a user's passes."""

from __future__ import annotations

import runpy
from collections.abc import Iterable
from pathlib import Path

from stablehlo_trt.errors import CompileError


def load_passes(paths: Iterable[Path]) -> None:
    """Runs each file. An exception in one keeps its traceback, since it is the user's own code."""
    for path in paths:
        if not path.is_file():
            raise CompileError(f"cannot load passes from '{path}': no such file")
        runpy.run_path(str(path), run_name=path.stem)
