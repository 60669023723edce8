"""Runs a large program beside XLA, on the same device."""

import jax
import numpy as np

import stablehlo_trt as strt

from ..check import Mismatch, compile_strictly


class WrongOracle(Exception):
    """XLA on the GPU fails or differs from us, and XLA on the CPU sides with us."""


def difference(got, want, tolerance, noise=0):
    if (got.dtype, got.shape) != (want.dtype, want.shape):
        return f" is {got.dtype}{got.shape}, expected {want.dtype}{want.shape}"
    if want.dtype.kind in "biu":
        agrees = got == want
    else:
        got, want = got.astype(np.float32), want.astype(np.float32)
        agrees = (got == want) | (np.isnan(got) & np.isnan(want))
        if tolerance:
            typical = np.sqrt(np.mean(np.square(np.where(np.isfinite(want), want, 0), dtype=np.float64)))
            agrees |= np.isclose(got, want, rtol=tolerance, atol=tolerance * typical + noise)
    if agrees.all():
        return None
    at = tuple(map(int, np.unravel_index(np.argmin(agrees), agrees.shape)))
    return f"{list(at)} is {got[at]}, expected {want[at]} ({(~agrees).sum()} of {got.size} differ)"


def _differences(program, inputs, actual, device):
    with jax.default_device(jax.devices(device)[0]), jax.default_matmul_precision("highest"):
        try:
            expected = jax.device_get(jax.jit(program.oracle)(*inputs))
        except jax.errors.JaxRuntimeError as error:
            return f"XLA fails: {error}"
    found = (
        difference(got, want, program.tolerance, program.noise)
        for got, want in zip(actual, expected, strict=True)
    )
    return "; ".join(f"result {index}{problem}" for index, problem in enumerate(found) if problem)


def check(program, device, exported=None, must_build=True):
    """Raises a Mismatch if we fail, or differ from XLA. Gives the executable."""
    exported, options = exported or program.export(), {}
    least, most = program.sizes
    if program.is_dynamic:
        ends = zip(program.shapes(least), program.shapes(most), strict=True)
        options["shapes"] = [strt.ShapeRange(min=low, opt=high, max=high) for low, high in ends]
    executable, disputed = None, None
    for size in {least, most}:
        inputs = program.inputs(size)
        try:
            executable = executable or compile_strictly(exported, device, options, must_build)
            actual = [np.asarray(x) for x in executable(*inputs)]
        except Exception as error:
            problem = f"{program.description}: {type(error).__name__}: {error}"
            raise Mismatch(problem, exported, options, []) from error
        if problem := _differences(program, inputs, actual, device):
            disputed = f"{program.description}: {problem}"
            if device == "cpu" or _differences(program, inputs, actual, "cpu"):
                raise Mismatch(disputed, exported, options, [])
    if disputed:
        raise WrongOracle(disputed)
    return executable
