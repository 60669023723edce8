"""Checks the arguments of a call against a signature."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from stablehlo_trt.bundle.profiles import misfit
from stablehlo_trt.bundle.signature import Shape, Signature, TensorSpec, Values, spell
from stablehlo_trt.errors import InputError
from stablehlo_trt.runtime.arrays import NUMPY, Kind, kind_of, without_key_type

_PYTHON_SCALARS = {bool: "b", int: "iufV", float: "fV", complex: "c"}


@dataclass(frozen=True)
class Call:
    """What is known of a call's arguments, apart from their data."""

    kinds: tuple[Kind, ...]
    shapes: tuple[Shape, ...]
    values: Values
    is_plain: bool = True
    """Whether each JAX array is row-major, in its device's own memory."""
    donated: tuple[int, ...] = ()

    @property
    def result_kind(self) -> Kind:
        """That of the first argument on a GPU, or else of the first that is not NumPy's."""
        return min(self.kinds, key=lambda kind: (kind.ordinal is None, kind is NUMPY), default=NUMPY)


def as_arrays(
    signature: Signature, arguments: Sequence[Any], only: Sequence[int] | None = None
) -> tuple[Any, ...]:
    """Checks the count, and turns Python's numbers and JAX's keys into arrays, at all positions or `only`."""
    if len(arguments) != len(signature.inputs):
        raise InputError(f"expected {len(signature.inputs)} arguments, got {len(arguments)}: {signature}")
    arrays = list(arguments)
    for index in range(len(arrays)) if only is None else only:
        try:
            argument = without_key_type(arrays[index])
            arrays[index] = argument if kind_of(argument) else _from_number(signature.inputs[index], argument)
        except InputError as error:
            raise InputError(f"{signature.argument(index)}: {error}") from None
    return tuple(arrays)


def _from_number(spec: TensorSpec, number: Any) -> Any:
    if spec.shape != () or spec.dtype.kind not in _PYTHON_SCALARS.get(type(number), ""):
        raise InputError(f"expected a NumPy, JAX, torch or CuPy array {spec}, got {type(number).__name__}")
    try:
        return np.array(number, spec.dtype)
    except OverflowError:
        raise InputError(f"{number} does not fit {spec.dtype}") from None


def describe_call(signature: Signature, arrays: Sequence[Any], deciding: Sequence[int]) -> Call:
    """Checks each array's dtype, rank and static dimensions."""
    kinds = tuple(kind_of(array) or NUMPY for array in arrays)
    shapes = tuple(tuple(array.shape) for array in arrays)
    for index, (spec, kind, shape) in enumerate(zip(signature.inputs, kinds, shapes, strict=True)):
        dtype = kind.dtype(arrays[index])
        if problem := _difference(spec, dtype, shape):
            raise InputError(
                f"{signature.argument(index)}: expected {spec}, got {spell(dtype, shape)}: {problem}"
            )
    values = {i: tuple(kinds[i].to_numpy(arrays[i]).reshape(-1).tolist()) for i in deciding}
    return Call(kinds, shapes, values, all(kind.is_plain(x) for kind, x in zip(kinds, arrays, strict=True)))


def _difference(spec: TensorSpec, dtype: np.dtype[Any], shape: Shape) -> str | None:
    if dtype != spec.dtype:
        return "the dtype differs"
    if len(shape) != len(spec.shape):
        return "the rank differs"
    wrong = [dim for dim, size in enumerate(spec.shape) if size >= 0 and size != shape[dim]]
    return f"dimension {wrong[0]} differs" if wrong else None


def choose_profile(signature: Signature, call: Call) -> int:
    """Of the profiles that hold a call, the one whose `opt` is nearest."""
    problems = [misfit(profile, call.shapes, call.values) for profile in signature.profiles]
    fitting = [number for number, problem in enumerate(problems) if problem is None]
    if not fitting:
        reasons = [f"{signature.argument(index)}: {reason}" for index, reason in filter(None, problems)]
        if len(reasons) == 1:
            raise InputError(reasons[0])
        listed = "".join(f"\n  profile {number}: {reason}" for number, reason in enumerate(reasons))
        raise InputError(f"the call is outside every profile:{listed}")

    def distance(number: int) -> int:
        return sum(
            abs(best - actual)
            for index, each in enumerate(signature.profiles[number])
            if each
            for best, actual in zip(each.opt, call.values.get(index, call.shapes[index]), strict=True)
        )

    return min(fitting, key=distance)


def has_empty_batch(signature: Signature, call: Call) -> bool:
    """Whether a dynamic dimension is 0."""
    pairs = zip(signature.inputs, call.shapes, strict=True)
    return any((-1, 0) in zip(spec.shape, shape, strict=True) for spec, shape in pairs)


def check_count(out: object, count: int) -> None:
    if not isinstance(out, (list, tuple)) or len(out) != count:
        raise InputError(f"out: expected a tuple with an array or None for each of the {count} results")


def check_outputs(
    out: Sequence[Any], kind: Kind, dtypes: Sequence[np.dtype[Any]], shapes: Sequence[Shape]
) -> None:
    """Checks the arrays of `out=` against the results that they are to receive."""
    for index, (target, dtype, shape) in enumerate(zip(out, dtypes, shapes, strict=True)):
        if target is None:
            continue
        if not kind.mutable:
            raise InputError(f"out[{index}]: {kind.name} arrays cannot be written to; use donate=")
        if (found := kind_of(target)) is not kind:
            raise InputError(f"out[{index}]: expected a {kind}, got a {found or type(target).__name__}")
        if kind.dtype(target) != dtype or tuple(target.shape) != shape:
            actual = spell(kind.dtype(target), tuple(target.shape))
            raise InputError(f"out[{index}]: expected {spell(dtype, shape)}, got {actual}")
        if kind is NUMPY and not target.flags.writeable:
            raise InputError(f"out[{index}]: the array is read-only")
        if any(target is other for other in out[:index]):
            raise InputError(f"out[{index}]: the same array is to receive two results")


def deliver(results: Sequence[Any], kind: Kind, out: Sequence[Any] | None) -> tuple[Any, ...]:
    """Hands over NumPy results that nothing else refers to."""
    if out is None:
        return tuple(map(kind.from_numpy, results))
    check_outputs(out, kind, [each.dtype for each in results], [each.shape for each in results])
    for target, result in zip(out, results, strict=True):
        if target is not None:
            kind.assign(target, result)
    return tuple(kind.from_numpy(new) if old is None else old for old, new in zip(out, results, strict=True))
