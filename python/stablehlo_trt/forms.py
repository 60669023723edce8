"""The ways to build an engine that give its results but for rounding. The passes read them in `trt.forms`."""

from __future__ import annotations

from collections.abc import Mapping

from jaxlib.mlir import ir
from jaxlib.mlir.dialects import func

from stablehlo_trt.context import entries

Forms = Mapping[str, str]
"""The form of each kind of layer that is not to have its default."""

ALTERNATIVES: tuple[Forms, ...] = (
    {"products": "f16"},
    {"convolutions": "f16"},
    {"convolutions": "f16-layers"},
    {"convolutions": "layers"},
    {"convolutions": "products"},
    {"convolutions": "shifted-sums"},
    {"depthwise": "f16"},
    {"depthwise": "layers"},
    {"depthwise": "taps"},
    {"attention": "layer"},
    {"attention": "unfused"},
    {"norms": "expanded"},
    {"norms": "channels-last"},
    {"projections": "separate"},
    {"projections": "direct"},
    {"projections": "merged"},
    {"rows": "unstacked"},
    {"level": "5"},
)
_ATTRIBUTE = "trt.forms"


def forms_of(function: func.FuncOp) -> Forms:
    if _ATTRIBUTE not in function.attributes:
        return {}
    return {kind: form.value for kind, form in entries(function.attributes[_ATTRIBUTE]).items()}


def set_forms(function: func.FuncOp, forms: Forms) -> None:
    with function.context:
        if forms:
            given = {kind: ir.StringAttr.get(form) for kind, form in forms.items()}
            function.attributes[_ATTRIBUTE] = ir.DictAttr.get(given)
        elif _ATTRIBUTE in function.attributes:
            del function.attributes[_ATTRIBUTE]


def spelled(forms: Forms) -> str:
    return ", ".join(f"{kind}={form}" for kind, form in sorted(forms.items()))
