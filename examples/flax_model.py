"""Runs a small Flax vision transformer as one TensorRT engine, and compares it with JAX.

python examples/flax_model.py
"""

import flax.linen as nn
import jax
import numpy as np

import stablehlo_trt as strt


class VisionTransformer(nn.Module):  # type: ignore[misc]
    width: int = 64
    depth: int = 2
    classes: int = 10

    @nn.compact  # type: ignore[untyped-decorator]
    def __call__(self, images: jax.Array) -> dict[str, jax.Array]:
        patches = nn.Conv(self.width, (4, 4), strides=4)(images)
        x = patches.reshape(len(images), -1, self.width)
        x += self.param("positions", nn.initializers.normal(0.02), x.shape[1:])
        for _ in range(self.depth):
            x += nn.MultiHeadAttention(num_heads=4)(nn.LayerNorm()(x))
            x += nn.Dense(self.width)(nn.gelu(nn.Dense(4 * self.width)(nn.LayerNorm()(x))))
        features = nn.LayerNorm()(x).mean(axis=1)
        return {"features": features, "logits": nn.Dense(self.classes)(features)}


def main() -> None:
    images = np.random.default_rng(0).standard_normal((8, 32, 32, 3), np.float32)
    model = VisionTransformer()
    variables = jax.jit(model.init)(jax.random.key(0), images)

    fast = strt.jit(model.apply, params=variables, precision="highest")
    logits = fast(images)["logits"]
    print(fast.compile(images).report)

    with jax.default_matmul_precision("highest"):
        expected = jax.jit(model.apply)(variables, images)["logits"]
    print(f"\nLargest difference from JAX: {np.abs(logits - expected).max():.1e}")
    np.testing.assert_allclose(logits, expected, atol=1e-3)


if __name__ == "__main__":
    main()
