"""`jit`: a JAX function on pytrees, compiled with TensorRT once for each signature."""

from __future__ import annotations

import functools
import inspect
import itertools
import threading
import types
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, overload

import jax
import jax.numpy as jnp
import numpy as np

from stablehlo_trt import compiler
from stablehlo_trt.errors import CompileError, InputError
from stablehlo_trt.frontend.jax_programs import read_lowered
from stablehlo_trt.frontend.leaves import abstract, as_argument, is_key, weight_name
from stablehlo_trt.frontend.signature import name_arguments
from stablehlo_trt.frontend.weights import freeze_arguments
from stablehlo_trt.options import Options
from stablehlo_trt.precision.calibration import checked_batches
from stablehlo_trt.program import Program

if TYPE_CHECKING:
    from stablehlo_trt.runtime import Executable

Function = Callable[..., Any]


@overload
def jit(function: Function, /, **options: Any) -> Jitted: ...
@overload
def jit(function: None = None, /, **options: Any) -> Callable[[Function], Jitted]: ...
def jit(function: Function | None = None, /, **options: Any) -> Jitted | Callable[[Function], Jitted]:
    """Like `jax.jit`, as a function or a decorator, with `static_argnums` and `static_argnames`.

    `params=tree` is passed as the function's first argument and frozen into the engine, and so are the
    arrays of a function that is itself a pytree, such as an Equinox or NNX model. Both are taken as they
    are now. Any other option is one of `compile`.
    """
    return functools.partial(jit, **options) if function is None else Jitted(function, **options)


@dataclass(frozen=True)
class _Compiled:
    executable: Executable
    results: Any
    key_results: dict[int, Any]
    """The dtype of each result that is a random key, and so leaves the executable as integers."""


class Jitted:
    """What `jit` returns."""

    def __init__(
        self,
        function: Function,
        *,
        params: Any = None,
        static_argnums: int | Iterable[int] = (),
        static_argnames: str | Iterable[str] = (),
        device: str = "auto",
        cache: bool = True,
        **options: Any,
    ) -> None:
        if not callable(function):
            raise CompileError(f"jit: expected a function or a callable model, got {type(function).__name__}")
        Options.from_keywords(options)
        functools.update_wrapper(self, function, updated=())
        self._options = {"device": device, "cache": cache, **options}
        leading = () if params is None else (params,)
        self._static = _static_arguments(
            functools.partial(function, *leading), static_argnums, static_argnames
        )

        paths, self._model = jax.tree.flatten_with_path((function, *leading))
        self._model_leaves = [leaf.copy() if isinstance(leaf, np.ndarray) else leaf for _, leaf in paths]
        self._weight_names = {
            i: weight_name(path[1:]) for i, (path, leaf) in enumerate(paths) if _is_weight(leaf)
        }
        self._compiled: dict[Any, _Compiled] = {}
        self._lock = threading.Lock()

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        fixed, leaves, tree = self._split(args, kwargs)
        if any(isinstance(leaf, jax.core.Tracer) for leaf in leaves):
            # Inside a JAX transformation there are no arrays to give an engine.
            return self._apply(self._model_leaves, args, kwargs)
        compiled = self._find(fixed, leaves, tree)
        results = list(compiled.executable(*map(as_argument, leaves)))
        for index, implementation in compiled.key_results.items():
            results[index] = jax.random.wrap_key_data(results[index], impl=implementation)
        return compiled.results.unflatten(results)

    def compile(self, *args: Any, **kwargs: Any) -> Executable:
        """The executable for arguments like these, which may be `jax.ShapeDtypeStruct`s. It takes leaves."""
        return self._find(*self._split(args, kwargs)).executable

    def __get__(self, instance: object, owner: object = None) -> Any:
        return self if instance is None else types.MethodType(self, instance)

    def _split(self, args: Sequence[Any], kwargs: dict[str, Any]) -> tuple[dict[Any, Any], list[Any], Any]:
        """The static arguments by position or name, and the leaves and the structure of the others."""
        fixed: dict[Any, Any] = {}
        if self._static:
            fixed = {i: value for i, value in enumerate(args) if {i, i - len(args)} & self._static}
            fixed |= {name: kwargs[name] for name in sorted(kwargs) if name in self._static}
            args = [None if index in fixed else value for index, value in enumerate(args)]
            kwargs = {name: value for name, value in kwargs.items() if name not in fixed}
        return fixed, *jax.tree.flatten((tuple(args), kwargs))

    def _find(self, fixed: dict[Any, Any], leaves: list[Any], tree: Any) -> _Compiled:
        avals = tuple(map(abstract, leaves))
        if None in avals:
            index = avals.index(None)
            raise InputError(
                f"argument '{_leaf_names(tree)[index]}': expected an array or a number, got "
                f"{type(leaves[index]).__name__}; list it in static_argnums or static_argnames"
            )
        # 1, 1.0 and True are equal, but trace differently.
        key = (tree, avals, tuple((place, type(value), value) for place, value in fixed.items()))
        try:
            compiled = self._compiled.get(key)
        except TypeError as error:
            raise InputError(f"the static arguments {list(fixed)} must be hashable: {error}") from None
        if compiled is not None:
            return compiled
        with self._lock:
            if key not in self._compiled:
                self._compiled[key] = self._compile(fixed, avals, tree)
            return self._compiled[key]

    def _apply(self, model_leaves: list[Any], args: Sequence[Any], kwargs: dict[str, Any]) -> Any:
        function, *leading = jax.tree.unflatten(self._model, model_leaves)
        return function(*leading, *args, **kwargs)

    def _compile(self, fixed: dict[Any, Any], avals: Sequence[Any], tree: Any) -> _Compiled:
        if self._options.get("calibration") is not None:
            self._calibrate()
        program, results, key_results = self._trace(fixed, avals, tree)
        return _Compiled(compiler.compile(program, **self._options), results, key_results)

    def _calibrate(self) -> None:
        """Once for all signatures. A batch is a tuple of the function's arguments, or its only one."""
        batches = checked_batches(self._options["calibration"])
        calls = (self._split(batch if isinstance(batch, tuple) else (batch,), {}) for batch in batches)
        first = next(calls, None)
        if first is None or None in (avals := tuple(map(abstract, first[1]))):
            raise CompileError("calibration: expected at least one batch, with arrays for the arguments")
        arrays = (tuple(map(as_argument, leaves)) for _, leaves, _ in itertools.chain([first], calls))
        options = {k: v for k, v in self._options.items() if k not in ("device", "cache", "calibration")}
        ranges = compiler.calibrate(self._trace(first[0], avals, first[2])[0], arrays, **options)
        self._options |= {"calibration": None, "ranges": dict(ranges)}

    def _trace(
        self, fixed: dict[Any, Any], avals: Sequence[Any], tree: Any
    ) -> tuple[Program, Any, dict[int, Any]]:
        weights = [np.asarray(as_argument(self._model_leaves[index])) for index in self._weight_names]
        key_results = {}

        def traced(weight_values: list[Any], leaves: list[Any]) -> Any:
            given = dict(zip(self._weight_names, weight_values, strict=True))
            args, kwargs = tree.unflatten(leaves)
            args = [fixed.get(index, value) for index, value in enumerate(args)]
            kwargs |= {name: value for name, value in fixed.items() if isinstance(name, str)}
            results = self._apply(
                [given.get(i, leaf) for i, leaf in enumerate(self._model_leaves)], args, kwargs
            )
            for index, result in enumerate(jax.tree.leaves(results)):
                if is_key(result):
                    key_results[index] = jax.random.key_impl(result)
            return results

        specs = [jax.ShapeDtypeStruct(shape, dtype, weak_type=weak) for shape, dtype, weak in avals]
        weight_specs = [jax.ShapeDtypeStruct(weight.shape, weight.dtype) for weight in weights]
        lowered = _lower(
            jax.jit(traced, keep_unused=True).trace(weight_specs, specs), self._options["device"]
        )
        program = read_lowered(lowered)
        freeze_arguments(program, dict(enumerate(zip(self._weight_names.values(), weights, strict=True))))
        name_arguments(program.entry, _leaf_names(tree))
        return program, lowered.out_tree, key_results


