"""What the translator does around the layers: bindings, names, weights, ranges and errors."""

import io
import json
import logging

import numpy as np
import plain_tensorrt
import pytest
from jaxlib.mlir import ir
from layer_cases import CASES
from rich.console import Console
from samples import random

from stablehlo_trt import CompileError, translate
from stablehlo_trt.program import Program, new_context
from stablehlo_trt.reference.folding import fold_constants
from stablehlo_trt.translate import Bounds, BuildOptions, Engine, build_engine, builder, tensorrt_api
from stablehlo_trt.translate.progress import BuildProgress
from stablehlo_trt.translate.tensorrt_api import trt

MATRIX = "tensor<4x4xf32>"

# `w` is used as it is and, through a view at the same address, as a kernel.
WEIGHTED = f"""
func.func @main(%x: {MATRIX}) -> tensor<1x4x2x2xf32> {{
  %w = "trt.constant"() {{value = dense_resource<w> : {MATRIX}}} : () -> {MATRIX}
  %kernel = "trt.shuffle"(%w) {{precompute}} : ({MATRIX}) -> tensor<4x4x1x1xf32>
  %negated = "trt.unary"(%w) {{kind = 5 : i32, precompute}} : ({MATRIX}) -> {MATRIX}
  %product = "trt.matrix_multiply"(%x, %w) : ({MATRIX}, {MATRIX}) -> {MATRIX} loc("model.py":7:3)
  %sum = "trt.elementwise"(%product, %negated) {{kind = 0 : i32}} : ({MATRIX}, {MATRIX}) -> {MATRIX}
  %image = "trt.shuffle"(%sum) : ({MATRIX}) -> tensor<1x4x2x2xf32>
  %y = "trt.convolution"(%image, %kernel) {{stride = array<i64: 1, 1>, pre = array<i64: 0, 0>,
      post = array<i64: 0, 0>, dilation = array<i64: 1, 1>, groups = 1}}
      : (tensor<1x4x2x2xf32>, tensor<4x4x1x1xf32>) -> tensor<1x4x2x2xf32> loc("model.py":9:3)
  return %y : tensor<1x4x2x2xf32>
}}
"""


def parsed(text, **weights):
    """Read without the core's verifier, so that TensorRT's own refusals can be reached."""
    return Program(ir.Module.parse(text, new_context()), weights)


def one_op(op, attributes="", argument=MATRIX, result=MATRIX, location='"model.py":3:1'):
    return parsed(f"""
    func.func @main(%x: {argument}) -> {result} {{
      %y = "{op}"(%x) {{{attributes}}} : ({argument}) -> {result} loc({location})
      return %y : {result}
    }}""")


@pytest.mark.parametrize(
    ("program", "message"),
    [
        (
            ("trt.identity", "", MATRIX, "tensor<4x5xf32>"),
            r"model.py:3:1: trt.identity gives .*4x5.*\[4, 4\]",
        ),
        (("trt.identity", "", MATRIX, "tensor<4x4xf16>"), "but TensorRT infers FLOAT"),
        (("trt.softmax", "axis = 5"), "model.py:3:1: trt.softmax is refused by TensorRT"),
        (("trt.transpose", "permutation = array<i64: 1, 0>"), "trt.transpose has no layer.*trt-finalize"),
        (("trt.reduce", "kind = 2 : i32, axes = array<i64: 1>, keep_nan"), "trt.reduce has no layer"),
        (("stablehlo.abs",), "stablehlo.abs has no layer"),
        (("trt.identity", "", "tensor<f64>", "tensor<f64>"), "TensorRT has no type for tensor<f64>"),
        (("trt.identity", "", "tensor<?xf32>", "tensor<?xf32>"), "argument 0 .* needs a ShapeRange"),
    ],
)
def test_refusal_names_its_cause(program, message):
    program = one_op(*program)
    with pytest.raises(CompileError, match=message):
        build_engine(program.entry, {})


def test_argument_cannot_be_a_result():
    program = parsed(f"func.func @main(%x: {MATRIX}) -> {MATRIX} {{ return %x : {MATRIX} }}")
    with pytest.raises(CompileError, match="result 0 of @main repeats an argument"):
        build_engine(program.entry, {})


def test_build_error_has_the_message_that_tensorrt_logs(caplog):
    program = one_op("trt.shuffle", "", "tensor<?xf32>", "tensor<4xf32>")
    with caplog.at_level(logging.ERROR), pytest.raises(CompileError, match="cannot build @main") as error:
        build_engine(program.entry, {}, profiles=[[Bounds((5,), (6,), (7,))]])
    assert "model.py:3:1" in str(error.value)
    assert caplog.records[0].name == "stablehlo_trt.tensorrt"
    assert caplog.records[0].getMessage().strip() in str(error.value)


