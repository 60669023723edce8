"""The outer layer of a `.strt` file: a header, a JSON manifest, and sections of bytes, all with checksums."""

from __future__ import annotations

import contextlib
import hashlib
import io
import json
import os
import struct
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any, BinaryIO

import numpy as np

from stablehlo_trt.bundle.signature import Array
from stablehlo_trt.errors import ArtifactError

MAGIC = b"\x89STRT\r\n\x1a"
FORMAT_VERSION = 1
LARGEST_MANIFEST = 64 << 20
LARGEST_FILE = 1 << 40

_HEADER = struct.Struct("<8sIIQ32s")


def bytes_in(array: Array) -> memoryview:
    """An array's elements in row-major order, without a copy if they lie so."""
    return np.ascontiguousarray(array).reshape(-1).view(np.uint8).data


def checksums(buffers: list[bytes | memoryview]) -> list[str]:
    with ThreadPoolExecutor() as pool:
        return list(pool.map(lambda data: hashlib.sha256(data).hexdigest(), buffers))


class Writer:
    def __init__(self) -> None:
        self._sections: list[bytes | memoryview] = []

    def add(self, data: bytes | memoryview) -> int:
        """Gives the number by which the manifest refers to a section."""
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

    def section(self, number: int) -> bytes:
        offset, size, digest = self._places[number]
        self._file.seek(offset)
        data = self._file.read(size)
        if hashlib.sha256(data).hexdigest() != digest:
            raise ArtifactError(f"it has been altered: section {number} does not match its checksum")
        return data

    def verify(self) -> None:
        for number in range(len(self._places)):
            self.section(number)

    def sections(self) -> list[bytes]:
        return [self.section(number) for number in range(len(self._places))]


@contextlib.contextmanager
def opened(path: str | os.PathLike[str]) -> Iterator[BinaryIO]:
    """Opens an artifact, and names it in every error of reading it."""
    try:
        with open(os.fspath(path), "rb") as file:
            yield file
    except OSError as error:
        raise ArtifactError(f"cannot read {path}: {error.strerror}") from None
    except ArtifactError as error:
        raise ArtifactError(f"cannot read {path}: {error}") from None


@contextlib.contextmanager
def well_formed() -> Iterator[None]:
    """For code that takes a manifest's word on its own structure."""
    try:
        yield
    except (LookupError, TypeError, ValueError, AttributeError, RecursionError) as error:
        raise ArtifactError(f"its manifest is malformed ({type(error).__name__}: {error})") from None


def _check_limits(manifest_size: int, total: int) -> None:
    for part, size, limit in (("manifest", manifest_size, LARGEST_MANIFEST), ("file", total, LARGEST_FILE)):
        if size > limit:
            raise ArtifactError(f"it declares a {part} of {size} bytes, past the limit of {limit}")
