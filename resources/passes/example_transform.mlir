// A pass for Passbench. Each time that this file is saved, the build goes on from its step.
// It spells out matrix products as linalg.generic ops.
module attributes {transform.with_named_sequence} {
  transform.named_sequence @__transform_main(%module: !transform.any_op {transform.readonly}) {
    %products = transform.structured.match ops{["linalg.matmul", "linalg.batch_matmul"]} in %module
        : (!transform.any_op) -> !transform.any_op
    %generics = transform.structured.generalize %products
        : (!transform.any_op) -> !transform.any_op
    transform.yield
  }
}
