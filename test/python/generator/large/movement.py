"""Ops that move the elements of large tensors, count their positions, or take their bits apart."""

import jax
import jax.numpy as jnp
from jax import lax

from .program import FLOATS, NUMBERS


def move(d):
    length, dtype = d.length(), d.choice(NUMBERS)
    rows, step, far = d.others(length), d.integer(2, 5), d.integer(1, length // 2)
    name, function = d.choice(
        [
            ("transpose", lambda x: x.T.reshape(-1)),
            ("reverse", lambda x: x[::-1, ::-step]),
            ("stride", lambda x: x[:, far // 2 :: far]),
            ("pad", lambda x: lax.pad(x, x[0, 0], ((0, 0, 0), (far, -1, step - 1)))),
            ("reflect", lambda x: jnp.pad(x, ((0, 0), (far // 2, 1)), "reflect")),
            ("tile", lambda x: jnp.tile(x, (1, step))),
            ("repeat", lambda x: jnp.repeat(x[None, None], step, 3)),
            ("roll", lambda x: jnp.roll(x, far, 1)),
            ("triangle", lambda x: jnp.tril(x, far)),
            ("positions", lambda x: (x + jnp.arange(x.shape[1]).astype(dtype), jnp.arange(x.size) * 3)),
            ("one-hot", lambda x: jax.nn.one_hot(x[:, 0].astype("int32") + length - 50, length, dtype=dtype)),
        ]
    )
    x = d.operand(
        (rows, length), dtype, -100, 100, dynamic_axis=d.choice([0, 0, 1]) if name != "reflect" else 0
    )
    return d.program(f"{name} by {step} and {far}", function, x)


def upsampling(d):
    across, down = d.integer(2, 50), d.choice([1, d.integer(2, 9)])
    width = d.length(d.most // (across * down))
    height = d.others(width * across * down)
    x = d.operand((d.others(width * across * height * down, 4), height, width), d.choice(FLOATS), -99, 99, 0)
    return d.program(f"{down} × {across} copies", lambda x: x.repeat(down, 1).repeat(across, 2), x)


def bits(d):
    length, dtype = d.length(2**22), d.choice(["int32", "uint32", "uint8", "int16"])
    x, y = (d.operand((length,), dtype, -(2**30), 2**30, dynamic_axis=0) for _ in range(2))
    width = 8 * jnp.dtype(dtype).itemsize
    turn = d.integer(1, width - 1)
    name, function = d.choice(
        [
            ("logic", lambda x, y: (x & y) ^ (x | ~y)),
            ("counts", lambda x, y: lax.population_count(x) + lax.clz(y)),
            ("shifts", lambda x, y: (x << (y % width)) + (x >> (y % width))),
            (
                "rotation",
                lambda x, y: (x << turn) | lax.shift_right_logical(y, jnp.array(width - turn, dtype)),
            ),
            ("division", lambda x, y: (x // (y | 1), x % (y | 1))),
        ]
    )
    return d.program(f"{name} by {turn}", function, x, y)


def random_numbers(d):
    length = d.length(2**18)
    name, draw = d.choice(
        [
            ("bits", lambda key: jax.random.bits(key, (length,))),
            ("uniform", lambda key: jax.random.uniform(key, (length,))),
            ("bits of a split key", lambda key: jax.random.bits(jax.random.split(key)[1], (length,))),
            ("randint", lambda key: jax.random.randint(key, (length,), 0, 1000)),
        ]
    )
    keys = d.argument(d.integers((d.others(length, 8), 2), "uint32", 0, 2**30))
    return d.program(f"{length} random numbers, {name},", jax.vmap(draw), keys)


FAMILIES = [move, upsampling, bits, random_numbers]
