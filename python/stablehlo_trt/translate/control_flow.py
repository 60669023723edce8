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
    carried = [recurrence.get_output(0) for recurrence in recurrences]
    (condition,) = network.add_region(op.condition, carried)
    loop.add_trip_limit(condition, trt.TripLimit.WHILE)
    return _last_values(loop, recurrences, network.add_region(op.body, carried))


@translates(ops.ForOp)
def translate_for(op: ops.ForOp, network: Network) -> list[Tensor]:
    count = network.tensor(op.count)
    loop, recurrences = _add_loop(network, op.inits)
    loop.add_trip_limit(count, trt.TripLimit.COUNT)
    iterators = [loop.add_iterator(network.tensor(sequence)) for sequence in op.sequences]
    yielded = network.add_region(op.body, [layer.get_output(0) for layer in (*recurrences, *iterators)])

    results = _last_values(loop, recurrences, yielded[: len(recurrences)])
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

    # Only what depends on an input of the conditional is skipped. Sizes would be sizes no more behind one.
    captured = dict.fromkeys(captured_by(op.on_true) + captured_by(op.on_false))
    outside = {value: network.tensor(value) for value in captured if not network.is_known_early(value)}
    network.tensors.update((value, conditional.add_input(t).get_output(0)) for value, t in outside.items())
    branches = [network.add_region(region, []) for region in (op.on_true, op.on_false)]
    network.tensors.update(outside)
    return [conditional.add_output(*pair).get_output(0) for pair in zip(*branches, strict=True)]


def _add_loop(network: Network, inits: Sequence[ir.Value]) -> tuple[Any, list[Layer]]:
    network.has_control_flow = True
    loop = network.definition.add_loop()
    loop.name = network.new_name()
    return loop, [loop.add_recurrence(network.tensor(value)) for value in inits]


def _last_values(loop: Any, recurrences: Sequence[Layer], following: Sequence[Tensor]) -> list[Tensor]:
    for recurrence, tensor in zip(recurrences, following, strict=True):
        recurrence.set_input(1, tensor)
    carried = (recurrence.get_output(0) for recurrence in recurrences)
    return [loop.add_loop_output(tensor, trt.LoopOutput.LAST_VALUE).get_output(0) for tensor in carried]
