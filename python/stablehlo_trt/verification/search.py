"""Finds the first op that diverges, and the few ops around it that show the fault by themselves.

A probe compiles the ops before a cut and leaves the rest to XLA. It is judged by the program's own results,
so a difference that they do not feel is never blamed, and one that only later ops magnify is.
"""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from jaxlib.mlir import ir

from stablehlo_trt.elements import Array
from stablehlo_trt.errors import CompileError
from stablehlo_trt.locations import describe
from stablehlo_trt.verification.pieces import Outline, Piece
from stablehlo_trt.verification.trials import Case, Judge, Suspect


@dataclass(frozen=True)
class Culprit:
    """An op at the top of a program that `Search` has found wrong."""

    search: Search
    index: int
    within: tuple[str, ...] = ()

    @property
    def op(self) -> ir.Operation:
        return self.search.outline.ops[self.index]


class Search:
    """For a case whose results are wrong under `suspect`."""

    def __init__(self, case: Case, suspect: Suspect, judge: Judge, expected: Sequence[Array]) -> None:
        self.case, self.suspect, self.outline = case, suspect, Outline(case.program)
        self._judge, self._expected = judge, expected

    def culprit(self) -> Culprit:
        index = self._bisect()
        # Ranges of shapes are known only for the program's own arguments.
        inner = None if self.case.profiles else self._look_inside(index)
        return inner or Culprit(self, index)

    def smallest_case(self, index: int) -> Case:
        """A short run of ops around `index` that is still wrong, on the inputs that XLA gives it."""
        end = len(self.outline.ops)
        cuts = [0, *self.outline.cuts(), end]
        starts = [0] if self.case.profiles else [cut for cut in reversed(cuts) if cut <= index]
        stops = [cut for cut in cuts if cut > index]
        tried = {(0, end)}
        for reach in (2**power - 1 for power in range(end.bit_length() + 1)):
            for back, forth in ((reach, 0), (0, reach), (reach, reach)):
                run = starts[: back + 1][-1], stops[: forth + 1][-1]
                if run not in tried and (case := self._if_wrong(self.outline.piece(*run))):
                    return case
                tried.add(run)
        return self.case

    def _bisect(self) -> int:
        cuts, good, bad = self.outline.cuts(), 0, len(self.outline.ops)
        while inside := [cut for cut in cuts if good < cut < bad]:
            # A cut that few values cross lies between layers, where it changes fusion least.
            margin, middle = len(inside) // 3, inside[len(inside) // 2]
            cut = min(inside[margin : len(inside) - margin], key=lambda cut: (cuts[cut], abs(cut - middle)))
            try:
                good, bad = (cut, bad) if self._is_right_up_to(cut) else (good, cut)
            except CompileError:
                del cuts[cut]  # What crosses it cannot be a result or an argument.
        return bad - 1

    def _is_right_up_to(self, cut: int) -> bool:
        head, tail = self.outline.piece(0, cut), self.outline.piece(cut, len(self.outline.ops))
        if not head.outputs:
            return True
        run_head = self.suspect.load(Case(head.program, self.case.inputs, self.case.profiles))

        def run(inputs: Sequence[Array]) -> list[Array]:
            values = dict(enumerate(inputs)) | dict(zip(head.outputs, run_head(inputs), strict=True))
            if tail.outputs:
                rest = self._judge.load(tail.program)([values[number] for number in tail.inputs])
                values.update(zip(tail.outputs, rest, strict=True))
            return [values[number] for number in self.outline.results]

        return self._judge.accepts(run, self.case.inputs, self._expected)

    def _true_values(self, numbers: Sequence[int]) -> list[Array]:
        inputs = self.case.inputs
        if all(number < len(inputs) for number in numbers):
            return [inputs[number] for number in numbers]
        program = self.outline.piece(0, len(self.outline.ops), numbers).program
        return list(self._judge.expected(Case(program, inputs)))

    def _if_wrong(self, piece: Piece) -> Case | None:
        if not piece.outputs:
            return None
        try:
            case = Case(piece.program, self._true_values(piece.inputs), self.case.profiles)
            is_right = self._judge.accepts(self.suspect.load(case), case.inputs, self._judge.expected(case))
        except CompileError:
            return None
        return None if is_right else case

    def _look_inside(self, index: int) -> Culprit | None:
        """Searches the first iteration, or the branch, that is wrong by itself."""
        op = self.outline.ops[index]
        if op.name not in ("stablehlo.while", "stablehlo.case", "stablehlo.if"):
            return None
        try:
            run = None
            for place, case, expected in self._visits(index):
                run = run or self.suspect.load(case)
                if not self._judge.accepts(run, case.inputs, expected):
                    search = Search(case, self.suspect, self._judge, expected)
                    if not search.outline.ops:
                        return None
                    inner = search.culprit()
                    around = f"{place} of {op.name} at {describe(op.location)}"
                    return Culprit(inner.search, inner.index, (around, *inner.within))
        except CompileError:
            return None  # The region does not compile alone, so the op as a whole is the answer.
        return None

    def _visits(self, index: int) -> Iterator[tuple[str, Case, Sequence[Array]]]:
        """Each time that XLA enters the body of a loop or a branch, with what goes in and what comes out."""
        op = self.outline.ops[index]
        operands = self._true_values([self.outline.numbers[value] for value in op.operands])
        if op.name != "stablehlo.while":
            chosen = int(not operands[0]) if op.name == "stablehlo.if" else int(operands[0])
            chosen = chosen if 0 <= chosen < len(op.regions) else len(op.regions) - 1
            branch = self.outline.region(index, chosen)
            case = Case(branch.program, self._true_values(branch.inputs))
            yield f"branch {chosen}", case, self._judge.expected(case)
            return
        condition, body = self.outline.region(index, 0), self.outline.region(index, 1)
        continues, step = self._judge.load(condition.program), self._judge.load(body.program)
        captured = self._true_values(body.inputs)
        for iteration in itertools.count():
            inputs = [*captured, *operands]
            if not np.all(continues(inputs)[0]):
                return
            operands = list(step(inputs))
            yield f"iteration {iteration}", Case(body.program, inputs), operands
