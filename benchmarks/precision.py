"""Times f32 models under each `precision`, beside the same models written in f16, with errors and sizes."""

import argparse
import sys
from functools import partial

import numpy as np

from . import command
from .command import number, ratio
from .harness import Job, Trial
from .routes import bind, with_jax, with_strt
from .workloads import WORKLOADS

_WRITTEN = "written in f16"
# Past these errors against XLA's f32, a result counts as wrong rather than rounded, and is not timed.
_TOLERANCES = {"f32": 0.01, "f16": 0.03, "bf16": 0.1, "int8": 0.5, "fp8": 0.5}


def _converted(name: str, precision: str, args: argparse.Namespace) -> Trial:
    model = WORKLOADS[name].build("float32", args.layers)
    if precision in ("int8", "fp8"):
        # Like the timed input, but not the same.
        batch = tuple(np.random.default_rng(1).permutation(x.ravel()).reshape(x.shape) for x in model.inputs)
        return bind(model, model.lower(), args, precision=precision, calibration=[batch])[0]
    return bind(model, model.lower(), args, precision=None if precision == "f32" else precision)[0]


def main() -> int:
    parser = command.trial_parser(__doc__)
    add = parser.add_argument
    choices = [name for name in WORKLOADS if name != "decode"]
    add(
        "--workloads",
        nargs="+",
        choices=choices,
        default=["resnet-32", "bert-16x384"],
        help="which to measure",
    )
    add("--precisions", nargs="+", choices=_TOLERANCES, default=list(_TOLERANCES), help="which to measure")
    add("--layers", type=int, default=12, help="of the transformers")
    args = parser.parse_args()
    args.options = {"placement": "tensorrt", **args.options}
    jobs = []
    for name in args.workloads:
        build = partial(WORKLOADS[name].build, layers=args.layers)
        jobs.append(Job(name, "jax.jit, f32", partial(with_jax, partial(build, "float32"))))
        jobs.append(Job(name, _WRITTEN, partial(with_strt, partial(build, "float16"), args)))
        jobs += [Job(name, x, partial(_converted, name, x, args), _TOLERANCES[x]) for x in args.precisions]
    figures = command.run("precision", jobs, args)
    written = {x.workload: x.milliseconds for x in figures if x.route == _WRITTEN}
    rows = (
        [
            WORKLOADS[x.workload].title,
            x.route,
            number(x.milliseconds),
            number(ratio(x.milliseconds, written[x.workload]), ".2f"),
            number(x.error, ".1e"),
            number(ratio(x.facts.get("engine_bytes"), 1e6), ".0f"),
        ]
        for x in figures
    )
    header = ["Model", "Precision", "Milliseconds", f"Against {_WRITTEN}", "Relative error", "Engine, MB"]
    return command.publish("precision", command.table(header, rows), args, figures)


if __name__ == "__main__":
    sys.exit(main())
