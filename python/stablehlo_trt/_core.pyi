"""The C++ core. Programs enter as generic-form text with locations, and leave as bytecode version 4."""

from collections.abc import Callable

class Diagnostic:
    @property
    def severity(self) -> str:
        """One of "error", "warning", "note" and "remark"."""
    @property
    def location(self) -> str:
        """ "file:line:column", or the location as MLIR prints it if it has no line."""
    @property
    def message(self) -> str: ...

def run(generic: str, pipeline: str) -> tuple[bytes | None, list[Diagnostic]]:
    """Runs passes, verifying before and after each. Gives None if anything failed."""

def parse(text: str, source_name: str) -> tuple[bytes | None, list[Diagnostic]]:
    """Reads text with `trt` and `func` ops in custom syntax, and any others in generic syntax."""

def print(generic: str, locations: bool) -> tuple[str | None, list[Diagnostic]]:
    """Prints `trt` and `func` ops in custom syntax, and any others in generic syntax."""

def passes() -> list[tuple[str, str, list[tuple[str, str]]]]:
    """Each pass: its name, its summary, and its options with a description of each."""

def workarounds() -> list[tuple[str, str, str, str]]:
    """Each workaround: its name, the versions that need it, the fault and the remedy."""

def workarounds_for(is_rtx: bool, version: str) -> list[str]:
    """The names of the workarounds that a version of TensorRT needs."""

def declared_ops() -> list[str]:
    """The StableHLO and CHLO ops that have a lowering."""

def element_bytes(bytecode: bytes) -> list[bytes | None]:
    """The raw data of each dense or resource attribute in a module's `strt.data` array.

    A splat gives one element, dense booleans are packed as bits, and a resource without a blob gives None.
    """

def lend_tensor(
    address: int, shape: tuple[int, ...], type: tuple[int, int], device: tuple[int, int], ticket: int
) -> object:
    """A DLPack capsule of row-major memory; `type` is DLPack's code and bits."""

def returned_tickets() -> list[int]:
    """The tickets of the lent tensors that were released since the last call."""

def view_tensor(capsule: object) -> tuple[int, bool]:
    """The address in a DLPack capsule, and whether its tensor is row-major."""

def guest_handlers(run: Callable[[int, int, tuple[int, ...]], str | None]) -> tuple[object, object, object]:
    """Capsules of XLA's handlers: for the CPU, for a GPU, and for a GPU's command buffers too.

    Each calls `run` with the attribute `guest`, the stream, and the addresses of the operands and then the
    results. What that gives is an error message.
    """
