// The depth is padded to whole instructions.
// OPTION: instructions=avx2-vnni
// CHECK: flow.dispatch @micro_matmul_5x16x12_i8
// CHECK: layer dense: matmul by bytes
func.func @main(%x: tensor<5x10xi8>)
    -> (tensor<5x16xi32>) {
  %w = arith.constant dense_resource<random> : tensor<10x16xi8>
  %zeros = arith.constant dense<0> : tensor<5x16xi32>
  %y = linalg.matmul ins(%x, %w : tensor<5x10xi8>, tensor<10x16xi8>)
      outs(%zeros : tensor<5x16xi32>) -> tensor<5x16xi32> loc("dense")
  return %y : tensor<5x16xi32>
}
