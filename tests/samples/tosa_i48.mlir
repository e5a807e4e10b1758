// A 16-bit matmul, which accumulates in 48 bits.
func.func @main(%a: tensor<1x2x4xi16>, %b: tensor<1x4x2xi16>) -> tensor<1x2x2xi48> {
  %zero = "tosa.const"() <{values = dense<0> : tensor<1xi16>}> : () -> tensor<1xi16>
  %product = "tosa.matmul"(%a, %b, %zero, %zero)
      : (tensor<1x2x4xi16>, tensor<1x4x2xi16>, tensor<1xi16>, tensor<1xi16>) -> tensor<1x2x2xi48>
  return %product : tensor<1x2x2xi48>
}
