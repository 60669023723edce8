"""Builds each engine in several forms, and keeps the fastest that is close enough to XLA."""

from __future__ import annotations

import contextlib
import dataclasses
import functools
import threading
from collections.abc import Mapping, Sequence
from concurrent.futures import Future
from dataclasses import dataclass

from stablehlo_trt import limits
from stablehlo_trt.build.baseline import Oracle
from stablehlo_trt.build.checking import Outcome, check_engine
from stablehlo_trt.build.crew import Crew
from stablehlo_trt.build.drafts import Draft
from stablehlo_trt.build.engines import EngineBuilder
from stablehlo_trt.build.stages import Stages
from stablehlo_trt.build.timing import least_milliseconds
from stablehlo_trt.bundle.engine import BuiltEngine
from stablehlo_trt.bundle.placement import Attempt
from stablehlo_trt.comparison import Tolerance
from stablehlo_trt.errors import CompileError
from stablehlo_trt.forms import ALTERNATIVES, Forms, forms_of, set_forms, spelled
from stablehlo_trt.passes.effects import spelling
from stablehlo_trt.runtime.cuda import driver
from stablehlo_trt.runtime.cuda.timeline import Timeline
from stablehlo_trt.runtime.cuda.trial_run import Rig
from stablehlo_trt.runtime.loading import load_engine
from stablehlo_trt.shapes.refinement import extract
from stablehlo_trt.translate.progress import BuildProgress

# A form must save this share of the time, so that noise does not buy an error.
_LEAST_GAIN = 0.01
# Without a tolerance of the user's, a form may have this many times the error that the engine had.
_AS_GOOD = 1.25
# Attempts run side by side while the machine has this many times their weights.
_MEMORY_PER_WEIGHT = 64


def tuned(draft: Draft, oracles: Mapping[str, Future[Oracle]], device: str) -> Draft:
    """Tries each alternative alone, and then all that have gained together."""
    shared_bytes = limits.memory().most // _MEMORY_PER_WEIGHT
    crew = Crew(device, draft.bundle.options.build_timeout, shared_bytes=shared_bytes)
    display = BuildProgress("Tuning the engines")
    names = [name for name in draft.bundle.engines if name in oracles and not oracles[name].exception()]
    with display, contextlib.ExitStack() as stack:
        searches = [_Search(draft.stages, name, oracles[name], device, crew) for name in names]
        crew.map(lambda each: each.start(draft.bundle.engines[each.name]), searches)
        searches = [stack.enter_context(contextlib.closing(each)) for each in searches if each.best]

        def attempt(choices: Sequence[Mapping[str, Forms]]) -> None:
            variants = [_with_forms(draft.stages, each) for each in choices]
            jobs = [(each, stages) for stages in variants for each in searches if each.is_new(stages)]
            crew.map(lambda job: job[0].attempt(job[1], EngineBuilder(job[1], crew, display)), jobs)

        if searches:
            attempt([dict.fromkeys(names, forms) for forms in ALTERNATIVES])
            attempt([{each.name: each.all_gains() for each in searches}])
        winners = {each.name: (each.best, each.attempts()) for each in searches if each.best}

    draft = draft.with_stages(_with_forms(draft.stages, {k: best.forms for k, (best, _) in winners.items()}))
    for name, (best, attempts) in winners.items():
        draft = draft.with_outcomes({name: best.built}).noting(
            name, verdict=best.outcome.verdict, evidence=best.outcome.evidence, tuning=attempts
        )
    return draft


def _with_forms(stages: Stages, forms: Mapping[str, Forms]) -> Stages:
    partitioned = stages.partitioned.copy()
    for name, each in forms.items():
        set_forms(partitioned.function(name), each)
    return Stages(stages.prepared, partitioned, stages.options, stages.profiles)


@dataclass(frozen=True)
class _Candidate:
    forms: Forms
    built: BuiltEngine
    outcome: Outcome


