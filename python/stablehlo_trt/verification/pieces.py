"""Cuts a run of ops, or a region, out of a program, as a program of its own."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from jaxlib.mlir import ir
from jaxlib.mlir.dialects import func

from stablehlo_trt.context import operations
from stablehlo_trt.passes.upstream import run_upstream
from stablehlo_trt.program import Program
from stablehlo_trt.shapes.refinement import extract


@dataclass(frozen=True)
class Piece:
    program: Program
    inputs: Sequence[int]
    """The number that each argument has in the `Outline`."""
    outputs: Sequence[int]


class Outline:
    """The ops at the top of a program. Values are numbered as they arise, and cut `n` is before op `n`."""

    def __init__(self, program: Program) -> None:
        self._program = program
        *self.ops, terminator = (op.operation for op in program.entry.entry_block.operations)
        self.numbers = numbers = {value: number for number, value in enumerate(_values_of(program.entry))}
        self.results = [numbers[value] for value in terminator.operands]
        # Constants never cross a cut: each side has its own, so that weights stay weights.
        self._uses = [
            {
                numbers[value]
                for inner in operations(op)
                for value in inner.operands
                if value in numbers and not (isinstance(value, ir.OpResult) and _is_constant(value.owner))
            }
            for op in self.ops
        ]

    def cuts(self) -> dict[int, int]:
        """The places where the program can be cut, with the number of computed values that cross each."""
        last_use = {
            number: index for index, used in enumerate([*self._uses, self.results]) for number in used
        }
        cuts, alive = {}, list[ir.Value]()
        for index, op in enumerate(self.ops[:-1]):
            alive = [value for value in (*alive, *op.results) if last_use.get(self.numbers[value], 0) > index]
            if not _is_constant(op) and all(isinstance(value.type, ir.RankedTensorType) for value in alive):
                cuts[index + 1] = len(alive)
        return cuts

    def piece(self, start: int, stop: int, outputs: Sequence[int] | None = None) -> Piece:
        """The ops between two cuts, by default giving what later ops need. From 0, all arguments stay."""
        defined = {self.numbers[value] for op in self.ops[start:stop] for value in op.results}
        if outputs is None:
            outputs = sorted(defined & set(self.results).union(*self._uses[stop:]))
        inputs = sorted(set[int]().union(*self._uses[start:stop]) - defined)
        if start == 0:
            inputs = list(range(len(self._program.entry.arguments)))

        program = extract(self._program, "main")
        values, ops = _values_of(program.entry), list(program.entry.entry_block.operations)[:-1]
        unwanted = [op for index, op in enumerate(ops) if not start <= index < stop or _is_constant(op)]
        _rebuild(
            program, [values[number] for number in inputs], [values[number] for number in outputs], unwanted
        )
        return Piece(program, inputs, outputs)

    def region(self, index: int, region: int) -> Piece:
        """A region of an op. It takes the piece's inputs, followed by the region's own arguments."""
        piece = self.piece(index, index + 1)
        main = piece.program.entry
        *constants, op, _ = main.entry_block.operations
        block = op.regions[region].blocks[0]
        *body, terminator = block.operations
        for inner in body:
            inner.move_before(op)
        _rebuild(
            piece.program, [*main.arguments, *block.arguments], list(terminator.operands), [*constants, op]
        )
        return Piece(piece.program, piece.inputs, ())


def _values_of(function: func.FuncOp) -> list[ir.Value]:
    return [*function.arguments, *(value for op in function.entry_block.operations for value in op.results)]


def _is_constant(op: ir.Operation | ir.OpView) -> bool:
    return bool(op.operation.name == "stablehlo.constant")


def _rebuild(
    program: Program, inputs: Sequence[ir.Value], outputs: Sequence[ir.Value], unwanted: Sequence[ir.OpView]
) -> None:
    """Gives @main new arguments and results, and erases the `unwanted` ops that nothing then uses."""
    main = program.entry
    block, count = main.entry_block, len(main.arguments)
    with program.module.context, main.location:
        list(block.operations)[-1].erase()
        with ir.InsertionPoint(block):
            returned = func.ReturnOp(list(outputs))
        for value in inputs:
            value.replace_all_uses_with(block.add_argument(value.type, ir.Location.unknown()))
        for op in reversed(unwanted):
            if not any(True for value in op.results for _ in value.uses):
                op.erase()
        for _ in range(count):
            block.erase_argument(0)
        types = ([value.type for value in values] for values in (block.arguments, returned.operands))
        main.attributes["function_type"] = ir.TypeAttr.get(ir.FunctionType.get(*types))
    run_upstream(program.module, "symbol-dce")
