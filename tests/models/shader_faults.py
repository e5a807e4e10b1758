"""Small models that stock IREE cannot compile, or cannot launch, for Vulkan and Metal."""

# A step of an LSTM: a product of one row, plus a row of a table that is chosen as it runs.
RECURRENT = """
<ir_version: 10, opset_import: ["": 20]>
g (float[3,1,8] x, float[1,1024,8] w, float[1,1024,256] r, float[1,2048] b)
    => (float[3,1,1,256] y) {
  y = LSTM<hidden_size = 256>(x, w, r, b)
}"""

SUM_BY_PLACE = """
func.func @main(%x: tensor<4x128xf32>) -> tensor<4xf32> {
  %zeros = arith.constant dense<0.0> : tensor<4xf32>
  %sums = linalg.generic {
      indexing_maps = [affine_map<(i, j) -> (i, j)>, affine_map<(i, j) -> (i)>],
      iterator_types = ["parallel", "reduction"]}
      ins(%x : tensor<4x128xf32>) outs(%zeros : tensor<4xf32>) {
  ^bb0(%element: f32, %sum: f32):
    %index = linalg.index 1 : index
    %place = arith.index_cast %index : index to i32
    %weight = arith.sitofp %place : i32 to f32
    %term = arith.mulf %element, %weight : f32
    %next = arith.addf %sum, %term : f32
    linalg.yield %next : f32
  } -> tensor<4xf32>
  return %sums : tensor<4xf32>
}"""


def product_of(element, batch=""):
    """Of 32x64 and 64x32, with sums of 32 bits. A `batch` is written as `4x`."""
    left = f"tensor<{batch}32x64x{element}>"
    right = f"tensor<{batch}64x32x{element}>"
    result = f"tensor<{batch}32x32xi32>"
    return f"""
func.func @main(%a: {left}, %b: {right}) -> {result} {{
  %zeros = arith.constant dense<0> : {result}
  %product = linalg.{"batch_matmul" if batch else "matmul"} ins(%a, %b : {left}, {right})
      outs(%zeros : {result}) -> {result}
  return %product : {result}
}}"""


PRODUCT_OF_BYTES = product_of("i8")

WIDENED_BYTES = """
func.func @main(%x: tensor<4096xi8>) -> tensor<4096xi32> {
  %wide = arith.extui %x : tensor<4096xi8> to tensor<4096xi32>
  return %wide : tensor<4096xi32>
}"""

SCATTER_INTO_A_SLICE = """
func.func @main(%x: tensor<150x128xf32>, %places: tensor<5x2xi32>, %updates: tensor<5xf32>)
    -> tensor<150x127xf32> {
  %cut = tensor.extract_slice %x[0, 0] [150, 127] [1, 1]
      : tensor<150x128xf32> to tensor<150x127xf32>
  %result = iree_linalg_ext.scatter dimension_map = [0, 1] unique_indices(false)
      ins(%updates, %places : tensor<5xf32>, tensor<5x2xi32>) outs(%cut : tensor<150x127xf32>) {
  ^bb0(%new: f32, %old: f32):
    iree_linalg_ext.yield %new : f32
  } -> tensor<150x127xf32>
  return %result : tensor<150x127xf32>
}"""

CHOICE_OF_VECTORS = """
func.func @main(%flag: tensor<i1>, %a: tensor<4096xf32>, %b: tensor<4096xf32>) -> tensor<4096xf32> {
  %condition = tensor.extract %flag[] : tensor<i1>
  %chosen = linalg.map ins(%a, %b : tensor<4096xf32>, tensor<4096xf32>) outs(%a : tensor<4096xf32>)
    (%x: f32, %y: f32, %out: f32) {
      %either = arith.select %condition, %x, %y : f32
      linalg.yield %either : f32
    }
  return %chosen : tensor<4096xf32>
}"""

ROWS = 66000
# IREE gives each row a workgroup.
MANY_ROWS = f"""
func.func @main(%x: tensor<{ROWS}x32xf32>) -> tensor<{ROWS}xf32> {{
  %ones = arith.constant dense<1.0> : tensor<{ROWS}xf32>
  %products = linalg.reduce {{arith.mulf}} ins(%x : tensor<{ROWS}x32xf32>)
      outs(%ones : tensor<{ROWS}xf32>) dimensions = [1]
  return %products : tensor<{ROWS}xf32>
}}"""


def written(text, folder):
    path = folder / ("model.onnxtxt" if "ir_version" in text else "model.mlir")
    path.write_text(text)
    return path
