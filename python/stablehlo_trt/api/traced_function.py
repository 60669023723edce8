"""A function of `strt.jit` inside one of JAX's traces."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Sequence
from typing import Any

import jax
from jax._src.config import trace_context
from jax.extend.core import jaxpr_as_fun
from jax.interpreters import mlir
from jaxlib.mlir import ir

from stablehlo_trt.api.frozen import Frozen
from stablehlo_trt.api.instances import Compiled
from stablehlo_trt.api.tracing import Axes, Callee, can_host, lower_instance
from stablehlo_trt.errors import Error
from stablehlo_trt.frontend.leaves import abstract
from stablehlo_trt.frontend.statics import Form
from stablehlo_trt.runtime.arrays import is_traced
from stablehlo_trt.runtime.devices import FallbackWarning, choose_device


class TracedFunction(Callee):
    """Its engines are built only when JAX lowers it, which under `grad` or `eval_shape` it never does."""

    def __init__(self, frozen: Frozen, form: Form, build: Callable[[Form], Compiled]) -> None:
        self._frozen, self._form, self._build = frozen, form, build
        self._mapped: dict[Form, TracedFunction] = {}
        self._jaxpr, results = self._trace()
        self.tree: Any = jax.tree.structure(results)
        super().__init__(self._jaxpr.out_avals)

    @property
    def is_closed(self) -> bool:
        """Whether it has no effects, and takes nothing from the trace around it but its arguments."""
        return not self._jaxpr.effects and not any(map(is_traced, self._jaxpr.consts))

    def _trace(self) -> tuple[Any, Any]:
        specs = [
            jax.ShapeDtypeStruct(shape, dtype, weak_type=weak) for shape, dtype, weak in self._form.avals
        ]
        traced: tuple[Any, Any] = jax.make_jaxpr(
            lambda *x: self._form.apply(self._frozen.apply, x), return_shape=True
        )(*specs)
        return traced

    def original(self, *arguments: Any) -> list[Any]:
        return list(jaxpr_as_fun(self._jaxpr)(*arguments))

    def mapped(self, arguments: Sequence[Any], axes: Axes) -> list[Any]:
        if self._frozen.has_ranges:
            # They are for the products of one item.
            return super().mapped(arguments, axes)
        form = self._form._replace(avals=tuple(map(abstract, arguments)), mapped=(*self._form.mapped, axes))
        if form not in self._mapped:
            batched = TracedFunction(self._frozen, form, self._build)
            if not batched._computes(jax.vmap(self.original, in_axes=axes)):
                return list(jax.vmap(self.original, in_axes=axes)(*arguments))
            self._mapped[form] = batched
        return self._mapped[form].bind(*arguments)

    def _computes(self, function: Callable[..., Any]) -> bool:
        """Whether this is the trace of `function`, since a setting such as `enable_x64` may have changed."""
        if trace_context() == self._form.context:
            return True
        specs = [
            jax.ShapeDtypeStruct(shape, dtype, weak_type=weak) for shape, dtype, weak in self._form.avals
        ]
        return str(jax.make_jaxpr(function)(*specs)) == str(jax.make_jaxpr(self.original)(*specs))

    def lower(self, context: Any, arguments: Sequence[ir.Value]) -> Sequence[ir.Value]:
        instance = None
        with jax.core.eval_context():
            if can_host(context, choose_device(self._frozen.device)):
                instance = self._instance()
        if instance is None or not instance.bundle.engines:
            results: Sequence[ir.Value] = mlir.lower_fun(self.original, multiple_results=True)(
                context, *arguments
            )
            return results
        return lower_instance(
            context, arguments, instance, [each.shape for each in instance.bundle.signature.inputs]
        )

    def _instance(self) -> Compiled | None:
        if trace_context() != self._form.context and str(self._trace()[0]) != str(self._jaxpr):
            return None
        try:
            return self._build(self._form._replace(context=trace_context()))
        except Error as error:
            warnings.warn(
                f"under JAX's transformation the function runs on XLA: {error}", FallbackWarning, stacklevel=2
            )
            return None
