"""Loops and conditionals. TensorRT tells from the flow of data which layers are inside them."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from jaxlib.mlir import ir

from stablehlo_trt.dialects import trt as ops
from stablehlo_trt.dialects.accessors import captured_by
from stablehlo_trt.translate.network import Layer, Network, Tensor, translates
from stablehlo_trt.translate.tensorrt_api import trt


@translates(ops.WhileOp)
def translate_while(op: ops.WhileOp, network: Network) -> list[Tensor]:
    loop, recurrences = _add_loop(network, op.inits)
    carried = _outputs(recurrences)
    loop.add_trip_limit(*network.add_region(op.condition, carried), trt.TripLimit.WHILE)
    return _last_values(op, loop, recurrences, network.add_region(op.body, carried))


@translates(ops.ForOp)
def translate_for(op: ops.ForOp, network: Network) -> list[Tensor]:
    count = network.tensor(op.count)
    loop, recurrences = _add_loop(network, op.inits)
    loop.add_trip_limit(count, trt.TripLimit.COUNT)
    iterators = [loop.add_iterator(network.tensor(sequence)) for sequence in op.sequences]
    yielded = network.add_region(op.body, _outputs([*recurrences, *iterators]))

    results = _last_values(op, loop, recurrences, yielded)
    for row in yielded[len(recurrences) :]:
        stack = loop.add_loop_output(row, trt.LoopOutput.CONCATENATE)
        stack.set_input(1, count)
        results.append(stack.get_output(0))
    return results


@translates(ops.IfOp)
def translate_if(op: ops.IfOp, network: Network) -> list[Tensor]:
    network.has_control_flow = True
    conditional = network.definition.add_if_conditional()
    conditional.name = network.new_name()
    conditional.set_condition(network.tensor(op.condition))

    captured = dict.fromkeys(captured_by(op.on_true) + captured_by(op.on_false))
    outside = {value: network.tensor(value) for value in captured if not network.is_known_early(value)}
    network.tensors.update((value, conditional.add_input(t).get_output(0)) for value, t in outside.items())
    branches = [network.add_region(region, []) for region in (op.on_true, op.on_false)]
    network.tensors.update(outside)
    return _outputs([conditional.add_output(*pair) for pair in zip(*branches, strict=True)])


def _add_loop(network: Network, inits: Sequence[ir.Value]) -> tuple[Any, list[Layer]]:
    tensors = [network.tensor(value) for value in inits]
    network.has_control_flow = True
    loop = network.definition.add_loop()
    loop.name = network.new_name()
    return loop, [loop.add_recurrence(tensor) for tensor in tensors]


def _last_values(
    op: ir.OpView, loop: Any, recurrences: Sequence[Layer], yielded: Sequence[Tensor]
) -> list[Tensor]:
    """A result that nothing reads needs no layer, so the carried value stands in for it."""
    for recurrence, tensor in zip(recurrences, yielded, strict=False):
        recurrence.set_input(1, tensor)
    return [
        loop.add_loop_output(tensor, trt.LoopOutput.LAST_VALUE).get_output(0) if any(result.uses) else tensor
        for tensor, result in zip(_outputs(recurrences), op.results, strict=False)
    ]


def _outputs(layers: Sequence[Layer]) -> list[Tensor]:
    return [layer.get_output(0) for layer in layers]
