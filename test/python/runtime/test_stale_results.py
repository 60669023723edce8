"""After a refit or a change of context, a call gives what a fresh compilation gives, or an error."""

import contextlib
import warnings

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jaxlib.mlir.dialects import stablehlo
from runtime_support import compiled, exported, random

import stablehlo_trt as strt
from stablehlo_trt.context import operations, replace
from stablehlo_trt.passes.registry import PYTHON_PASSES
from stablehlo_trt.program import weight_constants
from stablehlo_trt.runtime import RebuildWarning

EYE = np.eye(32, dtype=np.float32)
X = np.ones((1, 32), np.float32)


@pytest.fixture(autouse=True)
def forget_passes():
    before = dict(PYTHON_PASSES)
    yield
    PYTHON_PASSES.clear()
    PYTHON_PASSES.update(before)


@contextlib.contextmanager
def no_rebuild():
    with warnings.catch_warnings():
        warnings.simplefilter("error", RebuildWarning)
        yield


def assert_all(actual, value):
    np.testing.assert_allclose(np.asarray(actual), value, rtol=1e-2)


def reloaded(executable, folder):
    executable.save(folder / "model.strt")
    return strt.load(folder / "model.strt", device=executable.device)


@pytest.mark.parametrize(
    ("context", "function"),
    [
        (jax.enable_x64, lambda x: x.astype(float) + jnp.arange(32)),
        (lambda: jax.threefry_partitionable(False), lambda x: jax.random.bits(jax.random.key(0), (4,))),
        (
            lambda: jax.default_matmul_precision("highest"),
            lambda x: x + (jax.config.jax_default_matmul_precision == "highest"),
        ),
    ],
    ids=["x64", "threefry", "matmul"],
)
def test_jit_follows_the_tracing_context(context, function):
    ours, theirs = strt.jit(function, device="cpu"), jax.jit(function)
    first = ours.compile(X)
    with context():
        np.testing.assert_array_equal(ours(X), theirs(X), strict=True)
    np.testing.assert_array_equal(ours(X), theirs(X), strict=True)
    assert ours.compile(X) is first


def test_a_weakly_typed_parameter_stays_weak(target):
    scaled = strt.jit(lambda p, x: x * p["s"], params={"s": jnp.asarray(2.0)}, refittable=True, device=target)
    half = X.astype(np.float16)
    np.testing.assert_array_equal(scaled(half), 2 * half, strict=True)
    scaled.compile(half).refit({"s": np.float32(3)})
    for result in (scaled(half), scaled(half[0])[None], jax.jit(scaled)(half)):
        np.testing.assert_array_equal(result, 3 * half, strict=True)


def two_layers(device, **options):
    function = lambda p, x: jax.nn.relu(x @ p["a"]) @ p["b"]  # noqa: E731
    options = {"precision": "int8", "refittable": True, "device": device} | options
    return strt.jit(function, params={"a": EYE, "b": EYE}, **options)


def test_a_refit_measures_ranges_again(target):
    function = two_layers(target, calibration=iter([X]))
    executable = function.compile(X)
    with pytest.warns(RebuildWarning, match="change the types or the ranges"):
        executable.refit({"a": 4 * EYE})
    assert_all(executable(X)[0], 4)
    assert_all(function(np.ones((3, 32), np.float32)), 4)


def test_compile_keeps_a_copy_of_its_calibration_data_also_from_the_cache():
    source = exported(lambda x: jax.nn.relu(x @ EYE) @ (2 * EYE), (1, 32))
    for _ in range(2):
        x = X.copy()
        executable = compiled(source, precision="int8", calibration=iter([x]), refittable=True, cache=True)
        x[:] = 0
        with pytest.warns(RebuildWarning):
            executable.refit({"w0": 4 * EYE})
        assert_all(executable(X)[0], 8)


def test_an_artifact_needs_data_only_for_ranges_that_the_new_weights_reach(tmp_path):
    loaded = reloaded(two_layers("cpu", calibration=[X]).compile(X), tmp_path)
    with pytest.raises(strt.InputError, match=r"'dot_general:input#1' were measured with the old weights"):
        loaded.refit({"a": 4 * EYE})
    assert_all(loaded(X)[0], 1)
    with no_rebuild():
        loaded.refit({"a": EYE, "b": 2 * EYE})
    assert_all(loaded(X)[0], 2)
    with pytest.warns(RebuildWarning):
        loaded.refit({"a": 4 * EYE}, calibration=[X])
    assert_all(reloaded(loaded, tmp_path)(X)[0], 8)


def test_ranges_without_a_fingerprint_hold_for_any_weights(tmp_path):
    ranges = {"dot_general:input": 1, "dot_general:input#1": 4}
    loaded = reloaded(two_layers("cpu", ranges=ranges).compile(X), tmp_path)
    with no_rebuild():
        loaded.refit({"a": 4 * EYE})
    assert_all(loaded(X)[0], 4)


def test_ranges_with_a_fingerprint_go_stale_through_xla_segments_and_loops():
    def function(x):
        x = jax.lax.fori_loop(0, 2, lambda _, y: y * EYE.sum(0), jnp.fft.ifft(jnp.fft.fft(x @ EYE)).real)
        return x @ (2 * EYE)

    source = exported(function, (1, 32))
    executable = compiled(source, precision="int8", ranges=strt.calibrate(source, [X]), refittable=True)
    with pytest.raises(strt.InputError, match="measured with the old weights"):
        executable.refit({"w0": 4 * EYE})
    assert_all(executable(X)[0], 2)


