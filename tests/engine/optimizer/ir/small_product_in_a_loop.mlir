// OPTION: min-weights=1000000
// CHECK: layer again:
// CHECK-NEXT: It is inside a loop or a branch
func.func @main(%x: tensor<8x8xf32>, %w: tensor<8x8xf32>, %rounds: index) -> tensor<8x8xf32> {
  %zero = arith.constant 0 : index
  %one = arith.constant 1 : index
  %zeros = arith.constant dense<0.0> : tensor<8x8xf32>
  %y = scf.for %i = %zero to %rounds step %one iter_args(%h = %x) -> tensor<8x8xf32> {
    %next = linalg.matmul ins(%h, %w : tensor<8x8xf32>, tensor<8x8xf32>)
        outs(%zeros : tensor<8x8xf32>) -> tensor<8x8xf32> loc("again")
    scf.yield %next : tensor<8x8xf32>
  }
  return %y : tensor<8x8xf32>
}
