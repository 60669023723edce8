import stablehlo_trt as strt
from stablehlo_trt.dialects import trt


@strt.register_pattern("lower-leaky-relu", root="my.leaky_relu")
def lower_leaky_relu(op):
    """Lowers the custom call @my.leaky_relu to one TensorRT layer."""
    slope = op.attributes["slope"].value
    return trt.ActivationOp(op.result.type, trt.ActivationKind.LEAKY_RELU, op.operands[0], alpha=slope)
