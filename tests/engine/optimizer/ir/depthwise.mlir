// CHECK: flow.dispatch @micro_depthwise_1x7x7x16x3x3
// CHECK: layer conv: depthwise by strips
func.func @main(%x: tensor<1x9x9x16xf32>, %w: tensor<3x3x16xf32>)
    -> (tensor<1x7x7x16xf32>) {
  %zeros = arith.constant dense<0.0> : tensor<1x7x7x16xf32>
  %y = linalg.depthwise_conv_2d_nhwc_hwc ins(%x, %w : tensor<1x9x9x16xf32>, tensor<3x3x16xf32>)
      outs(%zeros : tensor<1x7x7x16xf32>) -> tensor<1x7x7x16xf32> loc("conv")
  return %y : tensor<1x7x7x16xf32>
}
