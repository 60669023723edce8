"""Where the commands' text goes."""

import sys
from pathlib import Path

from stablehlo_trt.errors import Error


def write_text(text: str, destination: str) -> None:
    """Writes to a file, or to standard output for "-"."""
    if destination == "-":
        sys.stdout.write(text)
        return
    try:
        Path(destination).write_text(text, encoding="utf-8")
    except OSError as error:
        raise Error(f"cannot write '{destination}': {error.strerror}") from None
