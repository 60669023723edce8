"""The benchmarks' models, in JAX's ordinary spellings, with seeded weights as constants."""

from .llama import llama_step
from .model import Model
from .resnet import resnet50
from .transformer import encoder

__all__ = ["Model", "encoder", "llama_step", "resnet50"]
