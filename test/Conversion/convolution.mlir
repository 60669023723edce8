// RUN: stablehlo-trt-opt %s --convert-stablehlo-to-trt --cse | filecheck %s

// CHECK-LABEL: func.func @window_is_the_layers_own(
// CHECK-SAME:    %[[X:[^:]+]]: tensor<1x2x7x8xf32>, %[[KERNEL:[^:]+]]: tensor<4x1x3x2xf32>
// CHECK-DAG:     %[[CONVOLUTION:.+]] = trt.convolution %[[X]], %[[KERNEL]] stride [2, 1] pre [1, 0] post [0, 2] dilation [1, 3] groups 2 : {{.+}} -> tensor<1x4x3x7xf32>
// CHECK:         return %[[CONVOLUTION]]
func.func @window_is_the_layers_own(%x: tensor<1x2x7x8xf32>, %kernel: tensor<4x1x3x2xf32>) -> tensor<1x4x3x7xf32> {
  %result = stablehlo.convolution(%x, %kernel) dim_numbers = [b, f, 0, 1]x[o, i, 0, 1]->[b, f, 0, 1],
      window = {stride = [2, 1], pad = [[1, 0], [0, 2]], rhs_dilate = [1, 3]}
      {feature_group_count = 2 : i64, batch_group_count = 1 : i64} : (tensor<1x2x7x8xf32>, tensor<4x1x3x2xf32>) -> tensor<1x4x3x7xf32>
  return %result : tensor<1x4x3x7xf32>
}

// CHECK-LABEL: func.func @channels_last_is_transposed(
// CHECK-SAME:    %[[X:[^:]+]]: tensor<1x7x8x2xf32>, %[[KERNEL:[^:]+]]: tensor<3x2x2x4xf32>
// CHECK-DAG:     %[[TRANSPOSE:.+]] = trt.transpose %[[X]] permutation [0, 3, 1, 2] : {{.+}} -> tensor<1x2x7x8xf32>
// CHECK-DAG:     %[[TRANSPOSE2:.+]] = trt.transpose %[[KERNEL]] permutation [3, 2, 0, 1] : {{.+}} -> tensor<4x2x3x2xf32>
// CHECK-DAG:     %[[CONVOLUTION:.+]] = trt.convolution %[[TRANSPOSE]], %[[TRANSPOSE2]] stride [1, 1] pre [0, 0] post [0, 0] dilation [1, 1] groups 1 : {{.+}} -> tensor<1x4x5x7xf32>
// CHECK-DAG:     %[[TRANSPOSE3:.+]] = trt.transpose %[[CONVOLUTION]] permutation [0, 2, 3, 1] : {{.+}} -> tensor<1x5x7x4xf32>
// CHECK:         return %[[TRANSPOSE3]]
func.func @channels_last_is_transposed(%x: tensor<1x7x8x2xf32>, %kernel: tensor<3x2x2x4xf32>) -> tensor<1x5x7x4xf32> {
  %result = stablehlo.convolution(%x, %kernel) dim_numbers = [b, 0, 1, f]x[0, 1, i, o]->[b, 0, 1, f],
      window = {stride = [1, 1]}
      {feature_group_count = 1 : i64, batch_group_count = 1 : i64} : (tensor<1x7x8x2xf32>, tensor<3x2x2x4xf32>) -> tensor<1x5x7x4xf32>
  return %result : tensor<1x5x7x4xf32>
}

