module {
  func.func private @__torch_mlir_shape_fn.aten.add.Tensor(%arg0: !torch.list<int>, %arg1: !torch.list<int>, %arg2: !torch.float) -> !torch.list<int> {
    %0 = call @__torch__.torch.jit._shape_functions.broadcast(%arg0, %arg1) : (!torch.list<int>, !torch.list<int>) -> !torch.list<int>
    return %0 : !torch.list<int>
  }
  func.func private @__torch_mlir_shape_fn.aten.relu(%arg0: !torch.list<int>) -> !torch.list<int> {
    %0 = call @__torch__.torch.jit._shape_functions.unary(%arg0) : (!torch.list<int>) -> !torch.list<int>
    return %0 : !torch.list<int>
  }
  func.func private @__torch__.torch.jit._shape_functions.mm(%arg0: !torch.list<int>, %arg1: !torch.list<int>) -> !torch.list<int> {
    %str = torch.constant.str "Matrix dimensions don't match for mm: self[1]={}, mat2[0]={}"
    %str_0 = torch.constant.str "mat2 must be a matrix (got {} dimensions)"
    %none = torch.constant.none
    %str_1 = torch.constant.str "AssertionError: "
    %str_2 = torch.constant.str "self must be a matrix (got {} dimensions)"
    %int2 = torch.constant.int 2
    %int1 = torch.constant.int 1
    %int0 = torch.constant.int 0
    %0 = torch.aten.len.t %arg0 : !torch.list<int> -> !torch.int
    %1 = torch.aten.ne.int %0, %int2 : !torch.int, !torch.int -> !torch.bool
    torch.prim.If %1 -> () {
      %10 = torch.aten.len.t %arg0 : !torch.list<int> -> !torch.int
      %11 = torch.aten.format(%str_2, %10) : !torch.str, !torch.int -> !torch.str
      %12 = torch.aten.add.str %str_1, %11 : !torch.str, !torch.str -> !torch.str
      torch.prim.RaiseException %12, %none : !torch.str, !torch.none
      torch.prim.If.yield
    } else {
      torch.prim.If.yield
    }
    %2 = torch.aten.len.t %arg1 : !torch.list<int> -> !torch.int
    %3 = torch.aten.ne.int %2, %int2 : !torch.int, !torch.int -> !torch.bool
    torch.prim.If %3 -> () {
      %10 = torch.aten.len.t %arg1 : !torch.list<int> -> !torch.int
      %11 = torch.aten.format(%str_0, %10) : !torch.str, !torch.int -> !torch.str
      %12 = torch.aten.add.str %str_1, %11 : !torch.str, !torch.str -> !torch.str
      torch.prim.RaiseException %12, %none : !torch.str, !torch.none
      torch.prim.If.yield
    } else {
      torch.prim.If.yield
    }
    %4 = torch.aten.__getitem__.t %arg0, %int1 : !torch.list<int>, !torch.int -> !torch.int
    %5 = torch.aten.__getitem__.t %arg1, %int0 : !torch.list<int>, !torch.int -> !torch.int
    %6 = torch.aten.ne.int %4, %5 : !torch.int, !torch.int -> !torch.bool
    torch.prim.If %6 -> () {
      %10 = torch.aten.__getitem__.t %arg0, %int1 : !torch.list<int>, !torch.int -> !torch.int
      %11 = torch.aten.__getitem__.t %arg1, %int0 : !torch.list<int>, !torch.int -> !torch.int
      %12 = torch.aten.format(%str, %10, %11) : !torch.str, !torch.int, !torch.int -> !torch.str
      %13 = torch.aten.add.str %str_1, %12 : !torch.str, !torch.str -> !torch.str
      torch.prim.RaiseException %13, %none : !torch.str, !torch.none
      torch.prim.If.yield
    } else {
      torch.prim.If.yield
    }
    %7 = torch.aten.__getitem__.t %arg0, %int0 : !torch.list<int>, !torch.int -> !torch.int
    %8 = torch.aten.__getitem__.t %arg1, %int1 : !torch.list<int>, !torch.int -> !torch.int
    %9 = torch.prim.ListConstruct %7, %8 : (!torch.int, !torch.int) -> !torch.list<int>
    return %9 : !torch.list<int>
  }
  func.func private @__torch_mlir_shape_fn.aten.mm(%arg0: !torch.list<int>, %arg1: !torch.list<int>) -> !torch.list<int> {
    %0 = call @__torch__.torch.jit._shape_functions.mm(%arg0, %arg1) : (!torch.list<int>, !torch.list<int>) -> !torch.list<int>
    return %0 : !torch.list<int>
  }
  func.func private @__torch__.torch.jit._shape_functions.argmax(%arg0: !torch.list<int>, %arg1: !torch.optional<int>, %arg2: !torch.bool) -> !torch.list<int> {
    %true = torch.constant.bool true
    %int9223372036854775807 = torch.constant.int 9223372036854775807
    %int1 = torch.constant.int 1
    %int0 = torch.constant.int 0
    %str = torch.constant.str "Dimension {} out of range (expected to be in range [{}, {}])"
    %str_0 = torch.constant.str "AssertionError: "
    %none = torch.constant.none
    %0 = torch.aten.__is__ %arg1, %none : !torch.optional<int>, !torch.none -> !torch.bool
    %1 = torch.prim.If %0 -> (!torch.list<int>) {
      %2 = torch.prim.ListConstruct  : () -> !torch.list<int>
      torch.prim.If.yield %2 : !torch.list<int>
    } else {
      %2 = torch.prim.unchecked_cast %arg1 : !torch.optional<int> -> !torch.int
      %3 = torch.aten.len.t %arg0 : !torch.list<int> -> !torch.int
      %4 = torch.aten.le.int %3, %int0 : !torch.int, !torch.int -> !torch.bool
      %5 = torch.prim.If %4 -> (!torch.int) {
        torch.prim.If.yield %int1 : !torch.int
      } else {
        torch.prim.If.yield %3 : !torch.int
      }
      %6 = torch.aten.neg.int %5 : !torch.int -> !torch.int
      %7 = torch.aten.sub.int %5, %int1 : !torch.int, !torch.int -> !torch.int
      %8 = torch.aten.lt.int %2, %6 : !torch.int, !torch.int -> !torch.bool
      %9 = torch.prim.If %8 -> (!torch.bool) {
        torch.prim.If.yield %true : !torch.bool
      } else {
        %16 = torch.aten.gt.int %2, %7 : !torch.int, !torch.int -> !torch.bool
        torch.prim.If.yield %16 : !torch.bool
      }
      torch.prim.If %9 -> () {
        %16 = torch.aten.format(%str, %2, %6, %7) : !torch.str, !torch.int, !torch.int, !torch.int -> !torch.str
        %17 = torch.aten.add.str %str_0, %16 : !torch.str, !torch.str -> !torch.str
        torch.prim.RaiseException %17, %none : !torch.str, !torch.none
        torch.prim.If.yield
      } else {
        torch.prim.If.yield
      }
      %10 = torch.aten.lt.int %2, %int0 : !torch.int, !torch.int -> !torch.bool
      %11 = torch.prim.If %10 -> (!torch.int) {
        %16 = torch.aten.add.int %2, %5 : !torch.int, !torch.int -> !torch.int
        torch.prim.If.yield %16 : !torch.int
      } else {
        torch.prim.If.yield %2 : !torch.int
      }
      %12 = torch.prim.ListConstruct  : () -> !torch.list<int>
      %13 = torch.aten.len.t %arg0 : !torch.list<int> -> !torch.int
      %14 = torch.prim.ListConstruct %int9223372036854775807, %13 : (!torch.int, !torch.int) -> !torch.list<int>
      %15 = torch.prim.min.self_int %14 : !torch.list<int> -> !torch.int
      torch.prim.Loop %15, %true, init() {
      ^bb0(%arg3: !torch.int):
        %16 = torch.aten.__getitem__.t %arg0, %arg3 : !torch.list<int>, !torch.int -> !torch.int
        %17 = torch.aten.eq.int %arg3, %11 : !torch.int, !torch.int -> !torch.bool
        torch.prim.If %17 -> () {
          torch.prim.If %arg2 -> () {
            %18 = torch.aten.append.t %12, %int1 : !torch.list<int>, !torch.int -> !torch.list<int>
            torch.prim.If.yield
          } else {
            torch.prim.If.yield
          }
          torch.prim.If.yield
        } else {
          %18 = torch.aten.append.t %12, %16 : !torch.list<int>, !torch.int -> !torch.list<int>
          torch.prim.If.yield
        }
        torch.prim.Loop.condition %true, iter()
      } : (!torch.int, !torch.bool) -> ()
      torch.prim.If.yield %12 : !torch.list<int>
    }
    return %1 : !torch.list<int>
  }
  func.func private @__torch_mlir_shape_fn.aten.max.dim(%arg0: !torch.list<int>, %arg1: !torch.int, %arg2: !torch.bool) -> !torch.tuple<list<int>, list<int>> {
    %0 = torch.derefine %arg1 : !torch.int to !torch.optional<int>
    %1 = call @__torch__.torch.jit._shape_functions.argmax(%arg0, %0, %arg2) : (!torch.list<int>, !torch.optional<int>, !torch.bool) -> !torch.list<int>
    %2 = torch.prim.TupleConstruct %1, %1 : !torch.list<int>, !torch.list<int> -> !torch.tuple<list<int>, list<int>>
    return %2 : !torch.tuple<list<int>, list<int>>
  }
  func.func private @__torch_mlir_shape_fn.aten.sub.Tensor(%arg0: !torch.list<int>, %arg1: !torch.list<int>, %arg2: !torch.float) -> !torch.list<int> {
    %0 = call @__torch__.torch.jit._shape_functions.broadcast(%arg0, %arg1) : (!torch.list<int>, !torch.list<int>) -> !torch.list<int>
    return %0 : !torch.list<int>
  }
  func.func private @__torch__.torch.jit._shape_functions.unary(%arg0: !torch.list<int>) -> !torch.list<int> {
    %true = torch.constant.bool true
    %0 = torch.prim.ListConstruct  : () -> !torch.list<int>
    %1 = torch.aten.len.t %arg0 : !torch.list<int> -> !torch.int
    torch.prim.Loop %1, %true, init() {
    ^bb0(%arg1: !torch.int):
      %2 = torch.aten.__getitem__.t %arg0, %arg1 : !torch.list<int>, !torch.int -> !torch.int
      %3 = torch.aten.append.t %0, %2 : !torch.list<int>, !torch.int -> !torch.list<int>
      torch.prim.Loop.condition %true, iter()
    } : (!torch.int, !torch.bool) -> ()
    return %0 : !torch.list<int>
  }
  func.func private @__torch_mlir_shape_fn.aten.exp(%arg0: !torch.list<int>) -> !torch.list<int> {
    %0 = call @__torch__.torch.jit._shape_functions.unary(%arg0) : (!torch.list<int>) -> !torch.list<int>
    return %0 : !torch.list<int>
  }
  func.func private @__torch__.torch.jit._shape_functions.sum_mean_dim(%arg0: !torch.list<int>, %arg1: !torch.optional<list<int>>, %arg2: !torch.bool, %arg3: !torch.any) -> !torch.list<int> {
    %str = torch.constant.str "AssertionError: "
    %str_0 = torch.constant.str "Dimension {} out of range (expected to be in range [{}, {}])"
    %false = torch.constant.bool false
    %true = torch.constant.bool true
    %none = torch.constant.none
    %int0 = torch.constant.int 0
    %int1 = torch.constant.int 1
    %0 = torch.prim.ListConstruct  : () -> !torch.list<int>
    %1 = torch.aten.__is__ %arg1, %none : !torch.optional<list<int>>, !torch.none -> !torch.bool
    %2 = torch.prim.If %1 -> (!torch.bool) {
      torch.prim.If.yield %true : !torch.bool
    } else {
      %5 = torch.prim.unchecked_cast %arg1 : !torch.optional<list<int>> -> !torch.list<int>
      %6 = torch.aten.len.t %5 : !torch.list<int> -> !torch.int
      %7 = torch.aten.eq.int %6, %int0 : !torch.int, !torch.int -> !torch.bool
      torch.prim.If.yield %7 : !torch.bool
    }
    %3 = torch.prim.If %2 -> (!torch.list<int>) {
      %5 = torch.aten.len.t %arg0 : !torch.list<int> -> !torch.int
      %6 = torch.prim.ListConstruct  : () -> !torch.list<int>
      torch.prim.Loop %5, %true, init() {
      ^bb0(%arg4: !torch.int):
        %7 = torch.aten.append.t %6, %arg4 : !torch.list<int>, !torch.int -> !torch.list<int>
        torch.prim.Loop.condition %true, iter()
      } : (!torch.int, !torch.bool) -> ()
      torch.prim.If.yield %6 : !torch.list<int>
    } else {
      %5 = torch.prim.unchecked_cast %arg1 : !torch.optional<list<int>> -> !torch.list<int>
      torch.prim.If.yield %5 : !torch.list<int>
    }
    %4 = torch.aten.len.t %arg0 : !torch.list<int> -> !torch.int
    torch.prim.Loop %4, %true, init() {
    ^bb0(%arg4: !torch.int):
      %5 = torch.aten.len.t %3 : !torch.list<int> -> !torch.int
      %6 = torch.prim.Loop %5, %true, init(%false) {
      ^bb0(%arg5: !torch.int, %arg6: !torch.bool):
        %7 = torch.aten.__getitem__.t %3, %arg5 : !torch.list<int>, !torch.int -> !torch.int
        %8 = torch.aten.len.t %arg0 : !torch.list<int> -> !torch.int
        %9 = torch.aten.le.int %8, %int0 : !torch.int, !torch.int -> !torch.bool
        %10 = torch.prim.If %9 -> (!torch.int) {
          torch.prim.If.yield %int1 : !torch.int
        } else {
          torch.prim.If.yield %8 : !torch.int
        }
        %11 = torch.aten.neg.int %10 : !torch.int -> !torch.int
        %12 = torch.aten.sub.int %10, %int1 : !torch.int, !torch.int -> !torch.int
        %13 = torch.aten.lt.int %7, %11 : !torch.int, !torch.int -> !torch.bool
        %14 = torch.prim.If %13 -> (!torch.bool) {
          torch.prim.If.yield %true : !torch.bool
        } else {
          %19 = torch.aten.gt.int %7, %12 : !torch.int, !torch.int -> !torch.bool
          torch.prim.If.yield %19 : !torch.bool
        }
        torch.prim.If %14 -> () {
          %19 = torch.aten.format(%str_0, %7, %11, %12) : !torch.str, !torch.int, !torch.int, !torch.int -> !torch.str
          %20 = torch.aten.add.str %str, %19 : !torch.str, !torch.str -> !torch.str
          torch.prim.RaiseException %20, %none : !torch.str, !torch.none
          torch.prim.If.yield
        } else {
          torch.prim.If.yield
        }
        %15 = torch.aten.lt.int %7, %int0 : !torch.int, !torch.int -> !torch.bool
        %16 = torch.prim.If %15 -> (!torch.int) {
          %19 = torch.aten.add.int %7, %10 : !torch.int, !torch.int -> !torch.int
          torch.prim.If.yield %19 : !torch.int
        } else {
          torch.prim.If.yield %7 : !torch.int
        }
        %17 = torch.aten.eq.int %arg4, %16 : !torch.int, !torch.int -> !torch.bool
        %18 = torch.prim.If %17 -> (!torch.bool) {
          torch.prim.If.yield %true : !torch.bool
        } else {
          torch.prim.If.yield %arg6 : !torch.bool
        }
        torch.prim.Loop.condition %true, iter(%18 : !torch.bool)
      } : (!torch.int, !torch.bool, !torch.bool) -> !torch.bool
      torch.prim.If %6 -> () {
        torch.prim.If %arg2 -> () {
          %7 = torch.aten.append.t %0, %int1 : !torch.list<int>, !torch.int -> !torch.list<int>
          torch.prim.If.yield
        } else {
          torch.prim.If.yield
        }
        torch.prim.If.yield
      } else {
        %7 = torch.aten.__getitem__.t %arg0, %arg4 : !torch.list<int>, !torch.int -> !torch.int
        %8 = torch.aten.append.t %0, %7 : !torch.list<int>, !torch.int -> !torch.list<int>
        torch.prim.If.yield
      }
      torch.prim.Loop.condition %true, iter()
    } : (!torch.int, !torch.bool) -> ()
    return %0 : !torch.list<int>
  }
  func.func private @__torch_mlir_shape_fn.aten.sum.dim_IntList(%arg0: !torch.list<int>, %arg1: !torch.optional<list<int>>, %arg2: !torch.bool, %arg3: !torch.optional<int>) -> !torch.list<int> {
    %0 = torch.derefine %arg3 : !torch.optional<int> to !torch.any
    %1 = call @__torch__.torch.jit._shape_functions.sum_mean_dim(%arg0, %arg1, %arg2, %0) : (!torch.list<int>, !torch.optional<list<int>>, !torch.bool, !torch.any) -> !torch.list<int>
    return %1 : !torch.list<int>
  }
  func.func private @__torch__.torch.jit._shape_functions.broadcast(%arg0: !torch.list<int>, %arg1: !torch.list<int>) -> !torch.list<int> {
    %none = torch.constant.none
    %str = torch.constant.str "AssertionError: "
    %str_0 = torch.constant.str "The size of tensor a {} must match the size of tensor b ({}) at non-singleton dimension {}"
    %false = torch.constant.bool false
    %true = torch.constant.bool true
    %int1 = torch.constant.int 1
    %int0 = torch.constant.int 0
    %0 = torch.aten.len.t %arg0 : !torch.list<int> -> !torch.int
    %1 = torch.aten.len.t %arg1 : !torch.list<int> -> !torch.int
    %2 = torch.prim.max.int %0, %1 : !torch.int, !torch.int -> !torch.int
    %3 = torch.prim.ListConstruct  : () -> !torch.list<int>
    torch.prim.Loop %2, %true, init() {
    ^bb0(%arg2: !torch.int):
      %4 = torch.aten.sub.int %2, %int1 : !torch.int, !torch.int -> !torch.int
      %5 = torch.aten.sub.int %4, %arg2 : !torch.int, !torch.int -> !torch.int
      %6 = torch.aten.sub.int %0, %int1 : !torch.int, !torch.int -> !torch.int
      %7 = torch.aten.sub.int %6, %5 : !torch.int, !torch.int -> !torch.int
      %8 = torch.aten.sub.int %1, %int1 : !torch.int, !torch.int -> !torch.int
      %9 = torch.aten.sub.int %8, %5 : !torch.int, !torch.int -> !torch.int
      %10 = torch.aten.ge.int %7, %int0 : !torch.int, !torch.int -> !torch.bool
      %11 = torch.prim.If %10 -> (!torch.int) {
        %20 = torch.aten.__getitem__.t %arg0, %7 : !torch.list<int>, !torch.int -> !torch.int
        torch.prim.If.yield %20 : !torch.int
      } else {
        torch.prim.If.yield %int1 : !torch.int
      }
      %12 = torch.aten.ge.int %9, %int0 : !torch.int, !torch.int -> !torch.bool
      %13 = torch.prim.If %12 -> (!torch.int) {
        %20 = torch.aten.__getitem__.t %arg1, %9 : !torch.list<int>, !torch.int -> !torch.int
        torch.prim.If.yield %20 : !torch.int
      } else {
        torch.prim.If.yield %int1 : !torch.int
      }
      %14 = torch.aten.ne.int %11, %13 : !torch.int, !torch.int -> !torch.bool
      %15 = torch.prim.If %14 -> (!torch.bool) {
        %20 = torch.aten.ne.int %11, %int1 : !torch.int, !torch.int -> !torch.bool
        torch.prim.If.yield %20 : !torch.bool
      } else {
        torch.prim.If.yield %false : !torch.bool
      }
      %16 = torch.prim.If %15 -> (!torch.bool) {
        %20 = torch.aten.ne.int %13, %int1 : !torch.int, !torch.int -> !torch.bool
        torch.prim.If.yield %20 : !torch.bool
      } else {
        torch.prim.If.yield %false : !torch.bool
      }
      torch.prim.If %16 -> () {
        %20 = torch.aten.format(%str_0, %11, %13, %arg2) : !torch.str, !torch.int, !torch.int, !torch.int -> !torch.str
        %21 = torch.aten.add.str %str, %20 : !torch.str, !torch.str -> !torch.str
        torch.prim.RaiseException %21, %none : !torch.str, !torch.none
        torch.prim.If.yield
      } else {
        torch.prim.If.yield
      }
      %17 = torch.aten.eq.int %11, %int1 : !torch.int, !torch.int -> !torch.bool
      %18 = torch.prim.If %17 -> (!torch.int) {
        torch.prim.If.yield %13 : !torch.int
      } else {
        torch.prim.If.yield %11 : !torch.int
      }
      %19 = torch.aten.append.t %3, %18 : !torch.list<int>, !torch.int -> !torch.list<int>
      torch.prim.Loop.condition %true, iter()
    } : (!torch.int, !torch.bool) -> ()
    return %3 : !torch.list<int>
  }
  func.func private @__torch_mlir_shape_fn.aten.div.Tensor(%arg0: !torch.list<int>, %arg1: !torch.list<int>) -> !torch.list<int> {
    %0 = call @__torch__.torch.jit._shape_functions.broadcast(%arg0, %arg1) : (!torch.list<int>, !torch.list<int>) -> !torch.list<int>
    return %0 : !torch.list<int>
  }
  func.func @mlp(%arg0: !torch.vtensor<[?,4],f32>) -> !torch.vtensor<[?,3],f32> attributes {torch.onnx_meta.ir_version = 9 : si64, torch.onnx_meta.opset_version = 17 : si64, torch.onnx_meta.producer_name = "", torch.onnx_meta.producer_version = ""} {
    %none = torch.constant.none
    %float1.000000e00 = torch.constant.float 1.000000e+00
    %true = torch.constant.bool true
    %int1 = torch.constant.int 1
    %0 = torch.vtensor.literal(dense_resource<__elided__> : tensor<4x6xf32>) : !torch.vtensor<[4,6],f32>
    %1 = torch.vtensor.literal(dense<[1.000000e-01, 0.000000e+00, -1.000000e-01, 2.000000e-01, 0.000000e+00, 5.000000e-02]> : tensor<6xf32>) : !torch.vtensor<[6],f32>
    %2 = torch.vtensor.literal(dense_resource<__elided__> : tensor<6x3xf32>) : !torch.vtensor<[6,3],f32>
    %3 = torch.shape.calculate {
      %13 = torch.aten.mm %arg0, %0 : !torch.vtensor<[?,4],f32>, !torch.vtensor<[4,6],f32> -> !torch.vtensor<[?,6],f32>
      torch.shape.calculate.yield %13 : !torch.vtensor<[?,6],f32>
    } shapes {
      %13 = torch.aten.size %arg0 : !torch.vtensor<[?,4],f32> -> !torch.list<int>
      %14 = torch.aten.size %0 : !torch.vtensor<[4,6],f32> -> !torch.list<int>
      %15 = func.call @__torch_mlir_shape_fn.aten.mm(%13, %14) : (!torch.list<int>, !torch.list<int>) -> !torch.list<int>
      torch.shape.calculate.yield.shapes %15 : !torch.list<int>
    } : !torch.vtensor<[?,6],f32>
    %4 = torch.shape.calculate {
      %13 = torch.aten.add.Tensor %3, %1, %int1 : !torch.vtensor<[?,6],f32>, !torch.vtensor<[6],f32>, !torch.int -> !torch.vtensor<[?,6],f32>
      torch.shape.calculate.yield %13 : !torch.vtensor<[?,6],f32>
    } shapes {
      %13 = torch.aten.size %3 : !torch.vtensor<[?,6],f32> -> !torch.list<int>
      %14 = torch.aten.size %1 : !torch.vtensor<[6],f32> -> !torch.list<int>
      %15 = torch.aten.Float.Scalar %int1 : !torch.int -> !torch.float
      %16 = func.call @__torch_mlir_shape_fn.aten.add.Tensor(%13, %14, %15) : (!torch.list<int>, !torch.list<int>, !torch.float) -> !torch.list<int>
      torch.shape.calculate.yield.shapes %16 : !torch.list<int>
    } : !torch.vtensor<[?,6],f32>
    %5 = torch.shape.calculate {
      %13 = torch.aten.relu %4 : !torch.vtensor<[?,6],f32> -> !torch.vtensor<[?,6],f32>
      torch.shape.calculate.yield %13 : !torch.vtensor<[?,6],f32>
    } shapes {
      %13 = torch.aten.size %4 : !torch.vtensor<[?,6],f32> -> !torch.list<int>
      %14 = func.call @__torch_mlir_shape_fn.aten.relu(%13) : (!torch.list<int>) -> !torch.list<int>
      torch.shape.calculate.yield.shapes %14 : !torch.list<int>
    } : !torch.vtensor<[?,6],f32>
    %6 = torch.shape.calculate {
      %13 = torch.aten.mm %5, %2 : !torch.vtensor<[?,6],f32>, !torch.vtensor<[6,3],f32> -> !torch.vtensor<[?,3],f32>
      torch.shape.calculate.yield %13 : !torch.vtensor<[?,3],f32>
    } shapes {
      %13 = torch.aten.size %5 : !torch.vtensor<[?,6],f32> -> !torch.list<int>
      %14 = torch.aten.size %2 : !torch.vtensor<[6,3],f32> -> !torch.list<int>
      %15 = func.call @__torch_mlir_shape_fn.aten.mm(%13, %14) : (!torch.list<int>, !torch.list<int>) -> !torch.list<int>
      torch.shape.calculate.yield.shapes %15 : !torch.list<int>
    } : !torch.vtensor<[?,3],f32>
    %7:2 = torch.shape.calculate {
      %values, %indices = torch.aten.max.dim %6, %int1, %true : !torch.vtensor<[?,3],f32>, !torch.int, !torch.bool -> !torch.vtensor<[?,1],f32>, !torch.vtensor<[?,1],si64>
      torch.shape.calculate.yield %values, %indices : !torch.vtensor<[?,1],f32>, !torch.vtensor<[?,1],si64>
    } shapes {
      %13 = torch.aten.size %6 : !torch.vtensor<[?,3],f32> -> !torch.list<int>
      %14 = func.call @__torch_mlir_shape_fn.aten.max.dim(%13, %int1, %true) : (!torch.list<int>, !torch.int, !torch.bool) -> !torch.tuple<list<int>, list<int>>
      %15:2 = torch.prim.TupleUnpack %14 : !torch.tuple<list<int>, list<int>> -> !torch.list<int>, !torch.list<int>
      torch.shape.calculate.yield.shapes %15#0, %15#1 : !torch.list<int>, !torch.list<int>
    } : !torch.vtensor<[?,1],f32>, !torch.vtensor<[?,1],si64>
    %8 = torch.shape.calculate {
      %13 = torch.aten.sub.Tensor %6, %7#0, %float1.000000e00 : !torch.vtensor<[?,3],f32>, !torch.vtensor<[?,1],f32>, !torch.float -> !torch.vtensor<[?,3],f32>
      torch.shape.calculate.yield %13 : !torch.vtensor<[?,3],f32>
    } shapes {
      %13 = torch.aten.size %6 : !torch.vtensor<[?,3],f32> -> !torch.list<int>
      %14 = torch.aten.size %7#0 : !torch.vtensor<[?,1],f32> -> !torch.list<int>
      %15 = func.call @__torch_mlir_shape_fn.aten.sub.Tensor(%13, %14, %float1.000000e00) : (!torch.list<int>, !torch.list<int>, !torch.float) -> !torch.list<int>
      torch.shape.calculate.yield.shapes %15 : !torch.list<int>
    } : !torch.vtensor<[?,3],f32>
    %9 = torch.shape.calculate {
      %13 = torch.aten.exp %8 : !torch.vtensor<[?,3],f32> -> !torch.vtensor<[?,3],f32>
      torch.shape.calculate.yield %13 : !torch.vtensor<[?,3],f32>
    } shapes {
      %13 = torch.aten.size %8 : !torch.vtensor<[?,3],f32> -> !torch.list<int>
      %14 = func.call @__torch_mlir_shape_fn.aten.exp(%13) : (!torch.list<int>) -> !torch.list<int>
      torch.shape.calculate.yield.shapes %14 : !torch.list<int>
    } : !torch.vtensor<[?,3],f32>
    %10 = torch.prim.ListConstruct %int1 : (!torch.int) -> !torch.list<int>
    %11 = torch.shape.calculate {
      %13 = torch.aten.sum.dim_IntList %9, %10, %true, %none : !torch.vtensor<[?,3],f32>, !torch.list<int>, !torch.bool, !torch.none -> !torch.vtensor<[?,1],f32>
      torch.shape.calculate.yield %13 : !torch.vtensor<[?,1],f32>
    } shapes {
      %13 = torch.aten.size %9 : !torch.vtensor<[?,3],f32> -> !torch.list<int>
      %14 = torch.derefine %10 : !torch.list<int> to !torch.optional<list<int>>
      %15 = torch.derefine %none : !torch.none to !torch.optional<int>
      %16 = func.call @__torch_mlir_shape_fn.aten.sum.dim_IntList(%13, %14, %true, %15) : (!torch.list<int>, !torch.optional<list<int>>, !torch.bool, !torch.optional<int>) -> !torch.list<int>
      torch.shape.calculate.yield.shapes %16 : !torch.list<int>
    } : !torch.vtensor<[?,1],f32>
    %12 = torch.shape.calculate {
      %13 = torch.aten.div.Tensor %9, %11 : !torch.vtensor<[?,3],f32>, !torch.vtensor<[?,1],f32> -> !torch.vtensor<[?,3],f32>
      torch.shape.calculate.yield %13 : !torch.vtensor<[?,3],f32>
    } shapes {
      %13 = torch.aten.size %9 : !torch.vtensor<[?,3],f32> -> !torch.list<int>
      %14 = torch.aten.size %11 : !torch.vtensor<[?,1],f32> -> !torch.list<int>
      %15 = func.call @__torch_mlir_shape_fn.aten.div.Tensor(%13, %14) : (!torch.list<int>, !torch.list<int>) -> !torch.list<int>
      torch.shape.calculate.yield.shapes %15 : !torch.list<int>
    } : !torch.vtensor<[?,3],f32>
    return %12 : !torch.vtensor<[?,3],f32>
  }
}
