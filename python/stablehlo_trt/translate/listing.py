"""A network as text, read back from TensorRT's own objects."""

from __future__ import annotations

from collections.abc import Mapping

from jaxlib.mlir.dialects import func

from stablehlo_trt.elements import Array
from stablehlo_trt.passes.spelling import with_layers_spelled
from stablehlo_trt.translate.builder import create_builder, translate_function
from stablehlo_trt.translate.network import Layer, Tensor
from stablehlo_trt.translate.tensorrt_api import trt

_WINDOW = ("stride_nd", "pre_padding", "post_padding")
_FILTER = ("num_output_maps", "kernel_size_nd", *_WINDOW, "num_groups")
# The class and the settings of each kind of layer that has some.
_SETTINGS = {
    "ACTIVATION": ("IActivationLayer", "type", "alpha"),
    "CONCATENATION": ("IConcatenationLayer", "axis"),
    "CONVOLUTION": ("IConvolutionLayer", *_FILTER, "dilation_nd"),
    "CUMULATIVE": ("ICumulativeLayer", "op", "reverse"),
    "DECONVOLUTION": ("IDeconvolutionLayer", *_FILTER),
    "DEQUANTIZE": ("IDequantizeLayer", "axis"),
    "ELEMENTWISE": ("IElementWiseLayer", "op"),
    "FILL": ("IFillLayer", "operation"),
    "GATHER": ("IGatherLayer", "mode", "axis"),
    "LOOP_OUTPUT": ("ILoopOutputLayer", "kind"),
    "MATRIX_MULTIPLY": ("IMatrixMultiplyLayer", "op0", "op1"),
    "NORMALIZATION": ("INormalizationLayer", "axes", "epsilon"),
    "POOLING": ("IPoolingLayer", "type", "window_size_nd", *_WINDOW),
    "QUANTIZE": ("IQuantizeLayer", "axis"),
    "REDUCE": ("IReduceLayer", "op", "axes"),
    "RESIZE": ("IResizeLayer", "resize_mode", "scales"),
    "SCATTER": ("IScatterLayer", "mode"),
    "SHUFFLE": ("IShuffleLayer", "first_transpose", "second_transpose"),
    "SLICE": ("ISliceLayer", "start", "stride", "mode"),
    "SOFTMAX": ("ISoftMaxLayer", "axes"),
    "TOPK": ("ITopKLayer", "op", "k", "axes"),
    "TRIP_LIMIT": ("ITripLimitLayer", "kind"),
    "UNARY": ("IUnaryLayer", "op"),
}


def describe_network(function: func.FuncOp, weights: Mapping[str, Array]) -> str:
    """The network that `build_engine` gives to TensorRT: its inputs, then its layers as they were added."""
    builder = create_builder()
    network, inputs, _ = translate_function(builder, with_layers_spelled(function), weights)
    definition = network.definition
    layers = [definition.get_layer(index) for index in range(definition.num_layers)]
    inner = (t for layer in layers for t in _outputs(layer) if not t.is_network_output)
    labels = {tensor.name: f"%{index}" for index, tensor in enumerate(inner)}

    def listed(tensors: list[Tensor]) -> str:
        return ", ".join("_" if t is None else labels.get(t.name, f"%{t.name}") for t in tensors)

    lines = [f"network {definition.name}"]
    for index, binding in enumerate(inputs):
        role = "SHAPE_INPUT" if binding.is_shape_input else "INPUT"
        lines.append(f"  %{binding.name} = {role} : {_type(definition.get_input(index))}")
    for layer in layers:
        kind, outputs = layer.type.name, _outputs(layer)
        call = f"{kind}({listed([layer.get_input(index) for index in range(layer.num_inputs)])})"
        text = " ".join([call, *_settings(layer, kind)])
        if outputs:
            text = f"{listed(outputs)} = {text} : {', '.join(map(_type, outputs))}"
        lines.append(f"  {text}  // {layer.name}")
    return "\n".join(lines) + "\n"


def _outputs(layer: Layer) -> list[Tensor]:
    return [layer.get_output(index) for index in range(layer.num_outputs)]


def _type(tensor: Tensor) -> str:
    return f"{tensor.dtype.name}[{', '.join('?' if size < 0 else str(size) for size in tensor.shape)}]"


def _settings(layer: Layer, kind: str) -> list[str]:
    if kind not in _SETTINGS:
        return []
    class_name, *names = _SETTINGS[kind]
    # `get_layer` gives the base class, and this is how TensorRT's own tools reach the rest.
    layer.__class__ = getattr(trt, class_name)
    if kind == "SLICE" and layer.num_inputs > 1 and layer.get_input(1) is not None:
        names.remove("start")
    settings = [f"{name}={_text(layer, name)}" for name in names]
    layer.__class__ = trt.ILayer
    return settings


def _text(layer: Layer, name: str) -> str:
    setting = getattr(layer, name)
    if isinstance(setting, trt.Permutation):
        tensor = layer.get_input(0) if name == "first_transpose" else layer.get_output(0)
        return str([setting[axis] for axis in range(len(tensor.shape))])
    if isinstance(setting, trt.Dims):
        return str(list(setting))
    return str(getattr(setting, "name", setting))
