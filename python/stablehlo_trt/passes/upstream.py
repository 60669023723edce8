"""The passes of MLIR and StableHLO that jaxlib ships."""

from __future__ import annotations

from jaxlib.mlir import ir, passmanager

from stablehlo_trt.diagnostics import diagnosed
from stablehlo_trt.errors import CompileError


def upstream_pass(step: str, context: ir.Context) -> passmanager.PassManager | None:
    """A manager that runs one pass on a module or on each function, as it needs. None if it is unknown."""
    for anchored in (step, f"func.func({step})"):
        try:
            return passmanager.PassManager.parse(f"builtin.module({anchored})", context)
        except ValueError as error:
            problem = str(error)
        if "does not refer to a registered pass" in problem:
            return None
    raise CompileError(f"cannot use the pass '{step}': {problem.strip()}")


def run_upstream(module: ir.Module, *steps: str) -> None:
    for step in steps:
        manager = upstream_pass(step, module.context)
        if manager is None:
            raise CompileError(f"this jaxlib has no pass '{step}'")
        with diagnosed():
            manager.run(module.operation)
