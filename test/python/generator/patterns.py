"""What the optimizer rewrites, and near misses that it must leave alone.

Each part of a pattern is a step of its own, so that an intermediate may also be used elsewhere.
"""

import math
from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from stablehlo_trt.context import BILINEAR_SAMPLE

from . import data, movement, pointwise, products

_ACTIVATIONS = [jax.nn.relu, jax.nn.gelu, partial(jax.nn.gelu, approximate=False), jax.nn.silu, jax.nn.relu6]
_ACTIVATIONS += [
    jax.nn.sigmoid,
    jax.nn.softplus,
    jax.nn.elu,
    jax.nn.selu,
    jax.nn.leaky_relu,
    jax.nn.soft_sign,
]
_ACTIVATIONS += [jax.nn.hard_sigmoid, jax.nn.hard_swish, jax.nn.hard_tanh, jax.nn.mish, jax.nn.log_sigmoid]


def _nearly(b, usual, *others):
    return b.choice(others) if others and b.chance(6) else usual


def _parameter(b, shape, dtype, flavor=data.tame):
    if not all(isinstance(size, int) for size in shape):
        shape = [size if size in b.symbols or isinstance(size, int) else 1 for size in shape]
    return b.fresh(shape, dtype, flavor, constant=not b.chance(4))


def _per_channel(b, x, axes, flavor=data.tame):
    shape = [size if axis in axes else 1 for axis, size in enumerate(x.shape)]
    return _parameter(b, shape[min(axes) :], x.dtype, flavor)


def layouts(b):
    """Pointwise steps between changes of layout."""
    for _ in range(b.integer(2, 3)):
        b.choice([movement.transpose, movement.reshape, movement.broadcast])(b)
        b.choice([pointwise.arithmetic, pointwise.extremum, pointwise.selection, pointwise.conversion])(b)


def activation(b):
    b.add(b.choice(_ACTIVATIONS), b.pick("f"), rounds=True)


def spelled_activation(b):
    x = b.pick("f")
    half, one, root, cubic = (_nearly(b, c, 1.25 * c, -c) for c in (0.5, 1, math.sqrt(0.5), 0.044715))
    gate = b.choice(
        [
            lambda x: half * (one + lax.erf(x * root)),
            lambda x: half * lax.erfc(-x * root),
            lambda x: half * (one + jnp.tanh(math.sqrt(2 / math.pi) * (x + cubic * x**3))),
            lambda x: 1 / (one + jnp.exp(-x)),
        ]
    )
    other = b.like(x.shape, x.dtype) if b.chance(6) else x
    b.add(jnp.multiply, *b.permutation([other, b.add(gate, x, rounds=True)]), rounds=True)


def softmax(b, x=None):
    axis = -1 if x else None
    x = x or b.pick("f", ranks=range(1, 6))
    axis = _nearly(b, axis or b.integer(-x.rank, -1), *range(x.rank))
    if b.chance():
        function = _nearly(b, jax.nn.softmax, jax.nn.log_softmax)
        return b.add(lambda x: function(x, axis), x, rounds=True)
    shift, shift_axis, sum_axis = (
        _nearly(b, jnp.max, jnp.min),
        *(_nearly(b, axis, *range(x.rank)) for _ in "ab"),
    )
    powers = b.add(lambda x: jnp.exp(x - shift(x, shift_axis, keepdims=True)), x, rounds=True)
    return b.add(lambda powers: powers / powers.sum(sum_axis, keepdims=True), powers, rounds=True)


