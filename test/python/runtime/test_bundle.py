"""What a bundle stores so that calls need no MLIR."""

import dataclasses
import itertools
import json
import subprocess
import sys
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from runtime_support import HAS_GPU, around_fft, assert_computes, compiled, exported, random, rows
from test_artifacts import edit_manifest

import stablehlo_trt as strt
from stablehlo_trt.api.executable import instance_of
from stablehlo_trt.bundle.rules import ShapeRules

# Without a GPU, the simulation runs NumPy's tanh in place of the engine.
SIMULATION = f"""
import types, pytest
sys.path.append({str(Path(__file__).parent)!r})
from stablehlo_trt import tensorrt_library
from stablehlo_trt.bundle.manifest import read_bundle

with open(sys.argv[1], "rb") as file:
    (built,) = read_bundle(file, None).engines.values()
strt.reference = types.SimpleNamespace(evaluate=lambda function, weights, inputs: [np.tanh(*inputs)])
strt.translate = sys.modules["stablehlo_trt.translate"] = types.SimpleNamespace(
    build_engine=lambda *_: built.engine
)
sys.modules["stablehlo_trt.translate.tensorrt_api"] = tensorrt_library
from simulated_gpu import simulate

simulation = simulate(pytest.MonkeyPatch())
simulation.__enter__()
strt.translate.build_engine(None, None)
"""
LOAD_AND_CALL = f"""
import json, sys
import numpy as np
import stablehlo_trt as strt
{"" if HAS_GPU else SIMULATION}
x = np.linspace(-1, 1, 128, dtype=np.float32).reshape(4, 32)
(result,) = strt.load(sys.argv[1], device="cuda")(x)
np.testing.assert_allclose(result, np.tanh(x), atol=1e-4)
print(json.dumps(sorted(sys.modules)))
"""


@pytest.mark.parametrize(("shape", "shapes"), [((4, 32), None), ("2*b, 32", [rows(2, 8)])])
def test_a_file_that_is_all_engines_runs_without_jax(tmp_path, shape, shapes):
    compiled(exported(jnp.tanh, shape), shapes=shapes).save(tmp_path / "model.strt")
    words = [sys.executable, "-c", LOAD_AND_CALL, tmp_path / "model.strt"]
    modules = json.loads(subprocess.run(words, stdout=subprocess.PIPE, check=True).stdout)
    assert "stablehlo_trt.runtime.cuda.engine" in modules
    assert not {"jax", "jaxlib", "scipy", "torch"} & set(modules)


@pytest.mark.parametrize(
    ("shapes", "constraints"),
    [
        (("a, b", "b, a"), ()),
        (("2*a + 1, b", "a, 3*b"), ()),
        (("a, b", "a + b, floordiv(a, 2) + 1"), ("a <= 4", "b >= 2")),
        (("a, b", "max(a, 3), min(a, b)"), ("mod(b, 2) == 0",)),
    ],
)
def test_the_stored_rules_agree_with_the_assertions(shapes, constraints):
    scope = jax.export.SymbolicScope(constraints)
    specs = [jax.ShapeDtypeStruct(jax.export.symbolic_shape(s, scope=scope), np.float32) for s in shapes]
    instance = instance_of(compiled(jax.export.export(jax.jit(lambda x, y: (-x, -y)))(*specs)))

    def passes(call):
        try:
            instance.stages().check_shapes(call, {})
        except strt.InputError:
            return False
        return True

    calls = [[sizes[:2], sizes[2:]] for sizes in itertools.product((0, 1, 3), (1, 2), (1, 3, 5), (1, 2, 3))]
    verdicts = [instance.bundle.outline.rules.accept(call) for call in calls]
    assert verdicts == list(map(passes, calls))
    assert any(verdicts) and not all(verdicts)


@pytest.mark.parametrize("term", [("multiply", (0, 0)), ("divide", (0, 1)), ("novelty", (0,))])
def test_rules_that_cannot_tell_accept_nothing(term):
    assert not ShapeRules((("size", (0, 0)), ("constant", (0,)), term), (2,)).accept([(1 << 16,)])


@pytest.fixture(scope="module")
def executable():
    return compiled(exported(around_fft, "b, 32"), max_batch=4)


@pytest.mark.parametrize("edit", [len, lambda manifest: manifest.pop("outline")], ids=["stored", "derived"])
def test_a_file_gives_the_outline_that_compiling_gave(executable, tmp_path, edit):
    executable.save(tmp_path / "model.strt")
    edit_manifest(tmp_path / "model.strt", edit)
    loaded = strt.load(tmp_path / "model.strt", device="cpu")
    assert instance_of(loaded).bundle.outline == instance_of(executable).bundle.outline
    assert_computes(loaded(random(3, 32)), around_fft, random(3, 32))


def test_a_schedule_that_reads_no_tensor_is_refused(executable, tmp_path):
    executable.save(tmp_path / "model.strt")
    edit_manifest(tmp_path / "model.strt", lambda each: each["outline"]["schedule"].update(results=[99]))
    with pytest.raises(strt.ArtifactError, match="malformed"):
        strt.load(tmp_path / "model.strt", device="cpu")


def test_a_bundle_is_frozen(executable):
    with pytest.raises(dataclasses.FrozenInstanceError):
        instance_of(executable).bundle.engines = {}
