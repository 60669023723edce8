"""PyTorch's `ExportedProgram`, traced through torchax's JAX versions of the ATen ops."""

from __future__ import annotations

import re
from typing import Any

import jax
import jax.numpy as jnp
import torch
from jaxlib.mlir import ir
from torch.export.graph_signature import InputKind, OutputKind

from stablehlo_trt.context import operations
from stablehlo_trt.elements import Array
from stablehlo_trt.errors import CompileError
from stablehlo_trt.frontend.jax_programs import read_exported
from stablehlo_trt.frontend.signature import name_arguments
from stablehlo_trt.frontend.torch_ops import decomposed, jax_version, numpy_dtype
from stablehlo_trt.frontend.weights import freeze_arguments
from stablehlo_trt.locations import name_scope
from stablehlo_trt.program import Program

_SCOPE = "torch_node_"


def read_exported_program(exported: Any) -> Program:
    """Takes the tensors among the flattened inputs, and gives those among the flattened outputs."""
    exported = decomposed(exported)
    signature = exported.graph_signature
    for spec in signature.output_specs:
        if spec.kind != OutputKind.USER_OUTPUT:
            raise CompileError(
                f"the model changes '{spec.target}' in place, but an engine keeps no state: call "
                "model.eval() before exporting, or return the new value"
            )

    stored = {**exported.state_dict, **exported.constants}
    frozen, inputs, constants = {}, [], {}
    for node, spec in zip(exported.graph.find_nodes(op="placeholder"), signature.input_specs, strict=True):
        if spec.kind != InputKind.USER_INPUT:
            frozen[node] = (spec.target, _array(stored[spec.target], spec.target))
        elif isinstance(node.meta.get("val"), torch.Tensor):
            inputs.append(node)
        elif hasattr(spec.arg, "value"):
            constants[node] = spec.arg.value
        else:
            raise CompileError(f"the input '{node.name}' is a dynamic number: pass it as a tensor")

    (output,) = exported.graph.find_nodes(op="output")
    results = [each for each in output.args[0] if each is not None]
    nodes = _needed(exported.graph, results)
    _require_lowerings(nodes)
    arguments = [*frozen, *inputs]

    def model(*arrays: Any) -> list[Any]:
        values = constants | dict(zip(arguments, arrays, strict=True))
        for index, node in enumerate(nodes):
            with jax.named_scope(f"{_SCOPE}{index}"):
                values[node] = _evaluate(node, values)
        return [jnp.asarray(values[each] if isinstance(each, torch.fx.Node) else each) for each in results]

    # Without x64, JAX would narrow torch's int64 tensors.
    with jax.enable_x64():
        scope = jax.export.SymbolicScope(_constraints(exported.range_constraints))
        program = read_exported(
            jax.export.export(jax.jit(model))(*(_spec(each, scope) for each in arguments))
        )
    _relocate(program, nodes)
    name_arguments(program.entry, [node.name for node in arguments])
    freeze_arguments(program, dict(enumerate(frozen.values())))
    return program


def _array(tensor: Any, name: str) -> Array:
    if not isinstance(tensor, torch.Tensor) or tensor.is_meta:
        raise CompileError(f"the model's '{name}' holds no tensor data: load its weights before exporting")
    # A copy, so that training the model further cannot change the program.
    data = tensor.detach().to("cpu", copy=True).contiguous().reshape(-1).view(torch.uint8).numpy()
    array: Array = data.view(numpy_dtype(tensor.dtype)).reshape(tuple(tensor.shape))
    return array


def _constraints(ranges: dict[Any, Any]) -> list[str]:
    found = []
    for symbol, bounds in ranges.items():
        if symbol.is_symbol and str(symbol).startswith("s"):
            # torch writes 2 for "no lower bound".
            found += [f"{symbol} >= {bounds.lower}"] * bool(bounds.lower > 2)
            found += [f"{symbol} <= {bounds.upper}"] * bool(bounds.upper < 2**31)
    return found


def _spec(node: Any, scope: jax.export.SymbolicScope) -> jax.ShapeDtypeStruct:
    value = node.meta["val"]
    shape = jax.export.symbolic_shape(", ".join(map(str, value.shape)), scope=scope)
    return jax.ShapeDtypeStruct(shape, numpy_dtype(value.dtype))


