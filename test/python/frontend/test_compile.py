import dataclasses
import json

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import stablehlo_trt as strt
from stablehlo_trt.options import Options

X = np.linspace(-1, 1, 64, dtype=np.float32).reshape(2, 32)
WEIGHT = np.random.default_rng(0).standard_normal((32, 32), np.float32)
LAYER = jax.jit(lambda x: jnp.tanh(x @ WEIGHT)).lower(X)


def identity(type, name="main", visibility=""):
    return f"func.func {visibility} @{name}(%x: {type}) -> {type} {{ return %x : {type} }}\n"


@pytest.mark.parametrize("pipeline", ["", "prepare,partition", "convert-stablehlo-to-trt", None])
def test_a_program_compiles_from_any_stage(device, pipeline):
    program = strt.lower(LAYER) if pipeline is None else strt.read(LAYER)
    strt.PassManager(pipeline or "").run(program)
    before = str(program)
    executable = strt.compile(program, precision="highest", device=device, cache=False)
    assert str(program) == before
    assert len(executable.engines) == 1
    assert not executable.report.fallbacks
    np.testing.assert_allclose(executable(X)[0], np.tanh(X @ WEIGHT), atol=1e-5)


def test_printed_trt_ops_read_back():
    text = str(strt.lower(LAYER))
    assert "trt.matrix_multiply" in text
    assert str(strt.read(text)) == text


def test_the_only_public_function_is_the_entry(device):
    text = identity("tensor<2x32xf32>", "forward") + identity("tensor<f64>", "unused", "private")
    np.testing.assert_array_equal(strt.compile(text, device=device, cache=False)(X)[0], X)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "no entry function: .* found no function"),
        (identity("tensor<f32>", "a") + identity("tensor<f32>", "b"), "no entry function: .* found @a, @b"),
        ("func.func private @main()\n", "@main has no body"),
        (
            identity("f32"),
            "<text>:1:1: error: argument 0 has the unsupported type f32: expected a ranked tensor",
        ),
        (identity("tensor<*xf32>"), r"unsupported type tensor<\*xf32>"),
        (identity("tensor<2xi7>"), "unsupported type tensor<2xi7>"),
        (identity("!stablehlo.token"), "unsupported type !stablehlo.token"),
    ],
)
def test_bad_programs_are_named(text, message):
    with pytest.raises(strt.CompileError, match=message):
        strt.compile(text, device="cpu")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"precision": "half"}, "option 'precision': expected one of None, 'highest'.*got 'half'"),
        ({"optimization_level": 6}, "an integer from 0 to 5, got 6"),
        ({"fallback": "no"}, "True or False, got 'no'"),
        ({"xla_ops": [1]}, "a list of non-empty strings"),
        ({"passes": [print]}, "a list of pipelines and registered passes"),
        ({"passes": "nonsense"}, "unknown pass 'nonsense'"),
        ({"max_bach": 2}, "did you mean 'max_batch'"),
        ({"device": "tpu"}, "got 'tpu'"),
    ],
)
def test_bad_options_are_named(options, message):
    with pytest.raises(strt.CompileError, match=message):
        strt.compile(LAYER, **options)


def test_options_survive_json():
    options = Options(xla_ops="stablehlo.sort", max_batch=np.int64(4), passes=["cse"])
    assert Options(**json.loads(json.dumps(dataclasses.asdict(options)))) == options
