// Doubles x until it reaches 100, then negates it if it is over 150.
func.func @main(%x: tensor<i32>) -> tensor<i32> {
  %big = "tosa.while_loop"(%x) ({
  ^bb0(%v: tensor<i32>):
    %limit = "tosa.const"() <{values = dense<100> : tensor<i32>}> : () -> tensor<i32>
    %more = "tosa.greater"(%limit, %v) : (tensor<i32>, tensor<i32>) -> tensor<i1>
    "tosa.yield"(%more) : (tensor<i1>) -> ()
  }, {
  ^bb0(%v: tensor<i32>):
    %twice = "tosa.add"(%v, %v) : (tensor<i32>, tensor<i32>) -> tensor<i32>
    "tosa.yield"(%twice) : (tensor<i32>) -> ()
  }) : (tensor<i32>) -> tensor<i32>
  %zero = "tosa.const"() <{values = dense<0> : tensor<i32>}> : () -> tensor<i32>
  %bound = "tosa.const"() <{values = dense<150> : tensor<i32>}> : () -> tensor<i32>
  %over = "tosa.greater"(%big, %bound) : (tensor<i32>, tensor<i32>) -> tensor<i1>
  %result = "tosa.cond_if"(%over) ({
    %negative = "tosa.sub"(%zero, %big) : (tensor<i32>, tensor<i32>) -> tensor<i32>
    "tosa.yield"(%negative) : (tensor<i32>) -> ()
  }, {
    "tosa.yield"(%big) : (tensor<i32>) -> ()
  }) : (tensor<i1>) -> tensor<i32>
  return %result : tensor<i32>
}
