#map = affine_map<(d0, d1) -> (d0, d1)>
#map1 = affine_map<(d0, d1) -> (d1)>
#map2 = affine_map<(d0, d1) -> (d0)>
#map3 = affine_map<(d0, d1) -> (d0, 0)>
module {
  func.func @mlp(%arg0: !torch.vtensor<[?,4],f32>) -> !torch.vtensor<[?,3],f32> attributes {torch.assume_strict_symbolic_shapes, torch.onnx_meta.ir_version = 9 : si64, torch.onnx_meta.opset_version = 17 : si64, torch.onnx_meta.producer_name = "", torch.onnx_meta.producer_version = ""} {
    %0 = torch_c.to_builtin_tensor %arg0 : !torch.vtensor<[?,4],f32> -> tensor<?x4xf32>
    %none = torch.constant.none
    %float1.000000e00 = torch.constant.float 1.000000e+00
    %1 = torch_c.to_f64 %float1.000000e00
    %true = torch.constant.bool true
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
    %c1_1 = arith.constant 1 : index
    %c0_2 = arith.constant 0 : index
    %dim_3 = tensor.dim %cast, %c0_2 : tensor<?x6xf32>
    %c1_4 = arith.constant 1 : index
    %c6 = arith.constant 6 : index
    %c0_5 = arith.constant 0 : index
    %c6_6 = arith.constant 6 : index
    %11 = tensor.empty(%dim_3) : tensor<?x6xf32>
    %12 = linalg.generic {indexing_maps = [#map, #map1, #map], iterator_types = ["parallel", "parallel"]} ins(%cast, %5 : tensor<?x6xf32>, tensor<6xf32>) outs(%11 : tensor<?x6xf32>) {
    ^bb0(%in: f32, %in_60: f32, %out: f32):
      %34 = arith.sitofp %c1_i64 : i64 to f32
      %35 = arith.mulf %in_60, %34 : f32
      %36 = arith.addf %in, %35 : f32
      linalg.yield %36 : f32
    } -> tensor<?x6xf32>
    %cast_7 = tensor.cast %12 : tensor<?x6xf32> to tensor<?x6xf32>
    %c1_8 = arith.constant 1 : index
    %c0_9 = arith.constant 0 : index
    %dim_10 = tensor.dim %12, %c0_9 : tensor<?x6xf32>
    %c1_11 = arith.constant 1 : index
    %c6_12 = arith.constant 6 : index
    %13 = tensor.empty(%dim_10) : tensor<?x6xf32>
    %14 = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel", "parallel"]} ins(%cast_7 : tensor<?x6xf32>) outs(%13 : tensor<?x6xf32>) {
    ^bb0(%in: f32, %out: f32):
      %cst_60 = arith.constant 0.000000e+00 : f32
      %34 = arith.cmpf ugt, %in, %cst_60 : f32
      %35 = arith.select %34, %in, %cst_60 : f32
      linalg.yield %35 : f32
    } -> tensor<?x6xf32>
    %cast_13 = tensor.cast %14 : tensor<?x6xf32> to tensor<?x6xf32>
    %c0_14 = arith.constant 0 : index
    %dim_15 = tensor.dim %cast_13, %c0_14 : tensor<?x6xf32>
    %c1_16 = arith.constant 1 : index
    %dim_17 = tensor.dim %7, %c1_16 : tensor<6x3xf32>
    %15 = tensor.empty(%dim_15, %dim_17) : tensor<?x?xf32>
    %cst_18 = arith.constant 0.000000e+00 : f32
    %16 = linalg.fill ins(%cst_18 : f32) outs(%15 : tensor<?x?xf32>) -> tensor<?x?xf32>
    %17 = linalg.matmul ins(%cast_13, %7 : tensor<?x6xf32>, tensor<6x3xf32>) outs(%16 : tensor<?x?xf32>) -> tensor<?x?xf32>
    %cast_19 = tensor.cast %17 : tensor<?x?xf32> to tensor<?x3xf32>
    %c0_20 = arith.constant 0 : index
    %dim_21 = tensor.dim %cast_19, %c0_20 : tensor<?x3xf32>
    %18 = tensor.empty(%dim_21) : tensor<?xi64>
    %c0_i64 = arith.constant 0 : i64
    %19 = linalg.fill ins(%c0_i64 : i64) outs(%18 : tensor<?xi64>) -> tensor<?xi64>
    %20 = tensor.empty(%dim_21) : tensor<?xf32>
    %cst_22 = arith.constant 0xFF800000 : f32
    %21 = linalg.fill ins(%cst_22 : f32) outs(%20 : tensor<?xf32>) -> tensor<?xf32>
    %22:2 = linalg.generic {indexing_maps = [#map, #map2, #map2], iterator_types = ["parallel", "reduction"]} ins(%cast_19 : tensor<?x3xf32>) outs(%21, %19 : tensor<?xf32>, tensor<?xi64>) {
    ^bb0(%in: f32, %out: f32, %out_60: i64):
      %34 = linalg.index 1 : index
      %35 = arith.index_cast %34 : index to i64
      %36 = arith.maximumf %in, %out : f32
      %37 = arith.cmpf ogt, %in, %out : f32
      %38 = arith.select %37, %35, %out_60 : i64
      linalg.yield %36, %38 : f32, i64
    } -> (tensor<?xf32>, tensor<?xi64>)
    %cast_23 = tensor.cast %22#0 : tensor<?xf32> to tensor<?xf32>
    %cast_24 = tensor.cast %22#1 : tensor<?xi64> to tensor<?xi64>
    %c0_25 = arith.constant 0 : index
    %dim_26 = tensor.dim %22#0, %c0_25 : tensor<?xf32>
    %c1_27 = arith.constant 1 : index
    %expanded = tensor.expand_shape %cast_23 [[0, 1]] output_shape [%dim_26, 1] : tensor<?xf32> into tensor<?x1xf32>
    %c0_28 = arith.constant 0 : index
    %dim_29 = tensor.dim %22#1, %c0_28 : tensor<?xi64>
    %c1_30 = arith.constant 1 : index
    %expanded_31 = tensor.expand_shape %cast_24 [[0, 1]] output_shape [%dim_29, 1] : tensor<?xi64> into tensor<?x1xi64>
    %c1_32 = arith.constant 1 : index
    %c0_33 = arith.constant 0 : index
    %dim_34 = tensor.dim %cast_19, %c0_33 : tensor<?x3xf32>
    %c1_35 = arith.constant 1 : index
    %c3 = arith.constant 3 : index
    %c0_36 = arith.constant 0 : index
    %dim_37 = tensor.dim %expanded, %c0_36 : tensor<?x1xf32>
    %23 = tensor.empty(%dim_34) : tensor<?x3xf32>
    %24 = linalg.generic {indexing_maps = [#map, #map3, #map], iterator_types = ["parallel", "parallel"]} ins(%cast_19, %expanded : tensor<?x3xf32>, tensor<?x1xf32>) outs(%23 : tensor<?x3xf32>) {
    ^bb0(%in: f32, %in_60: f32, %out: f32):
      %34 = arith.truncf %1 : f64 to f32
      %35 = arith.mulf %in_60, %34 : f32
      %36 = arith.subf %in, %35 : f32
      linalg.yield %36 : f32
    } -> tensor<?x3xf32>
    %cast_38 = tensor.cast %24 : tensor<?x3xf32> to tensor<?x3xf32>
    %c1_39 = arith.constant 1 : index
    %c0_40 = arith.constant 0 : index
    %dim_41 = tensor.dim %24, %c0_40 : tensor<?x3xf32>
    %c1_42 = arith.constant 1 : index
    %c3_43 = arith.constant 3 : index
    %25 = tensor.empty(%dim_41) : tensor<?x3xf32>
    %26 = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel", "parallel"]} ins(%cast_38 : tensor<?x3xf32>) outs(%25 : tensor<?x3xf32>) {
    ^bb0(%in: f32, %out: f32):
      %34 = math.exp %in : f32
      linalg.yield %34 : f32
    } -> tensor<?x3xf32>
    %cast_44 = tensor.cast %26 : tensor<?x3xf32> to tensor<?x3xf32>
    %27 = torch.prim.ListConstruct %int1 : (!torch.int) -> !torch.list<int>
    %cst_45 = arith.constant 0.000000e+00 : f32
    %c1_46 = arith.constant 1 : index
    %c0_47 = arith.constant 0 : index
    %dim_48 = tensor.dim %cast_44, %c0_47 : tensor<?x3xf32>
    %c1_49 = arith.constant 1 : index
    %dim_50 = tensor.dim %cast_44, %c1_49 : tensor<?x3xf32>
    %28 = tensor.empty(%dim_48) : tensor<?x1xf32>
    %29 = linalg.fill ins(%cst_45 : f32) outs(%28 : tensor<?x1xf32>) -> tensor<?x1xf32>
    %30 = linalg.generic {indexing_maps = [#map, #map3], iterator_types = ["parallel", "reduction"]} ins(%cast_44 : tensor<?x3xf32>) outs(%29 : tensor<?x1xf32>) {
    ^bb0(%in: f32, %out: f32):
      %34 = arith.addf %in, %out : f32
      linalg.yield %34 : f32
    } -> tensor<?x1xf32>
    %cast_51 = tensor.cast %30 : tensor<?x1xf32> to tensor<?x1xf32>
    %c1_52 = arith.constant 1 : index
    %c0_53 = arith.constant 0 : index
    %dim_54 = tensor.dim %26, %c0_53 : tensor<?x3xf32>
    %c1_55 = arith.constant 1 : index
    %c3_56 = arith.constant 3 : index
    %c0_57 = arith.constant 0 : index
    %dim_58 = tensor.dim %30, %c0_57 : tensor<?x1xf32>
    %31 = tensor.empty(%dim_54) : tensor<?x3xf32>
    %32 = linalg.generic {indexing_maps = [#map, #map3, #map], iterator_types = ["parallel", "parallel"]} ins(%cast_44, %cast_51 : tensor<?x3xf32>, tensor<?x1xf32>) outs(%31 : tensor<?x3xf32>) {
    ^bb0(%in: f32, %in_60: f32, %out: f32):
      %34 = arith.divf %in, %in_60 : f32
      linalg.yield %34 : f32
    } -> tensor<?x3xf32>
    %cast_59 = tensor.cast %32 : tensor<?x3xf32> to tensor<?x3xf32>
    %33 = torch_c.from_builtin_tensor %cast_59 : tensor<?x3xf32> -> !torch.vtensor<[?,3],f32>
    return %33 : !torch.vtensor<[?,3],f32>
  }
}
