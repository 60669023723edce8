"""Takes executables to where they are served: plain TensorRT, Triton and Ray Data."""

from stablehlo_trt.deploy.plans import export_plan
from stablehlo_trt.deploy.ray_data import predict
from stablehlo_trt.deploy.triton import export_triton

__all__ = ["export_plan", "export_triton", "predict"]
