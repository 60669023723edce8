"""Non-maximum suppression against a plain loop, under jax.jit and as one engine."""

from functools import partial

import jax
import numpy as np
import pytest

import stablehlo_trt as strt
from stablehlo_trt import ops
from stablehlo_trt.ops import suppression


def iou(a, b, margin):
    a, b = (np.sort(np.float32(box).reshape(2, 2), axis=0) for box in (a, b))
    common = np.maximum(np.minimum(a[1], b[1]) - np.maximum(a[0], b[0]) + margin, 0).prod()
    areas = (a[1] - a[0] + margin).prod() + (b[1] - b[0] + margin).prod()
    return common / (areas - common) if common > 0 else 0


def survivors(boxes, order, threshold, eta=1, margin=0):
    kept, threshold = [], np.float32(threshold)
    for i in order:
        if all(iou(boxes[i], boxes[j], margin) <= threshold for j in kept):
            kept.append(i)
            if threshold > 0.5:
                threshold *= np.float32(eta)
    return kept


def detect(boxes, scores, *, iou_threshold, score_threshold=-np.inf, clip_boxes=False, **options):
    total = options.get("max_total") or options["keep_top_k"]
    batch, count, classes = scores.shape
    boxes = np.broadcast_to(boxes[:, :, None] if boxes.ndim == 3 else boxes, (*scores.shape, 4))
    result = ops.Detections(
        np.zeros((batch, total, 4), boxes.dtype),
        np.zeros((batch, total), scores.dtype),
        *np.full((2, batch, total), -1, np.int32),
        np.zeros(batch, np.int32),
    )
    for image in range(batch):
        found = []
        for label in set(range(classes)) - {options.get("background_label")}:
            values = scores[image, :, label].tolist()
            order = sorted((i for i in range(count) if values[i] > score_threshold), key=lambda i: -values[i])
            adaptive = options.get("nms_eta", 1), 0 if options.get("normalized", True) else 1
            kept = survivors(
                boxes[image, :, label], order[: options.get("nms_top_k")], iou_threshold, *adaptive
            )
            found += [(-values[i], label, i) for i in kept[: options.get("max_per_class")]]
        for place, (score, label, i) in enumerate(sorted(found)[:total]):
            box = boxes[image, i, label]
            result.boxes[image, place] = box.clip(0, 1) if clip_boxes else box
            result.scores[image, place], result.classes[image, place] = -score, label
            result.indices[image, place] = i
            result.count[image] += 1
    return result


def scene(count=40, classes=3, own_boxes=False, dtype="float32", scale=1 / 8):
    """Crowded boxes, some empty or with swapped corners, and scores with many ties."""
    rng = np.random.default_rng(count)
    shape = (2, count, classes, 2) if own_boxes else (2, count, 2)
    corners = rng.integers(-1, 5, shape)
    boxes = np.concatenate([corners, corners + rng.choice([-3, 0, 4, 5, 6, 7], shape)], -1) * scale
    scores = rng.choice([-0.0, 0.0, np.nan, np.inf, -np.inf, *np.arange(-4, 12) / 16], (2, count, classes))
    return boxes.astype(dtype), scores.astype(dtype)


@pytest.fixture(params=["jax", "strt"])
def run(request, device, monkeypatch):
    # Small blocks make small scenes take several.
    monkeypatch.setattr(suppression, "CLASS_BLOCK", 16)
    monkeypatch.setattr(suppression, "MASK_BLOCK", 16)

    def run(function, *arrays):
        if request.param == "jax":
            return jax.tree.leaves(jax.jit(function)(*arrays))
        executable = strt.compile(
            jax.jit(function).lower(*arrays), fallback=False, device=device, cache=False
        )
        assert len(executable.engines) == 1
        return executable(*arrays)

    return run


def assert_same(actual, expected):
    for got, want in zip(actual, expected, strict=True):
        np.testing.assert_array_equal(np.asarray(got), want, strict=True)


