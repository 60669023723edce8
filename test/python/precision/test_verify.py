"""Plants faults in a deep program, and has `verify` find them."""

import gc
import inspect
import shlex
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jaxlib.mlir import ir
from precision_support import MODELS, layer_norm, lowered, mlp, weight
from runtime.simulated_gpu import simulate
from samples import random

import stablehlo_trt as strt
from stablehlo_trt import translate
from stablehlo_trt.cli.main import main
from stablehlo_trt.comparison import difference
from stablehlo_trt.context import operations, replace
from stablehlo_trt.dialects import trt
from stablehlo_trt.precision import conversion
from stablehlo_trt.program import Program
from stablehlo_trt.runtime.cuda import driver

X = random((4, 32))


def deep(x, gain=1.0, layers=12, loud=7):
    """Layer `loud` multiplies by `gain`, which its norm undoes."""
    for layer in range(layers):
        with jax.named_scope(f"layer{layer}"):
            hidden = x @ (weight(32, 32, seed=layer) * np.float32(gain if layer == loud else 1))
            x = x + jnp.sin(layer_norm(hidden)) / 4
    return x


def line_of(function, text):
    lines, first = inspect.getsourcelines(function)
    number = next(number for number, line in enumerate(lines, first) if text in line)
    return f"{Path(inspect.getfile(function)).name}:{number}:"


def spoil_sines(program, scope):
    """sin -> cos, in the `trt` dialect."""
    for op in operations(program.module, "trt.unary"):
        if op.opview.kind.value == trt.UnaryKind.SIN and scope in str(op.location):
            op.attributes["kind"] = ir.IntegerAttr.get(op.attributes["kind"].type, trt.UnaryKind.COS)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    monkeypatch.setenv("STABLEHLO_TRT_CACHE_DIR", str(tmp_path / "cache"))


@pytest.fixture
def wrong_lowering(monkeypatch):
    def plant(scope, when=lambda program: True):
        def optimize(program, options, right=conversion.optimize):
            right(program, options)
            if when(program):
                spoil_sines(program, scope)

        monkeypatch.setattr(conversion, "optimize", optimize)

    return plant


@pytest.fixture
def cuda(monkeypatch):
    """The GPU, or else a simulation of it."""
    if not driver.absence():
        yield "cuda"
        return
    with simulate(monkeypatch):
        yield "cuda"
        gc.collect()


@pytest.fixture
def wrong_engines(cuda, monkeypatch):
    """Builds engines from a spoiled copy of the function, while the reference keeps the right one."""

    def plant(scope, when=lambda function, options: True):
        def build_engine(function, weights, right=translate.build_engine, **keywords):
            copy = Program(function.parent, weights).copy()
            if when(function, keywords["options"]):
                spoil_sines(copy, scope)
            return right(copy.function(function.sym_name.value), weights, **keywords)

        monkeypatch.setattr(translate, "build_engine", build_engine)

    return plant


def rerun(divergence, monkeypatch, *flags):
    """Runs a reproducer's own command, and gives its exit status and the names of its ops."""
    monkeypatch.chdir(divergence.reproducer)
    command = shlex.split(Path("program.mlir").read_text().splitlines()[0].removeprefix("// stablehlo-trt"))
    program = strt.read("program.mlir")
    ops = program.entry.entry_block.operations
    names = [op.operation.name.partition(".")[2] for op in ops]
    return main([*command, *flags]), [name for name in names if name not in ("constant", "return")]


@pytest.mark.parametrize("precision", [None, "f16"])
def test_a_right_program_passes(precision, device):
    verification = strt.verify(lowered(deep, X), X, precision=precision, device=device)
    assert verification.ok and verification and verification.divergence is None
    assert 0 < verification.results[0].error < verification.tolerance
    assert "result0: float32[4, 32], error" in str(verification)


@pytest.mark.parametrize(("precision", "layer"), [(None, 0), ("f16", 11)])
def test_a_lowering_fault_is_named(precision, layer, wrong_lowering, monkeypatch):
    wrong_lowering(f"layer{layer}/")
    verification = strt.verify(lowered(deep, X), X, precision=precision, device="cpu")
    found = verification.divergence
    assert not verification.ok
    assert (found.kind, found.op, found.suggestion) == ("lowering", "stablehlo.sine", {})
    assert line_of(deep, "jnp.sin") in found.location and f"(layer{layer}/sin)" in found.location
    assert rerun(found, monkeypatch, "--no-locate") == (3, ["sine"])


