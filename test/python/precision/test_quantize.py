"""The precisions "int8", "fp8" and "int8_weights", with calibration and ranges files."""

import io
import json
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from precision_support import MODELS, error_of, lowered, mlp, result_types, weight
from samples import random

import stablehlo_trt as strt
from stablehlo_trt.cli.main import main
from stablehlo_trt.frontend.weights import text_with_weights

X = random((8, 32))


@pytest.fixture(scope="module")
def program():
    return strt.read(lowered(mlp, X))


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def projection(x):
    return x @ weight(32, 32)


def with_nan(array):
    return np.where(np.arange(array.size).reshape(array.shape) == 5, np.nan, array)


@pytest.mark.parametrize(("precision", "high"), [("int8", 0.04), ("fp8", 0.12), ("int8_weights", 0.02)])
@pytest.mark.parametrize("model", MODELS)
def test_a_model_is_rounded_to_8_bits(model, precision, high, device):
    function, x = MODELS[model]
    data = {} if precision == "int8_weights" else {"calibration": [x]}
    assert 1.5e-3 < error_of(function, x, precision=precision, device=device, **data) < high


def test_int8_is_the_stated_arithmetic(device):
    w = weight(32, 32)
    step, steps = np.float32(2 / 127), np.abs(w).max(axis=0) / 127
    expected = (np.clip(np.rint(X / step), -128, 127) * step) @ (np.rint(w / steps) * steps)
    options = {"precision": "int8", "ranges": {"dot_general:input": 2}, "f32_ops": ["trt.quantize"]}
    (actual,) = strt.compile(lowered(projection, X), device=device, **options)(X)
    assert np.abs(actual - expected).max() < 5e-3 < np.abs(actual - X @ w).max()


@pytest.mark.parametrize("precision", ["int8", "fp8"])
def test_each_channel_of_a_weight_has_its_own_scale(precision, device):
    sizes = np.tile(np.float32([100, 1, 0.01, 0]), 8)
    source = lowered(lambda x: x @ (weight(32, 32) * sizes), X)
    (actual,) = strt.compile(source, precision=precision, calibration=[X], device=device)(X)
    assert (np.abs(actual - projection(X) * sizes) <= 0.2 * sizes).all()


@pytest.mark.parametrize(("inputs", "weights"), [(1e-7, 1), (1, 1e-8), (1e6, 1), (1, 1e6), (0, 1), (1, 0)])
def test_any_magnitude_is_quantized_as_well_as_another(inputs, weights, device):
    x, w = X * np.float32(inputs), weight(32, 32) * np.float32(weights)
    assert error_of(lambda x: x @ w, x, precision="int8", calibration=[x], device=device) < 0.03


@pytest.mark.parametrize(("precision", "high"), [("int8", 0.04), ("fp8", 0.12)])
def test_projections_become_one_product_with_its_weights_turned(precision, high, device):
    def function(x):
        return jnp.stack([(x @ (weight(32, 16) * scale)).reshape(8, 2, 8) / scale for scale in (1, 3, 9)])

    text = str(strt.lower(lowered(function, X), precision=precision, calibration=[X]))
    (product,) = (line for line in text.splitlines() if "trt.matrix_multiply" in line)
    assert "tensor<48x32xf16>" in product
    assert error_of(function, X, precision=precision, device=device, calibration=[X]) < high


def test_a_program_in_f16_can_be_quantized(device):
    x, w = X.astype(np.float16), weight(32, 32).astype(np.float16)
    assert 2e-3 < error_of(lambda x: x @ w, x, precision="int8", calibration=[x], device=device) < 0.03


def test_int8_weights_make_a_smaller_engine():
    source = lowered(lambda x: x @ weight(1024, 1024), random((1, 1024)))
    half, byte = (
        len(strt.compile(source, precision=precision, device="cpu").engines[0].plan)
        for precision in ("f16", "int8_weights")
    )
    assert byte < 0.6 * half


@pytest.mark.parametrize(("switched_off", "count"), [([], 1), (["int8-convolutions"], 4)])
def test_int8_rounds_no_convolution_that_would_be_computed_in_floats(switched_off, count):
    function, x = MODELS["residual"]
    ranges = strt.calibrate(lowered(function, x), [x])
    options = {"precision": "int8", "ranges": ranges, "disabled_workarounds": switched_off}
    program = strt.lower(lowered(function, x), **options)
    assert len(ranges) == 4
    assert result_types(program, "trt.quantize").count("i8") == 2 * count


def test_a_pinned_product_is_not_quantized(program):
    pinned = strt.lower(program, precision="int8", calibration=[X], f32_locations=["head"])
    assert result_types(pinned, "trt.quantize") == ["i8", "i8"]


