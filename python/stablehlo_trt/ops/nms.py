"""Non-maximum suppression, with results of fixed size."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import lax
from jax.typing import ArrayLike

from ..errors import InputError
from . import arguments
from .suppression import keep_best, keep_in_order, take


class Detections(NamedTuple):
    """Each image's detections, by falling score. Equal scores go by class, then by index."""

    boxes: jax.Array
    """[batch, limit, 4]; 0 past the count."""
    scores: jax.Array
    """[batch, limit]; 0 past the count."""
    classes: jax.Array
    """[batch, limit] of int32; -1 past the count."""
    indices: jax.Array
    """[batch, limit] of int32, the places of the boxes in the input; -1 past the count."""
    count: jax.Array  # type: ignore[assignment]
    """[batch] of int32."""


jax.export.register_namedtuple_serialization(Detections, serialized_name="stablehlo_trt.Detections")


def combined_nms(
    boxes: ArrayLike,
    scores: ArrayLike,
    *,
    max_per_class: int,
    max_total: int,
    iou_threshold: float = 0.5,
    score_threshold: float = -math.inf,
    clip_boxes: bool = False,
) -> Detections:
    """Suppresses boxes within each class, and gives each image's best `max_total` survivors.

    `scores` is [batch, n, classes]. `boxes` is [batch, n, 4] or [batch, n, 1, 4] if the classes share them,
    and [batch, n, classes, 4] otherwise. `clip_boxes` clips the resulting boxes to [0, 1].
    """
    return Detections(
        *_combined(
            *_detector_outputs(boxes, scores),
            max_per_class=arguments.integer("max_per_class", max_per_class),
            max_total=arguments.integer("max_total", max_total),
            iou_threshold=arguments.number("iou_threshold", iou_threshold, 0, 1),
            score_threshold=arguments.number("score_threshold", score_threshold),
            clip_boxes=arguments.flag("clip_boxes", clip_boxes),
        )
    )


def multiclass_nms(
    boxes: ArrayLike,
    scores: ArrayLike,
    *,
    keep_top_k: int,
    nms_top_k: int | None = None,
    iou_threshold: float = 0.5,
    score_threshold: float = -math.inf,
    nms_eta: float = 1.0,
    background_label: int | None = None,
    normalized: bool = True,
) -> Detections:
    """Suppresses among each class's best `nms_top_k` boxes, and gives each image's best `keep_top_k`.

    The arrays are those of `combined_nms`. Each box that a class keeps multiplies its IoU threshold by
    `nms_eta`, while that is above 0.5. Boxes that are not `normalized` count pixels, both ends included.
    """
    boxes, scores = _detector_outputs(boxes, scores)
    _, count, classes = scores.shape
    if (eta := arguments.number("nms_eta", nms_eta, 0, 1)) == 0:
        raise InputError("nms_eta must be above 0, but is 0")
    if background_label is not None:
        background_label = arguments.integer("background_label", background_label, 0, classes - 1)
    return Detections(
        *_multiclass(
            boxes,
            scores,
            keep_top_k=arguments.integer("keep_top_k", keep_top_k),
            nms_top_k=count if nms_top_k is None else arguments.integer("nms_top_k", nms_top_k),
            iou_threshold=arguments.number("iou_threshold", iou_threshold, 0, 1),
            score_threshold=arguments.number("score_threshold", score_threshold),
            nms_eta=eta,
            background_label=-1 if background_label is None else background_label,
            normalized=arguments.flag("normalized", normalized),
        )
    )


def nms_mask(boxes: ArrayLike, *, iou_threshold: float = 0.5) -> jax.Array:
    """For boxes [..., n, 4] in their given order, True [..., n] where no kept box before suppresses one."""
    boxes = arguments.floats("boxes", boxes)
    arguments.shape("boxes", boxes, boxes.ndim >= 2 and boxes.shape[-1] == 4, "(..., n, 4)")
    arguments.fixed_size("boxes", "boxes", boxes.shape[-2])
    mask: jax.Array = _mask(boxes, iou_threshold=arguments.number("iou_threshold", iou_threshold, 0, 1))
    return mask


def _detector_outputs(boxes: object, scores: object) -> tuple[jax.Array, jax.Array]:
    boxes, scores = arguments.floats("boxes", boxes), arguments.floats("scores", scores)
    arguments.shape("scores", scores, scores.ndim == 3, "(batch, n, classes)")
    batch, count, classes = scores.shape
    arguments.fixed_size("scores", "boxes", count)
    arguments.fixed_size("scores", "classes", classes)
    shared, own = (batch, count, 4), (batch, count, classes, 4)
    fits = boxes.shape in (shared, own, (batch, count, 1, 4))
    arguments.shape("boxes", boxes, fits, f"{shared} or {own} to go with scores")
    return boxes[:, :, None] if boxes.ndim == 3 else boxes, scores


