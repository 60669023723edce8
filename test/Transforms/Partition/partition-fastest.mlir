// RUN: stablehlo-trt-opt %s --split-input-file --partition="fastest=true regions=true" | filecheck %s
// RUN: stablehlo-trt-opt %s --split-input-file --partition=regions=true | filecheck %s --check-prefix=ALL

// Without the cost model, TensorRT takes every one of these.
// ALL-NOT: trt.xla

// The product keeps what follows it. What follows the sort alone goes with the sort, but for a mere view.

// CHECK-LABEL: module @a_large_sort_takes_its_light_neighbours
// CHECK:       func.func private @engine_0(
// CHECK-NEXT:    stablehlo.dot_general
// CHECK-NEXT:    stablehlo.tanh
// CHECK-NEXT:    return
// CHECK:       func.func private @xla_0(
// CHECK:         trt.fallback = "XLA is faster: it sorts 8192 elements"
// CHECK-NEXT:    stablehlo.abs %{{[^ ]+}} : tensor
// CHECK-NEXT:    return
// CHECK:       func.func private @engine_1(
// CHECK-NEXT:    stablehlo.transpose
// CHECK-NEXT:    stablehlo.dot_general
module @a_large_sort_takes_its_light_neighbours {
  func.func @main(%x: tensor<128x64xf32>, %w: tensor<64x64xf32>) -> tensor<64x64xf32> {
    %product = stablehlo.dot_general %x, %w, contracting_dims = [1] x [0] : (tensor<128x64xf32>, tensor<64x64xf32>) -> tensor<128x64xf32>
    %tanh = stablehlo.tanh %product : tensor<128x64xf32>
    %sorted = "stablehlo.sort"(%tanh) ({
    ^bb0(%a: tensor<f32>, %b: tensor<f32>):
      %less = stablehlo.compare LT, %a, %b : (tensor<f32>, tensor<f32>) -> tensor<i1>
      stablehlo.return %less : tensor<i1>
    }) {dimension = 1 : i64} : (tensor<128x64xf32>) -> tensor<128x64xf32>
    %abs = stablehlo.abs %sorted : tensor<128x64xf32>
    %turned = stablehlo.transpose %abs, dims = [1, 0] : (tensor<128x64xf32>) -> tensor<64x128xf32>
    %second = stablehlo.dot_general %turned, %x, contracting_dims = [1] x [0] : (tensor<64x128xf32>, tensor<128x64xf32>) -> tensor<64x64xf32>
    return %second : tensor<64x64xf32>
  }
}

// -----

// CHECK-LABEL: module @a_smaller_sort_stays
// CHECK-NOT:   @xla
module @a_smaller_sort_stays {
  func.func @main(%x: tensor<127x64xf32>) -> tensor<127x64xf32> {
    %sorted = "stablehlo.sort"(%x) ({
    ^bb0(%a: tensor<f32>, %b: tensor<f32>):
      %less = stablehlo.compare LT, %a, %b : (tensor<f32>, tensor<f32>) -> tensor<i1>
      stablehlo.return %less : tensor<i1>
    }) {dimension = 1 : i64} : (tensor<127x64xf32>) -> tensor<127x64xf32>
    return %sorted : tensor<127x64xf32>
  }
}

// -----

