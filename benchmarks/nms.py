"""Times non-maximum suppression of 8,400 boxes in 80 classes, beside jax.jit on the same function."""

import sys
from functools import partial
from typing import Any

import jax
import numpy as np

from stablehlo_trt import ops

from . import command
from .command import number, ratio
from .harness import Job
from .models.model import Array, Model
from .routes import with_jax, with_strt

_BOXES, _CLASSES, _OBJECTS = 8400, 80, 40
_CASES: dict[str, tuple[Any, dict[str, Any]]] = {
    "combined, scores above 0.25": (
        ops.combined_nms,
        {"max_per_class": 100, "max_total": 100, "score_threshold": 0.25},
    ),
    "combined, every score": (ops.combined_nms, {"max_per_class": 100, "max_total": 100}),
    "multiclass, best 1,000, adaptive": (
        ops.multiclass_nms,
        {"keep_top_k": 100, "nms_top_k": 1000, "score_threshold": 0.01, "iou_threshold": 0.7, "nms_eta": 0.9},
    ),
    "mask": (ops.nms_mask, {}),
}


def _scene() -> tuple[Array, Array]:
    """As from a detector: a fifth of the boxes crowd around a few objects, and the rest score low."""
    rng = np.random.default_rng(0)
    centers, sizes = rng.uniform(0, 640, (_BOXES, 2)), rng.uniform(16, 160, (_BOXES, 2))
    scores = 0.02 * rng.random((_BOXES, _CLASSES)) ** 8
    crowd = rng.choice(_BOXES, _BOXES // 5, replace=False)
    objects = rng.integers(_OBJECTS, size=len(crowd))
    centers[crowd] = centers[objects] + sizes[objects] * rng.normal(0, 0.08, (len(crowd), 2))
    sizes[crowd] = sizes[objects] * rng.uniform(0.8, 1.2, (len(crowd), 2))
    scores[crowd, objects % 15] = rng.random(len(crowd))
    boxes = np.concatenate([centers - sizes / 2, centers + sizes / 2], -1)
    return boxes[None].astype(np.float32), scores[None].astype(np.float32)


def _model(case: str) -> Model:
    suppress, options = _CASES[case]

    def function(*arrays: jax.Array) -> tuple[jax.Array, ...]:
        return tuple(jax.tree.leaves(suppress(*arrays, **options)))

    inputs = _scene()[: 1 if suppress is ops.nms_mask else 2]
    return Model(function, {}, inputs, flops=0, least_bytes=sum(x.nbytes for x in inputs))


def main() -> int:
    args = command.trial_parser(__doc__).parse_args()
    jobs = []
    for case in _CASES:
        jobs.append(Job(case, "jax", partial(with_jax, partial(_model, case))))
        jobs.append(Job(case, "strt", partial(with_strt, partial(_model, case), args), tolerance=0))
    figures = command.run("nms", jobs, args)
    rows = []
    for case in _CASES:
        theirs, ours = (x.milliseconds for x in figures if x.workload == case)
        rows.append([case, number(theirs), number(ours), number(ratio(theirs, ours), ".2f")])
    text = command.table(["Milliseconds", "jax.jit", "stablehlo-trt", "jax.jit / ours"], rows)
    return command.publish("nms", text, args, figures)


if __name__ == "__main__":
    sys.exit(main())
