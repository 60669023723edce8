"""Leaves in a large `.strt` file what calls do not need: its weights on a GPU, and its plans on the CPU."""

from __future__ import annotations

import contextlib
import dataclasses
import functools
import hashlib
import io
import math
import operator
import os
import weakref
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any, BinaryIO

import numpy as np

from stablehlo_trt import limits
from stablehlo_trt.bundle.container import Reader, bytes_in, check_digest
from stablehlo_trt.bundle.embedded import Place
from stablehlo_trt.bundle.engine import BuiltEngine, Engine
from stablehlo_trt.bundle.signature import Array
from stablehlo_trt.errors import ArtifactError

LEAST_LEFT_BYTES = 64 << 20
"""Less is not worth an open file."""


class Sections(Sequence[bytes]):
    """Checks them all at once, and holds each from its first use.

    The file stays open, so it may be replaced or deleted. If it is overwritten, the checksums say so.
    `copied` counts the bytes that will be copied out of sections.
    """

    def __init__(self, file: BinaryIO, reader: Reader, unneeded: Iterable[int] = (), copied: int = 0) -> None:
        numbers = range(reader.section_count)
        left = {numbers[each] for each in unneeded}
        left_bytes = sum(map(reader.section_size, left))
        if left_bytes < LEAST_LEFT_BYTES or not isinstance(file, io.BufferedReader):
            left, left_bytes = set(), 0
        else:
            self._name, self._descriptor = file.name, os.dup(file.fileno())
            weakref.finalize(self, os.close, self._descriptor)
        needed = max(reader.size - left_bytes, copied)
        limits.memory().check(needed, f"its size, {reader.size:,} bytes,", ArtifactError)
        reader.verify(sorted(left))
        self._held = [None if number in left else reader.section(number) for number in numbers]
        # It would keep a file that is in memory alive.
        self._reader = reader if left else None
        self.sizes = list(map(reader.section_size, numbers))

    def engine(self, record: Mapping[str, Any]) -> BuiltEngine:
        """From its record in the manifest."""
        if self._held[record["plan"]] is None:
            plan: Any = functools.partial(self.__getitem__, record["plan"])
            engine: Engine = _StoredEngine.from_json(record, plan)
            return BuiltEngine(engine, _Selection(self, record["weights"]), self[record["kernels"]])
        engine = Engine.from_json(record, self[record["plan"]])
        return BuiltEngine(engine, [self[number] for number in record["weights"]], self[record["kernels"]])

    def __len__(self) -> int:
        return len(self._held)

    def __getitem__(self, number: Any) -> Any:
        if self._held[number] is None:
            with self._reopened() as (reader, file):
                self._held[number] = reader.section(number, file)
        return self._held[number]

    def weight(self, stored: _Weight) -> Array:
        """One that lies within a plan is copied out, and the plan stays in the file if it is there."""
        number, place, elements = stored.section, stored.place, math.prod(stored.shape)
        if place is None:
            return np.frombuffer(self[number], stored.dtype).reshape(stored.shape)
        if self._held[number] is not None:
            return stored.copied(self[number], place)
        with self._reopened() as (reader, file):
            end = place.end(elements, stored.dtype.itemsize)
            data = reader.part(number, place.offset, end, file).ljust(end - place.offset)
            return stored.copied(data, dataclasses.replace(place, offset=0))

    @contextlib.contextmanager
    def _reopened(self) -> Iterator[tuple[Reader, BinaryIO]]:
        """Threads and forked processes would share the descriptor's position."""
        assert self._reader is not None
        try:
            with open(f"/proc/self/fd/{self._descriptor}", "rb") as file:
                yield self._reader, file
        except (OSError, ArtifactError) as error:
            raise ArtifactError(
                f"cannot read the rest of {self._name}, which must not be overwritten while it is "
                f"loaded: {error}"
            ) from None


class _Selection(Sequence[bytes]):
    """Some of the sections."""

    def __init__(self, sections: Sequence[bytes], numbers: Iterable[int]) -> None:
        self._sections, self._numbers = sections, [range(len(sections))[each] for each in numbers]

    def __len__(self) -> int:
        return len(self._numbers)

    def __getitem__(self, index: Any) -> Any:
        return self._sections[self._numbers[index]]

    def __reduce__(self) -> tuple[Any, ...]:
        return list, (list(self),)


@dataclasses.dataclass(frozen=True)
class _Weight:
    """It fills its section, or has a place in it and a checksum of its own."""

    section: int
    dtype: np.dtype[Any]
    shape: tuple[int, ...]
    place: Place | None = None
    digest: str = ""

    @staticmethod
    def from_json(record: Mapping[str, Any], sizes: Sequence[int]) -> _Weight:
        whole = _Weight(record["data"], np.dtype(record["dtype"]), tuple(record["shape"]))
        element = np.frombuffer(bytes(whole.dtype.itemsize), whole.dtype).reshape(())
        array, room = np.broadcast_to(element, whole.shape), sizes[whole.section]
        if "within" not in record:
            if array.nbytes != room:
                raise ValueError(f"the weight '{record['name']}' does not have the size of its section")
            return whole
        within = record["within"]
        offset, rows, row_stride, column_stride = numbers = [
            operator.index(each) for each in (within["offset"], within["rows"], *within["strides"])
        ]
        place = Place(offset, rows, (row_stride, column_stride))
        fits = max(*numbers, array.nbytes, place.end(array.size, array.itemsize)) <= room
        if min(numbers) < 0 or not array.size or array.size % rows or not fits:
            raise ValueError(f"the weight '{record['name']}' does not lie within its section")
        return dataclasses.replace(whole, place=place, digest=str(within["sha256"]))

    def copied(self, data: bytes, place: Place) -> Array:
        array = place.view(data, math.prod(self.shape), self.dtype).copy().reshape(self.shape)
        check_digest(self.section, hashlib.sha256(bytes_in(array)).hexdigest(), self.digest)
        array.flags.writeable = False
        return array


class StoredWeights(Mapping[str, Array]):
    """A program's weights, from their records in the manifest. `arrays` is shared among a file's programs."""

    def __init__(self, sections: Sections, records: Iterable[Any], arrays: dict[Any, Array]) -> None:
        self._sections, self._arrays = sections, arrays
        self._places = {each["name"]: _Weight.from_json(each, sections.sizes) for each in records}

    def __getitem__(self, name: str) -> Array:
        stored = self._places[name]
        if stored not in self._arrays:
            with limits.within_memory(f"the weight '{name}'", ArtifactError):
                self._arrays[stored] = self._sections.weight(stored)
        return self._arrays[stored]

    def __contains__(self, name: object) -> bool:
        return name in self._places

    def __iter__(self) -> Iterator[str]:
        return iter(self._places)

    def __len__(self) -> int:
        return len(self._places)


class _StoredEngine(Engine):
    """Takes a function in place of its plan, which it calls only when the plan is asked for."""

    @property
    def plan(self) -> bytes:
        plan: bytes | Callable[[], bytes] = vars(self)["plan"]
        return plan() if callable(plan) else plan

    @plan.setter
    def plan(self, plan: bytes | Callable[[], bytes]) -> None:
        vars(self)["plan"] = plan

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Engine) and (self.to_json(), self.plan) == (other.to_json(), other.plan)

    __hash__ = Engine.__hash__

    def __reduce__(self) -> tuple[Any, ...]:
        return Engine.from_json, (self.to_json(), self.plan)
