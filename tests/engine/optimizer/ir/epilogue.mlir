// The activation is fused, and the weights are packed into one panel.
// CHECK: arith.constant {{.*}} : tensor<1x1x12x16xf32>
// CHECK: flow.dispatch @micro_matmul_5x16x12_relu
// CHECK-NOT: linalg.
// CHECK: layer dense: matmul by direct
func.func @main(%x: tensor<5x12xf32>)
    -> (tensor<5x16xf32>) {
  %w = arith.constant dense_resource<random> : tensor<12x16xf32>
  %zeros = arith.constant dense<0.0> : tensor<5x16xf32>
  %y = linalg.matmul ins(%x, %w : tensor<5x12xf32>, tensor<12x16xf32>)
      outs(%zeros : tensor<5x16xf32>) -> tensor<5x16xf32> loc("dense")
  %z = linalg.generic {indexing_maps = [affine_map<(i, j) -> (i, j)>], iterator_types = ["parallel", "parallel"]}
      outs(%y : tensor<5x16xf32>) {
  ^bb0(%in: f32):
    %nothing = arith.constant 0.0 : f32
    %out = arith.maximumf %in, %nothing : f32
    linalg.yield %out : f32
  } -> tensor<5x16xf32> loc("relu")
  return %z : tensor<5x16xf32>
}
