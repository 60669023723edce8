"""Matrix products. They accumulate in f32 whatever their precision: the order of sums is TensorRT's own."""

from __future__ import annotations

import numpy as np

from stablehlo_trt.dialects import trt
from stablehlo_trt.elements import Array
from stablehlo_trt.reference.broadcasting import check_broadcast
from stablehlo_trt.reference.frame import Frame, evaluates
from stablehlo_trt.reference.numerics import softmax, widen


@evaluates(trt.MatrixMultiplyOp)
def evaluate_matrix_multiply(op: trt.MatrixMultiplyOp, frame: Frame) -> Array:
    check_broadcast(frame, [op.lhs, op.rhs], trailing=2)
    lhs, rhs = frame.wide(op.lhs), frame.wide(op.rhs)
    return np.asarray((lhs.mT if op.transpose_lhs else lhs) @ (rhs.mT if op.transpose_rhs else rhs))


@evaluates(trt.AttentionOp)
def evaluate_attention(op: trt.AttentionOp, frame: Frame) -> Array:
    query, key, value = (widen(frame[operand]) for operand in (op.query, op.key, op.value))
    if query.shape[0] != key.shape[0] or key.shape[:3] != value.shape[:3]:
        raise ValueError(f"query {query.shape}, key {key.shape} and value {value.shape} do not match")
    sharing = query.shape[1] // key.shape[1]
    scores = query @ key.repeat(sharing, axis=1).mT

    if op.causal:
        scores = np.where(np.tri(*scores.shape[2:], dtype=np.bool_), scores, -np.inf)
    if op.mask is not None:
        mask = np.broadcast_to(widen(frame[op.mask]), scores.shape)
        scores = np.where(mask, scores, -np.inf) if mask.dtype == bool else scores + mask
    return np.asarray(softmax(scores, -1) @ value.repeat(sharing, axis=1))
