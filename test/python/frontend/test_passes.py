import io

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jaxlib.mlir import ir
from jaxlib.mlir.dialects import stablehlo

import stablehlo_trt as strt
from stablehlo_trt import _core
from stablehlo_trt.context import operations
from stablehlo_trt.dialects import trt
from stablehlo_trt.passes.registry import PYTHON_PASSES

X = np.array([[-2, 0.5, 3]], np.float32)
ABS = jax.jit(jnp.abs).lower(X)


@pytest.fixture(autouse=True)
def forget_passes():
    before = dict(PYTHON_PASSES)
    yield
    PYTHON_PASSES.clear()
    PYTHON_PASSES.update(before)


def run(pipeline, **options):
    program = strt.read(ABS)
    strt.PassManager(pipeline, **options).run(program)
    return program


def test_python_pass_runs_between_core_passes_which_share_a_crossing(monkeypatch):
    @strt.register_pattern("abs-to-neg", root=trt.UnaryOp)
    def abs_to_neg(op):
        if op.kind.value == trt.UnaryKind.ABS:
            return trt.unary(op.result.type, trt.UnaryKind.NEG, op.input)
        return None

    crossings, original = [], _core.run
    monkeypatch.setattr(_core, "run", lambda text, passes: crossings.append(passes) or original(text, passes))
    program = run("builtin.module(convert-stablehlo-to-trt, func.func(cse)),abs-to-neg,canonicalize")
    assert "trt.unary neg" in str(program)
    assert crossings == ["convert-stablehlo-to-trt,cse", "", "canonicalize"]


def test_options_take_the_types_of_their_defaults():
    seen = []

    @strt.register_pass("record")
    def record(program, *, count=1, step_size=0.5, loud=False, names=(), label=""):
        """Records its options."""
        seen.append((count, step_size, loud, names, label))

    run("record,record{count=3 step-size=2 loud names=a,'b, c' label='x y'}")
    assert seen == [(1, 0.5, False, (), ""), (3, 2.0, True, ("a", "b, c"), "x y")]
    listed = {each.name: each for each in strt.PassManager.passes()}
    assert listed["record"].summary == "Records its options."
    assert listed["record"].options["step-size"] == "default: 0.5"


def test_the_core_lists_every_kind_of_option():
    options = {each.name: each.options for each in strt.PassManager.passes()}
    assert {"min-segment-size", "xla-locations", "xla-ops"} <= set(options["partition"])
    assert options["partition"]["xla-ops"] == "Names of ops to leave to XLA (a list)"
    assert options["trt-finalize"]["assume-finite"] == "Adds no NaN guards (default: false)"
    assert options["trt-legalize"] == {}


@pytest.mark.parametrize(
    ("pipeline", "message"),
    [
        ("partitoin", "unknown pass 'partitoin'; did you mean 'partition'"),
        ("partition{size=1}", "no such option size"),
        ("partition{min-segment-size=many}", "many"),
        ("prepare{keep-composites=maybe}", "expected bool, got 'maybe'"),
        ("stablehlo-refine-shapes{fast=1}", "no such option fast"),
        ("prepare{", "lacks a closing }"),
        ("prepare cse", "expected a pass as"),
    ],
)
def test_bad_pipelines_are_named(pipeline, message):
    with pytest.raises(strt.CompileError, match=message):
        run(pipeline)


def test_printing_and_timing_name_each_pass():
    log = io.StringIO()
    run("convert-stablehlo-to-trt,cse", print_before=True, print_after=True, timing=True, file=log)
    before, after = log.getvalue().split("IR Dump After convert-stablehlo-to-trt")
    assert "stablehlo.abs" in before
    assert "trt.unary abs" in after
    assert [line.split()[-1] for line in after.splitlines()[-3:]] == [
        "convert-stablehlo-to-trt",
        "cse",
        "Total",
    ]


def test_an_exception_keeps_its_traceback():
    @strt.register_pattern("divide", root="stablehlo.abs")
    def divide(op):
        return 1 / 0

    with pytest.raises(ZeroDivisionError) as raised:
        strt.lower(ABS, passes=[divide])
    assert raised.traceback[-1].name == "divide"


@pytest.mark.parametrize(
    ("rewrite", "message"),
    [
        (
            lambda op: trt.unary(op.result.type, trt.UnaryKind.NOT, op.operand),
            "invalid after the pass 'faulty'",
        ),
        (
            lambda op: stablehlo.constant(ir.DenseElementsAttr.get(X[0])),
            r"with \(tensor<1x3xf32>\), but gave",
        ),
        (lambda op: stablehlo.abs(op.operand), "still rewrites its own output"),
        (lambda op: op, "with itself"),
    ],
    ids=["invalid", "mistyped", "endless", "itself"],
)
def test_faulty_patterns_are_caught(rewrite, message):
    strt.register_pattern("faulty", root=stablehlo.AbsOp)(rewrite)
    with pytest.raises(strt.CompileError, match=message):
        run("faulty")


@pytest.mark.parametrize("kind", ["custom call", "composite"])
def test_a_users_op_is_lowered_in_compile(device, kind):
    @strt.register_pattern("lower-softsign", root="my.softsign")
    def lower_softsign(op):
        return trt.activation(op.result.type, trt.ActivationKind.SOFTSIGN, op.operands[0])

    call = jax.ffi.ffi_call("my.softsign", jax.ShapeDtypeStruct(X.shape, X.dtype))
    # This decomposition is wrong on purpose, to show which of the two ran.
    softsign = call if kind == "custom call" else jax.lax.composite(jnp.sin, "my.softsign")
    function = strt.jit(lambda x: softsign(2 * x) + 1, passes=[lower_softsign], fallback=False, device=device)
    np.testing.assert_allclose(function(X), jax.nn.soft_sign(2 * X) + 1, rtol=1e-6)


def test_upstream_passes_run_on_modules_and_on_functions():
    program = strt.read(jax.jit(jax.lax.erf).lower(X))
    strt.PassManager("chlo-legalize-to-stablehlo,strip-debuginfo").run(program)
    assert not operations(program.module, "chlo.erf")
    assert __file__ not in program.text(locations=True)
