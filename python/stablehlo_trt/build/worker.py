"""A process that does jobs for this one, so that a crash or a hang of TensorRT ends only the job.

It is a plain subprocess. One of `multiprocessing` would import the user's script again, and could not be
started from a daemonic process.
"""

from __future__ import annotations

import contextlib
import logging
import os
import pickle
import signal
import socket
import subprocess
import sys
import tempfile
import threading
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from stablehlo_trt.errors import CompileError
from stablehlo_trt.target import VARIABLE, claim_edition

T = TypeVar("T")
_LAST_WORDS = 300


class WorkerLost(CompileError):
    """A worker has ended before its job."""


class Overdue(WorkerLost):
    """A worker was ended, since its job took too long."""


class Worker:
    """Starts at once, without waiting until it is ready. One thread may use it, and any may `kill` it."""

    def __init__(self, ordinal: int) -> None:
        self.ordinal = ordinal
        self._is_ready = self._is_overdue = False
        self._connection, theirs = socket.socketpair()
        self._output = tempfile.TemporaryFile()  # noqa: SIM115 (`close` closes it)
        path = os.pathsep.join(map(os.path.abspath, sys.path))
        # The worker inherits the mask. A terminal sends Ctrl-C to it too, but only this process is to react.
        mask = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
        try:
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-m", f"{__package__}.serving", str(theirs.fileno()), str(ordinal)],
                stdin=subprocess.PIPE,
                stdout=self._output,
                stderr=self._output,
                pass_fds=[theirs.fileno()],
                env=os.environ | {"PYTHONPATH": path, VARIABLE: claim_edition()},
            )
        except OSError as error:
            raise CompileError(f"cannot start a worker with {sys.executable}: {error.strerror}") from None
        finally:
            theirs.close()
            signal.pthread_sigmask(signal.SIG_SETMASK, mask)
        self._replies = self._connection.makefile("rb")

    @property
    def is_alive(self) -> bool:
        return self._process.poll() is None

    def run(self, function: Callable[..., T], arguments: Sequence[Any], timeout: float | None) -> T:
        """The function's result or exception, or else `WorkerLost`. The time to start does not count."""
        deadline = threading.Timer(timeout or 0, self._give_up)
        deadline.daemon = True
        level = logging.getLogger("stablehlo_trt.tensorrt").getEffectiveLevel()
        try:
            if not self._is_ready:
                self._reply()
                self._is_ready = True
            if timeout is not None:
                deadline.start()
            with self._connection.makefile("wb") as requests:
                pickle.dump((function, arguments, level), requests, pickle.HIGHEST_PROTOCOL)
            kind, value = self._reply()
        except (EOFError, ConnectionError, pickle.UnpicklingError):
            raise self._loss(timeout) from None
        except BaseException:
            # Part of a message may be left on the socket.
            self.kill()
            raise
        finally:
            deadline.cancel()
            if deadline.is_alive():
                deadline.join()
        if kind == "error":
            raise value
        result: T = value
        return result

    def _reply(self) -> tuple[str, Any]:
        while True:
            kind, value = pickle.load(self._replies)
            if kind != "log":
                return kind, value
            name, level, message = value
            logging.getLogger(name).log(level, "%s", message)

    def _give_up(self) -> None:
        self._is_overdue = True
        self.kill()

    def _loss(self, timeout: float | None) -> WorkerLost:
        # The socket closes a moment before a process that exits has its status.
        with contextlib.suppress(subprocess.TimeoutExpired):
            self._process.wait(1)
        self.kill()
        if self._is_overdue:
            return Overdue(f"it took longer than build_timeout, {timeout:g} s")
        status = self._process.returncode
        end = (
            f"was ended by signal {-status} ({signal.strsignal(-status)})"
            if status < 0
            else f"exited with status {status}"
        )
        self._output.seek(0)
        said = self._output.read().decode(errors="replace").strip().splitlines()[-1:]
        return WorkerLost(": ".join([f"its process {end}", *(line[-_LAST_WORDS:] for line in said)]))

    def kill(self) -> None:
        self._process.kill()
        self._process.wait()

    def close(self) -> None:
        self.kill()
        self.disown()

    def disown(self) -> None:
        """Closes this process's ends. After a fork, that leaves the worker to the parent."""
        assert self._process.stdin is not None
        for file in (self._process.stdin, self._replies, self._connection, self._output):
            file.close()
