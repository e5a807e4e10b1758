// Squares its input until it reaches 1000. For 0 or 1, it never returns.
func.func @main(%x: tensor<i32>) -> tensor<i32> {
  %limit = arith.constant 1000 : i32
  %start = tensor.extract %x[] : tensor<i32>
  %end = scf.while (%i = %start) : (i32) -> i32 {
    %more = arith.cmpi slt, %i, %limit : i32
    scf.condition(%more) %i : i32
  } do {
  ^bb0(%i: i32):
    %next = arith.muli %i, %i : i32
    scf.yield %next : i32
  }
  %result = tensor.from_elements %end : tensor<i32>
  return %result : tensor<i32>
}
