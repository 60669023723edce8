"""Whether results agree with XLA's."""

import functools

import jax.numpy as jnp
import numpy as np

from .rounding import possible_results

_MARGIN = 3


def _same(a, b):
    return (a == b) | ((a != a) & (b != b))


def _within(got, values, eps):
    """Where `got` is near the range of `values`. Anything is, if rounding decides whether they are finite."""
    finite = np.isfinite(values)
    low, high = values.min(0), values.max(0)
    slack = _MARGIN * (high - low) + eps * np.maximum(abs(low), abs(high))
    settled = _same(values, values[0]).all(0)
    return np.where(
        finite.all(0), (low - slack <= got) & (got <= high + slack), ~settled | _same(got, values[0])
    )


def difference(program, inputs, actual, expected):
    """Describes the first difference that rounding does not explain, or gives None."""
    if len(actual) != len(expected):
        return f"{len(actual)} results, expected {len(expected)}"
    possible = functools.cache(lambda: possible_results(program, inputs))
    for index, (value, got, want) in enumerate(zip(program.main.results, actual, expected, strict=True)):
        if (got.dtype, got.shape) != (want.dtype, want.shape):
            return f"result {index} is {got.dtype}{got.shape}, expected {want.dtype}{want.shape}"
        with np.errstate(all="ignore"):
            if value.kind == "f":
                got, want = got.astype(np.float64), want.astype(np.float64)
            agrees = _same(got, want)
            if not value.exact:
                eps = float(jnp.finfo(value.dtype).eps)
                agrees |= np.isclose(got, want, rtol=2 * eps, atol=0)
                if not agrees.all():
                    agrees |= _within(got, np.concatenate([want[None], possible()[index]]), eps)
        if not agrees.all():
            at = tuple(map(int, np.argwhere(~agrees)[0]))
            share = f"{(~agrees).sum()} of {got.size} differ"
            return f"result {index}{list(at)} is {got[at]}, expected {want[at]} ({share})"
    return None
