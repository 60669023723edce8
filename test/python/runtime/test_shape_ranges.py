"""Profiles, specialization, and the checks of dynamic dimensions."""

import jax.numpy as jnp
import numpy as np
import pytest
from runtime_support import around_fft, assert_computes, compiled, dense, exported, random, rows

import stablehlo_trt as strt
from stablehlo_trt.runtime import executable as executable_module

SUM = """
func.func @main(%a: tensor<?x32xf32> loc("a"), %b: tensor<?x32xf32> loc("b")) -> tensor<?x32xf32> {
  %sum = stablehlo.add %a, %b : tensor<?x32xf32>
  return %sum : tensor<?x32xf32>
}
"""
BOUNDED = SUM.replace("?x32xf32", "?x32xf32, #stablehlo.bounds<6, ?>")
COUNT = """
func.func @main(%n: tensor<1xi32> loc("n")) -> tensor<?xf32> {
  %count = stablehlo.dynamic_iota %n, dim = 0 : (tensor<1xi32>) -> tensor<?xf32>
  %twice = stablehlo.add %count, %count : tensor<?xf32>
  return %twice : tensor<?xf32>
}
"""


@pytest.mark.parametrize(("function", "engines"), [(dense, 1), (around_fft, 2)])
def test_profiles_share_their_engines(target, function, engines):
    executable = compiled(exported(function, "b, 32"), target, shapes=[[rows(1, 4)], [rows(8, 16)]])
    for count in (1, 16, 3, 8, 4, 16, 1, 3, 16, 1):
        x = random(count, 32)
        assert_computes(executable(x), function, x)
    assert [len(engine.profiles) for engine in executable.engines] == [2] * engines
    with pytest.raises(strt.InputError, match=r"(?s)argument 0.*dimension 0 is 5.*1 to 4.*8 to 16"):
        executable(random(5, 32))


def test_ranges_reach_inner_engines():
    def function(x):
        return dense(jnp.abs(jnp.fft.fft(jnp.concatenate([x, x * 2]))))

    executable = compiled(exported(function, "b, 32"), max_batch=5)
    inner = executable.engines[-1]
    assert ((2, 32), (10, 32)) in [(each.min, each.max) for each in inner.profiles[0] if each]


def test_a_call_outside_an_inner_range_is_specialized(target):
    def function(x):
        return dense(jnp.abs(jnp.fft.fft(x[: 1 + x.shape[0] % 3])))

    source = exported(function, "b + 3, 32")
    executable = compiled(source, target, shapes=[strt.ShapeRange(min=(6, 32), opt=(6, 32), max=(9, 32))])
    before = len(executable.engines)
    for count in (9, 8):
        assert_computes(executable(random(count, 32)), function, random(count, 32))
    assert len(executable.engines) > before


def test_without_ranges_a_bounded_number_of_shapes_is_kept(target, monkeypatch):
    monkeypatch.setattr(executable_module, "KEPT_SPECIALIZATIONS", 2)
    executable = compiled(exported(dense, "b, 32"), target)
    assert not executable.engines
    for count in (1, 2, 1, 3):
        assert_computes(executable(random(count, 32)), dense, random(count, 32))
    assert [engine.inputs[0].shape for engine in executable.engines] == [(1, 32), (3, 32)]
    assert_computes(executable(random(2, 32)), dense, random(2, 32))


def test_bounds_in_types_are_ranges(target):
    executable = compiled(BOUNDED, target)
    assert executable.signature.profiles[0][0] == rows(1, 6)
    assert_computes(executable(random(5, 32), random(5, 32)), np.add, random(5, 32), random(5, 32))
    with pytest.raises(strt.InputError, match="dimension 0 is 7, but the allowed range is 1 to 6"):
        executable(random(7, 32), random(7, 32))


@pytest.mark.parametrize("shapes", [None, [strt.ValueRange(min=1, max=9)]])
def test_an_integer_argument_decides_sizes(target, shapes):
    executable = compiled(COUNT, target, shapes=shapes)
    for count in (3, 9, 3, 9, 3, 9, 3):
        assert executable(np.array([count], np.int32))[0].tolist() == list(range(0, 2 * count, 2))
    assert len(executable.engines) == (1 if shapes else 2)
    with pytest.raises(strt.InputError, match=r"argument 0 \('n'\).*-1"):
        executable(np.array([-1], np.int32))


