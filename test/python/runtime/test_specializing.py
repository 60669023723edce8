"""Building for a new shape, beside other calls and after loading."""

import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from runtime_support import assert_computes, compiled, dense, exported, random

import stablehlo_trt as strt
from stablehlo_trt import translate
from stablehlo_trt.runtime.recent import Recent


def test_a_build_holds_up_only_the_calls_at_its_own_shape(monkeypatch):
    executable = compiled(exported(dense, "b, 32"))
    executable(random(1, 32))
    started, released, builds = threading.Semaphore(0), threading.Event(), []

    def held(*arguments, build_engine=translate.build_engine, **keywords):
        builds.append(arguments)
        started.release()
        released.wait()
        return build_engine(*arguments, **keywords)

    monkeypatch.setattr(translate, "build_engine", held)
    with ThreadPoolExecutor(3) as threads:
        try:
            waiting = [threads.submit(executable, random(2, 32)) for _ in range(2)]
            assert started.acquire(timeout=120)
            assert_computes(threads.submit(executable, random(1, 32)).result(120), dense, random(1, 32))
            assert len(executable.engines) == 1
        finally:
            released.set()
    for call in waiting:
        assert_computes(call.result(), dense, random(2, 32))
    assert len(builds) == 1


def test_a_loaded_program_caches_its_specializations(tmp_path, cache_folder, monkeypatch, real_device):
    path, x = tmp_path / "model.strt", random(3, 32)
    compiled(exported(dense, "b, 32")).save(path)
    strt.load(path, device=real_device, cache=False)(x)
    assert not cache_folder.exists()
    strt.load(path, device=real_device)(x)
    monkeypatch.delattr(translate, "build_engine")
    assert_computes(strt.load(path, device=real_device)(x), dense, x)


def test_the_report_is_that_of_the_latest_call():
    executable, flops = compiled(exported(dense, "b, 32")), []
    for count in (1, 2, 1):
        executable(random(count, 32))
        flops.append(executable.report.segments[0].flops)
    assert flops[0] == flops[2] < flops[1]


def test_listing_values_is_no_use_of_them():
    recent = Recent(2)
    for key in "aba":
        recent.get(key, key.upper)
    assert recent.values() == ["A", "B"]
    recent.get("c", "c".upper)
    assert recent.values() == ["A", "C"]


def test_a_value_that_failed_is_made_again():
    recent = Recent(2)
    with pytest.raises(ZeroDivisionError):
        recent.get("a", lambda: 1 // 0)
    assert recent.get("a", lambda: 1) == 1
