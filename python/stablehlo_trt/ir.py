"""What MLIR's generated Python code expects to find beside its `dialects` package."""

from jaxlib.mlir.ir import register_attribute_builder

__all__ = ["register_attribute_builder"]
