#map = affine_map<(d0, d1) -> (d0, d1)>
#map1 = affine_map<(d0, d1) -> (d1)>
#map2 = affine_map<(d0, d1) -> (d0)>
#map3 = affine_map<(d0, d1) -> (d0, 0)>
module {
  func.func @mlp(%arg0: !torch.vtensor<[?,4],f32>) -> !torch.vtensor<[?,3],f32> attributes {torch.assume_strict_symbolic_shapes, torch.onnx_meta.ir_version = 9 : si64, torch.onnx_meta.opset_version = 17 : si64, torch.onnx_meta.producer_name = "", torch.onnx_meta.producer_version = ""} {
    %0 = torch_c.to_builtin_tensor %arg0 : !torch.vtensor<[?,4],f32> -> tensor<?x4xf32>
    %cst = arith.constant 1.000000e+00 : f64
    %1 = torch_c.from_f64 %cst
    %2 = torch_c.to_f64 %1
    %c1_i64 = arith.constant 1 : i64
    %c1_i64_0 = arith.constant 1 : i64
    %cst_1 = arith.constant dense_resource<__elided__> : tensor<4x6xf32>
    %3 = torch_c.from_builtin_tensor %cst_1 : tensor<4x6xf32> -> !torch.vtensor<[4,6],f32>
    %4 = torch_c.to_builtin_tensor %3 : !torch.vtensor<[4,6],f32> -> tensor<4x6xf32>
    %cst_2 = arith.constant dense<[1.000000e-01, 0.000000e+00, -1.000000e-01, 2.000000e-01, 0.000000e+00, 5.000000e-02]> : tensor<6xf32>
    %5 = torch_c.from_builtin_tensor %cst_2 : tensor<6xf32> -> !torch.vtensor<[6],f32>
    %6 = torch_c.to_builtin_tensor %5 : !torch.vtensor<[6],f32> -> tensor<6xf32>
    %cst_3 = arith.constant dense_resource<__elided__> : tensor<6x3xf32>
    %7 = torch_c.from_builtin_tensor %cst_3 : tensor<6x3xf32> -> !torch.vtensor<[6,3],f32>
    %8 = torch_c.to_builtin_tensor %7 : !torch.vtensor<[6,3],f32> -> tensor<6x3xf32>
    %c0 = arith.constant 0 : index
    %dim = tensor.dim %0, %c0 : tensor<?x4xf32>
    %c1 = arith.constant 1 : index
    %c6 = arith.constant 6 : index
    %9 = tensor.empty(%dim, %c6) : tensor<?x?xf32>
    %cst_4 = arith.constant 0.000000e+00 : f32
    %10 = linalg.fill ins(%cst_4 : f32) outs(%9 : tensor<?x?xf32>) -> tensor<?x?xf32>
    %11 = linalg.matmul ins(%0, %4 : tensor<?x4xf32>, tensor<4x6xf32>) outs(%10 : tensor<?x?xf32>) -> tensor<?x?xf32>
    %cast = tensor.cast %11 : tensor<?x?xf32> to tensor<?x6xf32>
    %dim_5 = tensor.dim %cast, %c0 : tensor<?x6xf32>
    %12 = tensor.empty(%dim_5) : tensor<?x6xf32>
    %13 = linalg.generic {indexing_maps = [#map, #map1, #map], iterator_types = ["parallel", "parallel"]} ins(%cast, %6 : tensor<?x6xf32>, tensor<6xf32>) outs(%12 : tensor<?x6xf32>) {
    ^bb0(%in: f32, %in_16: f32, %out: f32):
      %34 = arith.sitofp %c1_i64_0 : i64 to f32
      %35 = arith.mulf %in_16, %34 : f32
      %36 = arith.addf %in, %35 : f32
      linalg.yield %36 : f32
    } -> tensor<?x6xf32>
    %dim_6 = tensor.dim %13, %c0 : tensor<?x6xf32>
    %14 = tensor.empty(%dim_6) : tensor<?x6xf32>
    %15 = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel", "parallel"]} ins(%13 : tensor<?x6xf32>) outs(%14 : tensor<?x6xf32>) {
    ^bb0(%in: f32, %out: f32):
      %34 = arith.cmpf ugt, %in, %cst_4 : f32
      %35 = arith.select %34, %in, %cst_4 : f32
      linalg.yield %35 : f32
    } -> tensor<?x6xf32>
    %dim_7 = tensor.dim %15, %c0 : tensor<?x6xf32>
    %c3 = arith.constant 3 : index
    %16 = tensor.empty(%dim_7, %c3) : tensor<?x?xf32>
    %17 = linalg.fill ins(%cst_4 : f32) outs(%16 : tensor<?x?xf32>) -> tensor<?x?xf32>
    %18 = linalg.matmul ins(%15, %8 : tensor<?x6xf32>, tensor<6x3xf32>) outs(%17 : tensor<?x?xf32>) -> tensor<?x?xf32>
    %cast_8 = tensor.cast %18 : tensor<?x?xf32> to tensor<?x3xf32>
    %dim_9 = tensor.dim %cast_8, %c0 : tensor<?x3xf32>
    %19 = tensor.empty(%dim_9) : tensor<?xi64>
    %c0_i64 = arith.constant 0 : i64
    %20 = linalg.fill ins(%c0_i64 : i64) outs(%19 : tensor<?xi64>) -> tensor<?xi64>
    %21 = tensor.empty(%dim_9) : tensor<?xf32>
    %cst_10 = arith.constant 0xFF800000 : f32
    %22 = linalg.fill ins(%cst_10 : f32) outs(%21 : tensor<?xf32>) -> tensor<?xf32>
    %23:2 = linalg.generic {indexing_maps = [#map, #map2, #map2], iterator_types = ["parallel", "reduction"]} ins(%cast_8 : tensor<?x3xf32>) outs(%22, %20 : tensor<?xf32>, tensor<?xi64>) {
    ^bb0(%in: f32, %out: f32, %out_16: i64):
      %34 = linalg.index 1 : index
      %35 = arith.index_cast %34 : index to i64
      %36 = arith.maximumf %in, %out : f32
      %37 = arith.cmpf ogt, %in, %out : f32
      %38 = arith.select %37, %35, %out_16 : i64
      linalg.yield %36, %38 : f32, i64
    } -> (tensor<?xf32>, tensor<?xi64>)
    %dim_11 = tensor.dim %23#0, %c0 : tensor<?xf32>
    %expanded = tensor.expand_shape %23#0 [[0, 1]] output_shape [%dim_11, 1] : tensor<?xf32> into tensor<?x1xf32>
    %dim_12 = tensor.dim %23#1, %c0 : tensor<?xi64>
    %24 = tensor.empty(%dim_9) : tensor<?x3xf32>
    %25 = linalg.generic {indexing_maps = [#map, #map3, #map], iterator_types = ["parallel", "parallel"]} ins(%cast_8, %expanded : tensor<?x3xf32>, tensor<?x1xf32>) outs(%24 : tensor<?x3xf32>) {
    ^bb0(%in: f32, %in_16: f32, %out: f32):
      %34 = arith.truncf %2 : f64 to f32
      %35 = arith.mulf %in_16, %34 : f32
      %36 = arith.subf %in, %35 : f32
      linalg.yield %36 : f32
    } -> tensor<?x3xf32>
    %dim_13 = tensor.dim %25, %c0 : tensor<?x3xf32>
    %26 = tensor.empty(%dim_13) : tensor<?x3xf32>
    %27 = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel", "parallel"]} ins(%25 : tensor<?x3xf32>) outs(%26 : tensor<?x3xf32>) {
    ^bb0(%in: f32, %out: f32):
      %34 = math.exp %in : f32
      linalg.yield %34 : f32
    } -> tensor<?x3xf32>
    %dim_14 = tensor.dim %27, %c0 : tensor<?x3xf32>
    %28 = tensor.empty(%dim_14) : tensor<?x1xf32>
    %29 = linalg.fill ins(%cst_4 : f32) outs(%28 : tensor<?x1xf32>) -> tensor<?x1xf32>
    %30 = linalg.generic {indexing_maps = [#map, #map3], iterator_types = ["parallel", "reduction"]} ins(%27 : tensor<?x3xf32>) outs(%29 : tensor<?x1xf32>) {
    ^bb0(%in: f32, %out: f32):
      %34 = arith.addf %in, %out : f32
      linalg.yield %34 : f32
    } -> tensor<?x1xf32>
    %dim_15 = tensor.dim %27, %c0 : tensor<?x3xf32>
    %31 = tensor.empty(%dim_15) : tensor<?x3xf32>
    %32 = linalg.generic {indexing_maps = [#map, #map3, #map], iterator_types = ["parallel", "parallel"]} ins(%27, %30 : tensor<?x3xf32>, tensor<?x1xf32>) outs(%31 : tensor<?x3xf32>) {
    ^bb0(%in: f32, %in_16: f32, %out: f32):
      %34 = arith.divf %in, %in_16 : f32
      linalg.yield %34 : f32
    } -> tensor<?x3xf32>
    %33 = torch_c.from_builtin_tensor %32 : tensor<?x3xf32> -> !torch.vtensor<[?,3],f32>
    return %33 : !torch.vtensor<[?,3],f32>
  }
}
