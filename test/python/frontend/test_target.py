"""Which TensorRT a program is compiled for, and which workarounds it gets."""

import importlib.metadata
import os
import subprocess
import sys

import jax
import jax.numpy as jnp
import pytest
from samples import random

import stablehlo_trt as strt
from stablehlo_trt import target, workarounds
from stablehlo_trt.target import VARIABLE, Target
from stablehlo_trt.translate.tensorrt_api import VERSION

MLP = "examples/mlp.mlir"


def python(script, **variables):
    environment = {name: value for name, value in os.environ.items() if name != VARIABLE} | variables
    done = subprocess.run([sys.executable, "-c", script], env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


@pytest.fixture
def both_editions(tmp_path):
    """A search path on which TensorRT-RTX also stands in for version 99.1 of the full edition."""
    (tmp_path / "tensorrt.py").write_text("from tensorrt_rtx import *\n__version__ = '99.1'\n")
    (tmp_path / "tensorrt-99.1.dist-info").mkdir()
    (tmp_path / "tensorrt-99.1.dist-info/METADATA").write_text("Name: tensorrt\nVersion: 99.1\n")
    return os.pathsep.join([str(tmp_path), *sys.path])


@pytest.mark.parametrize(
    ("option", "variable", "title"),
    [(None, "", "TensorRT-RTX 1."), (None, "full", "TensorRT 99.1"), ("full", "rtx", "TensorRT 99.1")],
)
def test_the_option_or_else_the_variable_chooses_the_edition(both_editions, option, variable, title):
    script = f"""
import stablehlo_trt as strt
print(strt.compile({MLP!r}, device="cpu", tensorrt={option!r}).report.target)
from stablehlo_trt.translate.tensorrt_api import VERSION
print(VERSION)"""
    reported, loaded = python(script, PYTHONPATH=both_editions, **{VARIABLE: variable}).splitlines()
    assert reported == loaded
    assert loaded.startswith(title)


def test_a_process_keeps_its_edition():
    other = "full" if Target.installed().edition == "rtx" else "rtx"
    with pytest.raises(strt.CompileError, match=f"already uses .* set {VARIABLE}={other}"):
        strt.compile(MLP, device="cpu", tensorrt=other)


def test_an_unknown_edition_is_refused(monkeypatch):
    with pytest.raises(strt.CompileError, match="option 'tensorrt': expected one of None, 'rtx', 'full'"):
        strt.explain(MLP, tensorrt="10")
    monkeypatch.setattr("stablehlo_trt.target._claimed", None)
    monkeypatch.setenv(VARIABLE, "10")
    with pytest.raises(strt.CompileError, match=f"{VARIABLE}: expected 'rtx' or 'full', got '10'"):
        strt.explain(MLP)


def test_a_target_loads_no_large_library():
    if not any(importlib.metadata.distributions(name="tensorrt_rtx")):
        pytest.skip("pip has not installed TensorRT-RTX, so only loading it tells its version")
    script = "import sys; from stablehlo_trt.target import Target; Target.installed(); print(*sys.modules)"
    assert not {"jax", "jaxlib", "tensorrt_rtx", "stablehlo_trt._core"} & set(python(script).split())


def test_the_report_names_the_target():
    report = strt.explain(MLP, disabled_workarounds=["odd-terms"])
    assert report.target == f"{VERSION}, with these workarounds off: odd-terms"
    assert report.target in str(report)
    assert strt.Report.from_json(report.to_json()).target == report.target


def test_a_switch_reaches_the_passes_and_the_cache_and_is_saved(tmp_path):
    program = jax.jit(lambda x: jnp.exp(x) @ x.T).lower(random((8, 13)))
    off = {"disabled_workarounds": "odd-terms"}
    assert "trt.slice" in str(strt.lower(program))
    assert "trt.slice" not in str(strt.lower(program, **off))
    guarded, exposed = (strt.compile(program, device="cpu", **options) for options in ({}, off))
    assert guarded.engines != exposed.engines
    exposed.save(tmp_path / "exposed.strt")
    assert strt.load(tmp_path / "exposed.strt", device="cpu").report.target.endswith("odd-terms")


def test_an_unknown_workaround_is_refused():
    with pytest.raises(strt.CompileError, match="no workaround 'odd-term'; did you mean 'odd-terms'"):
        strt.explain(MLP, disabled_workarounds=["odd-term"])


def test_a_workaround_applies_to_its_versions():
    assert workarounds.needed_by(Target(edition="rtx", version="1.6.1.120")) == set(workarounds.NAMES)
    full = Target(edition="full", version="10.13.3.9.post1", disabled_workarounds=("shape-memory",))
    assert set(workarounds.NAMES) - workarounds.needed_by(full) == {"int8-convolutions", "shape-memory"}


def test_a_library_without_pips_metadata_tells_its_own_version(monkeypatch):
    def missing(name):
        raise importlib.metadata.PackageNotFoundError(name)

    installed = Target.installed().version
    monkeypatch.setattr(importlib.metadata, "version", missing)
    assert target._version_of.__wrapped__("rtx") == installed
