"""Cases for the ops in ControlFlow.td."""

import numpy as np
from jaxlib.mlir import ir
from samples import BOOL, F32, I32, I64, NUMBERS, random

from layer_cases.case import Dynamic, case, constant, like, tensor
from stablehlo_trt.dialects import trt
from stablehlo_trt.dialects.accessors import shape_of

Kind = trt.ElementwiseKind


def define(region, types, body):
    block = region.blocks.append(*types)
    with ir.InsertionPoint(block):
        trt.yield_(body(*block.arguments))


def while_loop(inits, condition, body):
    types = [value.type for value in inits]
    op = trt.WhileOp(types, inits)
    define(op.condition, types, lambda *carried: [condition(*carried)])
    define(op.body, types, body)
    return op.results


def for_loop(count, inits, sequences, body, stacks=()):
    types = [value.type for value in inits]
    op = trt.ForOp([*types, *stacks], count, inits, sequences)
    define(op.body, types + [like(each, shape_of(each)[1:]) for each in sequences], body)
    return op.results


def either(condition, type, on_true, on_false):
    op = trt.IfOp([type], condition)
    define(op.on_true, [], lambda: [on_true()])
    define(op.on_false, [], lambda: [on_false()])
    return op.result


def add(x, y):
    return trt.elementwise(x.type, Kind.SUM, x, y)


def less(x, y):
    return trt.elementwise(like(x, dtype=BOOL), Kind.LESS, x, y)


def repeat(limit, x, step):
    """Applies `step(i, x)` for `i` from 0 to the limit, in a while loop."""
    zero, one = constant(0, I32), constant(1, I32)
    return while_loop([zero, x], lambda i, _: less(i, limit), lambda i, x: [add(i, one), step(i, x)])[1]


def counts(dtype):
    return [random((2, 3), dtype), np.array(3, I32), np.array(0, I32)]


@case(counts, NUMBERS)
def while_loops(x, three, zero):
    yield "captured", repeat(three, x, lambda _, total: add(total, x))
    yield "never", repeat(zero, x, lambda _, total: add(total, total))


@case(counts)
def loop_that_swaps_and_keeps(x, three, zero):
    one = constant(1, I32)
    inits = [zero, x, add(x, x), x, less(zero, three)]

    def body(i, first, second, kept, flag):
        return [add(i, one), second, first, kept, trt.unary(flag.type, trt.UnaryKind.NOT, flag)]

    yield from enumerate(while_loop(inits, lambda i, *_: less(i, three), body))


@case(lambda dtype: [random((3, 3), dtype, seed) for seed in range(3)])
def carried_values_that_depend_on_each_other(x, y, z):
    def turned(matrix):
        return trt.shuffle(matrix.type, matrix, [], first=[1, 0])

    for label, body in {
        "rotate": lambda a, b, c: [b, c, a],
        "shift": lambda a, b, _: [add(a, a), a, b],
        "fibonacci": lambda a, b, c: [b, add(a, b), add(b, c)],
        "transpose": lambda a, b, c: [turned(b), turned(a), turned(c)],
    }.items():
        for index, result in enumerate(for_loop(constant(5, I64), [x, y, z], [], body)):
            yield f"{label} {index}", result


@case(counts)
def loop_that_yields_an_invariant(x, three, zero):
    yield "computed", repeat(three, x, lambda *_: add(x, x))
    yield "constant", repeat(three, x, lambda *_: constant(np.ones((2, 3)), F32))
    yield "never", repeat(zero, x, lambda *_: add(x, x))


@case(counts)
def loop_with_an_invariant_condition(x, three, zero):
    yield "never", while_loop([x], lambda _: less(three, zero), lambda x: [add(x, x)])[0]


@case(counts)
def loop_on_a_carried_flag(x, three, zero):
    one = constant(1, I32)
    inits = [less(zero, three), zero, x]
    yield (
        "x",
        while_loop(inits, lambda flag, *_: flag, lambda _, i, x: [less(i, three), add(i, one), add(x, x)])[2],
    )


@case(counts)
def nested_loops(x, three, _):
    yield "triangle", repeat(three, x, lambda i, outer: repeat(i, outer, lambda _, inner: add(inner, x)))


@case(counts)
def nested_loop_that_only_captures(x, three, _):
    yield "captures", repeat(three, x, lambda _, outer: repeat(three, x, lambda _, inner: add(inner, outer)))


