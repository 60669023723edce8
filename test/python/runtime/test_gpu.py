"""What only a real GPU can show: order between streams, the life of memory, and replay across shapes."""

import os
from concurrent.futures import ThreadPoolExecutor

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from runtime_support import WEIGHT, around_fft, assert_computes, compiled, dense, exported, needs_gpu, random
from stablehlo_trt.runtime.executable import build_of

import stablehlo_trt as strt

pytestmark = needs_gpu


def attention(x):
    for _ in range(2):
        scores = jnp.einsum("btd,bsd->bts", dense(x), x) / 8
        causal = jnp.arange(x.shape[1])[:, None] >= jnp.arange(x.shape[1])
        x = x + jnp.einsum("bts,bsd->btd", jax.nn.softmax(jnp.where(causal, scores, -1e9)), x)
        x = jax.nn.standardize(x)
    return x


def host_and_device_memory():
    """This process's alone, since other tests may share the GPU."""
    nvml, psutil = pytest.importorskip("pynvml"), pytest.importorskip("psutil")
    nvml.nvmlInit()
    processes = nvml.nvmlDeviceGetComputeRunningProcesses(nvml.nvmlDeviceGetHandleByIndex(0))
    (on_device,) = [each.usedGpuMemory for each in processes if each.pid == os.getpid()]
    return psutil.Process().memory_info().rss, on_device


@pytest.fixture
def torch():
    return pytest.importorskip("torch")


@pytest.mark.parametrize("explicit", [False, True])
@pytest.mark.parametrize("function", [dense, around_fft])
def test_work_is_ordered_with_torchs_streams(torch, function, explicit):
    executable = compiled(exported(function, (4, 32)), "cuda")
    streams = [torch.cuda.default_stream(), torch.cuda.Stream(), torch.cuda.Stream()]
    sources = [torch.tensor(random(4, 32, seed=seed), device="cuda") for seed in range(12)]
    torch.cuda.synchronize()
    copies = []
    for index, source in enumerate(sources):
        stream = streams[index % 3]
        with torch.cuda.stream(stream):
            torch.cuda._sleep(10_000_000)
            x = source.clone()
            results = None if explicit else executable(x)
        results = results or executable(x, stream=stream)
        with torch.cuda.stream(stream):
            x.zero_()
            copies.append(results[0].clone())
    torch.cuda.synchronize()
    for source, copy in zip(sources, copies, strict=True):
        assert_computes((copy,), function, source)


def test_any_kind_runs_on_a_given_stream(place, torch):
    executable, stream = compiled(exported(dense, (4, 32)), "cuda"), torch.cuda.Stream()
    x = place(random(4, 32))
    for given in (stream, stream.cuda_stream, 0):
        results = executable(x, stream=given)
        torch.cuda.synchronize()
        assert_computes(results, dense, x)


def test_jax_may_drop_arrays_that_are_still_in_use():
    executable = compiled(exported(lambda x: x + 1, (2048, 2048)), "cuda")
    zeros = jnp.zeros((2048, 2048))

    @jax.jit
    def slowly(x):
        for _ in range(20):
            x = x + zeros @ x
        return x

    extremes = []
    for step in range(20):
        late = slowly(executable(slowly(zeros + step))[0])
        extremes.append((late.min(), late.max()))
    assert np.array(extremes).tolist() == [[step + 1] * 2 for step in range(20)]


@pytest.mark.parametrize("function", [dense, around_fft])
def test_a_jax_result_is_not_ready_before_its_engine_has_run(function):
    executable = compiled(exported(function, (4, 32)), "cuda")
    zeros = jnp.zeros((8192, 8192))
    slowly = jax.jit(lambda x, zeros: x + (zeros @ zeros @ zeros).sum())
    for seed in range(6):
        x = random(4, 32, seed=seed)
        (result,) = executable(slowly(x, zeros))
        assert_computes((np.asarray(result),), function, x)


def test_jax_arrays_of_another_layout_are_read_by_their_indices():
    from jax.experimental.layout import Format, Layout

    x = jax.device_put(random(4, 32))
    x = jax.device_put(x, Format(Layout(major_to_minor=(1, 0)), x.sharding))
    assert_computes(compiled(exported(dense, (4, 32)), "cuda")(x), dense, x)


