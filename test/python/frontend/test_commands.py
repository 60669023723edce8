import json
import subprocess
import sys
from pathlib import Path

import ml_dtypes
import numpy as np
import pytest

import stablehlo_trt as strt
from stablehlo_trt.cli import main, opt
from stablehlo_trt.runtime import xla

MLP = str(Path(__file__).parents[3] / "examples" / "mlp.mlir")
X = np.arange(8, dtype=np.float32).reshape(2, 4) / 4
SUBTRACT = """func.func @main(%a: tensor<?x4xf32> loc("a:0"), %b: tensor<?x4xf32> loc("b"))->tensor<?x4xf32> {
  %difference = stablehlo.subtract %a, %b : tensor<?x4xf32>
  return %difference : tensor<?x4xf32>
}
"""
RANGES = "--minShapes=a:0:1x4,b:1x4 --max-shapes 'a:0':8x4,1:8X4"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("subtract.mlir").write_text(SUBTRACT)
    Path("mlp.mlir").write_text(Path(MLP).read_text())
    np.save("x.npy", X)
    np.save("big-endian.npy", np.asfortranarray(3 * X).astype(">f4"))
    np.savez("named.npz", **{"b": 3 * X, "a:0": X})
    np.savez("ordered.npz", X, 3 * X)


@pytest.fixture
def command(capsys):
    def run(line, status=0, entry=main.main):
        assert entry(line.split()) == status, capsys.readouterr().err
        captured = capsys.readouterr()
        return captured.err if status else captured.out

    return run


def test_compile_then_run_the_artifact(command, device):
    assert "Saved mlp.strt" in command(f"compile {MLP} --precision highest --device {device}")
    assert "result0: float32[2, 3]" in command(f"run mlp.strt -i x.npy -o y.npy --device {device}")
    np.testing.assert_allclose(np.load("y.npy"), xla.run(strt.read(MLP), [X])[0], rtol=1e-5)
    assert "already compiled" in command("run mlp.strt --assume-finite", 1)


@pytest.mark.parametrize(
    "inputs",
    ["x.npy -i big-endian.npy", "b=big-endian.npy -i x.npy", "named.npz", "ordered.npz"],
)
def test_inputs_reach_their_arguments(command, inputs):
    command(f"run subtract.mlir {RANGES} --device cpu -o out.npz -i {inputs}")
    np.testing.assert_array_equal(np.load("out.npz")["result0"], -2 * X)


def test_bfloat16_goes_through_files(command):
    Path("half.mlir").write_text(SUBTRACT.replace("f32", "bf16").replace("?", "2"))
    np.savez("half.npz", X.astype(ml_dtypes.bfloat16), (3 * X).astype(ml_dtypes.bfloat16))
    command("run half.mlir --device cpu -i half.npz -o out.npy")
    np.testing.assert_array_equal(np.load("out.npy").view(ml_dtypes.bfloat16).astype(np.float32), -2 * X)


def test_seeded_inputs_repeat_and_follow_the_shapes(command):
    line = f"run subtract.mlir {RANGES} --device cpu"
    assert "float32[8, 4]" in command(line)
    assert "float32[3, 4]" in command(f"{line} --shapes 0:3x4,b:3x4")
    assert command(line) == command(line) != command(f"{line} --seed 1")


def test_bench_reports_latency_and_layers(command, device):
    line = f"bench mlp.mlir --iterations 2 --warmup 0 --device {device}"
    assert "latency: median" in command(line)
    if device == "cuda":
        assert "mlp.mlir:" in command(f"{line} --profile")
    else:
        assert "only on a GPU" in command(f"{line} --profile", 1)


def test_explain_writes_each_format(command):
    assert "1 engine, 0 XLA segments; 100.0% of FLOPs" in command("explain mlp.mlir")
    report = json.loads(
        command("explain mlp.mlir --format json --xla-op stablehlo.divide --min-segment-size 1")
    )
    assert "stablehlo.divide" in [fallback["op"] for fallback in report["fallbacks"]]
    command("explain mlp.mlir -o report.html")
    assert Path("report.html").read_text(encoding="utf-8").startswith("<!doctype html>")


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("run missing.mlir", "cannot read 'missing.mlir'"),
        ("run x.npy", "expected MLIR bytecode or UTF-8 text"),
        ("run mlp.mlir -i missing.npy", "cannot read 'missing.npy'"),
        ("run mlp.mlir -i mlp.mlir", "as a .npy or .npz file"),
        ("run mlp.mlir -i x.npy -i x.npy", "an array too many"),
        ("run mlp.mlir -i y=x.npy", "no argument is named 'y'; the program is (x: float32[2, 4])"),
        ("run mlp.mlir -o nowhere/y.npy", "cannot write 'nowhere/y.npy'"),
        ("run subtract.mlir -i x.npy", "no --input gives argument 1 ('b')"),
        ("run subtract.mlir", "give its shape with --shapes"),
        ("compile subtract.mlir --min-shapes b:1x4", "each profile needs --min-shapes and --max-shapes"),
        (
            "compile subtract.mlir --min-shapes b=1,4 --max-shapes b:2x4",
            "expected a shape as NAME:1x3x224x224",
        ),
        ("compile mlp.mlir -o mlp.mlir", "is the model itself"),
        ("compile mlp.mlir --load-passes missing.py", "cannot load passes from 'missing.py'"),
    ],
)
def test_faults_are_messages(command, line, message):
    assert message in command(f"{line} --device cpu", 1)


def test_opt_keeps_weights_in_its_output(command):
    weight = np.arange(1024, dtype=np.float32)
    Path("big.mlir").write_text(f"""func.func @main() -> tensor<1024xf32> {{
      %c = stablehlo.constant dense<{weight.tolist()}> : tensor<1024xf32>
      return %c : tensor<1024xf32>
    }}""")
    command("big.mlir -convert-stablehlo-to-trt -o lowered.mlir", entry=opt.main)
    np.testing.assert_array_equal(strt.read("lowered.mlir").weights["w0"], weight)


def test_opt_reports_unmet_and_unexpected_diagnostics(command):
    Path("parts.mlir").write_text(
        "// expected-error-re @+1 {{never {{[0-9]+}}}}\nmodule {}\n// -----\nnonsense\n"
    )
    printed = command("parts.mlir --split-input-file --verify-diagnostics", 1, opt.main)
    assert 'parts.mlir:1: error: expected error "never {{[0-9]+}}" was not produced' in printed
    assert "parts.mlir:4:1: error: unexpected error: custom op 'nonsense'" in printed


def test_opt_reads_standard_input_without_loading_jax_or_tensorrt():
    script = "import sys, stablehlo_trt.cli.opt as opt; opt.main()\n"
    script += "print({'jax', 'tensorrt_rtx'} & set(sys.modules))"
    words = [
        "--pass-pipeline=builtin.module(prepare)",
        "--convert-stablehlo-to-trt",
        "--mlir-print-debuginfo",
    ]
    done = subprocess.run(
        [sys.executable, "-c", script, *words], input=SUBTRACT, text=True, capture_output=True
    )
    assert "trt.elementwise sub" in done.stdout
    assert '"<stdin>":2:17' in done.stdout
    assert done.stdout.endswith("set()\n")