def test_ranges_are_the_largest_magnitudes_over_all_batches(program):
    hidden = np.maximum(np.concatenate([X, -2 * X]) @ weight(32, 48) + 0.1, 0)
    ranges = strt.calibrate(program, iter([X, (jnp.asarray(-2 * X),), {"x": X / 2}]))
    expected = {"hidden/dot_general:input": 2 * np.abs(X).max(), "head/dot_general:input": hidden.max()}
    assert dict(ranges) == pytest.approx(expected, rel=1e-5)


@pytest.mark.parametrize(
    ("method", "low", "high"), [("max", 100, 100), ("percentile", 2.5, 2.7), ("entropy", 3, 12)]
)
def test_only_the_method_max_follows_an_outlier(method, low, high):
    batches = [random((512, 32), seed=seed) for seed in range(3)]
    batches[1][0, 0] = -100
    options = {"calibration_method": method, "calibration_percentile": 99}
    (limit,) = strt.calibrate(lowered(projection, batches[0]), batches, **options).values()
    assert low <= limit <= high


def test_ranges_pass_through_layout_and_bounded_activations_need_none():
    def model(x):
        first = x @ weight(32, 32)
        second = x.reshape(32, 8).T @ weight(32, 32, seed=1)
        return jnp.tanh(first) @ weight(32, 4) + jax.nn.relu6(second) @ weight(32, 4, seed=1)

    assert dict(strt.calibrate(lowered(model, X), [X])) == {"dot_general:input": np.abs(X).max()}


def test_calibration_sees_loops_xla_segments_and_any_batch_size(device):
    def model(x):
        return jax.lax.fori_loop(0, 3, lambda _, y: 2 * y @ np.eye(32, dtype=np.float32), jnp.fft.fft(x).real)

    spec = jax.ShapeDtypeStruct(jax.export.symbolic_shape("batch, 32"), np.float32)
    exported = jax.export.export(jax.jit(model))(spec)
    ranges = strt.calibrate(exported, [X[:1], X])
    assert list(ranges.values()) == pytest.approx([8 * np.abs(np.fft.fft(X).real).max()], rel=1e-5)
    assert strt.verify(exported, X[:3], precision="int8", ranges=ranges, device=device)


def test_calibration_shows_its_progress_on_a_terminal(program, monkeypatch):
    terminal = io.StringIO()
    terminal.isatty = lambda: True
    monkeypatch.setattr("sys.stderr", terminal)
    monkeypatch.setenv("TERM", "xterm")
    strt.calibrate(program, [X, X])
    assert "Calibrating" in terminal.getvalue()


def test_given_ranges_win_over_measured_ones(program):
    given = {"head/dot_general:input": 1.0}
    assert dict(strt.calibrate(program, [X], ranges=given)) == {
        "hidden/dot_general:input": np.abs(X).max(),
        **given,
    }


def test_a_saved_file_and_a_saved_executable_give_the_same_results(program):
    strt.calibrate(program, [X]).save("ranges.json")
    assert (
        json.loads(Path("ranges.json").read_text())["ranges"]["hidden/dot_general:input"] == np.abs(X).max()
    )
    calibrated = strt.compile(program, precision="int8", calibration=[X], device="cpu", cache=False)
    strt.compile(program, precision="int8", ranges="ranges.json", device="cpu").save("model.strt")
    np.testing.assert_array_equal(strt.load("model.strt", device="cpu")(X), calibrated(X))


def test_other_data_misses_the_cache(program):
    first, second = (
        strt.compile(program, precision="int8", calibration=[x], device="cpu") for x in (X, 9 * X)
    )
    assert not np.array_equal(first(X), second(X))


def test_jit_calibrates_on_the_functions_own_arguments():
    fast = strt.jit(
        lambda batch: mlp(batch["x"]), precision="int8", calibration=iter([({"x": X},)]), device="cpu"
    )
    for x in (X, X[:2]):
        assert 1e-3 < np.abs(fast({"x": x}) - mlp(x)).max() < 0.1


def test_ranges_suit_another_export_of_the_model(program):
    ranges = strt.calibrate(program, [X])
    assert strt.verify(lowered(mlp, X[:2]), X[:2], precision="fp8", ranges=ranges, device="cpu")


