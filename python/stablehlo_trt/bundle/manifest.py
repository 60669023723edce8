"""A bundle as the manifest and the sections of a `.strt` file. docs/artifacts.md defines the format."""

from __future__ import annotations

import dataclasses
import json
import math
import operator
from collections import ChainMap
from collections.abc import Callable, Mapping, Sequence
from importlib.metadata import version
from typing import Any, BinaryIO

import ml_dtypes  # noqa: F401 (teaches NumPy the names of its types)
import numpy as np

from stablehlo_trt.bundle.container import Reader, Writer, bytes_in, checksums, well_formed
from stablehlo_trt.bundle.embedded import find_weights
from stablehlo_trt.bundle.engine import BuiltEngine
from stablehlo_trt.bundle.model import Bundle, Outline, StoredProgram
from stablehlo_trt.bundle.placement import Placement
from stablehlo_trt.bundle.profiles import Profile, ShapeRange, ValueRange
from stablehlo_trt.bundle.rules import ShapeRules
from stablehlo_trt.bundle.schedule import Schedule, Step
from stablehlo_trt.bundle.sections import Sections, StoredWeights
from stablehlo_trt.bundle.signature import Array, Signature, TensorSpec
from stablehlo_trt.bundle.state import StateLayout
from stablehlo_trt.bundle.validation import check_bundle
from stablehlo_trt.errors import ArtifactError, CompileError
from stablehlo_trt.options import Options

_RANGES = {"shape": ShapeRange, "value": ValueRange}
# Among the options, so that a release which does not know them refuses the file.
_STATEFUL, _WEIGHTS_IN_PLANS = _FEATURES = "stateful", "weights_in_plans"

DeriveOutline = Callable[[StoredProgram, StoredProgram, Options, Sequence[Profile]], Outline]


def write_bundle(file: BinaryIO, bundle: Bundle) -> None:
    """The bundle's programs must be portable."""
    writer = Writer()
    # By identity, since the two programs share most of their arrays.
    places = _places_in_plans(writer, bundle)
    features = {_WEIGHTS_IN_PLANS: bool(places), _STATEFUL: bool(bundle.state)}

    def weight(name: str, array: Array) -> dict[str, Any]:
        if id(array) not in places:
            places[id(array)] = {"data": writer.add(bytes_in(array))}
        return {"name": name, "dtype": array.dtype.name, "shape": array.shape, **places[id(array)]}

    def program(stored: StoredProgram) -> dict[str, Any]:
        assert stored.portable
        weights = [weight(name, array) for name, array in stored.weights.items()]
        return {"stablehlo": writer.add(stored.code), "weights": weights}

    manifest: dict[str, Any] = {
        "producer": f"stablehlo-trt {version('stablehlo-trt')}",
        "tensorrt": bundle.tensorrt,
        "gpu": bundle.gpu,
        "inputs": [_spec_to_json(spec) for spec in bundle.signature.inputs],
        "outputs": [_spec_to_json(spec) for spec in bundle.signature.outputs],
        "profiles": profiles_to_json(bundle.signature.profiles),
        "outline": dataclasses.asdict(bundle.outline),
        # Leaving the defaults out lets older releases read the file unless it uses what they lack.
        "options": bundle.options.to_json() | {name: True for name, used in features.items() if used},
        "measured_ranges": sorted(bundle.measured_ranges),
        "has_weights": bundle.has_weights,
        "program": program(bundle.prepared),
        "segments": program(bundle.partitioned),
        "torch_module": bundle.torch_module,
        **add_results(writer, bundle),
    }
    if bundle.state:
        manifest["state"] = _state_to_json(writer, bundle.state)
    writer.write(file, manifest)


def _places_in_plans(writer: Writer, bundle: Bundle) -> dict[int, dict[str, Any]]:
    """By the identity of each weight that a plan holds, the keys of its record that say where."""
    programs = bundle.prepared, bundle.partitioned
    sought = {id(array): array for stored in programs for array in stored.weights.values()}
    records = {}
    for built in bundle.engines.values():
        places = find_weights(sought, built.engine.plan)
        digests = checksums([bytes_in(sought.pop(each)) for each in places])
        for (key, place), digest in zip(places.items(), digests, strict=True):
            within = {**dataclasses.asdict(place), "sha256": digest}
            records[key] = {"data": writer.add(built.engine.plan), "within": within}
    return records


def read_bundle(file: BinaryIO, derive_outline: DeriveOutline, *, for_gpu: bool = True) -> Bundle:
    """`derive_outline` serves a file that has no outline. `for_gpu` says which parts calls will need."""
    reader = Reader(file)
    manifest = reader.manifest
    arrays: dict[Any, Array] = {}

    def program(record: dict[str, Any]) -> StoredProgram:
        weights: Any = StoredWeights(sections, record["weights"], arrays)
        if not for_gpu:
            # Calls need them, so none may stay in a plan that is left in the file.
            weights = dict(weights)
        # Copies of a ChainMap read no weight.
        return StoredProgram(sections[record["stablehlo"]], ChainMap({}, weights), portable=True)

    with well_formed():
        sections = Sections(file, reader, _unneeded(manifest, for_gpu), 0 if for_gpu else _copied(manifest))
        options, signature = _options_in(manifest), signature_in(manifest)
        prepared, partitioned = program(manifest["program"]), program(manifest["segments"])
        if "outline" in manifest:
            outline = _outline_from_json(manifest["outline"], signature)
        else:
            outline = derive_outline(prepared, partitioned, options, signature.profiles)
        bundle = Bundle(
            signature=signature,
            outline=outline,
            engines=engines_in(manifest, sections),
            placement=placement_in(manifest),
            options=options,
            prepared=prepared,
            partitioned=partitioned,
            tensorrt=manifest["tensorrt"],
            gpu=manifest["gpu"],
            has_weights=bool(manifest["has_weights"]),
            measured_ranges=frozenset(manifest.get("measured_ranges", options.ranges or ())),
            torch_module=manifest.get("torch_module"),
            state=_state_from_json(manifest["state"], sections) if "state" in manifest else None,
        )
    check_bundle(bundle)
    return bundle


