"""Holds the NumPy reference to TensorRT's own layers. Without a GPU, the same cases build their engines."""

import plain_tensorrt
import pytest
from layer_cases import CASES
from samples import difference

import stablehlo_trt as strt
from stablehlo_trt import reference, translate


@pytest.mark.parametrize("name", CASES)
def test_layer_matches_reference(name, device):
    case = CASES[name]
    program, labels = case.program()
    expected = reference.evaluate(program.entry, {}, case.arrays)
    options = translate.BuildOptions(tf32=False)
    engine = translate.build_engine(program.entry, {}, profiles=[case.profile], options=options)
    assert [binding.dtype for binding in engine.outputs] == [array.dtype.name for array in expected]
    if device == "cpu":
        return

    results = zip(labels, plain_tensorrt.run(engine, case.arrays), expected, strict=True)
    found = {label: difference(a, b, case.tolerance, case.signed_zeros) for label, a, b in results}
    assert not any(found.values()), "\n".join(f"{label}: {text}" for label, text in found.items() if text)


def test_cases_verify():
    for case in CASES.values():
        strt.PassManager("cse").run(case.program()[0])
