// Each weight is used too seldom to pay for having more of them.
// CHECK: layer conv: conv by direct
func.func @main(%x: tensor<1x5x5x256xf32>)
    -> (tensor<1x3x3x256xf32>) {
  %zeros = arith.constant dense<0.0> : tensor<1x3x3x256xf32>
  %w = arith.constant dense_resource<random> : tensor<3x3x256x256xf32>
  %y = linalg.conv_2d_nhwc_hwcf ins(%x, %w : tensor<1x5x5x256xf32>, tensor<3x3x256x256xf32>)
      outs(%zeros : tensor<1x3x3x256xf32>) -> tensor<1x3x3x256xf32> loc("conv")
  return %y : tensor<1x3x3x256xf32>
}
