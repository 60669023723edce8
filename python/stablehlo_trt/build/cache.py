"""Keeps the engines of a compilation for the next one of the same program."""

from __future__ import annotations

import dataclasses
import functools
import hashlib
import json
from collections.abc import Sequence
from pathlib import Path

import jaxlib

from stablehlo_trt.build.drafts import Draft
from stablehlo_trt.build.stages import Stages
from stablehlo_trt.build.store import Store
from stablehlo_trt.bundle.container import Writer, bytes_in, checksums
from stablehlo_trt.bundle.manifest import add_results, engines_in, placement_in, profiles_to_json
from stablehlo_trt.bundle.model import Bundle
from stablehlo_trt.bundle.profiles import Profile
from stablehlo_trt.options import Options
from stablehlo_trt.pipeline import Compilation
from stablehlo_trt.program import Program
from stablehlo_trt.tensorrt_library import VERSION


class Entry:
    """The place of one compilation in the cache."""

    def __init__(
        self,
        prepared: Program,
        options: Options,
        profiles: Sequence[Profile],
        gpu: str | None,
        compilation: Compilation | None,
        hosts: bool,
    ) -> None:
        """With the user's own passes it needs the `compilation`: their names do not say what they do.

        `hosts` says whether XLA runs on the engines' device.
        """
        self._prepared, self._options, self._profiles, self._gpu = prepared, options, profiles, gpu
        self._store = Store()
        self._keyed = compilation.partitioned if compilation else prepared
        self._key = _key(self._keyed, options, profiles, gpu, hosts)

    def get(self) -> Draft | None:
        if not (found := self._store.get(self._key)):
            return None
        manifest, sections = found
        partitioned = Program.from_bytecode(sections[manifest["segments"]], self._keyed.weights)
        stages = Stages(self._prepared, partitioned, self._options, self._profiles)
        return Draft.of(stages, placement_in(manifest), self._gpu, engines_in(manifest, sections))

    def put(self, bundle: Bundle) -> None:
        writer = Writer()
        segments = writer.add(bundle.partitioned.code)
        self._store.put(self._key, writer, {"segments": segments, **add_results(writer, bundle)})


def _key(
    program: Program, options: Options, profiles: Sequence[Profile], gpu: str | None, hosts: bool
) -> str:
    weights = sorted(program.weights.items())
    description = [
        _installation(),
        jaxlib.__version__,
        VERSION,
        hosts,
        dataclasses.asdict(options.target(gpu)),
        options.to_json(),
        profiles_to_json(profiles),
        [(name, array.dtype.name, array.shape) for name, array in weights],
        checksums([program.to_bytecode(), *(bytes_in(array) for _, array in weights)]),
    ]
    return hashlib.sha256(json.dumps(description).encode()).hexdigest()


@functools.cache
def _installation() -> list[tuple[str, int, int]]:
    """Tells apart what a version number does not: installations from git, and edited ones."""
    package = Path(__file__).parents[1]
    files = sorted(path for pattern in ("*.py", "*.so") for path in package.rglob(pattern))
    return [(path.name, path.stat().st_size, path.stat().st_mtime_ns) for path in files]
