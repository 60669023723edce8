"""Passes written in Python, and the manager that runs them among those of the core and of jaxlib."""

from stablehlo_trt.passes import prepare as _prepare  # noqa: F401 (registers the pass)
from stablehlo_trt.passes.manager import PassManager
from stablehlo_trt.passes.patterns import register_pattern
from stablehlo_trt.passes.registry import PassInfo, register_pass

__all__ = ["PassInfo", "PassManager", "register_pass", "register_pattern"]
