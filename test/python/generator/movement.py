"""Steps that move data. Shapes are computed from the operands, so that they serve any symbolic size."""

import math

import jax.numpy as jnp
from jax import lax

from . import data


def transpose(b):
    x = b.pick(ranks=range(2, 11), empty=True)
    permutation = b.permutation(range(x.rank))
    b.add(lambda x: x.transpose(permutation), x)


def reshape(b):
    """Merges a run of dimensions, perhaps none, and splits it in two, or reverses it."""
    x = b.pick(ranks=range(11), empty=True)
    start = b.integer(0, x.rank)
    stop = b.integer(start, x.rank)
    fixed = math.prod(size for size in x.shape[start:stop] if isinstance(size, int))
    factor = b.choice(n for n in range(1, 9) if fixed % n == 0)
    middle = b.choice(
        [
            lambda run: [math.prod(run)],
            lambda run: [math.prod(run) // factor, factor],
            lambda run: [factor, math.prod(run) // factor],
            lambda run: run[::-1],
        ]
    )
    b.add(
        lambda x: (
            x.reshape(*x.shape[:start], *middle(x.shape[start:stop]), *x.shape[stop:]) if x.ndim else x[None]
        ),
        x,
    )


def squeeze(b):
    x = b.pick(ranks=range(1, 11))
    axis = b.choice(axis for axis in x.static_axes if x.shape[axis] == 1)
    b.add(lambda x: x.squeeze(axis), x)


def broadcast(b):
    x, other = b.pick(ranks=range(5), empty=True), b.pick(ranks=range(1, 6), exact=True)
    place, source = b.integer(0, x.rank), b.integer(0, other.rank - 1)
    grown = {axis: b.size(static=True) for axis in x.static_axes if x.shape[axis] == 1 and b.chance()}

    def function(x, other):
        shape = [grown.get(axis, size) for axis, size in enumerate(x.shape)]
        shape.insert(place, other.shape[source])
        return lax.broadcast_in_dim(x, shape, [axis + (axis >= place) for axis in range(x.ndim)])

    b.add(function, x, other)


def high_rank(b):
    """Passes through a rank that TensorRT lacks."""
    x = b.pick(ranks=range(1, 5))
    order = b.permutation(range(x.rank))
    ones = tuple(range(x.rank, 9))
    b.add(lambda x: jnp.expand_dims(x, ones).transpose(*ones, *order).max(0).reshape(-1), x)


def iota(b):
    x, dtype = b.pick(ranks=range(1, 6), exact=True), b.dtype("fiu")
    axis = b.integer(0, x.rank - 1)
    if b.chance(4):
        b.add(lambda x: jnp.asarray(x.shape[axis], jnp.int32), x)
    else:
        b.add(lambda x: lax.broadcasted_iota(dtype, x.shape, axis), x, rounds=dtype.itemsize == 2)


def static_slice(b):
    x = b.pick(ranks=range(1, 6), empty=True)
    static, ends = x.static_axes, [None, None, 1, 2, -1, -2]
    slices = tuple(slice(b.choice(ends), b.choice(ends), b.choice([1, 1, 2, 3])) for _ in x.shape)

    def function(x):
        for axis, part in enumerate(slices):
            if axis in static:
                start, stop, stride = part.indices(x.shape[axis])
                x = lax.slice_in_dim(x, start, max(start, stop), stride, axis)
            else:
                x = lax.slice_in_dim(x, 0 if part.start is None else 1, x.shape[axis], part.step, axis)
        return x

    b.add(function, x)


def reverse(b):
    x = b.pick(ranks=range(1, 6), empty=True)
    axes = b.subset(range(x.rank))
    b.add(lambda x: lax.rev(x, axes), x)


def concatenate(b):
    x = b.pick(ranks=range(1, 6), empty=True)
    axis = b.integer(0, x.rank - 1)
    shapes = [
        (*x.shape[:axis], b.choice([x.shape[axis], b.size()]), *x.shape[axis + 1 :])
        for _ in range(b.integer(1, 2))
    ]
    b.add(
        lambda *parts: jnp.concatenate(parts, axis),
        *b.permutation([x, *(b.like(s, x.dtype) for s in shapes)]),
    )


def pad(b):
    x = b.pick(ranks=range(1, 5), empty=True)
    config = []
    for size in x.shape:
        cut = min(size if isinstance(size, int) else 0, 2)
        low = b.integer(-cut, 2)
        config.append((low, b.integer(-cut - min(low, 0), 2), b.choice([0, 0, 1, 2])))
    b.add(lambda x, value: lax.pad(x, value, config), x, b.like((), x.dtype))


def tile(b):
    x = b.pick(ranks=range(4))
    repeats = b.integers(b.integer(1, 4), 1, 3)
    b.add(lambda x: jnp.tile(x, repeats), x)


def dynamic_slice(b):
    x = b.pick(ranks=range(1, 5))
    sizes = {axis: b.integer(1, x.shape[axis]) for axis in x.static_axes}
    # With symbolic sizes, JAX's export wraps a start into i32, where the jitted function clamps it.
    flavors = [data.between(-2, 8), data.edgy if len(sizes) == x.rank else data.between(-100, 100)]
    dtype, flavor = b.dtype("iu"), b.choice(flavors)
    # XLA folds a constant unsigned start as if it were signed.
    folds_wrongly = flavor is data.edgy and jnp.issubdtype(dtype, jnp.unsignedinteger)
    starts = b.fresh([x.rank], dtype, flavor, False if folds_wrongly else None)

    def window(shape):
        return [sizes.get(axis, size) for axis, size in enumerate(shape)]

    if b.chance():
        b.add(
            lambda x, at: lax.dynamic_slice(x, at, window(x.shape), allow_negative_indices=False), x, starts
        )
    else:
        update = b.like(window(x.shape), x.dtype)
        b.add(lambda *xs: lax.dynamic_update_slice(*xs, allow_negative_indices=False), x, update, starts)


FAMILIES = [
    transpose,
    transpose,
    reshape,
    reshape,
    squeeze,
    broadcast,
    high_rank,
    iota,
    static_slice,
    reverse,
]
FAMILIES += [concatenate, pad, tile, dynamic_slice]
