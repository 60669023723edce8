"""A bundle that may still lack some of its engines."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

from stablehlo_trt.build.stages import Stages
from stablehlo_trt.bundle.engine import BuiltEngine
from stablehlo_trt.bundle.model import Bundle, StoredProgram
from stablehlo_trt.bundle.placement import Placement
from stablehlo_trt.pipeline import Compilation
from stablehlo_trt.program import Program


@dataclass(frozen=True)
class Draft:
    bundle: Bundle
    stages: Stages
    unbuilt: tuple[str, ...]
    """The steps that are to be engines, and are not yet."""

    @classmethod
    def of(
        cls, stages: Stages, placement: Placement, gpu: str | None, engines: Mapping[str, BuiltEngine | None]
    ) -> Draft:
        """`engines` names all that are to be engines, and has those that need no building."""
        # Not at the top, since the options choose which edition is loaded.
        from stablehlo_trt.tensorrt_library import VERSION

        bundle = Bundle(
            signature=stages.signature,
            outline=stages.outline(),
            engines={name: built for name, built in engines.items() if built},
            placement=placement,
            options=stages.options,
            prepared=_stored(stages.prepared),
            partitioned=_stored(stages.partitioned),
            tensorrt=VERSION,
            gpu=gpu,
        )
        unbuilt = () if bundle.outline.specializes else tuple(name for name in engines if not engines[name])
        return cls(bundle, stages, unbuilt)

    @classmethod
    def compiled(cls, compilation: Compilation, gpu: str | None) -> Draft:
        stages = Stages.of(compilation)
        stages.check_profiles()
        return cls.of(stages, compilation.report.placement, gpu, dict.fromkeys(stages.engine_names))


def _stored(program: Program) -> StoredProgram:
    return StoredProgram(program.to_bytecode(), dict(program.weights))
