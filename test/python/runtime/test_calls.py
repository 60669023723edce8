"""What a call takes and gives, on both devices."""

import warnings
from concurrent.futures import ThreadPoolExecutor

import jax
import jax.numpy as jnp
import ml_dtypes
import numpy as np
import pytest
from runtime_support import HAS_GPU, around_fft, assert_computes, compiled, dense, exported, random

import stablehlo_trt as strt
from stablehlo_trt.runtime import FallbackWarning, devices

DTYPES = [bool, "i1", "u1", "i2", "u4", "i8", "u8", "f2", "f8", "c8", ml_dtypes.bfloat16]


@pytest.mark.parametrize("dtype", DTYPES)
def test_every_dtype_passes_through(target, dtype):
    x = np.arange(6).reshape(2, 3).astype(dtype)
    executable = compiled(exported(lambda x: x.T, (2, 3), dtype=dtype), target)
    np.testing.assert_array_equal(executable(x)[0], x.T, strict=True)
    with jax.enable_x64():
        placed = jnp.asarray(x)
    (result,) = executable(placed)
    assert isinstance(result, jax.Array)
    np.testing.assert_array_equal(np.asarray(result), x.T, strict=True)


def test_results_alias_neither_inputs_nor_each_other_nor_later_results(target):
    executable = compiled(exported(lambda x: (x, x, x.reshape(6), jnp.ones(2)), (2, 3)), target)
    x = random(2, 3)
    first, second = executable(x), executable(-x)
    every = [x, *first, *second]
    assert not any(np.shares_memory(a, b) for i, a in enumerate(every) for b in every[:i])
    assert all(result.flags.writeable for result in first)
    np.testing.assert_array_equal(first[1], x)


def test_strided_arguments_are_read_by_their_indices(target):
    executable = compiled(exported(dense, (4, 32)), target)
    for x in (random(32, 4).T, random(8, 32)[::-2], np.broadcast_to(random(32), (4, 32))):
        assert_computes(executable(x), dense, x)


def test_scalars_empty_tensors_and_unused_arguments(target):
    def function(scalar, empty, unused):
        return scalar * 2, empty + 1, empty.sum()

    executable = compiled(exported(function, (), (0, 3), (2,)), target)
    inputs = np.float32(3), random(0, 3), random(2)
    assert_computes(executable(*inputs), function, *inputs)
    assert_computes(executable(3.0, *inputs[1:]), function, *inputs)


def test_a_program_without_arguments_gives_numpy(target):
    (result,) = compiled(exported(lambda: jnp.arange(3) * 2), target)()
    assert type(result) is np.ndarray
    assert result.tolist() == [0, 2, 4]


@pytest.mark.parametrize("function", [dense, around_fft])
def test_threads_get_their_own_results(target, function):
    executable = compiled(exported(function, (4, 32)), target)
    inputs = [random(4, 32, seed=seed) for seed in range(40)]
    with ThreadPoolExecutor(4) as pool:
        for x, results in zip(inputs, pool.map(executable, inputs), strict=True):
            assert_computes(results, function, x)


def test_numpy_out_and_donation(target):
    executable = compiled(exported(lambda x: (x + 1, x[::-1]), (4, 32)), target)
    x, out = random(4, 32), random(32, 4).T
    before = x.copy()
    results = executable(x, out=(out, None), donate=(0,))
    assert results[0] is out
    np.testing.assert_array_equal(out, before + 1)
    np.testing.assert_array_equal(results[1], before[::-1])


def test_a_donated_jax_array_is_deleted(target):
    executable = compiled(exported(dense, (4, 32)), target)
    x = jnp.asarray(random(4, 32))
    assert_computes(executable(x, donate=[0]), dense, random(4, 32))
    with pytest.raises(strt.InputError, match=r"argument 0.*deleted or donated"):
        executable(x)


def test_calls_with_a_number_go_on_checking_their_arrays(target):
    executable = compiled(exported(lambda x, scale: x * scale, (4, 32), ()), target)
    x = jnp.asarray(random(4, 32))
    for scale in (2.0, 3):
        (result,) = executable(x + 0, scale, donate=(0,))
        np.testing.assert_array_equal(result, x * scale)
    with pytest.raises(strt.InputError, match=r"argument 0.*dimension 0 differs"):
        executable(x[:3], 2.0, donate=(0,))
    with pytest.raises(strt.InputError, match=r"donate: expected a tuple"):
        executable(x, 2.0, donate=(False,))
    executable(x, 2.0, donate=(0,))
    with pytest.raises(strt.InputError, match=r"argument 0.*deleted or donated"):
        executable(x, 2.0, donate=(0,))


X = random(4, 32)


@pytest.mark.parametrize(
    ("arguments", "keywords", "message"),
    [
        ((), {}, r"expected 1 arguments, got 0: \(x: float32\[4, 32\]\)"),
        ((X, X), {}, "expected 1 arguments, got 2"),
        ((X[:3],), {}, r"argument 0 \('x'\): expected float32\[4, 32\], got float32\[3, 32\]: dimension 0"),
        ((X[0],), {}, "the rank differs"),
        ((X.astype(float),), {}, r"got float64\[4, 32\]: the dtype differs"),
        ((X.astype(">f4"),), {}, "the dtype differs"),
        ((X.tolist(),), {}, "expected a NumPy, JAX, torch or CuPy array .* got list"),
        ((None,), {}, "got NoneType"),
        ((X,), {"out": X}, "out: expected a tuple"),
        ((X,), {"out": (X[:2],)}, r"out\[0\]: expected float32\[4, 32\], got float32\[2, 32\]"),
        ((X,), {"out": (np.broadcast_to(X, X.shape),)}, "read-only"),
        ((X,), {"out": ("x",)}, r"out\[0\]: expected a NumPy array on the CPU, got a str"),
        ((X,), {"stream": "default"}, "stream: expected a CUDA stream"),
        ((X,), {"stream": 0}, "no streams"),
        ((X,), {"donate": (1,)}, "donate: expected distinct positions below 1"),
        ((X,), {"donate": 0}, "donate: expected a tuple"),
    ],
)
def test_bad_calls_name_their_fault(executable, arguments, keywords, message):
    with pytest.raises(strt.InputError, match=message):
        executable(*arguments, **keywords)


@pytest.fixture(scope="module")
def executable():
    return compiled(exported(lambda x: dense(x), (4, 32)))


@pytest.mark.skipif(HAS_GPU, reason="needs a machine without a GPU")
def test_without_a_gpu_auto_warns_once_and_cuda_fails():
    devices.warn_once.cache_clear()
    source = exported(dense, (4, 32))
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        assert [compiled(source, "auto").device for _ in range(2)] == ["cpu", "cpu"]
    assert [each.category for each in caught] == [FallbackWarning]
    with pytest.raises(strt.CompileError, match=r"no CUDA .* was found.*device='cpu'"):
        compiled(source, "cuda")


def test_an_unknown_device_is_refused():
    with pytest.raises(strt.CompileError, match=r"device: expected .* got 'tpu'"):
        compiled(exported(dense, (4, 32)), "tpu")
