"""Import paths of earlier releases, which lead to where their contents are now.

Nothing in the package imports through them. They are a table and not files, since a file in a low layer would
have to import from a high one.
"""

from __future__ import annotations

import functools
import importlib
import importlib.abc
import sys
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

MODULES: dict[str, tuple[str, ...]] = {
    "artifacts": (),
    "artifacts.atomic": ("bundle.atomic",),
    "artifacts.cache": ("build.cache",),
    "artifacts.container": ("bundle.container",),
    "artifacts.description": ("cli.description",),
    "artifacts.loading": ("api.loading", "api.executable"),
    "artifacts.records": ("bundle.manifest",),
    "artifacts.saving": ("api.saving",),
    "artifacts.store": ("build.store",),
    "compiler": ("api.compiler", "pipeline"),
    "frontend.jit": ("api.jit",),
    "precision.ranges": ("activation_ranges",),
    "runtime.build": ("api.instances",),
    "runtime.built_engine": ("bundle.engine",),
    "runtime.executable": ("api.executable", "runtime.routes"),
    "runtime.propagation": ("shapes.propagation",),
    "runtime.ranges": ("bundle.profiles", "bundle.signature", "shapes.profiles"),
    "runtime.refinement": ("shapes.refinement",),
    "runtime.refit": ("api.new_weights", "api.building"),
    "runtime.schedule": ("bundle.schedule", "outline"),
    "runtime.shape_checks": ("shapes.checks",),
    "runtime.signature": ("bundle.signature", "outline"),
    "runtime.weight_inputs": ("build.weight_inputs",),
    "runtime.xla": ("xla",),
    "verification.comparison": ("comparison",),
}
"""Each module that is gone, and those that have its names. Importing it gives the first."""

NAMES = {
    "options.Compilation": "pipeline.Compilation",
    "runtime.Executable": "api.executable.Executable",
    "runtime.ShapeRange": "bundle.profiles.ShapeRange",
    "runtime.ValueRange": "bundle.profiles.ValueRange",
    "runtime.build_executable": "api.executable.build_executable",
    "runtime.compile_executable": "api.executable.compile_executable",
    "runtime.executable.build_of": "api.executable.instance_of",
    "runtime.load": "api.executable.load",
    "runtime.normalize_profiles": "shapes.profiles.normalize_profiles",
}
"""Each name that has changed, or has left a module which is still there."""

_PREFIX = f"{__package__}."


def forward_names(old: str) -> None:
    """Lets the module that is imported as `old` give the names that have left it."""
    vars(sys.modules[old])["__getattr__"] = functools.partial(_find, old.removeprefix(_PREFIX))


def _find(old: str, name: str) -> Any:
    if new := NAMES.get(f"{old}.{name}"):
        home, _, name = new.rpartition(".")
        return getattr(_module(home), name)
    for home in () if name.startswith("__") else MODULES.get(old, ())[1:]:
        if name in vars(_module(home)):
            return getattr(_module(home), name)
    raise AttributeError(f"module '{_PREFIX}{old}' has no attribute '{name}'")


def _module(name: str) -> ModuleType:
    return importlib.import_module(_PREFIX + name)


class Finder(importlib.abc.MetaPathFinder, importlib.abc.Loader):
    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        homes = MODULES.get(name.removeprefix(_PREFIX)) if name.startswith(_PREFIX) else None
        return None if homes is None else ModuleSpec(name, self, is_package=not homes)

    def exec_module(self, module: ModuleType) -> None:
        if homes := MODULES[module.__name__.removeprefix(_PREFIX)]:
            sys.modules[module.__name__] = _module(homes[0])
            forward_names(module.__name__)
