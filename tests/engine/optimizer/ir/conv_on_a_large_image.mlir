// CHECK: flow.dispatch @micro_winograd4_input
// CHECK: flow.dispatch @micro_matmul_1x36x49x128x128
// CHECK: flow.dispatch @micro_winograd4_output
// CHECK: layer conv: conv by winograd4
func.func @main(%x: tensor<1x30x30x128xf32>)
    -> (tensor<1x28x28x128xf32>) {
  %zeros = arith.constant dense<0.0> : tensor<1x28x28x128xf32>
  %w = arith.constant dense_resource<random> : tensor<3x3x128x128xf32>
  %y = linalg.conv_2d_nhwc_hwcf ins(%x, %w : tensor<1x30x30x128xf32>, tensor<3x3x128x128xf32>)
      outs(%zeros : tensor<1x28x28x128xf32>) -> tensor<1x28x28x128xf32> loc("conv")
  return %y : tensor<1x28x28x128xf32>
}
