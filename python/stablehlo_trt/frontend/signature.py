"""Reads and changes the arguments of a function."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from jaxlib.mlir import ir
from jaxlib.mlir.dialects import func

from stablehlo_trt.context import entries


def argument_names(function: func.FuncOp) -> list[str]:
    """The names that the exporter recorded, or else "arg0", "arg1" and so on."""
    return [
        argument.location.name_str if isinstance(argument.location, ir.NameLoc) else f"arg{index}"
        for index, argument in enumerate(function.arguments)
    ]


def argument_attributes(function: func.FuncOp) -> list[dict[str, ir.Attribute]]:
    if "arg_attrs" not in function.attributes:
        return [{} for _ in function.arguments]
    return [entries(each) for each in function.attributes["arg_attrs"]]


def set_argument_attributes(function: func.FuncOp, attributes: Sequence[dict[str, ir.Attribute]]) -> None:
    if any(attributes):
        dictionaries = [ir.DictAttr.get(each, function.context) for each in attributes]
        function.attributes["arg_attrs"] = ir.ArrayAttr.get(dictionaries, function.context)
    elif "arg_attrs" in function.attributes:
        del function.attributes["arg_attrs"]


def constant(function: func.FuncOp, value: ir.Attribute, location: ir.Location) -> ir.Value:
    """A new constant at the top of a function."""
    top = ir.InsertionPoint.at_block_begin(function.entry_block)
    return ir.Operation.create(
        "stablehlo.constant", [value.type], attributes={"value": value}, loc=location, ip=top
    ).result


def rebind_arguments(function: func.FuncOp, arguments: Sequence[int | ir.Type]) -> None:
    """Gives a function these arguments: a present one by its index, or a new one by its type.

    The present ones that are left out must have no uses.
    """
    block, context = function.entry_block, function.context
    present = list(block.arguments)
    attributes = argument_attributes(function)
    for argument in arguments:
        if isinstance(argument, int):
            old = present[argument]
            old.replace_all_uses_with(block.add_argument(old.type, old.location))
        else:
            block.add_argument(argument, ir.Location.unknown(context))
    for index in reversed(range(len(present))):
        block.erase_argument(index)
    set_argument_attributes(
        function, [attributes[each] if isinstance(each, int) else {} for each in arguments]
    )
    retype(function, function.type.results)


def retype(function: func.FuncOp, results: Sequence[ir.Type]) -> None:
    """Makes a function's type agree with its block's arguments and these results."""
    inputs = [argument.type for argument in function.arguments]
    function.attributes["function_type"] = ir.TypeAttr.get(
        ir.FunctionType.get(inputs, list(results), function.context), function.context
    )


def name_arguments(function: func.FuncOp, names: Sequence[str]) -> None:
    for argument, name in zip(function.arguments, names, strict=True):
        argument.set_location(ir.Location.name(name, context=function.context))


def inherit_argument_names(entry: func.FuncOp, functions: Mapping[str, func.FuncOp]) -> None:
    """`jax.export` wraps a function with symbolic shapes, and names only the inner one's arguments."""
    for argument in entry.arguments:
        calls = [use for use in argument.uses if isinstance(use.owner, func.CallOp)]
        if len(calls) == 1 and calls[0].owner.callee.value == "_wrapped_jax_export_main":
            inner = functions[calls[0].owner.callee.value].arguments[calls[0].operand_number]
            if not isinstance(argument.location, ir.NameLoc):
                argument.set_location(inner.location)
