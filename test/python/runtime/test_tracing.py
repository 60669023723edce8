"""Executables and the functions of `strt.jit` under JAX's transformations."""

import gc

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from runtime_support import (
    WEIGHT,
    around_fft,
    assert_computes,
    compiled,
    dense,
    exported,
    fft_loop,
    random,
    rows,
)

import stablehlo_trt as strt
from stablehlo_trt import translate

X = random(4, 32)
pytestmark = pytest.mark.filterwarnings("error::stablehlo_trt.runtime.FallbackWarning")


@pytest.fixture(autouse=True)
def exact_products():
    with jax.default_matmul_precision("highest"):
        yield


@pytest.fixture(params=["executable", "jit"])
def ours(request, real_device):
    """Compiles a function of one array like X."""

    def compile(function):
        if request.param == "jit":
            return strt.jit(function, device=real_device, precision="highest", cache=False)
        executable = compiled(exported(function, X.shape), real_device)
        return lambda x: executable(x)[0]

    return compile


@pytest.fixture
def no_builds(monkeypatch):
    monkeypatch.setattr(translate, "build_engine", lambda *_, **__: pytest.fail("an engine is built"))


def engine_calls(function, *arguments):
    return jax.jit(function).lower(*arguments).as_text().count("custom_call @stablehlo_trt_")


TRANSFORMATIONS = {
    "jit": lambda f: lambda x: jax.jit(lambda x: f(2 * x) + 1)(x),
    "scan": lambda f: lambda x: jax.lax.scan(lambda x, _: (f(x), x.sum()), x, length=3),
    "cond": lambda f: lambda x: jax.lax.cond(x.sum() < 1e9, f, jnp.negative, x),
    "vmap": lambda f: lambda x: jax.vmap(f, in_axes=1)(jnp.stack([x, -x, 2 * x], 1)),
    "vmap twice": lambda f: (
        lambda x: jax.vmap(jax.vmap(f))(jnp.stack([x, -x, 2 * x, x + 1]).reshape(2, 2, 4, 32))
    ),
}


@pytest.mark.parametrize("transform", TRANSFORMATIONS.values(), ids=TRANSFORMATIONS)
def test_the_engines_run_under_a_transformation(ours, transform):
    transformed = transform(ours(dense))
    assert engine_calls(transformed, X) == 1
    for x in (X, -X):
        assert_computes(tuple(jax.tree.leaves(transformed(x))), transform(dense), x, tolerance=1e-3)


@pytest.mark.parametrize("function", [around_fft, fft_loop])
def test_a_mixed_program_runs_under_jit(ours, function):
    mixed = ours(function)
    twice = jax.jit(lambda x: mixed(x) + mixed(-x))
    assert engine_calls(mixed, X) == 2
    for _ in range(3):
        assert_computes((twice(X),), lambda x: function(x) + function(-x), X, tolerance=1e-3)


def test_the_engines_live_as_long_as_jax_needs_them(ours):
    function = jax.jit(ours(dense)).lower(X).compile()
    jax.clear_caches()
    gc.collect()
    assert_computes((function(X),), dense, X)


def test_an_export_holds_the_ops_and_no_engine(ours):
    export = jax.export.export(jax.jit(ours(dense)))(X)
    assert "custom_call" not in export.mlir_module()
    assert_computes((export.call(X),), dense, X)


def test_a_function_that_calls_engines_can_be_compiled_again(ours, real_device, tmp_path):
    inner = ours(dense)
    lowered = jax.jit(lambda x: inner(x) * 2).lower(X)
    for executable in (
        compiled(lowered, real_device),
        strt.jit(lambda x: inner(x) * 2, device=real_device, precision="highest").compile(X),
    ):
        assert (len(executable.engines), executable.report.fallbacks) == (1, [])
        assert_computes(executable(X), lambda x: dense(x) * 2, X)


def test_derivatives_come_from_the_function_itself(no_builds, real_device):
    function = strt.jit(lambda x, scale: dense(x * scale), device=real_device, cache=False)
    for wrap in (lambda f: f, jax.jit, jax.checkpoint):
        actual, expected = (
            jax.grad(wrap(lambda x, f=f: f(x, 2).sum()))(X) for f in (function, function.__wrapped__)
        )
        np.testing.assert_allclose(actual, expected, atol=1e-5)
    assert jax.eval_shape(function, X, 2).shape == X.shape


