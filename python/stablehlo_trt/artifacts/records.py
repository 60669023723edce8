"""The parts of a manifest that `.strt` files and cache entries share."""

from __future__ import annotations

import dataclasses
import functools
import json
from collections.abc import Sequence
from typing import Any

from stablehlo_trt.artifacts.container import Writer
from stablehlo_trt.options import Compilation, Options
from stablehlo_trt.program import Program
from stablehlo_trt.report import Report
from stablehlo_trt.runtime.build import Build
from stablehlo_trt.runtime.built_engine import BuiltEngine
from stablehlo_trt.runtime.ranges import Profile, ShapeRange, ValueRange
from stablehlo_trt.translate import Engine

_RANGES = {"shape": ShapeRange, "value": ValueRange}


class StoredCompilation(Compilation):
    """Lowers its program only on demand: stored engines on a GPU do without."""

    def __init__(
        self,
        prepared: Program,
        partitioned: Program,
        options: Options,
        profiles: Sequence[Profile],
        report: Report,
    ) -> None:
        self.prepared, self.partitioned = prepared, partitioned
        self.options, self.profiles, self.report = options, profiles, report

    @functools.cached_property
    def lowered(self) -> Program:  # type: ignore[override]
        return self.recompiled().lowered

    def recompiled(self) -> Compilation:
        """Starts from the partitioned program, on which the user's passes have run already."""
        from stablehlo_trt.compiler import compile_program

        again = compile_program(self.partitioned, dataclasses.replace(self.options, passes=()), self.profiles)
        return dataclasses.replace(again, prepared=self.prepared, options=self.options)


def profiles_to_json(profiles: Sequence[Profile]) -> list[list[Any]]:
    kinds = {cls: kind for kind, cls in _RANGES.items()}
    return [
        [each and {"kind": kinds[type(each)], **dataclasses.asdict(each)} for each in one] for one in profiles
    ]


def profiles_from_json(profiles: Any) -> list[Profile]:
    return [
        [each and _RANGES[each["kind"]](each["min"], each["opt"], each["max"]) for each in one]
        for one in profiles
    ]


def add_results(writer: Writer, build: Build) -> dict[str, Any]:
    """What building has produced: the report, and each engine with the kernels compiled for it so far."""
    engines = [
        {
            **built.engine.to_json(),
            "plan": writer.add(built.engine.plan),
            "kernels": writer.add(built.kernels),
            "weights": list(map(writer.add, built.weights)),
        }
        for built in build.warmed_engines().values()
    ]
    return {"report": json.loads(build.report.to_json()), "engines": engines}


def report_in(manifest: dict[str, Any], partitioned: Program) -> Report:
    return dataclasses.replace(Report.from_json(json.dumps(manifest["report"])), module=partitioned.module)


def engines_in(manifest: dict[str, Any], sections: list[bytes]) -> dict[str, BuiltEngine]:
    return {
        record["name"]: BuiltEngine(
            Engine.from_json(record, sections[record["plan"]]),
            [sections[number] for number in record["weights"]],
            sections[record["kernels"]],
        )
        for record in manifest["engines"]
    }
