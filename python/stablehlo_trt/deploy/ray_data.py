"""Runs an artifact over a Ray Data dataset."""

from __future__ import annotations

import io
import os
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from stablehlo_trt.api.executable import load_file
from stablehlo_trt.bundle.container import Reader, opened
from stablehlo_trt.bundle.signature import Array
from stablehlo_trt.errors import Error, InputError

_ROWS = 256
"""The batch of a dynamic program that has no ranges."""


def predict(
    dataset: Any,
    artifact: str | os.PathLike[str],
    *,
    inputs: Sequence[str] | None = None,
    outputs: Sequence[str] | None = None,
    device: str = "cuda",
    actors: int = 1,
    **map_options: Any,
) -> Any:
    """A dataset with a column added for each result. Each of `actors` loads the artifact once.

    `inputs` and `outputs` name the columns, by default as the program names its arguments and results.
    The file travels through Ray's object store, so only this machine needs to have it. Other keywords
    go to `Dataset.map_batches`.
    """
    try:
        import ray
    except ImportError:
        raise Error("predict needs Ray: pip install 'stablehlo-trt[ray]'") from None

    with opened(artifact) as file:
        manifest = Reader(file).manifest
        file.seek(0)
        data = file.read()
    columns = [_columns("inputs", inputs, manifest), _columns("outputs", outputs, manifest)]
    defaults = {"batch_size": _largest_batch(manifest), "num_gpus": int(device.startswith("cuda"))}
    # In a list, the reference reaches the actors as it is.
    arguments = ([ray.put(data)], *columns, device)
    return dataset.map_batches(
        _Predictor,
        fn_constructor_args=arguments,
        compute=ray.data.ActorPoolStrategy(size=actors),
        batch_format="numpy",
        **defaults | map_options,
    )


def _columns(side: str, given: Sequence[str] | None, manifest: Mapping[str, Any]) -> list[str]:
    specs = manifest[side]
    if not specs or not all(spec["shape"] for spec in specs):
        raise InputError(f"the program's {side} need a leading dimension for the dataset's rows")
    if given is not None and (isinstance(given, str) or len(given) != len(specs)):
        raise InputError(f"{side}: expected a list of {len(specs)} column names, got {given!r}")
    return list(given or (spec["name"] for spec in specs))


def _largest_batch(manifest: Mapping[str, Any]) -> int:
    rows: int = manifest["inputs"][0]["shape"][0]
    return rows if rows >= 0 else max((each[0]["max"][0] for each in manifest["profiles"]), default=_ROWS)


class _Predictor:
    def __init__(self, artifact: list[Any], inputs: list[str], outputs: list[str], device: str) -> None:
        import ray

        self._executable = load_file(io.BytesIO(ray.get(artifact[0])), device)
        self._inputs, self._outputs = inputs, outputs
        signature = self._executable.signature
        rows = signature.inputs[0].shape[0]
        ranges = [(each.min[0], each.max[0]) for profile in signature.profiles if (each := profile[0])]
        # Without ranges each count of rows would need an engine of its own.
        self._ranges = ranges or [(rows, rows) if rows >= 0 else (_ROWS, _ROWS)]

    def __call__(self, batch: dict[str, Array]) -> dict[str, Array]:
        if missing := [name for name in self._inputs if name not in batch]:
            raise InputError(f"the dataset has no column '{missing[0]}'; it has {', '.join(batch)}")
        columns = [batch[name] for name in self._inputs]
        most = max(high for _, high in self._ranges)
        parts = [
            self._run([each[at : at + most] for each in columns]) for at in range(0, len(columns[0]), most)
        ]
        return batch | {name: np.concatenate(each) for name, *each in zip(self._outputs, *parts, strict=True)}

    def _run(self, columns: list[Array]) -> list[Array]:
        """Repeats the last row up to the nearest count that the program takes."""
        rows = len(columns[0])
        count = min(max(low, rows) for low, high in self._ranges if rows <= high)
        if count > rows:
            columns = [each[np.minimum(np.arange(count), rows - 1)] for each in columns]
        results = self._executable(*columns)
        for name, result in zip(self._outputs, results, strict=True):
            if len(result) != count:
                raise InputError(f"the result '{name}' has {len(result)} rows for {count} rows of input")
        return [result[:rows] for result in results]
