// A dense layer and a softmax in TOSA, with a dynamic batch.
func.func @main(%x: tensor<?x4xf32>) -> tensor<?x3xf32> {
  %weights = "tosa.const"() <{values = dense<[[[0.4, -0.3, 0.2], [-0.5, 0.6, 0.1], [0.3, 0.2, -0.4], [0.1, -0.2, 0.7]]]> : tensor<1x4x3xf32>}> : () -> tensor<1x4x3xf32>
  %zero = "tosa.const"() <{values = dense<0.0> : tensor<1xf32>}> : () -> tensor<1xf32>
  %shift = "tosa.const"() <{values = dense<0> : tensor<1xi8>}> : () -> tensor<1xi8>
  %batched = "tosa.const_shape"() <{values = dense<[1, -1, 4]> : tensor<3xindex>}> : () -> !tosa.shape<3>
  %flat = "tosa.const_shape"() <{values = dense<[-1, 3]> : tensor<2xindex>}> : () -> !tosa.shape<2>
  %0 = "tosa.reshape"(%x, %batched) : (tensor<?x4xf32>, !tosa.shape<3>) -> tensor<1x?x4xf32>
  %1 = "tosa.matmul"(%0, %weights, %zero, %zero) : (tensor<1x?x4xf32>, tensor<1x4x3xf32>, tensor<1xf32>, tensor<1xf32>) -> tensor<1x?x3xf32>
  %logits = "tosa.reshape"(%1, %flat) : (tensor<1x?x3xf32>, !tosa.shape<2>) -> tensor<?x3xf32>
  %exp = "tosa.exp"(%logits) : (tensor<?x3xf32>) -> tensor<?x3xf32>
  %sum = "tosa.reduce_sum"(%exp) <{axis = 1 : i32}> : (tensor<?x3xf32>) -> tensor<?x1xf32>
  %scale = "tosa.reciprocal"(%sum) : (tensor<?x1xf32>) -> tensor<?x1xf32>
  %result = "tosa.mul"(%exp, %scale, %shift) : (tensor<?x3xf32>, tensor<?x1xf32>, tensor<1xi8>) -> tensor<?x3xf32>
  return %result : tensor<?x3xf32>
}