def test_a_precision_fault_is_named_with_a_pin_that_cures_it(device, monkeypatch):
    program = lowered(lambda x: deep(x, gain=3e4), X)
    found = strt.verify(program, X, precision="f16", device=device).divergence
    assert (found.kind, found.op) == ("precision", "stablehlo.dot_general")
    assert line_of(deep, "hidden =") in found.location and "(layer7/dot_general)" in found.location
    assert found.suggestion == {"f32_locations": ["layer7/dot_general"]} and found.suggestion_suffices
    assert strt.verify(program, X, precision="f16", device=device, **found.suggestion).ok
    assert rerun(found, monkeypatch, "--no-locate") == (3, ["dot_general"])
    assert rerun(found, monkeypatch, "--f32-location=layer7/dot_general")[0] == 0


def test_a_tensorrt_fault_is_named(wrong_engines, monkeypatch):
    wrong_engines("layer5/")
    found = strt.verify(lowered(deep, X), X, precision="f16", device="cuda").divergence
    assert (found.kind, found.op) == ("tensorrt", "stablehlo.sine")
    assert line_of(deep, "jnp.sin") in found.location and "(layer5/sin)" in found.location
    assert rerun(found, monkeypatch, "--no-locate") == (3, ["sine"])
    assert rerun(found, monkeypatch, "--device=cpu")[0] == 0


def test_what_only_tf32_breaks_is_a_precision_fault(wrong_engines):
    wrong_engines("", when=lambda function, options: options.tf32)
    found = strt.verify(lowered(jnp.sin, X), X, device="cuda").divergence
    assert (found.kind, found.suggestion) == ("precision", {"precision": "highest"})


def test_rounding_is_blamed_where_it_happens_and_not_where_it_shows(monkeypatch):
    def centred(x):
        return layer_norm(x @ np.eye(32, dtype=np.float32)[::-1])

    found = strt.verify(lowered(centred, X), X + 1000, precision="f16", device="cpu").divergence
    assert (found.kind, found.op, found.suggestion_suffices) == ("precision", "stablehlo.dot_general", True)
    status, ops = rerun(found, monkeypatch, "--no-locate")
    assert status == 3 and ops[0] == "dot_general" and "subtract" in ops


def test_each_op_that_needs_a_pin_gets_one():
    found = strt.verify(lowered(mlp, X), X * 1e5, precision="f16", device="cpu").divergence
    first, second = found.suggestion["f32_locations"]
    assert line_of(mlp, "weight(32, 48") in first and line_of(mlp, "weight(48, 16") in second
    assert found.suggestion_suffices


def test_a_range_that_clips_is_found_among_products_of_the_same_name(monkeypatch):
    def chain(x):
        for layer in range(5):
            x = x + x @ weight(32, 32, seed=layer) / 2
        return x

    program = lowered(chain, X)
    ranges = dict(strt.calibrate(program, [X]))
    ranges["dot_general:input#3"] /= 50
    found = strt.verify(program, X, precision="int8", ranges=ranges, device="cpu").divergence
    assert (found.kind, found.op) == ("precision", "stablehlo.dot_general")
    assert dict(strt.Ranges.load(found.reproducer / "ranges.json")) == {
        "dot_general:input": ranges["dot_general:input#3"]
    }
    assert rerun(found, monkeypatch, "--no-locate") == (3, ["dot_general"])


def test_a_fault_is_followed_into_a_loop_and_a_branch(wrong_lowering, monkeypatch):
    def looped(x):
        def step(index, y):
            return jax.lax.cond(index == 2, lambda: jnp.sin(y + x) * 2, lambda: y / 2 + 1)

        return jax.lax.fori_loop(0, 4, step, x * 3) - 1

    wrong_lowering("")
    found = strt.verify(lowered(looped, X), X, device="cpu").divergence
    assert (found.kind, found.op) == ("lowering", "stablehlo.sine")
    assert [place.partition(" at ")[0] for place in found.within] == [
        "iteration 2 of stablehlo.while",
        "branch 1 of stablehlo.case",
    ]
    assert rerun(found, monkeypatch, "--no-locate") == (3, ["sine"])


@pytest.mark.parametrize("needs_dynamic_shapes", [False, True])
def test_a_fault_is_found_in_a_dynamic_program(needs_dynamic_shapes, wrong_lowering, monkeypatch):
    wrong_lowering(
        "layer1/", when=lambda program: not needs_dynamic_shapes or "?x" in str(program.entry.type)
    )
    spec = jax.ShapeDtypeStruct(jax.export.symbolic_shape("batch, 32"), np.float32)
    exported = jax.export.export(jax.jit(lambda x: deep(x, layers=3)))(spec)
    found = strt.verify(exported, max_batch=8, device="cpu").divergence
    assert (found.kind, found.op) == ("lowering", "stablehlo.sine") and "(layer1/sin)" in found.location
    assert ("--max-shapes=0:8x32" in (found.reproducer / "program.mlir").read_text()) == needs_dynamic_shapes
    assert rerun(found, monkeypatch, "--no-locate")[0] == 3


