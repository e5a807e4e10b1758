// The initializer never ends, and neither does the pass that evaluates it at compile time.
util.global private @value : tensor<i32>
util.initializer {
  %limit = arith.constant 1000 : i32
  %one = arith.constant 1 : i32
  %start = util.optimization_barrier %one : i32
  %end = scf.while (%i = %start) : (i32) -> i32 {
    %more = arith.cmpi slt, %i, %limit : i32
    scf.condition(%more) %i : i32
  } do {
  ^bb0(%i: i32):
    %next = arith.muli %i, %i : i32
    scf.yield %next : i32
  }
  %result = tensor.from_elements %end : tensor<i32>
  util.global.store %result, @value : tensor<i32>
  util.return
}
util.func public @main() -> tensor<i32> {
  %value = util.global.load @value : tensor<i32>
  util.return %value : tensor<i32>
}
