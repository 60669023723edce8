"""Makes an engine refittable by feeding it its weights as further inputs.

TensorRT has a refitter, but TensorRT-RTX 1.6 builds no engine for it: without a GPU it needs one, and on an
H100 with driver 580 it fails with "CUDA error 222 loading a module".
"""

from __future__ import annotations

from jaxlib.mlir import ir
from jaxlib.mlir.dialects import func

from stablehlo_trt.elements import Array
from stablehlo_trt.frontend.signature import argument_attributes, retype, set_argument_attributes
from stablehlo_trt.program import Program
from stablehlo_trt.reference.folding import fold_constants, is_precomputed


def weight_data(lowered: Program, name: str) -> list[bytes]:
    """What to feed the inputs that `with_weight_inputs` adds: the weights, as passes have folded them."""
    return [array.tobytes() for array in _derived(lowered.function(name), lowered).values()]


def with_weight_inputs(lowered: Program, name: str) -> tuple[func.FuncOp, list[bytes]]:
    """A copy of an engine's function with an argument for each constant that derives from a weight."""
    function = lowered.copy().function(name)
    derived = _derived(function, lowered)
    attributes = argument_attributes(function)
    for value in derived:
        argument = function.entry_block.add_argument(value.type, value.location)
        attributes.append({})
        for user, index in [(use.owner, use.operand_number) for use in value.uses]:
            if isinstance(user, func.ReturnOp):
                # An input cannot be an output.
                point = ir.InsertionPoint(user)
                copy = ir.Operation.create(
                    "trt.identity", [value.type], [argument], loc=value.location, ip=point
                )
                user.operands[index] = copy.result
            elif not is_precomputed(user):
                user.operands[index] = argument
    retype(function, function.type.results)
    set_argument_attributes(function, attributes)
    return function, [array.tobytes() for array in derived.values()]


def _derived(function: func.FuncOp, lowered: Program) -> dict[ir.Value, Array]:
    constants = fold_constants(function, lowered.weights)
    return {value: each.array for value, each in constants.items() if each.refittable and each.array.size}
