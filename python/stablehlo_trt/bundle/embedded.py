"""Finds a program's weights in the plans that were built from it, so that a file holds them once."""

from __future__ import annotations

import dataclasses
import itertools
import math
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from stablehlo_trt.bundle.signature import Array

LEAST_EMBEDDED_BYTES = 1 << 16

_KEY_BYTES = 8
# A plan is sampled at this distance. A weight has a key for each distance from a sample, so none is missed.
_STEP = 64
_PROBE_BYTES = _STEP + _KEY_BYTES
_SAMPLES_AT_ONCE = 1 << 18
_COMPARED_AT_ONCE = 1 << 20
# A weight of few distinct values matches in many places.
_MOST_TRIES = 4
_MOST_JOINED = 16


@dataclasses.dataclass(frozen=True)
class Place:
    """Where a weight lies, as a matrix with `rows` rows. The offset and the strides count bytes."""

    offset: int
    rows: int
    strides: tuple[int, int]

    def end(self, elements: int, itemsize: int) -> int:
        last_row, last_column = self.rows - 1, elements // self.rows - 1
        return self.offset + last_row * self.strides[0] + last_column * self.strides[1] + itemsize

    def view(self, data: Any, elements: int, dtype: np.dtype[Any]) -> Array:
        return np.ndarray((self.rows, elements // self.rows), dtype, data, self.offset, self.strides)


@dataclasses.dataclass(frozen=True)
class _Layout:
    """One way in which TensorRT may keep a weight: each of `lines` in one piece, at equal distances."""

    weight: int
    lines: Array
    transposed: bool

    @property
    def probe_start(self) -> tuple[int, int]:
        """A line, and an element of it. Tables tend to begin and end with zeros."""
        count, length = self.lines.shape
        return (count - 1) // 2, (length - _PROBE_BYTES // self.lines.itemsize) // 2

    def probe(self, lines_later: int = 0) -> bytes:
        line, element = self.probe_start
        return self.lines[line + lines_later, element:][: _PROBE_BYTES // self.lines.itemsize].tobytes()

    def place(self, plan: memoryview, found: int) -> Place | None:
        """`found` is where the probe may be."""
        (count, length), itemsize = self.lines.shape, self.lines.itemsize
        if found < 0 or plan[found : found + _PROBE_BYTES] != self.probe():
            return None
        pitch = length * itemsize
        if count > 1:
            # The lines of weights that were joined to this one come between.
            gap = bytes(plan[found + pitch : found + _MOST_JOINED * pitch]).find(self.probe(1))
            if gap < 0:
                return None
            pitch += gap
        line, element = self.probe_start
        place = Place(found - line * pitch - element * itemsize, count, (pitch, itemsize))
        if place.offset < 0 or place.end(self.lines.size, itemsize) > len(plan):
            return None
        if not _are_equal(place.view(plan, self.lines.size, self.lines.dtype), self.lines):
            return None
        return Place(place.offset, length, (itemsize, pitch)) if self.transposed else place


def find_weights(weights: Mapping[int, Array], plan: bytes) -> dict[int, Place]:
    """Those whose every bit the plan holds. It reads the plan once, whatever their number."""
    layouts = [each for number, array in weights.items() for each in _layouts(number, array)]
    if not layouts or len(plan) < LEAST_EMBEDDED_BYTES:
        return {}
    keys = [_keys(each.probe(), 1)[:_STEP].tolist() for each in layouts]
    positions = _positions(np.unique(np.array(keys, np.uint64)), plan)
    places: dict[int, Place] = {}
    for layout, own in zip(layouts, keys, strict=True):
        starts = sorted({at - shift for shift, key in enumerate(own) for at in positions.get(key, ())})
        for start in starts[:_MOST_TRIES]:
            if layout.weight not in places and (place := layout.place(memoryview(plan), start)):
                places[layout.weight] = place
    return places


def _layouts(number: int, array: Array) -> Iterator[_Layout]:
    if array.nbytes < LEAST_EMBEDDED_BYTES or array.itemsize > _KEY_BYTES or not array.flags.c_contiguous:
        return
    bits = array.view(f"u{array.itemsize}")
    for rows in dict.fromkeys(math.prod(array.shape[:axis]) for axis in range(array.ndim)):
        matrix = bits.reshape(rows, -1)
        for lines, transposed in (matrix, False), (matrix.T, True):
            if lines.shape[1] * lines.itemsize >= _PROBE_BYTES:
                yield _Layout(number, lines, transposed)


def _keys(data: bytes, step: int) -> Array:
    return np.ndarray(((len(data) - _KEY_BYTES) // step + 1,), np.uint64, data, strides=(step,))


def _positions(keys: Array, plan: bytes) -> dict[int, list[int]]:
    """For each of the sorted keys, its first sample in each stretch of the plan."""
    samples = _keys(plan, _STEP)
    positions: dict[int, list[int]] = {}
    for start in range(0, len(samples), _SAMPLES_AT_ONCE):
        stretch = samples[start : start + _SAMPLES_AT_ONCE].copy()
        hits = np.flatnonzero(keys.take(keys.searchsorted(stretch), mode="clip") == stretch)
        found, first = np.unique(stretch[hits], return_index=True)
        for key, index in zip(found.tolist(), hits[first].tolist(), strict=True):
            positions.setdefault(key, []).append((start + index) * _STEP)
    return positions


def _are_equal(a: Array, b: Array) -> bool:
    """Tile by tile, which keeps a transposed matrix in the processor's cache."""
    height = min(len(a), math.isqrt(_COMPARED_AT_ONCE))
    width = _COMPARED_AT_ONCE // height
    corners = itertools.product(range(0, a.shape[0], height), range(0, a.shape[1], width))
    tiles = (np.s_[top : top + height, left : left + width] for top, left in corners)
    return all(np.array_equal(a[tile], b[tile]) for tile in tiles)
