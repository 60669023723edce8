"""XLA calls the engines: from its loops and branches, and on a GPU from one executable."""

import gc
import weakref
from concurrent.futures import ThreadPoolExecutor

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from runtime_support import (
    WEIGHT,
    around_fft,
    assert_computes,
    compiled,
    decoding,
    dense,
    exported,
    fft_loop,
    needs_gpu,
    places,
    random,
    rows,
)

import stablehlo_trt as strt
from stablehlo_trt.api.executable import instance_of
from stablehlo_trt.build.stages import Stages
from stablehlo_trt.runtime import FallbackWarning
from stablehlo_trt.runtime.cuda.guest import EngineGuest
from stablehlo_trt.runtime.cuda.jax_exchange import uploader
from stablehlo_trt.runtime.guests import CAPTURED, UNCAPTURED
from stablehlo_trt.xla import XlaSegment
from stablehlo_trt.xla_executable import XlaExecutable

X = random(4, 32)


@pytest.fixture
def evaluated(monkeypatch):
    """The name of each engine that the reference runs."""
    names, evaluate = [], Stages.evaluate
    monkeypatch.setattr(
        Stages, "evaluate", lambda self, name, x: (names.append(name), evaluate(self, name, x))[1]
    )
    return names


def branching(x):
    return jax.lax.switch((x[0, 0] > 0).astype(int), [dense, around_fft], x)


def nested(x):
    return jax.lax.fori_loop(0, 2, lambda _, x: -branching(fft_loop(x)), x)


def test_a_loop_on_xla_calls_its_engines_at_each_iteration(evaluated):
    executable = compiled(exported(fft_loop, (4, 32)))
    assert [(each.runs_on, each.within) for each in executable.report.segments] == [
        ("xla", ""),
        ("tensorrt", "xla_0"),
        ("tensorrt", "xla_0"),
    ]
    assert_computes(executable(X), fft_loop, X)
    assert evaluated == ["engine_0", "engine_1"] * 3


@pytest.mark.parametrize("placement", ["fastest", "tensorrt"])
@pytest.mark.parametrize("function", [fft_loop, branching, nested])
def test_engines_in_regions_give_xlas_results(real_device, function, placement):
    executable = compiled(exported(function, (4, 32)), real_device, placement=placement)
    assert sum(each.runs_on == "tensorrt" and bool(each.within) for each in executable.report.segments) >= 2
    for x in (X, -X, X):
        assert_computes(executable(x), function, x, tolerance=1e-3)


def test_xla_updates_a_carried_cache_between_engines(real_device):
    executable = compiled(exported(decoding, (6, 32)), real_device)
    assert places(executable) == ["xla", "tensorrt", "tensorrt"]
    assert any("in place" in each.reason for each in executable.report.fallbacks)
    assert all(binding.shape != (2048, 32) for engine in executable.engines for binding in engine.outputs)
    assert_computes(executable(random(6, 32)), decoding, random(6, 32))


def test_the_weights_that_a_loop_carries_go_into_its_engines():
    executable = compiled(exported(fft_loop, (4, 32)))
    assert [[each.shape for each in engine.inputs] for engine in executable.engines] == [[(4, 32)]] * 2


@pytest.mark.parametrize("weights", [True, False])
def test_an_artifact_keeps_the_engines_of_a_loop(tmp_path, real_device, weights):
    if real_device == "cpu" and not weights:
        pytest.skip("needs a CUDA GPU")
    compiled(exported(fft_loop, (4, 32))).save(tmp_path / "loop.strt", weights=weights)
    loaded = strt.load(tmp_path / "loop.strt", device=real_device)
    assert len(loaded.engines) == 2
    assert_computes(loaded(X), fft_loop, X, tolerance=1e-3)


def test_the_engines_of_a_loop_are_refitted(real_device):
    function = strt.jit(
        lambda params, x: fft_loop(x, params),
        params=WEIGHT,
        refittable=True,
        precision="highest",
        device=real_device,
    )
    function.compile(X).refit({"params": WEIGHT.T})
    assert len(function.compile(X).engines) == 2
    assert_computes((function(X),), lambda x: fft_loop(x, WEIGHT.T), X, tolerance=1e-3)


def test_a_loop_whose_engine_fails_to_build_runs_on_xla(monkeypatch):
    def fail(*_, **__):
        raise strt.CompileError("no tactic was found")

    monkeypatch.setattr("stablehlo_trt.translate.build_engine", fail)
    with pytest.warns(FallbackWarning, match="no tactic"):
        executable = compiled(exported(fft_loop, (4, 32)))
    assert places(executable) == ["xla"] * 3
    assert_computes(executable(X), fft_loop, X)


