"""Python functions as named passes."""

from __future__ import annotations

import inspect
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from jaxlib.mlir import ir

from stablehlo_trt.errors import CompileError
from stablehlo_trt.passes.syntax import Step, split, unquoted
from stablehlo_trt.program import Program

_BOOLEANS = {None: True, "true": True, "1": True, "false": False, "0": False}


@dataclass(frozen=True)
class PassInfo:
    name: str
    summary: str
    options: Mapping[str, str]
    """A description of each option."""


@dataclass(frozen=True)
class PythonPass:
    """A registered pass. Calling it runs it on a program, in place."""

    pass_name: str
    summary: str
    function: Callable[..., object]
    defaults: Mapping[str, Any]
    """By the options' names in a pipeline."""

    def __call__(self, program: Program, **options: Any) -> None:
        with program.module.context, ir.Location.unknown():
            self.function(program, **options)

    @property
    def info(self) -> PassInfo:
        described = {name: f"default: {default!r}" for name, default in self.defaults.items()}
        return PassInfo(self.pass_name, self.summary, described)

    def keywords(self, step: Step) -> dict[str, Any]:
        """A step's options, each converted to the type of its default."""
        keywords = {}
        for name, text in step.parsed_options().items():
            if name not in self.defaults:
                known = ", ".join(self.defaults) or "none"
                raise CompileError(f"the pass '{step.name}' has no option '{name}'; its options: {known}")
            try:
                keywords[name.replace("-", "_")] = _converted(text, self.defaults[name])
            except (KeyError, ValueError):
                expected = type(self.defaults[name]).__name__
                raise CompileError(
                    f"option '{name}' of the pass '{step.name}': expected {expected}, got {text!r}"
                ) from None
        return keywords


PYTHON_PASSES: dict[str, PythonPass] = {}


def register_pass(name: str) -> Callable[[Callable[..., object]], PythonPass]:
    """Makes `function(program, *, option=default)` a pass that changes the program in place.

    Its keyword arguments become options, and the first line of its docstring its summary. A later
    registration replaces an earlier one of the same name.
    """
    check_name(name)

    def register(function: Callable[..., object]) -> PythonPass:
        defaults = {}
        for parameter in list(inspect.signature(function).parameters.values())[1:]:
            if parameter.default is parameter.empty:
                raise CompileError(f"option '{parameter.name}' of the pass '{name}' needs a default")
            defaults[parameter.name.replace("_", "-")] = parameter.default
        summary = (inspect.getdoc(function) or "").partition("\n")[0]
        PYTHON_PASSES[name] = PythonPass(name, summary, function, defaults)
        return PYTHON_PASSES[name]

    return register


def check_name(name: object) -> None:
    if not (isinstance(name, str) and re.fullmatch(r"\w[\w.-]*", name)):
        raise CompileError(f"expected a pass name such as 'lower-my-op', got {name!r}")


def _converted(text: str | None, default: object) -> object:
    if isinstance(default, bool):
        return _BOOLEANS[text]
    if text is None:
        raise ValueError("only a boolean needs no value")
    if isinstance(default, tuple | list):
        items = split(unquoted(text) if text.startswith("{") else text, ",")
        return type(default)(map(unquoted, items))
    return type(default)(text) if isinstance(default, int | float) else unquoted(text)
