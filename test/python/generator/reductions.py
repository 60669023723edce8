"""Reductions over axes and over windows."""

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax


def _combiner(b, x):
    """A function, its identity, and whether it rounds."""
    if x.kind == "b":
        return b.choice([(lax.bitwise_or, False, False), (lax.bitwise_and, True, False)])
    least, most = (-np.inf, np.inf) if x.kind == "f" else (np.iinfo(x.dtype).min, np.iinfo(x.dtype).max)
    return b.choice([(lax.add, 0, True), (lax.max, least, False), (lax.min, most, False), (lax.mul, 1, True)])


def reduce(b):
    x = b.pick(ranks=range(1, 6), empty=True)
    axes, (function, identity, rounds) = b.subset(range(x.rank)), _combiner(b, x)
    if x.kind in "iu" and b.chance(5):
        function, identity = b.choice([lax.bitwise_or, lax.bitwise_xor]), 0
    start = np.array(identity, x.dtype)
    if (
        function in (lax.max, lax.min)
        and any(axis in x.static_axes and x.shape[axis] > 1 for axis in axes)
        and b.chance(3)
    ):
        # How often the initial value is applied does not matter here. To a single element, XLA never does.
        start = np.array(1, x.dtype)
    b.add(lambda x: lax.reduce(x, start, function, axes), x, rounds=rounds)


def statistic(b):
    x = b.pick("f", ranks=range(1, 6))
    axes, keep = b.subset(range(x.rank)) or (0,), b.chance()
    function = b.choice([jnp.mean, jnp.sum, jnp.var, jax.nn.logsumexp])
    b.add(lambda x: function(x, axes, keepdims=keep), x, rounds=True)


def arg_extremum(b):
    x = b.pick(ranks=range(1, 6), exact=True)
    axis, function = b.integer(0, x.rank - 1), b.choice([jnp.argmax, jnp.argmin])
    b.add(lambda x: function(x, axis), x)


def variadic(b):
    x = b.pick("iu", ranks=range(1, 5))
    y, axes = b.like(x.shape, b.dtype("iu")), b.subset(range(x.rank))
    starts = np.array(0, x.dtype), np.array(np.iinfo(y.dtype).min, y.dtype)
    b.add(lambda *xs: lax.reduce(xs, starts, lambda p, q: (p[0] + q[0], lax.max(p[1], q[1])), axes), x, y)


def cumulative(b):
    x = b.pick("fiu", ranks=range(1, 5))
    axis, backwards = b.integer(0, x.rank - 1), b.chance()
    function = b.choice([lax.cumsum, lax.cumprod, lax.cummax, lax.cummin])
    b.add(lambda x: function(x, axis, backwards), x, rounds=function in (lax.cumsum, lax.cumprod))


def _window(b, x):
    """Sizes, strides and padding. A window always fits, and never holds padding alone."""
    sizes = [b.choice([1, 2, 3, 1]) for _ in x.shape]
    padding = []
    for size, extent in zip(sizes, x.shape, strict=True):
        low = b.integer(0, size - 1)
        padding.append(
            (low, max(b.integer(0, size - 1), size - low - (extent if isinstance(extent, int) else 1)))
        )
    return sizes, [b.choice([1, 2, 1, 3]) for _ in x.shape], padding


def reduce_window(b):
    x = b.pick(ranks=range(1, 6))
    (function, identity, rounds), (sizes, strides, padding) = _combiner(b, x), _window(b, x)
    grown, dilations = (b.integers(x.rank, 1, 2 if b.chance(4) else 1) for _ in range(2))
    padding = [
        (low, high + (size - 1) * (d - 1))
        for (low, high), size, d in zip(padding, sizes, dilations, strict=True)
    ]
    settings = np.array(identity, x.dtype), function, sizes, strides, padding, grown, dilations
    b.add(lambda x: lax.reduce_window(x, *settings), x, rounds=rounds)


def pooling_gradient(b):
    """select_and_scatter. What it selects beside a NaN depends on an order that is not specified."""
    x = b.pick("f", ranks=range(1, 5), exact=True)
    window = _window(b, x)

    def gradient(x):
        finite = jnp.where(jnp.isfinite(x), x, 0)
        pooled, backward = jax.vjp(lambda x: lax.reduce_window(x, -np.inf, lax.max, *window), finite)
        return backward(pooled)

    b.add(gradient, x, rounds=True)


FAMILIES = [reduce, reduce, statistic, arg_extremum, variadic, cumulative, reduce_window, reduce_window]
FAMILIES += [pooling_gradient]
