"""Programs that are already partitioned, so that a report of them depends on no placement rule."""

import dataclasses

import jax
import jax.numpy as jnp

import stablehlo_trt as strt

ODD = "</script><b id='odd'>a, {b}\x1b"

# XLA runs a loop of five trips, which calls one engine directly and one from a branch.
HOSTED = """
!h = tensor<4x8xf32>
!w = tensor<8x8xf32>
!i = tensor<i32>
func.func @main(%x: !h, %w: !w) -> !h attributes {trt.schedule} {
  %looped = call @xla_0(%x, %w) : (!h, !w) -> !h
  %y = call @engine_2(%looped) : (!h) -> !h
  return %y : !h
}
func.func private @xla_0(%x: !h, %w: !w) -> !h attributes {trt.xla} {
  %zero = stablehlo.constant dense<0> : !i
  %out:3 = stablehlo.while(%i = %zero, %h = %x, %matrix = %w) : !i, !h, !w
      attributes {trt.fallback = "XLA is faster: it runs the loop, and engines run its products"}
  cond {
    %five = stablehlo.constant dense<5> : !i
    %more = stablehlo.compare LT, %i, %five : (!i, !i) -> tensor<i1>
    stablehlo.return %more : tensor<i1>
  } do {
    %product = func.call @engine_0(%h, %matrix) : (!h, !w) -> !h
    %sorted = "stablehlo.sort"(%product) <{dimension = 1 : i64}> ({
    ^bb0(%a: tensor<f32>, %b: tensor<f32>):
      %less = stablehlo.compare LT, %a, %b : (tensor<f32>, tensor<f32>) -> tensor<i1>
      stablehlo.return %less : tensor<i1>
    }) {trt.fallback = "XLA is faster: it sorts 32 elements"} : (!h) -> !h loc("/models/net.py":12:4)
    %chosen = "stablehlo.case"(%i) ({
      stablehlo.return %sorted : !h
    }, {
      %grown = func.call @engine_1(%sorted) : (!h) -> !h
      stablehlo.return %grown : !h
    }) : (!i) -> !h loc("/models/net.py":13:4)
    %one = stablehlo.constant dense<1> : !i
    %next = stablehlo.add %i, %one : !i
    stablehlo.return %next, %chosen, %matrix : !i, !h, !w
  } loc("/models/net.py":10:4)
  return %out#1 : !h
}
func.func private @engine_0(%h: !h, %w: !w) -> !h attributes {trt.engine} {
  %product = stablehlo.dot_general %h, %w, contracting_dims = [1] x [0] : (!h, !w) -> !h
      loc("/models/net.py":11:4)
  %y = stablehlo.tanh %product : !h loc("/models/net.py":11:20)
  return %y : !h
}
func.func private @engine_1(%h: !h) -> !h attributes {trt.engine} {
  %y = stablehlo.exponential %h : !h loc("/models/net.py":14:8)
  return %y : !h
}
func.func private @engine_2(%h: !h) -> !h attributes {trt.engine} {
  %y = stablehlo.abs %h : !h loc("/models/net.py":15:4)
  return %y : !h
}
"""

# A cheap fallback, and then a loop of seven trips that two of its ops keep on XLA.
REFUSED = """
!c = tensor<8x8xcomplex<f32>>
!i = tensor<i32>
func.func @main(%x: !c) -> !c attributes {trt.schedule} {
  %y = call @xla_0(%x) : (!c) -> !c
  return %y : !c
}
func.func private @xla_0(%x: !c) -> !c attributes {trt.xla} {
  %negated = stablehlo.negate %x {trt.fallback = "TensorRT has no type for complex<f32>"} : !c
      loc("/models/net.py":9:4)
  %zero = stablehlo.constant dense<0> : !i
  %out:2 = stablehlo.while(%i = %zero, %h = %negated) : !i, !c
      attributes {trt.fallback = "it contains stablehlo.fft: TensorRT has no layer for it"}
  cond {
    %seven = stablehlo.constant dense<7> : !i
    %more = stablehlo.compare LT, %i, %seven : (!i, !i) -> tensor<i1>
    stablehlo.return %more : tensor<i1>
  } do {
    %mixed = stablehlo.fft %h, type = FFT, length = [8] {trt.fallback = "TensorRT has no layer for it"}
        : (!c) -> !c loc("mix (a+b)/fft"("/models/net.py":12:4))
    %factor = stablehlo.cholesky %mixed {trt.fallback = "TensorRT has no layer for it"} : !c
        loc("/models/net.py":120:4)
    %one = stablehlo.constant dense<1> : !i
    %next = stablehlo.add %i, %one : !i
    stablehlo.return %next, %factor : !i, !c
  } loc("/models/net.py":10:4)
  return %out#1 : !c
}
"""


def measured(hosted):
    """The report of HOSTED as a check and a timing would leave it."""
    times = {"tensorrt_ms": 0.02, "xla_ms": 0.05}
    evidence = "the largest error is 1e-07"
    report = (
        hosted.with_segment(
            "engine_0", verdict="agrees", evidence=evidence, why="its engine is faster", **times
        )
        .with_fallback("engine_1", "its results differ from XLA's", hint="Report it.")
        .with_segment("engine_1", verdict="disagrees")
        .with_segment("engine_2", verdict="inconclusive", evidence="every result is NaN")
    )
    return dataclasses.replace(report, times={"proposal": 0.4, "all XLA": 0.75})


def with_odd_names():
    def function(x):
        with jax.named_scope(ODD):
            return jnp.sin(x) + 1

    return strt.explain(jax.jit(function).lower(1.0), xla_ops=["stablehlo.sine"], min_segment_size=1)
