"""`--verify-diagnostics`: compares diagnostics with a file's `expected-error {{...}}` comments."""

from __future__ import annotations

import re
from collections.abc import Iterable
from dataclasses import dataclass

from stablehlo_trt.diagnostics import Diagnostic

_EXPECTATION = re.compile(
    r"expected-(error|warning|remark|note)(-re)? *(?:@([+-]\d+|above|below|unknown))? *\{\{(.*)\}\}\s*$"
)


@dataclass(frozen=True)
class _Expectation:
    severity: str
    line: int | None
    text: str
    pattern: str
    written_at: int

    def matches(self, diagnostic: Diagnostic) -> bool:
        place = re.search(r":(\d+):\d+$", diagnostic.location)
        return (
            diagnostic.severity == self.severity
            and (int(place[1]) if place else None) == self.line
            and re.search(self.pattern, diagnostic.message) is not None
        )


def mismatches(text: str, name: str, diagnostics: Iterable[Diagnostic]) -> list[str]:
    """A message for each diagnostic that was not expected, and each expected one that did not come.

    A note needs no expectation.
    """
    expectations = _expectations(text.split("\n"))
    met, problems = set(), []
    for diagnostic in diagnostics:
        matching = {expectation for expectation in expectations if expectation.matches(diagnostic)}
        met |= matching
        if not matching and diagnostic.severity != "note":
            problems.append(
                f"{diagnostic.location}: error: unexpected {diagnostic.severity}: {diagnostic.message}"
            )
    return problems + [
        f'{name}:{each.written_at}: error: expected {each.severity} "{each.text}" was not produced'
        for each in expectations
        if each not in met
    ]


def _expectations(lines: list[str]) -> list[_Expectation]:
    found = {number: match for number, line in enumerate(lines, 1) if (match := _EXPECTATION.search(line))}
    expectations = []
    for number, match in found.items():
        severity, is_regex, designator, text = match.groups()
        line: int | None = None
        if designator in ("above", "below"):
            line = number
            while line in found:
                line += 1 if designator == "below" else -1
        elif designator != "unknown":
            line = number + int(designator or 0)
        # In the -re form, the parts within a further {{ }} are regular expressions.
        parts = re.split(r"\{\{(.*?)\}\}", text) if is_regex else [text]
        pattern = "".join(part if index % 2 else re.escape(part) for index, part in enumerate(parts))
        expectations.append(_Expectation(severity, line, text, pattern, number))
    return expectations
