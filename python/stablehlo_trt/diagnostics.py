"""Messages from jaxlib's MLIR and from the C++ core, in one form."""

from __future__ import annotations

import contextlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING

from jaxlib.mlir import ir

from stablehlo_trt.errors import CompileError
from stablehlo_trt.locations import source_line

if TYPE_CHECKING:
    from stablehlo_trt import _core

_LONGEST_MESSAGE = 2000


@dataclass(frozen=True)
class Diagnostic:
    severity: str
    location: str
    message: str

    def __str__(self) -> str:
        # A note that shows an op may quote megabytes of constants.
        cut = "..." if len(self.message) > _LONGEST_MESSAGE else ""
        place = f"{self.location}: " if self.location else ""
        return f"{place}{self.severity}: {self.message[:_LONGEST_MESSAGE]}{cut}"


class DiagnosedError(CompileError):
    """A failure that comes with messages at source locations."""

    def __init__(self, diagnostics: Iterable[Diagnostic]) -> None:
        self.diagnostics = tuple(diagnostics)
        super().__init__(self.diagnostics)

    def __str__(self) -> str:
        return "\n".join(map(str, self.diagnostics))


def error_at(operation: ir.Operation | ir.OpView, message: str) -> DiagnosedError:
    return DiagnosedError([Diagnostic("error", source_line(operation.location), message)])


def from_core(diagnostics: Iterable[_core.Diagnostic]) -> list[Diagnostic]:
    return [Diagnostic(each.severity, each.location, each.message) for each in diagnostics]


def _from_jaxlib(diagnostics: Iterable[ir.DiagnosticInfo]) -> Iterator[Diagnostic]:
    for each in diagnostics:
        # A diagnostic's location comes as the base class, which shows none of its parts.
        location = ir.Location.from_attr(each.location.attr, each.location.context)
        yield Diagnostic(each.severity.name.lower(), source_line(location), each.message)
        yield from _from_jaxlib(each.notes)


@contextlib.contextmanager
def diagnosed() -> Iterator[None]:
    """Turns the failures of jaxlib's parser, verifier and passes into ours."""
    try:
        yield
    except ir.MLIRError as error:
        found = list(_from_jaxlib(error.error_diagnostics))
        raise DiagnosedError(found or [Diagnostic("error", "", str(error))]) from None