def test_without_xla_on_the_gpu_a_loop_keeps_no_engine(simulated, tmp_path):
    compiled(exported(fft_loop, (4, 32))).save(tmp_path / "loop.strt")
    for make in (
        lambda: compiled(exported(fft_loop, (4, 32)), "cuda"),
        lambda: strt.load(tmp_path / "loop.strt", device="cuda"),
    ):
        with pytest.warns(FallbackWarning, match="XLA runs the loop or branch that holds it on the CPU"):
            executable = make()
        assert not executable.engines
        assert_computes(executable(X), fft_loop, X)


def test_an_engines_error_leaves_xla_as_itself(monkeypatch):
    def fail(*_):
        raise strt.InputError("the index is out of range")

    monkeypatch.setattr(Stages, "evaluate", fail)
    with pytest.raises(strt.InputError, match="out of range"):
        compiled(exported(fft_loop, (4, 32)))(X)


def test_a_guest_records_its_layers_under_capture_and_aligns_its_buffers(simulated):
    (engine,) = instance_of(compiled(exported(dense, (4, 32)), "cuda")).loaded.values()
    guest = EngineGuest(engine, 0, [(4, 32)], {}, 0)
    assert (guest.target, guest.results) == (CAPTURED, [((4, 32), np.float32)])
    memory = [simulated.cuMemAlloc(4096) for _ in range(3)]
    for offset in (0, 16):
        addresses = (memory[0] + offset, memory[1] + offset, memory[2] + 256)
        guest.results[0].at(addresses[0])[...] = X + offset
        guest(7, addresses)
        assert_computes((guest.results[0].at(addresses[1]),), dense, X + offset)

    simulated.capture = captured = []
    guest.results[0].at(memory[0])[...] = X
    guest(7, tuple(memory))
    assert len(captured) == 1
    captured[0]()
    assert_computes((guest.results[0].at(memory[1]),), dense, X)


def test_an_engine_with_a_loop_is_never_captured(simulated):
    def function(x):
        return jax.lax.while_loop(lambda x: x.sum() < 100, lambda x: x * 2 + 1, x)

    (engine,) = instance_of(compiled(exported(function, (4,)), "cuda")).loaded.values()
    assert EngineGuest(engine, 0, [(4,)], {}, 0).target == UNCAPTURED
    # On the zeros of a warm-up, a loop might not end.
    assert not simulated.calls["enqueue"]


@pytest.mark.parametrize("dtype", [np.bool_, np.int64, np.float64, jnp.bfloat16, jnp.int4, np.complex64])
def test_an_upload_keeps_its_type_and_owns_its_values(dtype):
    host = np.arange(6).astype(dtype).reshape(2, 3).T
    expected, array = host.copy(), uploader(host.shape, host.dtype, jax.devices()[0])(host)
    host[...] = 0
    np.testing.assert_array_equal(np.asarray(array), expected, strict=True)


