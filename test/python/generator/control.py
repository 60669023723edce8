"""Loops and branches, whose bodies are random steps that may use any outer value."""

from dataclasses import replace

import jax.numpy as jnp
from jax import lax

from . import data, pointwise
from .builder import Unsuitable
from .program import Step, Value


def _carried(b):
    """Initial values, and their types inside the body."""
    if b.depth >= 2:
        raise Unsuitable
    starts = [b.pick(ranks=range(4)) for _ in range(b.integer(1, 2))]
    return starts, [replace(x, exact=x.exact and (x.kind != "f" or b.chance(3))) for x in starts]


def _body(b, types, extra=(), stacked=False):
    """A block from these types, and the extra ones, to these types, and one more result if it is stacked."""
    arguments = [replace(x) for x in (*types, *extra)]

    def steps():
        for x in arguments[: len(types)]:
            (pointwise.extremum if x.kind == "b" or (x.kind == "f" and x.exact) else pointwise.arithmetic)(
                b, x
            )
        b.extend(b.integer(0, 2))
        candidates = [b.matching(x.shape, x.dtype, x.exact) for x in types]
        return [b.choice(values[:2]) for values in candidates] + [b.visible[-1]] * stacked

    return b.nested(arguments, steps)


def _record(b, function, blocks, operands, results):
    b.record(Step(function, operands, [replace(x) for x in results], tuple(blocks)))


def loop(b):
    starts, types = _carried(b)
    counter = Value((), jnp.dtype(jnp.int32), exact=True)
    body, stride = _body(b, types, [counter]), b.choice([1, 2])
    first, count = b.choice([0, 1, -2]), b.fresh((), jnp.int32, data.between(-1, 4), b.chance())
    # A second condition, on the data, may end the loop early.
    watched = b.choice([None] + [i for i, x in enumerate(types) if x.exact])

    def function(body, count, *starts):
        def goes_on(state):
            return (state[0] < count) & (watched is None or jnp.any(state[1][watched] != 0))

        def step(state):
            return state[0] + stride, body(*state[1], state[0])

        return lax.while_loop(goes_on, step, (jnp.int32(first), list(starts)))

    _record(b, function, [body], [count, *starts], [counter, *types])


def scan(b):
    starts, types = _carried(b)
    rows, backwards = b.pick(ranks=range(1, 4)), b.chance(3)
    if not isinstance(rows.shape[0], int) and rows.shape[0] not in b.symbols:
        raise Unsuitable
    body = _body(b, types, [replace(rows, shape=rows.shape[1:])], stacked=True)

    def function(body, rows, *starts):
        def step(carry, row):
            *carry, emitted = body(*carry, row)
            return carry, emitted

        return lax.scan(step, list(starts), rows, reverse=backwards)

    emitted = body.results[-1]
    _record(
        b,
        function,
        [body],
        [rows, *starts],
        [*types, replace(emitted, shape=(rows.shape[0], *emitted.shape))],
    )


def branch(b):
    starts, types = _carried(b)
    count = b.integer(2, 3)
    bodies = [_body(b, types) for _ in range(count)]
    if count == 2:
        index = b.like((), jnp.dtype(bool))
        _record(b, lambda yes, no, index, *xs: lax.cond(index, yes, no, *xs), bodies, [index, *starts], types)
    else:
        index = b.fresh((), jnp.int32, data.between(-1, 3))
        _record(b, lambda *xs: lax.switch(xs[3], xs[:3], *xs[4:]), bodies, [index, *starts], types)


FAMILIES = [loop, scan, branch]