def _composite(name: str) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    def decorate(decomposition: Callable[..., Any]) -> Callable[..., Any]:
        composite = lax.composite(decomposition, name=f"stablehlo_trt.{name}")

        def call(*arrays: jax.Array, **attributes: Any) -> Any:
            # JAX (0.10 and 0.11) makes an invalid composite from operands with symbolic dimensions.
            symbolic = any(jax.export.is_symbolic_dim(size) for array in arrays for size in array.shape)
            return (decomposition if symbolic else composite)(*arrays, **attributes)

        return call

    return decorate


@_composite("nms_mask")
def _mask(boxes: jax.Array, *, iou_threshold: float) -> jax.Array:
    return keep_in_order(boxes, iou_threshold)


@_composite("combined_nms")
def _combined(
    boxes: jax.Array,
    scores: jax.Array,
    *,
    max_per_class: int,
    max_total: int,
    iou_threshold: float,
    score_threshold: float,
    clip_boxes: bool,
) -> tuple[jax.Array, ...]:
    found = _detect(boxes, scores, max_per_class, max_total, scores.shape[1], iou_threshold, score_threshold)
    return tuple(found._replace(boxes=found.boxes.clip(0, 1)) if clip_boxes else found)


@_composite("multiclass_nms")
def _multiclass(
    boxes: jax.Array,
    scores: jax.Array,
    *,
    keep_top_k: int,
    nms_top_k: int,
    iou_threshold: float,
    score_threshold: float,
    nms_eta: float,
    background_label: int,
    normalized: bool,
) -> tuple[jax.Array, ...]:
    if background_label >= 0:
        scores = jnp.where(jnp.arange(scores.shape[-1]) == background_label, -jnp.inf, scores)
    limits = (keep_top_k, keep_top_k, nms_top_k, iou_threshold, score_threshold)
    return tuple(_detect(boxes, scores, *limits, nms_eta, margin=0 if normalized else 1))


def _detect(
    boxes: jax.Array,
    scores: jax.Array,
    per_class: int,
    total: int,
    candidates: int,
    iou_threshold: float,
    score_threshold: float,
    eta: float = 1,
    margin: float = 0,
) -> Detections:
    batch, count, classes = scores.shape
    if not count or not classes:
        # One box that is never a candidate stands in for none.
        boxes, scores = (
            jnp.zeros((batch, 1, 1, 4), boxes.dtype),
            jnp.full((batch, 1, 1), -jnp.inf, scores.dtype),
        )
        return _detect(boxes, scores, 1, total, 1, iou_threshold, score_threshold)

    wide = scores.astype(jnp.promote_types(scores.dtype, jnp.float32)).transpose(0, 2, 1)
    # top_k ranks +0 above -0, which are equal scores here.
    wide = jnp.where(wide > score_threshold, jnp.where(wide == 0, 0, wide), -jnp.inf)
    candidates = min(candidates, count)
    limit = min(per_class, total, candidates)
    kept_scores, kept_indices = keep_best(
        boxes.transpose(0, 2, 1, 3),
        wide,
        limit=limit,
        candidates=candidates,
        threshold=iou_threshold,
        eta=eta,
        margin=margin,
    )

    def flatten(kept: jax.Array, filler: float) -> jax.Array:
        missing = max(0, total - classes * limit)
        return jnp.pad(kept.reshape(batch, classes * limit), [(0, 0), (0, missing)], constant_values=filler)

    best, order = lax.top_k(flatten(kept_scores, -jnp.inf), total)
    valid, labels, indices = (
        best > -jnp.inf,
        lax.div(order, jnp.int32(limit)),
        take(flatten(kept_indices, 0), order),
    )
    places = indices if boxes.shape[2] == 1 else jnp.where(valid, indices * classes + labels, 0)
    chosen = take(boxes.reshape(batch, count * boxes.shape[2], 4), places[..., None], 1)
    return Detections(
        jnp.where(valid[..., None], chosen, 0),
        jnp.where(valid, best, 0).astype(scores.dtype),
        jnp.where(valid, labels, -1),
        jnp.where(valid, indices, -1),
        valid.sum(-1, dtype=jnp.int32),
    )
