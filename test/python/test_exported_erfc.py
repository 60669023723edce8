"""`jax.export` spells erfc as polynomials, which must still give TensorRT's GELU."""

import jax
import numpy as np
import pytest

import stablehlo_trt as strt

X = np.float32([-np.inf, -30, -9, -2.5, -2, -1.5, -1, -0.3, 0, 0.3, 1, 1.5, 2, 2.5, 9, 30, np.inf, np.nan])


def exported(function, shape, dtype):
    spec = jax.ShapeDtypeStruct(jax.export.symbolic_shape(shape), dtype)
    return jax.export.export(jax.jit(function))(spec)


@pytest.mark.parametrize(("shape", "dtype"), [("4, 8", "float32"), ("b, 8", "float16"), ("b, 8", "bfloat16")])
def test_an_exported_gelu_is_recognized(shape, dtype):
    text = str(strt.lower(exported(lambda x: jax.nn.gelu(x, approximate=False), shape, dtype)))
    assert ("gelu_erf" if dtype == "float32" else "activation relu") in text
    assert "trt.select" not in text


def test_an_exported_erfc_keeps_its_values(device):
    (actual,) = strt.compile(exported(jax.lax.erfc, "18", "float32"), device=device, cache=False)(X)
    np.testing.assert_allclose(actual, jax.lax.erfc(X), rtol=2e-5, atol=1e-37)


def test_other_polynomials_are_left_alone():
    text = exported(lambda x: jax.nn.gelu(x, approximate=False), "4, 8", "float32").mlir_module()
    assert "gelu" not in str(strt.lower(text.replace("0.368742466", "0.368")))
