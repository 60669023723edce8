"""Products of many terms, convolutions with large windows, and long softmaxes and norms."""

import math

import jax
import jax.numpy as jnp
from jax import lax

from .program import FLOATS


def _rounding(dtype):
    return max(1e-4, 4 * float(jnp.finfo(dtype).eps))


def _in_f32(function, dtype):
    """On a GPU, XLA lacks some products and convolutions of integers. These numbers are exact in f32."""
    return lambda *xs: jnp.round(function(*(x.astype("float32") for x in xs), "float32")).astype(dtype)


def product(d):
    terms, dtype = d.length(2**19), d.choice([*FLOATS, "int8", "uint8", "int32"])
    rows = d.others(terms, 2**17)
    columns = d.others(max(terms, rows), 2**30 // (terms * rows) + 1)
    x = d.operand((rows, terms), dtype, -2, 2, dynamic_axis=0)
    y, result = d.operand((terms, columns), dtype, -1, 1), "float32" if dtype in FLOATS else "int32"

    def function(x, y, result=result):
        return jnp.dot(x, y, preferred_element_type=result)

    return d.program("product", function, x, y, oracle=_in_f32(function, result))


def product_of_tables(d):
    """One factor is computed from positions alone, as the matrix of a Fourier transform is."""
    terms, dtype = d.length(2**12), d.choice(FLOATS)
    columns, name = d.length(d.most // terms), d.choice(["cos", "log"])

    def function(x):
        angles = (jnp.arange(terms)[:, None] * jnp.arange(columns) % 97 + 1) / 16
        return x @ getattr(jnp, name)(angles).astype(dtype)

    x = d.operand((d.others(max(terms, columns), 64), terms), dtype, dynamic_axis=0)
    tolerance = max(4e-3, _rounding(dtype))
    return d.program(f"{name} table of {columns} columns, product", function, x, tolerance=tolerance)


def convolution(d):
    rank, dtype = d.choice([1, 1, 2]), d.choice([*FLOATS, "float32", "int8", "int32"])
    extents = [max(8, d.length(int(min(d.most, 2**20) ** (1 / rank)))) for _ in range(rank)]
    # Neither we nor XLA on a GPU take a larger window of 32-bit integers.
    largest = (256, 16) if dtype == "int32" else (1100, 33)
    sizes = [d.integer(1, min(extent // 2, largest[rank - 1])) for extent in extents]
    strides = [d.choice([1, size, d.integer(1, 2 * size)]) for size in sizes]
    dilations = [
        d.choice([1, 1, d.integer(1, n // 2 // size)]) for n, size in zip(extents, sizes, strict=True)
    ]
    pixels, groups = math.prod(extents), d.choice([1, 1, 4])
    room = max(1, min(d.most // pixels, 2**31 // (pixels * math.prod(sizes))) // groups)
    inputs, outputs = (d.integer(1, min(room, 64)) for _ in range(2))
    holes = [1] * rank
    if d.chance(4):
        holes, strides, dilations = strides, holes, holes
        extents = [max(2, extent // step) for extent, step in zip(extents, holes, strict=True)]
    padding = [(size - 1, size // 2) if holes != [1] * rank or d.chance() else (0, 0) for size in sizes]
    settings, result = (strides, padding, holes, dilations), dtype if dtype in FLOATS else "int32"

    def function(x, kernel, result=result):
        options = {"feature_group_count": groups, "preferred_element_type": result}
        return lax.conv_general_dilated(x, kernel, *settings, **options)

    shape = d.others(pixels * groups * max(inputs, outputs), 4), groups * inputs, *extents
    x = d.operand(shape, dtype, -2, 2, dynamic_axis=d.choice([0, 2]))
    kernel = d.operand((groups * outputs, inputs, *sizes), dtype, -1, 1)
    tolerance = _rounding(dtype) if dtype in FLOATS else 0
    oracle = _in_f32(function, result)
    return d.program(f"convolution {settings}", function, x, kernel, tolerance=tolerance, oracle=oracle)


def image_layer(d):
    """A layer of a vision model, whose form depends on its channels and on the size of its patches."""
    inputs, outputs = (d.choice([3, 16, 64, 256, d.integer(1, 300)]) for _ in range(2))
    size, stride, dtype = d.choice([1, 3, 3, 5, 7]), d.choice([1, 1, 2]), d.choice(FLOATS)
    side = d.integer(8, max(8, math.isqrt(d.most // max(inputs, outputs))))
    batch = d.others(side * side * max(inputs, outputs), 256)
    x = d.operand((batch, side, side, inputs), dtype, -2, 2, dynamic_axis=d.choice([0, 1]))
    kernel, bias = d.operand((size, size, inputs, outputs), dtype, -1, 1), d.operand((outputs,), dtype)

    def function(x, kernel, bias):
        layout = "NHWC", "HWIO", "NHWC"
        y = lax.conv_general_dilated(x, kernel, (stride, stride), "SAME", dimension_numbers=layout)
        return jax.nn.relu(y + bias)

    return d.program(f"layer of stride {stride}", function, x, kernel, bias, tolerance=_rounding(dtype))


def pooled_depthwise_layer(d):
    """The form of the convolution and that of the pooling depend on the size of the image."""
    channels, size, stride = (
        d.choice([16, 96, d.integer(2, 300)]),
        d.choice([3, 3, 5, 7]),
        d.choice([1, 1, 2]),
    )
    dtype, name = d.choice(FLOATS), d.choice(["mean", "sum", "max"])
    side = max(4, math.isqrt(d.length() // channels))
    batch = d.others(side * side * channels, 64)
    x = d.operand((batch, side, side, channels), dtype, -2, 2, dynamic_axis=0)
    kernel = d.operand((size, size, 1, channels), dtype, -1, 1)

    def function(x, kernel):
        options = {"dimension_numbers": ("NHWC", "HWIO", "NHWC"), "feature_group_count": channels}
        y = lax.conv_general_dilated(x, kernel, (stride, stride), "SAME", **options)
        return y, getattr(y.astype("float32"), name)((1, 2))

    description = f"{name} of a depthwise layer of stride {stride}"
    return d.program(description, function, x, kernel, tolerance=_rounding(dtype))


def normalization(d):
    length, dtype, axis = d.length(), d.choice(FLOATS), d.choice([1, 1, 0])
    x = d.operand(
        (d.others(length), length)[:: 1 if axis else -1], dtype, -9, 9, dynamic_axis=d.choice([0, 1])
    )
    name, core = d.choice(
        [
            ("layer norm", lambda x: jax.nn.standardize(x, axis, algorithm="stable")),
            ("RMS norm", lambda x: x * lax.rsqrt((x * x).mean(axis, keepdims=True) + 1e-6)),
            ("mean and variance", lambda x: (x.mean(axis) + 9, x.var(axis))),
        ]
    )

    def function(x):
        return jax.tree.map(lambda y: y.astype(dtype), core(x.astype("float32")))

    return d.program(f"{name} along {axis}", function, x, tolerance=_rounding(dtype))


def group_norm(d):
    """Of two images that are joined by their channels, which lie last."""
    groups, dtype = d.choice([1, 4, 32]), d.choice(FLOATS)
    widths = [groups * d.integer(1, 12) for _ in range(2)]
    side = max(2, math.isqrt(d.length() // sum(widths)))
    batch = d.others(side * side * sum(widths), 8)
    images = [d.operand((batch, side, side, width), dtype, -9, 9, dynamic_axis=0) for width in widths]

    def function(*images):
        joined = jnp.concatenate(images, -1)
        grouped = joined.transpose(0, 3, 1, 2).reshape(joined.shape[0], groups, -1)
        return jax.nn.standardize(grouped.astype("float32"), algorithm="stable").astype(dtype), joined + 1

    return d.program(f"norm of {groups} groups", function, *images, tolerance=_rounding(dtype))


def softmax(d):
    length, dtype, axis = d.length(), d.choice(FLOATS), d.choice([1, 1, 0])
    scale = d.choice([0.3, 7.7, 333.3] + [1.1e7, 3.3e12, 7.7e30] * (dtype != "float16"))
    x = d.operand(
        (d.others(length), length)[:: 1 if axis else -1], dtype, -9, 9, dynamic_axis=d.choice([0, 1])
    )
    core = d.choice([jax.nn.softmax, jax.nn.softmax, jax.nn.log_softmax, jax.nn.logsumexp])

    def function(x, apart=lambda logits: logits):
        return core(apart(x * scale).astype("float32"), axis)

    # XLA itself may skip the rounding of a product that it fuses.
    def oracle(x):
        return function(x, lax.optimization_barrier)

    tolerance = 1e-3 if dtype == "float32" else 0.03
    # The logarithm of a sum near 1 is near 0, and keeps the whole of that sum's rounding.
    noise = 0 if core is jax.nn.softmax else 4 * 2.0**-23
    description = f"{core.__name__} of {scale} x along {axis}"
    return d.program(description, function, x, tolerance=tolerance, noise=noise, oracle=oracle)


def attention(d):
    keys, width, dtype = d.length(2**15), d.choice([16, 64, 80, 128]), d.choice(FLOATS)
    causal = keys * keys <= 4 * d.most and d.chance()
    queries = keys if causal else d.others(keys)
    heads = d.others(keys * max(queries // 4, width), 8)
    q = d.operand((1, queries, heads, width), dtype, -1, 1, dynamic_axis=1 if causal else None)
    k, v = (d.operand((1, keys, heads, width), dtype, low, 2, dynamic_axis=1) for low in (-2, 0))

    def function(q, k, v):
        return jax.nn.dot_product_attention(q, k, v, is_causal=causal)

    def oracle(*operands):
        return function(*(x.astype("float32") for x in operands)).astype(dtype)

    tolerance = max(4e-3, _rounding(dtype))
    return d.program(f"{'causal ' * causal}attention", function, q, k, v, tolerance=tolerance, oracle=oracle)


FAMILIES = [
    product,
    product_of_tables,
    convolution,
    image_layer,
    pooled_depthwise_layer,
    normalization,
    group_norm,
    softmax,
    attention,
]
