"""Small functions of `trt` ops, which hold the reference to TensorRT's own layers."""

from layer_cases import arithmetic, control_flow, movement, products  # noqa: F401
from layer_cases.case import CASES

__all__ = ["CASES"]
