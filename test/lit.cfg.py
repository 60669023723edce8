"""Runs the .mlir files under this folder, with the commands installed beside lit's Python."""

import os
import sys
import sysconfig

import lit.formats

config = globals()["config"]
config.name = "stablehlo-trt"
config.test_format = lit.formats.ShTest()
config.suffixes = [".mlir"]
config.excludes = ["Inputs", "python"]
config.test_source_root = os.path.dirname(__file__)
config.test_exec_root = os.path.join(config.test_source_root, os.pardir, "build", "lit")
config.substitutions.append(("%python", sys.executable))

config.environment["PATH"] = os.pathsep.join([sysconfig.get_path("scripts"), os.environ["PATH"]])
for name in ("HOME", "PYTHONPATH", "XDG_CACHE_HOME"):
    if name in os.environ:
        config.environment[name] = os.environ[name]
