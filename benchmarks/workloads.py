"""The models and sizes that are measured."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from .models import Model, encoder, llama_step, resnet50


@dataclass(frozen=True)
class Workload:
    title: str
    model: Callable[..., Model]
    sizes: tuple[int, ...]
    causal: bool = False

    @property
    def has_attention(self) -> bool:
        return self.model is not resnet50

    def build(self, dtype: str = "float16", layers: int = 12, **options: Any) -> Model:
        if self.has_attention:
            options |= {"layers": layers} | self._mask
        return self.model(*self.sizes, dtype=dtype, **options)

    def build_twin(self, dtype: str = "float16", layers: int = 12) -> Any:
        from .models import pytorch

        twins: dict[object, Any] = {
            resnet50: pytorch.ResNet,
            encoder: pytorch.Encoder,
            llama_step: pytorch.LlamaStep,
        }
        return twins[self.model](self.build(dtype, layers), **self._mask)

    @property
    def _mask(self) -> dict[str, bool]:
        return {"causal": True} if self.causal else {}


WORKLOADS = {
    "resnet-1": Workload("ResNet-50, batch 1", resnet50, (1,)),
    "resnet-32": Workload("ResNet-50, batch 32", resnet50, (32,)),
    "bert-1x128": Workload("BERT-base, 1 × 128", encoder, (1, 128)),
    "bert-16x384": Workload("BERT-base, 16 × 384", encoder, (16, 384)),
    "causal-4x1024": Workload("Causal, 4 × 1024", encoder, (4, 1024), causal=True),
    "decode": Workload("Decoding step, cache of 1024", llama_step, (1, 1024)),
}
