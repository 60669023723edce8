"""How far rounding may move a program's results: it runs many times in f64, with errors planted.

Each primitive's result is moved, at random, by the error that an implementation may make in its own dtype.
Some runs also overflow and underflow as that dtype does, and the others keep f64's range, as a compiler may.
"""

import jax
import jax.extend.core
import jax.numpy as jnp
import numpy as np

from .program import kind_of

_RUNS = 20
_TF32_EPS = 2.0**-10
_TF32_LARGEST = (2 - _TF32_EPS) * 2.0**127

_CORRECTLY_ROUNDED = {
    "add",
    "add_any",
    "sub",
    "mul",
    "div",
    "square",
    "integer_pow",
    "convert_element_type",
    "iota",
}
_SUMS = {"dot_general", "conv_general_dilated", "reduce_sum", "cumsum", "reduce_window_sum", "scatter-add"}
_PRODUCTS = {"reduce_prod", "cumprod", "scatter-mul", "reduce_window"}
_RELATIVE = {
    "exp",
    "expm1",
    "log1p",
    "sqrt",
    "rsqrt",
    "cbrt",
    "pow",
    "atan2",
    "atan",
    "asin",
    "tan",
    "cosh",
    "rem",
}
# Implementations of these are accurate against 1, rather than against their result.
_ABSOLUTE = {
    "tanh",
    "logistic",
    "erf",
    "erfc",
    "log",
    "sin",
    "cos",
    "acos",
    "sinh",
    "asinh",
    "acosh",
    "atanh",
}
# These give the same number everywhere, but perhaps another zero.
_UNSIGNED_ZERO = {
    "max",
    "min",
    "clamp",
    "sign",
    "round",
    "floor",
    "ceil",
    "sort",
    "top_k",
    "reduce_precision",
}
_UNSIGNED_ZERO |= {"reduce", "reduce_max", "reduce_min", "cummax", "cummin", "scatter-max", "scatter-min"}
_UNSIGNED_ZERO |= {"reduce_window_max", "reduce_window_min"}


def _widen(array):
    array = np.asarray(array)
    return array.astype(np.float64) if kind_of(array.dtype) == "f" else array


def _bind(equation, operands):
    parameters = dict(equation.params)
    if (
        parameters.get("jaxpr")
        or parameters.get("update_jaxpr")
        or equation.primitive.name
        in (
            "bitcast_convert_type",
            "fft",
        )
    ):
        # Its body, or its meaning, needs the program's own dtypes.
        operands = [
            x.astype(variable.aval.dtype) for x, variable in zip(operands, equation.invars, strict=True)
        ]
    elif kind_of(equation.outvars[0].aval.dtype) == "f":
        for name in parameters.keys() & {"new_dtype", "dtype", "preferred_element_type"}:
            parameters[name] = np.dtype(np.float64)
        if "precision" in parameters:
            parameters["precision"] = None
    with jax.disable_jit(False):
        return [_widen(x) for x in jax.tree.leaves(equation.primitive.bind(*operands, **parameters))]


def _convolve(equation, x, kernel):
    """XLA may compute a grouped convolution as a dense one, which spreads a NaN to the other groups."""

    def reaches(places, weights):
        return _bind(equation, [places.astype(np.float64), weights.astype(np.float64)])[0] > 0

    (result,) = _bind(equation, [np.where(np.isfinite(x), x, 0), kernel])
    for infinity in (np.inf, -np.inf):
        reached = reaches(x == infinity, kernel > 0) | reaches(x == -infinity, kernel < 0)
        result = result + np.where(reached, infinity, 0)
    return np.where(reaches(np.isnan(x), kernel != 0), np.nan, result)