class _Search:
    """The forms of one engine. Each is timed beside the first, so only two are on the GPU at a time."""

    def __init__(self, stages: Stages, name: str, oracle: Future[Oracle], device: str, crew: Crew) -> None:
        self.name, self._stages, self._oracle, self._device, self._crew = name, stages, oracle, device, crew
        self.best: _Candidate | None = None
        self._seen: set[tuple[str, str | None]] = set()
        self.is_new(stages)
        options = stages.options
        program = extract(stages.partitioned, name)
        self._limit = Tolerance.of(options.tune_tolerance, program, options.precision, device).floats
        self._tried: list[tuple[Forms, float | None, float | None]] = []
        """With each one's time as a share of the first's, and its error."""
        self._least_share, self._first_ms = 1 - _LEAST_GAIN, 0.0
        self._lock, self._resources = threading.Lock(), contextlib.ExitStack()
        self._first: Rig | None = None

    def start(self, built: BuiltEngine) -> None:
        """Leaves `best` None if the check cannot vouch for the engine, and so not for another form of it."""
        first = self._checked(self._stages, built)
        if first.outcome.error is not None:
            self.best = first
            self._first_built = first.built
            self._tried.append((first.forms, 1.0, first.outcome.error))
            if self._stages.options.tune_tolerance is None:
                self._limit = max(self._limit, _AS_GOOD * first.outcome.error)

    def is_new(self, stages: Stages) -> bool:
        """Whether these forms give a network that has not been asked about before."""
        function = stages.lowered.function(self.name)
        level = forms_of(function).get("level") if stages.options.optimization_level is None else None
        # The last line has the function's attributes.
        key = (spelling(function).rpartition("\n")[0], level)
        is_new = key not in self._seen
        self._seen.add(key)
        return is_new

    def attempt(self, stages: Stages, builder: EngineBuilder) -> None:
        forms, share, error = forms_of(stages.partitioned.function(self.name)), None, None
        with contextlib.suppress(CompileError):
            candidate = self._checked(stages, builder.build(self.name))
            error = candidate.outcome.error
            if error is not None and error <= self._limit:
                share = self._race(candidate)
        self._tried.append((forms, share, error))

    def _checked(self, stages: Stages, built: BuiltEngine) -> _Candidate:
        outcome = check_engine(stages, built, self._device, self._oracle, self._crew)
        built = dataclasses.replace(built, kernels=outcome.kernels or built.kernels)
        return _Candidate(forms_of(stages.partitioned.function(self.name)), built, outcome)

    def _race(self, candidate: _Candidate) -> float:
        with self._lock:
            self._first = self._first or self._rig(self._first_built)
            calls = {"first": self._first.launch, "other": self._rig(candidate.built).launch}
            times = least_milliseconds(calls, self._device, self._timeline.stream)
            self._first_ms = min(self._first_ms or times["first"], times["first"])
            share = times["other"] / times["first"]
            if share < self._least_share:
                self.best, self._least_share = candidate, share
        return share

    @functools.cached_property
    def _timeline(self) -> Timeline:
        return self._resources.enter_context(contextlib.closing(Timeline(driver.gpu_of(self._device))))

    def _rig(self, built: BuiltEngine) -> Rig:
        oracle = self._oracle.result()
        engine = load_engine(built, self._stages.options, self._device)
        profile = self._stages.profile_for(self.name, *oracle.call)
        return Rig(engine, profile, oracle.example.arrays, self._timeline)

    def all_gains(self) -> Forms:
        """Of two forms of one kind of layer, the faster."""
        gains = [(share, forms) for forms, share, _ in self._tried if share and share < 1 - _LEAST_GAIN]
        gains.sort(key=lambda each: each[0], reverse=True)
        return {kind: form for _, forms in gains for kind, form in forms.items()}

    def attempts(self) -> tuple[Attempt, ...]:
        chosen = self.best and self.best.forms
        order = sorted(self._tried, key=lambda each: (each[0] != chosen, not each[1], each[1] or 0))
        return tuple(
            Attempt(spelled(forms), (share and share * self._first_ms) or None, error)
            for forms, share, error in order
        )

    def close(self) -> None:
        self._resources.close()
