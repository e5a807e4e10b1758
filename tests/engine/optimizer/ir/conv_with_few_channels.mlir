// The transforms would cost more than the products save.
// CHECK: layer conv: conv by direct
func.func @main(%x: tensor<1x30x30x4xf32>)
    -> (tensor<1x28x28x4xf32>) {
  %zeros = arith.constant dense<0.0> : tensor<1x28x28x4xf32>
  %w = arith.constant dense_resource<random> : tensor<3x3x4x4xf32>
  %y = linalg.conv_2d_nhwc_hwcf ins(%x, %w : tensor<1x30x30x4xf32>, tensor<3x3x4x4xf32>)
      outs(%zeros : tensor<1x28x28x4xf32>) -> tensor<1x28x28x4xf32> loc("conv")
  return %y : tensor<1x28x28x4xf32>
}
