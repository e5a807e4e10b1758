#map = affine_map<(d0, d1) -> (d0, d1)>
#map1 = affine_map<(d0, d1) -> (d1)>
#map2 = affine_map<(d0, d1) -> (d0)>
#map3 = affine_map<(d0, d1) -> (d0, 0)>
module {
  util.func public @mlp$async(%arg0: !hal.buffer_view, %arg1: !hal.fence, %arg2: !hal.fence) -> !hal.buffer_view attributes {inlining_policy = #util.inline.never, iree.abi.model = "coarse-fences", iree.abi.stub} {
    %0 = hal.buffer_view.dim<%arg0 : !hal.buffer_view>[0] : index
    %1 = hal.tensor.import wait(%arg1) => %arg0 : !hal.buffer_view -> tensor<?x4xf32>{%0}
    %2 = torch_c.from_builtin_tensor %1 : tensor<?x4xf32> -> !torch.vtensor<[?,4],f32>
    %cst = arith.constant dense_resource<__elided__> : tensor<6x3xf32>
    %cst_0 = arith.constant dense<[1.000000e-01, 0.000000e+00, -1.000000e-01, 2.000000e-01, 0.000000e+00, 5.000000e-02]> : tensor<6xf32>
    %cst_1 = arith.constant dense_resource<__elided__> : tensor<4x6xf32>
    %cst_2 = arith.constant 0xFF800000 : f32
    %c0_i64 = arith.constant 0 : i64
    %cst_3 = arith.constant 0.000000e+00 : f32
    %c0 = arith.constant 0 : index
    %3 = torch_c.to_builtin_tensor %2 : !torch.vtensor<[?,4],f32> -> tensor<?x4xf32>
    %dim = tensor.dim %3, %c0 : tensor<?x4xf32>
    %4 = tensor.empty(%dim) : tensor<?x6xf32>
    %5 = linalg.fill ins(%cst_3 : f32) outs(%4 : tensor<?x6xf32>) -> tensor<?x6xf32>
    %6 = linalg.matmul ins(%3, %cst_1 : tensor<?x4xf32>, tensor<4x6xf32>) outs(%5 : tensor<?x6xf32>) -> tensor<?x6xf32>
    %7 = linalg.generic {indexing_maps = [#map, #map1, #map], iterator_types = ["parallel", "parallel"]} ins(%6, %cst_0 : tensor<?x6xf32>, tensor<6xf32>) outs(%4 : tensor<?x6xf32>) {
    ^bb0(%in: f32, %in_6: f32, %out: f32):
      %26 = arith.addf %in, %in_6 : f32
      linalg.yield %26 : f32
    } -> tensor<?x6xf32>
    %8 = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel", "parallel"]} ins(%7 : tensor<?x6xf32>) outs(%4 : tensor<?x6xf32>) {
    ^bb0(%in: f32, %out: f32):
      %26 = arith.cmpf ugt, %in, %cst_3 : f32
      %27 = arith.select %26, %in, %cst_3 : f32
      linalg.yield %27 : f32
    } -> tensor<?x6xf32>
    %9 = tensor.empty(%dim) : tensor<?x3xf32>
    %10 = linalg.fill ins(%cst_3 : f32) outs(%9 : tensor<?x3xf32>) -> tensor<?x3xf32>
    %11 = linalg.matmul ins(%8, %cst : tensor<?x6xf32>, tensor<6x3xf32>) outs(%10 : tensor<?x3xf32>) -> tensor<?x3xf32>
    %12 = tensor.empty(%dim) : tensor<?xi64>
    %13 = linalg.fill ins(%c0_i64 : i64) outs(%12 : tensor<?xi64>) -> tensor<?xi64>
    %14 = tensor.empty(%dim) : tensor<?xf32>
    %15 = linalg.fill ins(%cst_2 : f32) outs(%14 : tensor<?xf32>) -> tensor<?xf32>
    %16:2 = linalg.generic {indexing_maps = [#map, #map2, #map2], iterator_types = ["parallel", "reduction"]} ins(%11 : tensor<?x3xf32>) outs(%15, %13 : tensor<?xf32>, tensor<?xi64>) {
    ^bb0(%in: f32, %out: f32, %out_6: i64):
      %26 = linalg.index 1 : index
      %27 = arith.index_cast %26 : index to i64
      %28 = arith.maximumf %in, %out : f32
      %29 = arith.cmpf ogt, %in, %out : f32
      %30 = arith.select %29, %27, %out_6 : i64
      linalg.yield %28, %30 : f32, i64
    } -> (tensor<?xf32>, tensor<?xi64>)
    %expanded = tensor.expand_shape %16#0 [[0, 1]] output_shape [%dim, 1] : tensor<?xf32> into tensor<?x1xf32>
    %17 = linalg.generic {indexing_maps = [#map, #map3, #map], iterator_types = ["parallel", "parallel"]} ins(%11, %expanded : tensor<?x3xf32>, tensor<?x1xf32>) outs(%9 : tensor<?x3xf32>) {
    ^bb0(%in: f32, %in_6: f32, %out: f32):
      %26 = arith.subf %in, %in_6 : f32
      linalg.yield %26 : f32
    } -> tensor<?x3xf32>
    %18 = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel", "parallel"]} ins(%17 : tensor<?x3xf32>) outs(%9 : tensor<?x3xf32>) {
    ^bb0(%in: f32, %out: f32):
      %26 = math.exp %in : f32
      linalg.yield %26 : f32
    } -> tensor<?x3xf32>
    %19 = tensor.empty(%dim) : tensor<?x1xf32>
    %20 = linalg.fill ins(%cst_3 : f32) outs(%19 : tensor<?x1xf32>) -> tensor<?x1xf32>
    %21 = linalg.generic {indexing_maps = [#map, #map3], iterator_types = ["parallel", "reduction"]} ins(%18 : tensor<?x3xf32>) outs(%20 : tensor<?x1xf32>) {
    ^bb0(%in: f32, %out: f32):
      %26 = arith.addf %in, %out : f32
      linalg.yield %26 : f32
    } -> tensor<?x1xf32>
    %22 = linalg.generic {indexing_maps = [#map, #map3, #map], iterator_types = ["parallel", "parallel"]} ins(%18, %21 : tensor<?x3xf32>, tensor<?x1xf32>) outs(%9 : tensor<?x3xf32>) {
    ^bb0(%in: f32, %in_6: f32, %out: f32):
      %26 = arith.divf %in, %in_6 : f32
      linalg.yield %26 : f32
    } -> tensor<?x3xf32>
    %23 = torch_c.from_builtin_tensor %22 : tensor<?x3xf32> -> !torch.vtensor<[?,3],f32>
    %24 = hal.tensor.barrier join(%22 : tensor<?x3xf32>) => %arg2 : !hal.fence
    %c0_4 = arith.constant 0 : index
    %dim_5 = tensor.dim %24, %c0_4 : tensor<?x3xf32>
    %25 = hal.tensor.export %24 : tensor<?x3xf32>{%dim_5} -> !hal.buffer_view
    util.return %25 : !hal.buffer_view
  }
  util.func public @mlp(%arg0: !hal.buffer_view) -> !hal.buffer_view attributes {iree.abi.stub} {
    %c-1_i32 = arith.constant -1 : i32
    %c0 = arith.constant 0 : index
    %device_0 = hal.devices.get %c0 : !hal.device
    %0 = util.null : !hal.fence
    %fence = hal.fence.create device(%device_0 : !hal.device) flags("None") : !hal.fence
    %1 = util.call @mlp$async(%arg0, %0, %fence) : (!hal.buffer_view, !hal.fence, !hal.fence) -> !hal.buffer_view
    %status = hal.fence.await until([%fence]) timeout_millis(%c-1_i32) flags("None") : i32
    util.return %1 : !hal.buffer_view
  }
}
