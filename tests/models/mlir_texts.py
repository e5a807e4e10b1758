"""Small texts of MLIR, and real logs of their dumps."""

from tests.reference import tool

# Canonicalization changes @first, CSE changes @second, and symbol-dce removes @unused.
FUNCTIONS = """\
func.func @first(%a: i32) -> i32 {
  %zero = arith.constant 0 : i32
  %sum = arith.addi %a, %zero : i32
  return %sum : i32
}
func.func @second(%a: f32) -> f32 {
  %one = arith.remf %a, %a : f32
  %two = arith.remf %a, %a : f32
  %product = arith.mulf %one, %two : f32
  return %product : f32
}
func.func private @unused() {
  return
}
"""
PASSES = "builtin.module(strip-debuginfo,func.func(canonicalize,cse),symbol-dce)"
# The second pass of VERIFYING fails on it.
ILLEGAL = """\
func.func @f(%a: tensor<f32>) -> tensor<f32> {
  %0 = tosa.abs %a : (tensor<f32>) -> tensor<f32>
  return %0 : tensor<f32>
}
"""
VERIFYING = "builtin.module(strip-debuginfo,func.func(iree-verify-input-legality))"
AFTER, BEFORE = "--mlir-print-ir-after-all", "--mlir-print-ir-before-all"
ONE_THREAD = "--mlir-disable-threading"


def log_of(
    folder, *flags, name="dumps.log", passes=PASSES, text=FUNCTIONS, by="iree-opt", status=0
):
    (source := folder / "logged.mlir").write_text(text)
    done = tool(by, source, f"--pass-pipeline={passes}", ONE_THREAD, *flags, status=status)
    (folder / name).write_text(done.stderr)
    return folder / name
