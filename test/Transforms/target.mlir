// RUN: stablehlo-trt-opt %s --split-input-file --verify-diagnostics --partition | filecheck %s

// CHECK: trt.fallback = "the target takes at most 2 dimensions"
module attributes {trt.target = {max_rank = 2}} {
  func.func @main(%x: tensor<2x3x4xf32>) -> tensor<2x3x4xf32> {
    %y = stablehlo.abs %x : tensor<2x3x4xf32>
    return %y : tensor<2x3x4xf32>
  }
}

// -----

// CHECK: trt.fallback = "the target has no type for bf16"
module attributes {trt.target = {types = [f32, f16]}} {
  func.func @main(%x: tensor<2xbf16>) -> tensor<2xbf16> {
    %y = stablehlo.abs %x : tensor<2xbf16>
    return %y : tensor<2xbf16>
  }
}

// -----

// CHECK: trt.fallback = "the target finds at most the top 2"
module attributes {trt.target = {max_top_k = 2}} {
  func.func @main(%x: tensor<2x5xi32>) -> tensor<2x3xi32> {
    %values, %indices = chlo.top_k(%x, k = 3) : tensor<2x5xi32> -> (tensor<2x3xi32>, tensor<2x3xi32>)
    return %values : tensor<2x3xi32>
  }
}

// -----

// expected-error @+1 {{trt.target cannot have edition = "lean"}}
module attributes {trt.target = {edition = "lean"}} {
  func.func @main() { return }
}

// -----

// expected-error @+1 {{trt.target cannot have disabled_workarounds = ["odd"]}}
module attributes {trt.target = {disabled_workarounds = ["odd"]}} {
  func.func @main() { return }
}
