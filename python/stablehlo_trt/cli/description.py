"""Describes a `.strt` file from its manifest."""

from __future__ import annotations

from typing import Any

from rich.filesize import decimal

from stablehlo_trt.bundle.container import Reader, well_formed
from stablehlo_trt.bundle.manifest import placement_in, weight_bytes
from stablehlo_trt.bundle.signature import spell
from stablehlo_trt.report.table import printable, render_table


def describe_artifact(reader: Reader) -> str:
    manifest = reader.manifest
    with well_formed():
        weights = manifest["program"]["weights"]
        stored = f"{len(weights)}, {decimal(sum(map(weight_bytes, weights)))}"
        rows = [
            ("format", f"version {reader.version}, {decimal(reader.size)}, checksums match"),
            ("written by", manifest["producer"]),
            ("built with", f"{manifest['tensorrt']}, on {manifest['gpu'] or 'no GPU'}"),
            (
                "options",
                ", ".join(f"{key}={value}" for key, value in manifest["options"].items()) or "defaults",
            ),
            ("weights", stored if manifest["has_weights"] else "left out, so the engines cannot be rebuilt"),
            *(("input", _tensor(each)) for each in manifest["inputs"]),
            *(("output", _tensor(each)) for each in manifest["outputs"]),
            *(
                (
                    f"profile {number}",
                    f"{spec['name']}: min {each['min']}, opt {each['opt']}, max {each['max']}",
                )
                for number, profile in enumerate(manifest["profiles"])
                for spec, each in zip(manifest["inputs"], profile, strict=True)
                if each
            ),
            *(
                ("engine", f"{each['name']}, {decimal(reader.section_size(each['plan']))}")
                for each in manifest["engines"]
            ),
        ]
        report = render_table(placement_in(manifest))
    return "\n".join([*(printable(f"{label:<12}{text}") for label, text in rows), "", report])


def _tensor(spec: dict[str, Any]) -> str:
    return f"{spec['name']}: {spell(spec['dtype'], spec['shape'])}"
