"""The program that a worker runs: it answers the jobs on a socket, one at a time."""

from __future__ import annotations

import contextlib
import fcntl
import logging
import os
import pickle
import socket
import sys
import threading
import traceback
from typing import Any

from stablehlo_trt.errors import CompileError, Error


class _Replies(logging.Handler):
    """Sends pairs of a kind and a value. TensorRT logs from threads of its own."""

    def __init__(self, connection: socket.socket) -> None:
        super().__init__()
        self._file, self._sending = connection.makefile("wb"), threading.Lock()

    def send(self, kind: str, value: object) -> None:
        with self._sending:
            pickle.dump((kind, value), self._file, pickle.HIGHEST_PROTOCOL)
            self._file.flush()

    def emit(self, record: logging.LogRecord) -> None:
        self.send("log", (record.name, record.levelno, record.getMessage()))


def main(descriptor: int, ordinal: int) -> None:
    _end_with_parent()
    connection = socket.socket(fileno=descriptor)
    requests, replies = connection.makefile("rb"), _Replies(connection)

    # Now, while the parent is still running passes.
    from stablehlo_trt.translate.builder import create_builder

    # TensorRT builds for the current GPU, which is the first unless another is chosen.
    with _gpu(ordinal) if ordinal else contextlib.nullcontext():
        # The first job meets the same error, and reports it.
        with contextlib.suppress(CompileError):
            create_builder()
        logging.getLogger("stablehlo_trt").addHandler(replies)
        replies.send("result", None)
        while requests.peek(1):
            replies.send(*_outcome(*pickle.load(requests)))


def _end_with_parent() -> None:
    """Only the parent holds the other end of standard input. Its closing raises SIGIO, which is fatal."""
    fcntl.fcntl(sys.stdin, fcntl.F_SETOWN, os.getpid())
    fcntl.fcntl(sys.stdin, fcntl.F_SETFL, os.O_ASYNC)


def _gpu(ordinal: int) -> contextlib.AbstractContextManager[None]:
    from stablehlo_trt.runtime.cuda.driver import Gpu

    return Gpu(ordinal)


def _outcome(function: Any, arguments: tuple[Any, ...], log_level: int) -> tuple[str, object]:
    logging.getLogger("stablehlo_trt").setLevel(log_level)
    try:
        return "result", function(*arguments)
    except Exception as error:
        if not isinstance(error, Error):
            error.add_note(f"In a worker:\n{traceback.format_exc()}")
        return "error", error


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
