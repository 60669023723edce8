// RUN: stablehlo-trt-opt %s --trt-legalize | filecheck %s

// CHECK-LABEL: func.func @a_window_of_256_is_pooled_as_it_is(
// CHECK-NEXT:    trt.pooling max %arg0 window [1, 256]
func.func @a_window_of_256_is_pooled_as_it_is(%x: tensor<1x4x1x1000xf32>) -> tensor<1x4x1x5xf32> {
  %y = trt.pooling max %x window [1, 256] stride [1, 160] pre [0, 0] post [0, 0] : tensor<1x4x1x1000xf32> -> tensor<1x4x1x5xf32>
  return %y : tensor<1x4x1x5xf32>
}

// CHECK-LABEL: func.func @a_wider_window_is_turned(
// CHECK:         trt.pooling average %arg0 window [2, 1] stride [2, 1] pre [0, 0] post [0, 0]
// CHECK:         trt.pooling average %{{.+}} window [257, 1] stride [160, 1] pre [9, 0] post [0, 0] : tensor<1x4x1000x3xf32>
// CHECK:         return %{{.+}} : tensor<1x4x3x5xf32>
func.func @a_wider_window_is_turned(%x: tensor<1x4x6x1000xf32>) -> tensor<1x4x3x5xf32> {
  %y = trt.pooling average %x window [2, 257] stride [2, 160] pre [0, 9] post [0, 0] : tensor<1x4x6x1000xf32> -> tensor<1x4x3x5xf32>
  return %y : tensor<1x4x3x5xf32>
}

// CHECK-LABEL: func.func @a_dynamic_count_of_updates_lengthens_the_table(
// CHECK:         %[[TABLE:.+]] = trt.slice %arg0 {{.+}} mode fill {{.+}} -> tensor<?xf32>
// CHECK:         %[[WRITTEN:.+]] = trt.scatter %[[TABLE]], %arg1, %arg2
// CHECK:         trt.slice %[[WRITTEN]] {{.+}} -> tensor<7xf32>
func.func @a_dynamic_count_of_updates_lengthens_the_table(%x: tensor<7xf32>, %i: tensor<?x1xi32>, %u: tensor<?xf32>) -> tensor<7xf32> {
  %y = trt.scatter %x, %i, %u : tensor<7xf32>, tensor<?x1xi32>, tensor<?xf32> -> tensor<7xf32>
  return %y : tensor<7xf32>
}

// CHECK-LABEL: func.func @one_update_does_not(
// CHECK:         trt.scatter %arg0, %arg1, %arg2
func.func @one_update_does_not(%x: tensor<?xf32>, %i: tensor<1x1xi32>, %u: tensor<1xf32>) -> tensor<?xf32> {
  %y = trt.scatter %x, %i, %u : tensor<?xf32>, tensor<1x1xi32>, tensor<1xf32> -> tensor<?xf32>
  return %y : tensor<?xf32>
}

// CHECK-LABEL: func.func @scaled_logits_are_rounded(
// CHECK:         %[[LOGITS:.+]] = trt.elementwise prod
// CHECK:         %[[ROUNDED:.+]] = trt.select %{{.+}}, %{{.+}}, %[[LOGITS]]
// CHECK:         trt.softmax %[[ROUNDED]]
func.func @scaled_logits_are_rounded(%x: tensor<8x16xf32>) -> tensor<8x16xf32> {
  %scale = trt.constant dense<3.0> : tensor<1x1xf32>
  %logits = trt.elementwise prod %x, %scale : tensor<8x16xf32>, tensor<1x1xf32> -> tensor<8x16xf32>
  %y = trt.softmax %logits axis 1 : tensor<8x16xf32> -> tensor<8x16xf32>
  return %y : tensor<8x16xf32>
}

// CHECK-LABEL: func.func @a_power_of_two_rounds_nothing(
// CHECK-NOT:     trt.select
// CHECK:         return
func.func @a_power_of_two_rounds_nothing(%x: tensor<8x16xf32>) -> tensor<8x16xf32> {
  %scale = trt.constant dense<0.125> : tensor<1x1xf32>
  %logits = trt.elementwise prod %x, %scale : tensor<8x16xf32>, tensor<1x1xf32> -> tensor<8x16xf32>
  %y = trt.softmax %logits axis 1 : tensor<8x16xf32> -> tensor<8x16xf32>
  return %y : tensor<8x16xf32>
}

// CHECK-LABEL: func.func @stored_positions_start_a_loop_as_they_are(
// CHECK-NOT:     trt.select
// CHECK:         return
func.func @stored_positions_start_a_loop_as_they_are(%x: tensor<16384xi32>, %count: tensor<i64>) -> tensor<16384xi32> {
  %positions = trt.fill : tensor<16384xi32>
  %y = trt.for %count carry (%positions) over () : (tensor<i64>, tensor<16384xi32>) -> tensor<16384xi32> {
  ^bb0(%last: tensor<16384xi32>):
    %next = trt.gather %last, %x axis 0 : tensor<16384xi32>, tensor<16384xi32> -> tensor<16384xi32>
    trt.yield %next : tensor<16384xi32>
  }
  return %y : tensor<16384xi32>
}

// CHECK-LABEL: func.func @computed_positions_are_copied(
// CHECK:         %[[POSITIONS:.+]] = trt.fill
// CHECK:         trt.select %{{.+}}, %{{.+}}, %[[POSITIONS]]
// CHECK:         trt.for
func.func @computed_positions_are_copied(%x: tensor<16385xi32>, %count: tensor<i64>) -> tensor<16385xi32> {
  %positions = trt.fill : tensor<16385xi32>
  %y = trt.for %count carry (%positions) over () : (tensor<i64>, tensor<16385xi32>) -> tensor<16385xi32> {
  ^bb0(%last: tensor<16385xi32>):
    %next = trt.gather %last, %x axis 0 : tensor<16385xi32>, tensor<16385xi32> -> tensor<16385xi32>
    trt.yield %next : tensor<16385xi32>
  }
  return %y : tensor<16385xi32>
}

// CHECK-LABEL: func.func @a_floor_division_above_zero_is_a_division(
// CHECK:         trt.elementwise div
// CHECK:         trt.elementwise floor_div %arg0
func.func @a_floor_division_above_zero_is_a_division(%x: tensor<9xi32>) -> (tensor<9xi32>, tensor<9xi32>) {
  %zero = trt.constant dense<0> : tensor<1xi32>
  %seven = trt.constant dense<7> : tensor<1xi32>
  %positive = trt.elementwise max %x, %zero : tensor<9xi32>, tensor<1xi32> -> tensor<9xi32>
  %y = trt.elementwise floor_div %positive, %seven : tensor<9xi32>, tensor<1xi32> -> tensor<9xi32>
  %z = trt.elementwise floor_div %x, %seven : tensor<9xi32>, tensor<1xi32> -> tensor<9xi32>
  return %y, %z : tensor<9xi32>, tensor<9xi32>
}
