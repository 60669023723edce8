"""The primitive by which engines run under `jax.jit`, `scan` and `vmap`."""

from __future__ import annotations

import abc
import contextlib
import contextvars
import functools
from collections.abc import Iterator, Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

# JAX has no public way to give `checkify` a rule, or to tell a lowering which devices it is for.
from jax._src import checkify
from jax._src.dispatch import prim_requires_devices_during_lowering
from jax.extend.core import Primitive
from jax.interpreters import ad, batching, mlir
from jaxlib.mlir import ir
from jaxlib.mlir.dialects import func, stablehlo

from stablehlo_trt.api.instances import Compiled
from stablehlo_trt.bundle.signature import Shape, Signature
from stablehlo_trt.errors import InputError
from stablehlo_trt.precision.calibration import snapshot
from stablehlo_trt.runtime.arrays import is_traced, without_key_type
from stablehlo_trt.runtime.calls import as_arrays
from stablehlo_trt.runtime.guests import Visit
from stablehlo_trt.xla import jax_device

Axes = tuple[int | None, ...]

_primitive = Primitive("stablehlo_trt_call")
_primitive.multiple_results = True
prim_requires_devices_during_lowering.add(_primitive)

is_compiling = contextvars.ContextVar("is_compiling", default=False)
"""Whether the trace is for our own compiler, which wants the ops and not their engines."""


@contextlib.contextmanager
def compiling() -> Iterator[None]:
    token = is_compiling.set(True)
    try:
        yield
    finally:
        is_compiling.reset(token)


class Callee(abc.ABC):
    """A compiled function of flat arguments, at one set of shapes."""

    jaxpr: Any = None
    """That of `original`, if there is one."""

    def __init__(self, results: Sequence[Any]) -> None:
        self.results = results

    def bind(self, *arguments: Any) -> list[Any]:
        results: list[Any] = _primitive.bind(*arguments, callee=self)
        return results

    @abc.abstractmethod
    def run(self, *arguments: Any) -> list[Any]:
        """On concrete arrays, as under a `vmap` outside `jit`."""

    @abc.abstractmethod
    def lower(self, context: Any, arguments: Sequence[ir.Value]) -> Sequence[ir.Value]: ...

    @abc.abstractmethod
    def original(self, *arguments: Any) -> list[Any]:
        """The same in JAX's own primitives, which can be differentiated."""

    def mapped(self, arguments: Sequence[Any], axes: Axes) -> tuple[list[Any], Axes]:
        """The results for a batch, and their axes. By default the engines run once for each item."""
        batched = {i: jnp.moveaxis(arguments[i], axis, 0) for i, axis in enumerate(axes) if axis is not None}
        results: list[Any] = jax.lax.map(
            lambda item: self.bind(*(item.get(i, x) for i, x in enumerate(arguments))), batched
        )
        return results, (0,) * len(results)

    def __repr__(self) -> str:
        return type(self).__name__


class InstanceCallee(Callee):
    def __init__(self, instance: Compiled, shapes: Sequence[Shape]) -> None:
        self._instance, self._shapes, self._jitted = instance, shapes, jax.jit(self.bind)
        buffers = instance.stages().buffers("main", shapes, {})[1]
        if any(-1 in each.shape for each in buffers):
            raise InputError("the sizes of its results depend on data, so JAX cannot trace the executable")
        super().__init__(
            [jax.core.ShapedArray(shape, jax.dtypes.canonicalize_dtype(dtype)) for shape, dtype in buffers]
        )

    def run(self, *arguments: Any) -> list[Any]:
        with jax.disable_jit(False):
            return list(self._jitted(*arguments))

    def lower(self, context: Any, arguments: Sequence[ir.Value]) -> Sequence[ir.Value]:
        return lower_instance(context, arguments, self._instance, self._shapes)

    def original(self, *arguments: Any) -> list[Any]:
        raise InputError(
            "an executable cannot be differentiated: use strt.jit, which keeps the function itself"
        )


def can_host(context: Any, device: str) -> bool:
    """Whether the module that is being lowered will run here, on the one device that has the engines."""
    module = context.module_context
    devices = getattr(module.axis_context, "device_assignment", None)
    if is_compiling.get() or module.lowering_parameters.for_export or devices is None:
        return False
    return list(module.platforms) == [device.partition(":")[0]] and list(devices) == [jax_device(device)]


