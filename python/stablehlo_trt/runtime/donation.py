"""Gives the memory of donated arguments to results."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from stablehlo_trt.bundle.model import Bundle
from stablehlo_trt.errors import InputError
from stablehlo_trt.runtime.routes import Route


class Donations:
    def __init__(self, bundle: Bundle) -> None:
        self._bundle = bundle
        self._heirs: dict[tuple[int, ...], list[int]] = {}

    def checked(self, donate: Any) -> tuple[int, ...]:
        if not isinstance(donate, list | tuple | range) or not all(type(index) is int for index in donate):
            raise InputError(f"donate: expected a tuple of positions of arguments, got {donate!r}")
        positions = tuple(donate)
        if positions not in self._heirs:
            self._heirs[positions] = self._choose_heirs(positions)
        return positions

    def run(
        self,
        route: Route,
        arrays: Sequence[Any],
        out: Sequence[Any] | None,
        stream: int | None,
        positions: tuple[int, ...],
    ) -> tuple[Any, ...]:
        targets = list(out or [None] * len(self._bundle.signature.outputs))
        immutable = []
        for index, heir in zip(positions, self._heirs[positions], strict=True):
            if not hasattr(arrays[index], "delete"):
                targets[heir] = arrays[index] if targets[heir] is None else targets[heir]
            else:
                immutable.append(arrays[index])
        results = route(arrays, targets if len(immutable) < len(positions) else out, stream)
        # Only XLA can write to JAX's arrays. Deleting them frees their memory for the next call's results.
        for array in immutable:
            array.delete()
        return results

    def _choose_heirs(self, positions: tuple[int, ...]) -> list[int]:
        """For each argument the result that updates it, or else the first free one of its type."""
        signature = self._bundle.signature
        updates = self._bundle.outline.updates
        heirs = {argument: result for result, argument in updates if argument in positions}
        for index in positions:
            if not 0 <= index < len(signature.inputs) or positions.count(index) > 1:
                count = len(signature.inputs)
                raise InputError(f"donate: expected distinct positions below {count}, got {positions}")
            spec = signature.inputs[index]
            alike = [i for i, each in enumerate(signature.outputs) if str(each) == str(spec)]
            free = [result for result in alike if result not in heirs.values()]
            if index not in heirs and not free:
                raise InputError(
                    f"donate: no result is left of the type of {signature.argument(index)}, {spec}"
                )
            if index not in heirs:
                heirs[index] = free[0]
        return [heirs[index] for index in positions]
