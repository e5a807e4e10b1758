#map = affine_map<(d0, d1) -> (d0, d1)>
#map1 = affine_map<(d0, d1) -> (d1)>
#map2 = affine_map<(d0, d1) -> (d0)>
#map3 = affine_map<(d0, d1) -> (d0, 0)>
module {
  util.func public @mlp$async(%arg0: !hal.buffer_view, %arg1: !hal.fence, %arg2: !hal.fence) -> !hal.buffer_view attributes {inlining_policy = #util.inline.never, iree.abi.model = "coarse-fences", iree.abi.stub} {
    %c0 = arith.constant 0 : index
    %cst = arith.constant 0.000000e+00 : f32
    %c0_i64 = arith.constant 0 : i64
    %cst_0 = arith.constant 0xFF800000 : f32
    %cst_1 = arith.constant dense_resource<__elided__> : tensor<4x6xf32>
    %cst_2 = arith.constant dense<[1.000000e-01, 0.000000e+00, -1.000000e-01, 2.000000e-01, 0.000000e+00, 5.000000e-02]> : tensor<6xf32>
    %cst_3 = arith.constant dense_resource<__elided__> : tensor<6x3xf32>
    %0 = hal.buffer_view.dim<%arg0 : !hal.buffer_view>[0] : index
    %1 = hal.tensor.import wait(%arg1) => %arg0 : !hal.buffer_view -> tensor<?x4xf32>{%0}
    %2 = tensor.empty(%0) : tensor<?x6xf32>
    %3 = linalg.fill ins(%cst : f32) outs(%2 : tensor<?x6xf32>) -> tensor<?x6xf32>
    %4 = linalg.matmul ins(%1, %cst_1 : tensor<?x4xf32>, tensor<4x6xf32>) outs(%3 : tensor<?x6xf32>) -> tensor<?x6xf32>
    %5 = linalg.generic {indexing_maps = [#map, #map1, #map], iterator_types = ["parallel", "parallel"]} ins(%4, %cst_2 : tensor<?x6xf32>, tensor<6xf32>) outs(%2 : tensor<?x6xf32>) {
    ^bb0(%in: f32, %in_4: f32, %out: f32):
      %23 = arith.addf %in, %in_4 : f32
      linalg.yield %23 : f32
    } -> tensor<?x6xf32>
    %6 = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel", "parallel"]} ins(%5 : tensor<?x6xf32>) outs(%2 : tensor<?x6xf32>) {
    ^bb0(%in: f32, %out: f32):
      %23 = arith.cmpf ugt, %in, %cst : f32
      %24 = arith.select %23, %in, %cst : f32
      linalg.yield %24 : f32
    } -> tensor<?x6xf32>
    %7 = tensor.empty(%0) : tensor<?x3xf32>
    %8 = linalg.fill ins(%cst : f32) outs(%7 : tensor<?x3xf32>) -> tensor<?x3xf32>
    %9 = linalg.matmul ins(%6, %cst_3 : tensor<?x6xf32>, tensor<6x3xf32>) outs(%8 : tensor<?x3xf32>) -> tensor<?x3xf32>
    %10 = tensor.empty(%0) : tensor<?xi64>
    %11 = linalg.fill ins(%c0_i64 : i64) outs(%10 : tensor<?xi64>) -> tensor<?xi64>
    %12 = tensor.empty(%0) : tensor<?xf32>
    %13 = linalg.fill ins(%cst_0 : f32) outs(%12 : tensor<?xf32>) -> tensor<?xf32>
    %14:2 = linalg.generic {indexing_maps = [#map, #map2, #map2], iterator_types = ["parallel", "reduction"]} ins(%9 : tensor<?x3xf32>) outs(%13, %11 : tensor<?xf32>, tensor<?xi64>) {
    ^bb0(%in: f32, %out: f32, %out_4: i64):
      %23 = linalg.index 1 : index
      %24 = arith.index_cast %23 : index to i64
      %25 = arith.maximumf %in, %out : f32
      %26 = arith.cmpf ogt, %in, %out : f32
      %27 = arith.select %26, %24, %out_4 : i64
      linalg.yield %25, %27 : f32, i64
    } -> (tensor<?xf32>, tensor<?xi64>)
    %expanded = tensor.expand_shape %14#0 [[0, 1]] output_shape [%0, 1] : tensor<?xf32> into tensor<?x1xf32>
    %15 = linalg.generic {indexing_maps = [#map, #map3, #map], iterator_types = ["parallel", "parallel"]} ins(%9, %expanded : tensor<?x3xf32>, tensor<?x1xf32>) outs(%7 : tensor<?x3xf32>) {
    ^bb0(%in: f32, %in_4: f32, %out: f32):
      %23 = arith.subf %in, %in_4 : f32
      linalg.yield %23 : f32
    } -> tensor<?x3xf32>
    %16 = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel", "parallel"]} ins(%15 : tensor<?x3xf32>) outs(%7 : tensor<?x3xf32>) {
    ^bb0(%in: f32, %out: f32):
      %23 = math.exp %in : f32
      linalg.yield %23 : f32
    } -> tensor<?x3xf32>
    %17 = tensor.empty(%0) : tensor<?x1xf32>
    %18 = linalg.fill ins(%cst : f32) outs(%17 : tensor<?x1xf32>) -> tensor<?x1xf32>
    %19 = linalg.generic {indexing_maps = [#map, #map3], iterator_types = ["parallel", "reduction"]} ins(%16 : tensor<?x3xf32>) outs(%18 : tensor<?x1xf32>) {
    ^bb0(%in: f32, %out: f32):
      %23 = arith.addf %in, %out : f32
      linalg.yield %23 : f32
    } -> tensor<?x1xf32>
    %20 = linalg.generic {indexing_maps = [#map, #map3, #map], iterator_types = ["parallel", "parallel"]} ins(%16, %19 : tensor<?x3xf32>, tensor<?x1xf32>) outs(%7 : tensor<?x3xf32>) {
    ^bb0(%in: f32, %in_4: f32, %out: f32):
      %23 = arith.divf %in, %in_4 : f32
      linalg.yield %23 : f32
    } -> tensor<?x3xf32>
    %21 = hal.tensor.barrier join(%20 : tensor<?x3xf32>) => %arg2 : !hal.fence
    %dim = tensor.dim %21, %c0 : tensor<?x3xf32>
    %22 = hal.tensor.export %21 : tensor<?x3xf32>{%dim} -> !hal.buffer_view
    util.return %22 : !hal.buffer_view
  }
  util.func public @mlp(%arg0: !hal.buffer_view) -> !hal.buffer_view attributes {iree.abi.stub} {
    %0 = util.null : !hal.fence
    %c-1_i32 = arith.constant -1 : i32
    %c0 = arith.constant 0 : index
    %device_0 = hal.devices.get %c0 : !hal.device
    %fence = hal.fence.create device(%device_0 : !hal.device) flags("None") : !hal.fence
    %1 = util.call @mlp$async(%arg0, %0, %fence) : (!hal.buffer_view, !hal.fence, !hal.fence) -> !hal.buffer_view
    %status = hal.fence.await until([%fence]) timeout_millis(%c-1_i32) flags("None") : i32
    util.return %1 : !hal.buffer_view
  }
}