class _Run:
    def __init__(self, index, program, traces):
        self.rng, self.traces = np.random.default_rng(index), traces
        self.x64, self.tf32 = program.x64, not program.highest
        self.noise, self.narrow, self.flush = min(index // 2, 1), index % 2, index % 4 == 3

    def apply(self, step, operands):
        if id(step) not in self.traces:
            specs = [
                jax.ShapeDtypeStruct(np.shape(x), v.dtype)
                for x, v in zip(operands, step.operands, strict=True)
            ]
            with jax.enable_x64(self.x64):
                self.traces[id(step)] = jax.make_jaxpr(lambda *xs: step.function(*xs))(*specs)
        return self.evaluate(self.traces[id(step)], operands)

    def evaluate(self, closed, operands):
        jaxpr = closed.jaxpr
        known = dict(zip([*jaxpr.constvars, *jaxpr.invars], [*closed.consts, *operands], strict=True))

        def read(atom):
            if isinstance(atom, jax.extend.core.Literal):
                return _widen(np.asarray(atom.val, atom.aval.dtype))
            return _widen(known[atom])

        for equation in jaxpr.eqns:
            inputs = [read(atom) for atom in equation.invars]
            if equation.primitive.name in ("jit", "custom_jvp_call", "composite"):
                results = self.evaluate(equation.params.get("jaxpr") or equation.params["call_jaxpr"], inputs)
            else:
                results = self.disturb(equation, inputs)
            known.update(zip(equation.outvars, results, strict=True))
        return [read(atom) for atom in jaxpr.outvars]

    def signs(self, shape):
        return self.noise * self.rng.choice([-1.0, 1.0], shape)

    def disturb(self, equation, operands):
        name, dtype = equation.primitive.name, equation.outvars[0].aval.dtype
        if name == "fft":
            (result,) = _bind(equation, operands)
            error = 4 * np.finfo(dtype).eps * abs(operands[0]).sum(-1, keepdims=True)
            return [result + self.signs(result.shape) * error]
        if kind_of(dtype) != "f":
            return _bind(equation, operands)
        info = jnp.finfo(dtype)
        eps, largest = float(info.eps), float(info.max)
        if self.tf32 and dtype == np.float32 and name in ("dot_general", "conv_general_dilated"):
            eps = _TF32_EPS
            operands = [np.where(self.narrow & (abs(x) > _TF32_LARGEST), np.nan, x) for x in operands]
        if name in _RELATIVE | _ABSOLUTE and name != "rem":
            operands = [operands[0] * (1 + eps * self.signs(operands[0].shape)), *operands[1:]]
        if name == "conv_general_dilated":
            result, others = _convolve(equation, *operands), []
        else:
            result, *others = _bind(equation, operands)

        def on(change):
            finite = [
                change(np.where(np.isfinite(x), abs(x), 0)) if x.dtype.kind == "f" else x for x in operands
            ]
            return _bind(equation, finite)[0]

        # In some order of its terms, a sum or a product reaches `peak`.
        peak = 0
        if name in _SUMS or name == "select_and_scatter_add":
            scale = peak = on(lambda x: x) if name in _SUMS else abs(operands[0]).max(initial=0)
        elif name in _PRODUCTS:
            scale = 4 * abs(result)
            peak = np.maximum(
                on(lambda x: np.maximum(x, 1)), 1 / on(lambda x: np.where(x == 0, 1, np.minimum(x, 1)))
            )
        elif name in _CORRECTLY_ROUNDED | _RELATIVE | _ABSOLUTE:
            scale = abs(result) + (name in _ABSOLUTE)
        elif name in _UNSIGNED_ZERO:
            scale = None
        else:
            return [result, *others]
        if scale is not None:
            result = np.where(np.isfinite(result), result + self.signs(result.shape) * eps * scale, result)
            if self.narrow:
                result = np.where(peak > largest, np.nan, _widen(result.astype(dtype)))
            if self.flush and dtype != np.float16:
                result = np.where(abs(result) < float(info.tiny), 0, result)
        return [np.where(result == 0, np.copysign(0, self.signs(result.shape)), result), *others]


def possible_results(program, inputs):
    """For each result, an array of its values in each run."""
    runs, traces = [], {}
    constants = {value: _widen(array) for value, array in program.constants.items()}
    # Without jit, JAX's loops and branches run in Python, on the disturbed values.
    with (
        jax.enable_x64(),
        jax.disable_jit(),
        jax.default_device(jax.devices("cpu")[0]),
        np.errstate(all="ignore"),
    ):
        for index in range(_RUNS):
            runs.append(program.main.run(constants, _Run(index, program, traces).apply, *map(_widen, inputs)))
    return [np.stack(values) for values in zip(*runs, strict=True)]
