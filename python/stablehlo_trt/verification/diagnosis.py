"""Decides whose fault a mismatch is, and for a precision fault what to change."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from jaxlib.mlir import ir

from stablehlo_trt.context import operations
from stablehlo_trt.elements import Array
from stablehlo_trt.locations import describe, name_scope, source_line
from stablehlo_trt.options import UNCONVERTED, Options
from stablehlo_trt.runtime.arrays import flat_values
from stablehlo_trt.shapes.refinement import extract, is_dynamic, refine, size_arguments
from stablehlo_trt.verification.findings import Divergence, Kind
from stablehlo_trt.verification.reproducer import write_reproducer
from stablehlo_trt.verification.search import Search
from stablehlo_trt.verification.trials import Case, Judge, Suspect

# Each costs a search, and a program that needs more is better off in a wider precision.
_MOST_PINS = 6


class Diagnosis:
    """For a case whose results on the judge's device are `actual`, and wrong."""

    def __init__(
        self, case: Case, options: Options, judge: Judge, actual: Sequence[Array], expected: Sequence[Array]
    ) -> None:
        self._judge, self._actual, self._expected = judge, actual, expected
        self._case, self._given = case, Suspect.of(case, options, judge.device)
        if is_dynamic(case.program.entry):
            static = _specialized(case)
            # Without profiles the runtime specializes too. With them, the fault may need dynamic shapes.
            if not case.profiles or not judge.accepts(self._given.load(static), case.inputs, expected):
                self._case = static

    def divergence(self, folder: Path | None) -> Divergence:
        kind, suspect, suggestion = self._blame()
        culprit = self._search(suspect).culprit()
        suffices = bool(suggestion)
        if kind == "precision" and not suggestion:
            suggestion, suffices = self._pins(suspect, culprit.op)
        small = culprit.search.smallest_case(culprit.index)
        return Divergence(
            kind=kind,
            op=culprit.op.name,
            location=describe(culprit.op.location),
            within=culprit.within,
            suggestion=suggestion,
            suggestion_suffices=suffices,
            reproducer=write_reproducer(folder, small, suspect, self._judge.tolerance.floats),
        )

    def _is_right(self, suspect: Suspect) -> bool:
        return self._judge.accepts(suspect.load(self._case), self._case.inputs, self._expected)

    def _search(self, suspect: Suspect) -> Search:
        return Search(self._case, suspect, self._judge, self._expected)

    def _blame(self) -> tuple[Kind, Suspect, dict[str, Any]]:
        """The kind of fault, the simplest suspect that shows it, and any option that cures it outright."""
        given, options = self._given, self._given.options
        converts, on_cpu = options.precision not in UNCONVERTED, given.device == "cpu"
        reference = given.but(device="cpu")
        plain = reference.but(precision=None, ranges=None) if converts else reference
        if (on_cpu and not converts) or not self._is_right(plain):
            return "lowering", plain, {}
        if on_cpu or (converts and not self._is_right(reference)):
            return "precision", reference, {}

        # The reference has neither TF32 nor f16 sums.
        cures: list[dict[str, Any]] = [{"f16_accumulation": False}] * options.f16_accumulation
        cures += [{"precision": "highest"}] * (options.precision is None)
        for cure in cures:
            if self._is_right(given.but(**cure)):
                return "precision", given, cure
        if converts and self._judge.accepts(reference.load(self._case), self._case.inputs, self._actual):
            return "precision", given, {}
        return "tensorrt", given, {}

    def _pins(self, suspect: Suspect, op: ir.Operation) -> tuple[dict[str, Any], bool]:
        """Pins the first op to diverge until none does. Gives the options, and whether that came about."""
        pins: dict[str, list[str]] = {}
        for count in range(_MOST_PINS):
            if count:
                op = self._search(suspect).culprit().op
            option, pin = self._pin_for(op)
            if pin in (present := getattr(suspect.options, option)):
                break
            pins[option] = [*present, pin]
            suspect = suspect.but(device=None, **pins)
            if self._is_right(suspect):
                return pins, suspect.device == self._given.device or self._is_right(
                    self._given.but(device=None, **pins)
                )
        return pins, False

    def _pin_for(self, op: ir.Operation) -> tuple[str, str]:
        """Of an op's source line and its scope, the one that fewer ops share."""
        ops = operations(self._case.program.module, op.name)
        shared = Counter(
            text for each in ops for text in (source_line(each.location), name_scope(each.location))
        )
        scope = name_scope(op.location)
        # A scope that is joined from those of several calls is in no location.
        texts = [source_line(op.location), scope if scope in str(op.location) else ""]
        best = min(filter(None, texts), key=shared.__getitem__, default=None)
        return ("f32_locations", best) if best else ("f32_ops", op.name)


def _specialized(case: Case) -> Case:
    values = {index: flat_values(case.inputs[index]) for index in size_arguments(case.program.entry)}
    shapes = [array.shape for array in case.inputs]
    return Case(refine(extract(case.program, "main"), shapes, values), case.inputs)
