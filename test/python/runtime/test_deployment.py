import json

import pytest
from runtime_support import around_fft, assert_computes, compiled, dense, exported, needs_gpu, random, rows

import stablehlo_trt as strt
from stablehlo_trt import deploy
from stablehlo_trt.cli.main import main
from stablehlo_trt.translate.tensorrt_api import VERSION, logger, trt


@pytest.fixture(scope="module")
def executable():
    source = exported(lambda x, gain: dense(x) * gain, "b, 32", ())
    return compiled(source, shapes=[[rows(1, 4), None], [rows(5, 8), None]])


def test_a_plan_comes_with_its_bindings(executable, tmp_path, capsys):
    executable.save(tmp_path / "model.strt")
    assert (
        main(["export", str(tmp_path / "model.strt"), "-o", str(tmp_path / "model.plan"), "--device", "cpu"])
        == 0
    )
    assert VERSION in capsys.readouterr().out
    assert (tmp_path / "model.plan").read_bytes() == executable.engines[0].plan
    bindings = json.loads((tmp_path / "model.plan.json").read_text())
    assert bindings["tensorrt"] == VERSION
    assert [(each["argument_name"], each["shape"]) for each in bindings["inputs"]] == [
        ("x", [-1, 32]),
        ("gain", []),
    ]
    assert [each["results"] for each in bindings["outputs"]] == [[0]]


@needs_gpu
def test_plain_tensorrt_runs_an_exported_plan(tmp_path):
    torch = pytest.importorskip("torch")
    deploy.export_plan(compiled(exported(dense, (4, 32))), tmp_path / "model.plan")
    bindings = json.loads((tmp_path / "model.plan.json").read_text())
    x, y = torch.tensor(random(4, 32), device="cuda"), torch.empty(4, 32, device="cuda")
    runtime = trt.Runtime(logger)
    engine = runtime.deserialize_cuda_engine((tmp_path / "model.plan").read_bytes())
    context = engine.create_execution_context()
    context.set_tensor_address(bindings["inputs"][0]["name"], x.data_ptr())
    context.set_tensor_address(bindings["outputs"][0]["name"], y.data_ptr())
    assert context.execute_async_v3(0)
    assert_computes((y,), dense, x)


def test_a_triton_repository_has_the_plan_and_its_configuration(executable, tmp_path):
    deploy.export_triton(executable, tmp_path, name="dense")
    assert (tmp_path / "dense/1/model.plan").read_bytes() == executable.engines[0].plan
    config = (tmp_path / "dense/config.pbtxt").read_text()
    assert 'input { name: "input0" data_type: TYPE_FP32 dims: [-1, 32] }' in config
    assert 'input { name: "input1" data_type: TYPE_FP32 dims: [1] reshape { shape: [] } }' in config
    assert 'profile: ["0", "1"]' in config


@pytest.mark.parametrize("name", ["../escape", "..", "", 'a" b'])
def test_a_models_name_stays_inside_the_repository(executable, tmp_path, name):
    with pytest.raises(strt.ArtifactError, match="name: expected"):
        deploy.export_triton(executable, tmp_path / "repository", name=name)
    assert not list(tmp_path.iterdir())


def test_a_program_with_xla_segments_is_not_exported(tmp_path):
    with pytest.raises(strt.ArtifactError, match=r"(?s)2 engines and 1 XLA segments.*stablehlo\.fft"):
        deploy.export_plan(compiled(exported(around_fft, (4, 32))), tmp_path / "model.plan")
