"""Loops of many iterations, and loops and branches over large tensors."""

import jax.numpy as jnp
import numpy as np
from jax import lax


def _count(d, elements):
    return d.choice([d.integer(1, 17), d.length(min(2**14 + 2, d.most // 16, 64 * d.most // elements))])


def loop(d):
    length, dtype = d.length(), d.choice(["int32", "float32"])
    count, is_given = _count(d, length), d.chance()
    x, start = (d.operand((length,), dtype, 0, 100, dynamic_axis=0) for _ in range(2))
    name, step = d.choice(
        [
            ("sums", lambda i, y, x, start: y + x),
            ("rolls", lambda i, y, x, start: jnp.roll(y, 1, 1) + start),
            ("gathers", lambda i, y, x, start: jnp.maximum(y[:, (x.astype("int32") + i) % y.shape[1]], x)),
            ("updates", lambda i, y, x, start: y.at[0, i * 4099 % y.shape[1]].set(y[0, 0] + 1)),
        ]
    )

    def function(x, start, given):
        end = lax.fori_loop(0, given if is_given else count, lambda i, y: step(i, y, x, start), start[None])
        return end, end[0] - start

    return d.program(f"{count} {name}", function, x, start, d.argument(np.array(count, np.int32)))


def counted(d):
    """The step that a count has just taken is read by a kernel of many threads."""
    length = d.length()
    count, x = _count(d, length), d.operand((length,), "float32", 0, 100, dynamic_axis=0)
    name, step = d.choice([("signs", lambda i, y: i - y), ("maxima", lambda i, y: y - (y - i).max())])

    def function(x, start, limit):
        def body(state):
            return state[0] + 1, step(state[0] + 1, state[1])

        return lax.while_loop(lambda state: state[0] < limit, body, (start, x))[1]

    ends = d.argument(np.array(0, np.int32)), d.argument(np.array(count, np.float32))
    return d.program(f"{count} counted {name}", function, x, *ends)


def scan(d):
    width, dtype, reverse = d.length(d.most // 4), d.choice(["int32", "float32"]), d.chance(3)
    count = min(_count(d, width), d.most // width)
    rows, start = d.operand((count, width), dtype, dynamic_axis=0), d.operand((width,), dtype, 0, 100)

    def function(rows, start):
        def step(state, row):
            return (state[1], jnp.maximum(state[0] + row, -state[1])), state[0] - row

        return lax.scan(step, (start, start), rows, reverse=reverse)

    return d.program(f"scan{' in reverse' * reverse}", function, rows, start)


def branch(d):
    length = d.length()
    shape = d.others(length), length
    x, y = (d.operand(shape, "int32", -100, 100, dynamic_axis=1) for _ in range(2))
    branches = [
        lambda x, y: x + y,
        lambda x, y: jnp.concatenate([x[:, 1:], y[:, :1]], 1),
        lambda x, y: jnp.pad(x, ((0, 0), (2, 1)))[:, 3:] - y.max(),
        lambda x, y: jnp.broadcast_to(jnp.arange(x.shape[1]), x.shape),
        lambda x, y: lax.fori_loop(0, x[0, 0] % 5, lambda _, z: z * 3 + x, y),
        lambda x, y: jnp.cumsum(x.reshape(-1)).reshape(x.shape),
    ]
    chosen = d.rng.permutation(len(branches))[: d.choice([2, 2, 3])].tolist()

    def function(index, x, y):
        return lax.switch(index, [branches[i] for i in chosen], x, y)

    return d.program(f"branches {chosen}", function, d.argument(d.integers((), "int32", 0, 2)), x, y)


FAMILIES = [loop, counted, scan, branch]
