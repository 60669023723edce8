"""Measures what it costs for a tensor to cross between an engine and XLA."""

import sys
from functools import partial

import jax
import jax.numpy as jnp

from . import command
from .command import number
from .harness import Job
from .models.model import Initializer, Model
from .routes import with_jax, with_strt

_DETOURS = 4
_SIZES = {"4 kB": 1 << 10, "16 MB": 1 << 22}


def _chain(size: int) -> Model:
    def function(x: jax.Array) -> tuple[jax.Array]:
        for _ in range(_DETOURS):
            x = jnp.cos(2 * jnp.tanh(x))
        return (2 * jnp.tanh(x),)

    return Model(function, {}, (Initializer("float32").uniform([size]),), flops=0, least_bytes=4 * size)


def main() -> int:
    args = command.trial_parser(__doc__).parse_args()
    jobs = []
    for name, size in _SIZES.items():
        build = partial(_chain, size)
        whole = partial(with_strt, build, args, placement="tensorrt")
        detoured = partial(whole, xla_ops=["stablehlo.cosine"], min_segment_size=1)
        jobs += [
            Job(name, "jax", partial(with_jax, build)),
            Job(name, "whole", whole),
        ]
        jobs.append(Job(name, "split", detoured))
    figures = command.run("crossing", jobs, args)
    rows = []
    for name in _SIZES:
        _, one, split = (x.milliseconds for x in figures if x.workload == name)
        each = (split - one) / (2 * _DETOURS) if one and split else None
        rows.append([name, number(one), number(split), number(each, ".4f")])
    header = ["Tensor", "One engine, ms", f"With {_DETOURS} XLA segments, ms", "One crossing, ms"]
    return command.publish("crossing", command.table(header, rows), args, figures)


if __name__ == "__main__":
    sys.exit(main())
