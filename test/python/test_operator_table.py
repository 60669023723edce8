"""Holds docs/operators.md to the ops that jaxlib knows and those that the core lowers."""

import re
from pathlib import Path

from jaxlib.mlir.dialects import stablehlo

from stablehlo_trt import _core

PAGE = (Path(__file__).parents[2] / "docs" / "operators.md").read_text("utf-8")


def listed_under(heading):
    section = PAGE.split(f"\n## {heading}\n")[1].split("\n## ")[0]
    names = re.findall(r"`(.+?)`", " ".join(re.findall(r"(?m)^\| (`.+?) \|", section)))
    return [name if name.startswith("chlo.") else f"stablehlo.{name}" for name in names]


def test_the_ops_in_an_engine_are_those_that_the_core_lowers():
    lowered = [name for name in _core.declared_ops() if name.startswith(("stablehlo.", "chlo."))]
    assert sorted(listed_under("In an engine")) == sorted(lowered)


def test_every_op_is_listed_once():
    listed = listed_under("In an engine") + listed_under("Rewritten first") + listed_under("On XLA")
    known = {value.OPERATION_NAME for value in vars(stablehlo).values() if hasattr(value, "OPERATION_NAME")}
    assert len(listed) == len(set(listed))
    assert known <= set(listed)
