"""TensorRT's types, and what differs between the builders of its editions."""

from __future__ import annotations

from typing import Any

import numpy as np

from stablehlo_trt.tensorrt_library import IS_RTX, VERSION, collected_errors, explain_errors, log, logger, trt

__all__ = [
    "IS_RTX",
    "TYPES",
    "VERSION",
    "add_normalization",
    "collected_errors",
    "create_network",
    "explain_errors",
    "log",
    "logger",
    "trt",
    "weights_of",
]

TYPES: dict[str, Any] = {
    "float32": trt.DataType.FLOAT,
    "float16": trt.DataType.HALF,
    "bfloat16": trt.DataType.BF16,
    "float8_e4m3fn": trt.DataType.FP8,
    "int8": trt.DataType.INT8,
    "uint8": trt.DataType.UINT8,
    "int32": trt.DataType.INT32,
    "int64": trt.DataType.INT64,
    "bool": trt.DataType.BOOL,
}


def create_network(builder: Any) -> Any:
    """A strongly typed network, the only kind that TensorRT 11 and TensorRT-RTX have."""
    flag = getattr(trt.NetworkDefinitionCreationFlag, "STRONGLY_TYPED", None)
    return builder.create_network(0 if flag is None else 1 << int(flag))


def add_normalization(definition: Any, *arguments: Any) -> Any:
    """The two versions of the layer differ only for group norms, and the first is deprecated."""
    return (getattr(definition, "add_normalization_v2", None) or definition.add_normalization)(*arguments)


def weights_of(array: np.ndarray[Any, Any]) -> Any:
    """`Weights` that point into a contiguous array, which must outlive them."""
    if array.size == 0:
        return trt.Weights(TYPES[array.dtype.name])
    return trt.Weights(TYPES[array.dtype.name], array.ctypes.data, array.size)