def test_a_linear_function_is_transposed(no_builds, real_device):
    function = strt.jit(lambda x: x @ WEIGHT, device=real_device, cache=False)
    assert_computes(jax.linear_transpose(function, X)(X), lambda x: x @ WEIGHT.T, X)


def test_a_function_that_closes_over_a_tracer_is_traced_itself(no_builds, real_device):
    def outer(x, weight):
        return strt.jit(lambda x: dense(x, weight), device=real_device)(x)

    assert_computes((jax.jit(outer)(X, WEIGHT),), dense, X)


def test_a_setting_inside_the_trace_holds(real_device):
    function = strt.jit(lambda x: (x.astype(float) + 1e-9 - x).astype(np.float32), device=real_device)

    def outer(x):
        with jax.enable_x64():
            return function(x)

    np.testing.assert_allclose(jax.jit(outer)(np.ones(2, np.float32)), 1e-9, rtol=1e-3)


def test_a_new_trace_sees_a_refit(real_device):
    function = strt.jit(
        lambda weight, x: dense(x, weight),
        params=WEIGHT,
        refittable=True,
        precision="highest",
        device=real_device,
    )
    executable = function.compile(X)
    for weight in (WEIGHT, WEIGHT.T):
        executable.refit({"params": weight})
        results = jax.jit(lambda x: (function(x), *executable(x)))(X)
        assert_computes(results, lambda x, weight=weight: [dense(x, weight)] * 2, X)


@pytest.mark.parametrize("shapes", [None, [rows(1, 8)]])
def test_a_dynamic_executable_is_traced_at_each_shape(real_device, shapes):
    executable = compiled(exported(around_fft, "b, 32"), real_device, shapes=shapes)
    for count in (3, 8):
        assert engine_calls(executable, random(count, 32)) == 2
        assert_computes(jax.jit(executable)(random(count, 32)), around_fft, random(count, 32), tolerance=1e-3)


def test_64_bit_integers_are_narrowed_as_jax_does(real_device):
    executable = compiled(exported(lambda x: x * 2, (4,), dtype=np.int64), real_device)
    (result,) = jax.jit(executable)(jnp.arange(4))
    assert (result.dtype, result.tolist()) == (np.int32, [0, 2, 4, 6])


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda f: jax.jit(f)(X[:3]), r"argument 0.*dimension 0 differs"),
        (lambda f: jax.jit(lambda x: f(x, x))(X), "expected 1 arguments"),
        (lambda f: jax.jit(lambda x: f(x, out=(X,)))(X), "need concrete arrays"),
        (lambda f: jax.grad(lambda x: f(x)[0].sum())(X), "cannot be differentiated: use strt.jit"),
    ],
)
def test_a_traced_call_is_checked(call, message):
    with pytest.raises(strt.InputError, match=message):
        call(compiled(exported(dense, X.shape)))


def test_an_executable_takes_typed_keys(real_device):
    def function(key, x):
        return dense(x) + jax.random.uniform(key, x.shape)

    key = jax.random.key(3)
    executable = compiled(jax.jit(function).lower(key, X), real_device)
    for call in (executable, executable, jax.jit(executable)):
        np.testing.assert_allclose(call(key, X)[0], function(key, X), atol=1e-4)


def test_keys_pass_through_a_traced_function(real_device):
    function = strt.jit(lambda key, x: (jax.random.fold_in(key, 1), dense(x)), device=real_device)
    key, _ = jax.jit(function)(jax.random.key(3), X)
    assert key == jax.random.fold_in(jax.random.key(3), 1)


@pytest.mark.parametrize("given", [{"donate_argnums": 0}, {"donate_argnames": "state"}])
def test_donated_arguments_are_deleted(real_device, given):
    def step(state, x):
        return {"sum": state["sum"] + dense(x)}

    function = strt.jit(step, device=real_device, precision="highest", **given)
    state, x = {"sum": jnp.asarray(X), "count": jnp.zeros(3)}, jnp.asarray(X)
    assert_computes((function(state, x)["sum"],), lambda x: x + dense(x), X)
    assert [each.is_deleted() for each in (state["sum"], state["count"], x)] == [True, False, False]

    host = X.copy()
    function({"sum": host, "count": np.zeros(3, np.float32)}, x)
    np.testing.assert_array_equal(host, X)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"donate_argnums": 2}, "the donated argument 2 is not one of"),
        ({"donate_argnums": 0, "static_argnames": "x"}, "both static and donated"),
    ],
)
def test_a_wrong_donation_is_refused(options, message):
    with pytest.raises(strt.CompileError, match=message):
        strt.jit(dense, **options)
