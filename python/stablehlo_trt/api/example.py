"""Finds the caller's own arguments, to check and time a program on."""

from __future__ import annotations

import contextlib
import sys
from collections.abc import Mapping, Sequence
from typing import Any

from stablehlo_trt.bundle.profiles import ValueRange
from stablehlo_trt.bundle.signature import Array, Signature, point_of
from stablehlo_trt.errors import CompileError, InputError
from stablehlo_trt.precision.calibration import batch_arrays
from stablehlo_trt.runtime.calls import choose_profile, describe_call


def example_for(source: object, signature: Signature, keywords: Mapping[str, Any]) -> Sequence[Array] | None:
    """The option `example`. Else a batch of calibration or an export's own, at the usual shapes."""
    if (given := keywords.get("example")) is not None:
        try:
            return checked_example(signature, given)
        except InputError as error:
            raise CompileError(f"example: {error}") from None
    batches = keywords.get("calibration")
    usual = point_of(signature, signature.profiles[0], "opt")[0] if signature.profiles else None
    for batch in (*(batches[:1] if isinstance(batches, list | tuple) else ()), *_exported_with(source)):
        with contextlib.suppress(InputError):
            arrays = checked_example(signature, batch)
            if usual in (None, [each.shape for each in arrays]):
                return arrays
    return None


def checked_example(signature: Signature, batch: object) -> list[Array]:
    arrays = batch_arrays(signature, batch)
    if signature.profiles:
        deciding = [i for i, each in enumerate(signature.profiles[0]) if isinstance(each, ValueRange)]
        choose_profile(signature, describe_call(signature, arrays, deciding))
    return arrays


def _exported_with(source: Any) -> list[list[Any]]:
    torch = sys.modules.get("torch")
    if torch is None or not isinstance(source, torch.export.ExportedProgram) or not source.example_inputs:
        return []
    tensors = [
        x for x in torch.utils._pytree.tree_leaves(source.example_inputs) if isinstance(x, torch.Tensor)
    ]
    # A subclass may be a fake tensor, which has no data.
    return [tensors] if all(type(each) is torch.Tensor for each in tensors) else []
