"""Installs the pinned MLIR toolchain from conda-forge into the user's cache, and prints its prefix.

CMake runs this before `project()`, so that `pip install .` needs neither root nor a system MLIR.
"""

import asyncio
import hashlib
import os
import sys
from pathlib import Path

import rattler
from filelock import FileLock
from platformdirs import user_cache_path

PACKAGES = ["mlir=21.1.8", "llvmdev=21.1.8", "gxx_linux-64=14", "sysroot_linux-64=2.28", "zlib", "zstd"]


async def install(prefix: Path) -> None:
    virtual_packages = rattler.VirtualPackage.detect()
    records = await rattler.solve(["conda-forge"], PACKAGES, virtual_packages=virtual_packages)
    await rattler.install(records, prefix, show_progress=False)


def main() -> None:
    pins = hashlib.sha256(" ".join(PACKAGES).encode()).hexdigest()[:12]
    prefix = user_cache_path("stablehlo-trt", ensure_exists=True) / f"toolchain-{pins}"
    complete = prefix / ".complete"
    with FileLock(prefix.with_suffix(".lock")):
        if not complete.exists():
            print(f"Installing {', '.join(PACKAGES)} into {prefix}", file=sys.stderr)
            asyncio.run(install(prefix))
            complete.touch()
    print(prefix, flush=True)
    # rattler's threads outlive the installation, and can crash the interpreter's shutdown.
    os._exit(0)


if __name__ == "__main__":
    main()
