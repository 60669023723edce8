"""Cases for the ops in Dot.td and Convolution.td."""

import numpy as np
from samples import BF16, BOOL, F16, F32, FLOATS, random

from layer_cases.case import Dynamic, case, constant, like
from stablehlo_trt.dialects import trt
from stablehlo_trt.elements import dtype_of


def whole(shape, dtype, seed=0):
    """Small whole numbers, whose sums of products are exact in any order and in every float type."""
    return np.rint(random(shape, F32, seed)).astype(dtype)


@case(lambda dtype: [Dynamic(whole((2, 3, 5), dtype)), whole((1, 5, 4), dtype)], FLOATS, tolerance=0)
def matrix_multiply(x, y):
    yield "broadcast", trt.matrix_multiply(like(x, (-1, 3, 4)), x, y)
    yield "lhs", trt.matrix_multiply(like(x, (-1, 5, 5)), x, x, transpose_lhs=True)
    yield "rhs", trt.matrix_multiply(like(x, (-1, 3, 3)), x, x, transpose_rhs=True)


@case(lambda dtype: [np.zeros((2, 0), dtype), np.zeros((0, 3), dtype)])
def matrix_multiply_of_nothing(x, y):
    yield "zeros", trt.matrix_multiply(like(x, (2, 3)), x, y)


def attention_operands(dtype):
    visible = random((1, 1, 6, 9), BOOL) | np.eye(6, 9, dtype=bool)
    keys = [random((2, 2, 9, 16), dtype, seed) for seed in (1, 2)]
    return [(random((2, 4, 6, 16)) / 4).astype(dtype), *keys, visible, random((2, 4, 6, 9), dtype)]


# The fused kernel rounds f32 to about 10 bits, even where TF32 is forbidden.
@case(attention_operands, [F32], tolerance=4e-3)
@case(attention_operands, [F16, BF16])
def attention(query, key, value, visible, bias):
    yield "plain", trt.attention(query.type, query, key, value)
    yield "causal", trt.attention(query.type, query, key, value, causal=True)
    yield "boolean", trt.attention(query.type, query, key, value, mask=visible)
    yield "additive", trt.attention(query.type, query, key, value, mask=bias)


@case(attention_operands, [F16, BF16])
def wide_attention(query, key, value, visible, bias):
    key, value = (trt.concatenation(like(x, (2, 4, 9, 16)), [x, x], 1) for x in (key, value))
    for label, options in (
        ("plain", {}),
        ("causal", {"causal": True}),
        ("boolean", {"mask": visible}),
        ("additive", {"mask": bias}),
    ):
        yield label, trt.attention(query.type, query, key, value, precision=trt.Precision.WIDE, **options)


@case(lambda dtype: [Dynamic((random((3, 2, 5, 12)) / 2).astype(dtype))], [F16, BF16])
def attention_of_dynamic_batch(x):
    yield "causal", trt.attention(x.type, x, x, x, causal=True)


def filters(dtype):
    return [Dynamic(whole((2, 4, 7, 6), dtype)), whole((4, 2, 3, 2), dtype), whole((4,), dtype)]


@case(filters, FLOATS, tolerance=0)
def convolution(x, kernel, bias):
    dtype = dtype_of(x.type)
    held_kernel, held_bias = (constant(array, dtype) for array in filters(dtype)[1:])
    for label, k, b in (
        ("inputs", kernel, bias),
        ("constants", held_kernel, held_bias),
        ("constant kernel", held_kernel, bias),
        ("constant bias", kernel, held_bias),
        ("no bias", held_kernel, None),
    ):
        yield label, trt.convolution(like(x, (-1, 4, 3, 9)), x, k, [2, 1], [1, 3], [0, 2], [1, 2], 2, bias=b)


@case(filters, [F32, F16], tolerance=0)
def deconvolution(x, kernel, _):
    held = constant(filters(F32)[1], dtype_of(x.type))
    yield "input", trt.deconvolution(like(x, (-1, 4, 14, 15)), x, kernel, [2, 3], [1, 0], [0, 2], 2)
    yield "constant", trt.deconvolution(like(x, (-1, 2, 5, 7)), x, held, [1, 1], [4, 0], [0, 0], 1)


@case(
    lambda dtype: [whole((1, 2, 4, 5, 3), dtype), whole((2, 2, 2, 3, 1), dtype)], [F32, F16], tolerance=2e-3
)
def windows_in_three_dimensions(x, kernel):
    stride, pre, post = [1, 2, 1], [1, 0, 0], [0, 1, 0]
    result = like(x, (1, 2, 4, 2, 3))
    yield "convolution", trt.convolution(result, x, kernel, stride, pre, post, [1, 1, 1], 1)
    yield "deconvolution", trt.deconvolution(like(x, (1, 2, 4, 10, 3)), x, kernel, stride, pre, post, 1)
    for kind in trt.PoolingKind:
        yield kind, trt.pooling(result, kind, x, [2, 3, 1], stride, pre, post)


@case(lambda dtype: [Dynamic(random((2, 3, 7, 6), dtype))], FLOATS)
def pooling(x):
    for kind in trt.PoolingKind:
        yield f"{kind} even", trt.pooling(like(x, (-1, 3, 4, 7)), kind, x, [3, 2], [2, 1], [1, 1], [1, 1])
        yield f"{kind} uneven", trt.pooling(like(x, (-1, 3, 4, 6)), kind, x, [3, 2], [2, 1], [2, 0], [0, 1])


@case(lambda dtype: [np.array([[[[np.nan, 1, 2, np.nan, -np.inf, -np.inf, np.inf, 3]]]], dtype)], [F32, F16])
def max_pooling_drops_nan(x):
    yield "max", trt.pooling(like(x, (1, 1, 1, 4)), trt.PoolingKind.MAX, x, [1, 2], [1, 2], [0, 0], [0, 0])
