// RUN: stablehlo-trt-opt %s --convert-stablehlo-to-trt --canonicalize | filecheck %s

// The decompositions only show whether they were used.

func.func private @layer_body(%x: tensor<1x3x4x4xf16>, %grid: tensor<1x2x5x2xf16>) -> tensor<1x3x2x5xf16> {
  %seven = stablehlo.constant dense<7.0> : tensor<1x3x2x5xf16>
  return %seven : tensor<1x3x2x5xf16>
}

// CHECK-LABEL: func.func @layer(
// CHECK:         %[[FINITE:.+]] = trt.select {{%[0-9]+}}, %arg1,
// CHECK:         trt.grid_sample %arg0, %[[FINITE]] {border} :
func.func @layer(%x: tensor<1x3x4x4xf16>, %grid: tensor<1x2x5x2xf16>) -> tensor<1x3x2x5xf16> {
  %y = stablehlo.composite "stablehlo_trt.bilinear_sample" %x, %grid {composite_attributes = {align_corners = false, border = true}, decomposition = @layer_body} : (tensor<1x3x4x4xf16>, tensor<1x2x5x2xf16>) -> tensor<1x3x2x5xf16>
  return %y : tensor<1x3x2x5xf16>
}

func.func private @bf16_is_widened_body(%x: tensor<1x3x4x4xbf16>, %grid: tensor<1x2x5x2xbf16>) -> tensor<1x3x2x5xbf16> {
  %seven = stablehlo.constant dense<7.0> : tensor<1x3x2x5xbf16>
  return %seven : tensor<1x3x2x5xbf16>
}

// CHECK-LABEL: func.func @bf16_is_widened(
// CHECK:         trt.grid_sample {{.+}} -> tensor<1x3x2x5xf32>
func.func @bf16_is_widened(%x: tensor<1x3x4x4xbf16>, %grid: tensor<1x2x5x2xbf16>) -> tensor<1x3x2x5xbf16> {
  %y = stablehlo.composite "stablehlo_trt.bilinear_sample" %x, %grid {composite_attributes = {align_corners = false, border = true}, decomposition = @bf16_is_widened_body} : (tensor<1x3x4x4xbf16>, tensor<1x2x5x2xbf16>) -> tensor<1x3x2x5xbf16>
  return %y : tensor<1x3x2x5xbf16>
}

func.func private @one_row_body(%x: tensor<1x3x1x4xf16>, %grid: tensor<1x2x5x2xf16>) -> tensor<1x3x2x5xf16> {
  %seven = stablehlo.constant dense<7.0> : tensor<1x3x2x5xf16>
  return %seven : tensor<1x3x2x5xf16>
}

// CHECK-LABEL: func.func @one_row(
// CHECK-NOT:     trt.grid_sample
// CHECK:         dense<7.0
func.func @one_row(%x: tensor<1x3x1x4xf16>, %grid: tensor<1x2x5x2xf16>) -> tensor<1x3x2x5xf16> {
  %y = stablehlo.composite "stablehlo_trt.bilinear_sample" %x, %grid {composite_attributes = {align_corners = false, border = true}, decomposition = @one_row_body} : (tensor<1x3x1x4xf16>, tensor<1x2x5x2xf16>) -> tensor<1x3x2x5xf16>
  return %y : tensor<1x3x2x5xf16>
}

func.func private @dynamic_body(%x: tensor<1x3x?x4xf16>, %grid: tensor<1x2x5x2xf16>) -> tensor<1x3x2x5xf16> {
  %seven = stablehlo.constant dense<7.0> : tensor<1x3x2x5xf16>
  return %seven : tensor<1x3x2x5xf16>
}

// CHECK-LABEL: func.func @dynamic(
// CHECK-NOT:     trt.grid_sample
// CHECK:         dense<7.0
func.func @dynamic(%x: tensor<1x3x?x4xf16>, %grid: tensor<1x2x5x2xf16>) -> tensor<1x3x2x5xf16> {
  %y = stablehlo.composite "stablehlo_trt.bilinear_sample" %x, %grid {composite_attributes = {align_corners = false, border = true}, decomposition = @dynamic_body} : (tensor<1x3x?x4xf16>, tensor<1x2x5x2xf16>) -> tensor<1x3x2x5xf16>
  return %y : tensor<1x3x2x5xf16>
}

func.func private @another_name_body(%x: tensor<1x3x4x4xf16>, %grid: tensor<1x2x5x2xf16>) -> tensor<1x3x2x5xf16> {
  %seven = stablehlo.constant dense<7.0> : tensor<1x3x2x5xf16>
  return %seven : tensor<1x3x2x5xf16>
}

// CHECK-LABEL: func.func @another_name(
// CHECK-NOT:     trt.grid_sample
// CHECK:         dense<7.0
func.func @another_name(%x: tensor<1x3x4x4xf16>, %grid: tensor<1x2x5x2xf16>) -> tensor<1x3x2x5xf16> {
  %y = stablehlo.composite "test.sample" %x, %grid {composite_attributes = {align_corners = false, border = true}, decomposition = @another_name_body} : (tensor<1x3x4x4xf16>, tensor<1x2x5x2xf16>) -> tensor<1x3x2x5xf16>
  return %y : tensor<1x3x2x5xf16>
}
