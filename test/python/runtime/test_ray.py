"""The Ray Data predictor, on a cluster of one machine."""

import importlib.util
import os
import subprocess
import sys

import numpy as np
import pytest
from runtime_support import assert_computes, compiled, dense, exported, random

pytestmark = pytest.mark.skipif(importlib.util.find_spec("ray") is None, reason="needs the ray extra")

PREDICT = """
import numpy as np
import ray
from stablehlo_trt import deploy

ray.init(address="local", num_cpus=2, num_gpus=0, include_dashboard=False, object_store_memory=100 << 20)
x = np.load("x.npy")
dataset = ray.data.from_items([{"id": i, "x": row} for i, row in enumerate(x)], override_num_blocks=2)
found = deploy.predict(dataset, "model.strt", outputs=["y"], device="cpu", batch_size=6).take_all()
np.save("y.npy", [row["y"] for row in sorted(found, key=lambda row: row["id"])])
"""


def test_every_row_is_predicted_though_batches_do_not_fit_the_engine(tmp_path):
    compiled(exported(lambda x: dense(x), (4, 32))).save(tmp_path / "model.strt")
    np.save(tmp_path / "x.npy", random(11, 32))
    # Ray asks cloud metadata servers where it runs unless it finds this file, and binds to more than the
    # loopback interface unless clusters of several machines are off.
    (tmp_path / "ray_bootstrap_config.yaml").write_text("max_workers: 0\n")
    local = {"HOME": str(tmp_path), "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0", "RAY_USAGE_STATS_ENABLED": "0"}
    subprocess.run(
        [sys.executable, "-c", PREDICT], cwd=tmp_path, env=os.environ | local, check=True, timeout=300
    )
    assert_computes((np.load(tmp_path / "y.npy"),), dense, random(11, 32))
