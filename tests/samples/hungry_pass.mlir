// Evaluating this initializer at compile time takes 2 GB.
util.global private @table : tensor<500000000xi32>
util.initializer {
  %empty = tensor.empty() : tensor<500000000xi32>
  %table = linalg.generic {indexing_maps = [affine_map<(i) -> (i)>], iterator_types = ["parallel"]}
      outs(%empty : tensor<500000000xi32>) {
  ^bb0(%out: i32):
    %index = linalg.index 0 : index
    %value = arith.index_cast %index : index to i32
    linalg.yield %value : i32
  } -> tensor<500000000xi32>
  util.global.store %table, @table : tensor<500000000xi32>
  util.return
}
util.func public @main() -> tensor<500000000xi32> {
  %table = util.global.load @table : tensor<500000000xi32>
  util.return %table : tensor<500000000xi32>
}