@needs_gpu
class TestOnTheGpu:
    def test_python_does_not_run_once_xla_has_recorded_the_engines(self, monkeypatch):
        calls, call = [], EngineGuest.__call__
        monkeypatch.setattr(EngineGuest, "__call__", lambda *each: (calls.append(1), call(*each))[1])
        executable, x = compiled(exported(around_fft, (4, 32)), "cuda"), jnp.asarray(X)
        for _ in range(100):
            results = jax.block_until_ready(executable(x))
        assert_computes(results, around_fft, X)
        assert 2 <= len(calls) < 20

    @pytest.mark.parametrize("function", [around_fft, fft_loop])
    def test_threads_with_any_kind_of_array(self, place, function):
        executable = compiled(exported(function, (4, 32)), "cuda")
        inputs = [place(random(4, 32, seed=seed)) for seed in range(40)]
        with ThreadPoolExecutor(8) as pool:
            for x, results in zip(inputs, list(pool.map(executable, inputs)), strict=True):
                assert type(results[0]) is type(x)
                assert_computes(results, function, x, tolerance=1e-3)

    def test_scratch_memory_may_move_from_call_to_call(self):
        def function(x):
            for _ in range(2):
                x = jnp.tanh(x @ x.T / 32) @ x / 64
            return x

        x, held = random(4096, 32), []
        executable = compiled(exported(function, x.shape), "cuda", precision=None)
        for call in (jax.jit(executable), jax.jit(lambda x: executable(x + 0 * x[:1]))):
            for size in (1, 1, 1 << 24, 64, 1 << 25):
                held.append(jnp.zeros(size))
                assert_computes(call(jnp.asarray(x)), function, x, tolerance=1e-2)

    def test_out_and_donate(self, mutable):
        executable = compiled(exported(fft_loop, (4, 32)), "cuda")
        x, out = mutable(X), mutable(0 * X)
        assert executable(x, out=(out,))[0] is out
        assert executable(x, donate=[0])[0] is x
        assert_computes((out, x), lambda x: [fft_loop(x)] * 2, X, tolerance=1e-3)

    def test_xlas_results_are_free_by_the_next_call(self, mutable, monkeypatch):
        executable = compiled(exported(around_fft, (4, 32)), "cuda")
        earlier, alive, execute = [], [], XlaExecutable.execute

        def watched(self, arrays):
            alive.append(sum(each() is not None for each in earlier))
            results = execute(self, arrays)
            earlier.extend(map(weakref.ref, results))
            return results

        monkeypatch.setattr(XlaExecutable, "execute", watched)
        x = mutable(X)
        for _ in range(4):
            results = executable(x)
        assert alive == [0] * 4
        assert_computes(results, around_fft, X, tolerance=1e-3)

    def test_the_profile_of_one_segment_compiles_nothing(self, monkeypatch):
        executable = compiled(
            exported(lambda unused, x: jnp.fft.fft(x), (3,), (32,), dtype=np.complex64), "cuda"
        )
        assert places(executable) == ["xla"]
        monkeypatch.delattr(XlaSegment, "_compile")
        (layer,) = executable.profile(np.ones(3, np.complex64), np.ones(32, np.complex64))
        assert layer.segment == "xla_0" and layer.milliseconds > 0

    def test_xla_updates_a_donated_array_in_place(self):
        def function(cache, x):
            return jax.lax.dynamic_update_slice(cache, jnp.abs(jnp.fft.fft(dense(x))), (8, 0))

        executable = compiled(exported(function, (4096, 32), (4, 32)), "cuda")
        cache = jax.block_until_ready(jnp.zeros((4096, 32)))
        address = cache.unsafe_buffer_pointer()
        results = executable(cache, jnp.asarray(X), donate=[0])
        assert cache.is_deleted()
        assert results[0].unsafe_buffer_pointer() == address
        assert_computes(results, function, np.zeros((4096, 32), np.float32), X, tolerance=1e-3)

    @pytest.mark.parametrize("placement", ["fastest", "tensorrt"])
    @pytest.mark.parametrize("position", [8, np.int32(8), jnp.int32], ids=["number", "numpy", "jax"])
    @pytest.mark.parametrize("as_row", [np.asfortranarray, jnp.asarray])
    def test_small_host_arguments_leave_the_update_in_place(self, as_row, position, placement):
        def function(cache, x, position):
            return jax.lax.dynamic_update_slice(cache, dense(x), (position, 0))

        empty = np.zeros((4096, 32), np.float32)
        executable = compiled(jax.jit(function).lower(empty, X, 8), "cuda", placement=placement)
        cache = jax.block_until_ready(jnp.zeros(empty.shape))
        address = cache.unsafe_buffer_pointer()
        for _ in range(2):
            row = as_row(X.copy())
            (cache,) = executable(cache, row, position(8) if callable(position) else position, donate=[0])
            if isinstance(row, np.ndarray):
                row[...] = np.nan
            assert cache.unsafe_buffer_pointer() == address
        assert_computes((cache,), function, empty, X, 8, tolerance=1e-3)

    @pytest.mark.parametrize("count", [0, 4, 1 << 16])
    @pytest.mark.parametrize("dtype", [np.bool_, np.int64, np.float64, jnp.bfloat16, np.complex64])
    def test_numpy_arrays_beside_jax_arrays(self, dtype, count):
        host = (np.arange(count) % 3 * (2**40 + 1)).astype(dtype)
        with jax.enable_x64():
            source = jax.jit(lambda x, y: (dense(x), y[::-1])).lower(X, host)
        first, second = compiled(source, "cuda")(jnp.asarray(X), host)
        assert_computes((first,), dense, X, tolerance=1e-3)
        assert second.devices() == first.devices()
        np.testing.assert_array_equal(np.asarray(second), host[::-1], strict=True)

    def test_dynamic_shapes(self, place):
        executable = compiled(exported(around_fft, "b, 32"), "cuda", shapes=[[rows(1, 8)], [rows(9, 64)]])
        assert instance_of(executable).hosted() is not None
        for count in (8, 1, 33, 8, 33, 64):
            assert_computes(
                executable(place(random(count, 32))), around_fft, random(count, 32), tolerance=1e-3
            )

    def test_an_engine_with_a_loop_of_its_own(self):
        def function(x):
            x = jax.lax.while_loop(lambda x: x.sum() < 1000, lambda x: jnp.abs(x) * 2 + 1, x)
            return jnp.abs(jnp.fft.fft(x))

        executable = compiled(exported(function, (4, 32)), "cuda")
        assert executable.engines[0].has_control_flow
        for scale in (1, 100, 1, 1e-3):
            x = X * np.float32(scale)
            assert_computes(executable(jnp.asarray(x)), function, x, tolerance=1e-2)

    def test_a_call_may_outlive_its_executable(self):
        zeros = jnp.zeros((8192, 8192))
        slowly = jax.jit(lambda x, zeros: x + (zeros @ zeros @ zeros).sum())
        for function in (dense, around_fft):
            executable = compiled(exported(function, (4, 32)), "cuda")
            executable(jnp.asarray(X))
            results, gone = executable(slowly(jax.device_put(X), zeros)), weakref.ref(instance_of(executable))
            del executable
            gc.collect()
            assert gone() is None
            assert_computes(results, function, X)
