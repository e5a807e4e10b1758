module {
  func.func @mlp(%arg0: !torch.vtensor<[?,4],f32>) -> !torch.vtensor<[?,3],f32> attributes {torch.onnx_meta.ir_version = 9 : si64, torch.onnx_meta.opset_version = 17 : si64, torch.onnx_meta.producer_name = "", torch.onnx_meta.producer_version = ""} {
    %false = torch.constant.bool false
    %str = torch.constant.str "The size of tensor a {} must match the size of tensor b ({}) at non-singleton dimension {}"
    %int0 = torch.constant.int 0
    %str_0 = torch.constant.str "AssertionError: "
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
      %13 = torch.aten.size.int %3, %int0 : !torch.vtensor<[?,6],f32>, !torch.int -> !torch.int
      %14 = torch.aten.ne.int %13, %int1 : !torch.int, !torch.int -> !torch.bool
      torch.prim.If %14 -> () {
        %18 = torch.aten.ne.int %13, %int1 : !torch.int, !torch.int -> !torch.bool
        torch.prim.If.yield
      } else {
        torch.prim.If.yield
      }
      %15 = torch.aten.eq.int %13, %int1 : !torch.int, !torch.int -> !torch.bool
      %16 = torch.prim.If %15 -> (!torch.int) {
        torch.prim.If.yield %int1 : !torch.int
      } else {
        torch.prim.If.yield %13 : !torch.int
      }
      %17 = torch.prim.ListConstruct %16, %int6 : (!torch.int, !torch.int) -> !torch.list<int>
      torch.shape.calculate.yield.shapes %17 : !torch.list<int>
    } : !torch.vtensor<[?,6],f32>
    %5 = torch.shape.calculate {
      %13 = torch.aten.relu %4 : !torch.vtensor<[?,6],f32> -> !torch.vtensor<[?,6],f32>
      torch.shape.calculate.yield %13 : !torch.vtensor<[?,6],f32>
    } shapes {
      %13 = torch.aten.size.int %4, %int0 : !torch.vtensor<[?,6],f32>, !torch.int -> !torch.int
      %14 = torch.prim.ListConstruct %13, %int6 : (!torch.int, !torch.int) -> !torch.list<int>
      torch.shape.calculate.yield.shapes %14 : !torch.list<int>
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
      %13 = torch.aten.size.int %6, %int0 : !torch.vtensor<[?,3],f32>, !torch.int -> !torch.int
      %14 = torch.prim.ListConstruct %13, %int1 : (!torch.int, !torch.int) -> !torch.list<int>
      torch.shape.calculate.yield.shapes %14, %14 : !torch.list<int>, !torch.list<int>
    } : !torch.vtensor<[?,1],f32>, !torch.vtensor<[?,1],si64>
    %8 = torch.shape.calculate {
      %13 = torch.aten.sub.Tensor %6, %7#0, %float1.000000e00 : !torch.vtensor<[?,3],f32>, !torch.vtensor<[?,1],f32>, !torch.float -> !torch.vtensor<[?,3],f32>
      torch.shape.calculate.yield %13 : !torch.vtensor<[?,3],f32>
    } shapes {
      %13 = torch.aten.size.int %6, %int0 : !torch.vtensor<[?,3],f32>, !torch.int -> !torch.int
      %14 = torch.aten.size.int %7#0, %int0 : !torch.vtensor<[?,1],f32>, !torch.int -> !torch.int
      %15 = torch.aten.ne.int %13, %14 : !torch.int, !torch.int -> !torch.bool
      %16 = torch.prim.If %15 -> (!torch.bool) {
        %21 = torch.aten.ne.int %13, %int1 : !torch.int, !torch.int -> !torch.bool
        torch.prim.If.yield %21 : !torch.bool
      } else {
        torch.prim.If.yield %false : !torch.bool
      }
      %17 = torch.prim.If %16 -> (!torch.bool) {
        %21 = torch.aten.ne.int %14, %int1 : !torch.int, !torch.int -> !torch.bool
        torch.prim.If.yield %21 : !torch.bool
      } else {
        torch.prim.If.yield %false : !torch.bool
      }
      torch.prim.If %17 -> () {
        %21 = torch.aten.format(%str, %13, %14, %int0) : !torch.str, !torch.int, !torch.int, !torch.int -> !torch.str
        %22 = torch.aten.add.str %str_0, %21 : !torch.str, !torch.str -> !torch.str
        torch.prim.RaiseException %22, %none : !torch.str, !torch.none
        torch.prim.If.yield
      } else {
        torch.prim.If.yield
      }
      %18 = torch.aten.eq.int %13, %int1 : !torch.int, !torch.int -> !torch.bool
      %19 = torch.prim.If %18 -> (!torch.int) {
        torch.prim.If.yield %14 : !torch.int
      } else {
        torch.prim.If.yield %13 : !torch.int
      }
      %20 = torch.prim.ListConstruct %19, %int3 : (!torch.int, !torch.int) -> !torch.list<int>
      torch.shape.calculate.yield.shapes %20 : !torch.list<int>
    } : !torch.vtensor<[?,3],f32>
    %9 = torch.shape.calculate {
      %13 = torch.aten.exp %8 : !torch.vtensor<[?,3],f32> -> !torch.vtensor<[?,3],f32>
      torch.shape.calculate.yield %13 : !torch.vtensor<[?,3],f32>
    } shapes {
      %13 = torch.aten.size.int %8, %int0 : !torch.vtensor<[?,3],f32>, !torch.int -> !torch.int
      %14 = torch.prim.ListConstruct %13, %int3 : (!torch.int, !torch.int) -> !torch.list<int>
      torch.shape.calculate.yield.shapes %14 : !torch.list<int>
    } : !torch.vtensor<[?,3],f32>
    %10 = torch.prim.ListConstruct %int1 : (!torch.int) -> !torch.list<int>
    %11 = torch.shape.calculate {
      %13 = torch.aten.sum.dim_IntList %9, %10, %true, %none : !torch.vtensor<[?,3],f32>, !torch.list<int>, !torch.bool, !torch.none -> !torch.vtensor<[?,1],f32>
      torch.shape.calculate.yield %13 : !torch.vtensor<[?,1],f32>
    } shapes {
      %13 = torch.aten.size.int %9, %int0 : !torch.vtensor<[?,3],f32>, !torch.int -> !torch.int
      %14 = torch.prim.ListConstruct %13, %int1 : (!torch.int, !torch.int) -> !torch.list<int>
      torch.shape.calculate.yield.shapes %14 : !torch.list<int>
    } : !torch.vtensor<[?,1],f32>
    %12 = torch.shape.calculate {
      %13 = torch.aten.div.Tensor %9, %11 : !torch.vtensor<[?,3],f32>, !torch.vtensor<[?,1],f32> -> !torch.vtensor<[?,3],f32>
      torch.shape.calculate.yield %13 : !torch.vtensor<[?,3],f32>
    } shapes {
      %13 = torch.aten.size.int %9, %int0 : !torch.vtensor<[?,3],f32>, !torch.int -> !torch.int
      %14 = torch.aten.size.int %11, %int0 : !torch.vtensor<[?,1],f32>, !torch.int -> !torch.int
      %15 = torch.aten.ne.int %13, %14 : !torch.int, !torch.int -> !torch.bool
      %16 = torch.prim.If %15 -> (!torch.bool) {
        %21 = torch.aten.ne.int %13, %int1 : !torch.int, !torch.int -> !torch.bool
        torch.prim.If.yield %21 : !torch.bool
      } else {
        torch.prim.If.yield %false : !torch.bool
      }
      %17 = torch.prim.If %16 -> (!torch.bool) {
        %21 = torch.aten.ne.int %14, %int1 : !torch.int, !torch.int -> !torch.bool
        torch.prim.If.yield %21 : !torch.bool
      } else {
        torch.prim.If.yield %false : !torch.bool
      }
      torch.prim.If %17 -> () {
        %21 = torch.aten.format(%str, %13, %14, %int0) : !torch.str, !torch.int, !torch.int, !torch.int -> !torch.str
        %22 = torch.aten.add.str %str_0, %21 : !torch.str, !torch.str -> !torch.str
        torch.prim.RaiseException %22, %none : !torch.str, !torch.none
        torch.prim.If.yield
      } else {
        torch.prim.If.yield
      }
      %18 = torch.aten.eq.int %13, %int1 : !torch.int, !torch.int -> !torch.bool
      %19 = torch.prim.If %18 -> (!torch.int) {
        torch.prim.If.yield %14 : !torch.int
      } else {
        torch.prim.If.yield %13 : !torch.int
      }
      %20 = torch.prim.ListConstruct %19, %int3 : (!torch.int, !torch.int) -> !torch.list<int>
      torch.shape.calculate.yield.shapes %20 : !torch.list<int>
    } : !torch.vtensor<[?,3],f32>
    return %12 : !torch.vtensor<[?,3],f32>
  }
}
