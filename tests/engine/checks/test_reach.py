"""The check's inputs reach faults of long axes, large values and other entries, and no further."""

import json
from dataclasses import replace

import jax
import jax.numpy as jnp
import numpy as np
import pytest
import torch

from passbench.engine import KernelEdit, Recipe, build, check, open_model
from passbench.engine.blame.blame import blame
from passbench.engine.checks.sizes import SizeChooser
from passbench.engine.checks.verdict import Verdict
from passbench.engine.kernels.listing import kernels_of
from tests.models import small
from tests.models.onnx_text import model_of
from tests.models.tflite_builder import Lite
from tests.reference import tool


def built(folder, signature, body):
    folder.mkdir(exist_ok=True)
    return build(open_model(model_of(folder, signature, body)), Recipe())


def check_as(path, wrong):
    """The check of a model whose build is that of another."""
    return check(replace(wrong, model=open_model(path)))


@pytest.mark.parametrize(
    ("axis", "title"), [(1, "b=2, n=129"), pytest.param(0, "b=129, n=21", marks=pytest.mark.claims)]
)
def test_a_fault_past_a_tile_of_128_is_caught(axis, title, tmp_path):
    signature = (
        "(float[b,n] x) => (float[b,n] y) "
        f"<int64[1] axis = {{{axis}}}, int64[1] tile = {{128}}, float two = {{2}}>"
    )
    body = """s = Shape(x) n = Gather(s, axis) long = Greater(n, tile)
        twice = Mul(x, two) y = Where(long, twice, x)"""
    wrong = built(tmp_path / "wrong", signature, body)
    result = check_as(model_of(tmp_path, signature, "y = Identity(x)"), wrong)
    assert str(result) == f"Differs from ONNX Runtime at {title}."


@pytest.mark.claims
def test_a_table_of_positions_gets_a_length_that_it_holds(tmp_path):
    table = ",".join(map(str, range(100)))
    signature = f"""(float[1,n] x) => (float[1,n] y)
        <float[100] table = {{{table}}}, int64 zero = {{0}}, int64 one = {{1}}>"""
    body = "s = Shape(x) n = Gather(s, one) r = Range(zero, n, one) p = Gather(table, r)"
    result = check(built(tmp_path, signature, f"{body} y = Add(x, p)"))
    assert result.matches and not result.caveats, str(result)
    assert result.cases[-1].title == "n=65"


@pytest.mark.parametrize("shape", ["b,3,h,w", "b,1,d,h,w", "b,3,224,224"])
def test_long_sizes_stay_cheap(shape, tmp_path):
    model = open_model(
        model_of(tmp_path, f"(float[{shape}] x) => (float[{shape}] y)", "y = Neg(x)")
    )
    chooser = SizeChooser(build(model, Recipe(), until="import/read-model"), model.entry(), True)
    tried = [dict(each[0]) for each in chooser.past_the_tiles(chooser.base()[1]) if each]
    long = {name for sizes in tried for name, size in sizes.items() if size > 128}
    assert long >= set(model.dimensions) - {"b"}
    for sizes in tried:
        assert np.prod([int(sizes.get(size, size)) for size in shape.split(",")]) < 2**21


def test_a_mean_whose_sum_overflows_f16_is_caught(tmp_path):
    signature = "(float16[2,64] x) => (float16[2,1] y) <int64[1] axes = {1}, float count = {64}>"
    body = "s = ReduceSum(x, axes) n = Cast<to = 10>(count) y = Div(s, n)"
    wrong = built(tmp_path / "wrong", signature, body)
    result = check_as(model_of(tmp_path, signature, "y = ReduceMean<axes = [1]>(x)"), wrong)
    assert str(result) == "Differs from ONNX Runtime at values from 0 to 16384."
    # There the model's own sum overflows, which ONNX Runtime hides by computing in f32.
    own = check(wrong)
    assert own.matches and own.cases[-1].variant == "values from 0 to 128", str(own)


@pytest.mark.claims
def test_a_reference_whose_own_sum_would_stall_raises_no_alarm(tmp_path):
    """ONNX Runtime has no such kernel for bf16."""
    signature = "(bfloat16[4096] x) => (bfloat16[4096] y, bfloat16[1] m) <int64 axis = {0}>"
    result = check(built(tmp_path, signature, "y = CumSum(x, axis) m = ReduceMean(x)"))
    assert result.matches and result.reference.title == "onnx.reference", str(result)
    assert result.cases[-1].extreme


@pytest.mark.claims
def test_an_ill_conditioned_model_of_f16_raises_no_alarm(tmp_path):
    body = "t = Transpose(x) s = MatMul(x, t) p = Softmax(s) q = Mul(x, x) y = Sin(q)"
    signature = "(float16[16,8] x) => (float16[16,16] p, float16[16,8] y)"
    result = check(built(tmp_path, signature, body))
    assert result.matches, str(result)


