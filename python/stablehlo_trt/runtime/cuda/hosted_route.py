"""JAX arrays, and any small ones of NumPy, into one XLA executable and out again."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from stablehlo_trt.runtime.arrays import NUMPY, Jax
from stablehlo_trt.runtime.calls import Call
from stablehlo_trt.runtime.cuda.memory import bytes_of
from stablehlo_trt.runtime.cuda.resources import Resources, Run

_MOST_UPLOADED_BYTES = 1 << 16
"""The general route takes a larger NumPy array to an engine with one copy fewer."""


def hosted_route(runner: Resources, call: Call, general: Run) -> Run | None:
    """None unless such calls can go this way."""
    kind = call.result_kind
    if not (isinstance(kind, Jax) and kind.ordinal is not None and call.is_plain):
        return None
    inputs = runner.bundle.signature.inputs
    others = {i: (call.shapes[i], inputs[i].dtype) for i, each in enumerate(call.kinds) if each is not kind}
    if any(call.kinds[i] is not NUMPY or bytes_of(*others[i]) > _MOST_UPLOADED_BYTES for i in others):
        return None
    # XLA compiles for each shape, which one engine for a range of shapes does without.
    is_dynamic = bool(runner.bundle.signature.profiles)
    whole = runner.whole if is_dynamic else runner.instance.hosted()
    if whole is None:
        return None

    from stablehlo_trt.runtime.cuda.jax_exchange import uploader

    uploads = [(index, uploader(*form, kind.device)) for index, form in others.items()]

    def find(donated: tuple[int, ...]) -> Any:
        return whole.compiled(call.shapes, call.values, donated)

    # With dynamic shapes it is found anew at each call, so that routes keep no evicted executable alive.
    kept = None if is_dynamic else find(call.donated)

    def run(arrays: Sequence[Any], out: Sequence[Any] | None) -> tuple[Any, ...]:
        if out is not None:
            return general(arrays, out)
        if uploads:
            arrays = list(arrays)
            for index, upload in uploads:
                arrays[index] = upload(arrays[index])
        # XLA cannot write over an array that another argument reads.
        is_shared = call.donated and len(set(map(id, arrays))) < len(arrays)
        return tuple((find(()) if is_shared else kept or find(call.donated)).execute(arrays))

    return run
