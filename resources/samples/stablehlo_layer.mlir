// A dense layer with tanh, and the sum of each row, in StableHLO.
func.func @main(%x: tensor<64x128xf32>, %w: tensor<128x32xf32>) -> (tensor<64x32xf32>, tensor<64xf32>) {
  %zero = stablehlo.constant dense<0.0> : tensor<f32>
  %product = stablehlo.dot_general %x, %w, contracting_dims = [1] x [0]
      : (tensor<64x128xf32>, tensor<128x32xf32>) -> tensor<64x32xf32>
  %hidden = stablehlo.tanh %product : tensor<64x32xf32>
  %sums = stablehlo.reduce(%hidden init: %zero) applies stablehlo.add across dimensions = [1]
      : (tensor<64x32xf32>, tensor<f32>) -> tensor<64xf32>
  return %hidden, %sums : tensor<64x32xf32>, tensor<64xf32>
}
