"""Runs a plan with TensorRT and the CUDA driver alone, apart from any fault in our runtime."""

import contextlib

import numpy as np
from cuda.bindings import driver

from stablehlo_trt.translate.tensorrt_api import logger, trt


def call(function, *arguments):
    status, *results = function(*arguments)
    assert status == driver.CUresult.CUDA_SUCCESS, f"{function.__name__}: {status!r}"
    return results[0] if results else None


def load(engine):
    call(driver.cuInit, 0)
    call(driver.cuCtxSetCurrent, call(driver.cuDevicePrimaryCtxRetain, call(driver.cuDeviceGet, 0)))
    runtime = trt.Runtime(logger)
    return runtime, runtime.deserialize_cuda_engine(engine.plan)


def run(engine, arrays, loaded=None):
    _runtime, plan = loaded or load(engine)
    context = plan.create_execution_context()
    assert context is not None, "TensorRT could not compile the kernels"
    arrays = [np.asarray(array, order="C") for array in arrays]

    with contextlib.ExitStack() as stack:

        def allocate(name, array):
            address = call(driver.cuMemAlloc, max(array.nbytes, 1))
            stack.callback(driver.cuMemFree, address)
            assert context.set_tensor_address(name, int(address))
            return address

        for binding, array in zip(engine.inputs, arrays, strict=True):
            if binding.is_shape_input:
                assert context.set_tensor_address(binding.name, array.ctypes.data)
                continue
            assert context.set_input_shape(
                binding.name, _resolved(binding.bound_shape, binding.shape, array.shape)
            )
            call(driver.cuMemcpyHtoD, allocate(binding.name, array), array.ctypes.data, array.nbytes)

        results = [
            np.zeros(_resolved(b.shape, b.bound_shape, context.get_tensor_shape(b.name)), b.dtype)
            for b in engine.outputs
        ]
        addresses = [allocate(b.name, result) for b, result in zip(engine.outputs, results, strict=True)]
        stream = call(driver.cuStreamCreate, 0)
        stack.callback(driver.cuStreamDestroy, stream)
        assert context.execute_async_v3(int(stream))
        call(driver.cuStreamSynchronize, stream)
        for result, address in zip(results, addresses, strict=True):
            call(driver.cuMemcpyDtoH, result.ctypes.data, address, result.nbytes)
    return results


def _resolved(wanted, declared, actual):
    """`wanted`, with the sizes that `actual` has where `declared` is dynamic."""
    sizes = (size for size, static in zip(actual, declared, strict=True) if static < 0)
    return [next(sizes) if static < 0 else static for static in wanted]