def test_inconsistent_range_is_refused():
    program = one_op("trt.identity", "", "tensor<?xf32>", "tensor<?xf32>")
    with pytest.raises(CompileError, match="MIN<=OPT<=MAX"):
        build_engine(program.entry, {}, profiles=[[Bounds((5,), (2,), (7,))]])


def test_refused_gpu_says_what_to_install():
    assert "pip install" in tensorrt_api.explain_errors(["Unsupported compute capability 9.0"])
    assert tensorrt_api.explain_errors(["out of memory"] * 2) == "out of memory"


@pytest.mark.parametrize("file", ["a" * 5000 + "/model.py", 'odd {\\"name\\"}\\0A/model.py', "模型/model.py"])
def test_layer_name_is_short_and_leads_back_to_the_source(file):
    program = one_op("trt.identity", location=f'"{file}":3:1')
    name = translate.describe_network(program.entry, {}).splitlines()[-1].partition("// ")[2]
    ((op, location),) = translate.sources_of(f"[{name}] + another")
    assert (op, location[-13:]) == ("identity", "/model.py:3:1")
    assert len(name) < 256
    assert json.loads(f'"{name}"') == name


def test_layer_names_are_unique():
    program, _ = CASES["nested_loops-float32"].program()
    lines = translate.describe_network(program.entry, {}).splitlines()
    names = [line.partition("// ")[2] for line in lines if "//" in line]
    assert len(set(names)) == len(names) > 20
    assert not any("Unnamed" in name for name in names)


def test_engine_describes_its_bindings_in_json():
    case = CASES["dynamic_slices-float32"]
    program, _ = case.program()
    engine = build_engine(program.entry, {}, profiles=[case.profile] * 2)
    assert [(b.shape, b.is_shape_input) for b in engine.inputs] == [((-1, 3), False), ((), True)]
    assert engine.profiles == (tuple(case.profile),) * 2
    assert Engine.from_json(json.loads(json.dumps(engine.to_json())), engine.plan) == engine


def test_reinterpreted_binding_keeps_the_callers_type():
    case = CASES["reinterpret-int16"]
    program, _ = case.program()
    binding = build_engine(program.entry, {}, profiles=[case.profile]).inputs[1]
    assert (binding.dtype, binding.shape, binding.bound_shape) == ("int16", (-1, 2), (-1, 2, 2))


def test_weights_are_folded_and_not_copied():
    w = random((4, 4))
    program = parsed(WEIGHTED, w=w)
    plain, kernel, negated = (each.array for each in fold_constants(program.entry, program.weights).values())
    assert np.shares_memory(plain, w)
    assert np.shares_memory(kernel, w)
    np.testing.assert_array_equal(negated, -w)


def test_kernels_name_their_source_lines(gpu):
    program = parsed(WEIGHTED, w=random((4, 4)))
    _runtime, plan = plain_tensorrt.load(build_engine(program.entry, program.weights))
    context, inspector = plan.create_execution_context(), plan.create_engine_inspector()
    inspector.execution_context = context
    information = inspector.get_engine_information(trt.LayerInformationFormat.JSON)
    expected = {("matrix_multiply", "model.py:7:3"), ("convolution", "model.py:9:3")}
    assert expected <= set(translate.sources_of(information)), information


@pytest.mark.parametrize(("width", "count"), [(64, 1), (512, 2)])
def test_large_products_get_a_profile_fixed_at_opt(monkeypatch, width, count):
    x, w = f"tensor<?x{width}xf32>", f"tensor<{width}x{width}xf32>"
    program = parsed(f"""
    func.func @main(%x: {x}, %w: {w}) -> {x} {{
      %y = "trt.matrix_multiply"(%x, %w) : ({x}, {w}) -> {x}
      return %y : {x}
    }}""")
    given, set_ranges = [], builder.set_ranges
    monkeypatch.setattr(builder, "set_ranges", lambda *xs: (given.append(xs[2][0]), set_ranges(*xs)))
    ranged = Bounds((1, width), (4, width), (9, width))
    assert build_engine(program.entry, {}, profiles=[[ranged, None]]).profiles == ((ranged, None),)
    assert given == [ranged, Bounds(*[(4, width)] * 3)][:count]


def test_build_options_reach_the_builder():
    program = parsed(WEIGHTED, w=random((4, 4)))
    options = BuildOptions(optimization_level=0, workspace_limit=1 << 24, progress=True)
    assert build_engine(program.entry, program.weights, options=options).plan


@pytest.mark.parametrize("delay", [0, 3600])
def test_progress_shows_only_on_a_long_build(delay):
    output = io.StringIO()
    display = BuildProgress("Building @[main]", Console(file=output, force_terminal=True, width=100), delay)
    display.phase_start("Timing tactics", None, 4)
    with display:
        assert display.step_complete("Timing tactics", 1)
        display._timer.join(0 if delay else None)
    shown = output.getvalue()
    assert all((text in shown) == (delay == 0) for text in ("Building @[main]", "Timing tactics", "50%"))
