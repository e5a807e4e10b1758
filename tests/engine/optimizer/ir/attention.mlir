// The first product and the softmax leave no kernel, and no finding.
// CHECK-NOT: micro_matmul
// CHECK: flow.dispatch @micro_attention_1x5x2x8x7
// CHECK-NOT: {{micro_matmul|micro_softmax|layer s}}
// CHECK: layer attend: attention by fused
#all = affine_map<(h, i, j) -> (h, i, j)>
#row = affine_map<(h, i, j) -> (h, i)>
func.func @main(%q: tensor<2x5x8xf32>, %k: tensor<2x8x7xf32>, %v: tensor<2x7x8xf32>)
    -> (tensor<2x5x8xf32>) {
  %no_scores = arith.constant dense<0.0> : tensor<2x5x7xf32>
  %no_sums = arith.constant dense<0.0> : tensor<2x5xf32>
  %zeros = arith.constant dense<0.0> : tensor<2x5x8xf32>
  %lowest = arith.constant dense<0xFF800000> : tensor<2x5xf32>
  %scores = linalg.batch_matmul ins(%q, %k : tensor<2x5x8xf32>, tensor<2x8x7xf32>)
      outs(%no_scores : tensor<2x5x7xf32>) -> tensor<2x5x7xf32> loc("scores")
  %greatest = linalg.generic {indexing_maps = [#all, #row], iterator_types = ["parallel", "parallel", "reduction"]}
      ins(%scores : tensor<2x5x7xf32>) outs(%lowest : tensor<2x5xf32>) {
  ^bb0(%a: f32, %b: f32):
    %r = arith.maximumf %a, %b : f32
    linalg.yield %r : f32
  } -> tensor<2x5xf32> loc("softmax")
  %powers = linalg.generic {indexing_maps = [#all, #row, #all], iterator_types = ["parallel", "parallel", "parallel"]}
      ins(%scores, %greatest : tensor<2x5x7xf32>, tensor<2x5xf32>) outs(%no_scores : tensor<2x5x7xf32>) {
  ^bb0(%a: f32, %b: f32, %c: f32):
    %d = arith.subf %a, %b : f32
    %r = math.exp %d : f32
    linalg.yield %r : f32
  } -> tensor<2x5x7xf32> loc("softmax")
  %sums = linalg.generic {indexing_maps = [#all, #row], iterator_types = ["parallel", "parallel", "reduction"]}
      ins(%powers : tensor<2x5x7xf32>) outs(%no_sums : tensor<2x5xf32>) {
  ^bb0(%a: f32, %b: f32):
    %r = arith.addf %a, %b : f32
    linalg.yield %r : f32
  } -> tensor<2x5xf32> loc("softmax")
  %weights = linalg.generic {indexing_maps = [#all, #row, #all], iterator_types = ["parallel", "parallel", "parallel"]}
      ins(%powers, %sums : tensor<2x5x7xf32>, tensor<2x5xf32>) outs(%no_scores : tensor<2x5x7xf32>) {
  ^bb0(%a: f32, %b: f32, %c: f32):
    %r = arith.divf %a, %b : f32
    linalg.yield %r : f32
  } -> tensor<2x5x7xf32> loc("softmax")
  %y = linalg.batch_matmul ins(%weights, %v : tensor<2x5x7xf32>, tensor<2x7x8xf32>)
      outs(%zeros : tensor<2x5x8xf32>) -> tensor<2x5x8xf32> loc("attend")
  return %y : tensor<2x5x8xf32>
}
