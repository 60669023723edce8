"""The report as plain text."""

from __future__ import annotations

import collections
from collections.abc import Sequence

from stablehlo_trt.bundle.placement import Fallback, Placement

_COMMONEST_OPS = 3


def summary(report: Placement) -> str:
    engines = sum(segment.runs_on == "tensorrt" for segment in report.segments)
    share = report.tensorrt_share
    # Rounding must not hide a fallback.
    percent = ">99.9%" if report.fallbacks and share > 0.999 else f"{share:.1%}"
    return (
        f"{_counted(engines, 'engine')}, {_counted(len(report.segments) - engines, 'XLA segment')}; "
        f"{percent} of FLOPs in TensorRT; {scaled(report.crossing_bytes, 'B')} cross between segments"
        + " (dynamic dimensions count as 1)"
        * report.dynamic
    )


def render_table(report: Placement) -> str:
    rows = [["segment", "runs on", "ops", "FLOPs", "crossing in", "commonest ops"]]
    for segment in report.segments:
        commonest = list(segment.op_counts.items())[:_COMMONEST_OPS]
        rows.append(
            [
                segment.name,
                "XLA" if segment.runs_on == "xla" else "TensorRT",
                str(sum(segment.op_counts.values())),
                scaled(segment.flops, ""),
                scaled(segment.crossing_bytes, "B"),
                ", ".join(f"{count} {name.removeprefix('stablehlo.')}" for name, count in commonest),
            ]
        )
    lines = [
        summary(report),
        *[f"For {report.target}"] * bool(report.target),
        "",
        *aligned(rows, right={2, 3, 4}),
    ]
    groups: dict[tuple[str, str, str], list[Fallback]] = collections.defaultdict(list)
    for fallback in report.fallbacks:
        groups[fallback.op, fallback.reason, fallback.hint].append(fallback)
    if groups:
        lines += ["", "Left to XLA:"]
    for (op, reason, hint), members in groups.items():
        lines.append(f"  {op}: {reason}")
        for location, count in collections.Counter(member.location for member in members).items():
            lines.append(f"    at {location}" + f" ({count} ops)" * (count > 1))
        lines.append(f"    hint: {hint}")
    return "\n".join(map(printable, lines))


def aligned(rows: Sequence[Sequence[str]], right: set[int]) -> list[str]:
    """Rows as lines with their columns lined up, those in `right` to the right."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return [
        "  ".join(
            cell.rjust(width) if index in right else cell.ljust(width)
            for index, (cell, width) in enumerate(zip(row, widths, strict=True))
        ).rstrip()
        for row in rows
    ]


def scaled(amount: float, unit: str) -> str:
    """With a decimal prefix: "1.2 MB"."""
    for prefix in ("", "k", "M", "G", "T", "P"):
        if amount < 999.95 or prefix == "P":
            break
        amount /= 1000
    return f"{amount:.{1 if prefix else 0}f} {prefix}{unit}".rstrip()


def printable(line: str) -> str:
    """Escapes control characters, so that a name from the program cannot drive a terminal."""
    return "".join(character if character.isprintable() else repr(character)[1:-1] for character in line)


def _counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'s' * (count != 1)}"
