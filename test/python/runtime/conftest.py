import gc
import sys
import warnings

import jax
import numpy as np
import pytest
from runtime_support import HAS_GPU
from simulated_gpu import simulate

from stablehlo_trt.build import checking
from stablehlo_trt.runtime import FallbackWarning
from stablehlo_trt.runtime.cuda import trial_run


@pytest.fixture(autouse=True)
def cache_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("STABLEHLO_TRT_CACHE_DIR", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture
def simulated(monkeypatch):
    if HAS_GPU:
        pytest.skip("the real GPU is tested instead")
    # A worker would not see the simulation.
    monkeypatch.setattr(checking, "run_in_worker", lambda crew, *job: trial_run.run_once(*job, 60))
    with simulate(monkeypatch) as driver, warnings.catch_warnings():
        warnings.filterwarnings("ignore", "jaxlib has no CUDA backend", FallbackWarning)
        yield driver
        # Finalizers must meet the driver that made their resources.
        gc.collect()


@pytest.fixture
def cuda(request):
    """The GPU, or else a simulation of it."""
    if not HAS_GPU:
        request.getfixturevalue("simulated")
    return "cuda"


@pytest.fixture(params=["cpu", "cuda"])
def target(request):
    return request.getfixturevalue("cuda") if request.param == "cuda" else "cpu"


@pytest.fixture
def real_device():
    return "cuda" if HAS_GPU else "cpu"


@pytest.fixture(params=["torch", "cupy"])
def mutable(request, cuda):
    """Puts a NumPy array on the GPU, as an array that can be written to."""
    if not HAS_GPU and request.param == "torch":
        pytest.skip("needs a CUDA GPU")
    return _placer(request.param)


@pytest.fixture(params=["numpy", "jax", "torch", "cupy"])
def place(request, cuda):
    """Turns a NumPy array into one of each library's."""
    if not HAS_GPU and request.param == "torch":
        pytest.skip("needs a CUDA GPU")
    return _placer(request.param)


def _placer(library):
    if library == "numpy":
        return np.array
    if library == "jax":
        return jax.device_put
    module = sys.modules.get(library) or pytest.importorskip(library)
    return module.asarray if library == "cupy" else lambda array: module.tensor(array, device="cuda")
