"""A seeded sample of generated programs, and the comparison that judges them. fuzz.py runs more."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from generator import FAMILIES, check, large, programs
from generator.comparison import difference
from generator.large.check import difference as large_difference
from generator.program import Block, Program, Step, Value
from hypothesis import HealthCheck, Phase, given, seed, settings


@pytest.mark.parametrize("dynamic", [False, True], ids=["static", "dynamic"])
@pytest.mark.parametrize("family", FAMILIES)
def test_generated_programs_agree_with_xla(device, family, dynamic):
    @seed(0)
    @settings(
        max_examples=4 if dynamic else 8,
        deadline=None,
        database=None,
        phases=[Phase.generate],  # Shrinking takes minutes, and is left to fuzz.py.
        suppress_health_check=list(HealthCheck),
    )
    @given(programs([family, "pointwise"], dynamic, most_steps=4))
    def agrees(program):
        check(program, device)

    agrees()


@pytest.mark.parametrize("family", large.FAMILIES)
def test_a_large_program_agrees_with_xla(device, family):
    # The NumPy reference would take minutes at full size.
    limit = {"most": 2**12} if device == "cpu" else {}
    large.check(large.draw_program(1, [family], **limit), device)


def test_the_large_comparison_sees_one_wrong_element():
    want = np.arange(100_000, dtype=np.float32)
    got = np.where(want == 70_000, want + 1, want)
    assert "[70000] is 70001.0" in large_difference(got, want, tolerance=0)
    assert large_difference(got, want, tolerance=1e-4) is None
    assert large_difference(np.where(want == 5, np.nan, want), want, tolerance=1e-4)


def accepts(function, x, answer, exact=False):
    """Whether the comparison takes `answer(XLA's result)` for a right one."""
    spec = jax.eval_shape(function, x)
    argument, result = Value(x.shape, x.dtype, exact=True), Value(spec.shape, spec.dtype, exact)
    main = Block([argument], [Step(function, [argument], [result])], [result])
    program = Program(main, constants={}, fills={}, x64=False, sizes=[{}], families=[], xla_choice=None)
    (expected,) = program.run_on_xla([x])
    return difference(program, [x], [np.asarray(answer(expected), expected.dtype)], [expected]) is None


def test_exact_results_may_not_differ_in_the_last_bit():
    assert accepts(jnp.flip, np.float32([1, np.nan]), np.copy, exact=True)
    assert not accepts(jnp.flip, np.float32([1, 2]), lambda y: np.nextafter(y, 9), exact=True)
    assert not accepts(jnp.flip, np.int32([2**30, 1]), lambda y: y | 1, exact=True)


def test_a_sum_may_differ_by_the_rounding_of_its_terms_only():
    cancelling = np.float32([1e4, 1e-3, -1e4])
    assert accepts(jnp.sum, cancelling, lambda y: y + 1e-3)
    assert not accepts(jnp.sum, cancelling, lambda y: y + 0.1)
    assert not accepts(jnp.sum, np.float32([1, 2, 3]), lambda y: y * 1.0001)


def test_a_dropped_nan_or_infinity_is_a_mismatch():
    assert not accepts(jax.nn.softmax, np.float32([1, np.nan]), np.nan_to_num)
    assert not accepts(jnp.sum, np.float32([1, np.inf]), np.nan_to_num)


def test_an_intermediate_may_overflow_or_be_kept_wider():
    for answer in (np.inf, 300):
        assert accepts(lambda x: jnp.sqrt(x * x), np.float16([300]), lambda _, answer=answer: [answer])


def test_the_maximum_of_two_zeros_may_be_either():
    assert accepts(lambda x: 1 / x.max(), np.float32([0.0, -0.0]), np.negative)
