"""Writes the case that a diagnosis has narrowed down."""

from __future__ import annotations

import dataclasses
from pathlib import Path

from stablehlo_trt.build.reproducer import write_case
from stablehlo_trt.verification.trials import Case, Suspect


def write_reproducer(folder: Path | None, case: Case, suspect: Suspect, tolerance: float) -> Path:
    """Without a folder, makes a temporary one that stays."""
    # `verify` chooses these two for itself.
    options = dataclasses.replace(suspect.options_for(case), placement="fastest", check=None)
    return write_case(folder, case.program, case.inputs, case.profiles, options, suspect.device, tolerance)