def _needed(graph: Any, results: list[Any]) -> list[Any]:
    """The ops that the results depend on, in order. That leaves out torch's assertions."""
    live = {each for each in results if isinstance(each, torch.fx.Node)}
    for node in reversed(graph.nodes):
        if node in live:
            live.update(node.all_input_nodes)
    return [node for node in graph.nodes if node in live and node.op == "call_function"]


def _require_lowerings(nodes: list[Any]) -> None:
    missing = [f"  {_place(node)}: {node.target}" for node in nodes if jax_version(node.target) is None]
    if missing:
        raise CompileError("torchax cannot turn these ops into StableHLO:\n" + "\n".join(missing))


def _evaluate(node: Any, values: dict[Any, Any]) -> Any:
    args, kwargs = torch.fx.node.map_arg((node.args, node.kwargs), values.__getitem__)
    expected = node.meta.get("val")
    if isinstance(expected, torch.Tensor) and isinstance(node.target, torch._ops.OpOverload):
        # With x64, JAX's default float is f64, which would send these ops to XLA.
        keywords = [each.name for each in node.target._schema.arguments if each.kwarg_only]
        if "dtype" in keywords and "layout" in keywords:
            kwargs = {**kwargs, "dtype": expected.dtype}
        if torch.Tag.pointwise in node.target.tags and expected.dtype.is_floating_point:
            args = [each.astype(numpy_dtype(expected.dtype)) if _is_integer(each) else each for each in args]
    try:
        with jax.enable_x64(_is_wide(node)):
            result = jax_version(node.target)(*args, **kwargs)
        return _with_dtype_of(expected, result)
    except Exception as error:
        raise CompileError(
            f"{_place(node)}: torchax cannot turn {node.target} into StableHLO: {error}"
        ) from error


def _is_wide(node: Any) -> bool:
    """Whether an op takes or gives 64-bit values. Given x64, torchax would compute some others in f64."""
    values = (each.meta.get("val") for each in (node, *node.all_input_nodes))
    wide = (torch.int64, torch.uint64, torch.float64, torch.complex128)
    return any(isinstance(value, torch.Tensor) and value.dtype in wide for value in values)


def _is_integer(value: Any) -> bool:
    return isinstance(value, jax.Array) and jnp.issubdtype(value.dtype, jnp.integer)


def _with_dtype_of(expected: Any, value: Any) -> Any:
    """JAX and torch promote types differently, and torch's choice is the model's."""
    if isinstance(expected, list | tuple):
        return [_with_dtype_of(*pair) for pair in zip(expected, value, strict=False)]
    if isinstance(expected, torch.Tensor) and value is not None:
        return jnp.asarray(value).astype(numpy_dtype(expected.dtype))
    return value


def _frame(node: Any) -> tuple[str, int] | None:
    """The innermost line that made a node, outside torch itself."""
    frames = re.findall(r'File "(.*)", line (\d+)', node.meta.get("stack_trace") or "")
    outside = [(file, int(line)) for file, line in frames if not file.startswith(torch.__path__[0] + "/")]
    return outside[-1] if outside else None


def _name(node: Any) -> str:
    modules = [path for path, _ in (node.meta.get("nn_module_stack") or {}).values()]
    return "/".join(filter(None, [*modules[-1:], node.name]))


def _place(node: Any) -> str:
    frame = _frame(node)
    return f"{frame[0]}:{frame[1]} ({_name(node)})" if frame else _name(node)


def _relocate(program: Program, nodes: list[Any]) -> None:
    """JAX's locations name this file's lines. The model's own are in the nodes."""
    with program.module.context:
        places = [
            ir.Location.name(_name(node), ir.Location.file(*frame, 1) if (frame := _frame(node)) else None)
            for node in nodes
        ]
        for op in operations(program.module):
            marker = re.search(rf"{_SCOPE}(\d+)", name_scope(op.location))
            # JAX shares an inner function among its calls, so only the calls know their node.
            op.location = places[int(marker[1])] if marker and not _is_shared(op) else ir.Location.unknown()


def _is_shared(op: ir.Operation) -> bool:
    while op.parent is not None and op.name != "func.func":
        op = op.parent.operation
    return op.name != "func.func" or op.attributes["sym_name"].value not in (
        "main",
        "_wrapped_jax_export_main",
    )