// CHECK-LABEL: func.func @one_dimension_becomes_two(
// CHECK-SAME:    %[[X:[^:]+]]: tensor<1x2x7xf32>, %[[KERNEL:[^:]+]]: tensor<4x2x3xf32>
// CHECK-DAG:     %[[RESHAPE:.+]] = trt.reshape %[[X]] : {{.+}} -> tensor<1x2x1x7xf32>
// CHECK-DAG:     %[[RESHAPE2:.+]] = trt.reshape %[[KERNEL]] : {{.+}} -> tensor<4x2x1x3xf32>
// CHECK-DAG:     %[[CONVOLUTION:.+]] = trt.convolution %[[RESHAPE]], %[[RESHAPE2]] stride [1, 2] pre [0, 0] post [0, 0] dilation [1, 1] groups 1 : {{.+}} -> tensor<1x4x1x3xf32>
// CHECK-DAG:     %[[RESHAPE3:.+]] = trt.reshape %[[CONVOLUTION]] : {{.+}} -> tensor<1x4x3xf32>
// CHECK:         return %[[RESHAPE3]]
func.func @one_dimension_becomes_two(%x: tensor<1x2x7xf32>, %kernel: tensor<4x2x3xf32>) -> tensor<1x4x3xf32> {
  %result = stablehlo.convolution(%x, %kernel) dim_numbers = [b, f, 0]x[o, i, 0]->[b, f, 0],
      window = {stride = [2]}
      {feature_group_count = 1 : i64, batch_group_count = 1 : i64} : (tensor<1x2x7xf32>, tensor<4x2x3xf32>) -> tensor<1x4x3xf32>
  return %result : tensor<1x4x3xf32>
}

// CHECK-LABEL: func.func @negative_padding_crops_first(
// CHECK-SAME:    %[[X:[^:]+]]: tensor<1x2x7x8xf32>, %[[KERNEL:[^:]+]]: tensor<4x2x3x2xf32>
// CHECK-DAG:     %[[C0:.+]] = trt.constant dense<0.000000e+00> : tensor<f32>
// CHECK-DAG:     %[[SLICE:.+]] = trt.slice %[[X]] start [0, 0, 1, 0] stride [1, 1, 1, 1] mode fill with %[[C0]] : {{.+}} -> tensor<1x2x6x8xf32>
// CHECK-DAG:     %[[CONVOLUTION:.+]] = trt.convolution %[[SLICE]], %[[KERNEL]] stride [1, 1] pre [0, 0] post [0, 0] dilation [1, 1] groups 1 : {{.+}} -> tensor<1x4x4x7xf32>
// CHECK:         return %[[CONVOLUTION]]
func.func @negative_padding_crops_first(%x: tensor<1x2x7x8xf32>, %kernel: tensor<4x2x3x2xf32>) -> tensor<1x4x4x7xf32> {
  %result = stablehlo.convolution(%x, %kernel) dim_numbers = [b, f, 0, 1]x[o, i, 0, 1]->[b, f, 0, 1],
      window = {pad = [[-1, 0], [0, 0]]}
      {feature_group_count = 1 : i64, batch_group_count = 1 : i64} : (tensor<1x2x7x8xf32>, tensor<4x2x3x2xf32>) -> tensor<1x4x4x7xf32>
  return %result : tensor<1x4x4x7xf32>
}

// CHECK-LABEL: func.func @reversed_window_mirrors_the_kernel(
// CHECK-SAME:    %[[X:[^:]+]]: tensor<1x2x7x8xf32>, %[[KERNEL:[^:]+]]: tensor<4x2x3x2xf32>
// CHECK-DAG:     %[[SLICE:.+]] = trt.slice %[[KERNEL]] start [0, 0, 2, 0] stride [1, 1, -1, 1] : {{.+}} -> tensor<4x2x3x2xf32>
// CHECK-DAG:     %[[CONVOLUTION:.+]] = trt.convolution %[[X]], %[[SLICE]] stride [1, 1] pre [0, 0] post [0, 0] dilation [1, 1] groups 1 : {{.+}} -> tensor<1x4x5x7xf32>
// CHECK:         return %[[CONVOLUTION]]
func.func @reversed_window_mirrors_the_kernel(%x: tensor<1x2x7x8xf32>, %kernel: tensor<4x2x3x2xf32>) -> tensor<1x4x5x7xf32> {
  %result = stablehlo.convolution(%x, %kernel) dim_numbers = [b, f, 0, 1]x[o, i, 0, 1]->[b, f, 0, 1],
      window = {reverse = [true, false]}
      {feature_group_count = 1 : i64, batch_group_count = 1 : i64} : (tensor<1x2x7x8xf32>, tensor<4x2x3x2xf32>) -> tensor<1x4x5x7xf32>
  return %result : tensor<1x4x5x7xf32>
}

