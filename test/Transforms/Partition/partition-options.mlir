// RUN: stablehlo-trt-opt %s --partition=min-segment-size=100 | filecheck %s --check-prefix=WHOLE
// RUN: stablehlo-trt-opt %s --partition=xla-ops=stablehlo.sqrt | filecheck %s --check-prefix=NAME
// RUN: stablehlo-trt-opt %s --partition=xla-ops=sqrt | filecheck %s --check-prefix=NAME
// RUN: stablehlo-trt-opt %s --partition='xla-ops=sqrt min-segment-size=1' | filecheck %s --check-prefix=NAME
// RUN: stablehlo-trt-opt %s --partition='xla-ops=sqrt min-segment-size=2' | filecheck %s --check-prefix=SMALL
// RUN: stablehlo-trt-opt %s --partition='xla-ops=sqrt min-segment-size=3' | filecheck %s --check-prefix=NONE
// RUN: stablehlo-trt-opt %s --partition=xla-ops=abs,sqrt,add | filecheck %s --check-prefix=LIST
// RUN: stablehlo-trt-opt %s --partition=xla-locations=model.py:2 | filecheck %s --check-prefix=LINE
// RUN: stablehlo-trt-opt %s --partition=xla-locations=head.py | filecheck %s --check-prefix=HEAD
// RUN: stablehlo-trt-opt %s --partition=xla-locations=classifier | filecheck %s --check-prefix=HEAD
// RUN: stablehlo-trt-opt %s --partition='xla-ops=sqr xla-locations=del.py' 2>%t | filecheck %s --check-prefix=WHOLE
// RUN: filecheck %s --check-prefix=UNMATCHED --input-file %t

// A program that lowers whole is one engine, however small. The end of a file's name is not the file.

// WHOLE:      func.func @main(
// WHOLE-NEXT:   call @engine_0(
// WHOLE-NEXT:   return

// UNMATCHED: warning: no op is named 'sqr', so that leaves nothing to XLA
// UNMATCHED: warning: no op is at 'del.py', so that leaves nothing to XLA

// NAME:      func.func @main(
// NAME-NEXT:   call @engine_0(
// NAME-NEXT:   call @xla_0(
// NAME-NEXT:   call @engine_1(
// NAME-NEXT:   return
// NAME:      func.func private @xla_0(
// NAME-NEXT:   stablehlo.sqrt {{.+}} {trt.fallback = "the options leave {{(stablehlo.)?}}sqrt to XLA"}
// NAME-NEXT:   return

// The engine of one op joins XLA, and that of two stays.

// SMALL:      func.func @main(
// SMALL-NEXT:   call @xla_0(
// SMALL-NEXT:   call @engine_0(
// SMALL-NEXT:   return
// SMALL:      func.func private @xla_0(
// SMALL-NEXT:   stablehlo.abs {{.+}} {trt.fallback = "its engine would have fewer ops than the minimum segment size of 2"}
// SMALL-NEXT:   stablehlo.sqrt
// SMALL-NEXT:   return

// NONE:      func.func @main(
// NONE-NEXT:   call @xla_0(
// NONE-NEXT:   return

// An op in a region takes the op around it along.

// LIST:      func.func @main(
// LIST-NEXT:   call @xla_0(
// LIST-NEXT:   call @engine_0(
// LIST-NEXT:   call @xla_1(
// LIST-NEXT:   return
// LIST:      func.func private @engine_0(
// LIST-NEXT:   stablehlo.negate
// LIST-NEXT:   return
// LIST:      func.func private @xla_1(
// LIST-NEXT:   stablehlo.constant
// LIST-NEXT:   stablehlo.reduce{{.+}} {trt.fallback = "the options leave add to XLA"}

// Line 2 is not line 20.

// LINE:      func.func private @xla_0(
// LINE-NEXT:   stablehlo.sqrt {{.+}} {trt.fallback = "the options leave the ops at model.py:2 to XLA"}
// LINE-NEXT:   return
// LINE-NOT:  @xla_1

// A caller's file counts, and so does a part of a name scope.

// HEAD:      func.func @main(
// HEAD-NEXT:   call @engine_0(
// HEAD-NEXT:   call @xla_0(
// HEAD-NEXT:   return
// HEAD:      func.func private @xla_0(
// HEAD-NEXT:   stablehlo.constant
// HEAD-NEXT:   stablehlo.reduce

func.func @main(%x: tensor<4xf32>) -> tensor<f32> {
  %abs = stablehlo.abs %x : tensor<4xf32> loc("src/model.py":1:5)
  %root = stablehlo.sqrt %abs : tensor<4xf32> loc("src/model.py":2:5)
  %negated = stablehlo.negate %root : tensor<4xf32> loc("src/model.py":20:5)
  %zero = stablehlo.constant dense<0.0> : tensor<f32>
  %sum = stablehlo.reduce(%negated init: %zero) applies stablehlo.add across dimensions = [0]
      : (tensor<4xf32>, tensor<f32>) -> tensor<f32>
      loc("net/classifier/sum"(callsite("library.py":7:1 at "src/head.py":3:5)))
  return %sum : tensor<f32>
}
