"""How a case is written: a Python function that builds ops on its arguments, and yields labelled results."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from jaxlib.mlir import ir
from jaxlib.mlir.dialects import func
from samples import BF16, F32

from stablehlo_trt.dialects import trt
from stablehlo_trt.dialects.accessors import shape_of
from stablehlo_trt.elements import dtype_of, tensor_spelling
from stablehlo_trt.passes.targeting import set_target
from stablehlo_trt.program import Program, new_context
from stablehlo_trt.target import Target
from stablehlo_trt.translate import Bounds

CASES = {}


@dataclass
class Dynamic:
    """An argument whose first dimension is `?`."""

    array: np.ndarray


@dataclass
class Size:
    """A scalar argument that decides sizes."""

    array: np.ndarray


@dataclass
class Case:
    build: Callable
    arguments: list
    tolerance: float | None
    signed_zeros: bool

    @property
    def arrays(self):
        return [each.array if isinstance(each, Dynamic | Size) else each for each in self.arguments]

    @property
    def profile(self):
        return [_bounds(each) for each in self.arguments]

    def program(self):
        """The program, and a label for each of its results."""
        with new_context(), ir.Location.unknown():
            module = ir.Module.create()
            types = [
                tensor((-1, *array.shape[1:]) if isinstance(each, Dynamic) else array.shape, array.dtype)
                for each, array in zip(self.arguments, self.arrays, strict=True)
            ]
            function = func.FuncOp("main", (types, []), ip=ir.InsertionPoint(module.body))
            with ir.InsertionPoint(function.add_entry_block()):
                labels, results = zip(*self.build(*function.arguments), strict=True)
                func.ReturnOp(results)
            signature = ir.FunctionType.get(types, [result.type for result in results])
            function.attributes["function_type"] = ir.TypeAttr.get(signature)
            marks = [
                {"trt.shape_input": ir.UnitAttr.get()} if isinstance(a, Size) else {} for a in self.arguments
            ]
            function.arg_attrs = [ir.DictAttr.get(mark) for mark in marks]
        program = Program(module)
        set_target(program, Target.installed())
        return program, labels


def case(arguments, dtypes=(F32,), tolerance=None, signed_zeros=False):
    """Registers a case for each dtype. `arguments` gives the arrays for one."""

    def register(build):
        for dtype in dtypes:
            name = f"{build.__name__}-{np.dtype(dtype).name}"
            CASES[name] = Case(build, arguments(np.dtype(dtype)), tolerance, signed_zeros)
        return build

    return register


def tensor(shape, dtype):
    return ir.Type.parse(tensor_spelling(tuple(shape), dtype))


def like(value, shape=None, dtype=None):
    """The type of `value`, with another shape or dtype."""
    return tensor(shape_of(value) if shape is None else shape, dtype or dtype_of(value.type))


def constant(values, dtype):
    if dtype != BF16:
        return trt.constant(np.asarray(values, dtype))
    # These take the other way to a constant: the translator computes them.
    wide = constant(values, F32)
    narrow = trt.CastOp(like(wide, dtype=BF16), wide)
    narrow.attributes["precompute"] = ir.UnitAttr.get()
    return narrow.result


def _bounds(argument):
    if isinstance(argument, Size):
        return Bounds((0,), (int(argument.array),), (16,))
    if isinstance(argument, Dynamic):
        _, *rest = argument.array.shape
        return Bounds((min(1, len(argument.array)), *rest), (4, *rest), (16, *rest))
    return None
