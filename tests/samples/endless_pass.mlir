// A constant that takes 10^15 operations. The pass that evaluates it at compile time never ends.
#rows = affine_map<(i, j, k) -> (i)>
#columns = affine_map<(i, j, k) -> (j)>
#layers = affine_map<(i, j, k) -> (k)>
#scalar = affine_map<(i, j, k) -> ()>
!long = tensor<100000xf32>
func.func @main(%x: tensor<f32>) -> tensor<f32> {
  %zero = arith.constant 0.0 : f32
  %seed = arith.constant dense<[1.0, 2.0]> : tensor<2xf32>
  %long = tensor.pad %seed low[0] high[99998] {
  ^bb0(%i: index):
    tensor.yield %zero : f32
  } : tensor<2xf32> to !long
  %start = arith.constant dense<0.0> : tensor<f32>
  %sum = linalg.generic {indexing_maps = [#rows, #columns, #layers, #scalar],
                         iterator_types = ["reduction", "reduction", "reduction"]}
      ins(%long, %long, %long : !long, !long, !long) outs(%start : tensor<f32>) {
  ^bb0(%a: f32, %b: f32, %c: f32, %total: f32):
    %0 = arith.mulf %a, %b : f32
    %1 = arith.mulf %0, %c : f32
    %2 = arith.addf %1, %total : f32
    linalg.yield %2 : f32
  } -> tensor<f32>
  %result = arith.addf %x, %sum : tensor<f32>
  return %result : tensor<f32>
}
