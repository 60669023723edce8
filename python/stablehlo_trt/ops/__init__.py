"""Functions to call from JAX. Each is a `stablehlo.composite` that also runs under plain `jax.jit`."""

from .nms import Detections, combined_nms, multiclass_nms, nms_mask

__all__ = ["Detections", "combined_nms", "multiclass_nms", "nms_mask"]
