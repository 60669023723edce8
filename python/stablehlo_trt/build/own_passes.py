"""The user's own passes, which must run again for new shapes or new weights."""

from __future__ import annotations

from stablehlo_trt import pipeline
from stablehlo_trt.build.stages import Stages
from stablehlo_trt.errors import CompileError, InputError
from stablehlo_trt.options import Options, Pipeline
from stablehlo_trt.passes.effects import as_saved, changed_weights, kinds_of_ops


def with_own_passes(stages: Stages) -> Options:
    """A file holds only the names of its passes, so those that have these names here must prove the same."""
    if all(isinstance(each, Pipeline) for each in stages.options.passes):
        return stages.options
    need = f"the artifact was compiled with passes={list(stages.options.passes)}, which must run again"
    try:
        options = pipeline.with_bound_passes(stages.options)
    except CompileError as error:
        raise InputError(f"{need}: {error}") from None
    if runs_python(options):
        stored = stages.partitioned
        again = as_saved(
            pipeline.partition(stages.prepared, options, stages.profiles, pipeline.rule_of(stored))[0]
        )
        if kinds_of_ops(again) != kinds_of_ops(as_saved(stored)) or changed_weights(stored, again):
            raise InputError(f"{need}, but those that are registered under these names give another program")
    return options


def runs_python(options: Options) -> bool:
    """No other pass sees the data of weights."""
    return any(isinstance(each, Pipeline) and each.passes for each in options.passes)
