#map = affine_map<(d0, d1) -> (d0, d1)>
#map1 = affine_map<(d0, d1) -> (d1)>
#map2 = affine_map<(d0, d1) -> (d0)>
#map3 = affine_map<(d0, d1) -> (d0, 0)>
module {
  func.func @mlp(%arg0: !torch.vtensor<[?,4],f32>) -> !torch.vtensor<[?,3],f32> attributes {torch.assume_strict_symbolic_shapes, torch.onnx_meta.ir_version = 9 : si64, torch.onnx_meta.opset_version = 17 : si64, torch.onnx_meta.producer_name = "", torch.onnx_meta.producer_version = ""} {
    %0 = torch_c.to_builtin_tensor %arg0 : !torch.vtensor<[?,4],f32> -> tensor<?x4xf32>
    %float1.000000e00 = torch.constant.float 1.000000e+00
    %1 = torch_c.to_f64 %float1.000000e00
    %int1 = torch.constant.int 1
    %c1_i64 = arith.constant 1 : i64
    %2 = torch.vtensor.literal(dense_resource<__elided__> : tensor<4x6xf32>) : !torch.vtensor<[4,6],f32>
    %3 = torch_c.to_builtin_tensor %2 : !torch.vtensor<[4,6],f32> -> tensor<4x6xf32>
    %4 = torch.vtensor.literal(dense<[1.000000e-01, 0.000000e+00, -1.000000e-01, 2.000000e-01, 0.000000e+00, 5.000000e-02]> : tensor<6xf32>) : !torch.vtensor<[6],f32>
    %5 = torch_c.to_builtin_tensor %4 : !torch.vtensor<[6],f32> -> tensor<6xf32>
    %6 = torch.vtensor.literal(dense_resource<__elided__> : tensor<6x3xf32>) : !torch.vtensor<[6,3],f32>
    %7 = torch_c.to_builtin_tensor %6 : !torch.vtensor<[6,3],f32> -> tensor<6x3xf32>
    %c0 = arith.constant 0 : index
    %dim = tensor.dim %0, %c0 : tensor<?x4xf32>
    %c1 = arith.constant 1 : index
    %dim_0 = tensor.dim %3, %c1 : tensor<4x6xf32>
    %8 = tensor.empty(%dim, %dim_0) : tensor<?x?xf32>
    %cst = arith.constant 0.000000e+00 : f32
    %9 = linalg.fill ins(%cst : f32) outs(%8 : tensor<?x?xf32>) -> tensor<?x?xf32>
    %10 = linalg.matmul ins(%0, %3 : tensor<?x4xf32>, tensor<4x6xf32>) outs(%9 : tensor<?x?xf32>) -> tensor<?x?xf32>
    %cast = tensor.cast %10 : tensor<?x?xf32> to tensor<?x6xf32>
    %dim_1 = tensor.dim %cast, %c0 : tensor<?x6xf32>
    %11 = tensor.empty(%dim_1) : tensor<?x6xf32>
    %12 = linalg.generic {indexing_maps = [#map, #map1, #map], iterator_types = ["parallel", "parallel"]} ins(%cast, %5 : tensor<?x6xf32>, tensor<6xf32>) outs(%11 : tensor<?x6xf32>) {
    ^bb0(%in: f32, %in_21: f32, %out: f32):
      %33 = arith.sitofp %c1_i64 : i64 to f32
      %34 = arith.mulf %in_21, %33 : f32
      %35 = arith.addf %in, %34 : f32
      linalg.yield %35 : f32
    } -> tensor<?x6xf32>
    %cast_2 = tensor.cast %12 : tensor<?x6xf32> to tensor<?x6xf32>
    %dim_3 = tensor.dim %12, %c0 : tensor<?x6xf32>
    %13 = tensor.empty(%dim_3) : tensor<?x6xf32>
    %14 = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel", "parallel"]} ins(%cast_2 : tensor<?x6xf32>) outs(%13 : tensor<?x6xf32>) {
    ^bb0(%in: f32, %out: f32):
      %33 = arith.cmpf ugt, %in, %cst : f32
      %34 = arith.select %33, %in, %cst : f32
      linalg.yield %34 : f32
    } -> tensor<?x6xf32>
    %cast_4 = tensor.cast %14 : tensor<?x6xf32> to tensor<?x6xf32>
    %dim_5 = tensor.dim %cast_4, %c0 : tensor<?x6xf32>
    %dim_6 = tensor.dim %7, %c1 : tensor<6x3xf32>
    %15 = tensor.empty(%dim_5, %dim_6) : tensor<?x?xf32>
    %16 = linalg.fill ins(%cst : f32) outs(%15 : tensor<?x?xf32>) -> tensor<?x?xf32>
    %17 = linalg.matmul ins(%cast_4, %7 : tensor<?x6xf32>, tensor<6x3xf32>) outs(%16 : tensor<?x?xf32>) -> tensor<?x?xf32>
    %cast_7 = tensor.cast %17 : tensor<?x?xf32> to tensor<?x3xf32>
    %dim_8 = tensor.dim %cast_7, %c0 : tensor<?x3xf32>
    %18 = tensor.empty(%dim_8) : tensor<?xi64>
    %c0_i64 = arith.constant 0 : i64
    %19 = linalg.fill ins(%c0_i64 : i64) outs(%18 : tensor<?xi64>) -> tensor<?xi64>
    %20 = tensor.empty(%dim_8) : tensor<?xf32>
    %cst_9 = arith.constant 0xFF800000 : f32
    %21 = linalg.fill ins(%cst_9 : f32) outs(%20 : tensor<?xf32>) -> tensor<?xf32>
    %22:2 = linalg.generic {indexing_maps = [#map, #map2, #map2], iterator_types = ["parallel", "reduction"]} ins(%cast_7 : tensor<?x3xf32>) outs(%21, %19 : tensor<?xf32>, tensor<?xi64>) {
    ^bb0(%in: f32, %out: f32, %out_21: i64):
      %33 = linalg.index 1 : index
      %34 = arith.index_cast %33 : index to i64
      %35 = arith.maximumf %in, %out : f32
      %36 = arith.cmpf ogt, %in, %out : f32
      %37 = arith.select %36, %34, %out_21 : i64
      linalg.yield %35, %37 : f32, i64
    } -> (tensor<?xf32>, tensor<?xi64>)
    %cast_10 = tensor.cast %22#0 : tensor<?xf32> to tensor<?xf32>
    %cast_11 = tensor.cast %22#1 : tensor<?xi64> to tensor<?xi64>
    %dim_12 = tensor.dim %22#0, %c0 : tensor<?xf32>
    %expanded = tensor.expand_shape %cast_10 [[0, 1]] output_shape [%dim_12, 1] : tensor<?xf32> into tensor<?x1xf32>
    %dim_13 = tensor.dim %22#1, %c0 : tensor<?xi64>
    %23 = tensor.empty(%dim_8) : tensor<?x3xf32>
    %24 = linalg.generic {indexing_maps = [#map, #map3, #map], iterator_types = ["parallel", "parallel"]} ins(%cast_7, %expanded : tensor<?x3xf32>, tensor<?x1xf32>) outs(%23 : tensor<?x3xf32>) {
    ^bb0(%in: f32, %in_21: f32, %out: f32):
      %33 = arith.truncf %1 : f64 to f32
      %34 = arith.mulf %in_21, %33 : f32
      %35 = arith.subf %in, %34 : f32
      linalg.yield %35 : f32
    } -> tensor<?x3xf32>
    %cast_14 = tensor.cast %24 : tensor<?x3xf32> to tensor<?x3xf32>
    %dim_15 = tensor.dim %24, %c0 : tensor<?x3xf32>
    %25 = tensor.empty(%dim_15) : tensor<?x3xf32>
    %26 = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel", "parallel"]} ins(%cast_14 : tensor<?x3xf32>) outs(%25 : tensor<?x3xf32>) {
    ^bb0(%in: f32, %out: f32):
      %33 = math.exp %in : f32
      linalg.yield %33 : f32
    } -> tensor<?x3xf32>
    %cast_16 = tensor.cast %26 : tensor<?x3xf32> to tensor<?x3xf32>
    %dim_17 = tensor.dim %cast_16, %c0 : tensor<?x3xf32>
    %27 = tensor.empty(%dim_17) : tensor<?x1xf32>
    %28 = linalg.fill ins(%cst : f32) outs(%27 : tensor<?x1xf32>) -> tensor<?x1xf32>
    %29 = linalg.generic {indexing_maps = [#map, #map3], iterator_types = ["parallel", "reduction"]} ins(%cast_16 : tensor<?x3xf32>) outs(%28 : tensor<?x1xf32>) {
    ^bb0(%in: f32, %out: f32):
      %33 = arith.addf %in, %out : f32
      linalg.yield %33 : f32
    } -> tensor<?x1xf32>
    %cast_18 = tensor.cast %29 : tensor<?x1xf32> to tensor<?x1xf32>
    %dim_19 = tensor.dim %26, %c0 : tensor<?x3xf32>
    %30 = tensor.empty(%dim_19) : tensor<?x3xf32>
    %31 = linalg.generic {indexing_maps = [#map, #map3, #map], iterator_types = ["parallel", "parallel"]} ins(%cast_16, %cast_18 : tensor<?x3xf32>, tensor<?x1xf32>) outs(%30 : tensor<?x3xf32>) {
    ^bb0(%in: f32, %in_21: f32, %out: f32):
      %33 = arith.divf %in, %in_21 : f32
      linalg.yield %33 : f32
    } -> tensor<?x3xf32>
    %cast_20 = tensor.cast %31 : tensor<?x3xf32> to tensor<?x3xf32>
    %32 = torch_c.from_builtin_tensor %cast_20 : tensor<?x3xf32> -> !torch.vtensor<[?,3],f32>
    return %32 : !torch.vtensor<[?,3],f32>
  }
}