@case(counts)
def nested_loop_that_is_invariant(x, three, _):
    yield (
        "sum",
        repeat(three, x, lambda _, outer: add(outer, repeat(three, x, lambda _, inner: add(inner, x)))),
    )


@case(counts)
def nested_loop_with_an_outer_limit(x, three, _):
    yield "x", repeat(three, x, lambda i, _: repeat(i, x, lambda _, inner: add(inner, inner)))


@case(counts)
def loop_that_reads_earlier_results(x, three, zero):
    looped = repeat(three, x, lambda _, total: add(total, total))
    chosen = either(less(zero, three), x.type, lambda: add(x, x), lambda: x)
    yield "x", repeat(three, x, lambda _, total: add(add(total, looped), chosen))


@case(counts)
def loop_in_a_condition(x, three, zero):
    def condition(i):
        return less(repeat(three, i, lambda _, total: add(total, i)), constant(20, I32))

    yield "i", while_loop([zero], condition, lambda i: [add(i, three)])[0]


@case(lambda dtype: [Dynamic(random((5, 3), dtype)), np.array(3, I32)])
def loop_over_a_dynamic_shape(x, three):
    yield "x", repeat(three, x, lambda _, total: add(total, x))


def running_sums(count, start, rows):
    return enumerate(
        for_loop(count, [start], [rows], lambda total, row: [add(total, row), total], [rows.type])
    )


@case(lambda dtype: [random((3,), dtype), random((4, 3), dtype)], NUMBERS)
def scan(start, rows):
    yield from running_sums(constant(4, I64), start, rows)


@case(lambda dtype: [random((3,), dtype), Dynamic(random((5, 3), dtype))])
def scan_of_dynamic_length(start, rows):
    yield from running_sums(trt.dim(rows, 0), start, rows)


@case(lambda dtype: [random((3,), dtype), Dynamic(np.zeros((0, 3), dtype))])
def scan_of_nothing(start, rows):
    yield from running_sums(trt.dim(rows, 0), start, rows)


@case(lambda dtype: [random((4, 3), dtype)], [F32, BOOL])
def scan_that_carries_nothing(rows):
    yield "copy", for_loop(constant(4, I64), [], [rows], lambda row: [row], [rows.type])[0]


@case(lambda dtype: [random((3,), dtype), random((4, 3), dtype)])
def scan_that_stacks_an_invariant(start, rows):
    count = constant(4, I64)
    yield from enumerate(for_loop(count, [start], [rows], lambda x, row: [add(x, row), start], [rows.type]))


@case(lambda dtype: [random((), dtype), random((4, 3), dtype)])
def nested_scans(start, rows):
    def body(total, row):
        return list(dict(running_sums(constant(3, I64), total, row)).values())

    yield from enumerate(for_loop(constant(4, I64), [start], [rows], body, [rows.type]))


@case(lambda dtype: [random((3,), dtype), np.array([1, 2], I64)])
def computed_trip_count(x, parts):
    total = trt.reduce(like(parts, (1,)), trt.ReduceKind.SUM, parts, [0])
    yield "x", for_loop(trt.shuffle(tensor((), I64), total, []), [x], [], lambda x: [add(x, x)])[0]


@case(counts, [F32, I32])
def conditionals(x, three, zero):
    for label, flag in (("true", less(zero, three)), ("false", less(three, zero))):
        yield label, either(flag, x.type, lambda: add(x, x), lambda: x)
        yield (
            f"{label} constants",
            either(flag, zero.type, lambda: constant(1, I32), lambda: constant(2, I32)),
        )


@case(counts)
def nested_conditionals(x, three, zero):
    def inner():
        return either(less(three, zero), x.type, lambda: x, lambda: add(x, x))

    yield "x", either(less(zero, three), x.type, inner, lambda: x)


@case(counts)
def conditional_in_a_loop(x, three, _):
    def step(i, total):
        return either(less(i, constant(1, I32)), x.type, lambda: add(total, total), lambda: add(total, x))

    yield "x", repeat(three, x, step)


@case(counts)
def loop_in_a_conditional(x, three, zero):
    for label, flag in (("true", less(zero, three)), ("false", less(three, zero))):
        yield label, either(flag, x.type, lambda: repeat(three, x, lambda _, t: add(t, x)), lambda: x)


@case(lambda dtype: [Dynamic(random((5, 3), dtype)), np.array(True)])
def sizes_in_a_conditional(x, flag):
    def reverse():
        return trt.slice(x.type, x, [], [trt.dim(x, 0)], [0, 2], [1, -1])

    yield "x", either(flag, x.type, reverse, lambda: x)