@pytest.mark.parametrize("saved", [False, True])
def test_a_refit_chooses_16_bits_again(target, saved, tmp_path):
    params = {"a": EYE, "s": np.ones(32, np.float32)}
    options = {"precision": "f16", "refittable": True, "device": target}
    executable = strt.jit(lambda p, x: x @ p["a"] * p["s"] * p["s"], params=params, **options).compile(X)
    executable = reloaded(executable, tmp_path) if saved else executable
    with no_rebuild():
        executable.refit({"s": 1.5 * params["s"]})
    assert_all(executable(X)[0], 2.25)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", RebuildWarning)
        executable.refit({"s": 300 * params["s"]})
    assert_all(executable(X)[0], 90_000)


def test_a_refit_reaches_every_shape_of_a_jitted_function(target):
    function = strt.jit(
        lambda p, x: x @ p["a"] + p["b"], params={"a": EYE, "b": X[0]}, refittable=True, device=target
    )
    earlier = function.compile(X[0])
    function.compile(X).refit({"a": 4 * EYE})
    earlier.refit({"b": 2 * X[0]})
    for result in (
        function(X),
        earlier(X[0])[0],
        function(np.ones((3, 32), np.float32)),
        jax.vmap(function)(X),
    ):
        assert_all(result, 6)


def test_a_closed_over_weight_is_found_by_its_data_in_a_new_trace():
    def function(x):
        return (x @ (2 * EYE) if x.ndim == 1 else x) @ EYE if x.ndim < 3 else x @ EYE[:, :16]

    fast = strt.jit(function, refittable=True, device="cpu")
    fast.compile(X).refit({"w0": 4 * EYE})
    assert_all(fast(X[0]), 8)
    for call in (lambda: fast(X[None]), lambda: jax.vmap(fast)(X)):
        with pytest.raises(strt.InputError, match=r"'w0' was refitted.*pass it in params="):
            call()


def test_each_static_value_has_its_own_ranges(target):
    options = {"precision": "int8", "calibration": iter([(X, 2), (X, 100)]), "device": target}
    function = strt.jit(lambda x, k=7: (x * k) @ EYE, static_argnames="k", **options)
    for k in (2, 100, 300):
        assert_all(function(X, k), k)
        assert_all(function(X, k=k), k)
    assert_all(function(X), 7)


def test_jit_calibrates_on_batches_of_several_shapes():
    function = strt.jit(lambda x: x @ EYE, precision="int8", calibration=[X, 50 * X[0]], device="cpu")
    assert_all(function(50 * X), 50)


def replacing_sine(build):
    return strt.register_pattern("replace-sine", root="stablehlo.sine")(lambda op: build(op.operand))


def test_a_pass_is_not_replaced_by_a_later_one_of_its_name():
    first, source = replacing_sine(stablehlo.negate), exported(jnp.sin, "b, 32")
    by_name = compiled(source, passes=["replace-sine"], cache=True)
    second = replacing_sine(stablehlo.abs)
    assert_all(by_name(X)[0], -1)
    assert_all(compiled(source, passes=[first], cache=True)(X)[0], -1)
    assert_all(compiled(source, passes=[second, first], cache=True)(X)[0], 1)


def test_an_artifact_specializes_only_with_the_passes_that_made_it(tmp_path):
    loaded = reloaded(
        compiled(exported(jnp.sin, "b, 32"), passes=[replacing_sine(stablehlo.negate)]), tmp_path
    )
    replacing_sine(stablehlo.abs)
    with pytest.raises(strt.InputError, match="give another program"):
        loaded(X)
    del PYTHON_PASSES["replace-sine"]
    with pytest.raises(strt.InputError, match="must run again: unknown pass 'replace-sine'"):
        loaded(X)
    replacing_sine(stablehlo.negate)
    assert_all(loaded(X)[0], -1)


@pytest.mark.parametrize("saved", [False, True])
def test_a_users_pass_sees_the_new_weights(target, saved, tmp_path):
    @strt.register_pass("drop-zeros")
    def drop_zeros(program):
        zeros = [
            op.result for op, name in weight_constants(program.module) if not program.weights[name].any()
        ]
        for op in operations(program.module, "stablehlo.add"):
            if op.operands[1] in zeros:
                replace(op, [op.operands[0]])

    options = {"passes": [drop_zeros], "refittable": True, "device": target}
    executable = strt.jit(lambda p, x: x @ p["a"] + p["b"], params={"a": EYE, "b": 0 * X}, **options).compile(
        X
    )
    executable = reloaded(executable, tmp_path) if saved else executable
    with no_rebuild():
        executable.refit({"a": 2 * EYE})
    assert_all(executable(X)[0], 2)
    with pytest.warns(RebuildWarning, match="own passes"):
        executable.refit({"b": 3 * X})
    assert_all(executable(X)[0], 5)


def test_a_weight_that_a_pass_replaces_is_replaced_again():
    @strt.register_pass("round-weights")
    def round_weights(program):
        program.weights = {name: array.round() for name, array in program.weights.items()}

    executable = compiled(exported(lambda x: x @ EYE, (1, 32)), passes=[round_weights], refittable=True)
    with no_rebuild():
        executable.refit({"w0": 2.7 * EYE + random(32, 32) / 100})
    assert_all(executable(X)[0], 3)
