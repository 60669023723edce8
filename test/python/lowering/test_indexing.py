"""Indexing.cpp and Scatter.cpp."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax import lax
from samples import BOOL, F16, F32, I8, I32, I64, U8, U32, edges, random, with_edges

import stablehlo_trt as strt
from stablehlo_trt.context import operations


@pytest.mark.parametrize("dtype", [I8, I32, I64, U32], ids=str)
def test_dynamic_slices_clamp_their_start(agrees, dtype):
    raw = {"allow_negative_indices": False}

    def function(x, starts):
        pairs = [(starts[i], starts[-i]) for i in (0, 2, 6, 7, 9)]
        reads = [lax.dynamic_slice(x, pair, (2, 3), **raw) for pair in pairs]
        return reads, [lax.dynamic_update_slice(x, -x[:2, :3], pair, **raw) for pair in pairs]

    agrees(function, with_edges((5, 6)), edges(dtype), tolerance=0)


def gathers(x, rows):
    window = lax.GatherDimensionNumbers(offset_dims=(0, 2), collapsed_slice_dims=(1,), start_index_map=(2, 1))
    per_row = jnp.broadcast_to(rows[:2, None], (x.shape[0], 2, 5))
    return {
        "rows": x.at[rows].get(mode="clip"),
        "filled": x.at[:, rows].get(mode="fill", fill_value=1),
        "two axes": x.at[rows, :, rows[::-1]].get(mode="clip"),
        "windows": lax.gather(x, jnp.stack([rows, rows[::-1]], 1), window, (x.shape[0], 1, 2), mode="clip"),
        "batched": jnp.take_along_axis(x, per_row, 1, mode="clip"),
        "slices": jax.vmap(lambda row: lax.dynamic_slice_in_dim(x, row, 3, axis=2))(rows),
        "nothing": x[rows[:0]],
    }


@pytest.mark.parametrize(("dtype", "index"), [(F32, I32), (BOOL, I64), (U8, I8), (F16, U32)], ids=str)
def test_gather_clamps(agrees, dtype, index):
    agrees(gathers, with_edges((3, 4, 5), dtype), edges(index), tolerance=0)


def test_indexing_of_dynamic_shape(agrees):
    def function(x, rows):
        update = lax.dynamic_update_slice_in_dim(x, -x[:1], rows[7], 0)
        return gathers(x, rows), update, lax.dynamic_slice_in_dim(x, rows[7], 1)

    agrees(function, random((6, 4, 5)), edges(I32), symbols=("n, _, _", "_"))


def scatters(x, rows, updates):
    at = x.at[rows]
    combined = {name: getattr(at, name)(updates, mode="drop") for name in ("add", "multiply", "min", "max")}
    return combined | {"scalars": x.at[rows, rows[::-1]].add(updates[:, 0], mode="drop")}


REPEATED = np.array([2, 0, 2, 2, 9, -1, -99, 0, 2**31 - 1, -(2**31)], I32)


@pytest.mark.parametrize("dtype", [F32, I32, I8], ids=str)
def test_scatter_combines_repeats_and_drops_what_is_outside(agrees, dtype):
    agrees(scatters, with_edges((4, 3), dtype), REPEATED, with_edges((10, 3), dtype, seed=1))


@pytest.mark.parametrize("symbols", [("n, _", "_", "_, _"), ("_, _", "n", "n, _")])
def test_scatter_of_dynamic_shape(agrees, symbols):
    agrees(scatters, random((4, 3)), REPEATED, random((10, 3)), symbols=symbols)


def test_scatter_forms(agrees):
    window = lax.ScatterDimensionNumbers((1, 2), (), (0, 1))
    corners = np.array([[0, 0], [1, 1], [3, 0], [2, 3], [-1, 0]], I32)

    def function(x, rows, corners, patches):
        return {
            "set": x.at[rows].set(-x[:3], mode="drop"),
            "unique": x.at[rows].add(x[:3], mode="drop", unique_indices=True),
            "columns": x.at[:, rows].set(7, mode="drop"),
            "windows": lax.scatter_add(x, corners, patches, window),
            "batched": jax.vmap(lambda row, i: row.at[i].add(1, mode="drop"))(x[:3], rows),
            "custom": x.at[corners[:, 1]].subtract(x[0]),
            "applied": x.at[corners[:, 1]].apply(jnp.sin),
            "nothing": x.at[rows[:0]].add(x[:0]),
        }

    agrees(function, random((4, 5)), np.array([3, 40, 1], I32), corners, random((5, 2, 2)))


def test_embedding_gradient_with_many_repeats(agrees):
    tokens = np.abs(random((2500,), I32))
    agrees(lambda tokens, rows: jnp.zeros((30, 2), I32).at[tokens].add(rows), tokens, random((2500, 2), I32))


def test_an_embedding_gradient_needs_no_tensor_much_larger_than_its_table():
    def gradient(rows, updates):
        return jnp.zeros((50_000, 768), np.float32).at[rows].add(updates)

    specs = jax.ShapeDtypeStruct((8192,), np.int32), jax.ShapeDtypeStruct((8192, 768), np.float32)
    program = strt.lower(jax.jit(gradient).lower(*specs), fallback=False)
    sizes = [np.prod(result.type.shape) for op in operations(program.module) for result in op.results]
    assert max(sizes) <= 50_001 * 768
