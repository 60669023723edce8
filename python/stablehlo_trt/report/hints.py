"""What a model's author can do about an op that is left to XLA."""

from __future__ import annotations

import re

FAILED_BUILD = (
    "Try another optimization_level or a larger workspace_limit, or leave one op to XLA with xla_ops."
)

# The first pattern that occurs in "op name, types, reason" gives the hint.
_HINTS = {
    r"XLA is faster: it updates .* in place": "Nothing to do: that saves a copy of the tensor in each trip.",
    r"XLA is faster": 'Nothing to do. If you prefer an engine, placement="tensorrt" keeps it in TensorRT.',
    r"the options leave": "Remove it from xla_ops or xla_locations.",
    r"minimum segment": "Lower min_segment_size to build an engine for it.",
    r"^stablehlo\.fft": "Multiply by real DFT matrices if it is short, or do it outside the model.",
    r"^stablehlo\.(cholesky|triangular_solve)|@(lapack|cu(solver|blas))_": (
        "If the matrix is a constant, factor or invert it beforehand."
    ),
    r"^stablehlo\.rng|threefry|logical ops": "Draw the random numbers outside, and pass them as an argument.",
    r"too long to build": "Pass fallback=False to wait for an engine all the same.",
    r"^stablehlo\.custom_call": "Lower it to `trt` ops with strt.register_pattern, and pass that in passes=.",
    r"complex<": "Keep the real and imaginary parts in two real tensors.",
    r"[<x]f64>": "Use float32; in JAX, leave jax_enable_x64 off.",
    r"[<x]ui64>": "Use int64 or uint32.",
    r"dynamic|static|\?": "Make this dimension static, or give no ranges to compile for each shape.",
}
_DEFAULT = "Spell it with other ops, or move it to the start or the end of the model to save an engine."


def hint_for(description: str) -> str:
    return next((hint for pattern, hint in _HINTS.items() if re.search(pattern, description)), _DEFAULT)
