// A two-layer classifier with random weights: softmax(relu(x w1 + b1) w2).
//
//   stablehlo-trt run examples/mlp.mlir

func.func @main(%x: tensor<2x4xf32> loc("x")) -> tensor<2x3xf32> {
  %w1 = stablehlo.constant dense<[
    [0.06, -0.07, 0.32, 0.05, -0.27, 0.18, 0.65, 0.47],
    [-0.35, -0.63, -0.31, 0.02, -1.16, -0.11, -0.62, -0.37],
    [-0.27, -0.16, 0.21, 0.52, -0.06, 0.68, -0.33, 0.18],
    [0.45, 0.05, -0.37, -0.46, -0.23, 0.11, -0.5, -0.1]]> : tensor<4x8xf32>
  %b1 = stablehlo.constant dense<[-0.08, 0.27, 0.11, 0.18, -0.33, -0.06, 0.39, 0.75]> : tensor<8xf32>
  %w2 = stablehlo.constant dense<[
    [-0.63, 0.76, 0.67],
    [0.39, 0.13, -0.16],
    [0.73, 0.98, 0.9],
    [0.66, 0.18, -0.6],
    [-0.0, 0.33, -0.64],
    [0.2, 0.21, 0.35],
    [-0.59, -0.33, -0.22],
    [-0.58, 0.87, -0.25]]> : tensor<8x3xf32>
  %zero = stablehlo.constant dense<0.0> : tensor<f32>
  %lowest = stablehlo.constant dense<0xFF800000> : tensor<f32>

  %product = stablehlo.dot_general %x, %w1, contracting_dims = [1] x [0]
      : (tensor<2x4xf32>, tensor<4x8xf32>) -> tensor<2x8xf32>
  %bias = stablehlo.broadcast_in_dim %b1, dims = [1] : (tensor<8xf32>) -> tensor<2x8xf32>
  %sum = stablehlo.add %product, %bias : tensor<2x8xf32>
  %zeros = stablehlo.broadcast_in_dim %zero, dims = [] : (tensor<f32>) -> tensor<2x8xf32>
  %hidden = stablehlo.maximum %sum, %zeros : tensor<2x8xf32>
  %logits = stablehlo.dot_general %hidden, %w2, contracting_dims = [1] x [0]
      : (tensor<2x8xf32>, tensor<8x3xf32>) -> tensor<2x3xf32>

  %peak = stablehlo.reduce(%logits init: %lowest) applies stablehlo.maximum across dimensions = [1]
      : (tensor<2x3xf32>, tensor<f32>) -> tensor<2xf32>
  %peaks = stablehlo.broadcast_in_dim %peak, dims = [0] : (tensor<2xf32>) -> tensor<2x3xf32>
  %shifted = stablehlo.subtract %logits, %peaks : tensor<2x3xf32>
  %powers = stablehlo.exponential %shifted : tensor<2x3xf32>
  %total = stablehlo.reduce(%powers init: %zero) applies stablehlo.add across dimensions = [1]
      : (tensor<2x3xf32>, tensor<f32>) -> tensor<2xf32>
  %totals = stablehlo.broadcast_in_dim %total, dims = [0] : (tensor<2xf32>) -> tensor<2x3xf32>
  %probabilities = stablehlo.divide %powers, %totals : tensor<2x3xf32>
  return %probabilities : tensor<2x3xf32>
}