// CHECK-LABEL: func.func @dilated_input_is_a_deconvolution(
// CHECK-SAME:    %[[X:[^:]+]]: tensor<1x2x7x8xf32>, %[[KERNEL:[^:]+]]: tensor<4x2x3x2xf32>
// CHECK-DAG:     %[[SLICE:.+]] = trt.slice %[[KERNEL]] start [0, 0, 2, 1] stride [1, 1, -1, -1] : {{.+}} -> tensor<4x2x3x2xf32>
// CHECK-DAG:     %[[TRANSPOSE:.+]] = trt.transpose %[[SLICE]] permutation [1, 0, 2, 3]
// CHECK-DAG:     %[[DECONVOLUTION:.+]] = trt.deconvolution %[[X]], %[[TRANSPOSE]] stride [2, 2] pre [0, 0] post [1, 0] groups 1 : {{.+}} -> tensor<1x4x14x16xf32>
// CHECK:         return %[[DECONVOLUTION]]
func.func @dilated_input_is_a_deconvolution(%x: tensor<1x2x7x8xf32>, %kernel: tensor<4x2x3x2xf32>) -> tensor<1x4x14x16xf32> {
  %result = stablehlo.convolution(%x, %kernel) dim_numbers = [b, f, 0, 1]x[o, i, 0, 1]->[b, f, 0, 1],
      window = {pad = [[2, 1], [1, 1]], lhs_dilate = [2, 2]}
      {feature_group_count = 1 : i64, batch_group_count = 1 : i64} : (tensor<1x2x7x8xf32>, tensor<4x2x3x2xf32>) -> tensor<1x4x14x16xf32>
  return %result : tensor<1x4x14x16xf32>
}

// CHECK-LABEL: func.func @groups_are_not_deconvolved(
// CHECK:         trt.convolution
func.func @groups_are_not_deconvolved(%x: tensor<1x2x4x4xf32>, %kernel: tensor<8x1x2x2xf32>) -> tensor<1x8x8x8xf32> {
  %result = stablehlo.convolution(%x, %kernel) dim_numbers = [b, f, 0, 1]x[o, i, 0, 1]->[b, f, 0, 1],
      window = {pad = [[1, 1], [1, 1]], lhs_dilate = [2, 2]}
      {feature_group_count = 2 : i64, batch_group_count = 1 : i64} : (tensor<1x2x4x4xf32>, tensor<8x1x2x2xf32>) -> tensor<1x8x8x8xf32>
  return %result : tensor<1x8x8x8xf32>
}

// CHECK-LABEL: func.func @nor_are_odd_channels_of_dynamic_shape(
// CHECK:         trt.convolution
func.func @nor_are_odd_channels_of_dynamic_shape(%x: tensor<?x3x4x4xf32>, %kernel: tensor<8x3x2x2xf32>) -> tensor<?x8x8x8xf32> {
  %result = stablehlo.convolution(%x, %kernel) dim_numbers = [b, f, 0, 1]x[o, i, 0, 1]->[b, f, 0, 1],
      window = {pad = [[1, 1], [1, 1]], lhs_dilate = [2, 2]}
      {feature_group_count = 1 : i64, batch_group_count = 1 : i64} : (tensor<?x3x4x4xf32>, tensor<8x3x2x2xf32>) -> tensor<?x8x8x8xf32>
  return %result : tensor<?x8x8x8xf32>
}

