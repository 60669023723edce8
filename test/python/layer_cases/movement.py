"""Cases for the ops in Shape.td and Indexing.td."""

import itertools

import numpy as np
from jaxlib.mlir import ir
from samples import BOOL, F16, F32, FLOATS, I32, I64, NUMBERS, random

from layer_cases.case import Dynamic, Size, case, constant, like
from stablehlo_trt.dialects import trt
from stablehlo_trt.elements import dtype_of

TYPES = (*NUMBERS, BOOL)
AT = ir.ShapedType.get_dynamic_size()
WRAP, FILL = trt.SliceMode.WRAP, trt.SliceMode.FILL


@case(lambda dtype: [random((2, 3, 4), dtype), Dynamic(random((5, 6), dtype)), random((), dtype)], TYPES)
def shuffle_and_concatenate(x, y, scalar):
    rows = trt.dim(y, 0)
    yield "static", trt.shuffle(like(x, (2, 2, 6)), x, [], first=[2, 0, 1], second=[1, 2, 0])
    yield "dynamic", trt.shuffle(like(y, (3, -1, 2)), y, [rows], first=[1, 0], second=[1, 2, 0])
    yield "scalar", trt.shuffle(like(x, (1, 1)), scalar, [])
    yield "joined", trt.concatenation(like(x, (2, 6, 4)), [x, x], 1)
    yield "joined rows", trt.concatenation(y.type, [y, y], 0)
    yield "size", rows


@case(lambda dtype: [random((4, 5), dtype), random((), dtype)], TYPES)
def slices(x, filler):
    one = constant(1, dtype_of(x.type))
    yield "backwards", trt.slice(like(x, (2, 3)), x, [], [], [1, 4], [2, -2])
    yield "repeated", trt.slice(like(x, (3, 5)), x, [], [], [2, 0], [0, 1])
    yield "wrap", trt.slice(like(x, (9, 7)), x, [], [], [0, 3], [1, 2], mode=WRAP)
    yield "fill", trt.slice(like(x, (7, 6)), x, [], [], [-2, 1], [1, 1], mode=FILL, fill=one)
    yield "strided fill", trt.slice(like(x, (4, 5)), x, [], [], [-1, 6], [2, -2], mode=FILL, fill=filler)


@case(lambda dtype: [Dynamic(random((5, 3), dtype)), Size(np.array(2, I64))], [F32, I32])
def dynamic_slices(x, size):
    rows, zero = trt.dim(x, 0), constant(0, dtype_of(x.type))
    more = trt.elementwise(size.type, trt.ElementwiseKind.SUM, rows, size)
    yield "wrap", trt.slice(x.type, x, [], [more], [0, 0], [1, 1], mode=WRAP)
    yield "fill", trt.slice(x.type, x, [size], [more], [AT, 0], [1, 1], mode=FILL, fill=zero)


@case(lambda dtype: [np.zeros((0, 3), dtype), random((2, 3), dtype), Dynamic(np.zeros((0, 3), dtype))])
def empty_tensors(nothing, x, maybe):
    one = constant(1, F32)
    yield "shuffle", trt.shuffle(like(x, (3, 0, 2)), nothing, [])
    yield "slice", trt.slice(like(x, (2, 0)), x, [], [], [0, 0], [1, 1])
    yield "padded", trt.slice(x.type, nothing, [], [], [-1, 0], [1, 1], mode=FILL, fill=one)
    yield "joined", trt.concatenation(x.type, [nothing, x], 0)
    yield "dynamic unary", trt.unary(maybe.type, trt.UnaryKind.EXP, maybe)
    yield "dynamic joined", trt.concatenation(maybe.type, [maybe, x], 0)
    yield "dynamic sum", trt.reduce(like(x, (1, 3)), trt.ReduceKind.SUM, maybe, [0])


@case(lambda dtype: [Dynamic(random((2, 2, 3, 5), dtype)), random((41,), dtype)], FLOATS, tolerance=0)
def resize(x, line):
    yield "image", trt.resize(like(x, (-1, 4, 9, 35)), x)
    yield "line", trt.resize(like(x, (41 * 47,)), line)


@case(lambda dtype: [random((2, 3, 6, 70), dtype), random((2, 9, 8, 2), dtype)], [F32, F16])
def grid_sample(x, grid):
    for border, aligned in itertools.product((False, True), repeat=2):
        sampled = trt.grid_sample(like(x, (2, 3, 9, 8)), x, grid, border=border, align_corners=aligned)
        yield f"border {border}, aligned {aligned}", sampled


def gather_operands(dtype):
    return [random((3, 4), dtype), np.array([[3, -1], [4, 0], [-4, 99]], I32), np.array(2, I64)]


@case(gather_operands, TYPES)
def gather_wraps_and_reads_zero(x, indices, scalar):
    yield "take", trt.gather(like(x, (3, 3, 2)), x, indices, 1)
    yield "scalar", trt.gather(like(x, (4,)), x, scalar, 0)


@case(lambda dtype: [random((3, 4), dtype), np.array([[3, 1], [2, 0], [0, 0]], I32)], TYPES)
def gather_elements_and_scatter(x, indices):
    yield "elements", trt.gather(like(x, (3, 2)), x, indices, 1, elements=True)
    updates = constant(random((2, 4), dtype_of(x.type), seed=1), dtype_of(x.type))
    for dtype in (I32, I64):
        yield f"scatter by {dtype}", trt.scatter(x.type, x, constant([[2], [0]], dtype), updates)


@case(gather_operands)
def gather_elements_out_of_range(x, indices, _):
    yield "elements", trt.gather(like(x, (3, 2)), x, indices, 1, elements=True)
