"""Each engine runs once against XLA."""

import re
import shlex
from pathlib import Path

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
from stablehlo_trt import pipeline
from stablehlo_trt.build import checking, watching
from stablehlo_trt.build.examples import suitable_inputs
from stablehlo_trt.cli.main import main
from stablehlo_trt.context import operations
from stablehlo_trt.outline import signature_of
from stablehlo_trt.runtime import FallbackWarning
from stablehlo_trt.runtime.cuda.driver import CudaError

X = random(4, 32)


@pytest.fixture(autouse=True)
def reproducers(tmp_path, monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))


@pytest.fixture
def wrong_layer(monkeypatch):
    """The tanh of the last engine gives way to its operand."""
    optimize = pipeline.conversion.optimize

    def plant(program, options):
        for op in operations(program.module, "stablehlo.tanh")[-1:]:
            op.result.replace_all_uses_with(op.operands[0])
        optimize(program, options)

    monkeypatch.setattr(pipeline.conversion, "optimize", plant)


def checked(source, device, **options):
    return compiled(source, device, check=True, **options)


def verdicts(executable):
    return [each.verdict for each in executable.report.segments if each.name.startswith("engine")]


def evidence(executable):
    return " ".join(each.evidence for each in executable.report.segments)


def test_right_engines_agree_by_default(cuda, trials):
    executable = compiled(exported(around_fft, (4, 32)), cuda, placement="tensorrt")
    assert verdicts(executable) == ["agrees"] * 2
    assert executable.report.checked
    assert "on seeded inputs" in evidence(executable)


def test_nothing_runs_with_check_false(cuda, trials, wrong_layer):
    executable = compiled(exported(dense, (4, 32)), cuda, check=False, placement="tensorrt")
    assert (verdicts(executable), executable.report.checked) == ([""], False)
    assert_computes(executable(X), lambda x: x @ WEIGHT + 1, X, tolerance=1e-3)


@pytest.mark.parametrize("function", [dense, around_fft])
def test_xla_replaces_a_wrong_engine(target, wrong_layer, function):
    with pytest.warns(FallbackWarning, match="its engine disagrees with XLA: on seeded inputs, result 0"):
        executable = checked(exported(function, (4, 32)), target)
    assert (verdicts(executable)[-1], places(executable)[-1]) == ("disagrees", "xla")
    assert len(executable.engines) == (function is around_fft)
    assert_computes(executable(X), function, X)


def test_xla_replaces_a_wrong_engine_in_a_loop(real_device, wrong_layer):
    with pytest.warns(FallbackWarning, match="@engine_1 .* disagrees"):
        executable = checked(exported(fft_loop, (4, 32)), real_device)
    assert places(executable) == ["xla", "tensorrt", "xla"]
    assert_computes(executable(X), fft_loop, X, tolerance=1e-3)


def test_a_dynamic_engine_is_checked_within_its_ranges(target, wrong_layer):
    with pytest.warns(FallbackWarning, match="disagrees"):
        executable = checked(
            exported(around_fft, "b, 32"), target, shapes=[[rows(1, 4)], [rows(5, 9)]], example=random(7, 32)
        )
    assert_computes(executable(X), around_fft, X)


def test_the_reproducer_shows_the_fault(real_device, wrong_layer, monkeypatch):
    with pytest.warns(FallbackWarning) as caught:
        checked(exported(dense, (4, 32)), real_device)
    monkeypatch.chdir(re.search(r"a reproducer is in (.*)", str(caught[-1].message))[1])
    command = Path("program.mlir").read_text().partition("\n")[0]
    assert main([*shlex.split(command)[2:], "--no-locate"]) == 3


def test_a_wrong_engine_is_an_error_without_fallback(target, wrong_layer):
    with pytest.raises(strt.CompileError, match=r"fallback=False, but @engine_0 .* disagrees"):
        checked(exported(dense, (4, 32)), target, fallback=False)


def test_the_cache_keeps_the_verdict(cuda, wrong_layer, monkeypatch):
    source = exported(dense, (4, 32))
    with pytest.warns(FallbackWarning):
        checked(source, cuda, cache=True)
    monkeypatch.setattr(checking, "run_in_worker", lambda *_: pytest.fail("it is checked again"))
    assert verdicts(checked(source, cuda, cache=True)) == ["disagrees"]


