"""A display of the builder's phases on standard error, for builds that take long."""

from __future__ import annotations

import sys
import threading
from types import TracebackType

from rich.console import Console
from rich.progress import Progress, SpinnerColumn, TaskID, TextColumn, TimeElapsedColumn

from stablehlo_trt.translate.tensorrt_api import trt

_QUIET_SECONDS = 2


class BuildProgress(trt.IProgressMonitor):  # type: ignore[misc]
    """Shows nothing until the build has taken a while, and leaves nothing behind."""

    def __init__(self, title: str, console: Console | None = None, delay: float = _QUIET_SECONDS) -> None:
        super().__init__()
        is_shown = console.is_terminal if console else sys.stderr is not None and sys.stderr.isatty()
        console = console or Console(stderr=True)
        self._display = Progress(
            SpinnerColumn(),
            TextColumn("{task.description}", markup=False),
            *Progress.get_default_columns()[1:3],
            TimeElapsedColumn(),
            console=console,
            transient=True,
            disable=not is_shown,
        )
        self._display.add_task(title, total=None)
        self._phases: dict[str, TaskID] = {}
        self._timer = threading.Timer(delay, self._display.start)

    def __enter__(self) -> BuildProgress:
        if not self._display.disable:
            self._timer.start()
        return self

    def __exit__(self, kind: type | None, error: BaseException | None, trace: TracebackType | None) -> None:
        self._timer.cancel()
        if self._timer.is_alive():
            self._timer.join()
        if self._display.live.is_started:
            self._display.stop()

    def phase_start(self, phase_name: str, parent_phase: str | None, num_steps: int | None) -> None:
        self._phases[phase_name] = self._display.add_task(f"  {phase_name}", total=num_steps)

    def step_complete(self, phase_name: str, step: int) -> bool:
        if phase_name in self._phases:
            self._display.update(self._phases[phase_name], completed=step + 1)
        return True

    def phase_finish(self, phase_name: str) -> None:
        if phase_name in self._phases:
            self._display.remove_task(self._phases.pop(phase_name))
