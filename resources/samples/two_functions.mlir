// Two entry points in MLIR's core dialects. `scale` has a dynamic dimension to pin.
func.func @matmul(%a: tensor<128x256xf32>, %b: tensor<256x64xf32>) -> tensor<128x64xf32> {
  %zero = arith.constant 0.0 : f32
  %empty = tensor.empty() : tensor<128x64xf32>
  %zeros = linalg.fill ins(%zero : f32) outs(%empty : tensor<128x64xf32>) -> tensor<128x64xf32>
  %product = linalg.matmul ins(%a, %b : tensor<128x256xf32>, tensor<256x64xf32>)
                           outs(%zeros : tensor<128x64xf32>) -> tensor<128x64xf32>
  %result = math.absf %product : tensor<128x64xf32>
  return %result : tensor<128x64xf32>
}

func.func @scale(%x: tensor<?x8xf32>) -> tensor<?x8xf32> {
  %square = arith.mulf %x, %x : tensor<?x8xf32>
  %result = arith.addf %square, %x : tensor<?x8xf32>
  return %result : tensor<?x8xf32>
}
