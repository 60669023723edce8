"""Splits the arguments of a call into what decides its trace, and its arrays."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import Any, NamedTuple

import jax

# The settings that key JAX's own caches of traces. It has no public name for them.
from jax._src.config import trace_context

from stablehlo_trt.errors import CompileError, InputError
from stablehlo_trt.frontend.leaves import all_abstract, leaf_names

Place = int | str
Arguments = tuple[list[Any], dict[str, Any]]


class Form(NamedTuple):
    """Calls of one form share a trace."""

    fixed: tuple[tuple[Place, type, Any], ...]
    """The static arguments. 1, 1.0 and True are equal, but trace differently."""
    tree: Any
    avals: tuple[Any, ...]
    context: Hashable

    def arguments(self, leaves: Sequence[Any]) -> Arguments:
        args, kwargs = self.tree.unflatten(leaves)
        fixed = {place: value for place, _, value in self.fixed}
        named = {place: value for place, value in fixed.items() if isinstance(place, str)}
        return [fixed.get(index, value) for index, value in enumerate(args)], kwargs | named

    def leaves_in(self, places: set[Place]) -> list[int]:
        """The positions of the leaves of some arguments."""
        args, kwargs = self.tree.unflatten(range(self.tree.num_leaves))
        chosen = [each for i, each in enumerate(args) if {i, i - len(args)} & places]
        return sorted(jax.tree.leaves([chosen, [kwargs[name] for name in kwargs if name in places]]))


def places_of(
    function: Callable[..., Any], numbers: int | Iterable[int], names: str | Iterable[str], role: str
) -> set[Place]:
    """Some parameters of a function, by position and by name."""
    places: set[Place] = {numbers} if isinstance(numbers, int) else set(numbers)
    places |= {names} if isinstance(names, str) else set(names)
    parameters = list(inspect.signature(function).parameters.values()) if places else []
    kinds = {parameter.kind for parameter in parameters}
    positional = [each.name for each in parameters if each.kind <= each.POSITIONAL_OR_KEYWORD]
    for each in places:
        if isinstance(each, str):
            known = inspect.Parameter.VAR_KEYWORD in kinds or any(each == p.name for p in parameters)
        else:
            known = inspect.Parameter.VAR_POSITIONAL in kinds or -len(positional) <= each < len(positional)
        if not known:
            spelled = ", ".join(parameter.name for parameter in parameters)
            raise CompileError(f"jit: the {role} argument {each!r} is not one of the function's ({spelled})")
    for index, name in enumerate(positional):
        if {index, name} & places:
            places |= {index, name}
    return places


class Statics:
    """The static parameters of a function, by position and by name, since a call may use either."""

    def __init__(
        self, function: Callable[..., Any], numbers: int | Iterable[int], names: str | Iterable[str]
    ) -> None:
        self.places = static = places_of(function, numbers, names, "static")
        parameters = list(inspect.signature(function).parameters.values()) if static else []
        positional = [each.name for each in parameters if each.kind <= each.POSITIONAL_OR_KEYWORD]
        self._names: dict[Place, Place] = dict(enumerate(positional))
        self._defaults: dict[Place, Any] = {
            each.name: each.default
            for each in parameters
            if each.name in static and each.default is not each.empty
        }

    def form(self, args: Sequence[Any], kwargs: dict[str, Any]) -> tuple[Form, list[Any]]:
        """With the leaves of the arguments that are not static."""
        fixed: dict[Place, Any] = {}
        if self.places:
            fixed = {i: value for i, value in enumerate(args) if {i, i - len(args)} & self.places}
            fixed |= {name: kwargs[name] for name in sorted(kwargs) if name in self.places}
            args = [None if index in fixed else value for index, value in enumerate(args)]
            kwargs = {name: value for name, value in kwargs.items() if name not in fixed}
        leaves, tree = jax.tree.flatten((tuple(args), kwargs))
        typed = tuple((place, type(value), value) for place, value in fixed.items())
        return Form(typed, tree, all_abstract(leaves), trace_context()), leaves

    def values(self, form: Form) -> dict[Place, tuple[type, Any]]:
        """The static values of a call, however it passes them or leaves them to their defaults."""
        given = {self._names.get(place, place): value for place, _, value in form.fixed}
        return {place: (type(value), value) for place, value in (self._defaults | given).items()}

    def with_those_of(self, form: Form, args: list[Any], kwargs: dict[str, Any]) -> Arguments:
        """Arguments whose static ones are replaced by those of another call."""
        wanted = {place: value for place, (_, value) in self.values(form).items()}
        passed = [self._names.get(place, place) for place, _, _ in form.fixed]
        args = [wanted.pop(self._names.get(index, index), value) for index, value in enumerate(args)]
        return args, kwargs | {
            name: wanted[name] for name in passed if isinstance(name, str) and name in wanted
        }


def check_form(form: Form, leaves: Sequence[Any]) -> None:
    if None in form.avals:
        index = form.avals.index(None)
        raise InputError(
            f"argument '{leaf_names(form.tree)[index]}': expected an array or a number, got "
            f"{type(leaves[index]).__name__}; list it in static_argnums or static_argnames"
        )
    try:
        hash(form)
    except TypeError as error:
        places = [place for place, _, _ in form.fixed]
        raise InputError(f"the static arguments {places} must be hashable: {error}") from None
