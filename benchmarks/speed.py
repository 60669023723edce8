"""Times us, jax.jit and the ONNX route on the same f16 models, and writes a table and a plot."""

import argparse
import statistics
import sys
from collections.abc import Callable
from functools import partial
from typing import Any

from . import command, floor
from .command import number, ratio
from .harness import Figure, Job, Trial
from .routes import with_jax, with_strt
from .workloads import WORKLOADS

_ROUTES = {
    "jax": "jax.jit",
    "cudnn": "with cuDNN attention",
    "onnx": "ONNX, CUDA graph",
    "strt": "stablehlo-trt",
}


def _with_onnx(build: Callable[[], Any], opset: int | None) -> Trial:
    # Only this route's processes pay for importing PyTorch.
    from .onnx_route import with_onnx

    return with_onnx(build, opset)


def _jobs(name: str, args: argparse.Namespace) -> list[Job]:
    workload = WORKLOADS[name]
    build = partial(workload.build, args.dtype, args.layers)
    routes = {"jax": partial(with_jax, build)}
    if "cudnn" in args.routes and workload.has_attention:
        routes["cudnn"] = partial(with_jax, partial(build, attention="cudnn"))
    if "onnx" in args.routes:
        routes["onnx"] = partial(
            _with_onnx, partial(workload.build_twin, args.dtype, args.layers), args.opset
        )
    if "strt" in args.routes:
        routes["strt"] = partial(with_strt, build, args)
    for options in args.variant:
        label = ", ".join(f"{key}={value}" for key, value in options.items())
        routes[f"stablehlo-trt, {label}"] = partial(with_strt, build, args, **options)
    return [Job(name, route, prepare) for route, prepare in routes.items()]


def _report(figures: list[Figure], args: argparse.Namespace) -> str:
    routes = list(dict.fromkeys(x.route for x in figures if x.route != "floor"))
    rows, gains = [], []
    for name in args.workloads:
        times = {x.route: x.milliseconds for x in figures if x.workload == name}
        best = min(filter(None, (times["jax"], times.get("cudnn"))), default=None)
        gain, lag = ratio(best, times.get("strt")), ratio(times.get("strt"), times.get("onnx"))
        cells = [number(times.get(route)) for route in routes] + [number(floor.milliseconds(name, figures))]
        rows.append([WORKLOADS[name].title, *cells, number(gain, ".2f"), number(lag, ".2f")])
        gains += [gain] if gain else []
    titles = [_ROUTES.get(route, route) for route in routes]
    text = command.table(["Milliseconds", *titles, "Floor", "Best jax.jit / ours", "Ours / ONNX"], rows)
    if gains:
        mean = statistics.geometric_mean(gains)
        text += f"\n\n{mean:.2f}× the faster jax.jit, as the geometric mean of {len(gains)} workloads."
    return text


def _plot(figures: list[Figure], args: argparse.Namespace) -> None:
    from .plot import draw

    times: dict[str, dict[str, float]] = {WORKLOADS[name].title: {} for name in args.workloads}
    for x in figures:
        if x.milliseconds and x.route != "floor":
            times[WORKLOADS[x.workload].title][_ROUTES.get(x.route, x.route)] = x.milliseconds
    floors = {WORKLOADS[name].title: floor.milliseconds(name, figures) for name in args.workloads}
    hardware = next((x.facts["hardware"] for x in figures if "hardware" in x.facts), "")
    draw(times, floors, hardware, args.output / "speed.png")


def main() -> int:
    parser = command.trial_parser(__doc__)
    add = parser.add_argument
    add("--workloads", nargs="+", choices=WORKLOADS, default=list(WORKLOADS), help="which to measure")
    add(
        "--routes",
        nargs="+",
        choices=_ROUTES,
        default=list(_ROUTES),
        help="jax always runs, as the reference",
    )
    add(
        "--variant",
        type=command.keywords,
        action="append",
        default=[],
        help="one more column of ours, with these options",
    )
    command.add_model_options(parser)
    add("--opset", type=int, help="of the ONNX export, if not PyTorch's default")
    args = parser.parse_args()
    jobs = [job for name in args.workloads for job in _jobs(name, args)] + floor.jobs(args.device)
    figures = command.run("speed", jobs, args)
    status = command.publish("speed", _report(figures, args), args, figures)
    _plot(figures, args)
    return status


if __name__ == "__main__":
    sys.exit(main())