def test_a_fault_in_a_users_pass_is_found_beside_xla_segments():
    @strt.register_pass("drop-negations")
    def drop_negations(program):
        for op in operations(program.module, "stablehlo.negate"):
            replace(op, list(op.operands))

    def spectrum(x):
        return jnp.tanh(jnp.fft.fft(-jnp.fft.fft(x * 2).real).real / 50), x, jnp.ones(3)

    verification = strt.verify(lowered(spectrum, X), X, passes=[drop_negations], device="cpu")
    assert [result.ok for result in verification.results] == [False, True, True]
    assert (verification.divergence.kind, verification.divergence.op) == ("lowering", "stablehlo.negate")


def test_a_difference_that_no_result_feels_is_not_blamed(wrong_lowering):
    def masked(x):
        with jax.named_scope("spoiled"):
            unused = jnp.sin(x)
            x = jnp.where(x < 100, x, unused)
            return jnp.sin(x * 2)

    wrong_lowering("spoiled")
    assert line_of(masked, "x * 2") in strt.verify(lowered(masked, X), X, device="cpu").divergence.location


def test_seeded_inputs_repeat():
    program = lowered(*MODELS["mlp"])
    errors = [
        strt.verify(program, seed=seed, precision="f16", device="cpu").results[0].error for seed in (1, 1, 2)
    ]
    assert errors[0] == errors[1] != errors[2]


@pytest.mark.parametrize(
    ("actual", "expected", "error"),
    [
        ([np.nan, np.inf, 2.0], [np.nan, np.inf, 2.0], 0),
        ([np.nan, 2.0], [1.0, 2.0], np.inf),
        ([1.0, 2.0], [np.nan, 2.0], np.inf),
        ([-np.inf], [np.inf], np.inf),
        ([1.5] + [1.0] * 9999, [1.0] * 10000, 0.5),
        ([100.0] + [1.0] * 10000, [100.0] + [0.0] * 10000, 1),
        ([1e-3], [0.0], 1e-3),
        ([1.1e300, 1e300], [1e300, 1e300], 0.1),
        ([1j], [1 + 0j], 2**0.5),
        ([2**60 + 1, 2, 3, 4], [2**60, 2, 3, 4], 0.25),
        (True, False, 1),
        ([1.0], [1.0, 1.0], np.inf),
        ([], [], 0),
    ],
)
def test_the_error_of_a_result(actual, expected, error):
    assert difference(np.array(actual), np.array(expected))[0] == pytest.approx(error)


@pytest.mark.parametrize(
    ("arrays", "keywords", "message"),
    [
        ([X[:2]], {}, r"argument 0 \('x'\): expected float32\[4, 32\], got float32\[2, 32\]"),
        ([X, X], {}, "expected 1 arguments?, got 2"),
        ([], {"tolerance": np.nan}, "tolerance: expected a finite number"),
        ([], {"tolerance": "1e-3"}, "tolerance: expected a finite number"),
        ([], {"seed": -1}, "seed: expected an integer of at least 0"),
        ([], {"reproducer": __file__}, "reproducer: expected a folder"),
        ([], {"precision": "int8"}, "needs the ranges of activations"),
        (
            [],
            {"precision": "f16", "tolerance": 0, "reproducer": f"{__file__}/x"},
            "cannot write the reproducer",
        ),
    ],
)
def test_bad_arguments_are_named(arrays, keywords, message):
    with pytest.raises(strt.Error, match=message):
        strt.verify(lowered(lambda x: x @ weight(32, 4), X), *arrays, device="cpu", **keywords)


def test_the_command_names_the_line_of_a_text_file(capsys):
    Path("my model.mlir").write_text(
        """func.func @main(%x: tensor<4x32xf32>) -> tensor<4x4xf32> {
          %loud = stablehlo.multiply %x, %x : tensor<4x32xf32>
          %gram = stablehlo.dot_general %loud, %loud, contracting_dims = [1] x [1]
            : (tensor<4x32xf32>, tensor<4x32xf32>) -> tensor<4x4xf32>
          %root = stablehlo.sqrt %gram : tensor<4x4xf32>
          return %root : tensor<4x4xf32>
        }"""
    )
    np.save("x.npy", 20 * X)
    command = ["verify", "my model.mlir", "--precision=f16", "--device=cpu"]
    assert main(command) == 0
    assert "match XLA's within 0.01" in capsys.readouterr().out
    assert main([*command, "--input=x.npy", "--reproducer=small"]) == 3
    printed = capsys.readouterr().out
    assert "MISMATCH: inf for" in printed and "stablehlo.dot_general at my model.mlir:3:19" in printed
    assert "With f32_locations=['my model.mlir:3:19'] the results match." in printed
    assert sorted(path.name for path in Path("small").iterdir()) == ["inputs.npz", "program.mlir"]
    assert main([*command, "--input=x.npy", "--f32-location=my model.mlir:3:19"]) == 0
