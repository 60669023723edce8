"""Each form that tuning may choose gives XLA's results."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax import lax
from samples import F16, random

import stablehlo_trt as strt
from stablehlo_trt import forms, pipeline
from stablehlo_trt.api.executable import build_executable
from stablehlo_trt.comparison import difference
from stablehlo_trt.passes.effects import spelling


def convolve(x, shape, stride=(1, 1), **options):
    kernel = jnp.asarray(random(shape) / np.sqrt(np.prod(shape[:-1])), F16)
    layout = ("NHWC", "HWIO", "NHWC")
    return lax.conv_general_dilated(x, kernel, stride, "SAME", dimension_numbers=layout, **options)


def convolutions(x):
    return convolve(x, (3, 2, 16, 8), rhs_dilation=(2, 1)) + 1, convolve(x, (3, 3, 16, 8), (2, 2))


def depthwise(x):
    return [
        convolve(x, (size, 3, 1, 16), (1, step), feature_group_count=16) for size, step in ((5, 1), (3, 2))
    ]


def attention(x):
    def heads(seed):
        return (x[0] @ jnp.asarray(random((16, 16), seed=seed) / 4, F16)).reshape(6, 7, 2, 8)

    scores = jnp.einsum("bqhd,bkhd->bhqk", heads(0), heads(1), preferred_element_type=jnp.float32) / 4
    shares = jax.nn.softmax(jnp.where(jnp.tri(7, dtype=bool), scores, -jnp.inf)).astype(F16)
    return [jnp.einsum("bhqk,bkhd->bqhd", shares, heads(2))]


def encoder_layer(x):
    """One product with a bias gives all heads. The rows of the last sequence see no key, and are cleared."""
    weights = jnp.asarray(random((17, 64)) / 4, F16)
    q, k, v = jnp.unstack((x[0] @ weights[:16, :48] + weights[16, :48]).reshape(6, 7, 3, 2, 8), axis=2)
    is_kept = (jnp.arange(7) < 5 - jnp.arange(6)[:, None] + (x[1, ..., 0] > 9))[:, None, None]
    scores = jnp.einsum("bqhd,bkhd->bhqk", q, k, preferred_element_type=jnp.float32) / 4
    shares = jax.nn.softmax(jnp.where(is_kept, scores, -jnp.inf)).astype(F16)
    heads = jnp.where(is_kept.any(-1, keepdims=True), shares @ v.swapaxes(1, 2), 0)
    return [heads.swapaxes(1, 2).reshape(6, 7, 16) @ weights[:16, 48:] + weights[16, 48:]]


def group_norm(x):
    groups = (x + 3).transpose(0, 3, 1, 2).reshape(2, 4, -1).astype(jnp.float32)
    return [jax.nn.standardize(groups).reshape(2, 16, 6, 7).transpose(0, 2, 3, 1)]


FUNCTIONS = {
    "products": attention,
    "convolutions": convolutions,
    "depthwise": depthwise,
    "attention": attention,
    "norms": lambda x: [jax.nn.standardize(x.astype(jnp.float32))],
    "norms=channels-last": group_norm,
    "projections": attention,
    "projections=direct": encoder_layer,
    "rows": lambda x: [x @ jnp.asarray(random((16, 8)), F16) + 1],
}
# At this size, these are the defaults.
SAME = ["convolutions=products", "depthwise=layers", "projections=merged"]


@pytest.mark.parametrize(
    "form", [each for each in forms.ALTERNATIVES if "level" not in each], ids=forms.spelled
)
def test_a_form_changes_the_network_and_not_the_results(device, form):
    function = FUNCTIONS.get(forms.spelled(form)) or FUNCTIONS[next(iter(form))]
    x = random((2, 6, 7, 16), F16)
    with jax.default_device(jax.devices("cpu")[0]):
        source, expected = jax.export.export(jax.jit(function), platforms=["cpu"])(x), function(x)
    prepared, options, _ = pipeline.front_end(source, None, {"fallback": False})
    partitioned, report = pipeline.partition(prepared, options, [])
    (name,) = (each.name for each in report.segments)
    forms.set_forms(partitioned.function(name), form)
    compilation = pipeline.compile_program(partitioned, options, [])

    default = pipeline.compile_program(prepared, options, []).lowered
    forms.set_forms(default.function(name), form)
    is_same = spelling(default.function(name)) == spelling(compilation.lowered.function(name))
    assert is_same == (forms.spelled(form) in SAME)
    for ours, theirs in zip(build_executable(compilation, device)(x), expected, strict=True):
        assert difference(np.asarray(ours), np.asarray(theirs))[0] < 4e-3


def test_an_unknown_form_is_refused():
    source = 'func.func @main() attributes {trt.forms = {norms = "fast"}} { return }'
    with pytest.raises(strt.CompileError, match='forms cannot have norms = "fast"'):
        strt.PassManager("trt-finalize").run(strt.read(source))
