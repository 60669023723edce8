"""The `trt` dialect in NumPy, computed as TensorRT computes it.

The quirks are kept on purpose, so that a lowering that forgets one fails without a GPU. Where TensorRT's
result is undefined, or it would refuse the shapes, the reference raises.
"""

from stablehlo_trt.reference import (  # noqa: F401 (importing a family registers its ops)
    constant,
    control_flow,
    convolution,
    dot,
    elementwise,
    indexing,
    quantization,
    reduce,
    shape,
)
from stablehlo_trt.reference.frame import Frame, Observer, evaluate

__all__ = ["Frame", "Observer", "evaluate"]
