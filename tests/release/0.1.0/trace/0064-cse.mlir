#map = affine_map<(d0, d1) -> (d0, d1)>
#map1 = affine_map<(d0, d1) -> (d1)>
#map2 = affine_map<(d0, d1) -> (d0)>
#map3 = affine_map<(d0, d1) -> (d0, 0)>
module {
  func.func @mlp(%arg0: !torch.vtensor<[?,4],f32>) -> !torch.vtensor<[?,3],f32> attributes {torch.assume_strict_symbolic_shapes, torch.onnx_meta.ir_version = 9 : si64, torch.onnx_meta.opset_version = 17 : si64, torch.onnx_meta.producer_name = "", torch.onnx_meta.producer_version = ""} {
    %cst = arith.constant dense_resource<__elided__> : tensor<6x3xf32>
    %cst_0 = arith.constant dense<[1.000000e-01, 0.000000e+00, -1.000000e-01, 2.000000e-01, 0.000000e+00, 5.000000e-02]> : tensor<6xf32>
    %cst_1 = arith.constant dense_resource<__elided__> : tensor<4x6xf32>
    %cst_2 = arith.constant 0xFF800000 : f32
    %c0_i64 = arith.constant 0 : i64
    %cst_3 = arith.constant 0.000000e+00 : f32
    %c0 = arith.constant 0 : index
    %0 = torch_c.to_builtin_tensor %arg0 : !torch.vtensor<[?,4],f32> -> tensor<?x4xf32>
    %dim = tensor.dim %0, %c0 : tensor<?x4xf32>
    %1 = tensor.empty(%dim) : tensor<?x6xf32>
    %2 = linalg.fill ins(%cst_3 : f32) outs(%1 : tensor<?x6xf32>) -> tensor<?x6xf32>
    %3 = linalg.matmul ins(%0, %cst_1 : tensor<?x4xf32>, tensor<4x6xf32>) outs(%2 : tensor<?x6xf32>) -> tensor<?x6xf32>
    %4 = linalg.generic {indexing_maps = [#map, #map1, #map], iterator_types = ["parallel", "parallel"]} ins(%3, %cst_0 : tensor<?x6xf32>, tensor<6xf32>) outs(%1 : tensor<?x6xf32>) {
    ^bb0(%in: f32, %in_4: f32, %out: f32):
      %21 = arith.addf %in, %in_4 : f32
      linalg.yield %21 : f32
    } -> tensor<?x6xf32>
    %5 = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel", "parallel"]} ins(%4 : tensor<?x6xf32>) outs(%1 : tensor<?x6xf32>) {
    ^bb0(%in: f32, %out: f32):
      %21 = arith.cmpf ugt, %in, %cst_3 : f32
      %22 = arith.select %21, %in, %cst_3 : f32
      linalg.yield %22 : f32
    } -> tensor<?x6xf32>
    %6 = tensor.empty(%dim) : tensor<?x3xf32>
    %7 = linalg.fill ins(%cst_3 : f32) outs(%6 : tensor<?x3xf32>) -> tensor<?x3xf32>
    %8 = linalg.matmul ins(%5, %cst : tensor<?x6xf32>, tensor<6x3xf32>) outs(%7 : tensor<?x3xf32>) -> tensor<?x3xf32>
    %9 = tensor.empty(%dim) : tensor<?xi64>
    %10 = linalg.fill ins(%c0_i64 : i64) outs(%9 : tensor<?xi64>) -> tensor<?xi64>
    %11 = tensor.empty(%dim) : tensor<?xf32>
    %12 = linalg.fill ins(%cst_2 : f32) outs(%11 : tensor<?xf32>) -> tensor<?xf32>
    %13:2 = linalg.generic {indexing_maps = [#map, #map2, #map2], iterator_types = ["parallel", "reduction"]} ins(%8 : tensor<?x3xf32>) outs(%12, %10 : tensor<?xf32>, tensor<?xi64>) {
    ^bb0(%in: f32, %out: f32, %out_4: i64):
      %21 = linalg.index 1 : index
      %22 = arith.index_cast %21 : index to i64
      %23 = arith.maximumf %in, %out : f32
      %24 = arith.cmpf ogt, %in, %out : f32
      %25 = arith.select %24, %22, %out_4 : i64
      linalg.yield %23, %25 : f32, i64
    } -> (tensor<?xf32>, tensor<?xi64>)
    %expanded = tensor.expand_shape %13#0 [[0, 1]] output_shape [%dim, 1] : tensor<?xf32> into tensor<?x1xf32>
    %14 = linalg.generic {indexing_maps = [#map, #map3, #map], iterator_types = ["parallel", "parallel"]} ins(%8, %expanded : tensor<?x3xf32>, tensor<?x1xf32>) outs(%6 : tensor<?x3xf32>) {
    ^bb0(%in: f32, %in_4: f32, %out: f32):
      %21 = arith.subf %in, %in_4 : f32
      linalg.yield %21 : f32
    } -> tensor<?x3xf32>
    %15 = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel", "parallel"]} ins(%14 : tensor<?x3xf32>) outs(%6 : tensor<?x3xf32>) {
    ^bb0(%in: f32, %out: f32):
      %21 = math.exp %in : f32
      linalg.yield %21 : f32
    } -> tensor<?x3xf32>
    %16 = tensor.empty(%dim) : tensor<?x1xf32>
    %17 = linalg.fill ins(%cst_3 : f32) outs(%16 : tensor<?x1xf32>) -> tensor<?x1xf32>
    %18 = linalg.generic {indexing_maps = [#map, #map3], iterator_types = ["parallel", "reduction"]} ins(%15 : tensor<?x3xf32>) outs(%17 : tensor<?x1xf32>) {
    ^bb0(%in: f32, %out: f32):
      %21 = arith.addf %in, %out : f32
      linalg.yield %21 : f32
    } -> tensor<?x1xf32>
    %19 = linalg.generic {indexing_maps = [#map, #map3, #map], iterator_types = ["parallel", "parallel"]} ins(%15, %18 : tensor<?x3xf32>, tensor<?x1xf32>) outs(%6 : tensor<?x3xf32>) {
    ^bb0(%in: f32, %in_4: f32, %out: f32):
      %21 = arith.divf %in, %in_4 : f32
      linalg.yield %21 : f32
    } -> tensor<?x3xf32>
    %20 = torch_c.from_builtin_tensor %19 : tensor<?x3xf32> -> !torch.vtensor<[?,3],f32>
    return %20 : !torch.vtensor<[?,3],f32>
  }
}
