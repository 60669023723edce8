"""Random programs, and their comparison with XLA. docs/testing.md explains the method."""

from . import large
from .check import Mismatch, check
from .strategy import FAMILIES, programs

__all__ = ["FAMILIES", "Mismatch", "check", "large", "programs"]
