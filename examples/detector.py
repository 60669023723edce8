"""A detector's post-processing as one engine: decode the boxes, score them and suppress the duplicates.

The head's output is made up here, from three objects that many cells each see a little differently.
"""

import jax
import jax.numpy as jnp
import numpy as np
from numpy.typing import NDArray

import stablehlo_trt as strt
from stablehlo_trt import ops

IMAGE_SIZE, STRIDES = 320, (8, 16, 32)
LABELS = ("person", "bicycle", "dog")
OBJECTS = ((0, (40, 30, 130, 290)), (0, (200, 60, 280, 270)), (2, (110, 200, 230, 300)))

# Each cell of each grid has a center and a stride, in pixels.
CELLS = np.array(
    [(x, y, s) for s in STRIDES for y in range(s // 2, IMAGE_SIZE, s) for x in range(s // 2, IMAGE_SIZE, s)],
    np.float32,
)
CENTERS, CELL_STRIDES = CELLS[:, :2], CELLS[:, 2:]


def postprocess(distances: jax.Array, logits: jax.Array) -> ops.Detections:
    """Takes each cell's distances to its box (left, top, right, bottom; in strides), and its logits."""
    reach = distances * CELL_STRIDES
    boxes = jnp.concatenate([CENTERS - reach[..., :2], CENTERS + reach[..., 2:]], axis=-1)
    found = ops.combined_nms(
        boxes / IMAGE_SIZE,
        jax.nn.sigmoid(logits),
        max_per_class=10,
        max_total=20,
        iou_threshold=0.5,
        score_threshold=0.25,
        clip_boxes=True,
    )
    return found._replace(boxes=found.boxes * IMAGE_SIZE)


def head_output() -> tuple[NDArray[np.float32], NDArray[np.float32]]:
    rng = np.random.default_rng(0)
    distances, logits = rng.uniform(1, 4, (len(CELLS), 4)), rng.normal(-6, 1, (len(CELLS), len(LABELS)))
    for label, box in OBJECTS:
        reach = np.concatenate([CENTERS - box[:2], box[2:] - CENTERS], axis=-1)
        inside = reach.min(axis=-1) > 20
        distances[inside] = ((reach + rng.normal(0, 3, reach.shape)) / CELL_STRIDES)[inside]
        logits[inside, label] = rng.normal(0, 1, inside.sum())
    return distances[None].astype(np.float32), logits[None].astype(np.float32)


def main() -> None:
    distances, logits = head_output()
    found = strt.jit(postprocess)(distances, logits)
    np.testing.assert_array_equal(found.indices, jax.jit(postprocess)(distances, logits).indices)
    print(f"{len(CELLS)} boxes give {found.count[0]} detections, the same as under jax.jit:")
    for i in range(found.count[0]):
        corners = ", ".join(f"{corner:.0f}" for corner in found.boxes[0, i])
        print(f"  {LABELS[found.classes[0, i]]:8} {found.scores[0, i]:.2f}  ({corners})")


if __name__ == "__main__":
    main()