def normalization(b):
    source = b.pick("f", ranks=range(1, 5))
    axes = tuple(range(b.integer(-source.rank, -1), 0)) if b.chance(3) else (-1,)
    axes = _nearly(b, axes, *((axis,) for axis in range(-source.rank, 0)))
    other_axes, epsilon = _nearly(b, axes, (0,), (-1,)), b.choice([1e-5, 1e-3, 0.5])
    x = b.add(lambda x: x.astype(jnp.float32), source, rounds=True) if b.chance() else source
    style, correction = b.choice(["layer", "rms", "moments", "var"]), _nearly(b, 1, 1.25)
    centered = x if style == "rms" else b.add(lambda x: x - x.mean(axes, keepdims=True), x, rounds=True)

    def spread(x, centered):
        if style == "moments":
            return jnp.maximum(
                0, jnp.square(x).mean(other_axes, keepdims=True) - x.mean(axes, keepdims=True) ** 2
            )
        if style == "var":
            return x.var(other_axes, keepdims=True)
        squares = jnp.square(centered).mean(other_axes, keepdims=True)
        return squares if correction == 1 else squares * correction

    scale = b.choice([lambda x, v: x * lax.rsqrt(v + epsilon), lambda x, v: x / jnp.sqrt(v + epsilon)])
    y = b.add(scale, centered, b.add(spread, x, centered, rounds=True), rounds=True)
    y = b.add(lambda y: y.astype(source.dtype), y, rounds=True)
    for function in b.subset([jnp.multiply, jnp.add]):
        y = b.add(
            function, y, _per_channel(b, y, [axis % y.rank for axis in _nearly(b, axes, (0,))]), rounds=True
        )


def folding(b):
    """A product with constant weights, then what may be folded into them."""
    if b.chance():
        y = products.convolution(b)
    else:
        x = b.pick("f", ranks=range(1, 5))
        for _ in range(b.integer(1, 3)):
            y = b.add(
                jnp.matmul, x, b.fresh([x.shape[-1], b.size(True)], x.dtype, data.tame, True), rounds=True
            )
    if y.kind == "f":
        _epilogue(b, y, b.integer(0, y.rank - 1))


def _epilogue(b, y, axis):
    """Scales and shifts, mostly along `axis`, then perhaps a residual and an activation."""
    for _ in range(b.integer(1, 3)):
        function = b.choice([jnp.add, jnp.multiply, jnp.subtract, jnp.divide])
        if b.chance(4):
            amount = _parameter(b, (), y.dtype, data.positive)
        else:
            amount = _per_channel(b, y, [_nearly(b, axis, *range(y.rank))], data.positive)
        # Dividing by a sum would let rounding choose the side of the pole.
        operands = (y, amount) if function is jnp.divide else _nearly(b, (y, amount), (amount, y))
        y = b.add(function, *operands, rounds=True)
    if b.chance(3):
        y = b.add(jnp.add, y, b.like(y.shape, y.dtype), rounds=True)
    return b.add(b.choice(_ACTIVATIONS[:5]), y, rounds=True) if b.chance() else y


def product_of_functions(b):
    """The functions are not 0 at 0, which shows if the terms are padded ahead of them."""
    dtype, terms = b.dtype("f"), b.choice([5, 7, 6, 13, 16, *b.symbols])
    functions = [jnp.exp, jnp.log, jnp.reciprocal, jax.nn.sigmoid, lambda x: x + 1, lambda x: x]
    x, y = (
        b.add(b.choice(functions), b.fresh(shape, dtype, data.positive), rounds=True)
        for shape in ([b.size(), terms], [terms, b.size()])
    )
    b.add(jnp.matmul, x, y, rounds=True)


def own_parts(b):
    """A computed tensor meets a part of itself, and the result is reduced."""
    x = b.add(jnp.sin, b.pick("f", ranks=range(1, 4)), rounds=True)
    axis = b.integer(0, x.rank - 1)
    part = b.choice(
        [
            lambda x: lax.slice_in_dim(x, 0, 1, axis=axis),
            lambda x: x.sum(axis, keepdims=True),
            lambda x: jax.nn.softmax(x, axis),
            lambda x: x @ (x.mT @ x) if x.ndim > 1 else x[:, None],
        ]
    )
    y = b.add(
        b.choice([jnp.subtract, jnp.multiply]), *b.permutation([x, b.add(part, x, rounds=True)]), rounds=True
    )
    axes = b.subset(range(y.rank))
    b.add(partial(b.choice([jnp.sum, jnp.max, jnp.mean]), axis=axes), y, rounds=True)


def convolutional_layers(b):
    """On NHWC images whose channels fill the tensor cores."""
    x = b.fresh(
        [b.choice([2, 1, 3, *b.symbols]), *b.integers(2, 2, 6), b.choice([8, 3])], b.dtype("f"), data.tame
    )
    for _ in range(b.integer(1, 3)):
        window, strides = b.integers(2, 1, 3), b.integers(2, 1, 1 + b.chance(3))
        kernel = _parameter(b, [*window, x.shape[-1], b.choice([8, 16])], x.dtype)
        convolve = partial(
            lax.conv_general_dilated,
            window_strides=strides,
            padding=b.choice(["SAME", [(size - 1, 0) for size in window]]),
            dimension_numbers=("NHWC", "HWIO", "NHWC"),
        )
        x = _epilogue(b, b.add(convolve, x, kernel, rounds=True), 3)