@pytest.mark.parametrize(
    ("problem", "verdict", "place"),
    [
        ("CUDA_ERROR_ILLEGAL_ADDRESS", "faults", "xla"),
        ("CUDA_ERROR_OUT_OF_MEMORY", "inconclusive", "tensorrt"),
        ("err 2 out of memory != cudaSuccess", "inconclusive", "tensorrt"),
    ],
)
@pytest.mark.filterwarnings("ignore:.*its engine faults")
def test_a_fault_rejects_an_engine_and_a_lack_of_memory_does_not(cuda, monkeypatch, problem, verdict, place):
    def fail(*_):
        raise CudaError(f"the CUDA driver reports {problem}")

    monkeypatch.setattr(checking, "run_in_worker", fail)
    executable = checked(exported(dense, (4, 32)), cuda)
    assert (verdicts(executable), places(executable)) == ([verdict], [place])
    assert_computes(executable(X), dense, X)


@needs_gpu
@pytest.mark.parametrize(
    ("workaround", "function", "shapes", "verdict"),
    [
        (
            "wide-pooling",
            lambda x: jax.lax.reduce_window(x, -np.inf, jax.lax.max, (1, 400), (1, 160), "VALID"),
            [(4, 160_000)],
            "faults|disagrees",
        ),
        ("odd-terms", lambda x, y: jnp.exp(x) @ jnp.exp(y), [(8, 13), (13, 8)], "disagrees"),
    ],
)
def test_the_check_catches_tensorrt_without_a_workaround(workaround, function, shapes, verdict):
    with pytest.warns(FallbackWarning, match=f"its engine ({verdict})"):
        executable = checked(
            exported(function, *shapes), "cuda", disabled_workarounds=[workaround], precision=None
        )
    assert not executable.engines
    inputs = [random(*shape) for shape in shapes]
    assert_computes(executable(*inputs), function, *inputs, tolerance=1e-2)
    assert verdicts(checked(exported(dense, (4, 32)), "cuda")) == ["agrees"]


def test_the_callers_arguments_are_used(cuda, wrong_layer):
    """Near 0, a missing tanh does not show."""
    executable = checked(exported(dense, (4, 32)), cuda, example=(X / 1e4,))
    assert "on the example" in evidence(executable)
    function = strt.jit(dense, device=cuda, check=True, cache=False)
    function(X / 1e4)
    assert verdicts(function.compile(X)) == verdicts(executable) == ["agrees"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"example": (X[:3],)}, "example: argument 0.*dimension 0 differs"),
        ({"example": "x"}, "example: argument 0.*got str"),
        ({"check": 1}, "option 'check': expected True or False"),
        ({"placement": "xla"}, "option 'placement': expected 'fastest' or 'tensorrt'"),
    ],
)
def test_wrong_options_are_refused(options, message):
    with pytest.raises(strt.CompileError, match=message):
        compiled(exported(dense, (4, 32)), **options)


@pytest.mark.parametrize("precision", ["f16", "int8_weights"])
def test_the_precision_is_allowed_for(cuda, precision):
    assert verdicts(checked(exported(dense, (4, 32)), cuda, precision=precision)) == ["agrees"]


def test_quantized_engines_are_checked_on_their_calibration(cuda):
    source, batches = exported(lambda x: x @ WEIGHT, (4, 32)), [X / 100]
    assert verdicts(checked(source, cuda, precision="int8", calibration=batches)) == ["agrees"]
    seeded = checked(source, cuda, precision="int8", ranges=strt.calibrate(source, batches))
    assert (verdicts(seeded), places(seeded)) == (["inconclusive"], ["tensorrt"])


def test_a_chaotic_program_proves_nothing(cuda):
    executable = checked(exported(lambda x: jnp.sin(1e4 * (x @ WEIGHT)), (4, 32)), cuda, precision="f16")
    assert (verdicts(executable), places(executable)) == (["inconclusive"], ["tensorrt"])
    assert "rounding the inputs moves XLA's own results as far" in evidence(executable)


