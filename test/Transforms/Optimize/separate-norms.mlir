// RUN: stablehlo-trt-opt %s --trt-separate-norms | filecheck %s

// CHECK-LABEL: func.func @joined_by_channels(
// CHECK:         %[[JOINED:.+]] = trt.concatenation
// CHECK:         %[[ROW:.+]] = trt.reshape %[[JOINED]]
// CHECK:         %[[STORED:.+]] = trt.scatter %[[ROW]]
// CHECK:         %[[IMAGE:.+]] = trt.reshape %[[STORED]]
// CHECK:         trt.transpose %[[IMAGE]]
func.func @joined_by_channels(%x: tensor<2x64x64x16xf16>, %y: tensor<2x64x64x16xf16>) -> tensor<2x4x32768xf16> {
  %scale = trt.constant dense<1.0> : tensor<1x1x32768xf16>
  %bias = trt.constant dense<0.0> : tensor<1x1x32768xf16>
  %joined = trt.concatenation %x, %y axis 3 : tensor<2x64x64x16xf16>, tensor<2x64x64x16xf16> -> tensor<2x64x64x32xf16>
  %image = trt.transpose %joined permutation [0, 3, 1, 2] : tensor<2x64x64x32xf16> -> tensor<2x32x64x64xf16>
  %groups = trt.reshape %image : tensor<2x32x64x64xf16> -> tensor<2x4x32768xf16>
  %normal = trt.normalization %groups, %scale, %bias axis 2 epsilon 0.125 : tensor<2x4x32768xf16>, tensor<1x1x32768xf16>, tensor<1x1x32768xf16> -> tensor<2x4x32768xf16>
  return %normal : tensor<2x4x32768xf16>
}

// CHECK-LABEL: func.func @small_images(
// CHECK-NOT:     trt.scatter
func.func @small_images(%x: tensor<2x63x63x16xf16>, %y: tensor<2x63x63x16xf16>) -> tensor<2x4x31752xf16> {
  %scale = trt.constant dense<1.0> : tensor<1x1x31752xf16>
  %bias = trt.constant dense<0.0> : tensor<1x1x31752xf16>
  %joined = trt.concatenation %x, %y axis 3 : tensor<2x63x63x16xf16>, tensor<2x63x63x16xf16> -> tensor<2x63x63x32xf16>
  %image = trt.transpose %joined permutation [0, 3, 1, 2] : tensor<2x63x63x32xf16> -> tensor<2x32x63x63xf16>
  %groups = trt.reshape %image : tensor<2x32x63x63xf16> -> tensor<2x4x31752xf16>
  %normal = trt.normalization %groups, %scale, %bias axis 2 epsilon 0.125 : tensor<2x4x31752xf16>, tensor<1x1x31752xf16>, tensor<1x1x31752xf16> -> tensor<2x4x31752xf16>
  return %normal : tensor<2x4x31752xf16>
}

// CHECK-LABEL: func.func @joined_by_rows(
// CHECK-NOT:     trt.scatter
func.func @joined_by_rows(%x: tensor<2x64x64x16xf16>, %y: tensor<2x64x64x16xf16>) -> tensor<2x4x32768xf16> {
  %scale = trt.constant dense<1.0> : tensor<1x1x32768xf16>
  %bias = trt.constant dense<0.0> : tensor<1x1x32768xf16>
  %joined = trt.concatenation %x, %y axis 1 : tensor<2x64x64x16xf16>, tensor<2x64x64x16xf16> -> tensor<2x128x64x16xf16>
  %image = trt.transpose %joined permutation [0, 3, 1, 2] : tensor<2x128x64x16xf16> -> tensor<2x16x128x64xf16>
  %groups = trt.reshape %image : tensor<2x16x128x64xf16> -> tensor<2x4x32768xf16>
  %normal = trt.normalization %groups, %scale, %bias axis 2 epsilon 0.125 : tensor<2x4x32768xf16>, tensor<1x1x32768xf16>, tensor<1x1x32768xf16> -> tensor<2x4x32768xf16>
  return %normal : tensor<2x4x32768xf16>
}

// CHECK-LABEL: func.func @channels_that_stay_last(
// CHECK-NOT:     trt.scatter
func.func @channels_that_stay_last(%x: tensor<2x64x64x16xf16>, %y: tensor<2x64x64x16xf16>) -> tensor<2x4x32768xf16> {
  %scale = trt.constant dense<1.0> : tensor<1x1x32768xf16>
  %bias = trt.constant dense<0.0> : tensor<1x1x32768xf16>
  %joined = trt.concatenation %x, %y axis 3 : tensor<2x64x64x16xf16>, tensor<2x64x64x16xf16> -> tensor<2x64x64x32xf16>
  %image = trt.transpose %joined permutation [0, 2, 1, 3] : tensor<2x64x64x32xf16> -> tensor<2x64x64x32xf16>
  %groups = trt.reshape %image : tensor<2x64x64x32xf16> -> tensor<2x4x32768xf16>
  %normal = trt.normalization %groups, %scale, %bias axis 2 epsilon 0.125 : tensor<2x4x32768xf16>, tensor<1x1x32768xf16>, tensor<1x1x32768xf16> -> tensor<2x4x32768xf16>
  return %normal : tensor<2x4x32768xf16>
}