def _lower(traced: Any, device: str) -> Any:
    """For the platform that XLA segments will run on, if it can spell the function."""
    try:
        return traced.lower(lowering_platforms=("cpu",) if device == "cpu" else None)
    except (ValueError, NotImplementedError):
        # Attention in f16, for one, asks for a dot algorithm that the CPU lacks.
        return traced.lower(lowering_platforms=("cuda",))


def _is_weight(leaf: object) -> bool:
    return isinstance(leaf, np.ndarray | jax.Array) and jnp.issubdtype(leaf.dtype, np.floating)


def _leaf_names(tree: Any) -> list[str]:
    paths = (path[1:] for path, _ in jax.tree.leaves_with_path(tree.unflatten(range(tree.num_leaves))))
    return ["arg" * isinstance(path[0], jax.tree_util.SequenceKey) + weight_name(path) for path in paths]


def _static_arguments(
    function: Function, numbers: int | Iterable[int], names: str | Iterable[str]
) -> set[Any]:
    """The positions and the names of the static arguments, since a call may use either."""
    static: set[Any] = {numbers} if isinstance(numbers, int) else set(numbers)
    static |= {names} if isinstance(names, str) else set(names)
    if not static:
        return static
    parameters = list(inspect.signature(function).parameters.values())
    kinds = {parameter.kind for parameter in parameters}
    positional = [each.name for each in parameters if each.kind <= inspect.Parameter.POSITIONAL_OR_KEYWORD]
    for each in static:
        if isinstance(each, str):
            known = inspect.Parameter.VAR_KEYWORD in kinds or any(each == p.name for p in parameters)
        else:
            known = inspect.Parameter.VAR_POSITIONAL in kinds or -len(positional) <= each < len(positional)
        if not known:
            spelled = ", ".join(parameter.name for parameter in parameters)
            raise CompileError(f"jit: the static argument {each!r} is not one of the function's ({spelled})")
    for index, name in enumerate(positional):
        if {index, name} & static:
            static |= {index, name}
    return static
