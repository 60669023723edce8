"""Engines are built in other processes, so a crash, a hang or Ctrl-C ends only what it should."""

import logging
import multiprocessing
import os
import signal
import subprocess
import sys
import time
from functools import partial
from pathlib import Path

import ml_dtypes
import numpy as np
import pytest
import worker_jobs
from runtime_support import WEIGHT, around_fft, assert_computes, compiled, dense, exported, random

import stablehlo_trt as strt
from stablehlo_trt.build import crew, reserve
from stablehlo_trt.build.crew import Crew
from stablehlo_trt.runtime import FallbackWarning
from stablehlo_trt.translate import jobs

X = random(4, 32)
NEGATE = """
func.func @main(%x: tensor<2xf32>) -> tensor<2xf32> {
  %y = stablehlo.negate %x : tensor<2xf32>
  return %y : tensor<2xf32>
}
"""
# It has no main guard, so a worker that imported it would start workers without end.
SCRIPT = f"""
import functools, os, sys
sys.path.append({str(Path(__file__).parent)!r})
import stablehlo_trt as strt, worker_jobs
from stablehlo_trt.translate import jobs

print("started", flush=True)
if sys.argv[1:]:
    jobs._build = functools.partial(worker_jobs.hang, sys.argv[1])
try:
    print(len(strt.compile({NEGATE!r}, device="cpu").engines))
except KeyboardInterrupt:
    try:
        os.waitpid(-1, os.WNOHANG)
    except ChildProcessError:
        print("interrupted, with no process left")
"""


@pytest.fixture
def pids(tmp_path):
    """A folder in which a job leaves a file with the number of its process."""
    (tmp_path / "pids").mkdir()
    return tmp_path / "pids"


def eventually(condition):
    deadline = time.monotonic() + 120
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.02)
    return found


def is_running(pid):
    try:
        return "zombie" not in Path(f"/proc/{pid}/status").read_text()
    except (FileNotFoundError, ProcessLookupError):
        return False


def test_a_killed_worker_sends_its_segment_to_xla(monkeypatch, cache_folder, real_device):
    monkeypatch.setattr(jobs, "_build", worker_jobs.crash_first_engine)
    with pytest.warns(FallbackWarning, match="@engine_0 runs on XLA.*signal 9.*the builder's last words"):
        executable = compiled(exported(around_fft, (4, 32)), real_device, cache=True)
    assert [segment.runs_on for segment in executable.report.segments] == ["xla", "xla", "tensorrt"]
    assert "signal 9" in executable.report.fallbacks[-1].reason
    assert_computes(executable(X), around_fft, X)
    assert not cache_folder.exists()


def test_a_killed_worker_is_an_error_without_fallback(monkeypatch):
    monkeypatch.setattr(jobs, "_build", worker_jobs.crash_first_engine)
    with pytest.raises(strt.CompileError, match=r"cannot build @engine_0: .*signal 9"):
        compiled(NEGATE, fallback=False)


@pytest.mark.parametrize("refittable", [False, True])
def test_a_build_past_its_deadline_goes_to_xla(monkeypatch, pids, refittable):
    monkeypatch.setattr(jobs, "_build", partial(worker_jobs.hang, pids))
    with pytest.warns(FallbackWarning, match="longer than build_timeout, 2 s"):
        executable = compiled(exported(dense, (4, 32)), build_timeout=2, refittable=refittable)
    assert not executable.engines
    assert_computes(executable(X), dense, X)
    (pid,) = os.listdir(pids)
    assert not is_running(pid)


@pytest.mark.parametrize("seconds", [0, -1, float("nan"), float("inf"), True, "5"])
def test_a_deadline_is_a_positive_number(seconds):
    with pytest.raises(strt.CompileError, match="option 'build_timeout': expected a number of seconds"):
        compiled(NEGATE, build_timeout=seconds)


def test_the_deadline_is_no_part_of_the_key_or_the_file(cache_folder, tmp_path):
    for seconds in (None, 500):
        compiled(NEGATE, cache=True, build_timeout=seconds).save(tmp_path / "model.strt")
        assert b"build_timeout" not in (tmp_path / "model.strt").read_bytes()
    assert len(list(cache_folder.iterdir())) == 1


def test_engines_are_built_side_by_side(monkeypatch, pids):
    monkeypatch.setattr(crew, "MOST_WORKERS", 2)
    monkeypatch.setattr(jobs, "_build", partial(worker_jobs.meet, pids))
    executable = compiled(exported(around_fft, (4, 32)), build_timeout=120)
    assert [engine.name for engine in executable.engines] == ["engine_0", "engine_1"]


