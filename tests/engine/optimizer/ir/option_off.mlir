// OPTION: products=false
// CHECK-NOT: micro_
// CHECK: layer dense: matmul by iree
// CHECK-NEXT: The option products is off.
func.func @main(%x: tensor<5x12xf32>)
    -> (tensor<5x16xf32>) {
  %w = arith.constant dense_resource<random> : tensor<12x16xf32>
  %zeros = arith.constant dense<0.0> : tensor<5x16xf32>
  %y = linalg.matmul ins(%x, %w : tensor<5x12xf32>, tensor<12x16xf32>)
      outs(%zeros : tensor<5x16xf32>) -> tensor<5x16xf32> loc("dense")
  return %y : tensor<5x16xf32>
}
