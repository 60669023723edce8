"""Dot.cpp, Convolution.cpp and BatchNorm.cpp."""

import functools

import jax.numpy as jnp
import numpy as np
import pytest
from jax import lax
from samples import BF16, BOOL, F16, F32, FLOATS, I8, I16, I32, I64, U32, random, with_edges


def products(x, y):
    def dot(lhs, rhs, contracting, batch=((), ())):
        return lax.dot_general(lhs, rhs, (contracting, batch))

    return {
        "matrices": x[0] @ y[0].T,
        "vectors": x[0, 0] @ y[0, 0],
        "matrix and vector": x @ y[0, 0],
        "outer": dot(x[:, 0, 0], y[0], ((), ())),
        "batched": dot(x, y, ((2,), (2,)), ((0,), (0,))),
        "batch inside": dot(x, y, ((0,), (0,)), ((2,), (2,))),
        "two contractions": dot(x, y, ((2, 0), (2, 0))),
        "many free": dot(x, y, ((2,), (2,))),
        "no terms": x[..., :0] @ y[0, :, :0].T,
    }


@pytest.mark.parametrize("dtype", [*FLOATS, BOOL], ids=str)
def test_dot_general(agrees, dtype):
    agrees(products, random((2, 3, 4), dtype), random((2, 5, 4), dtype))


@pytest.mark.parametrize("dtype", [I8, I32, I64, U32], ids=str)
def test_integer_products_are_exact_and_wrap(agrees, dtype):
    agrees(products, with_edges((2, 3, 4), dtype), with_edges((2, 5, 4), dtype, seed=1))


@pytest.mark.parametrize("dtype", [F32, I32], ids=str)
def test_dot_general_of_dynamic_shape(agrees, dtype):
    agrees(products, random((6, 3, 4), dtype), random((6, 5, 4), dtype), symbols=("n, _, _", "n, _, _"))


def test_products_accumulate_widely(agrees):
    def function(tenths, bytes):
        wide = functools.partial(lax.dot, preferred_element_type=F32)
        ones = jnp.ones((4096, 8), F16)
        return tenths @ ones, wide(tenths, ones), lax.dot(bytes, bytes.T, preferred_element_type=I32)

    agrees(function, np.full((8, 4096), 0.1, F16), np.full((2, 3001), -127, I8), tolerance=2e-4)


def convolutions(x, kernel):
    """On NHWC images of 4 channels, and a 3 × 2 kernel with 4 inputs and 6 outputs."""

    def conv(x=x, kernel=kernel, stride=(1, 1), padding="SAME", **options):
        layout = ("NHWC", "HWIO", "NHWC")
        return lax.conv_general_dilated(x, kernel, stride, padding, dimension_numbers=layout, **options)

    uneven = [(2, 1), (0, 3)]
    return {
        "strided": conv(stride=(2, 3)),
        "dilated": conv(padding=uneven, rhs_dilation=(2, 3)),
        "cropped": conv(padding=[(-1, 3), (2, -1)]),
        "grouped": conv(kernel=kernel[:, :, :2], feature_group_count=2),
        "depthwise": conv(kernel=kernel[:, :, :1, :4], feature_group_count=4),
        "transposed": conv(padding=uneven, lhs_dilation=(2, 3)),
        "transposed groups": conv(
            kernel=kernel[:, :, :2], padding=uneven, lhs_dilation=(2, 2), feature_group_count=2
        ),
        "everything": conv(stride=(2, 1), padding=uneven, lhs_dilation=(2, 2), rhs_dilation=(1, 2)),
        "batch groups": conv(jnp.concatenate([x, x * x]), batch_group_count=2),
        "1-D": lax.conv(x[:, 0].mT, kernel[0].T, (2,), "SAME"),
        "3-D": lax.conv(x[:, None], kernel[None, None, ..., 0], (1, 2, 1), "SAME"),
    }


@pytest.mark.parametrize("dtype", [F32, BF16], ids=str)
def test_convolution(agrees, dtype):
    agrees(convolutions, random((2, 5, 6, 4), dtype), random((3, 2, 4, 6), dtype))


def test_convolution_with_a_constant_kernel(agrees):
    agrees(lambda x: convolutions(x, jnp.asarray(random((3, 2, 4, 6), F16))), random((2, 5, 6, 4), F16))


@pytest.mark.parametrize("spelling", ["n, _, _, _", "_, n, _, _"])
def test_convolution_of_dynamic_shape(agrees, spelling):
    operands = random((5, 5, 6, 4)), random((3, 2, 4, 6))
    agrees(convolutions, *operands, symbols=(spelling, "..."), shortest=3)


@pytest.mark.parametrize("dtype", [I8, I16, I32], ids=str)
def test_integer_convolution_wraps(agrees, dtype):
    operands = with_edges((1, 2, 5, 4), dtype), with_edges((3, 2, 2, 3), dtype)
    agrees(lambda x, kernel: lax.conv(x, kernel, (2, 1), "SAME"), *operands)


def test_batch_norm(text_agrees):
    image, row = "tensor<2x3x4xf32>", "tensor<3xf32>"
    settings = "epsilon = 0.125 : f32, feature_index = 1 : i64"
    text = f"""
    func.func @main(%x: {image}, %g: {image}, %scale: {row})
        -> ({image}, {image}, {row}, {image}, {row}, {row}) {{
      %y, %mean, %variance = "stablehlo.batch_norm_training"(%x, %scale, %scale) {{{settings}}}
          : ({image}, {row}, {row}) -> ({image}, {row}, {row})
      %z = "stablehlo.batch_norm_inference"(%g, %scale, %mean, %mean, %variance) {{{settings}}}
          : ({image}, {row}, {row}, {row}, {row}) -> {image}
      %d:3 = "stablehlo.batch_norm_grad"(%x, %scale, %mean, %variance, %g) {{{settings}}}
          : ({image}, {row}, {row}, {row}, {image}) -> ({image}, {row}, {row})
      return %y, %z, %variance, %d#0, %d#1, %d#2 : {image}, {image}, {row}, {image}, {row}, {row}
    }}"""
    text_agrees(text, random((2, 3, 4)), random((2, 3, 4), seed=1), random((3,)))


def test_long_integer_sums_are_exact(agrees):
    image, kernel = with_edges((1, 100, 3, 4), I32), with_edges((2, 100, 3, 2), I32)
    agrees(lambda x, kernel: lax.conv(x, kernel, (1, 1), "SAME"), image, kernel)
    codes = np.full((2, 3000), 127, I8)
    agrees(lambda x: lax.dot(x, x.T, preferred_element_type=I32), codes)


def test_convolutions_that_the_layer_lacks(agrees):
    def convolve(x, kernel):
        return lax.conv(x, kernel, (1, 2, 1, 1)[: x.ndim - 2], "SAME")

    agrees(convolve, random((1, 2, 3, 4, 3, 2)), random((3, 2, 2, 2, 1, 2)))
    agrees(convolve, random((1, 2, 5, 6)), random((3, 2, 3, 2)), symbols=("...", "n, _, _, _"))
