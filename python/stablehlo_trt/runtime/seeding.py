"""Makes up inputs for a program."""

from __future__ import annotations

import numpy as np

from stablehlo_trt.bundle.profiles import ValueRange
from stablehlo_trt.bundle.signature import Array, Signature, TensorSpec
from stablehlo_trt.errors import InputError


def holds_sizes(spec: TensorSpec) -> bool:
    """As in trtexec, what is given for a static integer scalar or vector are its values."""
    return spec.dtype.kind in "iu" and len(spec.shape) <= 1 and -1 not in spec.shape


def seeded_inputs(signature: Signature, given: dict[int, tuple[int, ...]], seed: int) -> list[Array]:
    """Floats are normal. Integers are 0 or 1, which suits indices and masks alike."""
    random = np.random.default_rng(seed)
    arrays = []
    for index, spec in enumerate(signature.inputs):
        bounds = signature.profiles[0][index] if signature.profiles else None
        sizes = given.get(index, bounds.opt if bounds else spec.shape)
        if isinstance(bounds, ValueRange) or (index in given and holds_sizes(spec)):
            values = np.array(sizes).astype(spec.dtype)
            arrays.append(values.reshape(()) if values.size == 1 and not spec.shape else values)
        elif min(sizes, default=0) < 0:
            raise InputError(
                f"{signature.argument(index)} is {spec}: give its shape with --shapes, or an array for it"
            )
        elif spec.dtype.kind in "iub":
            arrays.append(random.integers(0, 2, sizes).astype(spec.dtype))
        else:
            arrays.append(random.standard_normal(sizes, np.float32).astype(spec.dtype))
    return arrays