def convolve_groups(b, x, kernel, groups):
    convolve = partial(
        lax.conv_general_dilated,
        window_strides=b.integers(2, 1, 2),
        padding="SAME",
        rhs_dilation=b.integers(2, 1, 2),
        dimension_numbers=("NHWC", "HWIO", "NHWC"),
        feature_group_count=groups,
    )
    return b.add(convolve, x, kernel, rounds=True)


def grouped_convolution(b):
    """Its window may be too long for slices."""
    groups, inputs, dtype = b.integer(2, 3), b.choice([8, 3, 16]), b.dtype("f")
    x = b.fresh([b.choice([2, 1, *b.symbols]), *b.integers(2, 2, 7), groups * inputs], dtype, data.tame)
    window = b.choice([b.integers(2, 1, 3), [1, 28], [5, 6]])
    kernel = _parameter(b, [*window, inputs, groups * b.choice([8, 2])], dtype)
    y = _epilogue(b, convolve_groups(b, x, kernel, groups), 3)
    b.add(b.choice(_ACTIVATIONS[:4]), y, rounds=True)


def activated_product(b):
    """Of images, or now and then of a lower rank."""
    x = b.fresh([*b.integers(_nearly(b, 3, 2), 1, 4), 8], b.dtype("f"), data.tame)
    y = b.add(jnp.matmul, x, _parameter(b, [8, 8], x.dtype), rounds=True)
    y = b.add(jnp.add, y, _per_channel(b, y, [y.rank - 1]), rounds=True) if b.chance() else y
    gate = b.add(jax.nn.sigmoid, _nearly(b, y, x), rounds=True)
    b.add(jnp.multiply, *b.permutation([y, gate]), rounds=True)
    b.add(partial(jax.nn.gelu, approximate=False), y, rounds=True)


def quantized_product(b):
    """The steps are powers of two, so every code is certain. Now and then the input stays as it is."""
    x = b.fresh([b.size(), 16], jnp.float32, data.tame)
    weights = b.fresh([16, b.choice([8, 3])], jnp.float32, data.tame, not b.chance(6))
    steps = 2.0 ** np.float32(b.integers(b.choice([1, weights.shape[1]]), -7, -4))

    def rounded(x, step):
        return jnp.clip(jnp.round(x / step), -128, 127) * step

    x = x if b.chance(6) else b.add(partial(rounded, step=2**-5), x)
    b.add(jnp.matmul, x, b.add(partial(rounded, step=steps), weights), rounds=True)


def _weigh_pixels(images, grid, *, border, align_corners):
    def shares(points, size):
        places = (points + 1) / 2 * (size - 1) if align_corners else ((points + 1) * size - 1) / 2
        places = jnp.clip(places, 0, size - 1) if border else places
        return jnp.maximum(1 - abs(places[..., None] - jnp.arange(size, dtype=places.dtype)), 0)

    rows, columns = shares(grid[..., 1], images.shape[2]), shares(grid[..., 0], images.shape[3])
    return (images[:, :, None, None] * rows[:, None, ..., None] * columns[:, None, ..., None, :]).sum((4, 5))


def bilinear_sample(b):
    """An image of one row or column is no layer. JAX exports no composite beside a symbolic dimension."""
    sample = _weigh_pixels if b.symbols else lax.composite(_weigh_pixels, BILINEAR_SAMPLE)
    images = b.fresh(b.integers(4, 1, 4), jnp.float32, data.tame)
    grid = b.fresh([images.shape[0], *b.integers(2, 1, 3), 2], jnp.float32, data.tame)
    b.add(partial(sample, border=b.chance(), align_corners=b.chance()), images, grid, rounds=True)


