module {
  func.func @mlp(%arg0: !torch.vtensor<[?,4],f32>) -> !torch.vtensor<[?,3],f32> attributes {torch.onnx_meta.ir_version = 9 : si64, torch.onnx_meta.opset_version = 17 : si64, torch.onnx_meta.producer_name = "", torch.onnx_meta.producer_version = ""} {
    %none = torch.constant.none
    %float1.000000e00 = torch.constant.float 1.000000e+00
    %true = torch.constant.bool true
    %int1 = torch.constant.int 1
    %0 = torch.vtensor.literal(dense_resource<__elided__> : tensor<4x6xf32>) : !torch.vtensor<[4,6],f32>
    %1 = torch.vtensor.literal(dense<[1.000000e-01, 0.000000e+00, -1.000000e-01, 2.000000e-01, 0.000000e+00, 5.000000e-02]> : tensor<6xf32>) : !torch.vtensor<[6],f32>
    %2 = torch.vtensor.literal(dense_resource<__elided__> : tensor<6x3xf32>) : !torch.vtensor<[6,3],f32>
    %3 = torch.aten.mm %arg0, %0 : !torch.vtensor<[?,4],f32>, !torch.vtensor<[4,6],f32> -> !torch.vtensor<[?,6],f32>
    %4 = torch.aten.add.Tensor %3, %1, %int1 : !torch.vtensor<[?,6],f32>, !torch.vtensor<[6],f32>, !torch.int -> !torch.vtensor<[?,6],f32>
    %5 = torch.aten.relu %4 : !torch.vtensor<[?,6],f32> -> !torch.vtensor<[?,6],f32>
    %6 = torch.aten.mm %5, %2 : !torch.vtensor<[?,6],f32>, !torch.vtensor<[6,3],f32> -> !torch.vtensor<[?,3],f32>
    %values, %indices = torch.aten.max.dim %6, %int1, %true : !torch.vtensor<[?,3],f32>, !torch.int, !torch.bool -> !torch.vtensor<[?,1],f32>, !torch.vtensor<[?,1],si64>
    %7 = torch.aten.sub.Tensor %6, %values, %float1.000000e00 : !torch.vtensor<[?,3],f32>, !torch.vtensor<[?,1],f32>, !torch.float -> !torch.vtensor<[?,3],f32>
    %8 = torch.aten.exp %7 : !torch.vtensor<[?,3],f32> -> !torch.vtensor<[?,3],f32>
    %9 = torch.prim.ListConstruct %int1 : (!torch.int) -> !torch.list<int>
    %10 = torch.aten.sum.dim_IntList %8, %9, %true, %none : !torch.vtensor<[?,3],f32>, !torch.list<int>, !torch.bool, !torch.none -> !torch.vtensor<[?,1],f32>
    %11 = torch.aten.div.Tensor %8, %10 : !torch.vtensor<[?,3],f32>, !torch.vtensor<[?,1],f32> -> !torch.vtensor<[?,3],f32>
    return %11 : !torch.vtensor<[?,3],f32>
  }
}
