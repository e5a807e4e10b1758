// The pass that evaluates this constant at compile time needs 2 GB for it.
util.global private @table : tensor<500000000xf32>
util.initializer {
  %one = arith.constant 1.0 : f32
  %seed = arith.constant dense<[1.0, 2.0]> : tensor<2xf32>
  %table = tensor.pad %seed low[0] high[499999998] {
  ^bb0(%i: index):
    tensor.yield %one : f32
  } : tensor<2xf32> to tensor<500000000xf32>
  util.global.store %table, @table : tensor<500000000xf32>
  util.return
}
util.func public @main() -> tensor<500000000xf32> {
  %table = util.global.load @table : tensor<500000000xf32>
  util.return %table : tensor<500000000xf32>
}
