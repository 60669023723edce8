"""A function's arguments and results, as the inputs and outputs of a network, and their ranges."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np
from jaxlib.mlir import ir
from jaxlib.mlir.dialects import func

from stablehlo_trt.bundle.engine import needs_range
from stablehlo_trt.dialects import trt as ops
from stablehlo_trt.dialects.accessors import DYNAMIC, body_of, shape_of
from stablehlo_trt.elements import dtype_of
from stablehlo_trt.errors import CompileError
from stablehlo_trt.frontend.signature import argument_attributes
from stablehlo_trt.translate.engine import Binding, Bounds, Profile
from stablehlo_trt.translate.network import Network, type_of


def add_function(network: Network, function: func.FuncOp) -> tuple[tuple[Binding, ...], tuple[Binding, ...]]:
    """Adds every layer of the function, and gives the bindings of its arguments and of its results."""
    arguments, body, results = body_of(function.body)
    views = [op for op in body if isinstance(op, ops.ReinterpretOp)]
    bound = {op.input: op.result for op in views if op.input in arguments}
    bound |= {op.result: op.input for op in views if op.input not in bound}

    inputs = [_binding(f"input{i}", value, bound.get(value, value)) for i, value in enumerate(arguments)]
    attributes = argument_attributes(function)
    for index, (argument, binding) in enumerate(zip(arguments, inputs, strict=True)):
        value = bound.get(argument, argument)
        tensor = network.definition.add_input(binding.name, type_of(value), shape_of(value))
        network.tensors[value] = tensor
        for axis, number in enumerate(attributes[index].get("trt.dimensions", ())):
            if binding.shape[axis] == DYNAMIC:
                tensor.set_dimension_name(axis, f"size{number}")
        if "trt.shape_input" in attributes[index]:
            network.shape_inputs.add(argument)

    for op in body:
        if not isinstance(op, ops.ReinterpretOp):
            network.add_op(op)

    outputs = [_binding(f"output{i}", value, bound.get(value, value)) for i, value in enumerate(results)]
    for index, (result, binding) in enumerate(zip(results, outputs, strict=True)):
        tensor = network.tensor(bound.get(result, result))
        if tensor.is_network_input or tensor.is_network_output:
            raise CompileError(
                f"result {index} of @{function.sym_name.value} repeats an argument or another result; "
                "run `trt-finalize` first"
            )
        tensor.name = binding.name
        network.definition.mark_output(tensor)

    on_host = (network.definition.get_input(index).is_shape_tensor for index in range(len(inputs)))
    return tuple(replace(b, is_shape_input=h) for b, h in zip(inputs, on_host, strict=True)), tuple(outputs)


def plain_profile(profile: Profile) -> tuple[Bounds | None, ...]:
    return tuple(
        None if r is None else Bounds(*(tuple(np.ravel(end).tolist()) for end in (r.min, r.opt, r.max)))
        for r in profile
    )


def fixed_at_opt(ranges: tuple[Bounds | None, ...]) -> tuple[Bounds | None, ...]:
    return tuple(bounds and Bounds(bounds.opt, bounds.opt, bounds.opt) for bounds in ranges)


def set_ranges(profile: Any, inputs: tuple[Binding, ...], ranges: tuple[Bounds | None, ...]) -> None:
    """Fills an `IOptimizationProfile`."""
    for index, (binding, bounds) in enumerate(zip(inputs, ranges, strict=True)):
        if not needs_range(binding):
            continue
        if bounds is None:
            need = "decides sizes, so it needs a ValueRange"
            need = need if binding.is_shape_input else "has a dynamic shape, so it needs a ShapeRange"
            raise CompileError(f"argument {index} {need}")
        ends = (bounds.min, bounds.opt, bounds.max)
        if binding.is_shape_input:
            profile.set_shape_input(binding.name, *ends)
        else:
            profile.set_shape(binding.name, *(_bound_shape(binding, shape) for shape in ends))


def _binding(name: str, value: ir.Value, bound: ir.Value) -> Binding:
    return Binding(name, dtype_of(value.type.element_type).name, shape_of(value), shape_of(bound))


def _bound_shape(binding: Binding, shape: tuple[int, ...]) -> list[int]:
    sizes = (size for size, static in zip(shape, binding.shape, strict=True) if static == DYNAMIC)
    return [next(sizes) if static == DYNAMIC else static for static in binding.bound_shape]
