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
    %4 = tensor.empty(%dim) : tensor<?x6xf32>
    %5 = linalg.generic {indexing_maps = [#map, #map1, #map], iterator_types = ["parallel", "parallel"]} ins(%3, %cst_0 : tensor<?x6xf32>, tensor<6xf32>) outs(%4 : tensor<?x6xf32>) {
    ^bb0(%in: f32, %in_4: f32, %out: f32):
      %26 = arith.addf %in, %in_4 : f32
      linalg.yield %26 : f32
    } -> tensor<?x6xf32>
    %6 = tensor.empty(%dim) : tensor<?x6xf32>
    %7 = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel", "parallel"]} ins(%5 : tensor<?x6xf32>) outs(%6 : tensor<?x6xf32>) {
    ^bb0(%in: f32, %out: f32):
      %26 = arith.cmpf ugt, %in, %cst_3 : f32
      %27 = arith.select %26, %in, %cst_3 : f32
      linalg.yield %27 : f32
    } -> tensor<?x6xf32>
    %8 = tensor.empty(%dim) : tensor<?x3xf32>
    %9 = linalg.fill ins(%cst_3 : f32) outs(%8 : tensor<?x3xf32>) -> tensor<?x3xf32>
    %10 = linalg.matmul ins(%7, %cst : tensor<?x6xf32>, tensor<6x3xf32>) outs(%9 : tensor<?x3xf32>) -> tensor<?x3xf32>
    %11 = tensor.empty(%dim) : tensor<?xi64>
    %12 = linalg.fill ins(%c0_i64 : i64) outs(%11 : tensor<?xi64>) -> tensor<?xi64>
    %13 = tensor.empty(%dim) : tensor<?xf32>
    %14 = linalg.fill ins(%cst_2 : f32) outs(%13 : tensor<?xf32>) -> tensor<?xf32>
    %15:2 = linalg.generic {indexing_maps = [#map, #map2, #map2], iterator_types = ["parallel", "reduction"]} ins(%10 : tensor<?x3xf32>) outs(%14, %12 : tensor<?xf32>, tensor<?xi64>) {
    ^bb0(%in: f32, %out: f32, %out_4: i64):
      %26 = linalg.index 1 : index
      %27 = arith.index_cast %26 : index to i64
      %28 = arith.maximumf %in, %out : f32
      %29 = arith.cmpf ogt, %in, %out : f32
      %30 = arith.select %29, %27, %out_4 : i64
      linalg.yield %28, %30 : f32, i64
    } -> (tensor<?xf32>, tensor<?xi64>)
    %expanded = tensor.expand_shape %15#0 [[0, 1]] output_shape [%dim, 1] : tensor<?xf32> into tensor<?x1xf32>
    %16 = tensor.empty(%dim) : tensor<?x3xf32>
    %17 = linalg.generic {indexing_maps = [#map, #map3, #map], iterator_types = ["parallel", "parallel"]} ins(%10, %expanded : tensor<?x3xf32>, tensor<?x1xf32>) outs(%16 : tensor<?x3xf32>) {
    ^bb0(%in: f32, %in_4: f32, %out: f32):
      %26 = arith.subf %in, %in_4 : f32
      linalg.yield %26 : f32
    } -> tensor<?x3xf32>
    %18 = tensor.empty(%dim) : tensor<?x3xf32>
    %19 = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel", "parallel"]} ins(%17 : tensor<?x3xf32>) outs(%18 : tensor<?x3xf32>) {
    ^bb0(%in: f32, %out: f32):
      %26 = math.exp %in : f32
      linalg.yield %26 : f32
    } -> tensor<?x3xf32>
    %20 = tensor.empty(%dim) : tensor<?x1xf32>
    %21 = linalg.fill ins(%cst_3 : f32) outs(%20 : tensor<?x1xf32>) -> tensor<?x1xf32>
    %22 = linalg.generic {indexing_maps = [#map, #map3], iterator_types = ["parallel", "reduction"]} ins(%19 : tensor<?x3xf32>) outs(%21 : tensor<?x1xf32>) {
    ^bb0(%in: f32, %out: f32):
      %26 = arith.addf %in, %out : f32
      linalg.yield %26 : f32
    } -> tensor<?x1xf32>
    %23 = tensor.empty(%dim) : tensor<?x3xf32>
    %24 = linalg.generic {indexing_maps = [#map, #map3, #map], iterator_types = ["parallel", "parallel"]} ins(%19, %22 : tensor<?x3xf32>, tensor<?x1xf32>) outs(%23 : tensor<?x3xf32>) {
    ^bb0(%in: f32, %in_4: f32, %out: f32):
      %26 = arith.divf %in, %in_4 : f32
      linalg.yield %26 : f32
    } -> tensor<?x3xf32>
    %25 = torch_c.from_builtin_tensor %24 : tensor<?x3xf32> -> !torch.vtensor<[?,3],f32>
    return %25 : !torch.vtensor<[?,3],f32>
  }
}