@pytest.mark.claims
def test_pytorchs_own_overflow_raises_no_alarm(tmp_path):
    class Norm(torch.nn.Module):
        def forward(self, x):
            return x * (x * x).float().mean(-1, keepdim=True).rsqrt().half()

    path = small.save(Norm(), (torch.ones(2, 64).half(),), tmp_path / "m.pt2")
    result = check(build(open_model(path), Recipe()))
    assert result.matches and result.cases[-1].variant == "values from 0 to 128", str(result)


@pytest.mark.parametrize(
    "dtype", [jnp.bfloat16, pytest.param(jnp.float16, marks=pytest.mark.claims)]
)
def test_a_scan_that_stalls_in_16_bits_is_caught(dtype, tmp_path):
    def stalling(x):
        return jax.lax.scan(lambda total, term: (total + term,) * 2, jnp.zeros((), dtype), x)[1]

    def saved(name, function):
        x = jax.ShapeDtypeStruct(jax.export.symbolic_shape("8192"), dtype)
        (tmp_path / name).write_text(jax.export.export(jax.jit(function))(x).mlir_module())
        return tmp_path / name

    wrong = build(open_model(saved("wrong.mlir", stalling)), Recipe())
    right = saved("right.mlir", lambda x: jnp.cumsum(x.astype(jnp.float32)).astype(dtype))
    # The tolerance lets the usual inputs pass.
    result = check(replace(wrong, model=open_model(right)), rtol=0.1, atol=100)
    assert str(result).startswith("Differs from XLA at values from 0 to 8"), str(result)


def test_a_missing_output_is_a_mismatch(tmp_path):
    wrong = built(tmp_path / "wrong", "(float[4] x) => (float[4] y)", "y = Neg(x)")
    path = model_of(tmp_path, "(float[4] x) => (float[4] y, float[4] z)", "y = Neg(x) z = Abs(x)")
    result = check_as(path, wrong)
    assert result.verdict is Verdict.DIFFERS and result.fault.message == "z is missing"


def test_the_chosen_signature_of_a_tflite_model_is_checked(tmp_path):
    lite = Lite()
    lite.op("TANH", [lite.input([4])], lite.output([4]))
    lite.graph("decode")
    row, rows = lite.input([4]), lite.input([2, 4])
    lite.op("SUB", [row, rows], lite.output([2, 4]), "Sub")
    lite.op("ABS", [row], lite.output([4]))
    lite.sign()
    signature = lite.model.signatureDefs[1]
    signature.signatureKey = "serving"
    signature.inputs.reverse()
    signature.outputs.reverse()
    trace = build(open_model(lite.save(tmp_path / "m.tflite")), Recipe())
    for entry in ("main", "decode"):
        assert str(check(trace, entry=entry)) == "Matches LiteRT."


@pytest.mark.claims
def test_the_chosen_function_of_stablehlo_has_an_independent_reference(tmp_path):
    (tmp_path / "m.mlir").write_text("""
        func.func @main(%x: tensor<4xf32>) -> tensor<4xf32> {
          %0 = stablehlo.abs %x : tensor<4xf32>
          return %0 : tensor<4xf32>
        }
        func.func @other(%x: tensor<4xf32>) -> tensor<4xf32> {
          %0 = stablehlo.negate %x : tensor<4xf32>
          return %0 : tensor<4xf32>
        }""")
    result = check(build(open_model(tmp_path / "m.mlir"), Recipe()), entry="other")
    assert str(result) == "Matches the StableHLO interpreter."


def test_an_export_whose_check_fails_exits_with_1(tmp_path):
    lite = Lite()
    lite.op("CAST", [lite.input([64])], lite.output([64], "int32"))
    path, folder = lite.save(tmp_path / "m.tflite"), tmp_path / "out"
    done = tool("passbench", "export", path, "--stock", "-o", folder, status=1)
    assert done.stdout.startswith("Differs from LiteRT")
    assert json.loads((folder / "manifest.json").read_text())["check"]["verdict"] == "differs"


def test_a_flag_that_a_retry_added_is_not_blamed_on_the_user(tmp_path):
    signature = "(double[8] x) => (double[8] y) <double c = {1.25}>"
    trace = built(tmp_path, signature, "t = Tanh(x) y = Mul(t, c)")
    assert trace.recipe.flags == ("--iree-llvmcpu-link-embedded=false",)
    (kernel,) = kernels_of(trace)
    edit = KernelEdit(kernel.name, source=kernel.source.replace("1.25", "1.75"))
    found = blame(check(build(trace.model, Recipe(kernels=(edit,)))))
    assert [choice.item for choice in found.choices] == [edit]
