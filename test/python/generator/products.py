"""Matrix products and convolutions in their general forms."""

import jax.numpy as jnp
from jax import lax

from . import data


def dot(b):
    x = b.pick("fffiu" if b.chance(4) else "f", ranks=range(5), empty=True)
    axes = b.permutation(range(x.rank))
    contracted = b.integer(min(1, x.rank), min(2, x.rank)) if not b.chance(8) else 0
    shared = axes[: b.integer(contracted, x.rank)]
    extents = [x.shape[axis] for axis in shared] + [b.size() for _ in range(b.integer(0, 2))]
    order = b.permutation(range(len(extents)))
    theirs = [order.index(i) for i in range(len(shared))]
    operands = [(x, shared), (b.like([extents[i] for i in order], x.dtype), theirs)]
    (lhs, left), (rhs, right) = b.permutation(operands)
    numbers = ((left[:contracted], right[:contracted]), (left[contracted:], right[contracted:]))
    wide = (
        {"f": jnp.float32, "i": jnp.int32, "u": jnp.uint32}[x.kind]
        if x.dtype.itemsize < 4 and b.chance(3)
        else None
    )
    b.add(lambda x, y: lax.dot_general(x, y, numbers, preferred_element_type=wide), lhs, rhs, rounds=True)


def convolution(b):
    x = b.pick("i" if b.chance(10) else "f", ranks=range(3, 6))
    count = x.rank - 2
    channel_axis = b.choice(reversed(x.static_axes))
    batch_axis, *spatial = b.permutation(axis for axis in range(x.rank) if axis != channel_axis)
    layouts = [
        (batch_axis, channel_axis, *spatial),
        b.permutation(range(x.rank)),
        b.permutation(range(x.rank)),
    ]
    channels, batch = x.shape[channel_axis], x.shape[batch_axis]
    groups = b.choice(n for n in range(1, 9) if channels % n == 0)
    batch_groups = 2 if groups == 1 and isinstance(batch, int) and batch % 2 == 0 and b.chance(6) else 1
    extents = (groups * batch_groups * b.integer(1, 3), channels // groups, *b.integers(count, 1, 3))
    # Weights are finite: implementations differ in whether padding times infinity gives NaN.
    kernel = b.fresh(
        [extents[layouts[1].index(axis)] for axis in range(x.rank)], x.dtype, data.tame, b.chance()
    )
    strides, grown, dilations = (b.integers(count, 1, 3 if b.chance(3) else 1) for _ in range(3))
    # XLA may abort on an image that is dilated along a dimension of 1.
    grown = tuple(1 if x.shape[axis] == 1 else growth for axis, growth in zip(spatial, grown, strict=True))
    padding = []
    for axis, size, dilation, growth in zip(spatial, extents[2:], dilations, grown, strict=True):
        least = (x.shape[axis] - 1) * growth + 1 if axis in x.static_axes else 1
        low = b.integer(-(least > 1), 2)
        padding.append((low, max(b.integer(-(least > 2), 2), (size - 1) * dilation + 1 - least - low)))
    settings = strides, padding, grown, dilations, lax.ConvDimensionNumbers(*layouts), groups, batch_groups
    return b.add(lambda x, kernel: lax.conv_general_dilated(x, kernel, *settings), x, kernel, rounds=True)


FAMILIES = [dot, dot, convolution, convolution]
