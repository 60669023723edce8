"""One call of a function of `strt.jit`, inside one of JAX's traces."""

from __future__ import annotations

import functools
import warnings
from collections.abc import Callable, Sequence
from typing import Any

import jax
from jax._src.lax.lax import _convert_element_type
from jax.extend.core import jaxpr_as_fun
from jax.interpreters import mlir
from jaxlib.mlir import ir

from stablehlo_trt.api.executable import Executable, instance_of
from stablehlo_trt.api.frozen import Frozen, lowered_for
from stablehlo_trt.api.tracing import Axes, Callee, can_host, compiling, is_compiling, lower_instance
from stablehlo_trt.errors import Error
from stablehlo_trt.frontend.jax_programs import read_lowered
from stablehlo_trt.frontend.leaves import as_argument, is_key
from stablehlo_trt.frontend.statics import Form
from stablehlo_trt.program import Program
from stablehlo_trt.runtime.arrays import is_traced
from stablehlo_trt.runtime.devices import FallbackWarning, choose_device

Build = Callable[[Program], Executable]

# Those of `jit`, `scan` and `vmap`. Any other transformation wants the function's own primitives.
_HOSTING_TRACERS = ("DynamicJaxprTracer", "BatchTracer")


class _NotPure(Exception):
    """The function does more than to map arrays to arrays."""


def call_traced(frozen: Frozen, form: Form, leaves: Sequence[Any], build: Build) -> tuple[Any] | None:
    """The call's result, or None if JAX is to trace the function itself.

    The function is traced at each call, as any other is, and never later: what it closes over may change.
    """
    hosts = all(type(each).__name__ in _HOSTING_TRACERS for each in leaves if is_traced(each))
    if not hosts or is_compiling.get() or not jax.sharding.get_abstract_mesh().empty:
        return None
    trees: list[Any] = []

    def flat(*arrays: Any) -> list[Any]:
        arguments = form.arguments(arrays)
        shape: Any
        before, shape = jax.tree.flatten(arguments)
        results, tree = jax.tree.flatten(frozen.apply(*arguments))
        after, new_shape = jax.tree.flatten(arguments)
        is_changed = shape != new_shape or any(old is not new for old, new in zip(before, after, strict=True))
        if is_changed or not all(isinstance(each, jax.Array) for each in results):
            raise _NotPure
        trees.append(tree)
        return results

    try:
        callee = TracedFunction(flat, leaves, frozen, build)
    except Exception:
        # As when it uses an argument as a size. If the fault is the function's own, it comes up again.
        return None
    return (trees[0].unflatten(callee.bind(*leaves)),)


class TracedFunction(Callee):
    """Its engines are built only when it runs or is lowered, which under `grad` or `eval_shape` it is not."""

    def __init__(
        self, function: Callable[..., Any], arguments: Sequence[Any], frozen: Frozen, build: Build
    ) -> None:
        self._frozen, self._build = frozen, build
        avals, specs = list(map(jax.typeof, arguments)), _specs_of(arguments)
        self._staged = jax.jit(function, keep_unused=True).trace(*specs)
        self.jaxpr = jaxpr = self._staged.jaxpr
        takes_more = len(jaxpr.in_avals) != len(specs) or any(map(is_traced, jaxpr.consts))
        is_static = all(isinstance(size, int) for each in avals for size in each.shape)
        if (
            jaxpr.effects
            or takes_more
            or not is_static
            or not all(type(each) is jax.core.ShapedArray for each in avals)
        ):
            raise _NotPure
        super().__init__(jaxpr.out_avals)

    def original(self, *arguments: Any) -> list[Any]:
        return list(jaxpr_as_fun(self.jaxpr)(*arguments))

    def mapped(self, arguments: Sequence[Any], axes: Axes) -> tuple[list[Any], Axes]:
        found: list[int | None] = []

        def noting(*items: Any) -> None:
            found[:] = (
                None if getattr(each, "batch_dim", None) is None else 0 for each in self.original(*items)
            )

        jax.eval_shape(jax.vmap(noting, in_axes=axes), *_specs_of(arguments))
        batched = jax.vmap(self.original, in_axes=axes, out_axes=found)
        if not self._frozen.has_ranges:
            results = TracedFunction(batched, arguments, self._frozen, self._build).bind(*arguments)
            return results, tuple(found)
        # The ranges are for the products of one item.
        results = super().mapped(arguments, axes)[0]
        results = [each[0] if axis is None else each for each, axis in zip(results, found, strict=True)]
        return results, tuple(found)

    def run(self, *arguments: Any) -> list[Any]:
        executable = self._executable
        if executable is None or not executable.engines:
            return self.original(*arguments)
        return list(
            map(_typed, executable(*(as_argument(_on_device(each)) for each in arguments)), self.results)
        )

    def lower(self, context: Any, arguments: Sequence[ir.Value]) -> Sequence[ir.Value]:
        with jax.core.eval_context():
            executable = self._executable if can_host(context, choose_device(self._frozen.device)) else None
        if executable is None or not executable.engines:
            results: Sequence[ir.Value] = mlir.lower_fun(self.original, multiple_results=True)(
                context, *arguments
            )
            return results
        shapes = [each.shape for each in executable.signature.inputs]
        return lower_instance(context, arguments, instance_of(executable), shapes)

    @functools.cached_property
    def _executable(self) -> Executable | None:
        try:
            with compiling():
                program = read_lowered(lowered_for(self._staged, self._frozen.device))
            return self._build(program)
        except Error as error:
            message = f"under JAX's transformation the function runs on XLA: {error}"
            warnings.warn(message, FallbackWarning, stacklevel=2)
            return None


def _specs_of(arguments: Sequence[Any]) -> list[jax.ShapeDtypeStruct]:
    return [jax.ShapeDtypeStruct(x.shape, x.dtype, weak_type=x.weak_type) for x in map(jax.typeof, arguments)]


def _on_device(argument: Any) -> Any:
    return argument if is_key(argument) else jax.numpy.asarray(argument)


def _typed(result: Any, aval: Any) -> Any:
    """An executable gives the integers of a key, and knows no weak types."""
    if jax.numpy.issubdtype(aval.dtype, jax.dtypes.prng_key):
        return jax.random.wrap_key_data(result, impl=aval.dtype._impl)
    return _convert_element_type(result, aval.dtype, weak_type=aval.weak_type)
