// CHECK-NOT: micro_
// CHECK: Its number of features is dynamic.
func.func @main(%x: tensor<5x12xf32>, %w: tensor<12x?xf32>, %zeros: tensor<5x?xf32>)
    -> (tensor<5x?xf32>) {
  %y = linalg.matmul ins(%x, %w : tensor<5x12xf32>, tensor<12x?xf32>)
      outs(%zeros : tensor<5x?xf32>) -> tensor<5x?xf32> loc("dense")
  return %y : tensor<5x?xf32>
}
