"""MLIR contexts on jaxlib, and walks over their operations."""

from __future__ import annotations

import functools
import io
from collections.abc import Sequence

from jaxlib.mlir import ir, passmanager
from jaxlib.mlir._mlir_libs import _jax_mlir_ext

# Not their extension modules: importing one of those first leaves its dialect module half empty, for JAX too.
from jaxlib.mlir.dialects import chlo, mhlo, sdy, stablehlo

from stablehlo_trt.booleans import with_packed_booleans

# Later versions store properties, which a reader without the dialect cannot load.
_BYTECODE_VERSION = 4

BILINEAR_SAMPLE = "stablehlo_trt.bilinear_sample"
"""The composite that stays whole, since TensorRT has a layer for it."""
CALLING_OPS = {
    "func.call": "callee",
    "stablehlo.composite": "decomposition",
    "stablehlo.custom_call": "called_computations",
}
"""Each with the attribute that names functions."""


@functools.cache
def _upstream_dialects() -> ir.DialectRegistry:
    registry = ir.DialectRegistry()
    _jax_mlir_ext.register_dialects(registry)
    stablehlo.register_stablehlo_passes()
    return registry


def new_context() -> ir.Context:
    """A context that reads StableHLO and holds `trt` ops unregistered.

    Parse one program into it, once: MLIR renames a resource whose name the context has seen before.
    """
    context = ir.Context()
    context.enable_multithreading(False)
    context.append_dialect_registry(_upstream_dialects())
    context.allow_unregistered_dialects = True
    stablehlo.register_dialect(context)
    chlo.register_dialect(context)
    sdy.register_dialect(context)
    mhlo.register_mhlo_dialect(context)
    # jaxlib has no call that loads the vhlo and quant dialects, but this pass depends on both.
    empty = ir.Module.create(ir.Location.unknown(context))
    passmanager.PassManager.parse("builtin.module(vhlo-legalize-to-stablehlo)", context).run(empty.operation)
    return context


def bytecode_of(operation: ir.Operation | ir.OpView) -> bytes:
    """Bytecode that both jaxlib and the C++ core read."""
    buffer = io.BytesIO()
    operation.operation.write_bytecode(buffer, _BYTECODE_VERSION)
    return buffer.getvalue()


def generic_text(module: ir.Module) -> str:
    """The form in which a module enters the C++ core."""
    text: str = module.operation.get_asm(
        print_generic_op_form=True, enable_debug_info=True, assume_verified=True
    )
    return with_packed_booleans(text)


def operations(root: ir.Module | ir.Operation | ir.OpView, *names: str) -> list[ir.Operation]:
    """The ops under `root` and itself, in order and each after its regions; only `names`, if given."""
    found = []

    def visit(operation: ir.Operation) -> ir.WalkResult:
        if not names or operation.name in names:
            found.append(operation)
        return ir.WalkResult.ADVANCE

    root.operation.walk(visit)
    return found


def producer(value: ir.Value, *names: str) -> ir.Operation | None:
    """The op that gives a value, if it is one of `names`."""
    return value.owner.operation if isinstance(value, ir.OpResult) and value.owner.name in names else None


def callees_of(op: ir.Operation) -> list[str]:
    """The functions that one of `CALLING_OPS` names."""
    name = CALLING_OPS[op.name]
    found = op.attributes[name] if name in op.attributes else None  # noqa: SIM401 (it has no `get`)
    symbols = found if isinstance(found, ir.ArrayAttr) else [found]
    return [symbol.value for symbol in symbols if isinstance(symbol, ir.FlatSymbolRefAttr)]


def module_of_only(function: ir.OpView, *others: ir.OpView) -> ir.Module:
    """A new module with copies of functions, and with the attributes of the module that they are in."""
    module = ir.Module.create(function.location)
    for name, attribute in entries(function.operation.parent.attributes).items():
        module.operation.attributes[name] = attribute
    for each in (function, *others):
        each.operation.clone(ir.InsertionPoint(module.body))
    return module


def replace(operation: ir.Operation, values: Sequence[ir.Value]) -> None:
    """Erases an op, giving its users `values` for its results."""
    for result, value in zip(operation.results, values, strict=True):
        result.replace_all_uses_with(value)
    operation.erase()


def inline_block(operation: ir.Operation, block: ir.Block) -> None:
    """Replaces an op with the body of one of its blocks, whose arguments are its operands."""
    for argument, operand in zip(block.arguments, operation.operands, strict=False):
        argument.replace_all_uses_with(operand)
    *body, terminator = block.operations
    for inner in body:
        inner.move_before(operation)
    replace(operation, list(terminator.operands))


def holds_trt_ops(root: ir.Module | ir.Operation | ir.OpView) -> bool:
    return any(op.name.startswith("trt.") for op in operations(root))


def entries(dictionary: ir.DictAttr | ir.OpAttributeMap) -> dict[str, ir.Attribute]:
    named = (dictionary[index] for index in range(len(dictionary)))
    return {each.name: each.attr for each in named}
