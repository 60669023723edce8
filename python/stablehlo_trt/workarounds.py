"""The names of the workarounds for TensorRT's faults, from the core's table. See docs/workarounds.md."""

from __future__ import annotations

import difflib
from collections.abc import Iterable

from stablehlo_trt import _core
from stablehlo_trt.errors import CompileError
from stablehlo_trt.target import Target

NAMES = tuple(name for name, *_ in _core.workarounds())


def check_names(names: Iterable[str]) -> None:
    for name in names:
        if name not in NAMES:
            close = difflib.get_close_matches(name, NAMES, n=1)
            hint = f"did you mean '{close[0]}'?" if close else f"they are {', '.join(NAMES)}"
            raise CompileError(f"option 'disabled_workarounds': there is no workaround {name!r}; {hint}")


def needed_by(target: Target) -> frozenset[str]:
    """Those that apply to its version of TensorRT, and are not switched off."""
    applying = _core.workarounds_for(target.edition == "rtx", target.release)
    return frozenset(applying) - frozenset(target.disabled_workarounds)
