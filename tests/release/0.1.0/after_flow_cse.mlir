// passbench-ir {"version": 1, "after": "flow/cse", "functions": [{"function": "mlp", "inputs": [{"name": "features", "dtype": "float32", "shape": ["batch", 4], "scalar": false}], "outputs": [{"name": "probabilities", "dtype": "float32", "shape": ["batch", 3], "scalar": false}]}]}
#executable_target_embedded_elf_x86_64 = #hal.executable.target<"llvm-cpu", "embedded-elf-x86_64", {cpu = "x86-64-v3", cpu_features = "+avx,+avx2,+bmi,+bmi2,+cmov,+crc32,+cx16,+cx8,+f16c,+fma,+fxsr,+lzcnt,+mmx,+movbe,+popcnt,+sahf,+sse,+sse2,+sse3,+sse4.1,+sse4.2,+ssse3,+x87,+xsave", data_layout = "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-f80:128-n8:16:32:64-S128", iree.encoding.resolver = #iree_cpu.cpu_encoding_resolver<>, max_stack_allocation_size = 131072 : i64, native_vector_size = 32 : i64, target_triple = "x86_64-unknown-unknown-eabi-elf"}>
#map = affine_map<(d0, d1, d2) -> (d0, d2)>
#map1 = affine_map<(d0, d1, d2) -> (d2, d1)>
#map2 = affine_map<(d0, d1, d2) -> (d0, d1)>
#map3 = affine_map<(d0, d1) -> (d1)>
#map4 = affine_map<(d0, d1) -> (d0, d1)>
#device_target_local = #hal.device.target<"local", [#executable_target_embedded_elf_x86_64]> : !hal.device
#encoding = #iree_encoding.encoding<operand_index = 1 : index, op_type = matmul, element_types = [f32, f32, f32], user_indexing_maps = [#map, #map1, #map2], iteration_sizes = [?, 6, 4]>
#encoding1 = #iree_encoding.encoding<operand_index = 1 : index, op_type = matmul, element_types = [f32, f32, f32], user_indexing_maps = [#map, #map1, #map2], iteration_sizes = [?, 3, 6]>
#encoding2 = #iree_encoding.encoding<operand_index = 0 : index, op_type = matmul, element_types = [f32, f32, f32], user_indexing_maps = [#map, #map1, #map2], iteration_sizes = [?, 6, 4]>
#encoding3 = #iree_encoding.encoding<operand_index = 0 : index, op_type = matmul, element_types = [f32, f32, f32], user_indexing_maps = [#map, #map1, #map2], iteration_sizes = [?, 3, 6]>
#encoding4 = #iree_encoding.encoding<operand_index = 2 : index, op_type = matmul, element_types = [f32, f32, f32], user_indexing_maps = [#map, #map1, #map2], iteration_sizes = [?, 6, 4]>
#encoding5 = #iree_encoding.encoding<operand_index = 2 : index, op_type = matmul, element_types = [f32, f32, f32], user_indexing_maps = [#map, #map1, #map2], iteration_sizes = [?, 3, 6]>
#encoding6 = #iree_encoding.encoding<operand_index = 2 : index, op_type = matmul, element_types = [f32, f32, f32], user_indexing_maps = [#map, #map1, [#map2, #map3]], iteration_sizes = [?, 6, 4]>
module attributes {stream.affinity.default = #hal.device.affinity<@__device_0>} {
  util.global private @__device_0 = #device_target_local
  util.global private @__hoisted_tensor_4x6xf32__encoded {stream.affinity.default = #hal.device.affinity<@__device_0>} : tensor<4x6xf32, #encoding>
  util.initializer attributes {stream.affinity.default = #hal.device.affinity<@__device_0>} {
    %cst = arith.constant dense<[[5.000000e-01, -2.000000e-01, 1.000000e-01, 0.699999988, -4.000000e-01, 3.000000e-01], [-6.000000e-01, 8.000000e-01, 2.000000e-01, -1.000000e-01, 5.000000e-01, 4.000000e-01], [3.000000e-01, 3.000000e-01, -0.699999988, 2.000000e-01, 1.000000e-01, -5.000000e-01], [1.000000e-01, -4.000000e-01, 6.000000e-01, 5.000000e-01, -3.000000e-01, 2.000000e-01]]> : tensor<4x6xf32>
    %0 = flow.tensor.encode %cst : tensor<4x6xf32> -> tensor<4x6xf32, #encoding>
    util.global.store %0, @__hoisted_tensor_4x6xf32__encoded : tensor<4x6xf32, #encoding>
    util.return
  }
  util.global private @__hoisted_tensor_6xf32__encoded {stream.affinity.default = #hal.device.affinity<@__device_0>} : tensor<6xf32, #encoding6>
  util.initializer attributes {stream.affinity.default = #hal.device.affinity<@__device_0>} {
    %cst = arith.constant dense<[1.000000e-01, 0.000000e+00, -1.000000e-01, 2.000000e-01, 0.000000e+00, 5.000000e-02]> : tensor<6xf32>
    %0 = flow.tensor.encode %cst : tensor<6xf32> -> tensor<6xf32, #encoding6>
    util.global.store %0, @__hoisted_tensor_6xf32__encoded : tensor<6xf32, #encoding6>
    util.return
  }
  util.global private @__hoisted_tensor_6x3xf32__encoded {stream.affinity.default = #hal.device.affinity<@__device_0>} : tensor<6x3xf32, #encoding1>
  util.initializer attributes {stream.affinity.default = #hal.device.affinity<@__device_0>} {
    %cst = arith.constant dense<[[4.000000e-01, -3.000000e-01, 2.000000e-01], [-5.000000e-01, 6.000000e-01, 1.000000e-01], [3.000000e-01, 2.000000e-01, -4.000000e-01], [1.000000e-01, -2.000000e-01, 0.699999988], [-6.000000e-01, 4.000000e-01, 3.000000e-01], [2.000000e-01, 5.000000e-01, -1.000000e-01]]> : tensor<6x3xf32>
    %0 = flow.tensor.encode %cst : tensor<6x3xf32> -> tensor<6x3xf32, #encoding1>
    util.global.store %0, @__hoisted_tensor_6x3xf32__encoded : tensor<6x3xf32, #encoding1>
    util.return
  }
  util.func public @mlp$async(%arg0: !hal.buffer_view, %arg1: !hal.fence, %arg2: !hal.fence) -> !hal.buffer_view attributes {inlining_policy = #util.inline.never, iree.abi.model = "coarse-fences", iree.abi.stub} {
    %0 = hal.buffer_view.dim<%arg0 : !hal.buffer_view>[0] : index
    %1 = hal.tensor.import wait(%arg1) => %arg0 : !hal.buffer_view -> tensor<?x4xf32>{%0}
    %2 = flow.tensor.encode %1 : tensor<?x4xf32>{%0} -> tensor<?x4xf32, #encoding2>{%0}
    %__hoisted_tensor_4x6xf32__encoded = util.global.load immutable @__hoisted_tensor_4x6xf32__encoded : tensor<4x6xf32, #encoding>
    %__hoisted_tensor_6xf32__encoded = util.global.load immutable @__hoisted_tensor_6xf32__encoded : tensor<6xf32, #encoding6>
    %3 = flow.dispatch.workgroups[%0](%2, %__hoisted_tensor_4x6xf32__encoded, %__hoisted_tensor_6xf32__encoded, %0) : (tensor<?x4xf32, #encoding2>{%0}, tensor<4x6xf32, #encoding>, tensor<6xf32, #encoding6>, index) -> tensor<?x6xf32, #encoding3>{%0} =
        (%arg3: !iree_tensor_ext.dispatch.tensor<readonly:tensor<?x4xf32, #encoding2>>, %arg4: !iree_tensor_ext.dispatch.tensor<readonly:tensor<4x6xf32, #encoding>>, %arg5: !iree_tensor_ext.dispatch.tensor<readonly:tensor<6xf32, #encoding6>>, %arg6: index, %arg7: !iree_tensor_ext.dispatch.tensor<writeonly:tensor<?x6xf32, #encoding3>>) {
      %cst = arith.constant 0.000000e+00 : f32
      %8 = iree_tensor_ext.dispatch.workload.ordinal %arg6, 0 : index
      %9 = flow.dispatch.tie_shape %arg3 : !iree_tensor_ext.dispatch.tensor<readonly:tensor<?x4xf32, #encoding2>>{%8}
      %10 = flow.dispatch.tie_shape %arg7 : !iree_tensor_ext.dispatch.tensor<writeonly:tensor<?x6xf32, #encoding3>>{%8}
      %11 = iree_tensor_ext.dispatch.tensor.load %9, offsets = [0, 0], sizes = [%8, 4], strides = [1, 1] : !iree_tensor_ext.dispatch.tensor<readonly:tensor<?x4xf32, #encoding2>>{%8} -> tensor<?x4xf32, #encoding2>
      %12 = iree_tensor_ext.dispatch.tensor.load %arg4, offsets = [0, 0], sizes = [4, 6], strides = [1, 1] : !iree_tensor_ext.dispatch.tensor<readonly:tensor<4x6xf32, #encoding>> -> tensor<4x6xf32, #encoding>
      %13 = iree_tensor_ext.dispatch.tensor.load %arg5, offsets = [0], sizes = [6], strides = [1] : !iree_tensor_ext.dispatch.tensor<readonly:tensor<6xf32, #encoding6>> -> tensor<6xf32, #encoding6>
      %14 = tensor.empty(%8) : tensor<?x6xf32, #encoding4>
      %15 = linalg.fill ins(%cst : f32) outs(%14 : tensor<?x6xf32, #encoding4>) -> tensor<?x6xf32, #encoding4>
      %16 = linalg.generic {indexing_maps = [#map, #map1, #map2], iterator_types = ["parallel", "parallel", "reduction"]} ins(%11, %12 : tensor<?x4xf32, #encoding2>, tensor<4x6xf32, #encoding>) outs(%15 : tensor<?x6xf32, #encoding4>) {
      ^bb0(%in: f32, %in_0: f32, %out: f32):
        %20 = arith.mulf %in, %in_0 : f32
        %21 = arith.addf %out, %20 : f32
        linalg.yield %21 : f32
      } -> tensor<?x6xf32, #encoding4>
      %17 = linalg.generic {indexing_maps = [#map4, #map3, #map4], iterator_types = ["parallel", "parallel"]} ins(%16, %13 : tensor<?x6xf32, #encoding4>, tensor<6xf32, #encoding6>) outs(%14 : tensor<?x6xf32, #encoding4>) {
      ^bb0(%in: f32, %in_0: f32, %out: f32):
        %20 = arith.addf %in, %in_0 : f32
        %21 = arith.cmpf ugt, %20, %cst : f32
        %22 = arith.select %21, %20, %cst : f32
        linalg.yield %22 : f32
      } -> tensor<?x6xf32, #encoding4>
      %18 = iree_encoding.unset_encoding %17 encoding_dims{%8} : tensor<?x6xf32, #encoding4> -> tensor<?x6xf32>{%8}
      %19 = iree_encoding.set_encoding %18 encoding_dims{%8} : tensor<?x6xf32> -> tensor<?x6xf32, #encoding3>
      iree_tensor_ext.dispatch.tensor.store %19, %10, offsets = [0, 0], sizes = [%8, 6], strides = [1, 1] : tensor<?x6xf32, #encoding3> -> !iree_tensor_ext.dispatch.tensor<writeonly:tensor<?x6xf32, #encoding3>>{%8}
      flow.return
    } count(%arg3: index) -> (index, index, index) {
      %x, %y, %z = iree_tensor_ext.dispatch.workgroup_count_from_slice(%arg3)
      flow.return %x, %y, %z : index, index, index
    }
    %__hoisted_tensor_6x3xf32__encoded = util.global.load immutable @__hoisted_tensor_6x3xf32__encoded : tensor<6x3xf32, #encoding1>
    %4 = flow.dispatch.workgroups[%0](%3, %__hoisted_tensor_6x3xf32__encoded, %0) : (tensor<?x6xf32, #encoding3>{%0}, tensor<6x3xf32, #encoding1>, index) -> tensor<?x3xf32>{%0} =
        (%arg3: !iree_tensor_ext.dispatch.tensor<readonly:tensor<?x6xf32, #encoding3>>, %arg4: !iree_tensor_ext.dispatch.tensor<readonly:tensor<6x3xf32, #encoding1>>, %arg5: index, %arg6: !iree_tensor_ext.dispatch.tensor<writeonly:tensor<?x3xf32>>) {
      %cst = arith.constant 0.000000e+00 : f32
      %8 = iree_tensor_ext.dispatch.workload.ordinal %arg5, 0 : index
      %9 = flow.dispatch.tie_shape %arg3 : !iree_tensor_ext.dispatch.tensor<readonly:tensor<?x6xf32, #encoding3>>{%8}
      %10 = flow.dispatch.tie_shape %arg6 : !iree_tensor_ext.dispatch.tensor<writeonly:tensor<?x3xf32>>{%8}
      %11 = iree_tensor_ext.dispatch.tensor.load %9, offsets = [0, 0], sizes = [%8, 6], strides = [1, 1] : !iree_tensor_ext.dispatch.tensor<readonly:tensor<?x6xf32, #encoding3>>{%8} -> tensor<?x6xf32, #encoding3>
      %12 = iree_tensor_ext.dispatch.tensor.load %arg4, offsets = [0, 0], sizes = [6, 3], strides = [1, 1] : !iree_tensor_ext.dispatch.tensor<readonly:tensor<6x3xf32, #encoding1>> -> tensor<6x3xf32, #encoding1>
      %13 = tensor.empty(%8) : tensor<?x3xf32, #encoding5>
      %14 = linalg.fill ins(%cst : f32) outs(%13 : tensor<?x3xf32, #encoding5>) -> tensor<?x3xf32, #encoding5>
      %15 = linalg.generic {indexing_maps = [#map, #map1, #map2], iterator_types = ["parallel", "parallel", "reduction"]} ins(%11, %12 : tensor<?x6xf32, #encoding3>, tensor<6x3xf32, #encoding1>) outs(%14 : tensor<?x3xf32, #encoding5>) {
      ^bb0(%in: f32, %in_0: f32, %out: f32):
        %17 = arith.mulf %in, %in_0 : f32
        %18 = arith.addf %out, %17 : f32
        linalg.yield %18 : f32
      } -> tensor<?x3xf32, #encoding5>
      %16 = iree_encoding.unset_encoding %15 encoding_dims{%8} : tensor<?x3xf32, #encoding5> -> tensor<?x3xf32>{%8}
      iree_tensor_ext.dispatch.tensor.store %16, %10, offsets = [0, 0], sizes = [%8, 3], strides = [1, 1] : tensor<?x3xf32> -> !iree_tensor_ext.dispatch.tensor<writeonly:tensor<?x3xf32>>{%8}
      flow.return
    } count(%arg3: index) -> (index, index, index) {
      %x, %y, %z = iree_tensor_ext.dispatch.workgroup_count_from_slice(%arg3)
      flow.return %x, %y, %z : index, index, index
    }
    %5 = flow.dispatch.workgroups[%0](%4, %0) : (tensor<?x3xf32>{%0}, index) -> tensor<?x3xf32>{%0} =
        (%arg3: !iree_tensor_ext.dispatch.tensor<readonly:tensor<?x3xf32>>, %arg4: index, %arg5: !iree_tensor_ext.dispatch.tensor<writeonly:tensor<?x3xf32>>) {
      %8 = iree_tensor_ext.dispatch.workload.ordinal %arg4, 0 : index
      %9 = flow.dispatch.tie_shape %arg3 : !iree_tensor_ext.dispatch.tensor<readonly:tensor<?x3xf32>>{%8}
      %10 = flow.dispatch.tie_shape %arg5 : !iree_tensor_ext.dispatch.tensor<writeonly:tensor<?x3xf32>>{%8}
      %11 = iree_tensor_ext.dispatch.tensor.load %9, offsets = [0, 0], sizes = [%8, 3], strides = [1, 1] : !iree_tensor_ext.dispatch.tensor<readonly:tensor<?x3xf32>>{%8} -> tensor<?x3xf32>
      %12 = tensor.empty(%8) : tensor<?x3xf32>
      %13 = linalg.softmax dimension(1) ins(%11 : tensor<?x3xf32>) outs(%12 : tensor<?x3xf32>) -> tensor<?x3xf32>
      iree_tensor_ext.dispatch.tensor.store %13, %10, offsets = [0, 0], sizes = [%8, 3], strides = [1, 1] : tensor<?x3xf32> -> !iree_tensor_ext.dispatch.tensor<writeonly:tensor<?x3xf32>>{%8}
      flow.return
    } count(%arg3: index) -> (index, index, index) {
      %x, %y, %z = iree_tensor_ext.dispatch.workgroup_count_from_slice(%arg3)
      flow.return %x, %y, %z : index, index, index
    }
    %6 = hal.tensor.barrier join(%5 : tensor<?x3xf32>) => %arg2 : !hal.fence
    %7 = hal.tensor.export %6 : tensor<?x3xf32>{%0} -> !hal.buffer_view
    util.return %7 : !hal.buffer_view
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
