// RUN: stablehlo-trt-opt %s --convert-stablehlo-to-trt --trt-optimize | filecheck %s
// RUN: stablehlo-trt-opt %s --convert-stablehlo-to-trt --trt-optimize='highest-precision=1' | filecheck %s --check-prefix=EXACT

// CHECK-LABEL: func.func @attention_is_raised_through_its_layout(
// CHECK-NOT:     trt.matrix_multiply
// CHECK:         %[[Y:.+]] = trt.attention {{.+}} : tensor<1x2x6x8xf32>, tensor<1x2x5x8xf32>, tensor<1x2x5x8xf32> ->
// CHECK-NEXT:    trt.reshape %[[Y]]
// CHECK-NOT:     trt.matrix_multiply
// EXACT-LABEL: func.func @attention_is_raised_through_its_layout(
// EXACT:         %[[SCORES:.+]] = trt.matrix_multiply {{.+}} precision exact
// EXACT-NEXT:    %[[SHARES:.+]] = trt.softmax %[[SCORES]] axis 3
// EXACT:         trt.matrix_multiply {{.+}}, %[[SHARES]] transposed precision exact
func.func @attention_is_raised_through_its_layout(%q: tensor<1x6x2x8xf32>, %k: tensor<1x5x2x8xf32>, %v: tensor<1x5x2x8xf32>) -> tensor<1x6x2x8xf32> {
  %zero = stablehlo.constant dense<0.0> : tensor<f32>
  %lowest = stablehlo.constant dense<0xFF800000> : tensor<f32>
  %scores = stablehlo.dot_general %q, %k, batching_dims = [0, 2] x [0, 2], contracting_dims = [3] x [3] : (tensor<1x6x2x8xf32>, tensor<1x5x2x8xf32>) -> tensor<1x2x6x5xf32>
  %top = stablehlo.reduce(%scores init: %lowest) applies stablehlo.maximum across dimensions = [3] : (tensor<1x2x6x5xf32>, tensor<f32>) -> tensor<1x2x6xf32>
  %tops = stablehlo.broadcast_in_dim %top, dims = [0, 1, 2] : (tensor<1x2x6xf32>) -> tensor<1x2x6x5xf32>
  %shifted = stablehlo.subtract %scores, %tops : tensor<1x2x6x5xf32>
  %powers = stablehlo.exponential %shifted : tensor<1x2x6x5xf32>
  %total = stablehlo.reduce(%powers init: %zero) applies stablehlo.add across dimensions = [3] : (tensor<1x2x6x5xf32>, tensor<f32>) -> tensor<1x2x6xf32>
  %totals = stablehlo.broadcast_in_dim %total, dims = [0, 1, 2] : (tensor<1x2x6xf32>) -> tensor<1x2x6x5xf32>
  %shares = stablehlo.divide %powers, %totals : tensor<1x2x6x5xf32>
  %mixed = stablehlo.dot_general %v, %shares, batching_dims = [0, 2] x [0, 1], contracting_dims = [1] x [3] : (tensor<1x5x2x8xf32>, tensor<1x2x6x5xf32>) -> tensor<1x2x8x6xf32>
  %y = stablehlo.transpose %mixed, dims = [0, 3, 1, 2] : (tensor<1x2x8x6xf32>) -> tensor<1x6x2x8xf32>
  return %y : tensor<1x6x2x8xf32>
}

// CHECK-LABEL: func.func @channels_last_layers_are_transposed_only_at_their_ends(
// CHECK:         %[[X:.+]] = trt.transpose %arg0 permutation [0, 3, 1, 2]
// CHECK:         %[[SCALED:.+]] = trt.elementwise prod {{.+}} -> tensor<4x3x1x1xf32>
// CHECK:         %[[FEATURES:.+]] = trt.convolution %[[X]], %[[SCALED]] bias
// CHECK-NEXT:    %[[HIDDEN:.+]] = trt.activation relu %[[FEATURES]]
// CHECK:         %[[LAST:.+]] = trt.convolution %[[HIDDEN]],
// CHECK-NEXT:    %[[Y:.+]] = trt.transpose %[[LAST]] permutation [0, 2, 3, 1]
// CHECK-NEXT:    return %[[Y]]
func.func @channels_last_layers_are_transposed_only_at_their_ends(%x: tensor<1x5x6x3xf32>) -> tensor<1x5x6x2xf32> {
  %first = stablehlo.constant dense_resource<first> : tensor<1x1x3x4xf32>
  %second = stablehlo.constant dense_resource<second> : tensor<1x1x4x2xf32>
  %scale = stablehlo.constant dense<[0.5, 1.5, 2.5, 3.5]> : tensor<4xf32>
  %shift = stablehlo.constant dense<[1.0, 2.0, 3.0, 4.0]> : tensor<4xf32>
  %zeros = stablehlo.constant dense<0.0> : tensor<1x5x6x4xf32>
  %features = stablehlo.convolution(%x, %first) dim_numbers = [b, 0, 1, f]x[0, 1, i, o]->[b, 0, 1, f], window = {} {batch_group_count = 1 : i64, feature_group_count = 1 : i64} : (tensor<1x5x6x3xf32>, tensor<1x1x3x4xf32>) -> tensor<1x5x6x4xf32>
  %scales = stablehlo.broadcast_in_dim %scale, dims = [3] : (tensor<4xf32>) -> tensor<1x5x6x4xf32>
  %shifts = stablehlo.broadcast_in_dim %shift, dims = [3] : (tensor<4xf32>) -> tensor<1x5x6x4xf32>
  %scaled = stablehlo.multiply %features, %scales : tensor<1x5x6x4xf32>
  %normalized = stablehlo.add %scaled, %shifts : tensor<1x5x6x4xf32>
  %hidden = stablehlo.maximum %normalized, %zeros : tensor<1x5x6x4xf32>
  %y = stablehlo.convolution(%hidden, %second) dim_numbers = [b, 0, 1, f]x[0, 1, i, o]->[b, 0, 1, f], window = {} {batch_group_count = 1 : i64, feature_group_count = 1 : i64} : (tensor<1x5x6x4xf32>, tensor<1x1x4x2xf32>) -> tensor<1x5x6x2xf32>
  return %y : tensor<1x5x6x2xf32>
}

// CHECK-LABEL: func.func @a_repeat_in_another_layout_is_computed_once(
// CHECK-NEXT:    %[[SINE:.+]] = trt.unary sin %arg0
// CHECK-NEXT:    %[[Y:.+]] = trt.elementwise sum %[[SINE]], %[[SINE]]
// CHECK-NEXT:    return %[[Y]]
func.func @a_repeat_in_another_layout_is_computed_once(%x: tensor<2x3xf32>) -> tensor<2x3xf32> {
  %direct = stablehlo.sine %x : tensor<2x3xf32>
  %turned = stablehlo.transpose %x, dims = [1, 0] : (tensor<2x3xf32>) -> tensor<3x2xf32>
  %again = stablehlo.sine %turned : tensor<3x2xf32>
  %back = stablehlo.transpose %again, dims = [1, 0] : (tensor<3x2xf32>) -> tensor<2x3xf32>
  %y = stablehlo.add %direct, %back : tensor<2x3xf32>
  return %y : tensor<2x3xf32>
}
