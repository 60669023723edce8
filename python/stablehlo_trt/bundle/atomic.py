"""Replaces a file in one step."""

from __future__ import annotations

import contextlib
import os
import secrets
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

PARTIAL_SUFFIX = ".partial"


@contextlib.contextmanager
def replacing(path: Path, *, durable: bool = True) -> Iterator[BinaryIO]:
    """A new file that takes `path`'s place once it is whole. Until then, and on failure, `path` is as it was.

    Unless `durable`, a loss of power may leave the new file damaged.
    """
    partial = path.parent / f".{secrets.token_hex(8)}{PARTIAL_SUFFIX}"
    try:
        with partial.open("xb") as file:
            yield file
            file.flush()
            if durable:
                os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
