"""Times a BERT with symbolic batch and length against static ones, and its first calls at new shapes."""

import argparse
import statistics
import sys
import time
from functools import partial
from typing import Any

import numpy as np

import stablehlo_trt as strt

from . import command
from .command import number, ratio
from .harness import Job, Trial
from .routes import bind, to_device, with_jax, with_strt
from .workloads import WORKLOADS

_WORKLOADS = ("bert-1x128", "bert-16x384")
_NEW_SIZES = ((2, 64), (3, 77), (5, 200), (7, 31), (1, 333))


def _with_ranges(name: str, args: argparse.Namespace, *, at_opt: bool) -> Trial:
    model = WORKLOADS[name].build(args.dtype, args.layers)
    (x,) = model.inputs
    opt = x.shape if at_opt else (8, 256, x.shape[2])
    shapes = [strt.ShapeRange(min=(1, 8, x.shape[2]), opt=opt, max=(32, 512, x.shape[2]))]
    trial, executable = bind(model, model.export(["batch, tokens, _"]), args, shapes=shapes)
    further_facts = trial.afterwards

    def time_once(array: Any) -> float:
        trial.synchronize()
        start = time.perf_counter()
        executable(array)
        trial.synchronize()
        return 1e3 * (time.perf_counter() - start)

    def time_new_shapes() -> dict[str, Any]:
        arrays = to_device([np.resize(x, (*sizes, x.shape[2])) for sizes in _NEW_SIZES], args)
        times = [[time_once(array) for _ in range(5)] for array in arrays]
        first, fifth = (statistics.median(calls[n] for calls in times) for n in (0, -1))
        return further_facts() | {"first_call": first, "fifth_call": fifth, "calls_at_new_shapes": times}

    if at_opt:
        trial.afterwards = time_new_shapes
    return trial


def main() -> int:
    parser = command.trial_parser(__doc__)
    command.add_model_options(parser)
    args = parser.parse_args()
    args.options = {"placement": "tensorrt", **args.options}
    jobs = []
    for name in _WORKLOADS:
        build = partial(WORKLOADS[name].build, args.dtype, args.layers)
        jobs += [
            Job(name, "jax", partial(with_jax, build)),
            Job(name, "static", partial(with_strt, build, args)),
        ]
        jobs.append(Job(name, "at opt", partial(_with_ranges, name, args, at_opt=True)))
        jobs.append(Job(name, "elsewhere", partial(_with_ranges, name, args, at_opt=False)))
    figures = command.run("dynamic", jobs, args)
    rows = []
    for name in _WORKLOADS:
        _, static, *dynamic = (x for x in figures if x.workload == name)
        cells = [static.milliseconds]
        for each in dynamic:
            cells += [each.milliseconds, ratio(each.milliseconds, static.milliseconds)]
        cells += [dynamic[0].facts.get("first_call"), dynamic[0].facts.get("fifth_call")]
        rows.append([WORKLOADS[name].title, *map(number, cells)])
    header = ["Milliseconds", "Static", "At `opt`", "/ static", "With another `opt`", "/ static"]
    header += ["First call at a new shape", "Fifth call"]
    return command.publish("dynamic", command.table(header, rows), args, figures)


if __name__ == "__main__":
    sys.exit(main())