// CHECK-LABEL: func.func @aligned_channels_of_dynamic_shape_are(
// CHECK:         trt.deconvolution
func.func @aligned_channels_of_dynamic_shape_are(%x: tensor<?x8x4x4xf32>, %kernel: tensor<8x8x2x2xf32>) -> tensor<?x8x8x8xf32> {
  %result = stablehlo.convolution(%x, %kernel) dim_numbers = [b, f, 0, 1]x[o, i, 0, 1]->[b, f, 0, 1],
      window = {pad = [[1, 1], [1, 1]], lhs_dilate = [2, 2]}
      {feature_group_count = 1 : i64, batch_group_count = 1 : i64} : (tensor<?x8x4x4xf32>, tensor<8x8x2x2xf32>) -> tensor<?x8x8x8xf32>
  return %result : tensor<?x8x8x8xf32>
}

// CHECK-LABEL: func.func @dilated_input_with_a_stride_is_padded_inside(
// CHECK-SAME:    %[[X:[^:]+]]: tensor<1x2x7x8xf32>, %[[KERNEL:[^:]+]]: tensor<4x2x3x2xf32>
// CHECK-DAG:     %[[C0:.+]] = trt.constant dense<0.000000e+00> : tensor<f32>
// CHECK-DAG:     %[[RESHAPE:.+]] = trt.reshape %[[X]] : {{.+}} -> tensor<1x2x7x8x1xf32>
// CHECK-DAG:     %[[SLICE:.+]] = trt.slice %[[RESHAPE]] start [0, 0, 0, 0, 0] stride [1, 1, 1, 1, 1] mode fill with %[[C0]] : {{.+}} -> tensor<1x2x7x8x2xf32>
// CHECK-DAG:     %[[RESHAPE2:.+]] = trt.reshape %[[SLICE]] : {{.+}} -> tensor<1x2x7x16xf32>
// CHECK-DAG:     %[[SLICE2:.+]] = trt.slice %[[RESHAPE2]] start [0, 0, 0, 0] stride [1, 1, 1, 1] mode fill with %[[C0]] : {{.+}} -> tensor<1x2x7x15xf32>
// CHECK-DAG:     %[[CONVOLUTION:.+]] = trt.convolution %[[SLICE2]], %[[KERNEL]] stride [2, 1] pre [0, 0] post [0, 0] dilation [1, 1] groups 1 : {{.+}} -> tensor<1x4x3x14xf32>
// CHECK:         return %[[CONVOLUTION]]
func.func @dilated_input_with_a_stride_is_padded_inside(%x: tensor<1x2x7x8xf32>, %kernel: tensor<4x2x3x2xf32>) -> tensor<1x4x3x14xf32> {
  %result = stablehlo.convolution(%x, %kernel) dim_numbers = [b, f, 0, 1]x[o, i, 0, 1]->[b, f, 0, 1],
      window = {stride = [2, 1], lhs_dilate = [1, 2]}
      {feature_group_count = 1 : i64, batch_group_count = 1 : i64} : (tensor<1x2x7x8xf32>, tensor<4x2x3x2xf32>) -> tensor<1x4x3x14xf32>
  return %result : tensor<1x4x3x14xf32>
}

// CHECK-LABEL: func.func @batch_groups_become_feature_groups(
// CHECK-SAME:    %[[X:[^:]+]]: tensor<6x2x7x8xf32>, %[[KERNEL:[^:]+]]: tensor<4x2x3x2xf32>
// CHECK-DAG:     %[[RESHAPE:.+]] = trt.reshape %[[X]] : {{.+}} -> tensor<2x3x2x7x8xf32>
// CHECK-DAG:     %[[TRANSPOSE:.+]] = trt.transpose %[[RESHAPE]] permutation [1, 0, 2, 3, 4] : {{.+}} -> tensor<3x2x2x7x8xf32>
// CHECK-DAG:     %[[RESHAPE2:.+]] = trt.reshape %[[TRANSPOSE]] : {{.+}} -> tensor<3x4x7x8xf32>
// CHECK-DAG:     %[[CONVOLUTION:.+]] = trt.convolution %[[RESHAPE2]], %[[KERNEL]] stride [1, 1] pre [0, 0] post [0, 0] dilation [1, 1] groups 2 : {{.+}} -> tensor<3x4x5x7xf32>
// CHECK:         return %[[CONVOLUTION]]
func.func @batch_groups_become_feature_groups(%x: tensor<6x2x7x8xf32>, %kernel: tensor<4x2x3x2xf32>) -> tensor<3x4x5x7xf32> {
  %result = stablehlo.convolution(%x, %kernel) dim_numbers = [b, f, 0, 1]x[o, i, 0, 1]->[b, f, 0, 1],
      window = {stride = [1, 1]}
      {feature_group_count = 1 : i64, batch_group_count = 2 : i64} : (tensor<6x2x7x8xf32>, tensor<4x2x3x2xf32>) -> tensor<3x4x5x7xf32>
  return %result : tensor<3x4x5x7xf32>
}

