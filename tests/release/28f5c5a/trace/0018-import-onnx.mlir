module {
  func.func @mlp(%arg0: !torch.vtensor<[?,4],f32>) -> !torch.vtensor<[?,3],f32> attributes {torch.onnx_meta.ir_version = 9 : si64, torch.onnx_meta.opset_version = 17 : si64, torch.onnx_meta.producer_name = "", torch.onnx_meta.producer_version = ""} {
    %0 = torch.operator "onnx.Constant"() {torch.onnx.value = dense_resource<__elided__> : tensor<4x6xf32>} : () -> !torch.vtensor<[4,6],f32> 
    %1 = torch.operator "onnx.Constant"() {torch.onnx.value = dense<[1.000000e-01, 0.000000e+00, -1.000000e-01, 2.000000e-01, 0.000000e+00, 5.000000e-02]> : tensor<6xf32>} : () -> !torch.vtensor<[6],f32> 
    %2 = torch.operator "onnx.Constant"() {torch.onnx.value = dense_resource<__elided__> : tensor<6x3xf32>} : () -> !torch.vtensor<[6,3],f32> 
    %none = torch.constant.none
    %3 = torch.operator "onnx.MatMul"(%arg0, %0) : (!torch.vtensor<[?,4],f32>, !torch.vtensor<[4,6],f32>) -> !torch.vtensor<[?,6],f32> 
    %4 = torch.operator "onnx.Add"(%3, %1) : (!torch.vtensor<[?,6],f32>, !torch.vtensor<[6],f32>) -> !torch.vtensor<[?,6],f32> 
    %5 = torch.operator "onnx.Relu"(%4) : (!torch.vtensor<[?,6],f32>) -> !torch.vtensor<[?,6],f32> 
    %6 = torch.operator "onnx.MatMul"(%5, %2) : (!torch.vtensor<[?,6],f32>, !torch.vtensor<[6,3],f32>) -> !torch.vtensor<[?,3],f32> 
    %7 = torch.operator "onnx.Softmax"(%6) {torch.onnx.axis = 1 : si64} : (!torch.vtensor<[?,3],f32>) -> !torch.vtensor<[?,3],f32> 
    return %7 : !torch.vtensor<[?,3],f32>
  }
}
