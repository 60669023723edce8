"""What runs where: segments, the ops left to XLA, and their display."""

from stablehlo_trt.report.analysis import analyze
from stablehlo_trt.report.model import Fallback, Report, Segment

__all__ = ["Fallback", "Report", "Segment", "analyze"]
