// RUN: stablehlo-trt-opt %s --print-network | filecheck %s

// CHECK-LABEL: network gather_and_scatter_have_their_modes
// CHECK-NEXT:    %input0 = INPUT : FLOAT[2, 3]
// CHECK-NEXT:    %input1 = INPUT : INT32[2, 3]
// CHECK-NEXT:    %input2 = INPUT : INT32[2, 1]
// CHECK-NEXT:    %input3 = INPUT : INT32[1]
// CHECK-NEXT:    %0 = GATHER(%input0, %input1) mode=ELEMENT axis=1 : FLOAT[2, 3]
// CHECK-NEXT:    %1 = SCATTER(%input0, %input2, %0) mode=ND : FLOAT[2, 3]
// CHECK-NEXT:    %output0 = GATHER(%1, %input3) mode=DEFAULT axis=0 : FLOAT[1, 3]
func.func @gather_and_scatter_have_their_modes(%x: tensor<2x3xf32>, %columns: tensor<2x3xi32>, %rows: tensor<2x1xi32>, %row: tensor<1xi32>) -> tensor<1x3xf32> {
  %picked = trt.gather elements %x, %columns axis 1 : tensor<2x3xf32>, tensor<2x3xi32> -> tensor<2x3xf32>
  %written = trt.scatter %x, %rows, %picked : tensor<2x3xf32>, tensor<2x1xi32>, tensor<2x3xf32> -> tensor<2x3xf32>
  %result = trt.gather %written, %row axis 0 : tensor<2x3xf32>, tensor<1xi32> -> tensor<1x3xf32>
  return %result : tensor<1x3xf32>
}

// CHECK-LABEL: network a_cache_is_updated_by_its_layer
// CHECK:         %output0 = KV_CACHE_UPDATE(%input0, %input1, %input2){{.*}} : HALF[1, 2, 8, 4]
func.func @a_cache_is_updated_by_its_layer(%x: tensor<1x2x8x4xf16>, %row: tensor<1x2x1x4xf16>, %at: tensor<1xi32>) -> tensor<1x2x8x4xf16> {
  %result = trt.cache_update %x, %row, %at axis 2 : tensor<1x2x8x4xf16>, tensor<1x2x1x4xf16>, tensor<1xi32> -> tensor<1x2x8x4xf16>
  return %result : tensor<1x2x8x4xf16>
}

// CHECK-LABEL: network images_are_sampled_by_a_layer
// CHECK:         %output0 = GRID_SAMPLE(%input0, %input1){{.*}} : HALF[1, 3, 2, 5]
func.func @images_are_sampled_by_a_layer(%x: tensor<1x3x4x4xf16>, %points: tensor<1x2x5x2xf16>) -> tensor<1x3x2x5xf16> {
  %result = trt.grid_sample %x, %points {align_corners} : tensor<1x3x4x4xf16>, tensor<1x2x5x2xf16> -> tensor<1x3x2x5xf16>
  return %result : tensor<1x3x2x5xf16>
}