@pytest.mark.parametrize("options", [{}, {"max_batch": 8}])
@pytest.mark.parametrize("written", ["by hand", "by JAX"])
def test_dimensions_that_should_be_equal_are_named(written, options):
    executable = compiled(
        SUM if written == "by hand" else exported(lambda a, b: a + b, "n, 32", "n, 32"), **options
    )
    message = r"dimension 0 of argument 1 \('b'\) is 1, but should equal dimension 0 of .*'a'.* is 3"
    with pytest.raises(strt.InputError, match=message):
        executable(random(3, 32), random(1, 32))


def test_a_failed_assertion_is_reported():
    executable = compiled(exported(lambda x: x.reshape(-1, 64), "2*b, 32"), shapes=[rows(2, 8)])
    with pytest.raises(strt.InputError, match=r"argument 0 \('x'\) is float32\[3, 32\].*remainder 1"):
        executable(random(3, 32))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"shapes": [rows(1, 4)]}, "for each of the 2 arguments, got 1"),
        ({"shapes": [rows(1, 4), None]}, r"argument 1 \('b'\).*dimension 0 is dynamic"),
        ({"shapes": [rows(5, 4)] * 2}, "expected min <= opt <= max, got 5, 4, 4"),
        ({"shapes": [rows(-1, 4)] * 2}, "dimension 0 can be 0 to"),
        ({"shapes": [rows(1, 4, width=16)] * 2}, "dimension 1 is always 32"),
        ({"shapes": [strt.ShapeRange(min=(1,), max=(4,))] * 2}, "expected 2 dimensions in min"),
        ({"shapes": [strt.ValueRange(min=1, max=4)] * 2}, "is for an integer"),
        ({"shapes": [(1, 32), (1, 32)]}, "expected a ShapeRange"),
        ({"shapes": "1x32"}, "expected a list"),
        ({"shapes": [rows(1, 4), rows(2, 4)]}, "at the min of profile 0.*should equal"),
    ],
)
def test_inconsistent_ranges_are_refused(options, message):
    with pytest.raises(strt.CompileError, match=message):
        compiled(SUM, **options)


def test_max_batch_needs_a_dynamic_leading_dimension():
    with pytest.raises(strt.CompileError, match="max_batch: expected an argument with a dynamic leading"):
        compiled(exported(dense, (4, 32)), max_batch=4)


def test_a_range_holds_integers():
    with pytest.raises(strt.CompileError, match="expected integers for min"):
        strt.ShapeRange(min=(1.5, 2), max=(2, 2))


def test_the_start_of_a_slice_is_data_also_when_it_is_spelled_twice(target):
    source = """
    func.func @main(%x: tensor<?xf32>, %at: tensor<i32>) -> tensor<?xf32> {
      %one = stablehlo.constant dense<1> : tensor<1xi32>
      %length = stablehlo.get_dimension_size %x, dim = 0 : (tensor<?xf32>) -> tensor<i32>
      %lengths = stablehlo.reshape %length : (tensor<i32>) -> tensor<1xi32>
      %size = stablehlo.subtract %lengths, %one : tensor<1xi32>
      %start = stablehlo.reshape %at : (tensor<i32>) -> tensor<1xi32>
      %again = stablehlo.reshape %at : (tensor<i32>) -> tensor<1xi32>
      %limit = stablehlo.add %again, %size : tensor<1xi32>
      %y = stablehlo.real_dynamic_slice %x, %start, %limit, %one
        : (tensor<?xf32>, tensor<1xi32>, tensor<1xi32>, tensor<1xi32>) -> tensor<?xf32>
      return %y : tensor<?xf32>
    }"""
    x = np.arange(4, dtype=np.float32)
    for ranges in (
        [strt.ShapeRange(min=2, max=8), None],
        [strt.ShapeRange(min=2, max=8), strt.ValueRange(min=0, max=1)],
    ):
        executable = compiled(source, target, shapes=ranges)
        assert [executable(x, at)[0].tolist() for at in (0, 1)] == [[0, 1, 2], [1, 2, 3]]
