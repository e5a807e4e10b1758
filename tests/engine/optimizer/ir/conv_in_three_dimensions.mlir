// CHECK-NOT: micro_
// CHECK: Its window slides along more than two axes.
func.func @main(%x: tensor<1x4x4x4x8xf32>, %w: tensor<2x2x2x8x8xf32>)
    -> (tensor<1x3x3x3x8xf32>) {
  %zeros = arith.constant dense<0.0> : tensor<1x3x3x3x8xf32>
  %y = linalg.conv_3d_ndhwc_dhwcf ins(%x, %w : tensor<1x4x4x4x8xf32>, tensor<2x2x2x8x8xf32>)
      outs(%zeros : tensor<1x3x3x3x8xf32>) -> tensor<1x3x3x3x8xf32> loc("conv")
  return %y : tensor<1x3x3x3x8xf32>
}
