import errno
import hashlib
import json
import os
import struct
from pathlib import Path

import pytest
from runtime_support import around_fft, assert_computes, compiled, dense, exported, needs_gpu, random, rows
from stablehlo_trt.artifacts import loading

import stablehlo_trt as strt
from stablehlo_trt import translate
from stablehlo_trt.cli.main import main

VERSION_1 = Path(__file__).with_name("version1.strt")
HEADER = struct.Struct("<8sIIQ32s")


@pytest.fixture(scope="module")
def executable():
    return compiled(exported(around_fft, "b, 32"), shapes=[[rows(1, 4)], [rows(5, 8)]])


@pytest.fixture
def path(executable, tmp_path):
    executable.save(tmp_path / "model.strt")
    return tmp_path / "model.strt"


def edit_manifest(path, edit):
    """Follows the documented format, and keeps the checksums right."""
    data = path.read_bytes()
    magic, version, size, total, _ = HEADER.unpack_from(data)
    manifest = json.loads(data[HEADER.size :][:size])
    edit(manifest)
    text = json.dumps(manifest).encode()
    header = HEADER.pack(magic, version, len(text), total - size + len(text), hashlib.sha256(text).digest())
    path.write_bytes(header + text + data[HEADER.size + size :])


def test_a_loaded_executable_builds_nothing_and_is_the_same(executable, path, real_device, monkeypatch):
    monkeypatch.delattr(translate, "build_engine")
    loaded = strt.load(path, device=real_device)
    assert (loaded.signature, loaded.report, loaded.engines) == (
        executable.signature,
        executable.report,
        executable.engines,
    )
    for count in (3, 8):
        assert_computes(loaded(random(count, 32)), around_fft, random(count, 32))
    loaded.save(path)
    assert strt.load(path, device=real_device).engines == executable.engines


@pytest.mark.filterwarnings("ignore:rebuilding")
def test_the_version_1_fixture_opens(real_device):
    loaded = strt.load(VERSION_1, device=real_device)
    assert_computes(loaded(random(3, 32)), around_fft, random(3, 32))


def test_a_program_without_ranges_specializes_after_loading(tmp_path, real_device):
    compiled(exported(dense, "b, 32")).save(tmp_path / "model.strt")
    assert_computes(
        strt.load(tmp_path / "model.strt", device=real_device)(random(3, 32)), dense, random(3, 32)
    )


def test_another_tensorrt_means_a_rebuild(path, real_device):
    edit_manifest(path, lambda manifest: manifest.update(tensorrt="TensorRT 8.0"))
    with pytest.warns(loading.RebuildWarning, match="built with TensorRT 8.0"):
        loaded = strt.load(path, device=real_device)
    assert len(loaded.engines) == 2
    assert_computes(loaded(random(3, 32)), around_fft, random(3, 32))


def test_another_gpu_means_a_rebuild(path, cuda):
    edit_manifest(path, lambda manifest: manifest.update(gpu="an older GPU"))
    with pytest.warns(loading.RebuildWarning, match="built for an older GPU"):
        assert_computes(strt.load(path, device=cuda)(random(3, 32)), around_fft, random(3, 32))


@needs_gpu
def test_a_refused_plan_means_a_rebuild(path):
    edit_manifest(path, lambda manifest: manifest["engines"][0].update(plan=0))
    with pytest.warns(loading.RebuildWarning, match="refuses"):
        assert_computes(strt.load(path)(random(3, 32)), around_fft, random(3, 32))


def test_without_weights_an_artifact_needs_a_gpu(tmp_path, cuda):
    path = tmp_path / "model.strt"
    compiled(exported(around_fft, (3, 32)), cuda).save(path, weights=False)
    assert_computes(strt.load(path, device=cuda)(random(3, 32)), around_fft, random(3, 32))
    with pytest.raises(strt.ArtifactError, match="weights=False"):
        strt.load(path, device="cpu")


def flipped(data, index):
    return data[:index] + bytes([data[index] ^ 1]) + data[index:][1:]


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda data: b"", "not a .strt file"),
        (lambda data: b"PK\3\4" + data, "not a .strt file"),
        (lambda data: data[:5], "truncated"),
        (lambda data: data[:100], "truncated"),
        (lambda data: data[:-1], "truncated"),
        (lambda data: data + b"\0", "altered"),
        (lambda data: flipped(data, 100), "altered"),
        (lambda data: flipped(data, -1), r"altered: section \d+"),
        (lambda data: data[:8] + struct.pack("<I", 2) + data[12:], "newer format, version 2"),
        (lambda data: data[:12] + struct.pack("<I", 2**31) + data[16:], "past the limit"),
        (lambda data: data[:16] + struct.pack("<Q", 2**60) + data[24:], "past the limit"),
    ],
)
def test_a_damaged_file_says_how(path, damage, message):
    path.write_bytes(damage(path.read_bytes()))
    with pytest.raises(strt.ArtifactError, match=rf"model\.strt: .*{message}"):
        strt.load(path, device="cpu")


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda manifest: manifest["sections"][0].update(size=2**50), "past the file's end"),
        (lambda manifest: manifest.pop("engines"), "malformed"),
        (lambda manifest: manifest["program"]["weights"][0].update(shape=[2**40]), "malformed"),
        (lambda manifest: manifest["program"]["weights"][0].update(dtype="object"), "malformed"),
        (lambda manifest: manifest["options"].update(novelty=1), "needs a newer stablehlo-trt"),
    ],
)
def test_a_malformed_manifest_is_refused(path, edit, message):
    edit_manifest(path, edit)
    with pytest.raises(strt.ArtifactError, match=message):
        strt.load(path, device="cpu")


def test_missing_places_are_named(executable, tmp_path):
    with pytest.raises(strt.ArtifactError, match=r"cannot read .*absent\.strt: No such file"):
        strt.load(tmp_path / "absent.strt")
    with pytest.raises(strt.ArtifactError, match=r"cannot save .*absent/model\.strt: No such file"):
        executable.save(tmp_path / "absent" / "model.strt")


def test_a_full_disk_leaves_the_earlier_file_whole(executable, path, monkeypatch):
    def full(_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    before = path.read_bytes()
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(strt.ArtifactError, match="No space left"):
        executable.save(path, weights=False)
    assert path.read_bytes() == before
    assert list(path.parent.iterdir()) == [path]


def test_inspect_describes_a_file(path, capsys):
    assert main(["inspect", str(path)]) == 0
    printed = capsys.readouterr().out
    for text in ("version 1", "x: float32[?, 32]", "profile 1", "max [8, 32]", "engine_1", "stablehlo.fft"):
        assert text in printed
    path.write_bytes(flipped(path.read_bytes(), -1))
    assert main(["inspect", str(path)]) == 1
    assert "altered" in capsys.readouterr().err
