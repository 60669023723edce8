import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax.sharding import Mesh, NamedSharding, PartitionSpec

import stablehlo_trt as strt
from stablehlo_trt.context import operations
from stablehlo_trt.runtime import xla

X = np.array([0.25, -0.5, 0.75, 0.125], np.float32)


def prepared(source):
    program = strt.read(source)
    strt.PassManager("prepare").run(program)
    return program


def op_names(program):
    return [op.name for op in operations(program.entry)][:-2]


@pytest.mark.parametrize("shape", ["4", "n"])
def test_native_chlo_ops_stay_and_others_are_decomposed(shape):
    def function(x):
        return jax.lax.erf(x), jax.lax.erf_inv(x), jnp.square(x), jax.lax.lgamma(x), jax.lax.nextafter(x, -x)

    spec = jax.ShapeDtypeStruct(jax.export.symbolic_shape(shape), np.float32)
    program = prepared(jax.export.export(jax.jit(function))(spec))
    assert list(program.functions) == ["main"]
    assert [name for name in op_names(program) if not name.startswith("stablehlo.")] == ["chlo.erf"]
    np.testing.assert_allclose(xla.run(program, [X]), function(X), rtol=1e-5)


def test_only_the_chosen_platforms_lowering_remains():
    function = jax.jit(lambda x: jax.lax.platform_dependent(x, tpu=jnp.cos, default=jnp.sin))
    program = prepared(jax.export.export(function, platforms=["tpu", "cpu"])(X))
    assert not {"stablehlo.case", "stablehlo.cosine"} & set(op_names(program))
    np.testing.assert_allclose(xla.run(program, [X])[0], np.sin(X), rtol=1e-6)


def test_sharding_on_one_device_is_dropped():
    mesh, along = Mesh(jax.devices()[:1], ["data"]), PartitionSpec("data")

    def function(x):
        x = jax.lax.with_sharding_constraint(-x, NamedSharding(mesh, along))
        return jax.shard_map(jnp.abs, mesh=mesh, in_specs=along, out_specs=along)(x)

    program = prepared(jax.jit(function, in_shardings=NamedSharding(mesh, along)).lower(X))
    assert op_names(program) == ["stablehlo.negate", "stablehlo.abs"]
    assert "sdy" not in str(program)


def test_an_export_for_several_devices_is_refused():
    sharding = NamedSharding(jax.sharding.AbstractMesh((2,), ("data",)), PartitionSpec("data"))
    exported = jax.export.export(jax.jit(jnp.sin))(jax.ShapeDtypeStruct((4,), np.float32, sharding=sharding))
    with pytest.raises(strt.CompileError, match="exported for 2 devices"):
        strt.read(exported)
    with pytest.raises(strt.CompileError, match="multi-device program"):
        prepared(exported.mlir_module())


def test_quantized_types_become_arithmetic():
    quantized = "tensor<4x!quant.uniform<i8:f32, 0.2:3>>"
    program = prepared(f"""func.func @main(%x: tensor<4xf32>) -> tensor<4xf32> {{
      %q = stablehlo.uniform_quantize %x : (tensor<4xf32>) -> {quantized}
      %a = stablehlo.abs %q : {quantized}
      %y = stablehlo.uniform_dequantize %a : ({quantized}) -> tensor<4xf32>
      return %y : tensor<4xf32>
    }}""")
    assert all(name.startswith("stablehlo.") and "quantize" not in name for name in op_names(program))
    np.testing.assert_allclose(xla.run(program, [X + 0.01])[0], [0.2, 0.4, 0.8, 0.2], rtol=1e-6)
