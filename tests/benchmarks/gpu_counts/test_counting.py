"""The counts of real builds, against arithmetic and against what CUDA's driver is asked to do."""

from collections import Counter
from dataclasses import replace

import pytest

from passbench.engine import Recipe, build, open_model, run
from tests.benchmarks.gpu_counts.counting import count, symbol_of
from tests.benchmarks.gpu_counts.launches import Arguments, commands_of
from tests.benchmarks.gpu_counts.llvm_text import Uncountable
from tests.models.onnx_text import model_of
from tests.reference import floats

CUDA = Recipe("cuda", "sm_80")
on_both_targets = pytest.mark.parametrize(
    "recipe", [CUDA, Recipe("hip", "gfx1100")], ids=["cuda", "hip"]
)

# Thread i, if i < n, adds up i + 1 squares. It loads each element once.
TRIANGLE = """
#as_written = #iree_codegen.translation_info<pipeline = #iree_codegen.no_pipeline
  workgroup_size = [32, 1, 1]>
stream.executable private @triangle {
  stream.executable.export public @triangle workgroups(%n: index) -> (index, index, index) {
    %one = arith.constant 1 : index
    %groups = affine.apply affine_map<(n) -> (n ceildiv 32)>(%n)
    stream.return %groups, %one, %one : index, index, index
  }
  builtin.module {
    func.func @triangle(%input: !stream.binding, %n: index, %output: !stream.binding)
        attributes {translation_info = #as_written} {
      %start = arith.constant 0 : index
      %one = arith.constant 1 : index
      %zero = arith.constant 0.0 : f32
      %x = stream.binding.subspan %input[%start] : !stream.binding -> memref<?xf32>{%n}
      %y = stream.binding.subspan %output[%start] : !stream.binding -> memref<?xf32>{%n}
      %group = stream.dispatch.workgroup.id[0] : index
      %thread = gpu.thread_id x
      %i = affine.apply affine_map<(g, t) -> (g * 32 + t)>(%group, %thread)
      %is_inside = arith.cmpi ult, %i, %n : index
      scf.if %is_inside {
        %end = arith.addi %i, %one : index
        %sum = scf.for %k = %start to %end step %one iter_args(%before = %zero) -> f32 {
          %element = memref.load %x[%k] : memref<?xf32>
          %after = math.fma %element, %element, %before : f32
          scf.yield %after : f32
        }
        memref.store %sum, %y[%i] : memref<?xf32>
      }
      return
    }
  }
}
func.func @main(%x: tensor<?xf32>) -> tensor<?xf32> {
  %axis = arith.constant 0 : index
  %n = tensor.dim %x, %axis : tensor<?xf32>
  %y = flow.dispatch @triangle::@triangle[%n](%x, %n)
    : (tensor<?xf32>{%n}, index) -> tensor<?xf32>{%n}
  %z = flow.dispatch @triangle::@triangle[%n](%y, %n)
    : (tensor<?xf32>{%n}, index) -> tensor<?xf32>{%n}
  return %z : tensor<?xf32>
}
"""


@on_both_targets
def test_a_kernel_whose_loads_are_known(recipe, tmp_path):
    (tmp_path / "triangle.mlir").write_text(TRIANGLE)
    model = open_model(tmp_path / "triangle.mlir")
    calls = {"main": Arguments(((70,),))}
    (kernel,) = count(model, replace(recipe, stock=True), calls, tmp_path / "code")["main"].kernels
    elements = 2 * sum(range(1, 71))
    assert kernel.launches == 2 and kernel.workgroups == 3
    assert kernel.loaded_bytes == pytest.approx(4 * elements)
    assert kernel.multiplications == pytest.approx(elements)


@pytest.mark.claims
@on_both_targets
def test_a_product_with_dynamic_rows(recipe, tmp_path):
    """Stock IREE loads both factors of each multiplication. Ours must load each at least once."""
    signature = "(float[n,256] x, float[256,512] w) => (float[n,512] y)"
    model = open_model(model_of(tmp_path, signature, "y = MatMul(x, w)"))
    calls = {"g": Arguments(((128, 256), (256, 512)))}
    multiplications = 128 * 256 * 512
    stock = count(model, replace(recipe, stock=True), calls, tmp_path / "stock")["g"]
    assert stock.product_bytes == pytest.approx(8 * multiplications)
    assert sum(each.multiplications for each in stock.kernels) == pytest.approx(multiplications)
    assert stock.filling_share is None

    trace = build(model, recipe)
    (ours,) = count(model, recipe, calls, tmp_path / "ours")["g"].kernels
    # Its last tiles may reach past the result.
    assert multiplications <= round(ours.multiplications) < 1.5 * multiplications
    assert 4 * 256 * (128 + 512) <= ours.loaded_bytes <= stock.product_bytes / 8
    assert ours.multiply_add_share > 0.5 > stock.multiply_add_share
    (choice,) = trace.choices
    chosen = next(each for each in choice.estimates if each.candidate == choice.chosen)
    assert ours.seconds == pytest.approx(chosen.seconds)


@pytest.mark.parametrize("stock", [True, False], ids=["stock", "default"])
def test_the_launches_are_those_that_the_driver_gets(stock, stand_in_cuda, tmp_path):
    driver = stand_in_cuda()
    signature = "(float[n,24] x, float[24,24] w) => (float[n,24] y)"
    body = "a = MatMul(x, w) b = MatMul(a, w) c = MatMul(b, w) y = Softmax(c)"
    trace = build(open_model(model_of(tmp_path, signature, body)), replace(CUDA, stock=stock))
    run(trace, {"x": floats(300, 24), "w": floats(24, 24)})
    launches = commands_of(trace, {"g": Arguments(((300, 24), (24, 24)))})["g"].launches
    followed = Counter((symbol_of(x.kernel), x.grid, x.workgroup_size) for x in launches)
    assert followed == Counter((x.kernel, x.grid, x.block) for x in driver.take_launches())
    assert len(launches) >= 4


def test_launches_that_depend_on_the_data_are_refused(tmp_path):
    body = "places = NonZero(x) y = Cast<to=1>(places)"
    model = open_model(model_of(tmp_path, "(float[8] x) => (float[1,n] y)", body))
    with pytest.raises(Uncountable, match="data"):
        commands_of(build(model, CUDA), {"g": Arguments(((8,),))})
