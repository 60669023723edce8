"""Draws sizes and operands. Floats mostly hold small integers, so that even long sums are exact."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

# Where some lowering changes its method, or an index outgrows a type or a launch grid.
_LANDMARKS = (16, 256, 1024, 2048, 3840, 4096, 2**14, 2**14, 2**15, 2**16, 2**16, 2**18, 2**21, 2**24)
NUMBERS = ("float32", "int32", "float32", "float16", "bfloat16", "int8", "uint8", "int16", "uint32")
FLOATS = ("float32", "float16", "bfloat16")
EXACT = ("float32", "int32", "int32", "uint8", "uint32")
"""The types whose sums do not depend on their order."""


@dataclass
class Operand:
    make: Callable
    """Gives it in the program, from the program's arguments."""
    description: str


@dataclass
class Program:
    description: str
    function: Callable
    oracle: Callable
    """The same function, in a spelling that XLA runs on any device."""
    arguments: list
    dynamic_axes: list
    """For each argument, the axis that has the symbolic size, or None."""
    tolerance: float
    """Relative to an element plus the root mean square of its tensor."""
    noise: float
    """An absolute error that is allowed beside the tolerance."""

    def export(self):
        (n,) = jax.export.symbolic_shape("n", constraints=[f"n >= {self.sizes[0]}"])
        specs = [
            jax.ShapeDtypeStruct(shape, x.dtype)
            for shape, x in zip(self.shapes(n), self.arguments, strict=True)
        ]
        return jax.export.export(jax.jit(self.function, keep_unused=True), platforms=["cuda"])(*specs)

    @property
    def is_dynamic(self):
        return any(axis is not None for axis in self.dynamic_axes)

    @property
    def sizes(self):
        """The least and the greatest symbolic size."""
        pairs = zip(self.arguments, self.dynamic_axes, strict=True)
        most = next((x.shape[axis] for x, axis in pairs if axis is not None), 1)
        return most - most // 4, most

    def shapes(self, size):
        return [
            tuple(size if a == axis else extent for a, extent in enumerate(x.shape))
            for x, axis in zip(self.arguments, self.dynamic_axes, strict=True)
        ]

    def inputs(self, size):
        cuts = (tuple(map(slice, shape)) for shape in self.shapes(size))
        return [np.array(x[cut]) for x, cut in zip(self.arguments, cuts, strict=True)]


class Draw:
    def __init__(self, number, dynamic, most):
        self.number, self.rng = number, np.random.default_rng(number)
        self.dynamic = self.chance(5) if dynamic is None else dynamic
        self.most = most if self.chance(4) else min(most, 2**21 + 2**12)
        self.arguments, self.dynamic_axes = [], []

    def choice(self, options):
        return options[self.rng.integers(len(options))]

    def chance(self, one_in=2):
        return bool(self.rng.integers(one_in) == 0)

    def integer(self, low, high):
        """Small and large magnitudes are equally likely."""
        high = max(low, high)
        return min(high, low - 1 + int(math.exp(self.rng.uniform(0, math.log(high - low + 2)))))

    def length(self, most=math.inf):
        """On either side of a landmark, or anywhere near one."""
        most = min(most, self.most)
        near = [size for size in _LANDMARKS if size < most] or [most]
        size = near[-1] if self.chance(4) else self.choice(near)
        size = int(size * self.rng.uniform(0.6, 1.6)) if self.chance(3) else size + self.choice([-1, 0, 1, 2])
        return max(1, min(size, most))

    def others(self, elements, most=math.inf):
        """A further dimension for a tensor that has this many elements so far."""
        return 1 if self.chance(4) else self.integer(1, min(most, self.most // elements))

    def argument(self, array, dynamic_axis=None):
        position = len(self.arguments)
        self.arguments.append(array)
        self.dynamic_axes.append(dynamic_axis if self.dynamic else None)
        return Operand(lambda arguments: arguments[position], f"{array.dtype}{list(array.shape)}")

    def integers(self, shape, dtype, low, high):
        low = max(low, 0) if jnp.dtype(dtype).kind == "u" else low
        return self.rng.integers(low, high + 1, shape, np.int32).astype(jnp.dtype(dtype))

    def operand(self, shape, dtype, low=-3, high=3, dynamic_axis=None, nans=False):
        """Integers in a range: an argument, something computed from one, or a constant of either kind."""
        array = self.integers(shape, dtype, low, high)
        if nans and dtype in FLOATS:
            np.put(array, self.rng.integers(0, array.size, 3), [np.nan, np.inf, -np.inf])
        may_be_constant = self.arguments and not (self.dynamic and dynamic_axis is not None)
        kind = self.choice(
            ["given", "given", "flipped", "negated"] + ["stored", "counted"] * bool(may_be_constant)
        )
        if kind == "stored" and array.size <= 2**20:
            return Operand(lambda _: jnp.asarray(array), f"constant {dtype}{list(shape)}")
        if kind == "counted":
            first = max(low, 0)

            def count(_):
                return (
                    (lax.iota("int32", array.size) % (high - first + 1) + first).astype(dtype).reshape(shape)
                )

            return Operand(count, f"iota {dtype}{list(shape)}")
        change = {"flipped": jnp.flip, "negated": jnp.negative}.get(kind, jnp.asarray)
        given = self.argument(np.negative(array) if kind == "negated" else array, dynamic_axis)
        return Operand(lambda arguments: change(given.make(arguments)), f"{kind} {given.description}")

    def program(self, description, function, *operands, tolerance=0, noise=0, oracle=None):
        """Some also give each operand in another shape, or a reduction, which change what TensorRT fuses."""
        ending = self.choice(["", "", "operands", "maxima"])

        def whole(core):
            def run(*arguments):
                values = [x.make(arguments) for x in operands]
                results = jax.tree.leaves(core(*values))
                if ending == "operands":
                    return results + [x.reshape(1, -1)[:, ::-1] for x in values]
                return [x.max(-1) if ending and x.ndim > 1 and x.size else x for x in results]

            return run

        text = f"program {self.number}: {description} of {', '.join(x.description for x in operands)}"
        text += f", and {ending}" * bool(ending) + f", dynamic in {self.dynamic_axes}" * self.dynamic
        arguments = self.arguments, self.dynamic_axes
        return Program(text, whole(function), whole(oracle or function), *arguments, tolerance, noise)
