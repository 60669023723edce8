"""Greedy suppression of boxes, a block of candidates at a time.

Within a block, "a box is kept unless a kept box before it overlaps it" is a triangular system, and applying
it to all boxes at once until nothing changes solves it exactly. That takes as many steps as the longest chain
of boxes that suppress each other, rather than one step a box. Only a block's overlaps are quadratic.
"""

from collections.abc import Callable
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

# A block for each class of each image, or one for each image.
CLASS_BLOCK = 128
MASK_BLOCK = 1024


def overlaps(rows: jax.Array, columns: jax.Array, margin: float = 0) -> jax.Array:
    """Intersection over union: [..., m, 4] and [..., n, 4] give [..., m, n]. `margin` widens every extent."""

    def sides(boxes: jax.Array, new_axis: int) -> list[tuple[jax.Array, jax.Array]]:
        wide = boxes.astype(jnp.promote_types(boxes.dtype, jnp.float32))
        x0, y0, x1, y1 = (jnp.expand_dims(wide[..., i], new_axis) for i in range(4))
        return [(jnp.minimum(a, b), jnp.maximum(a, b) + margin) for a, b in ((x0, x1), (y0, y1))]

    ours, theirs = sides(rows, -1), sides(columns, -2)
    width, height = (
        jax.nn.relu(jnp.minimum(end, other_end) - jnp.maximum(start, other_start))
        for (start, end), (other_start, other_end) in zip(ours, theirs, strict=True)
    )
    area, other_area = ((x1 - x0) * (y1 - y0) for (x0, x1), (y0, y1) in (ours, theirs))
    common = width * height
    return jnp.where(common > 0, common / (area + other_area - common), 0)


def take(values: jax.Array, indices: jax.Array, axis: int = -1) -> jax.Array:
    return jnp.take_along_axis(values, indices, axis, mode="promise_in_bounds", wrap_negative_indices=False)


def _settle(
    boxes: jax.Array, margin: float, survivors: Callable[[jax.Array, jax.Array], jax.Array], keep: jax.Array
) -> jax.Array:
    """Repeats `keep = survivors(overlaps with the kept boxes before each box, keep)` until it holds."""
    order = jnp.arange(boxes.shape[-2])
    earlier = jnp.where(order[:, None] > order, overlaps(boxes, boxes, margin), 0)

    def step(state: tuple[jax.Array, jax.Array]) -> tuple[jax.Array, jax.Array]:
        keep, _ = state
        updated = survivors(jnp.where(keep[..., None, :], earlier, 0), keep)
        return updated, jnp.any(updated != keep)

    return lax.while_loop(lambda state: state[1], step, (keep, jnp.array(True)))[0]


def keep_in_order(boxes: jax.Array, threshold: float) -> jax.Array:
    """Which of the boxes [..., n, 4] survive, the first having priority."""
    count = boxes.shape[-2]

    def settle(block: jax.Array, free: jax.Array) -> jax.Array:
        return _settle(block, 0, lambda rivals, _: free & ~jnp.any(rivals > threshold, -1), free)

    if count <= MASK_BLOCK:
        return settle(boxes, jnp.ones(boxes.shape[:-1], bool))

    blocks = -(-count // MASK_BLOCK)
    size = -(-count // blocks)
    padded = jnp.pad(boxes, [(0, 0)] * (boxes.ndim - 2) + [(0, blocks * size - count), (0, 0)])

    def add_block(index: jax.Array, keep: jax.Array) -> jax.Array:
        block = lax.dynamic_slice_in_dim(padded, index * size, size, axis=padded.ndim - 2)
        free = ~jnp.any((overlaps(block, padded) > threshold) & keep[..., None, :], -1)
        return lax.dynamic_update_slice_in_dim(keep, settle(block, free), index * size, axis=keep.ndim - 1)

    keep: jax.Array = lax.fori_loop(0, blocks, add_block, jnp.zeros(padded.shape[:-1], bool))
    return keep[..., :count]


class _Search(NamedTuple):
    scores: jax.Array
    """Of the candidates not yet looked at; -inf elsewhere."""
    kept_scores: jax.Array
    """In falling order; -inf in the free places."""
    kept_indices: jax.Array
    looked_at: jax.Array


def keep_best(
    boxes: jax.Array,
    scores: jax.Array,
    *,
    limit: int,
    candidates: int,
    threshold: float,
    eta: float,
    margin: float,
) -> tuple[jax.Array, jax.Array]:
    """The scores and indices [..., limit] of the survivors among the best `candidates` boxes.

    Takes boxes [..., n, 4] and scores [..., n], in which -inf marks no box; so it does in the result.
    """
    size = min(CLASS_BLOCK, candidates)
    places = jnp.arange(scores.shape[-1], dtype=jnp.int32)
    thresholds = [np.float32(threshold)]
    while eta < 1 and thresholds[-1] > 0.5 and len(thresholds) < limit:
        thresholds.append(thresholds[-1] * np.float32(eta))

    def unfinished(state: _Search) -> jax.Array:
        has_room = state.kept_scores[..., -1:] == -jnp.inf
        return jnp.any(has_room & (state.scores > -jnp.inf)) & (state.looked_at < candidates)

    def add_block(state: _Search) -> _Search:
        best, indices = lax.top_k(state.scores, size)
        block = take(boxes, indices[..., None], -2)
        present = (best > -jnp.inf) & (state.looked_at + places[:size] < candidates)
        filled = state.kept_scores > -jnp.inf
        kept = take(boxes, state.kept_indices[..., None], -2)
        older = jnp.where(filled[..., None, :], overlaps(block, kept, margin), 0)

        def free_of(rivals: jax.Array, most: jax.Array | float) -> jax.Array:
            return ~jnp.any(rivals > most, -1)

        start = present & free_of(older, threshold)

        def survivors(rivals: jax.Array, keep: jax.Array) -> jax.Array:
            if len(thresholds) == 1:
                return start & free_of(rivals, threshold)
            # The threshold that a box meets depends on how many were kept before it.
            before = filled.sum(-1, keepdims=True) + jnp.cumsum(keep, -1) - keep
            most = jnp.take(np.array(thresholds), before, mode="clip")[..., None]
            return start & free_of(older, most) & free_of(rivals, most)

        found = jnp.where(_settle(block, margin, survivors, start), best, -jnp.inf)
        kept_scores, order = lax.top_k(jnp.concatenate([state.kept_scores, found], -1), limit)
        kept_indices = take(jnp.concatenate([state.kept_indices, indices], -1), order)
        # top_k prefers the lower index among equal scores, so the block ends at its last score and index.
        later = (state.scores < best[..., -1:]) | (
            (state.scores == best[..., -1:]) & (places > indices[..., -1:])
        )
        return _Search(
            jnp.where(later, state.scores, -jnp.inf), kept_scores, kept_indices, state.looked_at + size
        )

    shape = (*scores.shape[:-1], limit)
    state = _Search(
        scores, jnp.full(shape, -jnp.inf, scores.dtype), jnp.zeros(shape, jnp.int32), jnp.int32(0)
    )
    state = add_block(state) if candidates == size else lax.while_loop(unfinished, add_block, state)
    return state.kept_scores, state.kept_indices
