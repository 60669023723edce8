"""The import paths of earlier releases."""

import importlib

import pytest

import stablehlo_trt as strt
from stablehlo_trt import moved


@pytest.mark.parametrize(("old", "homes"), [each for each in moved.MODULES.items() if each[1]])
def test_a_moved_module_has_the_names_of_its_new_homes(old, homes):
    module = importlib.import_module(f"stablehlo_trt.{old}")
    for home in (importlib.import_module(f"stablehlo_trt.{each}") for each in homes):
        own = {k: v for k, v in vars(home).items() if getattr(v, "__module__", None) == home.__name__}
        assert own and all(getattr(module, name) is value for name, value in own.items() if name[0] != "_")


@pytest.mark.parametrize(("old", "new"), moved.NAMES.items())
def test_a_moved_name_is_found(old, new):
    first, second = (
        getattr(importlib.import_module(f"stablehlo_trt.{module}"), name)
        for module, _, name in (old.rpartition("."), new.rpartition("."))
    )
    assert first is second


def test_the_old_paths_give_the_public_objects():
    from stablehlo_trt.compiler import compile

    from stablehlo_trt.runtime import Executable, load

    assert (compile, Executable, load) == (strt.compile, strt.Executable, strt.load)


def test_what_never_was_is_still_missing():
    with pytest.raises(ModuleNotFoundError):
        importlib.import_module("stablehlo_trt.artifacts.nothing")
    with pytest.raises(ImportError, match="nothing"):
        from stablehlo_trt.runtime import nothing  # noqa: F401