def test_results_that_are_all_nan_prove_nothing(cuda):
    executable = checked(exported(lambda x: jnp.sqrt(-1 - x * x), (4, 32)), cuda)
    assert verdicts(executable) == ["inconclusive"]
    assert "no result has a finite element" in evidence(executable)


def test_a_logarithm_gets_positive_inputs(cuda):
    assert verdicts(checked(exported(lambda x: jnp.log(x).sum(), (4, 32)), cuda)) == ["agrees"]


def test_a_loop_past_its_deadline_proves_nothing(cuda, trials, monkeypatch):
    def function(x):
        return jax.lax.while_loop(lambda x: x.sum() < 1000, jnp.tanh, x)

    monkeypatch.setattr(watching, "SECONDS", 1)
    executable = compiled(exported(function, (4, 32)), cuda)
    assert (verdicts(executable), places(executable)) == (["inconclusive"], ["tensorrt"])
    assert "a loop is still running after 1 s" in evidence(executable)


def test_an_engine_in_a_loop_gets_the_operands_of_a_late_iteration(real_device, monkeypatch):
    seen, telling = [], checking._telling_inputs
    monkeypatch.setattr(
        checking, "_telling_inputs", lambda xla: (seen.extend(xla.example.arrays), telling(xla))[1]
    )
    checked(exported(decoding, (6, 32)), real_device)
    (cache,) = (each for each in seen if each.shape == (2048, 32))
    assert cache.any(1).sum() == 4


def test_an_engine_in_a_branch_that_is_not_taken_is_checked_too(real_device, wrong_layer):
    def function(x):
        return jax.lax.cond(x.sum() > 1e6, around_fft, jnp.negative, x)

    with pytest.warns(FallbackWarning, match="disagrees"):
        executable = checked(exported(function, (4, 32)), real_device)
    assert_computes(executable(X + 1e4), function, X + 1e4, tolerance=1e-3)


def test_seeded_inputs_suit_their_uses():
    def function(ids, rows, mask, count, x, weight):
        return jnp.asarray(random(1000, 4))[ids], x.at[rows].set(0) @ weight, mask * count

    integers = [np.zeros(shape, np.int32) for shape in (500, 8, 64, ())]
    program = strt.read(jax.jit(function).lower(*integers, random(8, 400), random(400, 16)))
    strt.PassManager("prepare").run(program)
    ids, chosen, mask, count, x, weight = suitable_inputs(program.entry, signature_of(program))
    assert 0 <= ids.min() < 100 and 900 < ids.max() < 1000
    assert sorted(chosen) == list(range(8))
    assert set(mask) == {0, 1} and count > 1
    assert 0.8 < (x @ weight).std() < 1.25


def test_the_command_checks_an_artifact_on_its_target(cuda, tmp_path, capsys):
    path = tmp_path / "model.strt"
    compiled(exported(around_fft, (4, 32)), placement="tensorrt").save(path)
    assert not strt.load(path, device=cuda).report.checked
    np.save(tmp_path / "x.npy", X)
    assert main(["check", str(path), "-i", str(tmp_path / "x.npy")]) == 0
    assert "agrees" in capsys.readouterr().out
    loaded = strt.load(path, device=cuda)
    assert loaded.report.checked and "on the example" in evidence(loaded)
    assert_computes(loaded(X), around_fft, X)


@pytest.mark.filterwarnings("ignore:refit")
def test_an_engine_that_a_refit_builds_again_loses_its_verdict(cuda):
    options = {"precision": "int8", "calibration": [X], "refittable": True, "device": cuda}
    executable = strt.jit(lambda weight, x: x @ weight, params=WEIGHT, **options).compile(X)
    executable.check(X)
    assert executable.report.checked
    executable.refit({"params": WEIGHT}, calibration=[8 * X])
    assert not executable.report.checked


def test_what_cannot_be_checked_says_why(cuda, tmp_path):
    compiled(exported(dense, (4, 32))).save(tmp_path / "bare.strt", weights=False)
    for executable, message in (
        (compiled(exported(dense, (4, 32))), "only on a GPU"),
        (strt.load(tmp_path / "bare.strt", device=cuda), "weights=False"),
        (compiled(exported(dense, "b, 32"), cuda), "without ranges"),
    ):
        with pytest.raises(strt.InputError, match=message):
            executable.check()