def lower_instance(
    context: Any, arguments: Sequence[ir.Value], instance: Compiled, shapes: Sequence[Shape]
) -> list[ir.Value]:
    """Where the engines cannot be called, this gives their ops instead."""
    module, stages = context.module_context, instance.stages()

    def plain() -> bytes:
        return stages.new_segment("main", "cpu").spelled(shapes, {})[0].to_bytecode()

    if can_host(context, instance.device):
        program, guests = instance.guests().segment("main").spelled(shapes, {})
        code = program.to_bytecode()
    else:
        code, guests = plain(), []
    name = mlir.merge_mlir_modules(
        module.module, "stablehlo_trt", ir.Module.parse(code), dst_symtab=module.symbol_table
    )
    if guests:
        # XLA keeps these alive for as long as it may run the module.
        module.add_host_callback(Visit(name, guests, plain))
    type = module.symbol_table[name].type
    results = func.CallOp(type.results, name, list(map(_converted, arguments, type.inputs))).results
    return [
        _converted(each, mlir.aval_to_ir_type(module, aval))
        for each, aval in zip(results, context.avals_out, strict=True)
    ]


def _converted(value: ir.Value, type: ir.Type) -> ir.Value:
    """Without x64, JAX has 32 bits where the program has 64."""
    return value if value.type == type else stablehlo.convert(type, value)


def _check_errors(*given: Any, callee: Callee) -> Any:
    if callee.jaxpr is None:
        return checkify.default_checkify_rule(_primitive, *given, callee=callee)
    count = len(given) - len(callee.jaxpr.in_avals)
    # From jax 0.11, a context comes first.
    *context, error, enabled = given[:count]
    check: Any = checkify.checkify_jaxpr
    return check(*context, callee.jaxpr, enabled, error, *given[count:])


def _differentiate(primals: Sequence[Any], tangents: Sequence[Any], *, callee: Callee) -> Any:
    moving = {i: each for i, each in enumerate(tangents) if type(each) is not ad.Zero}
    return jax.jvp(
        functools.partial(_with_some, callee, primals), [{i: primals[i] for i in moving}], [moving]
    )


def _transpose(cotangents: Sequence[Any], *arguments: Any, callee: Callee) -> list[Any]:
    linear = {
        i: jax.ShapeDtypeStruct(x.aval.shape, x.aval.dtype)
        for i, x in enumerate(arguments)
        if ad.is_undefined_primal(x)
    }
    transposed = jax.linear_transpose(functools.partial(_with_some, callee, arguments), linear)
    (found,) = transposed(list(map(ad.instantiate_zeros, cotangents)))
    return [found.get(i) for i in range(len(arguments))]


def _with_some(callee: Callee, arguments: Sequence[Any], some: dict[int, Any]) -> list[Any]:
    return callee.original(*(some.get(i, each) for i, each in enumerate(arguments)))


def traced_arguments(signature: Signature, given: Sequence[Any]) -> tuple[list[Any], list[Any]]:
    """The arguments to bind, and arrays without data that have their forms, to check the call with."""
    arguments = list(map(without_key_type, given))
    stand_ins = [
        _stand_in(each, spec.dtype) if is_traced(each) else each
        for each, spec in zip(arguments, signature.inputs, strict=False)
    ]
    stand_ins = list(as_arrays(signature, [*stand_ins, *arguments[len(stand_ins) :]]))
    pairs = zip(arguments, stand_ins, strict=True)
    return [
        x if isinstance(x, jax.Array) else jnp.asarray(snapshot(checked)) for x, checked in pairs
    ], stand_ins


def _stand_in(array: Any, dtype: np.dtype[Any]) -> Any:
    """It has `dtype` if JAX has only narrowed that."""
    own = dtype if jax.dtypes.canonicalize_dtype(dtype) == array.dtype else array.dtype
    if not all(isinstance(size, int) for size in array.shape):
        raise InputError(f"an executable cannot be traced with the symbolic shape {array.shape}")
    return np.broadcast_to(np.zeros((), own), array.shape)


_primitive.def_impl(lambda *arguments, callee: callee.run(*arguments))
_primitive.def_abstract_eval(lambda *_, callee: callee.results)
mlir.register_lowering(
    _primitive, lambda context, *values, callee: callee.lower(context, values), cacheable=False
)
batching.primitive_batchers[_primitive] = lambda arguments, axes, callee: callee.mapped(
    arguments, tuple(axes)
)
checkify.error_checks[_primitive] = _check_errors
ad.primitive_jvps[_primitive] = _differentiate
ad.primitive_transposes[_primitive] = _transpose