// CHECK-LABEL: module @a_scatter_that_sums_goes
// CHECK-NOT:   @engine
// CHECK:       trt.fallback = "XLA is faster: it scatters 8192 elements that may collide"
// CHECK-NOT:   @engine
module @a_scatter_that_sums_goes {
  func.func @main(%table: tensor<16xf32>, %places: tensor<8192x1xi32>, %x: tensor<8192xf32>) -> tensor<16xf32> {
    %abs = stablehlo.abs %x : tensor<8192xf32>
    %sums = "stablehlo.scatter"(%table, %places, %abs) ({
    ^bb0(%old: tensor<f32>, %new: tensor<f32>):
      %sum = stablehlo.add %old, %new : tensor<f32>
      stablehlo.return %sum : tensor<f32>
    }) {scatter_dimension_numbers = #stablehlo.scatter<inserted_window_dims = [0], scatter_dims_to_operand_dims = [0], index_vector_dim = 1>}
        : (tensor<16xf32>, tensor<8192x1xi32>, tensor<8192xf32>) -> tensor<16xf32>
    return %sums : tensor<16xf32>
  }
}

// -----

// CHECK-LABEL: module @a_scatter_that_overwrites_stays
// CHECK-NOT:   @xla
module @a_scatter_that_overwrites_stays {
  func.func @main(%table: tensor<16xf32>, %places: tensor<8192x1xi32>, %x: tensor<8192xf32>) -> tensor<16xf32> {
    %written = "stablehlo.scatter"(%table, %places, %x) ({
    ^bb0(%old: tensor<f32>, %new: tensor<f32>):
      stablehlo.return %new : tensor<f32>
    }) {scatter_dimension_numbers = #stablehlo.scatter<inserted_window_dims = [0], scatter_dims_to_operand_dims = [0], index_vector_dim = 1>}
        : (tensor<16xf32>, tensor<8192x1xi32>, tensor<8192xf32>) -> tensor<16xf32>
    return %written : tensor<16xf32>
  }
}

// -----

// CHECK-LABEL: module @a_long_scan_goes
// CHECK:       trt.fallback = "XLA is faster: it scans 8192 elements"
module @a_long_scan_goes {
  func.func @main(%x: tensor<8x1024xf32>) -> tensor<8x1024xf32> {
    %zero = stablehlo.constant dense<0.0> : tensor<f32>
    %sums = "stablehlo.reduce_window"(%x, %zero) ({
    ^bb0(%a: tensor<f32>, %b: tensor<f32>):
      %sum = stablehlo.add %a, %b : tensor<f32>
      stablehlo.return %sum : tensor<f32>
    }) {window_dimensions = array<i64: 1, 1024>, padding = dense<[[0, 0], [1023, 0]]> : tensor<2x2xi64>}
        : (tensor<8x1024xf32>, tensor<f32>) -> tensor<8x1024xf32>
    return %sums : tensor<8x1024xf32>
  }
}

// -----

// CHECK-LABEL: module @a_short_scan_stays
// CHECK-NOT:   @xla
module @a_short_scan_stays {
  func.func @main(%x: tensor<64x512xf32>) -> tensor<64x512xf32> {
    %zero = stablehlo.constant dense<0.0> : tensor<f32>
    %sums = "stablehlo.reduce_window"(%x, %zero) ({
    ^bb0(%a: tensor<f32>, %b: tensor<f32>):
      %sum = stablehlo.add %a, %b : tensor<f32>
      stablehlo.return %sum : tensor<f32>
    }) {window_dimensions = array<i64: 1, 512>, padding = dense<[[0, 0], [511, 0]]> : tensor<2x2xi64>}
        : (tensor<64x512xf32>, tensor<f32>) -> tensor<64x512xf32>
    return %sums : tensor<64x512xf32>
  }
}

// -----

// One reason serves for all, and the key's small op goes too.

// CHECK-LABEL: module @random_bits_go
// CHECK-NOT:   @engine
// CHECK:       stablehlo.xor {{.+}}trt.fallback = "XLA is faster: it mixes the bits of 8192 elements"
// CHECK-NOT:   trt.fallback
module @random_bits_go {
  func.func @main(%key: tensor<ui32>, %other: tensor<ui32>, %x: tensor<8192xui32>) -> (tensor<ui32>, tensor<8192xui32>) {
    %mixed = stablehlo.xor %key, %other : tensor<ui32>
    %keys = stablehlo.broadcast_in_dim %mixed, dims = [] : (tensor<ui32>) -> tensor<8192xui32>
    %once = stablehlo.xor %x, %keys : tensor<8192xui32>
    %sum = stablehlo.add %once, %x : tensor<8192xui32>
    %twice = stablehlo.xor %sum, %keys : tensor<8192xui32>
    return %mixed, %twice : tensor<ui32>, tensor<8192xui32>
  }
}

// -----

// CHECK-LABEL: module @a_large_loop_goes_but_its_product_stays
// CHECK:       stablehlo.while
// CHECK-SAME:    trt.fallback = "XLA is faster: it runs the loop, and engines run its products"
// CHECK:         func.call @engine_0
// CHECK:       func.func private @engine_0(
// CHECK-NEXT:    stablehlo.dot_general
// CHECK-NEXT:    return
module @a_large_loop_goes_but_its_product_stays {
  func.func @main(%x: tensor<128x128xf32>, %start: tensor<i32>) -> tensor<128x128xf32> {
    %one = stablehlo.constant dense<1> : tensor<i32>
    %looped:2 = stablehlo.while(%i = %start, %y = %x) : tensor<i32>, tensor<128x128xf32> cond {
      %more = stablehlo.compare LT, %i, %one : (tensor<i32>, tensor<i32>) -> tensor<i1>
      stablehlo.return %more : tensor<i1>
    } do {
      %square = stablehlo.dot_general %y, %y, contracting_dims = [1] x [0] : (tensor<128x128xf32>, tensor<128x128xf32>) -> tensor<128x128xf32>
      %next = stablehlo.add %i, %one : tensor<i32>
      stablehlo.return %next, %square : tensor<i32>, tensor<128x128xf32>
    }
    return %looped#1 : tensor<128x128xf32>
  }
}

// -----

// CHECK-LABEL: module @a_large_loop_without_a_product_keeps_no_engine
// CHECK-NOT:   @engine
// CHECK:       trt.fallback = "XLA is faster: it runs the loop"
// CHECK-NOT:   @engine
module @a_large_loop_without_a_product_keeps_no_engine {
  func.func @main(%x: tensor<128x128xf32>, %start: tensor<i32>) -> tensor<128x128xf32> {
    %one = stablehlo.constant dense<1> : tensor<i32>
    %looped:2 = stablehlo.while(%i = %start, %y = %x) : tensor<i32>, tensor<128x128xf32> cond {
      %more = stablehlo.compare LT, %i, %one : (tensor<i32>, tensor<i32>) -> tensor<i1>
      stablehlo.return %more : tensor<i1>
    } do {
      %tanh = stablehlo.tanh %y : tensor<128x128xf32>
      %next = stablehlo.add %i, %one : tensor<i32>
      stablehlo.return %next, %tanh : tensor<i32>, tensor<128x128xf32>
    }
    return %looped#1 : tensor<128x128xf32>
  }
}
