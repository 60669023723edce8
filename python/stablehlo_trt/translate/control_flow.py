"""Loops and conditionals. TensorRT tells from the flow of data which layers are inside them."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from jaxlib.mlir import ir

from stablehlo_trt.dialects import trt as ops
from stablehlo_trt.dialects.accessors import body_of, captured_by
from stablehlo_trt.translate.network import Layer, Network, Tensor, translates
from stablehlo_trt.translate.tensorrt_api import trt


@translates(ops.WhileOp)
def translate_while(op: ops.WhileOp, network: Network) -> list[Tensor]:
    # The condition is carried, as in an ONNX loop. If the trip limit reads the region's layers directly,
    # TensorRT-RTX 1.6 cannot build the cases `loop_in_a_condition` and `nested_loop_with_an_outer_limit`.
    inits = [network.tensor(value) for value in op.inits]
    loop, recurrences = _add_loop(network, [*network.add_region(op.condition, inits), *inits])
    goes_on, *carried = (recurrence.get_output(0) for recurrence in recurrences)
    loop.add_trip_limit(goes_on, trt.TripLimit.WHILE)
    following = _untangled(network, loop, op.body, carried, network.add_region(op.body, carried))
    recurrences[0].set_input(1, *network.add_region(op.condition, following))
    return _detached(network, _last_values(loop, recurrences[1:], following))


@translates(ops.ForOp)
def translate_for(op: ops.ForOp, network: Network) -> list[Tensor]:
    count = network.tensor(op.count)
    loop, recurrences = _add_loop(network, [network.tensor(value) for value in op.inits])
    loop.add_trip_limit(count, trt.TripLimit.COUNT)
    iterators = [loop.add_iterator(network.tensor(sequence)) for sequence in op.sequences]
    carried = [recurrence.get_output(0) for recurrence in recurrences]
    yielded = network.add_region(op.body, [*carried, *(iterator.get_output(0) for iterator in iterators)])

    results = _last_values(loop, recurrences, _untangled(network, loop, op.body, carried, yielded))
    for row in yielded[len(recurrences) :]:
        stack = loop.add_loop_output(row, trt.LoopOutput.CONCATENATE)
        stack.set_input(1, count)
        results.append(stack)
    return _detached(network, results)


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
    branches = [_distinct(network, network.add_region(region, [])) for region in (op.on_true, op.on_false)]
    network.tensors.update(outside)
    return _detached(network, [conditional.add_output(*pair) for pair in zip(*branches, strict=True)])


def _distinct(network: Network, results: Sequence[Tensor]) -> list[Tensor]:
    """TensorRT-RTX 1.6 cannot build a branch that gives one tensor twice."""
    return [
        network.definition.add_identity(tensor).get_output(0) if tensor in results[:index] else tensor
        for index, tensor in enumerate(results)
    ]


def _add_loop(network: Network, inits: Sequence[Tensor]) -> tuple[Any, list[Layer]]:
    network.has_control_flow = True
    loop = network.definition.add_loop()
    loop.name = network.new_name()
    return loop, [loop.add_recurrence(tensor) for tensor in inits]


def _untangled(
    network: Network, loop: Any, body: ir.Region, carried: Sequence[Tensor], yielded: Sequence[Tensor]
) -> list[Tensor]:
    """The next carried values, with a real copy of each that is only another carried value.

    TensorRT-RTX 1.6 makes such assignments one after the other, so that a swap loses a value, as in the
    case `loop_that_swaps_and_keeps`. It cannot see through a select on the number of the iteration.
    """
    arguments, _, values = body_of(body)
    following = list(yielded[: len(carried)])
    others = set(arguments[: len(carried)])
    moved = [i for i in range(len(carried)) if _viewed(values[i]) in others - {arguments[i]}]
    if not moved:
        return following

    definition, one = network.definition, network.literal(np.array(1, np.int64))
    counter = loop.add_recurrence(one)
    step = definition.add_elementwise(counter.get_output(0), one, trt.ElementWiseOperation.SUM).get_output(0)
    counter.set_input(1, step)
    always = definition.add_elementwise(step, one, trt.ElementWiseOperation.GREATER).get_output(0)
    for index in moved:
        condition = definition.add_shuffle(always)
        condition.reshape_dims = [1] * arguments[index].type.rank
        copy = definition.add_select(condition.get_output(0), following[index], carried[index])
        following[index] = copy.get_output(0)
    return following


def _viewed(value: ir.Value) -> ir.Value:
    while isinstance(value, ir.OpResult) and isinstance(value.owner.opview, ops.ShuffleOp | ops.IdentityOp):
        value = value.owner.operands[0]
    return value


def _last_values(loop: Any, recurrences: Sequence[Layer], following: Sequence[Tensor]) -> list[Layer]:
    for recurrence, tensor in zip(recurrences, following, strict=True):
        recurrence.set_input(1, tensor)
    carried = (recurrence.get_output(0) for recurrence in recurrences)
    return [loop.add_loop_output(tensor, trt.LoopOutput.LAST_VALUE) for tensor in carried]


def _detached(network: Network, outputs: Sequence[Layer]) -> list[Tensor]:
    """The results, each behind an identity.

    TensorRT-RTX 1.6 fails with "No nesting relationship" if a layer inside another loop reads one
    directly, as in the case `loop_that_reads_earlier_results`.
    """
    return [network.definition.add_identity(layer.get_output(0)).get_output(0) for layer in outputs]
