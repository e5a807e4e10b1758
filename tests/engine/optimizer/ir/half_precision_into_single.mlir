// CHECK-NOT: micro_
// CHECK: This device has no microkernels for f16.
func.func @main(%x: tensor<5x12xf16>, %w: tensor<12x16xf16>)
    -> (tensor<5x16xf32>) {
  %zeros = arith.constant dense<0.0> : tensor<5x16xf32>
  %y = linalg.matmul ins(%x, %w : tensor<5x12xf16>, tensor<12x16xf16>)
      outs(%zeros : tensor<5x16xf32>) -> tensor<5x16xf32> loc("dense")
  return %y : tensor<5x16xf32>
}
