"""Measures the host time of a call with device arrays: the time until it returns, with the GPU keeping up."""

import argparse
import importlib
import importlib.util
import statistics
import sys
import time
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

import stablehlo_trt as strt

_LAYERS, _WIDTH = 12, 256
_BURST, _BURSTS = 20, 100
_RNG = np.random.default_rng(0)
_WEIGHTS = (_RNG.standard_normal((_LAYERS, _WIDTH, _WIDTH)) / _WIDTH**0.5).astype(np.float16)


def _activations(x: jax.Array) -> list[jax.Array]:
    """Both of each layer's."""
    found = [x]
    for weight in _WEIGHTS:
        found += [product := found[-1] @ weight, jnp.tanh(product)]
    return found[1:]


def _model(x: jax.Array) -> jax.Array:
    return _activations(x)[-1]


def _host_microseconds(call: Callable[[], object], wait: Callable[[Any], object]) -> float:
    """Bursts are too short to fill the driver's queue, so no call waits for the GPU."""
    times = []
    for _ in range(_BURSTS):
        start = time.perf_counter()
        for _ in range(_BURST):
            last = call()
        times.append((time.perf_counter() - start) / _BURST)
        wait(last)
    return 1e6 * statistics.median(times)


def _libraries() -> Iterator[tuple[str, Callable[[Any], Any], Callable[[Any], Any]]]:
    """Each installed library, with its ways to and from the GPU."""
    if importlib.util.find_spec("torch"):
        torch = importlib.import_module("torch")
        yield "torch", lambda x: torch.tensor(x, device="cuda"), lambda x: x.cpu().numpy()
    if importlib.util.find_spec("cupy"):
        cupy = importlib.import_module("cupy")
        yield "CuPy", cupy.asarray, cupy.asnumpy
    if jax.default_backend() == "gpu":
        yield "JAX", jax.device_put, np.asarray


def _calls(
    executable: strt.Executable, data: Any, place: Callable[[Any], Any]
) -> dict[str, Callable[[], Any]]:
    x, out = place(data), place(data)
    fresh = iter([place(data) for _ in range(_BURST * _BURSTS + 1)])
    calls: dict[str, Callable[[], Any]] = {
        "the same argument": lambda: executable(x),
        "a new address at each call": lambda: executable(next(fresh)),
    }
    return calls if isinstance(x, jax.Array) else calls | {"with out=": lambda: executable(x, out=(out,))}


def main() -> int:
    argparse.ArgumentParser(description=__doc__).parse_args()
    data = _RNG.standard_normal((8, _WIDTH)).astype(np.float16)
    jitted = jax.jit(_model)
    try:
        executable = strt.compile(jitted.lower(data), device="cuda", cache=False, placement="tensorrt")
    except strt.Error as error:
        sys.exit(f"error: {error}")
    expected = np.asarray(jitted(data))

    print("| Arrays | Call | Host time, µs |\n|---|---|---|")
    for library, place, fetch in _libraries():
        for name, call in _calls(executable, data, place).items():
            microseconds = _host_microseconds(call, lambda _: executable.synchronize())
            np.testing.assert_allclose(fetch(call()[0]), expected, atol=2e-2)
            print(f"| {library} | {name} | {microseconds:.1f} |")
    x = jax.device_put(data)
    baseline = _host_microseconds(lambda: jitted(x), jax.block_until_ready)
    print(f"| JAX | `jax.jit`, for comparison | {baseline:.1f} |")
    many = jax.jit(_activations)
    ours = strt.compile(many.lower(data), device="cuda", cache=False, placement="tensorrt")
    functions: dict[str, Callable[..., Any]] = {"24 results": ours, "24 results from `jax.jit`": many}
    for name, function in functions.items():
        print(f"| JAX | {name} | {_host_microseconds(partial(function, x), jax.block_until_ready):.1f} |")
    whole = _host_microseconds(lambda: executable(data), lambda _: None)
    print(f"| NumPy | with both copies and the wait for the GPU | {whole:.1f} |")
    return 0


if __name__ == "__main__":
    sys.exit(main())