def test_threads_with_device_arrays(place):
    executable = compiled(exported(dense, (4, 32)), "cuda")
    inputs = [place(random(4, 32, seed=seed)) for seed in range(200)]
    with ThreadPoolExecutor(8) as pool:
        for x, results in zip(inputs, list(pool.map(executable, inputs)), strict=True):
            assert_computes(results, dense, x)


def test_a_graph_stays_right_after_its_context_ran_other_shapes():
    shapes = [strt.ShapeRange(min=(1, 1, 32), opt=(2, 16, 32), max=(4, 64, 32))]
    executable = compiled(exported(attention, "b, t, 32"), "cuda", shapes=shapes)
    sizes = [(2, 16), (1, 1), (4, 64), (3, 37)]
    for seed, size in enumerate([size for size in sizes for _ in range(4)] + sizes * 3):
        x = random(*size, 32, seed=seed)
        assert_computes(executable(x), attention, x, tolerance=2e-3)
    (engine,) = build_of(executable).loaded.values()
    assert len(engine.graphs.ready) >= len(sizes)


def test_each_opt_shape_runs_on_a_profile_of_its_own():
    weight = random(512, 512) / 16

    def function(x):
        return jnp.tanh(x @ weight)

    profiles = [
        [strt.ShapeRange(min=(low, 512), opt=(opt, 512), max=(high, 512))]
        for low, opt, high in ((1, 4, 8), (9, 16, 32))
    ]
    executable = compiled(exported(function, "b, 512"), "cuda", shapes=profiles)
    for seed, count in enumerate((4, 3, 16, 9) * 3):
        x = random(count, 512, seed=seed)
        assert_computes(executable(x), function, x)
    (engine,) = build_of(executable).loaded.values()
    assert [shaping.profile for shaping in engine._shapings.values()] == [2, 0, 3, 1]


def test_memory_is_bounded_over_10_000_calls_of_random_shapes(torch):
    """Most calls repeat one of 50 shapes, since a new one takes TensorRT a thousand times as long."""
    executable = compiled(exported(dense, "b, 32"), "cuda", max_batch=20_000, precision=None)
    data = torch.tensor(random(20_000, 32), device="cuda")
    generator = np.random.default_rng(0)
    counts = generator.integers(1, 20_000, 10_000)
    counts = np.where(generator.random(10_000) < 0.85, generator.choice(counts[:50], 10_000), counts)
    used = []
    for chunk in counts.reshape(100, 100):
        for count in chunk:
            results = executable(data[:count])
        assert_computes(results, lambda x: np.tanh(x @ WEIGHT) + 1, data[:count], tolerance=1e-2)
        used.append(host_and_device_memory())
    used = np.array(used) - used[0]
    assert (used[50:].max(0) <= used[:50].max(0) * 1.25 + (16 << 20)).all()


def test_a_loop_runs_without_a_graph():
    def function(x):
        return jax.lax.while_loop(lambda x: x.sum() < 1000, lambda x: jnp.abs(x) * 2 + 1, x)

    executable = compiled(exported(function, (4, 32)), "cuda")
    for scale in (1, 1, 100, 1e-3):
        x = random(4, 32) * np.float32(scale)
        assert_computes(executable(x), function, x)


def test_a_result_may_be_a_size():
    executable = compiled(exported(lambda x: jnp.array(x.shape[0] * 2), "b, 32"), "cuda", max_batch=8)
    for count in (3, 5) * 4:
        assert executable(random(count, 32))[0] == 2 * count


def test_the_profile_leads_to_source_lines():
    layers = compiled(exported(around_fft, (4, 32)), "cuda").profile(random(4, 32))
    assert len({layer.segment for layer in layers}) == 3
    for segment in {layer.segment for layer in layers}:
        own = [layer for layer in layers if layer.segment == segment]
        assert sum(layer.milliseconds for layer in own) > 0
        assert any("runtime_support.py" in place for layer in own for place in layer.locations)
