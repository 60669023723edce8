"""The JAX version of each ATen op: torchax's, but for a few that are spelled here.

Decomposed by torch and torchax, these few would no longer be recognized as TensorRT's fused layers.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import torch

from stablehlo_trt.errors import CompileError

try:
    from torchax import decompositions
    from torchax.ops import jaten, ops_registry  # noqa: F401 (jaten fills the registry)
except ImportError as error:
    raise CompileError(
        f"PyTorch programs need torchax: pip install 'stablehlo-trt[torch]' ({error})"
    ) from None


def numpy_dtype(dtype: Any) -> np.dtype[Any]:
    return np.dtype(str(dtype).removeprefix("torch."))


def decomposed(exported: Any) -> Any:
    """The program in the ops that have a JAX version."""
    table = {**torch.export.default_decompositions().materialize(), **decompositions.DECOMPOSITIONS}
    return exported.run_decompositions({op: rule for op, rule in table.items() if _packet(op) not in _OWN})


def jax_version(target: Any) -> Any:
    """The function for a graph node's target, or None if there is none."""
    if not isinstance(target, torch._ops.OperatorBase):
        return target
    if _packet(target) in _OWN:
        return _OWN[_packet(target)]
    found = ops_registry.all_aten_ops.get(target) or ops_registry.all_aten_ops.get(_packet(target))
    return found.func if found is not None and found.is_jax_function and not found.needs_env else None


def _packet(op: Any) -> Any:
    return getattr(op, "overloadpacket", op)


def _widened(x: jax.Array) -> jax.Array:
    return x.astype(jnp.promote_types(x.dtype, np.float32))


def _arange(start: Any, end: Any = None, step: Any = None, *, dtype: Any, **_: Any) -> jax.Array:
    # torchax's refuses a dynamic length.
    return jnp.arange(start, end, step, dtype=numpy_dtype(dtype))


def _gelu(x: jax.Array, *, approximate: str = "none") -> jax.Array:
    if approximate == "tanh":
        return jax.nn.gelu(x, approximate=True)
    # jax.nn.gelu uses erfc, which jax.export turns into a polynomial.
    return x * 0.5 * (1 + jax.lax.erf(x * math.sqrt(0.5)))


def _layer_norm(
    x: jax.Array,
    normalized_shape: Sequence[int],
    weight: jax.Array | None = None,
    bias: jax.Array | None = None,
    eps: float = 1e-5,
    cudnn_enable: bool = True,
) -> jax.Array:
    axes = tuple(range(-len(normalized_shape), 0))
    x = _widened(x)
    centered = x - x.mean(axes, keepdims=True)
    result = centered * jax.lax.rsqrt((centered * centered).mean(axes, keepdims=True) + eps)
    result = result if weight is None else result * weight
    return result if bias is None else result + bias


def _group_norm(
    x: jax.Array,
    num_groups: int,
    weight: jax.Array | None = None,
    bias: jax.Array | None = None,
    eps: float = 1e-5,
    cudnn_enabled: bool = True,
) -> jax.Array:
    grouped = x.reshape(x.shape[0], num_groups, -1)
    result = _layer_norm(grouped, grouped.shape[-1:], eps=eps).reshape(x.shape)
    by_channel = (-1, *[1] * (x.ndim - 2))
    result = result if weight is None else result * weight.reshape(by_channel)
    return result if bias is None else result + bias.reshape(by_channel)


def _attention(
    query: jax.Array,
    key: jax.Array,
    value: jax.Array,
    attn_mask: jax.Array | None = None,
    dropout_p: float = 0.0,
    is_causal: bool = False,
    *,
    scale: float | None = None,
    enable_gqa: bool = False,
) -> jax.Array:
    if dropout_p:
        raise CompileError("dropout is random; call model.eval() before exporting")
    if enable_gqa:
        key, value = (jnp.repeat(each, query.shape[-3] // each.shape[-3], axis=-3) for each in (key, value))
    logits = jnp.einsum("...qd,...kd->...qk", query, key, preferred_element_type=_widened(query).dtype)
    logits *= 1 / math.sqrt(query.shape[-1]) if scale is None else scale
    if is_causal:
        logits = jnp.where(jnp.tril(jnp.ones(logits.shape[-2:], bool)), logits, -math.inf)
    if attn_mask is not None:
        boolean = attn_mask.dtype == np.bool_
        logits = jnp.where(attn_mask, logits, -math.inf) if boolean else logits + attn_mask
    result = jnp.einsum("...qk,...kd->...qd", jax.nn.softmax(logits).astype(value.dtype), value)
    if attn_mask is None:
        return result
    # In torch, a query that may attend to nothing gives zeros, not NaN.
    allowed = attn_mask if boolean else attn_mask != -math.inf
    return jnp.where(allowed.any(-1, keepdims=True), result, 0)


_OWN = {
    torch.ops.aten.arange: _arange,
    torch.ops.aten.gelu: _gelu,
    torch.ops.aten.group_norm: _group_norm,
    torch.ops.aten.layer_norm: _layer_norm,
    torch.ops.aten.scaled_dot_product_attention: _attention,
}
