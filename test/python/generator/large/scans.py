"""Long reductions, running combinations and large windows."""

import math

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from .program import EXACT, FLOATS, NUMBERS


def _line(d, dtype, low=-1, high=1, nans=False):
    """A tensor whose middle axis is long."""
    length = d.length()
    before = d.others(length)
    shape = before, length, d.others(length * before) if d.chance() else 1
    return d.operand(shape, dtype, low, high, dynamic_axis=d.choice([0, 1, 1]), nans=nans)


def reduce(d):
    def paired(x):
        zeros = np.zeros((), x.dtype), np.int32(0)
        return lax.reduce((x, x.astype("int32")), zeros, lambda p, q: (p[0] + q[0], p[1] ^ q[1]), (1,))

    axes = d.choice([1, 1, (0, 1), None])
    name, dtypes, function = d.choice(
        [
            ("sum", NUMBERS[:3] + NUMBERS[5:], lambda x: x.sum(axes)),
            ("sum in f32", FLOATS, lambda x: x.sum(axes, "float32")),
            ("extremes", NUMBERS, lambda x: (x.max(axes), x.min(axes))),
            ("positions", NUMBERS, lambda x: (x.argmax(1), x.at[:, -1].set(9).argmax(1), x.argmin())),
            ("any and all", NUMBERS, lambda x: ((x > 1).any(axes), (x < 2).all(axes))),
            ("paired", ("int32",), paired),
        ]
    )
    return d.program(f"{name} over {axes}", function, _line(d, d.choice(dtypes), nans=d.chance(3)))


def cumulative(d):
    reverse = d.chance(3)
    function = d.choice([lax.cumsum, lax.cumsum, lax.cumsum, lax.cummax, lax.cummin, lax.cumprod])
    name = f"{function.__name__}{' in reverse' * reverse}"
    if function is lax.cumprod:
        return d.program(name, lambda x: function(x * 2 - 1, 1, reverse), _line(d, d.choice(EXACT), 0, 1))
    if function is not lax.cumsum:
        x = _line(d, d.choice(["float32", "int32"]), -(10**6), 10**6, nans=d.chance())
        return d.program(name, lambda x: function(x, 1, reverse), x)
    if d.chance(4):
        dtype = d.choice(FLOATS[1:])

        def in_f32(x):
            return function(x.astype("float32") / 1024, 1, reverse).astype(dtype)

        x = _line(d, dtype, 0, 3)
        return d.program(name, lambda x: function(x / 1024, 1, reverse), x, tolerance=0.02, oracle=in_f32)
    return d.program(name, lambda x: function(x, 1, reverse), _line(d, d.choice(EXACT), nans=d.chance(3)))


def _window(d, most_elements):
    """The shape of an image with its channels last, and a window's sizes, strides and padding."""
    rank = d.choice([1, 1, 2, 2, 3])
    extents = [max(4, d.length(int(d.most ** (1 / rank)))) for _ in range(rank)]
    limit = int(most_elements ** (1 / rank))
    sizes = [d.integer(1, min(limit, extent * 3 // 4)) for extent in extents]
    sizes[-1] = max(sizes[-1], d.integer(1, min(limit, extents[-1] * 3 // 4)))
    strides = [d.choice([1, size, d.integer(1, size), d.integer(1, 2 * size)]) for size in sizes]
    while (
        math.prod(
            size * extent // stride for size, extent, stride in zip(sizes, extents, strides, strict=True)
        )
        > 256 * d.most
    ):
        strides = [2 * stride for stride in strides]
    padding = [d.choice([(0, 0), (0, 0), (size // 2, (size - 1) // 2), (size - 1, 0)]) for size in sizes]
    channels = d.others(math.prod(extents), 64)
    shape = d.others(math.prod(extents) * channels, 8), *extents, channels
    return shape, ((1, *sizes, 1), (1, *strides, 1), ((0, 0), *padding, (0, 0)))


def window(d):
    shape, geometry = _window(d, d.choice([1024, 2**17]))
    kind, count = d.choice(["max", "max", "min", "sum", "mean", "mean"]), math.prod(geometry[0])
    dtype = d.choice({"sum": EXACT, "mean": FLOATS}.get(kind, FLOATS + NUMBERS))
    high = 100 if kind in ("max", "min") else 3
    x = d.operand(shape, dtype, 0, high, dynamic_axis=d.choice([0, 1]), nans=d.chance(3) and high == 100)

    def function(x):
        if kind in ("sum", "mean"):
            total = lax.reduce_window(x, np.zeros((), x.dtype), lax.add, *geometry)
            return total / count if kind == "mean" else total
        limits = (-np.inf, np.inf) if dtype in FLOATS else (np.iinfo(dtype).min, np.iinfo(dtype).max)
        return lax.reduce_window(x, np.array(limits[kind == "min"], x.dtype), getattr(lax, kind), *geometry)

    if kind != "mean":
        return d.program(f"{kind} over {geometry}", function, x)
    # The scale keeps a sum within f16, and XLA's own sum of 16-bit floats stalls.
    return d.program(
        f"mean over {geometry}",
        lambda x: function(x / 16),
        x,
        tolerance=max(1e-4, 4 * float(jnp.finfo(dtype).eps)),
        oracle=lambda x: (function(x.astype("float32") / 16) * (count < 65520 or dtype != "float16")).astype(
            dtype
        ),
    )


def pooling_gradient(d):
    d.most = min(d.most, 2**20)
    shape, geometry = _window(d, d.choice([16, 16, 300]))
    # Which of several equal elements is selected is left to the implementation.
    x = d.argument(d.rng.permutation(math.prod(shape)).astype(np.float32).reshape(shape), 0)
    function = jax.grad(lambda x: lax.reduce_window(x, -np.inf, lax.max, *geometry).sum())
    return d.program(f"the gradient of max over {geometry}", function, x)


FAMILIES = [reduce, cumulative, window, pooling_gradient]
