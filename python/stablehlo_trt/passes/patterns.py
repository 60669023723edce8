"""Rewrites of one op at a time, as named passes."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

from jaxlib.mlir import ir

from stablehlo_trt.context import operations, replace
from stablehlo_trt.diagnostics import error_at
from stablehlo_trt.errors import CompileError
from stablehlo_trt.passes.registry import PythonPass, check_name, register_pass
from stablehlo_trt.program import Program

Pattern = Callable[[ir.OpView], Any]

_MOST_ROUNDS = 10
_TARGETS = {"stablehlo.custom_call": "call_target_name", "stablehlo.composite": "name"}


def register_pattern(name: str, *, root: str | type[ir.OpView]) -> Callable[[Pattern], PythonPass]:
    """Makes `function(op)` a pass that rewrites each matching op, until none changes.

    `root` is an op class, an op's name, a custom call's target or a composite's name. The function builds
    ops, which go before `op` and take its location, and returns what replaces it: an op, a value or a
    list of values. It returns None, having built nothing, to leave the op alone.
    """
    check_name(name)
    wanted = getattr(root, "OPERATION_NAME", root)
    if not isinstance(wanted, str):
        raise CompileError(f"root of the pattern '{name}': expected an op class or a name, got {root!r}")

    def register(pattern: Pattern) -> PythonPass:
        @functools.wraps(pattern, assigned=("__doc__",))
        def run(program: Program) -> None:
            for _ in range(_MOST_ROUNDS):
                matching = [op for op in operations(program.module) if _matches(op, wanted)]
                if not sum(_rewrite(op, pattern, name) for op in matching):
                    return
            raise CompileError(
                f"the pattern '{name}' still rewrites its own output after {_MOST_ROUNDS} rounds"
            )

        return register_pass(name)(run)

    return register


def _matches(op: ir.Operation, wanted: str) -> bool:
    return bool(
        op.name == wanted or (op.name in _TARGETS and op.attributes[_TARGETS[op.name]].value == wanted)
    )


def _rewrite(op: ir.Operation, pattern: Pattern, name: str) -> bool:
    with ir.InsertionPoint(op), op.location:
        replacement = pattern(op.opview)
    if replacement is None:
        return False
    values = _values_of(replacement)
    expected = [str(result.type) for result in op.results]
    actual = [str(value.type) if isinstance(value, ir.Value) else repr(value) for value in values]
    if actual != expected:
        raise error_at(
            op,
            f"the pattern '{name}' must replace '{op.name}' with ({', '.join(expected)}), "
            f"but gave ({', '.join(actual)})",
        )
    if any(value in list(op.results) for value in values):
        raise error_at(op, f"the pattern '{name}' replaces '{op.name}' with itself; return None to keep it")
    replace(op, values)
    return True


def _values_of(replacement: Any) -> list[Any]:
    if isinstance(replacement, ir.OpView | ir.Operation):
        return list(replacement.results)
    if isinstance(replacement, list | tuple | ir.OpResultList | ir.OpOperandList):
        return [value for item in replacement for value in _values_of(item)]
    return [replacement]
