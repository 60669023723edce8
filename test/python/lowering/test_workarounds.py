"""Workarounds.h: programs that TensorRT-RTX 1.6 gets wrong, or crashes on, as they stand."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax import lax
from samples import BF16, BOOL, F16, F32, FLOATS, I8, I32, difference, random, with_edges

import stablehlo_trt as strt


def products_of_functions(x, y):
    return {
        "adds a term": jnp.exp(x) @ jnp.cos(y),
        "adds a NaN": jnp.log(x) @ y,
        "transposed": jnp.exp(y).T @ jnp.exp(x).T,
        "hidden layer": jnp.log(y @ x + x[0]) @ y,
        "selected": jnp.where(x > 0, x, jnp.nan) @ y,
    }


@pytest.mark.parametrize("symbols", [None, ("_, n", "n, _")], ids=["static", "dynamic"])
@pytest.mark.parametrize("dtype", FLOATS, ids=str)
def test_a_product_of_an_odd_number_of_terms(agrees, dtype, symbols):
    x, y = (np.random.default_rng(0).uniform(0.5, 1, shape).astype(dtype) for shape in ((8, 13), (13, 8)))
    agrees(products_of_functions, x, y, symbols=symbols, shortest=3)


@pytest.mark.parametrize("symbols", [None, ("n, ...", "...", "n")], ids=["static", "dynamic"])
@pytest.mark.parametrize("dtype", FLOATS, ids=str)
@pytest.mark.parametrize(("batch", "channels"), [(3, 3), (5, 2), (3, 1)])
def test_a_number_for_each_image_is_no_bias(agrees, batch, channels, dtype, symbols):
    def function(x, kernel, shifts):
        def convolve(scale, padding="SAME"):
            return lax.conv(x, kernel * scale, (1, 1), padding)

        column = shifts[:, None, None, None]
        return {
            "added": convolve(1) + column,
            "after a bias": convolve(2) + kernel[:, 0, :1, :1] + column,
            "channels last": column + convolve(0.5).transpose(0, 2, 3, 1),
            "flattened": convolve(-1).reshape(x.shape[0], -1) + shifts[:, None],
            "one pixel": convolve(1, "VALID") + column,
        }

    shapes = (batch, 2, 3, 3), (channels, 2, 3, 3), (batch,)
    agrees(function, *(random(shape, dtype) / 2 for shape in shapes), symbols=symbols, shortest=2)


@pytest.mark.parametrize("dtype", FLOATS, ids=str)
def test_a_convolution_divided_by_one_number(agrees, dtype):
    def function(x, kernel):
        return (lax.conv(x, kernel, (1, 1), "SAME") / 3 + 0.25) * 0.75 + x

    agrees(function, random((2, 4, 5, 5), dtype), random((4, 4, 3, 3), dtype))


@pytest.mark.parametrize("symbols", [None, ("n, _",)], ids=["static", "dynamic"])
def test_a_loop_gives_its_last_count(agrees, symbols):
    def count(x, limit):
        return lax.while_loop(lambda s: s[0] < limit, lambda s: (s[0] + 2, s[1] + s[1]), (0, x))

    def nested(i, x):
        last, x = count(x, i)
        return x + last

    agrees(lambda x: count(x, 7), random((3, 2), I32), symbols=symbols)
    agrees(lambda x: lax.fori_loop(0, 4, nested, x), random((3, 2), I32), symbols=symbols)


@pytest.mark.parametrize("symbols", [None, ("n, _",)], ids=["static", "dynamic"])
def test_a_carried_value_is_updated_once(agrees, symbols):
    def function(x):
        def step(carried, row):
            return (carried * row,) * 2

        def grow(state):
            return state[0] * 1.5, state[1] + state[0] * 1.5

        return (
            lax.scan(step, x[:, :1], x[:, :1], reverse=True),
            lax.while_loop(lambda state: state[0].sum() < 99, grow, (jnp.abs(x[0]), x)),
        )

    agrees(function, random((3, 8)), symbols=symbols)


PARTS_OF_ONE_TENSOR = {
    "first row": lambda e: (e - e[:1]).sum(0),
    "first column": lambda e: (e - e[:, :1]).max(1),
    "after the reduction": lambda e: e - e.sum(1, keepdims=True) - e[:, :1],
    "into a softmax": lambda e: jax.nn.softmax(e - e[:1], 0),
    "into a product": lambda e: (e - e[:1]).T @ e[:, 1],
    "pairs": lambda e: (lambda column: (column < column.T).sum(1))(jnp.cos(e[:, :1])),
    "flags of rows": lambda e: (
        lambda flags: jnp.where(flags[:, :, None], e[:, None], e[None] * ~flags).sum(1) + flags
    )(e.max(1, keepdims=True) > 1.5),
    "shares": lambda e: (e / (e * e).sum(1, keepdims=True)).sum(),
    "log of a softmax": lambda e: jax.nn.log_softmax(e).sum(),
    "softmax": lambda e: (jax.nn.softmax(e) * e).sum(),
    "layer norm": lambda e: (jax.nn.standardize(e, algorithm="stable", epsilon=0.5) * e).sum(),
    "RMS norm": lambda e: (e * lax.rsqrt((e * e).mean(1, keepdims=True) + 0.5)).sum(),
    "quadratic form": lambda e: ((e @ random(e.shape[1:] * 2)) * e).sum(),
    "Gram matrix": lambda e: (e @ e.T).sum(1),
}


@pytest.mark.parametrize(("width", "symbols"), [(2, None), (3, ("n, _",)), (6, None), (8, None)], ids=str)
@pytest.mark.parametrize("name", PARTS_OF_ONE_TENSOR)
def test_a_reduction_reads_one_tensor_at_two_indices(agrees, name, width, symbols):
    function = PARTS_OF_ONE_TENSOR[name]
    agrees(lambda x: function(jnp.exp(x)), random((9, width)) / 2, symbols=symbols)


@pytest.mark.parametrize("symbols", [None, ("_, n, _, _",)], ids=["static", "dynamic"])
@pytest.mark.parametrize("place", ["in a loop", "in a branch", "beside a loop"])
def test_attention_with_control_flow(agrees, place, symbols):
    def attend(x):
        shared, seen = x[:, :, :2], jnp.arange(x.shape[1]) % 3 < 2
        x = jax.nn.dot_product_attention(x, shared, -shared, is_causal=True)
        x = jax.nn.dot_product_attention(x, x, x, mask=seen[None, None, None])
        return jax.nn.dot_product_attention(x, x, x, bias=x[0, :, 0, 0][None, None, None])

    function = {
        "in a loop": lambda x: lax.fori_loop(0, 2, lambda _, x: attend(x), x),
        "in a branch": lambda x: lax.cond(x[0, 0, 0, 0] < 9, attend, jnp.cos, x),
        "beside a loop": lambda x: (attend(x), lax.fori_loop(0, x.shape[1], lambda _, y: y * 2, x[0, 0, 0])),
    }[place]
    agrees(function, random((2, 7, 4, 16), BF16), symbols=symbols)


@pytest.mark.parametrize("symbols", [None, ("_, _, n, _", "...")], ids=["static", "dynamic"])
@pytest.mark.parametrize(("inputs", "outputs", "groups"), [(4, 12, 4), (3, 2, 1), (8, 16, 1)])
@pytest.mark.parametrize("dtype", [F32, F16], ids=str)
def test_deconvolutions(agrees, dtype, inputs, outputs, groups, symbols):
    def function(x, kernel):
        return [
            lax.conv_general_dilated(x, kernel, (1, 1), [(2, 1), (1, 0)], steps, feature_group_count=groups)
            for steps in ((1, 2), (2, 2), (2, 3))
        ]

    kernel = random((outputs, inputs // groups, 2, 2), dtype) / 4
    agrees(function, random((3, inputs, 3, 2), dtype), kernel, symbols=symbols)


@pytest.mark.parametrize(
    ("dtype", "shape", "kernel", "steps", "symbols"),
    [
        (F16, (1, 3, 2, 3, 2), (2, 3, 2, 2, 2), (3, 2, 3), None),
        (F32, (3, 4, 3, 1), (12, 1, 2, 2), (1, 2), "_, _, n, _"),
        (F32, (1, 3, 2, 3, 2), (2, 3, 1, 2, 1), (2, 3, 2), None),
        (F16, (2, 6, 3, 4), (6, 1, 1, 2), (2, 3), None),
        (F32, (3, 3, 2, 3, 2), (2, 3, 2, 2, 2), (2, 2, 2), "n, ..."),
        (F16, (3, 5, 3, 1), (1, 5, 1, 3), (3, 2), "n, _, n, _"),
    ],
    ids=[
        "f16 volume",
        "dynamic groups",
        "volume with gaps",
        "depthwise gaps",
        "dynamic volume",
        "odd channels",
    ],
)
def test_rare_deconvolutions(agrees, dtype, shape, kernel, steps, symbols):
    def function(x, weights):
        padding = [(size - 1, size - 1) for size in kernel[2:]]
        groups = shape[1] // kernel[1]
        return lax.conv_general_dilated(
            x, weights, [1] * len(steps), padding, steps, feature_group_count=groups
        )

    arrays = random(shape, dtype), random(kernel, dtype) / 4
    agrees(function, *arrays, symbols=symbols and (symbols, "..."), precision=None, tolerance=6e-3)


@pytest.mark.parametrize("narrow", ["q", "k", "v", "kv"])
@pytest.mark.parametrize("dtype", [F16, BF16], ids=str)
def test_attention_of_mixed_types(device, dtype, narrow):
    def function(mask, *operands):
        return jax.nn.dot_product_attention(*(x.astype(F32) for x in operands), mask=mask).astype(dtype)

    arrays = [random((1, 1, 8, 8), BOOL)]
    arrays += [
        random((2, 8, 1, 8), dtype if name in narrow else F32, seed) for seed, name in enumerate("qkv")
    ]
    with jax.default_device(jax.devices("cpu")[0]):
        lowered, expected = jax.jit(function).lower(*arrays), function(*arrays)
    (actual,) = strt.compile(lowered, device=device, fallback=False, cache=False)(*arrays)
    assert difference(actual, expected) is None


def test_a_convolution_of_odd_channels_down_to_one_pixel(agrees):
    kernel = jnp.asarray(random((1, 13, 3), F16) / 4)
    agrees(
        lambda x: lax.conv(x, kernel, (1,), [(-1, 2)]).astype(F32), random((3, 13, 2), F16), tolerance=4e-3
    )


@pytest.mark.parametrize("symbols", [None, ("n, _, _", "...")], ids=["static", "dynamic"])
def test_a_depthwise_convolution_of_odd_channels(agrees, symbols):
    def function(x, kernel):
        x = lax.conv_general_dilated(x, kernel, (1,), [(2, 3)], rhs_dilation=(3,), feature_group_count=7)
        return lax.conv_general_dilated(x, random((21, 1, 2), F16), (2,), [(2, 2)], feature_group_count=7)

    agrees(function, random((3, 7, 2), F16), random((7, 1, 3), F16), symbols=symbols, shortest=2)


def chain_of_products(x, y, z):
    x = jnp.einsum("anb,nc->abc", x, y)
    x = jnp.einsum("abc,dae->bcde", x, random((4, 4, 2)))
    return jnp.einsum("bcde,fgc->bdefg", x, z)


def test_a_chain_of_products_over_inner_dimensions(agrees):
    arrays = random((4, 9, 5)), random((9, 3)), random((2, 2, 3))
    agrees(chain_of_products, *arrays, symbols=("_, n, _", "n, _", "..."))


def test_integer_arithmetic_after_a_product_is_exact(agrees):
    def function(x, y):
        kernel = jnp.asarray(random((7, 1, 1), I32))
        return lax.conv_general_dilated(x, kernel, (1,), [(0, 2)], feature_group_count=7), y @ y

    agrees(function, random((16, 7, 5), I32), with_edges((64, 64), I32))


def test_a_nan_times_a_constant_zero(agrees):
    agrees(lambda x: jnp.exp(x) @ np.zeros((1, 1), F32), np.array([[1], [np.nan], [2]], F32))


def test_the_largest_float_in_an_exact_product(agrees):
    x, y = random((8, 16)), random((16, 8)) / 8
    x[:, 0], y[0, :4] = np.finfo(F32).max, 0
    agrees(jnp.matmul, x, y)


def attend(q, k, v):
    return jnp.einsum("bhts,bshd->bthd", jax.nn.softmax(jnp.einsum("bthd,bshd->bhts", q, k) / 4), v)


@pytest.mark.parametrize("symbols", [None, ("_, n, ...", "...")], ids=["static", "dynamic"])
@pytest.mark.parametrize("source", ["given", "computed", "scanned", "carried"])
@pytest.mark.parametrize("dtype", FLOATS, ids=str)
def test_attention_to_constant_keys(agrees, dtype, source, symbols):
    keys = random((2, 2, 24, 4, 16), dtype, 1)

    def computed(q, v):
        k = jnp.asarray(keys[0])
        for _ in range(8):
            k = jnp.maximum(k, -k * 2) / 2 - 0.5
        return attend(q, k, v)

    function = {
        "given": lambda q, v: attend(q, keys[0], v),
        "computed": computed,
        "scanned": lambda q, v: lax.scan(lambda q, k: (attend(q, k, v), None), q, keys)[0],
        "carried": lambda q, v: lax.fori_loop(0, 2, lambda _, x: (attend(*x, v), -x[1]), (q, keys[0]))[0],
    }[source]
    arrays = random((2, 8, 4, 16), dtype), random((2, 24, 4, 16), dtype, 2)
    agrees(function, *arrays, symbols=symbols, tolerance=0.06 if dtype == BF16 else 0.01)


@pytest.mark.parametrize("is_inverted", [False, True])
@pytest.mark.parametrize("fill", [-np.inf, -1e9])
@pytest.mark.parametrize("dtype", FLOATS, ids=str)
def test_one_query_under_a_given_mask(agrees, dtype, fill, is_inverted):
    def step(q, k, v, mask):
        scores = jnp.einsum("bhqd,bhkd->bhqk", q, k, preferred_element_type=np.float32) / 8
        shares = jax.nn.softmax(jnp.where(~mask if is_inverted else mask, scores, fill))
        return jnp.einsum("bhqk,bhkd->bhqd", shares.astype(dtype), v)

    arrays = [random((4, 8, count, 64), dtype, seed) for seed, count in enumerate((1, 1000, 1000))]
    mask = np.arange(1000) < np.array([0, 1, 613, 1000]).reshape(4, 1, 1, 1)
    agrees(step, *arrays, mask, tolerance=0.06 if dtype == BF16 else 0.01)


@pytest.mark.parametrize("operand", range(3), ids=list("qkv"))
@pytest.mark.parametrize("dtype", FLOATS, ids=str)
def test_attention_keeps_nan(agrees, dtype, operand):
    arrays = [random((2, 24, 4, 16), dtype, seed) for seed in range(3)]
    arrays[operand][1, 3, 2, 5] = np.nan
    agrees(attend, *arrays, tolerance=0.06 if dtype == BF16 else 0.01)


def test_attention_sums_f16_in_f32(device):
    q, k = np.zeros((1, 16, 1, 64), F16), np.zeros((1, 4096, 1, 64), F16)
    v = np.full(k.shape, 100.5, F16)
    (mean,) = strt.compile(jax.jit(attend).lower(q, k, v), device=device, fallback=False)(q, k, v)
    np.testing.assert_array_equal(mean, 100.5)


def balance(x):
    x = x / x.sum(0, keepdims=True)
    return x / x.sum(1, keepdims=True)


STEPS_THAT_MULTIPLY_READS = {
    "sums": balance,
    "softmaxes": lambda x: jax.nn.softmax(jax.nn.softmax(x, 0) * 3, 1) * 3,
    "products": lambda x: jnp.sin(jnp.dot(x, x, precision="highest") / 4),
    "slices": lambda x: jnp.sin(x + x[::-1] / 2 + x[:, ::-1] / 4),
    "gathers": lambda x: jnp.sin(x + x[jnp.array([2, 0, 3, 1])] / 2 + x[:, jnp.array([1, 3, 0, 2])] / 4),
    "elements": lambda x: jnp.stack([jnp.sin(x[i, i] + x[3 - i, 0] / 2) for i in range(4)]) + x / 2,
    "sorts": lambda x: jnp.sort(x, 0).T,
    "booleans": lambda x: jnp.where((x > 1) ^ (x > 1).all(0) ^ (x < 1).any(1, keepdims=True), x, 2 - x),
}


@pytest.mark.parametrize("loop", [False, True], ids=["chain", "loop"])
@pytest.mark.parametrize("name", STEPS_THAT_MULTIPLY_READS)
def test_kernels_do_not_grow_exponentially(agrees, name, loop):
    step = STEPS_THAT_MULTIPLY_READS[name]

    def function(x):
        return lax.fori_loop(0, 6, lambda _, x: step(x), x, unroll=not loop)

    x = np.random.default_rng(0).uniform(0.5, 1.5, (4, 4)).astype(F32)
    agrees(function, x, tolerance=1e-4)
    (engine,) = strt.compile(jax.jit(function).lower(x), device="cpu", cache=False).engines
    assert len(engine.plan) < 8 << 20


def settle(x, unroll):
    """Each round doubles the paths from the argument to the result."""

    def three_rounds(_, x):
        for _ in range(3):
            x = x + jnp.sin(x) / 8
        return x

    return lax.fori_loop(0, 12, three_rounds, x, unroll=unroll)


PROGRAMS_OF_MANY_PATHS = {
    "ahead of a sum": lambda x: settle(x, True).sum(1),
    "after a sum": lambda x: settle(x - x.sum(1, keepdims=True) / 64, True),
    "in a loop": lambda x: settle(x, False).max(1),
    "ahead of a product": lambda x: jnp.dot(settle(x, True), x[0], precision="highest"),
    "remainder": lambda x: jax.nn.softmax(lax.rem(x * 64, x[::-1])),
}


@pytest.mark.parametrize("name", PROGRAMS_OF_MANY_PATHS)
def test_the_builder_does_not_take_exponential_time(agrees, name):
    x = np.random.default_rng(0).uniform(0.5, 1.5, (16, 16)).astype(F32)
    agrees(PROGRAMS_OF_MANY_PATHS[name], x, tolerance=1e-4)


def test_a_deconvolution_of_bf16(agrees):
    def function(x, kernel):
        return lax.conv_general_dilated(x, kernel, (1, 1), [(1, 1), (1, 1)], (2, 2))

    agrees(function, random((2, 8, 3, 3), BF16), random((8, 8, 2, 2), BF16) / 4)


@pytest.mark.parametrize(
    ("on_true", "on_false"),
    [("%limit, %last", "%limit, %i"), ("%limit, %limit", "%one, %last")],
    ids=["same", "unused"],
)
def test_a_conditional_with_needless_results(text_agrees, on_true, on_false):
    """JAX would leave such results out."""
    i32 = "tensor<i32>"
    text = f"""
    func.func @main(%flag: tensor<i1>, %limit: {i32}, %start: {i32}) -> {i32} {{
      %one = stablehlo.constant dense<1> : {i32}
      %loop:2 = stablehlo.while(%i = %one, %last = %start) : {i32}, {i32} cond {{
        %goes_on = stablehlo.compare LT, %i, %limit : ({i32}, {i32}) -> tensor<i1>
        stablehlo.return %goes_on : tensor<i1>
      }} do {{
        %next = stablehlo.add %i, %one : {i32}
        %chosen:2 = "stablehlo.if"(%flag) ({{
          stablehlo.return {on_true} : {i32}, {i32}
        }}, {{
          stablehlo.return {on_false} : {i32}, {i32}
        }}) : (tensor<i1>) -> ({i32}, {i32})
        stablehlo.return %next, %chosen#0 : {i32}, {i32}
      }}
      return %loop#1 : {i32}
    }}"""
    text_agrees(text, np.array(False), np.array(4, I32), np.array(7, I32))


@pytest.mark.parametrize("dtype", [F32, F16], ids=str)
def test_a_quantized_product_of_large_codes(device, dtype):
    """The products of the codes sum to about a million."""
    x, w = (1 + random((64, 128)) / 16).astype(dtype), (1 + random((128, 64)) / 16).astype(dtype)

    def function(x):
        return jax.nn.relu(x @ w) @ w.T / 64

    options = {"precision": "int8", "calibration": [x], "fallback": False, "cache": False}
    (actual,) = strt.compile(jax.jit(function).lower(x), device=device, **options)(x)
    expected = x.astype(F32) @ w.astype(F32) @ w.T.astype(F32) / 64
    assert difference(actual.astype(F32), expected, 0.02) is None


def test_an_exact_product_keeps_all_bits(agrees):
    agrees(jnp.matmul, random((128, 64)), random((64, 128)), tolerance=1e-4)


# The highest precision splits products, and odd channels are padded. Either hides the faults that follow.
IN_TF32 = {"precision": None, "tolerance": 1e-2}


@pytest.mark.parametrize("place", ["in", "beside"])
def test_f32_attention_with_a_loop(agrees, place):
    def function(x, count):
        if place == "in":
            return lax.fori_loop(0, count, lambda _, y: attend(y, y, y), x)
        return attend(x, x, x) + lax.fori_loop(0, count, lambda _, y: y / 2, x)

    agrees(function, random((2, 8, 4, 16)) / 2, np.array(2, I32), **IN_TF32)


def test_a_tf32_convolution_divided_by_one_number(agrees):
    def function(x, kernel):
        return (lax.conv(x, kernel, (1, 1), "SAME") / 3 + 0.25) * 0.75 + x

    agrees(function, random((2, 8, 5, 5)), random((8, 8, 3, 3)) / 4, **IN_TF32)


@pytest.mark.parametrize("symbols", [None, ("n, ...", "...", "n")], ids=["static", "dynamic"])
@pytest.mark.parametrize("batch", [8, 5])
def test_a_tf32_convolution_plus_a_number_for_each_image(agrees, batch, symbols):
    def function(x, kernel, shifts):
        return lax.conv(x, kernel, (1, 1), "SAME") + shifts[:, None, None, None]

    arrays = random((batch, 8, 3, 3)), random((8, 8, 3, 3)) / 8, random((batch,))
    agrees(function, *arrays, symbols=symbols, shortest=2, **IN_TF32)


@pytest.mark.parametrize("symbols", [None, ("_, n, _", "n, _", "...")], ids=["static", "dynamic"])
def test_a_chain_of_tf32_products(agrees, symbols):
    arrays = random((4, 9, 5)), random((9, 3)) / 3, random((2, 2, 3)) / 2
    agrees(chain_of_products, *arrays, symbols=symbols, **IN_TF32)


def test_a_tf32_product_of_a_transposed_batch_of_products(agrees):
    def function(x, y, z):
        x = jnp.einsum("abc,dea->bcde", x, y)
        x = jnp.einsum("bcde,fce->cbdf", x, z)
        return jnp.einsum("cbdf,hgb->cdfhg", x, random((3, 4, 6)) / 2)

    agrees(function, random((6, 6, 2)), random((4, 4, 6)) / 3, random((2, 2, 4)) / 2, **IN_TF32)


@pytest.mark.parametrize(
    "sizes", [(4, 5, 3, 4, 2), (9, 3, 7, 2, 5), (2, 4, 4, 4, 4), (16, 2, 10, 3, 6)], ids=str
)
def test_tf32_products_of_transposed_batches(agrees, sizes):
    a, b, c, d, e = sizes

    def function(x, y, z):
        chains = []
        for seed, order in enumerate(["abc", "bac", "acb", "cab"]):
            operand = jnp.einsum(f"abc->{order}", x * (seed + 1) / 4)
            for weights in (y, random(y.shape, seed=seed) / 4):
                middle = jnp.einsum(f"{order},dae->bcde", operand, weights)
                chains.append(
                    jnp.einsum(
                        "bcde,fc->bdef" if seed % 2 else "bcde,fb->cdef", middle, z[:, : c if seed % 2 else b]
                    )
                )
        return chains

    agrees(function, random((a, b, c)), random((d, a, e)) / 4, random((4, 10)) / 4, **IN_TF32)


@pytest.mark.parametrize("product", ["depthwise", "convolution", "matrices"])
def test_large_integers_after_a_tf32_product(agrees, product):
    def function(x, large):
        if product == "depthwise":
            kernel = jnp.asarray(random((8, 1, 1), I32))
            return lax.conv_general_dilated(large, kernel, (1,), [(0, 2)], feature_group_count=8)
        if product == "convolution":
            return lax.conv(x, x[:8, :, :1], (1,), "SAME", preferred_element_type=I32) + large
        return lax.dot(x.reshape(32, 32), x.reshape(32, 32), preferred_element_type=I32) + large.reshape(
            32, 32
        )

    large = np.random.default_rng(0).integers(-(2**30), 2**30, (16, 8, 8), I32)
    agrees(function, with_edges((16, 8, 8), I8), large, precision=None)


@pytest.mark.parametrize("length", [2, 3, 5, 4096, 16385])
@pytest.mark.parametrize("core", [jax.nn.softmax, jax.nn.log_softmax], ids=["softmax", "log"])
def test_a_softmax_of_large_scaled_logits(device, core, length):
    x, scale = random((16, length)), np.float32(3.3e12)
    # The oracle gets the rounded logits, since XLA too may fuse the product.
    with jax.default_device(jax.devices("cpu")[0]):
        lowered, expected = jax.jit(lambda x: core(x * scale)).lower(x), core(x * scale)
    (actual,) = strt.compile(lowered, device=device, fallback=False, cache=False)(x)
    assert difference(actual, expected, 1e-3) is None
