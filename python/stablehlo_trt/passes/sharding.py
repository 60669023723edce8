"""Refuses programs for several devices, and drops the annotations that mean nothing on one."""

from __future__ import annotations

import math
import re

from jaxlib.mlir import ir

from stablehlo_trt.context import entries, inline_block, operations, replace
from stablehlo_trt.diagnostics import error_at
from stablehlo_trt.elements import stored_value

_ANNOTATING_OPS = ("sdy.sharding_constraint", "sdy.reshard", "sdy.propagation_barrier")
_ANNOTATING_CALLS = (
    "Sharding",
    "SPMDFullToShardShape",
    "SPMDShardToFullShape",
    "LayoutConstraint",
    "xla.sdy.FuncResultSharding",
)
_ANNOTATIONS = ("mhlo.sharding", "sdy.sharding")
_ADVICE = "but an engine runs on one device: export the program without shardings, pmap or shard_map"


def drop_sharding(module: ir.Module) -> None:
    for op in operations(module):
        _require_one_device(op)
    for op in operations(module):
        if op.name in _ANNOTATING_OPS or _is_annotating_call(op):
            replace(op, list(op.operands))
        elif op.name in ("sdy.mesh", "sdy.sharding_group"):
            op.erase()
        elif op.name == "sdy.manual_computation":
            inline_block(op, op.regions[0].blocks[0])
        else:
            _drop_annotations(op)


def _require_one_device(op: ir.Operation) -> None:
    if op.name == "builtin.module":
        for name in ("mhlo.num_partitions", "mhlo.num_replicas"):
            if name in op.attributes and (count := getattr(op.attributes[name], "value", 1)) != 1:
                raise error_at(op, f"this multi-device program has {name} = {count}, {_ADVICE}")
    elif op.name == "sdy.mesh":
        count = math.prod(map(int, re.findall(r'"=(\d+)', str(op.attributes["mesh"]))))
        if count > 1:
            raise error_at(op, f"this multi-device program has a mesh of {count} devices, {_ADVICE}")
    for name in ("replica_groups", "source_target_pairs"):
        if name in op.attributes and isinstance(op.attributes[name], ir.DenseElementsAttr):
            devices = stored_value(op.attributes[name])
            if devices is not None and devices.max(initial=0) > 0:
                raise error_at(op, f"'{op.name}' makes this a multi-device program, {_ADVICE}")


def _is_annotating_call(op: ir.Operation) -> bool:
    return (
        op.name == "stablehlo.custom_call"
        and op.attributes["call_target_name"].value in _ANNOTATING_CALLS
        and [value.type for value in op.operands] == [value.type for value in op.results]
    )


def _drop_annotations(op: ir.Operation) -> None:
    for name in _ANNOTATIONS:
        if name in op.attributes:
            del op.attributes[name]
    for name in ("arg_attrs", "res_attrs") if op.name == "func.func" else ():
        if name in op.attributes:
            op.attributes[name] = ir.ArrayAttr.get(
                [_without_annotations(each) for each in op.attributes[name]]
            )


def _without_annotations(dictionary: ir.DictAttr) -> ir.DictAttr:
    return ir.DictAttr.get(
        {name: value for name, value in entries(dictionary).items() if name not in _ANNOTATIONS}
    )
