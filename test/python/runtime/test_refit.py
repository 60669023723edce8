import jax
import jax.numpy as jnp
import numpy as np
import pytest
from runtime_support import around_fft, assert_computes, random
from safetensors.numpy import save_file

import stablehlo_trt as strt
from stablehlo_trt import translate
from stablehlo_trt.runtime import RebuildWarning

X = random(4, 32)


def parameters(seed):
    shapes = {"kernel": (32, 32), "mixer": (32, 32), "scale": (32,), "bias": (32,)}
    return {name: random(*shape, seed=seed + index) / 4 for index, (name, shape) in enumerate(shapes.items())}


def layer(weights, x):
    """Passes fold the transpose and the scale into the kernel."""
    return jnp.tanh((x @ weights["kernel"].T) * jnp.exp(weights["scale"]) + weights["bias"])


def split_model(weights, x):
    return around_fft(layer(weights, x) @ jnp.fft.fft(weights["mixer"]).real, weights["kernel"])


def built(function, device, **options):
    options = {"refittable": True, "precision": "highest", "cache": False, "min_segment_size": 1} | options
    return strt.jit(function, params=parameters(0), device=device, **options).compile(X)


@pytest.fixture(scope="module")
def executable():
    return built(layer, "cpu")


@pytest.mark.parametrize("function", [layer, split_model])
def test_new_weights_need_no_build(function, target, monkeypatch):
    executable = built(function, target)
    for _ in range(4):
        executable(X)
    monkeypatch.delattr(translate, "build_engine")
    new = parameters(10)
    executable.refit({name: new[name] for name in executable.weights})
    for _ in range(4):
        assert_computes(executable(X), lambda x: function(new, x), X, tolerance=1e-3)


def test_a_partial_refit_from_safetensors_survives_saving(real_device, tmp_path):
    built(layer, "cpu").save(tmp_path / "model.strt")
    executable = strt.load(tmp_path / "model.strt", device=real_device)
    plan = executable.engines[0].plan
    new = {"scale": parameters(10)["scale"]}
    save_file(new, tmp_path / "new.safetensors")
    executable.refit(tmp_path / "new.safetensors")
    executable.save(tmp_path / "model.strt")
    loaded = strt.load(tmp_path / "model.strt", device=real_device)
    assert loaded.engines[0].plan == plan
    assert_computes(loaded(X), lambda x: layer(parameters(0) | new, x), X)


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ({"kernal": random(32, 32)}, "no weight 'kernal'; did you mean 'kernel'"),
        ({"kernel": random(32, 16)}, r"expected float32\[32, 32\], got float32\[32, 16\]"),
        ({"kernel": random(32, 32, dtype=np.float16)}, r"got float16\[32, 32\]"),
        ({"kernel": 1.0}, "got float"),
    ],
)
def test_a_wrong_weight_changes_nothing(executable, fault, message):
    with pytest.raises(strt.InputError, match=message):
        executable.refit({"bias": random(32), **fault})
    assert_computes(executable(X), lambda x: layer(parameters(0), x), X)


def test_a_file_that_is_not_safetensors_is_refused(executable):
    with pytest.raises(strt.InputError, match="as safetensors"):
        executable.refit(__file__)


def test_an_engine_that_holds_its_weights_is_built_again(target, monkeypatch):
    def constants_only(function, *arguments, build_engine=translate.build_engine, **options):
        if len(function.arguments) > 1:
            raise strt.CompileError("a layer needs a constant")
        return build_engine(function, *arguments, **options)

    monkeypatch.setattr(translate, "build_engine", constants_only)
    executable = built(layer, target)
    with pytest.warns(RebuildWarning, match="built again"):
        executable.refit({name: parameters(10)[name] for name in executable.weights})
    assert_computes(executable(X), lambda x: layer(parameters(10), x), X)


def test_a_convolution_with_a_folded_norm_and_a_returned_weight(target):
    def network(weights, x):
        kernel = weights["kernel"].reshape(8, 4, 32)[..., :3]
        y = jax.lax.conv(x[None], kernel, (1,), "SAME") * weights["scale"][:8, None]
        return y + weights["bias"][:8, None], weights["mixer"]

    executable = built(network, target)
    executable.refit(parameters(10))
    assert_computes(executable(X), lambda x: network(parameters(10), x), X)


def test_refit_must_be_asked_for():
    with pytest.raises(strt.InputError, match="without refittable=True"):
        built(layer, "cpu", refittable=False).refit({})