@pytest.mark.parametrize(("room", "most"), [(0, 1), (2, 2)])
def test_large_jobs_run_one_at_a_time_unless_room_is_given(monkeypatch, pids, room, most):
    monkeypatch.setattr(crew, "MOST_WORKERS", 2)
    monkeypatch.setattr(crew, "SECONDS_ALONE", 0)
    monkeypatch.setattr(crew, "SHARED_BYTES", WEIGHT.nbytes)
    workers, overlaps = Crew("cpu", None, shared_bytes=room * WEIGHT.nbytes), []
    start = crew.Worker.run
    monkeypatch.setattr(crew.Worker, "run", lambda *xs: overlaps.append(len(workers._busy)) or start(*xs))
    workers.map(lambda _: workers.run(time.sleep, 0.2, size=WEIGHT.nbytes), range(3))
    assert max(overlaps) == most


def test_a_worker_is_reused_unless_it_has_died():
    first = Crew("cpu", None).run(os.getpid)
    assert Crew("cpu", None).run(os.getpid) == first != os.getpid()
    os.kill(first, signal.SIGKILL)
    os.waitid(os.P_PID, first, os.WEXITED | os.WNOWAIT)
    assert Crew("cpu", None).run(os.getpid) != first


def test_an_idle_worker_ends(monkeypatch):
    monkeypatch.setattr(reserve, "IDLE_SECONDS", 0)
    pid = Crew("cpu", None).run(os.getpid)
    assert eventually(lambda: not is_running(pid))


def test_a_fault_of_ours_in_a_worker_is_no_fallback():
    with pytest.raises(ValueError, match="invalid literal") as raised:
        Crew("cpu", None).run(int, "x")
    assert "In a worker" in raised.value.__notes__[0]


def test_the_builders_log_reaches_this_process(caplog):
    with caplog.at_level(logging.DEBUG, "stablehlo_trt.tensorrt"):
        compiled(NEGATE)
    assert any(
        "engine_0" in record.getMessage() or "input0" in record.getMessage() for record in caplog.records
    )


def test_weights_of_a_type_that_numpy_lacks_reach_the_worker(real_device):
    weight, x = WEIGHT.astype(ml_dtypes.bfloat16), X.astype(ml_dtypes.bfloat16)
    executable = compiled(exported(lambda x: x @ weight, (4, 32), dtype=x.dtype), real_device, fallback=False)
    expected = x.astype(np.float32) @ weight.astype(np.float32)
    np.testing.assert_allclose(executable(x)[0].astype(np.float32), expected, atol=0.05)


@pytest.mark.parametrize("from_file", [True, False], ids=["script", "no file, as in a notebook"])
def test_no_main_guard_is_needed(tmp_path, from_file):
    (tmp_path / "script.py").write_text(SCRIPT)
    words = [tmp_path / "script.py"] if from_file else ["-c", SCRIPT]
    done = subprocess.run([sys.executable, *words], capture_output=True, text=True, timeout=300)
    assert (done.stdout, done.stderr) == ("started\n1\n", "")


def test_a_daemonic_process_can_compile(tmp_path):
    code = f"import stablehlo_trt as s; s.compile({NEGATE!r}, device='cpu', fallback=False)"
    process = multiprocessing.get_context("spawn").Process(target=exec, args=(code,), daemon=True)
    process.start()
    process.join()
    assert process.exitcode == 0


@pytest.mark.parametrize("send", [os.killpg, os.kill], ids=["terminal", "notebook"])
def test_ctrl_c_ends_a_compile_and_leaves_nothing(pids, cache_folder, send):
    words = [
        sys.executable,
        "-c",
        f"import signal; signal.signal(2, signal.default_int_handler){SCRIPT}",
        pids,
    ]
    with subprocess.Popen(words, stdout=subprocess.PIPE, stderr=subprocess.PIPE, process_group=0) as script:
        try:
            (pid,) = eventually(lambda: os.listdir(pids))
            send(script.pid, signal.SIGINT)
            assert script.communicate(timeout=60) == (b"started\ninterrupted, with no process left\n", b"")
        finally:
            script.kill()
    assert not is_running(pid)
    assert not cache_folder.exists()


def test_a_worker_ends_with_a_parent_that_is_killed(pids):
    with subprocess.Popen([sys.executable, "-c", SCRIPT, pids], stdout=subprocess.DEVNULL) as script:
        try:
            (pid,) = eventually(lambda: os.listdir(pids))
        finally:
            script.kill()
    assert eventually(lambda: not is_running(pid))
