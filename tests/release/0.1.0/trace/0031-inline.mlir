module {
  func.func @mlp(%arg0: !torch.vtensor<[?,4],f32>) -> !torch.vtensor<[?,3],f32> attributes {torch.onnx_meta.ir_version = 9 : si64, torch.onnx_meta.opset_version = 17 : si64, torch.onnx_meta.producer_name = "", torch.onnx_meta.producer_version = ""} {
    %int-2 = torch.constant.int -2
    %int2 = torch.constant.int 2
    %str = torch.constant.str "Dimension {} out of range (expected to be in range [{}, {}])"
    %false = torch.constant.bool false
    %str_0 = torch.constant.str "The size of tensor a {} must match the size of tensor b ({}) at non-singleton dimension {}"
    %int0 = torch.constant.int 0
    %str_1 = torch.constant.str "AssertionError: "
    %int3 = torch.constant.int 3
    %int6 = torch.constant.int 6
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
      %13 = torch.aten.size.int %arg0, %int0 : !torch.vtensor<[?,4],f32>, !torch.int -> !torch.int
      %14 = torch.prim.ListConstruct %13, %int6 : (!torch.int, !torch.int) -> !torch.list<int>
      torch.shape.calculate.yield.shapes %14 : !torch.list<int>
    } : !torch.vtensor<[?,6],f32>
    %4 = torch.shape.calculate {
      %13 = torch.aten.add.Tensor %3, %1, %int1 : !torch.vtensor<[?,6],f32>, !torch.vtensor<[6],f32>, !torch.int -> !torch.vtensor<[?,6],f32>
      torch.shape.calculate.yield %13 : !torch.vtensor<[?,6],f32>
    } shapes {
      %13 = torch.prim.ListConstruct %int6 : (!torch.int) -> !torch.list<int>
      %14 = torch.prim.ListConstruct  : () -> !torch.list<int>
      torch.prim.Loop %int2, %true, init() {
      ^bb0(%arg1: !torch.int):
        %15 = torch.aten.sub.int %int1, %arg1 : !torch.int, !torch.int -> !torch.int
        %16 = torch.aten.sub.int %int1, %15 : !torch.int, !torch.int -> !torch.int
        %17 = torch.aten.sub.int %int0, %15 : !torch.int, !torch.int -> !torch.int
        %18 = torch.aten.ge.int %16, %int0 : !torch.int, !torch.int -> !torch.bool
        %19 = torch.prim.If %18 -> (!torch.int) {
          %28 = torch.aten.size.int %3, %16 : !torch.vtensor<[?,6],f32>, !torch.int -> !torch.int
          torch.prim.If.yield %28 : !torch.int
        } else {
          torch.prim.If.yield %int1 : !torch.int
        }
        %20 = torch.aten.ge.int %17, %int0 : !torch.int, !torch.int -> !torch.bool
        %21 = torch.prim.If %20 -> (!torch.int) {
          %28 = torch.aten.__getitem__.t %13, %17 : !torch.list<int>, !torch.int -> !torch.int
          torch.prim.If.yield %28 : !torch.int
        } else {
          torch.prim.If.yield %int1 : !torch.int
        }
        %22 = torch.aten.ne.int %19, %21 : !torch.int, !torch.int -> !torch.bool
        %23 = torch.prim.If %22 -> (!torch.bool) {
          %28 = torch.aten.ne.int %19, %int1 : !torch.int, !torch.int -> !torch.bool
          torch.prim.If.yield %28 : !torch.bool
        } else {
          torch.prim.If.yield %false : !torch.bool
        }
        %24 = torch.prim.If %23 -> (!torch.bool) {
          %28 = torch.aten.ne.int %21, %int1 : !torch.int, !torch.int -> !torch.bool
          torch.prim.If.yield %28 : !torch.bool
        } else {
          torch.prim.If.yield %false : !torch.bool
        }
        torch.prim.If %24 -> () {
          %28 = torch.aten.format(%str_0, %19, %21, %arg1) : !torch.str, !torch.int, !torch.int, !torch.int -> !torch.str
          %29 = torch.aten.add.str %str_1, %28 : !torch.str, !torch.str -> !torch.str
          torch.prim.RaiseException %29, %none : !torch.str, !torch.none
          torch.prim.If.yield
        } else {
          torch.prim.If.yield
        }
        %25 = torch.aten.eq.int %19, %int1 : !torch.int, !torch.int -> !torch.bool
        %26 = torch.prim.If %25 -> (!torch.int) {
          torch.prim.If.yield %21 : !torch.int
        } else {
          torch.prim.If.yield %19 : !torch.int
        }
        %27 = torch.aten.append.t %14, %26 : !torch.list<int>, !torch.int -> !torch.list<int>
        torch.prim.Loop.condition %true, iter()
      } : (!torch.int, !torch.bool) -> ()
      torch.shape.calculate.yield.shapes %14 : !torch.list<int>
    } : !torch.vtensor<[?,6],f32>
    %5 = torch.shape.calculate {
      %13 = torch.aten.relu %4 : !torch.vtensor<[?,6],f32> -> !torch.vtensor<[?,6],f32>
      torch.shape.calculate.yield %13 : !torch.vtensor<[?,6],f32>
    } shapes {
      %13 = torch.prim.ListConstruct  : () -> !torch.list<int>
      torch.prim.Loop %int2, %true, init() {
      ^bb0(%arg1: !torch.int):
        %14 = torch.aten.size.int %4, %arg1 : !torch.vtensor<[?,6],f32>, !torch.int -> !torch.int
        %15 = torch.aten.append.t %13, %14 : !torch.list<int>, !torch.int -> !torch.list<int>
        torch.prim.Loop.condition %true, iter()
      } : (!torch.int, !torch.bool) -> ()
      torch.shape.calculate.yield.shapes %13 : !torch.list<int>
    } : !torch.vtensor<[?,6],f32>
    %6 = torch.shape.calculate {
      %13 = torch.aten.mm %5, %2 : !torch.vtensor<[?,6],f32>, !torch.vtensor<[6,3],f32> -> !torch.vtensor<[?,3],f32>
      torch.shape.calculate.yield %13 : !torch.vtensor<[?,3],f32>
    } shapes {
      %13 = torch.aten.size.int %5, %int0 : !torch.vtensor<[?,6],f32>, !torch.int -> !torch.int
      %14 = torch.prim.ListConstruct %13, %int3 : (!torch.int, !torch.int) -> !torch.list<int>
      torch.shape.calculate.yield.shapes %14 : !torch.list<int>
    } : !torch.vtensor<[?,3],f32>
    %7:2 = torch.shape.calculate {
      %values, %indices = torch.aten.max.dim %6, %int1, %true : !torch.vtensor<[?,3],f32>, !torch.int, !torch.bool -> !torch.vtensor<[?,1],f32>, !torch.vtensor<[?,1],si64>
      torch.shape.calculate.yield %values, %indices : !torch.vtensor<[?,1],f32>, !torch.vtensor<[?,1],si64>
    } shapes {
      %13 = torch.prim.ListConstruct  : () -> !torch.list<int>
      torch.prim.Loop %int2, %true, init() {
      ^bb0(%arg1: !torch.int):
        %14 = torch.aten.size.int %6, %arg1 : !torch.vtensor<[?,3],f32>, !torch.int -> !torch.int
        %15 = torch.aten.eq.int %arg1, %int1 : !torch.int, !torch.int -> !torch.bool
        torch.prim.If %15 -> () {
          %16 = torch.aten.append.t %13, %int1 : !torch.list<int>, !torch.int -> !torch.list<int>
          torch.prim.If.yield
        } else {
          %16 = torch.aten.append.t %13, %14 : !torch.list<int>, !torch.int -> !torch.list<int>
          torch.prim.If.yield
        }
        torch.prim.Loop.condition %true, iter()
      } : (!torch.int, !torch.bool) -> ()
      torch.shape.calculate.yield.shapes %13, %13 : !torch.list<int>, !torch.list<int>
    } : !torch.vtensor<[?,1],f32>, !torch.vtensor<[?,1],si64>
    %8 = torch.shape.calculate {
      %13 = torch.aten.sub.Tensor %6, %7#0, %float1.000000e00 : !torch.vtensor<[?,3],f32>, !torch.vtensor<[?,1],f32>, !torch.float -> !torch.vtensor<[?,3],f32>
      torch.shape.calculate.yield %13 : !torch.vtensor<[?,3],f32>
    } shapes {
      %13 = torch.prim.ListConstruct  : () -> !torch.list<int>
      torch.prim.Loop %int2, %true, init() {
      ^bb0(%arg1: !torch.int):
        %14 = torch.aten.sub.int %int1, %arg1 : !torch.int, !torch.int -> !torch.int
        %15 = torch.aten.sub.int %int1, %14 : !torch.int, !torch.int -> !torch.int
        %16 = torch.aten.sub.int %int1, %14 : !torch.int, !torch.int -> !torch.int
        %17 = torch.aten.ge.int %15, %int0 : !torch.int, !torch.int -> !torch.bool
        %18 = torch.prim.If %17 -> (!torch.int) {
          %27 = torch.aten.size.int %6, %15 : !torch.vtensor<[?,3],f32>, !torch.int -> !torch.int
          torch.prim.If.yield %27 : !torch.int
        } else {
          torch.prim.If.yield %int1 : !torch.int
        }
        %19 = torch.aten.ge.int %16, %int0 : !torch.int, !torch.int -> !torch.bool
        %20 = torch.prim.If %19 -> (!torch.int) {
          %27 = torch.aten.size.int %7#0, %16 : !torch.vtensor<[?,1],f32>, !torch.int -> !torch.int
          torch.prim.If.yield %27 : !torch.int
        } else {
          torch.prim.If.yield %int1 : !torch.int
        }
        %21 = torch.aten.ne.int %18, %20 : !torch.int, !torch.int -> !torch.bool
        %22 = torch.prim.If %21 -> (!torch.bool) {
          %27 = torch.aten.ne.int %18, %int1 : !torch.int, !torch.int -> !torch.bool
          torch.prim.If.yield %27 : !torch.bool
        } else {
          torch.prim.If.yield %false : !torch.bool
        }
        %23 = torch.prim.If %22 -> (!torch.bool) {
          %27 = torch.aten.ne.int %20, %int1 : !torch.int, !torch.int -> !torch.bool
          torch.prim.If.yield %27 : !torch.bool
        } else {
          torch.prim.If.yield %false : !torch.bool
        }
        torch.prim.If %23 -> () {
          %27 = torch.aten.format(%str_0, %18, %20, %arg1) : !torch.str, !torch.int, !torch.int, !torch.int -> !torch.str
          %28 = torch.aten.add.str %str_1, %27 : !torch.str, !torch.str -> !torch.str
          torch.prim.RaiseException %28, %none : !torch.str, !torch.none
          torch.prim.If.yield
        } else {
          torch.prim.If.yield
        }
        %24 = torch.aten.eq.int %18, %int1 : !torch.int, !torch.int -> !torch.bool
        %25 = torch.prim.If %24 -> (!torch.int) {
          torch.prim.If.yield %20 : !torch.int
        } else {
          torch.prim.If.yield %18 : !torch.int
        }
        %26 = torch.aten.append.t %13, %25 : !torch.list<int>, !torch.int -> !torch.list<int>
        torch.prim.Loop.condition %true, iter()
      } : (!torch.int, !torch.bool) -> ()
      torch.shape.calculate.yield.shapes %13 : !torch.list<int>
    } : !torch.vtensor<[?,3],f32>
    %9 = torch.shape.calculate {
      %13 = torch.aten.exp %8 : !torch.vtensor<[?,3],f32> -> !torch.vtensor<[?,3],f32>
      torch.shape.calculate.yield %13 : !torch.vtensor<[?,3],f32>
    } shapes {
      %13 = torch.prim.ListConstruct  : () -> !torch.list<int>
      torch.prim.Loop %int2, %true, init() {
      ^bb0(%arg1: !torch.int):
        %14 = torch.aten.size.int %8, %arg1 : !torch.vtensor<[?,3],f32>, !torch.int -> !torch.int
        %15 = torch.aten.append.t %13, %14 : !torch.list<int>, !torch.int -> !torch.list<int>
        torch.prim.Loop.condition %true, iter()
      } : (!torch.int, !torch.bool) -> ()
      torch.shape.calculate.yield.shapes %13 : !torch.list<int>
    } : !torch.vtensor<[?,3],f32>
    %10 = torch.prim.ListConstruct %int1 : (!torch.int) -> !torch.list<int>
    %11 = torch.shape.calculate {
      %13 = torch.aten.sum.dim_IntList %9, %10, %true, %none : !torch.vtensor<[?,3],f32>, !torch.list<int>, !torch.bool, !torch.none -> !torch.vtensor<[?,1],f32>
      torch.shape.calculate.yield %13 : !torch.vtensor<[?,1],f32>
    } shapes {
      %13 = torch.prim.ListConstruct  : () -> !torch.list<int>
      torch.prim.Loop %int2, %true, init() {
      ^bb0(%arg1: !torch.int):
        %14 = torch.prim.Loop %int1, %true, init(%false) {
        ^bb0(%arg2: !torch.int, %arg3: !torch.bool):
          %15 = torch.aten.__getitem__.t %10, %arg2 : !torch.list<int>, !torch.int -> !torch.int
          %16 = torch.aten.lt.int %15, %int-2 : !torch.int, !torch.int -> !torch.bool
          %17 = torch.prim.If %16 -> (!torch.bool) {
            torch.prim.If.yield %true : !torch.bool
          } else {
            %22 = torch.aten.gt.int %15, %int1 : !torch.int, !torch.int -> !torch.bool
            torch.prim.If.yield %22 : !torch.bool
          }
          torch.prim.If %17 -> () {
            %22 = torch.aten.format(%str, %15, %int-2, %int1) : !torch.str, !torch.int, !torch.int, !torch.int -> !torch.str
            %23 = torch.aten.add.str %str_1, %22 : !torch.str, !torch.str -> !torch.str
            torch.prim.RaiseException %23, %none : !torch.str, !torch.none
            torch.prim.If.yield
          } else {
            torch.prim.If.yield
          }
          %18 = torch.aten.lt.int %15, %int0 : !torch.int, !torch.int -> !torch.bool
          %19 = torch.prim.If %18 -> (!torch.int) {
            %22 = torch.aten.add.int %15, %int2 : !torch.int, !torch.int -> !torch.int
            torch.prim.If.yield %22 : !torch.int
          } else {
            torch.prim.If.yield %15 : !torch.int
          }
          %20 = torch.aten.eq.int %arg1, %19 : !torch.int, !torch.int -> !torch.bool
          %21 = torch.prim.If %20 -> (!torch.bool) {
            torch.prim.If.yield %true : !torch.bool
          } else {
            torch.prim.If.yield %arg3 : !torch.bool
          }
          torch.prim.Loop.condition %true, iter(%21 : !torch.bool)
        } : (!torch.int, !torch.bool, !torch.bool) -> !torch.bool
        torch.prim.If %14 -> () {
          %15 = torch.aten.append.t %13, %int1 : !torch.list<int>, !torch.int -> !torch.list<int>
          torch.prim.If.yield
        } else {
          %15 = torch.aten.size.int %9, %arg1 : !torch.vtensor<[?,3],f32>, !torch.int -> !torch.int
          %16 = torch.aten.append.t %13, %15 : !torch.list<int>, !torch.int -> !torch.list<int>
          torch.prim.If.yield
        }
        torch.prim.Loop.condition %true, iter()
      } : (!torch.int, !torch.bool) -> ()
      torch.shape.calculate.yield.shapes %13 : !torch.list<int>
    } : !torch.vtensor<[?,1],f32>
    %12 = torch.shape.calculate {
      %13 = torch.aten.div.Tensor %9, %11 : !torch.vtensor<[?,3],f32>, !torch.vtensor<[?,1],f32> -> !torch.vtensor<[?,3],f32>
      torch.shape.calculate.yield %13 : !torch.vtensor<[?,3],f32>
    } shapes {
      %13 = torch.prim.ListConstruct  : () -> !torch.list<int>
      torch.prim.Loop %int2, %true, init() {
      ^bb0(%arg1: !torch.int):
        %14 = torch.aten.sub.int %int1, %arg1 : !torch.int, !torch.int -> !torch.int
        %15 = torch.aten.sub.int %int1, %14 : !torch.int, !torch.int -> !torch.int
        %16 = torch.aten.sub.int %int1, %14 : !torch.int, !torch.int -> !torch.int
        %17 = torch.aten.ge.int %15, %int0 : !torch.int, !torch.int -> !torch.bool
        %18 = torch.prim.If %17 -> (!torch.int) {
          %27 = torch.aten.size.int %9, %15 : !torch.vtensor<[?,3],f32>, !torch.int -> !torch.int
          torch.prim.If.yield %27 : !torch.int
        } else {
          torch.prim.If.yield %int1 : !torch.int
        }
        %19 = torch.aten.ge.int %16, %int0 : !torch.int, !torch.int -> !torch.bool
        %20 = torch.prim.If %19 -> (!torch.int) {
          %27 = torch.aten.size.int %11, %16 : !torch.vtensor<[?,1],f32>, !torch.int -> !torch.int
          torch.prim.If.yield %27 : !torch.int
        } else {
          torch.prim.If.yield %int1 : !torch.int
        }
        %21 = torch.aten.ne.int %18, %20 : !torch.int, !torch.int -> !torch.bool
        %22 = torch.prim.If %21 -> (!torch.bool) {
          %27 = torch.aten.ne.int %18, %int1 : !torch.int, !torch.int -> !torch.bool
          torch.prim.If.yield %27 : !torch.bool
        } else {
          torch.prim.If.yield %false : !torch.bool
        }
        %23 = torch.prim.If %22 -> (!torch.bool) {
          %27 = torch.aten.ne.int %20, %int1 : !torch.int, !torch.int -> !torch.bool
          torch.prim.If.yield %27 : !torch.bool
        } else {
          torch.prim.If.yield %false : !torch.bool
        }
        torch.prim.If %23 -> () {
          %27 = torch.aten.format(%str_0, %18, %20, %arg1) : !torch.str, !torch.int, !torch.int, !torch.int -> !torch.str
          %28 = torch.aten.add.str %str_1, %27 : !torch.str, !torch.str -> !torch.str
          torch.prim.RaiseException %28, %none : !torch.str, !torch.none
          torch.prim.If.yield
        } else {
          torch.prim.If.yield
        }
        %24 = torch.aten.eq.int %18, %int1 : !torch.int, !torch.int -> !torch.bool
        %25 = torch.prim.If %24 -> (!torch.int) {
          torch.prim.If.yield %20 : !torch.int
        } else {
          torch.prim.If.yield %18 : !torch.int
        }
        %26 = torch.aten.append.t %13, %25 : !torch.list<int>, !torch.int -> !torch.list<int>
        torch.prim.Loop.condition %true, iter()
      } : (!torch.int, !torch.bool) -> ()
      torch.shape.calculate.yield.shapes %13 : !torch.list<int>
    } : !torch.vtensor<[?,3],f32>
    return %12 : !torch.vtensor<[?,3],f32>
  }
}
