// OPTION: averages=false
// CHECK: flow.dispatch @micro_max_pool_1x7x7x16x3x3
// CHECK: linalg.pooling_nhwc_sum
// CHECK: layer greatest: pooling by strips
// CHECK: layer sum: pooling by iree
func.func @main(%x: tensor<1x9x9x16xf32>, %w: tensor<3x3xf32>)
    -> (tensor<1x7x7x16xf32>, tensor<1x7x7x16xf32>) {
  %zeros = arith.constant dense<0.0> : tensor<1x7x7x16xf32>
  %y = linalg.pooling_nhwc_max ins(%x, %w : tensor<1x9x9x16xf32>, tensor<3x3xf32>)
      outs(%zeros : tensor<1x7x7x16xf32>) -> tensor<1x7x7x16xf32> loc("greatest")
  %z = linalg.pooling_nhwc_sum ins(%x, %w : tensor<1x9x9x16xf32>, tensor<3x3xf32>)
      outs(%zeros : tensor<1x7x7x16xf32>) -> tensor<1x7x7x16xf32> loc("sum")
  return %y, %z : tensor<1x7x7x16xf32>, tensor<1x7x7x16xf32>
}