// CHECK-LABEL: func.func @bytes_convolve_exactly_in_f32(
// CHECK-SAME:    %[[X:[^:]+]]: tensor<1x2x7x8xi8>, %[[KERNEL:[^:]+]]: tensor<4x2x3x2xi8>
// CHECK-DAG:     %[[CAST:.+]] = trt.cast %[[KERNEL]] : {{.+}} -> tensor<4x2x3x2xf32>
// CHECK-DAG:     %[[CAST2:.+]] = trt.cast %[[X]] : {{.+}} -> tensor<1x2x7x8xf32>
// CHECK-DAG:     %[[CONVOLUTION:.+]] = trt.convolution %[[CAST2]], %[[CAST]] stride [1, 1] pre [0, 0] post [0, 0] dilation [1, 1] groups 1 : {{.+}} -> tensor<1x4x5x7xf32>
// CHECK-DAG:     %[[CAST3:.+]] = trt.cast %[[CONVOLUTION]] : {{.+}} -> tensor<1x4x5x7xi32>
// CHECK:         return %[[CAST3]]
func.func @bytes_convolve_exactly_in_f32(%x: tensor<1x2x7x8xi8>, %kernel: tensor<4x2x3x2xi8>) -> tensor<1x4x5x7xi32> {
  %result = stablehlo.convolution(%x, %kernel) dim_numbers = [b, f, 0, 1]x[o, i, 0, 1]->[b, f, 0, 1],
      window = {stride = [1, 1]}
      {feature_group_count = 1 : i64, batch_group_count = 1 : i64} : (tensor<1x2x7x8xi8>, tensor<4x2x3x2xi8>) -> tensor<1x4x5x7xi32>
  return %result : tensor<1x4x5x7xi32>
}

// CHECK-LABEL: func.func @dynamic_conv_reads_its_padding(
// CHECK-SAME:    %[[X:[^:]+]]: tensor<1x2x7x8xf32>, %[[KERNEL:[^:]+]]: tensor<4x2x3x2xf32>
// CHECK-DAG:     %[[CONVOLUTION:.+]] = trt.convolution %[[X]], %[[KERNEL]] stride [1, 1] pre [1, 0] post [1, 1] dilation [1, 1] groups 1 : {{.+}} -> tensor<1x4x7x8xf32>
// CHECK:         return %[[CONVOLUTION]]
func.func @dynamic_conv_reads_its_padding(%x: tensor<1x2x7x8xf32>, %kernel: tensor<4x2x3x2xf32>) -> tensor<1x4x7x8xf32> {
  %padding = stablehlo.constant dense<[[1, 1], [0, 1]]> : tensor<2x2xi32>
  %result = "stablehlo.dynamic_conv"(%x, %kernel, %padding) {
    dimension_numbers = #stablehlo.conv<[b, f, 0, 1]x[o, i, 0, 1]->[b, f, 0, 1]>,
    feature_group_count = 1 : i64, batch_group_count = 1 : i64
  } : (tensor<1x2x7x8xf32>, tensor<4x2x3x2xf32>, tensor<2x2xi32>) -> tensor<1x4x7x8xf32>
  return %result : tensor<1x4x7x8xf32>
}
