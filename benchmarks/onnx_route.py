"""Running a model's PyTorch twin through ONNX and TensorRT's own parser, replayed as a CUDA graph."""

import time
from collections.abc import Callable
from typing import Any

import tensorrt_rtx as trt
import torch

from .harness import Trial
from .models.pytorch import Twin

_LOGGER = trt.Logger(trt.Logger.ERROR)


def build_plan(twin: Twin, opset: int | None = None) -> Any:
    with torch.no_grad():
        exported = torch.onnx.export(twin, twin.inputs, dynamo=True, opset_version=opset, verbose=False)
    builder = trt.Builder(_LOGGER)
    network = builder.create_network(1 << int(trt.NetworkDefinitionCreationFlag.STRONGLY_TYPED))
    parser = trt.OnnxParser(network, _LOGGER)
    model = exported.model_proto.SerializeToString()
    if not parser.parse(model):
        raise RuntimeError("; ".join(str(parser.get_error(i)) for i in range(parser.num_errors)))
    plan = builder.build_serialized_network(network, builder.create_builder_config())
    if plan is None:
        raise RuntimeError("TensorRT failed to build the ONNX model")
    return plan


def with_onnx(build: Callable[[], Twin], opset: int | None) -> Trial:
    twin = build()
    start = time.perf_counter()
    plan = build_plan(twin, opset)
    runtime = trt.Runtime(_LOGGER)
    engine = runtime.deserialize_cuda_engine(plan)
    context = engine.create_execution_context()
    names = [engine.get_tensor_name(i) for i in range(engine.num_io_tensors)]
    input_names = [name for name in names if engine.get_tensor_mode(name) == trt.TensorIOMode.INPUT]
    inputs = dict(zip(input_names, (x.cuda() for x in twin.inputs), strict=True))
    dtypes = {trt.float16: torch.float16, trt.float32: torch.float32}
    outputs = {
        name: torch.zeros(*engine.get_tensor_shape(name), dtype=dtypes[engine.get_tensor_dtype(name)]).cuda()
        for name in names
        if name not in inputs
    }
    for name, tensor in (inputs | outputs).items():
        context.set_tensor_address(name, tensor.data_ptr())

    stream, graph = torch.cuda.Stream(), torch.cuda.CUDAGraph()

    def enqueue() -> None:
        if not context.execute_async_v3(stream.cuda_stream):
            raise RuntimeError("TensorRT failed to run the ONNX model")

    # The first calls load kernels, which a capture cannot.
    for _ in range(3):
        torch.cuda.synchronize()
        enqueue()
    torch.cuda.synchronize()
    with torch.cuda.graph(graph, stream=stream, capture_error_mode="relaxed"):
        enqueue()
    # The results that get checked are the graph's.
    for tensor in outputs.values():
        tensor.zero_()
    graph.replay()
    results = [tensor.cpu().numpy() for tensor in outputs.values()]

    def replay(_kept_alive: object = (runtime, engine, context, inputs, outputs)) -> None:
        graph.replay()

    facts = {"compile_seconds": time.perf_counter() - start, "engine_bytes": plan.nbytes}
    return Trial(results, replay, torch.cuda.synchronize, facts)