def _unneeded(manifest: Mapping[str, Any], for_gpu: bool) -> set[int]:
    of_engines = {number for each in manifest["engines"] for number in (each["plan"], *each["weights"])}
    of_programs = {each["data"] for each in _weight_records(manifest) if "within" not in each}
    return of_programs - of_engines if for_gpu and of_engines else of_engines - of_programs


def _copied(manifest: Mapping[str, Any]) -> int:
    """The bytes of the weights that lie within plans."""
    inner = {each["within"]["sha256"]: each for each in _weight_records(manifest) if "within" in each}
    return sum(map(weight_bytes, inner.values()))


def _weight_records(manifest: Mapping[str, Any]) -> list[Any]:
    return [each for part in ("program", "segments") for each in manifest[part]["weights"]]


def weight_bytes(record: Mapping[str, Any]) -> int:
    dtype: np.dtype[Any] = np.dtype(record["dtype"])
    return math.prod(map(operator.index, record["shape"])) * dtype.itemsize


def _state_to_json(writer: Writer, state: StateLayout) -> dict[str, Any]:
    def entry(name: str, array: Array) -> dict[str, Any]:
        data = bytes_in(array)
        # An empty cache takes no room.
        section = writer.add(data) if np.frombuffer(data, np.uint8).any() else None
        return {"name": name, "dtype": array.dtype.name, "shape": array.shape, "data": section}

    return {
        "initial": [entry(*each) for each in state.initial.items()],
        "current": [entry(*each) for each in state.current.items()],
        "written": state.written,
        "overruns": state.overruns,
        "guarded": state.guarded,
    }


def _state_from_json(record: Mapping[str, Any], sections: Sections) -> StateLayout:
    def value(entry: Mapping[str, Any]) -> Array:
        if entry["data"] is None:
            return np.broadcast_to(np.zeros((), entry["dtype"]), entry["shape"])
        return np.frombuffer(sections[entry["data"]], np.dtype(entry["dtype"])).reshape(entry["shape"])

    return StateLayout(
        initial={str(each["name"]): value(each) for each in record["initial"]},
        current={str(each["name"]): value(each) for each in record["current"]},
        written=tuple(record["written"]),
        overruns=tuple(map(str, record["overruns"])),
        guarded=tuple(record.get("guarded", ())),
    )


def profiles_to_json(profiles: Sequence[Profile]) -> list[list[Any]]:
    kinds = {cls: kind for kind, cls in _RANGES.items()}
    return [
        [each and {"kind": kinds[type(each)], **dataclasses.asdict(each)} for each in one] for one in profiles
    ]


def profiles_from_json(profiles: Any) -> list[Profile]:
    return [
        [each and _RANGES[each["kind"]](each["min"], each["opt"], each["max"]) for each in one]
        for one in profiles
    ]


def add_results(writer: Writer, bundle: Bundle) -> dict[str, Any]:
    """What building has produced, which is all that an entry of the cache needs to hold."""
    engines = [
        {
            **built.engine.to_json(),
            "plan": writer.add(built.engine.plan),
            "kernels": writer.add(built.kernels),
            "weights": list(map(writer.add, built.weights)),
        }
        for built in bundle.engines.values()
    ]
    return {"report": json.loads(bundle.placement.to_json()), "engines": engines}


def placement_in(manifest: Mapping[str, Any]) -> Placement:
    return Placement.from_json(json.dumps(manifest["report"]))


def engines_in(manifest: dict[str, Any], sections: Sections) -> dict[str, BuiltEngine]:
    return {record["name"]: sections.engine(record) for record in manifest["engines"]}


def _options_in(manifest: Mapping[str, Any]) -> Options:
    try:
        return Options.from_keywords({k: v for k, v in manifest["options"].items() if k not in _FEATURES})
    except CompileError as error:
        raise ArtifactError(
            f"it needs a newer stablehlo-trt, such as {manifest['producer']}: {error}"
        ) from None


def _spec_to_json(spec: TensorSpec) -> dict[str, Any]:
    return {"name": spec.name, "dtype": spec.dtype.name, "shape": spec.shape}


def signature_in(manifest: Mapping[str, Any]) -> Signature:
    inputs, outputs = (
        tuple(
            TensorSpec(each["name"], np.dtype(each["dtype"]), tuple(each["shape"])) for each in manifest[side]
        )
        for side in ("inputs", "outputs")
    )
    return Signature(inputs, outputs, tuple(profiles_from_json(manifest["profiles"])))


def _outline_from_json(record: Mapping[str, Any], signature: Signature) -> Outline:
    steps = (_record(Step, each) for each in record["schedule"]["steps"])
    schedule = Schedule(tuple(steps), tuple(record["schedule"]["results"]))
    # A dry run, so that a step which reads a tensor that is not there fails now and not in a call.
    schedule.run(range(len(signature.inputs)), lambda step, _: step.results)
    rules = record["rules"] and _record(ShapeRules, record["rules"])
    outline: Outline = _record(Outline, {**record, "schedule": schedule, "rules": rules})
    return outline


def _record(cls: Any, fields: Mapping[str, Any]) -> Any:
    """Ignores the keys that the dataclass lacks."""
    return cls(**{each.name: _with_tuples(fields[each.name]) for each in dataclasses.fields(cls)})


def _with_tuples(value: Any) -> Any:
    return tuple(map(_with_tuples, value)) if isinstance(value, list) else value
