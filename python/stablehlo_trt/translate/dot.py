"""Matrix products."""

from __future__ import annotations

from stablehlo_trt.dialects import trt as ops
from stablehlo_trt.translate.network import Layer, Network, translates
from stablehlo_trt.translate.tensorrt_api import trt

_TRANSPOSED = {False: trt.MatrixOperation.NONE, True: trt.MatrixOperation.TRANSPOSE}


@translates(ops.MatrixMultiplyOp)
def translate_matrix_multiply(op: ops.MatrixMultiplyOp, network: Network) -> Layer:
    return network.definition.add_matrix_multiply(
        network.tensor(op.lhs),
        _TRANSPOSED[op.transpose_lhs],
        network.tensor(op.rhs),
        _TRANSPOSED[op.transpose_rhs],
    )
