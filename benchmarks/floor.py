"""The least time that the hardware allows, from the rates it is measured to reach."""

from collections.abc import Sequence
from functools import partial

import jax
import numpy as np

from .harness import Figure, Job
from .models.model import Initializer, Model
from .routes import with_jax


def _product(size: int) -> Model:
    matrix = Initializer("float16").uniform([size, size])
    return Model(lambda a, b: (a @ b,), {}, (matrix, matrix), flops=2 * size**3, least_bytes=0)


def _stream(size: int) -> Model:
    def read(x: jax.Array) -> tuple[jax.Array]:
        return (x.sum(axis=1),)

    matrix = np.ones((4 * size, size), np.float32)
    return Model(read, {}, (matrix,), flops=0, least_bytes=matrix.nbytes)


def jobs(device: str) -> list[Job]:
    size = 8192 if device == "cuda" else 256
    return [Job(name, "floor", partial(with_jax, partial(model, size))) for name, model in _PROBES.items()]


def milliseconds(workload: str, figures: Sequence[Figure]) -> float | None:
    """The longer of the time for a workload's arithmetic and the time to read its weights and inputs."""
    needs = next((x.facts for x in figures if x.workload == workload and "flops" in x.facts), None)
    probes = [(x.workload, x.milliseconds, x.facts) for x in figures if x.route == "floor" and x.milliseconds]
    if needs is None or len(probes) < len(_PROBES):
        return None
    return float(max(needs[name] / facts[name] * time for name, time, facts in probes))


_PROBES = {"flops": _product, "least_bytes": _stream}
