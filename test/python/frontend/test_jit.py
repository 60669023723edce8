import functools

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import stablehlo_trt as strt
from stablehlo_trt import compiler

X = np.random.default_rng(0).standard_normal((2, 8), np.float32)
KEY = jax.random.key(0)


@pytest.fixture
def jit(device):
    return functools.partial(strt.jit, device=device, precision="highest", cache=False)


@pytest.fixture
def programs(monkeypatch):
    """Each program that `jit` goes on to compile."""
    seen, compile = [], compiler.compile
    monkeypatch.setattr(compiler, "compile", lambda p, **options: seen.append(p) or compile(p, **options))
    return seen


def assert_same(actual, expected):
    assert jax.tree.structure(actual) == jax.tree.structure(expected)
    for got, want in zip(jax.tree.leaves(actual), jax.tree.leaves(expected), strict=True):
        np.testing.assert_allclose(got, want, rtol=1e-4, atol=1e-5, strict=True)


def test_pytrees_keywords_and_numbers_follow_jax(jit):
    def function(pair, unused, *, scale):
        return {"sum": pair[0] + pair[1]["b"], "rest": [pair[0].astype(jnp.float16) * scale, None]}

    arguments = ((X.astype(np.float64), {"b": 3}), np.arange(3))
    assert_same(jit(function)(*arguments, scale=2.0), jax.jit(function)(*arguments, scale=2.0))


def test_each_signature_compiles_once(jit, programs):
    @jit(static_argnames="power")
    def raised(x, power=2):
        return x**power

    assert_same(raised(X, 3), X**3)
    assert_same(raised(-X, 3), -(X**3))
    assert len(programs) == 1
    assert_same(raised(X, power=4), X**4)
    assert_same(raised(X[0]), X[0] ** 2)
    assert len(programs) == 3
    assert raised.__name__ == "raised"
    assert raised.compile(jax.ShapeDtypeStruct(X.shape, X.dtype), 3).signature.inputs[0].shape == X.shape
    assert len(programs) == 3


def test_params_are_frozen_as_named_weights(jit, programs):
    params = {"layers": [{"kernel": X.T.copy()}], "steps": 2}
    frozen = jit(lambda params, x: x @ params["layers"][0]["kernel"] * params["steps"], params=params)
    params["layers"][0]["kernel"][:] = 0
    result = frozen(jnp.asarray(X))
    assert isinstance(result, jax.Array)
    assert_same(result, X @ X.T * 2)
    assert list(programs[0].weights) == ["layers.0.kernel"]


def test_random_keys_go_in_and_out(jit):
    (key, _), sample = jit(lambda key: (jax.random.split(key), jax.random.uniform(key, (3,))))(KEY)
    assert key == jax.random.split(KEY)[0]
    assert_same(sample, jax.random.uniform(KEY, (3,)))


def test_inside_a_jax_transformation_the_function_is_traced(jit):
    assert_same(jax.grad(jit(lambda x: (x * x).sum()))(X), 2 * X)


def test_f16_attention_compiles_without_a_gpu(jit):
    q = X.reshape(1, 2, 1, 8)
    result = jit(lambda q: jax.nn.dot_product_attention(q, q, q))(q.astype(np.float16))
    np.testing.assert_allclose(result, jax.nn.dot_product_attention(q, q, q), atol=1e-2)


def test_bad_calls_are_named(jit):
    with pytest.raises(strt.InputError, match=r"argument 'mode': .* got str; list it in static_argnums"):
        jit(lambda x, mode: x)(X, mode="fast")
    with pytest.raises(strt.InputError, match="must be hashable"):
        jit(lambda x, sizes: x, static_argnums=1)(X, [1])
    with pytest.raises(strt.CompileError, match=r"'mdoe' is not one of the function's \(x, mode\)"):
        jit(lambda x, mode: x, static_argnames="mdoe")
    with pytest.raises(strt.CompileError, match="did you mean 'fallback'"):
        jit(jnp.sin, falback=False)


def test_flax_linen(jit, programs):
    nn = pytest.importorskip("flax.linen")
    model = nn.Sequential([nn.Dense(8), nn.LayerNorm(), nn.MultiHeadAttention(num_heads=2), nn.gelu])
    variables = model.init(KEY, X[None])
    assert_same(jit(model.apply, params=variables, fallback=False)(X[None]), model.apply(variables, X[None]))
    assert "params.layers_0.kernel" in programs[0].weights


def test_flax_nnx(jit, programs):
    nnx = pytest.importorskip("flax.nnx")
    rngs = nnx.Rngs(0)
    model = nnx.Sequential(
        nnx.Linear(8, 4, rngs=rngs), nnx.BatchNorm(4, rngs=rngs), nnx.Dropout(0.5, rngs=rngs)
    )
    model(X)
    model.eval()
    assert_same(jit(model, fallback=False)(X), model(X))
    assert {"layers.0.kernel", "layers.1.mean"} <= set(programs[0].weights)


def test_equinox(jit, programs):
    eqx = pytest.importorskip("equinox")
    model = eqx.nn.MLP(8, 3, width_size=4, depth=1, key=KEY)
    assert_same(jit(model, fallback=False)(X[0]), model(X[0]))
    assert_same(jit(lambda model, x: jax.vmap(model)(x), params=model)(X), jax.vmap(model)(X))
    assert all("layers.1.bias" in program.weights for program in programs)
