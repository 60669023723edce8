"""Writes an executable as a model in a Triton Inference Server repository."""

from __future__ import annotations

import os
import re
from pathlib import Path

from stablehlo_trt.api.executable import Executable
from stablehlo_trt.bundle.engine import Binding, Engine
from stablehlo_trt.deploy.plans import describe_plan, json_bytes, write_files
from stablehlo_trt.errors import ArtifactError

_TYPES = {
    "bool": "TYPE_BOOL",
    "int8": "TYPE_INT8",
    "uint8": "TYPE_UINT8",
    "int32": "TYPE_INT32",
    "int64": "TYPE_INT64",
    "float16": "TYPE_FP16",
    "bfloat16": "TYPE_BF16",
    "float32": "TYPE_FP32",
}


def export_triton(executable: Executable, repository: str | os.PathLike[str], *, name: str = "model") -> None:
    """Writes version 1 of the model `name`, and leaves the repository's other models alone."""
    if not re.fullmatch(r"[A-Za-z0-9_][A-Za-z0-9_.-]{0,127}", name):
        raise ArtifactError(
            f"name: expected letters, digits, '_', '-' and '.', as for a folder, got {name!r}"
        )
    engine, bindings = describe_plan(executable)
    config = _config(engine, name, bindings["tensorrt"])
    model = Path(repository) / name
    write_files(
        {
            model / "1" / "model.plan": engine.plan,
            model / "bindings.json": json_bytes(bindings),
            model / "config.pbtxt": config.encode(),
        }
    )


def _config(engine: Engine, name: str, tensorrt: str) -> str:
    lines = [
        f"# The server's TensorRT backend must be built on {tensorrt}.",
        f'name: "{name}"',
        'platform: "tensorrt_plan"',
        "# Nothing says that rows are independent, so the server must not merge requests.",
        "max_batch_size: 0",
        *(f"input {{ {_tensor(binding)} }}" for binding in engine.inputs),
        *(f"output {{ {_tensor(binding)} }}" for binding in engine.outputs),
    ]
    if len(engine.profiles) > 1:
        numbers = ", ".join(f'"{number}"' for number in range(len(engine.profiles)))
        lines.append(f"instance_group {{ kind: KIND_GPU profile: [{numbers}] }}")
    return "\n".join(lines) + "\n"


def _tensor(binding: Binding) -> str:
    if binding.dtype not in _TYPES or binding.shape != binding.bound_shape:
        raise ArtifactError(
            f"Triton cannot bind {binding.name}, of dtype {binding.dtype} and rank {len(binding.shape)}: "
            f"expected a rank up to 8 and one of {', '.join(_TYPES)}"
        )
    # Triton has no scalars: a request holds one element, which it reshapes.
    dims = f"dims: {list(binding.shape)}" if binding.shape else "dims: [1] reshape { shape: [] }"
    shape_tensor = " is_shape_tensor: true" if binding.is_shape_input else ""
    return f'name: "{binding.name}" data_type: {_TYPES[binding.dtype]} {dims}{shape_tensor}'
