"""Sorts, scatters and gathers of many elements, with many ties and repeated indices."""

import jax.numpy as jnp
import numpy as np
from jax import lax

from .program import EXACT, NUMBERS


def _rows(d, dtype, axis=1, high=None):
    length = d.length()
    shape = (d.others(length), length)[:: 1 if axis else -1]
    high = high or d.choice([1, 100] + [10**6] * (dtype in ("float32", "int32")))
    return length, d.operand(shape, dtype, -high, high, dynamic_axis=d.choice([0, 1]), nans=d.chance(3))


def _one_nan(x):
    """The order of NaNs, and of zeros, goes by their signs, which an engine does not keep."""
    return jnp.where(x != x, jnp.nan, jnp.where(x == 0, 0, x)).astype(x.dtype)


def sort(d):
    axis, descending = d.choice([1, 1, 0]), d.chance(3)
    _, x = _rows(d, d.choice(NUMBERS), axis)
    name, function = d.choice(
        [
            ("sort", lambda x: jnp.sort(x, axis, descending=descending)),
            ("argsort", lambda x: jnp.argsort(x, axis, descending=descending)),
            ("flat argsort", lambda x: jnp.argsort(x.reshape(-1), descending=descending)),
            ("ranks", lambda x: jnp.argsort(jnp.argsort(x, axis), axis)),
            ("two keys", lambda x: lax.sort((x > 0, x, jnp.flip(x)), axis, num_keys=2)),
        ]
    )
    return d.program(f"{name} along {axis}", function, x)


def top_k(d):
    length, x = _rows(d, d.choice(NUMBERS))
    k = d.choice([d.length(length * 3 // 4 + 1), d.integer(1, min(64, length * 3 // 4))])

    def by_sorting(x):
        """On a GPU, XLA's own top_k need not put the first of equal elements first."""
        order = jnp.argsort(_one_nan(x), descending=True)[:, :k]
        return jnp.take_along_axis(x, order, 1), order

    return d.program(f"top {k}", lambda x: lax.top_k(_one_nan(x), k), x, oracle=by_sorting)


def scatter(d):
    count = d.length()
    width, method = d.others(count, 256), d.choice(["add", "add", "max", "min", "subtract", "set"])
    rows = d.choice([1, 7, d.length(d.most // width), d.length(d.most // width)])
    dtype = d.choice(EXACT if method in ("add", "subtract") else NUMBERS)
    if method == "set":
        indices = d.argument(d.rng.permutation(count + 9).astype(np.int32)[:count], 0)
    else:
        indices = d.operand((count,), "int32", -2, rows + 1, dynamic_axis=0)
    updates = d.operand((count, width), dtype, -1, 1 if dtype == "float32" else 100, dynamic_axis=0)
    unique = method == "set" and d.chance()

    def function(table, indices, updates):
        return getattr(table.at[indices], method)(updates, mode="drop", unique_indices=unique)

    return d.program(f"scatter {method}", function, d.operand((rows, width), dtype), indices, updates)


def histogram(d):
    count, bins = d.length(), d.length(2**12)
    i, j = (d.operand((count,), "int32", 0, high, dynamic_axis=0) for high in (bins, d.integer(1, 300)))
    if d.chance():
        return d.program(f"{bins} bins", lambda i, _: jnp.bincount(i, length=bins), i, j)
    return d.program(f"{bins} × 256 bins", lambda i, j: jnp.zeros((bins, 256), "int32").at[i, j].add(1), i, j)


def gather(d):
    rows = d.length()
    width, mode, dtype = d.others(rows, 1024), d.choice(["clip", "fill"]), d.choice(NUMBERS)
    table, count = d.operand((rows, width), dtype, -100, 100), d.length(d.most // width)
    name, shape, function = d.choice(
        [
            ("rows", (count,), lambda x, i: jnp.take(x, i, 0, mode=mode)),
            ("columns", (count,), lambda x, i: jnp.take(x.T, i, 1, mode=mode)),
            ("elements", (count, width), lambda x, i: jnp.take_along_axis(x, i, 0, mode=mode)),
            ("pairs", (count,), lambda x, i: x.at[i, i % width].get(mode=mode)),
        ]
    )
    return d.program(
        f"gather {name}", function, table, d.operand(shape, "int32", -9, rows + 9, dynamic_axis=0)
    )


def moving_slice(d):
    length, dtype = d.length(), d.choice(NUMBERS)
    rows, size = d.others(length), d.choice([1, d.length(length * 3 // 4 + 1)])
    x, part = (
        d.operand((rows, length), dtype, -100, 100, dynamic_axis=1),
        d.operand((rows, size), dtype, 0, 9),
    )
    start = d.argument(np.array(d.choice([length - size - 1, length, d.rng.integers(length)]), np.int32))

    def function(x, part, start):
        return lax.dynamic_slice_in_dim(x, start, size, 1), lax.dynamic_update_slice_in_dim(x, part, start, 1)

    return d.program("dynamic slices", function, x, part, start)


FAMILIES = [sort, top_k, scatter, histogram, gather, moving_slice]
