"""The same architectures in PyTorch, on the JAX models' weights, for the route through ONNX."""

import numpy as np
import torch
from torch.nn import functional

from . import llama, resnet, transformer
from .model import Array, Model


class Twin(torch.nn.Module):  # type: ignore[misc]
    """Holds a model's weights and inputs in PyTorch's layouts."""

    def __init__(self, model: Model) -> None:
        super().__init__()
        for name, weight in model.weights.items():
            self.register_buffer(name, _tensor(weight.transpose(3, 2, 0, 1) if weight.ndim == 4 else weight))
        self.inputs = tuple(map(_tensor, model.inputs))
        self.layers = sum(name.endswith(("norm1", "norm1_scale")) for name in model.weights)
        self.eval()


class ResNet(Twin):
    def __init__(self, model: Model) -> None:
        super().__init__(model)
        self.inputs = (self.inputs[0].permute(0, 3, 1, 2).contiguous(),)

    def unit(self, name: str, x: torch.Tensor, stride: int = 1) -> torch.Tensor:
        kernel, *norm = (
            getattr(self, f"{name}_{x}") for x in ("kernel", "mean", "variance", "scale", "bias")
        )
        x = functional.conv2d(x, kernel, stride=stride, padding=kernel.shape[-1] // 2)
        return functional.batch_norm(x, *norm, eps=resnet.EPSILON)

    def forward(self, images: torch.Tensor) -> tuple[torch.Tensor]:
        x = functional.max_pool2d(self.unit("stem", images, 2).relu(), 3, 2, 1)
        for name, _, stride in resnet.blocks():
            y = self.unit(f"{name}_spatial", self.unit(f"{name}_reduce", x).relu(), stride).relu()
            y = self.unit(f"{name}_expand", y)
            x = (y + (x if x.shape[1] == y.shape[1] else self.unit(f"{name}_shortcut", x, stride))).relu()
        return (
            torch.addmm(self.head_bias, functional.adaptive_avg_pool2d(x, 1).flatten(1), self.head_kernel),
        )


class Encoder(Twin):
    def __init__(self, model: Model, causal: bool = False) -> None:
        super().__init__(model)
        self.causal = causal

    def dense(self, name: str, x: torch.Tensor) -> torch.Tensor:
        return x @ getattr(self, f"{name}_kernel") + getattr(self, f"{name}_bias")

    def norm(self, name: str, x: torch.Tensor) -> torch.Tensor:
        scale, bias = getattr(self, f"{name}_scale"), getattr(self, f"{name}_bias")
        return functional.layer_norm(x, x.shape[-1:], scale, bias, transformer.EPSILON)

    def forward(self, x: torch.Tensor) -> tuple[torch.Tensor]:
        for name in (f"layer{layer}" for layer in range(self.layers)):
            q, k, v = (
                self.dense(f"{name}_{part}", x).view(*x.shape[:2], -1, transformer.HEAD_SIZE).transpose(1, 2)
                for part in ("query", "key", "value")
            )
            mixed = functional.scaled_dot_product_attention(q, k, v, is_causal=self.causal)
            x = self.norm(f"{name}_norm1", x + self.dense(f"{name}_output", mixed.transpose(1, 2).flatten(2)))
            hidden = functional.gelu(self.dense(f"{name}_up", x))
            x = self.norm(f"{name}_norm2", x + self.dense(f"{name}_down", hidden))
        return (x,)


class LlamaStep(Twin):
    def __init__(self, model: Model) -> None:
        super().__init__(model)
        self.register_buffer("frequencies", _tensor(llama.FREQUENCIES))

    def rms_norm(self, name: str, x: torch.Tensor) -> torch.Tensor:
        wide = x.float()
        normal = wide * torch.rsqrt(wide.pow(2).mean(-1, keepdim=True) + llama.EPSILON)
        return normal.to(x.dtype) * getattr(self, name)

    def forward(
        self, tokens: torch.Tensor, position: torch.Tensor, *caches: torch.Tensor
    ) -> list[torch.Tensor]:
        x = functional.embedding(tokens, self.embedding)
        angles = position.float() * self.frequencies
        cos, sin = angles.cos().to(x.dtype), angles.sin().to(x.dtype)
        slot = position.long().view(1)
        # An additive mask: the exporter follows a boolean one with a NaN test that splits the attention.
        mask = (
            torch.where(torch.arange(caches[0].shape[1]) <= slot, 0.0, -torch.inf)
            .to(x.dtype)
            .view(1, 1, 1, -1)
        )

        def rotate(heads: torch.Tensor) -> torch.Tensor:
            first, second = heads[..., : llama.HEAD_SIZE // 2], heads[..., llama.HEAD_SIZE // 2 :]
            return torch.cat([first * cos - second * sin, second * cos + first * sin], -1)

        updated = []
        for layer in range(self.layers):
            query, key, value, output, gate, up, down = (
                getattr(self, f"layer{layer}_{part}")
                for part in ("query", "key", "value", "output", "gate", "up", "down")
            )
            y = self.rms_norm(f"layer{layer}_norm1", x)
            q, k, v = ((y @ part).view(len(x), 1, -1, llama.HEAD_SIZE) for part in (query, key, value))
            keys = caches[2 * layer].index_copy(1, slot, rotate(k))
            values = caches[2 * layer + 1].index_copy(1, slot, v)
            updated += [keys, values]
            q, k, v = (heads.transpose(1, 2) for heads in (rotate(q), keys, values))
            y = functional.scaled_dot_product_attention(q, k, v, mask, enable_gqa=True)
            x = x + y.transpose(1, 2).flatten(2) @ output
            y = self.rms_norm(f"layer{layer}_norm2", x)
            x = x + (functional.silu(y @ gate) * (y @ up)) @ down
        return [self.rms_norm("norm", x) @ self.head, *updated]


def _tensor(array: Array) -> torch.Tensor:
    return torch.from_numpy(np.asarray(array, order="C"))
