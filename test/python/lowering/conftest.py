"""Checks that a program runs wholly in TensorRT, and gives what XLA gives on the CPU."""

import jax
import numpy as np
import pytest
from samples import difference

import stablehlo_trt as strt
from stablehlo_trt.runtime import xla

LARGEST = 40


def compile_whole(source, device, shapes=None, precision="highest"):
    return strt.compile(
        source, shapes=shapes, device=device, precision=precision, fallback=False, cache=False
    )


def assert_same(labels, actual, expected, **options):
    results = zip(labels, actual, expected, strict=True)
    found = {label: difference(ours, theirs, **options) for label, ours, theirs in results}
    assert not any(found.values()), "\n".join(f"{label}: {text}" for label, text in found.items() if text)


@pytest.fixture
def agrees(device):
    """Checks a JAX function, which may return any pytree.

    `symbols` spells each argument's shape as `jax.export` does, and one engine then also runs with each
    symbolic dimension cut to `shortest`.
    """

    def check(function, *arrays, symbols=None, shortest=1, precision="highest", **options):
        jitted = jax.jit(function)
        with jax.enable_x64(), jax.default_device(jax.devices("cpu")[0]):
            specs = (
                jax.export.symbolic_args_specs(arrays, symbols, [f"n >= {shortest}"]) if symbols else arrays
            )
            exported = jax.export.export(jitted, platforms=["cpu"])(*specs)
            ranges, runs = None, [arrays]
            if symbols:
                ranges = [_range(spec.shape, shortest) for spec in specs]
                cuts = [tuple(map(slice, _sized(spec.shape, shortest))) for spec in specs]
                runs.append([np.array(array[cut]) for array, cut in zip(arrays, cuts, strict=True)])
            executable = compile_whole(exported, device, ranges, precision)
            for inputs in runs:
                paths, expected = zip(*jax.tree.leaves_with_path(jitted(*inputs)), strict=True)
                assert_same(map(jax.tree_util.keystr, paths), executable(*inputs), expected, **options)

    return check


@pytest.fixture
def text_agrees(device):
    """Checks StableHLO text, for what JAX does not write."""

    def check(text, *arrays, **options):
        expected = xla.run(strt.read(text), arrays)
        assert_same(range(len(expected)), compile_whole(text, device)(*arrays), expected, **options)

    return check


def _sized(shape, size):
    return tuple(extent if isinstance(extent, int) else size for extent in shape)


def _range(shape, shortest):
    low, high = _sized(shape, shortest), _sized(shape, LARGEST)
    return None if low == high else strt.ShapeRange(min=low, opt=high, max=high)