# No ratio of the scenes' areas is within rounding of these thresholds.
DETECTIONS = {
    "shared boxes": (scene(), {"max_per_class": 30, "max_total": 100, "iou_threshold": 0.4001}),
    "own boxes, clipped": (
        scene(own_boxes=True),
        {
            "max_per_class": 4,
            "max_total": 9,
            "iou_threshold": 0.2001,
            "score_threshold": 0.25,
            "clip_boxes": True,
        },
    ),
    "one block in f16": (
        scene(9, dtype="float16", scale=64),
        {"max_per_class": 9, "max_total": 5, "iou_threshold": 0},
    ),
    "no boxes": (scene(0), {"max_per_class": 2, "max_total": 3, "iou_threshold": 0.5}),
    "pixels and a background": (
        scene(scale=1),
        {
            "keep_top_k": 50,
            "nms_top_k": 21,
            "iou_threshold": 0.4001,
            "background_label": 1,
            "normalized": False,
        },
    ),
    "adaptive threshold": (scene(), {"keep_top_k": 90, "iou_threshold": 0.9001, "nms_eta": 0.97}),
}


@pytest.mark.parametrize(("arrays", "options"), DETECTIONS.values(), ids=DETECTIONS)
def test_detections_are_those_of_a_plain_loop(run, arrays, options):
    function = ops.combined_nms if "max_total" in options else ops.multiclass_nms
    assert_same(run(partial(function, **options), *arrays), detect(*arrays, **options))


@pytest.mark.parametrize(("count", "dtype"), [(13, "float16"), (41, "float32")])
def test_mask_is_that_of_a_plain_loop(run, count, dtype):
    boxes, _ = scene(count, dtype=dtype, scale=64)
    expected = [np.isin(range(count), survivors(image, range(count), 0.3001)) for image in boxes]
    assert_same(run(partial(ops.nms_mask, iou_threshold=0.3001), boxes), [np.array(expected)])


def test_a_suppressed_box_suppresses_nothing(run):
    chain = np.float32([[i, 0, i + 2, 1] for i in range(35)])
    assert_same(run(partial(ops.nms_mask, iou_threshold=0.25), chain), [np.arange(35) % 2 == 0])


def test_the_batch_may_be_symbolic(device):
    arrays, options = DETECTIONS["shared boxes"]
    specs = jax.export.symbolic_args_specs(arrays, "batch, ...")
    exported = jax.export.export(jax.jit(partial(ops.combined_nms, **options)))(*specs)
    executable = strt.compile(exported, max_batch=3, fallback=False, device=device, cache=False)
    assert_same(executable(*arrays), detect(*arrays, **options))


BOXES, SCORES = scene(5)
COMBINED = partial(ops.combined_nms, boxes=BOXES, scores=SCORES, max_per_class=2, max_total=2)
MULTICLASS = partial(ops.multiclass_nms, boxes=BOXES, scores=SCORES, keep_top_k=2)


def test_each_function_is_one_composite():
    for function in (COMBINED, MULTICLASS, partial(ops.nms_mask, BOXES)):
        text = jax.jit(function).lower().as_text()
        assert f'stablehlo.composite "stablehlo_trt.{function.func.__name__}"' in text


@pytest.mark.parametrize(
    ("function", "name", "value"),
    [
        (COMBINED, "boxes", BOXES[:, :4]),
        (COMBINED, "boxes", np.zeros((2, 5, 2, 4), np.float32)),
        (COMBINED, "boxes", BOXES.astype(np.int32)),
        (COMBINED, "scores", SCORES[0]),
        (COMBINED, "scores", None),
        (COMBINED, "max_per_class", 0),
        (COMBINED, "max_total", 2.5),
        (COMBINED, "iou_threshold", 1.5),
        (COMBINED, "score_threshold", np.nan),
        (COMBINED, "clip_boxes", "no"),
        (MULTICLASS, "keep_top_k", -1),
        (MULTICLASS, "nms_top_k", True),
        (MULTICLASS, "nms_eta", 0),
        (MULTICLASS, "background_label", 3),
        (MULTICLASS, "normalized", None),
        (ops.nms_mask, "boxes", BOXES[..., :3]),
        (partial(ops.nms_mask, BOXES), "iou_threshold", "0.5"),
    ],
)
def test_a_bad_argument_is_named(function, name, value):
    with pytest.raises(strt.InputError, match=f"^{name} must"):
        function(**{name: value})
