"""The outer layer of a `.strt` file: a header, a JSON manifest, and sections of bytes, all with checksums."""

from __future__ import annotations

import contextlib
import hashlib
import io
import json
import os
import struct
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any, BinaryIO

import numpy as np

from stablehlo_trt import limits
from stablehlo_trt.bundle.signature import Array
from stablehlo_trt.errors import ArtifactError

MAGIC = b"\x89STRT\r\n\x1a"
FORMAT_VERSION = 1
LARGEST_MANIFEST = limits.MANIFEST.most
LARGEST_FILE = limits.ARTIFACT.most

_HEADER = struct.Struct("<8sIIQ32s")
_CHUNK = 1 << 24
_LEAST_SHARED_BYTES = 1 << 16


def bytes_in(array: Array) -> memoryview:
    """An array's elements in row-major order, without a copy if they lie so."""
    return np.ascontiguousarray(array).reshape(-1).view(np.uint8).data


def checksums(buffers: list[bytes | memoryview]) -> list[str]:
    with ThreadPoolExecutor() as pool:
        return list(pool.map(lambda data: hashlib.sha256(data).hexdigest(), buffers))


def _are_equal(a: bytes | memoryview, b: bytes | memoryview) -> bool:
    starts = range(0, len(a), _CHUNK)
    return all(bytes(a[start : start + _CHUNK]) == bytes(b[start : start + _CHUNK]) for start in starts)


class Writer:
    def __init__(self) -> None:
        self._sections: list[bytes | memoryview] = []
        self._alike: dict[tuple[int, bytes], list[int]] = {}

    def add(self, data: bytes | memoryview) -> int:
        """Gives the number by which the manifest refers to a section. Equal large ones are held once."""
        if len(data) >= _LEAST_SHARED_BYTES:
            alike = self._alike.setdefault((len(data), bytes(data[:: len(data) // 61])), [])
            for number in alike:
                if self._sections[number] is data or _are_equal(self._sections[number], data):
                    return number
            alike.append(len(self._sections))
        self._sections.append(data)
        return len(self._sections) - 1

    @property
    def size(self) -> int:
        return sum(map(len, self._sections))

    def write(self, file: BinaryIO, manifest: dict[str, Any]) -> None:
        sizes = [len(data) for data in self._sections]
        table = [
            {"size": size, "sha256": digest}
            for size, digest in zip(sizes, checksums(self._sections), strict=True)
        ]
        text = json.dumps({**manifest, "sections": table}).encode()
        total = _HEADER.size + len(text) + sum(sizes)
        _check_limits(len(text), total)
        file.write(_HEADER.pack(MAGIC, FORMAT_VERSION, len(text), total, hashlib.sha256(text).digest()))
        file.write(text)
        for data in self._sections:
            file.write(data)


class Reader:
    """Checks the header and the manifest at once, and each section as it is read."""

    def __init__(self, file: BinaryIO) -> None:
        self._file = file
        self.size = file.seek(0, io.SEEK_END)
        file.seek(0)
        header = file.read(_HEADER.size)
        if not header or not MAGIC.startswith(header[: len(MAGIC)]):
            raise ArtifactError(
                f"it is not a .strt file: expected it to start with {MAGIC!r}, got {header[:8]!r}"
            )
        if len(header) < _HEADER.size:
            raise ArtifactError(
                f"it is truncated: the header takes {_HEADER.size} bytes, but it has {self.size}"
            )
        _, self.version, manifest_size, total, digest = _HEADER.unpack(header)
        if self.version > FORMAT_VERSION:
            raise ArtifactError(
                f"it is of a newer format, version {self.version}, and this release reads up to version "
                f"{FORMAT_VERSION}; upgrade stablehlo-trt"
            )
        _check_limits(manifest_size, total)
        if self.size < total:
            raise ArtifactError(f"it is truncated: its header declares {total} bytes, but it has {self.size}")
        text = file.read(manifest_size)
        if self.version < 1 or self.size > total or hashlib.sha256(text).digest() != digest:
            raise ArtifactError("it has been altered: its header does not match its size and manifest")

        with well_formed():
            self.manifest: dict[str, Any] = json.loads(text)
            self._places: list[tuple[int, int, str]] = []
            offset = _HEADER.size + manifest_size
            for section in self.manifest["sections"]:
                size = section["size"]
                if type(size) is not int or not 0 <= size <= total - offset:
                    raise ArtifactError(
                        f"it has been altered: a section declares {size} bytes, past the file's end"
                    )
                self._places.append((offset, size, section["sha256"]))
                offset += size
        if offset != total:
            raise ArtifactError("it has been altered: its sections do not add up to its size")

    def section_size(self, number: int) -> int:
        return self._places[number][1]

    @property
    def section_count(self) -> int:
        return len(self._places)

    def section(self, number: int, file: BinaryIO | None = None) -> bytes:
        """`file` is the same one, opened again."""
        offset, size, digest = self._places[number]
        file = file or self._file
        file.seek(offset)
        with limits.within_memory(f"section {number}", ArtifactError):
            data = file.read(size)
        check_digest(number, hashlib.sha256(data).hexdigest(), digest)
        return data

    def part(self, number: int, start: int, end: int, file: BinaryIO) -> bytes:
        """Of a section, in the same file opened again. The caller checks it."""
        file.seek(self._places[number][0] + start)
        return file.read(end - start)

    def verify(self, numbers: Iterable[int] | None = None) -> None:
        """Holds no section, so it serves a file of any size."""
        for number in range(len(self._places)) if numbers is None else numbers:
            offset, size, digest = self._places[number]
            found = hashlib.sha256()
            self._file.seek(offset)
            for start in range(0, size, _CHUNK):
                found.update(self._file.read(min(_CHUNK, size - start)))
            check_digest(number, found.hexdigest(), digest)


@contextlib.contextmanager
def opened(path: str | os.PathLike[str]) -> Iterator[BinaryIO]:
    """Opens an artifact, and names it in every error of reading it."""
    try:
        with open(os.fspath(path), "rb") as file:
            yield file
    except OSError as error:
        raise ArtifactError(f"cannot read {path}: {error.strerror or error}") from None
    except ArtifactError as error:
        raise ArtifactError(f"cannot read {path}: {error}") from None


@contextlib.contextmanager
def well_formed() -> Iterator[None]:
    """For code that takes a manifest's word on its own structure."""
    try:
        yield
    except (LookupError, TypeError, ValueError, AttributeError, ArithmeticError, RecursionError) as error:
        raise ArtifactError(f"its manifest is malformed ({type(error).__name__}: {error})") from None


def check_digest(number: int, found: str, declared: str) -> None:
    if found != declared:
        raise ArtifactError(f"it has been altered: section {number} does not match its checksum")


def _check_limits(manifest_size: int, total: int) -> None:
    limits.MANIFEST.check(manifest_size, f"its manifest, of {manifest_size:,} bytes,", ArtifactError)
    limits.ARTIFACT.check(total, f"its size, {total:,} bytes,", ArtifactError)
