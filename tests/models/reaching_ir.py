"""IR that is not known to be harmless, and does no harm."""

# It gives 2 * x + OFFSET, which const-eval would compute with the same native code.
WITH_ASSEMBLY = """\
#same = affine_map<(i) -> (i)>
func.func private @doubled(%x: tensor<4xf32>) -> tensor<4xf32> {
  %empty = tensor.empty() : tensor<4xf32>
  %y = linalg.generic {indexing_maps = [#same, #same], iterator_types = ["parallel"]}
      ins(%x : tensor<4xf32>) outs(%empty : tensor<4xf32>) {
  ^bb0(%in: f32, %out: f32):
    %bits = arith.bitcast %in : f32 to i32
    %kept = llvm.inline_asm "nop", "=r,0" %bits : (i32) -> i32
    %same = arith.bitcast %kept : i32 to f32
    %sum = arith.addf %same, %same : f32
    linalg.yield %sum : f32
  } -> tensor<4xf32>
  return %y : tensor<4xf32>
}
func.func @main(%x: tensor<4xf32>) -> tensor<4xf32> {
  %constant = arith.constant dense<[1.5, 1.5, 1.5, 2.5]> : tensor<4xf32>
  %offset = call @doubled(%constant) : (tensor<4xf32>) -> tensor<4xf32>
  %y = call @doubled(%x) : (tensor<4xf32>) -> tensor<4xf32>
  %sum = arith.addf %y, %offset : tensor<4xf32>
  return %sum : tensor<4xf32>
}
"""
OFFSET = [3, 3, 3, 5]

WITH_CUSTOM_CALL = """\
func.func @main(%x: tensor<4xf32>) -> tensor<4xf32> {
  %y = stablehlo.custom_call @xla_python_cpu_callback(%x) : (tensor<4xf32>) -> tensor<4xf32>
  return %y : tensor<4xf32>
}
"""


def with_passes_in_an_attribute(passes):
    return f"""\
util.func @main(%x: tensor<4xf32>) -> tensor<4xf32>
    attributes {{preprocessing_pipeline = #util.preprocessing_pipeline<"{passes}">,
                inlining_policy = #util.inline.never}} {{
  %y = arith.addf %x, %x : tensor<4xf32>
  util.return %y : tensor<4xf32>
}}
"""


def expecting(name, last):
    """A function in the style of IREE's end-to-end tests. It passes if `last` is 4."""
    return f"""\
func.func @{name}() {{
  %x = util.unfoldable_constant dense<[1.0, 2.0]> : tensor<2xf32>
  %y = arith.addf %x, %x : tensor<2xf32>
  check.expect_almost_eq_const(%y, dense<[2.0, {last:.1f}]> : tensor<2xf32>) : tensor<2xf32>
  return
}}
"""
