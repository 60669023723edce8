"""Runs StableHLO on XLA, through jaxlib."""

from __future__ import annotations

import functools
import math
import os
from collections.abc import Sequence
from typing import Any

import jax
import jax.extend
import numpy as np
from jaxlib import lapack, xla_client
from jaxlib.mlir import ir

from stablehlo_trt.bundle.signature import Shape, Values
from stablehlo_trt.context import bytecode_of, operations
from stablehlo_trt.diagnostics import error_at
from stablehlo_trt.elements import Array, shape_of
from stablehlo_trt.errors import CompileError, Error
from stablehlo_trt.program import Program, embed_weights
from stablehlo_trt.runtime.arrays import flat_values
from stablehlo_trt.runtime.devices import warn_once
from stablehlo_trt.runtime.recent import Recent
from stablehlo_trt.shapes.refinement import extract, is_dynamic, refine, size_arguments

_KEPT_SHAPES = 32
_PREALLOCATE = "XLA_PYTHON_CLIENT_PREALLOCATE"


@functools.cache
def jax_device(device: str) -> Any:
    """JAX's device for "cpu" or "cuda:N", or None if jaxlib has no such backend."""
    platform, _, ordinal = device.partition(":")
    # Starting any backend starts them all, and by default takes most of the memory that engines need.
    unset = _PREALLOCATE not in os.environ
    os.environ.setdefault(_PREALLOCATE, "false")
    try:
        devices = jax.extend.backend.get_backend(platform).local_devices()
    except RuntimeError:
        return None
    finally:
        if unset:
            del os.environ[_PREALLOCATE]
    return next((each for each in devices if not ordinal or each.local_hardware_id == int(ordinal)), None)


class XlaSegment:
    """One function, compiled for each of the shapes that it was last called with."""

    def __init__(self, program: Program, name: str, device: str, *, highest: bool = False) -> None:
        self._program = extract(program, name)
        self._dynamic = is_dynamic(self._program.entry)
        self._size_arguments = size_arguments(self._program.entry)
        self._compiled: Recent[Any] = Recent(_KEPT_SHAPES)
        self._custom_calls = operations(self._program.module, "stablehlo.custom_call")
        self._name = name
        if highest:
            _forbid_tf32(self._program)
        if self._custom_calls:
            # JAX does this when it lowers a decomposition, which may have been in another process.
            lapack._lapack.initialize()
        self.device = _choose_device(device)

    @property
    def on_gpu(self) -> bool:
        return bool(self.device.platform != "cpu")

    def warm_up(self, shapes: Sequence[Shape] | None = None, values: Values | None = None) -> None:
        """Compiles ahead of the first call, which settles the device and finds unknown custom calls."""
        try:
            if shapes is not None and all(index in (values or {}) for index in self._size_arguments):
                self.compiled(shapes, values or {})
            elif self._custom_calls:
                self._compile_for_a_guess()
        except UnknownCustomCall as error:
            if not self.on_gpu or error.target not in xla_client.custom_call_targets("cpu"):
                raise
            warn_once(
                f"the custom call @{error.target} exists only on XLA's CPU backend, so its segment runs "
                "there; export the program with platforms=['cuda'] to keep it on the GPU"
            )
            self.device = _choose_device("cpu")
            self.warm_up(shapes, values)

    def _compile_for_a_guess(self) -> None:
        shapes = [tuple(abs(size) for size in shape_of(type)) for type in self._program.entry.type.inputs]
        try:
            self.compiled(shapes, {index: (1,) * math.prod(shapes[index]) for index in self._size_arguments})
        except UnknownCustomCall:
            raise
        except Error:
            return  # Sizes of 1 do not suit this function.

    def compiled(self, shapes: Sequence[Shape], values: Values) -> Any:
        deciding = {index: values[index] for index in self._size_arguments}
        return self._compiled.get((*shapes, *deciding.values()), lambda: self._compile(shapes, deciding))

    def _compile(self, shapes: Sequence[Shape], values: Values) -> Any:
        needs_refining = self._dynamic or self._custom_calls
        program = refine(self._program, shapes, values) if needs_refining else self._program
        code = bytecode_of(embed_weights(program).operation)
        options = xla_client.CompileOptions()
        if operations(program.module, "stablehlo.while"):
            # In jaxlib 0.11.2, this pass removes `while i < 1: i += 2`, as if it never ran.
            options.executable_build_options.debug_options.xla_disable_hlo_passes = "simplify-while-loops"
        try:
            return self.device.client.compile_and_load(code, [self.device], options)
        except jax.errors.JaxRuntimeError as error:
            message = str(error).strip().splitlines()[0]
        for op in self._custom_calls:
            target = op.attributes["call_target_name"].value
            if target in message:
                problem = (
                    f"neither TensorRT nor XLA on {self.device.platform} can run the custom call @{target}"
                )
                raise UnknownCustomCall(str(error_at(op, f"{problem}: {message}")), target)
        raise CompileError(f"XLA cannot compile @{self._name}: {message}")

    def __call__(self, arrays: Sequence[Any]) -> list[jax.Array]:
        """Takes NumPy arrays, and JAX arrays that are on this segment's device."""
        values = {index: flat_values(arrays[index]) for index in self._size_arguments}
        executable = self.compiled([array.shape for array in arrays], values)
        with jax.enable_x64():
            inputs = [
                each if isinstance(each, jax.Array) else jax.device_put(each, self.device) for each in arrays
            ]
            return list(executable.execute(inputs))


class UnknownCustomCall(CompileError):
    """XLA has no implementation of a custom call."""

    def __init__(self, message: str, target: str = "") -> None:
        super().__init__(message)
        self.target = target


def run(program: Program, inputs: Sequence[Any], device: str = "cpu") -> list[Array]:
    """Runs a whole StableHLO program."""
    segment = XlaSegment(program, program.entry.sym_name.value, device)
    return [np.array(result) for result in segment([np.asarray(each) for each in inputs])]


def _choose_device(wanted: str) -> Any:
    if device := jax_device(wanted):
        return device
    if jax_device("cpu") is None:
        raise CompileError("XLA's CPU backend is needed, but is switched off: add 'cpu' to JAX_PLATFORMS")
    warn_once(
        "jaxlib has no CUDA backend, so XLA segments run on the CPU, with copies both ways; "
        "to run them on the GPU: pip install 'jax[cuda13]'"
    )
    return jax_device("cpu")


def _forbid_tf32(program: Program) -> None:
    highest = "#stablehlo<precision HIGHEST>"
    for op in operations(
        program.module, "stablehlo.dot_general", "stablehlo.convolution", "stablehlo.dynamic_conv"
    ):
        if "algorithm" not in op.attributes:
            op.attributes["precision_config"] = ir.Attribute.parse(f"[{highest}, {highest}]", op.context)