def sum_of_products(b):
    dtype, rows, width = b.dtype("f"), [b.size() for _ in range(b.integer(1, 2))], b.choice([16, 24, 7])
    terms = []
    for count in b.integers(b.integer(2, 3), 1, 9):
        x = b.fresh([*_nearly(b, rows, [1]), count], dtype, _nearly(b, data.tame, data.with_nans))
        y = b.add(jnp.matmul, x, _parameter(b, [count, width], dtype), rounds=True)
        terms.append(b.add(jnp.add, y, _parameter(b, [width], dtype), rounds=True) if b.chance() else y)
    b.add(lambda first, *others: sum(others, first), *terms, rounds=True)


def pointwise_layers(b):
    """Products with constant weights, whose rows span several dimensions."""
    x = b.fresh([b.size(), *b.integers(b.integer(1, 3), 1, 3), 8], b.dtype("f"), data.tame)
    for _ in range(b.integer(1, 2)):
        weights = _parameter(b, [x.shape[-1], b.choice([8, 16])], x.dtype)
        x = _epilogue(b, b.add(jnp.matmul, x, weights, rounds=True), x.rank - 1)


def attention(b):
    dtype, batch, length, groups = b.dtype("f"), b.size(), b.size(), b.integer(1, 2)
    keys, size, heads = b.choice([length, b.size()]), b.choice([8, 16, 3]), groups * b.integer(1, 2)
    library = dtype != jnp.float16 and b.chance()
    q = b.fresh([batch, length, heads, size], dtype, _nearly(b, data.tame, data.with_nans))
    k, v = (b.fresh([batch, keys, groups if library else heads, size], dtype, data.tame) for _ in "kv")
    mask_shape = [b.choice([1, batch]), b.choice([1, heads]), b.choice([length, 1]), keys]
    masks = {name: b.fresh(mask_shape, kind) for name, kind in b.subset([("mask", bool), ("bias", dtype)])}
    causal, scale = b.chance(), b.choice([size**-0.5, 1.0, 0.3, -0.5])
    if library:

        def attend(q, k, v, *extras):
            given = dict(zip(masks, extras, strict=True))
            return jax.nn.dot_product_attention(q, k, v, **given, scale=scale, is_causal=causal)

        b.add(attend, q, k, v, *masks.values(), rounds=True)
        return
    scores = b.add(lambda q, k: jnp.einsum("bthd,bshd->bhts", q, k) * scale, q, k, rounds=True)
    hidden = b.choice([-jnp.inf, float(jnp.finfo(dtype).min) if dtype.itemsize < 8 else -1e30, -1e4, -2.0])
    if "bias" in masks:
        scores = b.add(jnp.add, scores, masks["bias"], rounds=True)
    triangle, offset = _nearly(b, jnp.tril, jnp.triu), _nearly(b, 0, 1, -1)

    def earlier(x):
        return triangle(jnp.ones(x.shape[2:], bool), offset)

    if "mask" in masks and causal and b.chance():
        join = _nearly(b, jnp.logical_and, jnp.logical_or)
        scores = b.add(lambda x, mask: jnp.where(join(earlier(x), mask), x, hidden), scores, masks["mask"])
    else:
        if "mask" in masks:
            scores = b.add(lambda x, mask: jnp.where(mask, x, hidden), scores, masks["mask"])
        if causal:
            scores = b.add(lambda x: jnp.where(earlier(x), x, hidden), scores)
    b.add(partial(jnp.einsum, "bhts,bshd->bthd"), softmax(b, scores), v, rounds=True)


def resize(b):
    x = b.pick("f", ranks=range(2, 5))
    sizes = {axis: b.choice([2 * x.shape[axis], b.size(True)]) for axis in b.subset(x.static_axes[-3:])}
    method = b.choice(["nearest", "linear"])

    def function(x):
        # A linear resize multiplies by zeros, or does not, so it may spread a NaN or not.
        x = jnp.where(jnp.isfinite(x), x, 0) if method == "linear" else x
        return jax.image.resize(x, [sizes.get(axis, size) for axis, size in enumerate(x.shape)], method)

    if x.exact or method == "nearest":
        b.add(function, x, rounds=method == "linear")


FAMILIES = [layouts, layouts, activation, spelled_activation, softmax, normalization, normalization, folding]
FAMILIES += [folding, attention, attention, resize, product_of_functions, own_parts, convolutional_layers]
FAMILIES += [sum_of_products, pointwise_layers, grouped_convolution, activated_product]
FAMILIES += [quantized_product, bilinear_sample]