@pytest.mark.parametrize(
    ("calibration", "message"),
    [
        (None, "precision 'int8' needs the ranges of activations: pass calibration="),
        ([], "calibration: the data is empty"),
        (iter(()), "calibration: the data is empty"),
        ("data.npz", "calibration: expected an iterable of batches, got str"),
        ([X, with_nan(X)], r"calibration: batch 1: argument 0 \('x'\) holds NaN"),
        (
            [X * np.inf],
            r"batch 0: it gives infinity at .*precision_support.py:\d+:\d+ \(hidden/dot_general\)",
        ),
        ([X.astype(np.float64)], r"batch 0: argument 0 \('x'\): expected float32\[8, 32\], got float64"),
        (X, "batch 0: .*the rank differs"),
        ([(X, X)], "batch 0: expected 1 arguments?, got 2"),
        ([{"y": X}], r"batch 0: expected the keys \['x'\], got \['y'\]"),
        ([None], "batch 0: .*got NoneType"),
    ],
)
def test_bad_calibration_data_is_named(calibration, message, program):
    with pytest.raises(strt.CompileError, match=message):
        strt.compile(program, precision="int8", calibration=calibration, device="cpu")


def test_nan_that_arises_inside_is_named():
    with pytest.raises(strt.CompileError, match=r"batch 0: it gives NaN at .*test_quantize.py"):
        strt.calibrate(lowered(lambda x: projection(jnp.log(x)), X), [X])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"precision": "int4"}, "option 'precision': expected one of"),
        (
            {"precision": "f16", "calibration": [X]},
            "'calibration' is for the precision 'int8' or 'fp8', not 'f16'",
        ),
        ({"calibration_method": "mean"}, "expected one of 'max', 'percentile', 'entropy'"),
        ({"calibration_percentile": 0}, "a number above 0 and up to 100"),
        ({"ranges": {"hidden/dot_general:input": 1}}, "there is none for 'head/dot_general:input'"),
        ({"ranges": {"x": 1}}, "has no tensor 'x': they may be from another model; it has 'hidden/"),
        ({"ranges": {"x": -1}}, "'x': expected a finite number of at least 0, got -1"),
        ({"ranges": [1, 2]}, "expected a mapping or the path of a ranges file, got list"),
        ({"ranges": "missing.json"}, "cannot read 'missing.json': No such file"),
    ],
)
def test_bad_options_are_named(options, message, program):
    with pytest.raises(strt.CompileError, match=message):
        strt.lower(program, **{"precision": "int8", **options})


def test_ranges_from_a_model_that_differs_only_in_weights_are_refused(program):
    strt.calibrate(lowered(lambda x: mlp(x, seed=1), X), [X]).save("other.json")
    with pytest.raises(
        strt.CompileError, match="they are from another model: its weights have the fingerprint"
    ):
        strt.lower(program, precision="int8", ranges="other.json")
    strt.lower(program, precision="int8", ranges=dict(strt.Ranges.load("other.json")))


FILE = '{"format": "stablehlo-trt ranges 1",\n "model": null,\n "ranges": {"café:input": 2.5}}\n'


def test_a_file_from_windows_reads_the_same():
    Path("ranges.json").write_text(FILE, encoding="utf-8-sig", newline="\r\n")
    assert dict(strt.Ranges.load("ranges.json")) == {"café:input": 2.5}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "is not JSON"),
        (FILE.replace("2.5", "2,5"), "is not JSON: .*line 3"),
        ('{"a": 1}', "is not a ranges file"),
        (FILE.replace("2.5", "NaN"), "'café:input': expected a finite number of at least 0, got nan"),
        (FILE.replace("2.5", '"2.5"'), "'café:input': expected a finite number"),
        (FILE.replace("2.5", '2.5, "café:input": 3'), "gives 'café:input' twice"),
        (FILE.replace('{"café:input": 2.5}', "[]"), "is not a ranges file"),
        (FILE.replace("null", "[1]"), "is not a ranges file"),
    ],
)
def test_a_damaged_file_is_named(text, message):
    Path("ranges.json").write_text(text, encoding="utf-8")
    with pytest.raises(strt.CompileError, match=f"ranges: 'ranges.json'.*{message}"):
        strt.Ranges.load("ranges.json")


def test_the_commands_calibrate_and_use_the_file(program, capsys):
    Path("mlp.mlir").write_text(text_with_weights(program, locations=True))
    np.savez("first.npz", x=X)
    np.save("second.npy", 2 * X)
    np.save("nan.npy", with_nan(X))
    assert main(["calibrate", "mlp.mlir", "--calibration=first.npz", "--calibration=second.npy"]) == 0
    assert strt.Ranges.load("ranges.json") == strt.calibrate(program, [2 * X, X])
    assert main(["verify", "mlp.mlir", "--precision=int8", "--ranges=ranges.json", "--device=cpu"]) == 0
    for flags, message in [
        ([], "there is no data to calibrate on"),
        (["--calibration=nan.npy"], "holds NaN"),
        (["--calibration=missing.npy"], "cannot read 'missing.npy'"),
    ]:
        assert main(["calibrate", "mlp.mlir", *flags]) == 1
        assert message in capsys.readouterr().err
