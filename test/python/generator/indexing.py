"""Gather and scatter in their general forms, and sorting."""

import math

import jax.numpy as jnp
import numpy as np
from jax import lax

from . import data
from .builder import Unsuitable

_AS_GIVEN = lax.GatherScatterMode.PROMISE_IN_BOUNDS


class _Access:
    """How windows of an operand are addressed, which gather and scatter share."""

    def __init__(self, b, x, unique=False):
        roles = [b.choice(["indexed", "collapsed", "window", "batch"]) for _ in x.shape]
        roles[b.integer(0, x.rank - 1)] = b.choice(["collapsed", "indexed"])
        self.collapsed, self.batch = (
            tuple(a for a in range(x.rank) if roles[a] == r) for r in ("collapsed", "batch")
        )
        self.indexed = b.permutation(a for a in range(x.rank) if roles[a] in ("indexed", "collapsed"))
        self.sizes = dict.fromkeys(self.collapsed + self.batch + (self.indexed if unique else ()), 1)
        self.sizes = {a: b.integer(1, x.shape[a]) for a in x.static_axes if b.chance()} | self.sizes
        extents = [x.shape[a] for a in self.batch] + [b.size(unique) for _ in range(b.integer(0, 2))]
        order = b.permutation(range(len(extents)))
        self.index_batch = tuple(order.index(i) for i in range(len(self.batch)))
        points = [extents[i] for i in order]
        flavor = _distinct if unique else b.choice([data.between(0, 2), data.between(-2, 8), data.edgy])
        dtype = b.dtype("iu")
        # XLA reads a large unsigned constant as a negative index.
        constant = False if flavor is data.edgy and dtype.kind == "u" else None
        self.indices = b.fresh([*points, len(self.indexed)], dtype, flavor, constant)
        if unique and math.prod(size if isinstance(size, int) else 6 for size in points) > 100:
            raise Unsuitable
        window = [size for a, size in enumerate(self.window(x.shape)) if a not in self.collapsed + self.batch]
        self.window_dims = tuple(sorted(b.permutation(range(len(points) + len(window)))[: len(window)]))
        self.shape = points
        for axis, size in zip(self.window_dims, window, strict=True):
            self.shape.insert(axis, size)

    def window(self, shape):
        return tuple(self.sizes.get(axis, size) for axis, size in enumerate(shape))

    @property
    def numbers(self):
        return self.window_dims, self.collapsed, self.indexed, self.batch, self.index_batch


def _distinct(rng, shape, dtype):
    """Index vectors that differ from each other, some out of range."""
    count, length = math.prod(shape[:-1]), shape[-1]
    side = math.ceil((count + 2) ** (1 / length))
    places = np.unravel_index(rng.permutation(side**length)[:count], [side] * length)
    return np.stack(places, -1).reshape(shape) - (dtype.kind == "i" and rng.random() < 0.3)


def gather(b):
    x = b.pick(ranks=range(1, 5))
    access = _Access(b, x)
    numbers = lax.GatherDimensionNumbers(*access.numbers)
    b.add(lambda x, at: lax.gather(x, at, numbers, access.window(x.shape), mode=_AS_GIVEN), x, access.indices)


def scatter(b):
    x = b.pick(ranks=range(1, 5))
    combiners = [lax.scatter_add, lax.scatter_mul, lax.scatter_min, lax.scatter_max] * (x.kind != "b")
    function = b.choice([lax.scatter, *combiners])
    # Which of two updates of one place wins is left to the implementation.
    unique = function is lax.scatter or b.chance(4)
    access = _Access(b, x, unique)
    numbers, promised = lax.ScatterDimensionNumbers(*access.numbers), unique and b.chance()
    operands = x, access.indices, b.like(access.shape, x.dtype)
    rounds = function in (lax.scatter_add, lax.scatter_mul)
    b.add(
        lambda *xs: function(*xs, numbers, unique_indices=promised, mode=_AS_GIVEN), *operands, rounds=rounds
    )


def take(b):
    """JAX's own spellings, with their guards."""
    x = b.pick(ranks=range(1, 5))
    axis, mode = b.integer(0, x.rank - 1), b.choice(["clip", "fill"])
    shape, function = [b.size() for _ in range(b.integer(0, 2))], jnp.take
    if b.chance():
        shape, function = (*x.shape[:axis], b.size(), *x.shape[axis + 1 :]), jnp.take_along_axis
    b.add(lambda x, at: function(x, at, axis, mode=mode), x, b.fresh(shape, jnp.int32, data.between(-6, 8)))


def sort(b):
    x = b.pick(ranks=range(1, 5), exact=True)
    axis, descending = b.integer(0, x.rank - 1), b.chance()
    if b.chance():
        function = b.choice([jnp.sort, jnp.argsort])
        b.add(lambda x: function(x, axis, descending=descending), x)
    else:
        operands = [x] + [b.like(x.shape, b.dtype(), exact=True) for _ in range(b.integer(0, 2))]
        keys = b.integer(1, len(operands))
        b.add(lambda *xs: lax.sort(xs, axis, is_stable=True, num_keys=keys), *operands)


def without_signs(x):
    """One zero and one NaN, for the ops that tell signs which implementations need not agree on."""
    return jnp.where(x == 0, 0, jnp.where(x != x, jnp.nan, x)) if jnp.issubdtype(x.dtype, jnp.floating) else x


def top_k(b):
    x = b.pick("fiu", ranks=range(1, 5), exact=True)
    k = b.integer(1, x.shape[-1] if isinstance(x.shape[-1], int) else 1)
    b.add(lambda x: lax.top_k(without_signs(x), k), x)


FAMILIES = [gather, gather, scatter, scatter, take, sort, top_k]
