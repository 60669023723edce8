"""A file refers to the weights that its plans hold, and stores the others."""

import hashlib
import io

import jax.numpy as jnp
import ml_dtypes
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from runtime_support import random
from test_artifacts import edit_manifest

import stablehlo_trt as strt
from stablehlo_trt.api.executable import instance_of
from stablehlo_trt.bundle import sections
from stablehlo_trt.bundle.container import Reader
from stablehlo_trt.bundle.embedded import find_weights
from stablehlo_trt.cli.main import main
from stablehlo_trt.comparison import difference
from stablehlo_trt.options import Options
from stablehlo_trt.runtime.devices import RebuildWarning

IDS = np.int32([3, 0, 2047])
PARAMS = {
    name: (random(*shape, seed=seed) / 16).astype(np.float16)
    for seed, (name, shape) in enumerate({"table": (2048, 256), "q": (256, 256), "k": (256, 256)}.items())
}
BYTES = sum(each.nbytes for each in PARAMS.values())


def tied(params, ids):
    x = jnp.asarray(params["table"])[ids]
    return (jnp.tanh(x @ params["q"]) + x @ params["k"]) @ params["table"].T


def noise(count, seed=0):
    return np.random.default_rng(seed).bytes(count)


def recovered(array, plan):
    place = find_weights({0: array}, plan).get(0)
    return place and place.view(plan, array.size, array.dtype).tobytes()


@settings(max_examples=40, derandomize=True, deadline=None)
@given(
    dtype=st.sampled_from([np.int8, ml_dtypes.bfloat16, np.float32, np.int64]),
    shape=st.sampled_from([(256, 256), (101, 659), (128, 4, 128)]),
    before=st.integers(0, 200),
    joined=st.tuples(st.integers(0, 2), st.integers(0, 2)),
    transposed=st.booleans(),
)
def test_a_weight_is_found_as_it_lies(dtype, shape, before, joined, transposed):
    array = np.frombuffer(noise(np.prod(shape) * np.dtype(dtype).itemsize, 1), dtype).reshape(shape)
    matrix = array.view(f"u{array.itemsize}").reshape(shape[0], -1)
    matrix = matrix.T if transposed else matrix
    whole = np.hstack([*[~matrix] * joined[0], matrix, *[~matrix] * joined[1]])
    assert recovered(array, noise(before) + whole.tobytes()) == array.tobytes()


@pytest.mark.parametrize("index", [0, 5000, -1])
def test_a_weight_that_differs_in_one_bit_is_not_found(index):
    array = random(256, 256)
    array.flat[index] = 0
    other = array.copy()
    other.flat[index] = -0.0
    assert recovered(array, other.tobytes() + other.T.tobytes()) is None


def test_a_weight_that_a_plan_holds_in_part_is_not_found():
    array = random(256, 256)
    assert recovered(array, array.tobytes()[4:]) is None
    assert recovered(array, array.tobytes()[:-4]) is None


def built(device):
    return strt.jit(tied, params=PARAMS, device=device, cache=False, fallback=False).compile(IDS)


@pytest.fixture(scope="module")
def executable():
    return built("cpu")


@pytest.fixture
def path(executable, tmp_path):
    executable.save(tmp_path / "model.strt")
    return tmp_path / "model.strt"


def weights_of(executable):
    bundle = instance_of(executable).bundle
    stored = bundle.prepared, bundle.partitioned
    return [{name: (w.dtype, w.shape, w.tobytes()) for name, w in each.weights.items()} for each in stored]


@pytest.mark.parametrize("least_left", [1, 2**40])
def test_a_file_holds_each_weight_once_and_gives_it_back(tmp_path, target, least_left, monkeypatch):
    monkeypatch.setattr(sections, "LEAST_LEFT_BYTES", least_left)
    executable, path = built(target), tmp_path / "model.strt"
    executable.save(path)
    executable.save(path.with_name("bare.strt"), weights=False)
    assert path.stat().st_size < path.with_name("bare.strt").stat().st_size + 0.01 * BYTES
    loaded = strt.load(path, device=target)
    assert weights_of(loaded) == weights_of(executable)
    exact = tied({name: each.astype(np.float32) for name, each in PARAMS.items()}, IDS)
    assert difference(np.asarray(loaded(IDS)[0], np.float32), np.asarray(exact))[0] < 5e-3
    loaded.save(path)
    assert weights_of(strt.load(path, device="cpu")) == weights_of(executable)


def test_engines_are_rebuilt_from_the_weights_in_their_plans(executable, path, real_device):
    edit_manifest(path, lambda manifest: manifest.update(tensorrt="TensorRT 8.0"))
    with pytest.warns(RebuildWarning):
        loaded = strt.load(path, device=real_device, cache=False)
    assert difference(np.asarray(loaded(IDS)[0]), np.asarray(executable(IDS)[0]))[0] < 5e-3


def test_a_reader_that_does_not_know_such_weights_refuses_the_file(path):
    with pytest.raises(strt.CompileError, match="weights_in_plans"):
        Options.from_keywords(Reader(io.BytesIO(path.read_bytes())).manifest["options"])


def test_the_documented_format_gives_each_weight(path):
    reader = Reader(io.BytesIO(path.read_bytes()))
    records = reader.manifest["program"]["weights"]
    assert len(records) == len(PARAMS)
    for record in records:
        within, expected = record["within"], PARAMS[record["name"]]
        shape = within["rows"], expected.size // within["rows"]
        plan = reader.section(record["data"])
        found = np.ndarray(shape, record["dtype"], plan, within["offset"], within["strides"]).tobytes()
        assert found == expected.tobytes()
        assert hashlib.sha256(found).hexdigest() == within["sha256"]


def test_inspect_counts_them(path, capsys):
    assert main(["inspect", str(path)]) == 0
    assert f"3, {BYTES / 1e6:.1f} MB" in capsys.readouterr().out


@pytest.mark.parametrize("least_left", [1, 2**40])
@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"offset": 2**40}, "does not lie within its section"),
        ({"offset": -2}, "does not lie within its section"),
        ({"strides": [-512, 2]}, "does not lie within its section"),
        ({"rows": 7}, "does not lie within its section"),
        ({"rows": 0}, "malformed"),
        ({"offset": 1.5}, "malformed"),
        ({"offset": 0}, "does not match its checksum"),
    ],
)
def test_a_wrong_place_is_refused(path, change, message, least_left, monkeypatch):
    monkeypatch.setattr(sections, "LEAST_LEFT_BYTES", least_left)
    edit_manifest(path, lambda manifest: manifest["program"]["weights"][0]["within"].update(change))
    with pytest.raises(strt.ArtifactError, match=message):
        strt.load(path, device="cpu")
