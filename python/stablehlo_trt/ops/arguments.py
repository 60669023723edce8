"""Checks of the arguments of the functions in this package."""

import math
import numbers

import jax
import jax.numpy as jnp
import numpy as np

from ..errors import InputError


def floats(name: str, value: object) -> jax.Array:
    if not isinstance(value, jax.Array | np.ndarray):
        raise InputError(f"{name} must be a JAX or NumPy array, but is a {type(value).__name__}")
    if not jnp.issubdtype(value.dtype, jnp.floating):
        raise InputError(f"{name} must have a floating-point dtype, but has {value.dtype}")
    return jnp.asarray(value)


def shape(name: str, array: jax.Array, fits: bool, expected: str) -> None:
    if not fits:
        raise InputError(f"{name} must have the shape {expected}, but has {array.shape}")


def fixed_size(name: str, what: str, size: object) -> None:
    if not isinstance(size, int):
        raise InputError(f"{name} must have a fixed number of {what}, but has the symbolic size {size}")


def integer(name: str, value: object, least: int = 1, most: float = math.inf) -> int:
    if isinstance(value, bool) or not isinstance(value, numbers.Integral) or not least <= int(value) <= most:
        allowed = f"of at least {least}" if most == math.inf else f"from {least} to {most}"
        raise InputError(f"{name} must be a Python integer {allowed}, but is {value!r}")
    return int(value)


def number(name: str, value: object, least: float = -math.inf, most: float = math.inf) -> float:
    if isinstance(value, bool) or not isinstance(value, numbers.Real) or not least <= float(value) <= most:
        raise InputError(f"{name} must be a Python number from {least} to {most}, but is {value!r}")
    return float(value)


def flag(name: str, value: object) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise InputError(f"{name} must be True or False, but is {value!r}")
    return bool(value)
