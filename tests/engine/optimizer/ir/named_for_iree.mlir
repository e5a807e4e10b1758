// OPTION: candidate-0=iree:fir*
// CHECK: flow.dispatch @micro_matmul
// CHECK: linalg.matmul
// CHECK: layer first: matmul by iree
// CHECK: layer second: matmul by direct
func.func @main(%x: tensor<5x12xf32>)
    -> (tensor<5x16xf32>, tensor<5x16xf32>) {
  %w = arith.constant dense_resource<random> : tensor<12x16xf32>
  %zeros = arith.constant dense<0.0> : tensor<5x16xf32>
  %y = linalg.matmul ins(%x, %w : tensor<5x12xf32>, tensor<12x16xf32>)
      outs(%zeros : tensor<5x16xf32>) -> tensor<5x16xf32> loc("first")
  %z = linalg.matmul ins(%x, %w : tensor<5x12xf32>, tensor<12x16xf32>)
      outs(%zeros : tensor<5x16xf32>) -> tensor<5x16xf32> loc("second")
  return %y, %z : tensor<5x16xf32>, tensor<5x16xf32>
}
