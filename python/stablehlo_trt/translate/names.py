"""Names of layers, which lead from a profile or an error back to the user's source."""

from __future__ import annotations

import re

from jaxlib.mlir import ir

from stablehlo_trt.bundle.layer_names import sources_of as sources_of
from stablehlo_trt.locations import describe

_LONGEST_LOCATION = 200
# Braces delimit the location, and TensorRT puts names into JSON without escaping them.
_UNSAFE = re.compile(r'[{}"\\\x00-\x1f\x7f\ud800-\udfff]')


def layer_name(op: ir.OpView, index: int) -> str:
    """Such as "convolution#12 {model.py:31:8 (Block_0/conv)}". The index makes it unique."""
    location = _UNSAFE.sub("_", describe(op.location))
    if len(location) > _LONGEST_LOCATION:
        # A path says most at its end, which is just before the name scope.
        place, parenthesis, scope = location.partition(" (")
        half = _LONGEST_LOCATION // 2
        location = f"{place[-half:]}{parenthesis}{scope[-half:]}"
    return f"{op.operation.name.removeprefix('trt.')}#{index} {{{location}}}"
