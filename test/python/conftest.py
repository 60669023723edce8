"""Fixtures that the whole suite shares."""

import dataclasses
import os

import pytest

# JAX would otherwise take most of the GPU's memory in each test process.
os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")


def pytest_addoption(parser):
    parser.addoption("--disable-workaround", action="append", default=[], help="switch it off in every test")


@pytest.fixture(autouse=True, scope="session")
def disabled_workarounds(request):
    """Adds those of the command line to every target."""
    from stablehlo_trt import workarounds
    from stablehlo_trt.target import Target

    names, installed = tuple(request.config.getoption("--disable-workaround")), Target.installed
    workarounds.check_names(names)

    def without(*arguments, **keywords):
        target = installed(*arguments, **keywords)
        return dataclasses.replace(target, disabled_workarounds=target.disabled_workarounds + names)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Target, "installed", without)
        yield


@pytest.fixture(autouse=True, scope="session")
def default_trials():
    """Tests get no check and no timing by default, since either could hide an engine's fault behind XLA."""
    from stablehlo_trt.build import trial

    real = {"is_checked": trial.is_checked, "is_timed": trial.is_timed}
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(trial, "is_checked", lambda options, device: bool(options.check))
        patch.setattr(trial, "is_timed", lambda options, device: False)
        yield real


@pytest.fixture
def trials(default_trials, monkeypatch):
    """Checks and times as a user's compile does."""
    for name, function in default_trials.items():
        monkeypatch.setattr(f"stablehlo_trt.build.trial.{name}", function)


@pytest.fixture(autouse=True)
def sound_gpu():
    """A CUDA fault would fail every later test. If the worker ends instead, xdist names the one at fault."""
    yield
    from stablehlo_trt.runtime.cuda import driver

    if "PYTEST_XDIST_WORKER" in os.environ and not driver.absence():
        with driver.gpu_of("cuda:0"):
            if driver.api.cuCtxSynchronize()[0]:
                os._exit(1)


@pytest.fixture
def gpu():
    """Skips the test on a machine without a CUDA GPU."""
    from stablehlo_trt.runtime.cuda import driver

    if absence := driver.absence():
        pytest.skip(f"needs a GPU: {absence}")


@pytest.fixture(params=["cpu", "cuda"])
def device(request):
    """Runs the test on the NumPy reference, and on the engines if there is a GPU."""
    if request.param == "cuda":
        request.getfixturevalue("gpu")
    return request.param


@pytest.fixture(autouse=True, scope="session")
def private_cache(tmp_path_factory):
    """Keeps the tests' engines out of the user's cache."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("STABLEHLO_TRT_CACHE_DIR", str(tmp_path_factory.mktemp("cache")))
        yield
