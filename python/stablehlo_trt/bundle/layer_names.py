"""Reads the names that the translator gives to the layers of a plan."""

from __future__ import annotations

import re

_NAME = re.compile(r"\b([a-z_]+)#\d+ \{([^{}]*)\}")


def sources_of(text: str) -> list[tuple[str, str]]:
    """The op and the source location of each layer that is named in `text`, without repeats.

    TensorRT lists the layers that it fused into a kernel in that kernel's name or "Metadata".
    """
    return list(dict.fromkeys(_NAME.findall(text)))
