"""`grid_sample`, for images and volumes: one gather of whole pixels for each corner."""

from __future__ import annotations

import functools
import itertools
import math
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from stablehlo_trt.context import BILINEAR_SAMPLE
from stablehlo_trt.frontend.aten.axes import taken
from stablehlo_trt.frontend.aten.dtypes import cast, widened
from stablehlo_trt.frontend.aten.registry import Call, lowers
from stablehlo_trt.frontend.aten.resize import cubic

_LINEAR, _NEAREST = 0, 1
_ZEROS, _BORDER, _REFLECTION = 0, 1, 2


def _inside(places: jax.Array, size: jax.Array, padding: int, align_corners: bool) -> jax.Array:
    """Where the padding reads from. Zeros are no part of the image, so their places stay outside."""
    if padding == _REFLECTION:
        low, span = (0, jnp.maximum(size - 1, 1)) if align_corners else (-0.5, size)
        distances = jnp.abs(places - low)
        turns = jnp.floor(distances / (2 * span))
        places = low + span - jnp.abs(distances - turns * 2 * span - span)
    # As in PyTorch, NaN is clipped to 0.
    return places if padding == _ZEROS else jnp.where(places > 0, jnp.minimum(places, size - 1), 0)


def _taps(places: jax.Array, size: jax.Array, mode: int, *edges: Any) -> list[tuple[jax.Array, Any]]:
    """Along one axis, the places to read and their weights."""
    if mode == _NEAREST:
        return [(jnp.round(_inside(places, size, *edges)), 1)]
    places = _inside(places, size, *edges) if mode == _LINEAR else places
    floors = jnp.floor(places)
    rest = places - floors
    if mode == _LINEAR:
        return [(floors, 1 - rest), (floors + 1, rest)]
    return [(_inside(floors + step, size, *edges), cubic(jnp, rest - step, -0.75)) for step in (-1, 0, 1, 2)]


def _sampled(x: jax.Array, grid: jax.Array, mode: int, padding: int, align_corners: bool) -> jax.Array:
    batch, channels, *sizes = x.shape
    count, area = math.prod(grid.shape[1:-1]), math.prod(sizes)
    pixels = jnp.moveaxis(x, 1, -1).reshape(batch * area, channels)
    points = widened(grid).reshape(batch, count, len(sizes))
    firsts = lax.broadcasted_iota(np.int32, (batch, 1), 0) * cast(area, np.int32)
    axes = []
    for axis, size in enumerate(sizes):
        # The grid has the last axis first.
        unit, extent = points[..., len(sizes) - 1 - axis] + 1, cast(size, points.dtype)
        places = unit / 2 * (extent - 1) if align_corners else (unit * extent - 1) / 2
        stride = cast(math.prod(sizes[axis + 1 :]), np.int32)
        taps = _taps(places, extent, mode, padding, align_corners)
        axes.append(
            [
                (cast(place, np.int32) * stride, (place >= 0) & (place < extent), weight)
                for place, weight in taps
            ]
        )
    terms = []
    for corner in itertools.product(*axes):
        offsets, insides, weights = zip(*corner, strict=True)
        is_inside = functools.reduce(jnp.logical_and, insides)
        values = widened(taken(pixels, 0, functools.reduce(jnp.add, offsets, firsts)))
        weight = jnp.broadcast_to(math.prod(weights), is_inside.shape)
        terms.append(jnp.where(is_inside[..., None], values * weight[..., None], 0))
    sums = cast(functools.reduce(jnp.add, terms), x.dtype)
    return jnp.moveaxis(sums.reshape(batch, *grid.shape[1:-1], channels), -1, 1)


@functools.partial(lax.composite, name=BILINEAR_SAMPLE)
def _bilinear(x: jax.Array, grid: jax.Array, *, border: bool, align_corners: bool) -> jax.Array:
    return _sampled(x, grid, _LINEAR, _BORDER if border else _ZEROS, align_corners)


@lowers("grid_sampler_2d", "grid_sampler_3d", "grid_sampler")
def grid_sample(
    call: Call, x: jax.Array, grid: jax.Array, mode: int, padding: int, align_corners: bool
) -> jax.Array:
    # JAX cannot export a composite from a program that has a symbolic dimension anywhere.
    if x.ndim == 4 and mode == _LINEAR and padding != _REFLECTION and call.sizes.are_static:
        whole: jax.Array = _bilinear(x, grid, border=padding == _BORDER, align_corners=bool(align_corners))
        return whole
    return _sampled(x, grid, mode, padding, align_corners)
