"""The distribution of a tensor's magnitudes over many batches, and where to clip it."""

from __future__ import annotations

import numpy as np

from stablehlo_trt.elements import Array

_BINS = 4096
_LEVELS = 128


class Histogram:
    """Needs one pass over the data: when a batch exceeds the span, the span doubles and bins merge."""

    def __init__(self, *, counts: bool) -> None:
        self.largest = 0.0
        self._span = 0.0
        self._counts = np.zeros(_BINS) if counts else None

    def add(self, values: Array) -> None:
        """The values must be finite."""
        magnitudes = np.abs(values, dtype=np.float32)
        self.largest = max(self.largest, float(magnitudes.max(initial=0)))
        if self._counts is None or self.largest == 0:
            return
        self._span = self._span or self.largest
        while self._span < self.largest:
            self._counts = np.pad(self._counts.reshape(-1, 2).sum(axis=1), (0, _BINS // 2))
            self._span *= 2
        # Zeros are exact at any scale, and after a ReLU they would swamp the rest.
        bins = (magnitudes[magnitudes > 0] / np.float64(self._span) * _BINS).astype(np.intp)
        self._counts += np.bincount(np.minimum(bins, _BINS - 1), minlength=_BINS)

    def limit(self, method: str, percentile: float) -> float:
        if self._counts is None or self.largest == 0:
            return self.largest
        if method == "percentile":
            totals = np.cumsum(self._counts)
            kept = int(np.searchsorted(totals, totals[-1] * percentile / 100)) + 1
        else:
            counts = np.trim_zeros(self._counts, "b")
            # Clipping more than this can look perfect, since a sparse histogram is easy to match.
            least = int(np.searchsorted(np.cumsum(counts), counts.sum() * 0.999)) + 1
            candidates = range(len(counts), max(least, _LEVELS) - 1, -16)
            kept = min(candidates, key=lambda each: _divergence(counts, each), default=len(counts))
        return min(kept * self._span / _BINS, self.largest)


def _divergence(counts: Array, kept: int) -> float:
    """The Kullback-Leibler divergence between the clipped distribution and its form in 128 levels."""
    clipped = counts[:kept].copy()
    clipped[-1] += counts[kept:].sum()
    occupied = clipped > 0
    level = (np.arange(kept) * _LEVELS // kept)[occupied]
    rounded = np.bincount(level, counts[:kept][occupied])[level] / np.bincount(level)[level]
    p, q = clipped[occupied] / clipped.sum(), np.maximum(rounded / rounded.sum(), 1e-12)
    return float(np.sum(p * np.log(p / q)))
