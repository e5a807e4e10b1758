"""Why each kernel is as it is, and its facts without a device."""

import json
import math
import platform
from dataclasses import replace

import pytest

from passbench.app.cli.explanations import show_explanation
from passbench.engine import Control, KernelEdit, ModelError, Recipe, build, extras, open_model
from passbench.engine.kernels.explanation import OUTSIDE, explain, explain_build
from passbench.engine.kernels.inspection import facts_in_ir, facts_of
from passbench.engine.kernels.kernel_times import (
    CallProfile,
    KernelTime,
    noise_in,
    profile_call,
    spread_of,
)
from passbench.engine.kernels.listing import kernel_named
from passbench.engine.kernels.notes import Note
from passbench.engine.kernels.perfetto import save_for_perfetto
from passbench.engine.kernels.roofline import Roof
from passbench.engine.measuring.contenders import Workload
from tests.engine.optimizer.test_microkernels import selecting
from tests.models.onnx_text import model_of
from tests.reference import FILES, TWO_FUNCTIONS, tool

# A product whose result has two users, a transposition, and a product in a loop.
AWKWARD = """
#same = affine_map<(i, j) -> (i, j)>
!t = tensor<64x64xf32>
func.func @main(%x: !t, %w: !t, %y: tensor<32x48xf32>) -> (!t, !t, tensor<48x32xf32>, !t) {
  %zero = arith.constant 0.0 : f32
  %empty = tensor.empty() : !t
  %zeros = linalg.fill ins(%zero : f32) outs(%empty : !t) -> !t
  %p = linalg.matmul ins(%x, %w : !t, !t) outs(%zeros : !t) -> !t loc("product")
  %e = linalg.generic {indexing_maps = [#same, #same], iterator_types = ["parallel", "parallel"]}
      ins(%p : !t) outs(%empty : !t) {
  ^bb0(%in: f32, %out: f32):
    %v = math.exp %in : f32 loc("exp")
    linalg.yield %v : f32 loc("exp")
  } -> !t loc("exp")
  %other = tensor.empty() : tensor<48x32xf32>
  %t = linalg.transpose ins(%y : tensor<32x48xf32>) outs(%other : tensor<48x32xf32>)
      permutation = [1, 0] loc("turn")
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c5 = arith.constant 5 : index
  %l = scf.for %i = %c0 to %c5 step %c1 iter_args(%h = %x) -> !t {
    %n = linalg.matmul ins(%h, %w : !t, !t) outs(%zeros : !t) -> !t loc("loop")
    scf.yield %n : !t
  } loc("loop")
  return %p, %e, %t, %l : !t, !t, tensor<48x32xf32>, !t
}
"""
HALVES = """
func.func @main(%x: tensor<256x512xf16>, %w: tensor<512x128xf16>) -> tensor<256x128xf32> {
  %zero = arith.constant 0.0 : f32
  %empty = tensor.empty() : tensor<256x128xf32>
  %zeros = linalg.fill ins(%zero : f32) outs(%empty : tensor<256x128xf32>) -> tensor<256x128xf32>
  %p = linalg.matmul ins(%x, %w : tensor<256x512xf16>, tensor<512x128xf16>)
      outs(%zeros : tensor<256x128xf32>) -> tensor<256x128xf32>
  return %p : tensor<256x128xf32>
}
"""
PRODUCT_BYTES = 4 * 3 * 64 * 64


@pytest.fixture(scope="module")
def awkward(tmp_path_factory):
    (path := tmp_path_factory.mktemp("why") / "awkward.mlir").write_text(AWKWARD)
    trace = build(open_model(path), replace(selecting(), fast_flags=False))
    trace.raise_if_failed()
    return trace, facts_of(trace, Control())


def note_on(explanation, layer, topic):
    kernels = (each for each in explanation.kernels if layer in each.facts.layers)
    return next(note for each in kernels for note in each.notes if note.topic.startswith(topic))


def test_the_reasons_are_the_optimizers_and_the_irs(awkward):
    why = explain(awkward[1], None, None)
    assert "inside a loop" in note_on(why, "loop", "No microkernel").cause
    unfused = note_on(why, "exp", "Not fused").cause
    assert "micro_matmul" in unfused and "Its result has another user." in unfused
    assert "transposes 32x48 into 48x32. It comes from turn." in note_on(why, "turn", "Copy").cause
    assert all(note.step for kernel in why.kernels for note in kernel.notes)
    assert {each.name: each.candidates for each in why.layers}["product"] == ("direct",)


@pytest.mark.parametrize(
    ("roof", "topic", "at_the_roof"),
    [
        (Roof(peak=10, bandwidth=10), "Arithmetic, 5%", 2 * 64**3 / 10e9),
        (Roof(peak=1000, bandwidth=1), "Memory, 5%", PRODUCT_BYTES / 1e9),
    ],
)
def test_the_time_at_stake_is_that_over_the_roof(awkward, roof, topic, at_the_roof):
    facts = awkward[1]
    product, copy = (
        next(name for name, each in facts.kernels.items() if each.layers == (layer,))
        for layer in ("product", "turn")
    )
    times = [KernelTime(product, 1, 1e-3, 0.5, 0.52), KernelTime(copy, 1, 0.99e-3, 0.5, None)]
    why = explain(facts, CallProfile(times), roof)
    assert note_on(why, "product", topic).seconds == pytest.approx(1e-3 - at_the_roof)
    # All of a copy's time is at stake.
    assert [name for name, _ in why.ranking[:2]] == [copy, product]


@pytest.mark.parametrize(
    ("peak", "topic", "step"),
    [(120, "Arithmetic, 83%", "operations"), (1000, "In a cache", "tile")],
)
def test_a_kernel_above_the_memorys_roof_is_not_bound_by_it(awkward, peak, topic, step):
    facts = awkward[1]
    product = next(each for each in facts.kernels.values() if each.layers == ("product",))
    times = [KernelTime(product.name, 1, product.flop / 100e9, 1.0, 100.0)]
    note = note_on(explain(facts, CallProfile(times), Roof(peak, bandwidth=1)), "product", topic)
    assert "bound by memory" not in note.cause and step in note.step and "int8" not in note.step


def test_the_table_of_the_command_line_has_times_and_stakes(awkward, capsys):
    copy = next(name for name, each in awkward[1].kernels.items() if each.layers == ("turn",))
    profile = CallProfile([KernelTime(copy, 1, 2.5e-3, 1.0, None)])
    show_explanation(explain(awkward[1], profile, None), is_gpu=False)
    titles, first, *_ = map(str.split, capsys.readouterr().out.splitlines())
    assert titles[:4] == ["Kernel", "ms", "At", "stake"]
    assert list(map(float, first[1:3])) == [2.5, 2.5]


def test_a_tiny_stake_has_no_long_row_of_zeros():
    stakes = [Note("", "", "", seconds).stake for seconds in (4.18e-10, 1.25e-4, None)]
    assert stakes == ["< 0.001 ms at stake", "0.125 ms at stake", ""]


@pytest.fixture(scope="module")
def network(tmp_path_factory):
    weights = {"w": (4, 2, 3, 3), "b": (4,), "d": (4, 1, 3, 3), "f": (4, 5)}
    declared = (
        f"float{list(shape)} {name} = {{{', '.join(map(str, range(math.prod(shape))))}}}"
        for name, shape in weights.items()
    )
    body = """
        [conv] c = Conv<pads=[1,1,1,1]>(x, w, b)
        [relu] r = Relu(c)
        [pool] p = MaxPool<kernel_shape=[2,2], strides=[2,2]>(r)
        [depthwise] e = Conv<group=4>(p, d)
        [gap] g = GlobalAveragePool(e)
        [flat] l = Flatten(g)
        [fc] y = MatMul(l, f)"""
    signature = f"(float[1,2,16,16] x) => (float[1,5] y) <{', '.join(declared)}>"
    return open_model(model_of(tmp_path_factory.mktemp("network"), signature, body))


def test_each_layer_has_its_own_kernels_work_and_time(network):
    facts = facts_in_ir(build(network, Recipe()), Control())
    called = [each for each in facts.kernels.values() if not each.runs_at_loading]
    times = [KernelTime(each.name, 1, 1e-3, 0.1, None) for each in called]
    layers = {each.name: each for each in explain(facts, CallProfile(times), None).layers}
    assert (layers["gap"].seconds, layers["fc"].seconds) == (1e-3, 1e-3)
    assert [note.topic for note in layers["relu"].notes] == ["Fused"]
    assert [each.facts.flop for each in layers["pool"].kernels] == [4 * 8 * 8 * 2 * 2]
    # That needs no profile.
    loading = [each for each in explain(facts, None, None).kernels if each.facts not in called]
    assert {note.topic for each in loading for note in each.notes} == {"At loading"}


@pytest.mark.claims
def test_only_a_product_of_matrices_is_told_of_matrix_units(network):
    why = explain_build(build(network, Recipe("cuda", microkernels=False)), Control())
    told = [each for each in why.kernels if "No matrix units" in {n.topic for n in each.notes}]
    assert [each.facts.main_layers for each in told] == [("conv",)]
    assert "switched off in Flags" in note_on(why, "conv", "No microkernel").cause


def test_a_product_in_a_loop_has_its_reason_though_it_is_no_node(awkward):
    facts = replace(awkward[1], choices=())
    assert "inside a loop" in note_on(explain(facts, None, None), "loop", "No microkernel").cause


def test_a_build_with_no_kernels_says_so(tmp_path):
    text = "func.func @main(%x: tensor<4xf32>) -> tensor<4xf32> { return %x : tensor<4xf32> }"
    (path := tmp_path / "same.mlir").write_text(text)
    trace = build(open_model(path), Recipe())
    task = Workload.of(trace, None, [].append, None).call(trace, None)
    with pytest.raises(ModelError, match="has no kernels"):
        profile_call(trace, task, None, Control())


def test_a_profile_has_spreads_the_time_in_no_kernel_and_a_timeline(awkward, tmp_path):
    trace, facts = awkward
    task = Workload.of(trace, None, [].append, None).call(trace, None)
    profile = profile_call(trace, task, None, Control())
    assert all(each.spread.low <= each.seconds <= each.spread.high for each in profile.times)
    assert 0 <= profile.outside.between <= profile.outside.seconds < profile.outside.latency
    assert "drives a loop" in dict(explain(facts, profile, None).ranking)[OUTSIDE].cause

    save_for_perfetto(profile.times, facts.layers_of, tmp_path / "call.json")
    events = json.loads((tmp_path / "call.json").read_text())["traceEvents"]
    slices = [each for each in events if each["ph"] == "X"]
    assert len(slices) == sum(each.dispatches for each in profile.times)
    assert sum("loop" in each["args"]["layers"] for each in slices) == 5
    ends = {}
    for each in slices:
        assert each["ts"] >= ends.get(each["tid"], 0) - 1e-6
        ends[each["tid"]] = each["ts"] + each["dur"]


def test_a_ranking_is_noise_where_the_spreads_overlap():
    def timed(*samples):
        return KernelTime("", 1, samples[1], 0.5, None, spread=spread_of(samples))

    assert "spreads of 2 kernels" in noise_in([timed(4, 5, 6), timed(3, 4, 4.5), timed(1, 2, 3)])
    assert not noise_in([timed(4, 5, 6), timed(1, 2, 3)])
    # The ranks of a median's 95% interval, as tables give them for 30 samples.
    spread = spread_of(range(1, 31))
    assert (spread.low, spread.high) == (10, 21)


@pytest.mark.parametrize("target", ["cuda", "hip"])
def test_a_gpus_facts_need_no_device(target, tmp_path):
    (path := tmp_path / "halves.mlir").write_text(HALVES)
    trace = build(open_model(path), Recipe(target))
    (kernel,) = facts_of(trace, Control()).kernels.values()
    assert kernel.flop == 2 * 256 * 512 * 128
    assert kernel.anatomy.bytes == 2 * (256 * 512 + 512 * 128) + 4 * 256 * 128
    loops = [(each.role, each.extent) for each in kernel.anatomy.loops]
    assert loops == [("rows", 256), ("columns", 128), ("sum", 512)]
    code = kernel.code
    rows, columns, _ = dict(kernel_named(trace, "matmul").tiles)["workgroup"]
    assert code.workgroups == (256 // rows) * (128 // columns)
    assert code.workgroup_size[0] % 32 == 0 and code.shared_bytes > 0 and code.matrix_units
    if target == "hip" or extras.ptxas():
        assert 0 < code.registers <= 512 and code.spills == 0
    else:
        assert code.registers is None and code.spills is None and "ptxas" in code.gap


@pytest.mark.parametrize("target", ["cuda", "vulkan"])
def test_a_microkernel_for_a_gpu_has_its_facts(target, tmp_path):
    (path := tmp_path / "floats.mlir").write_text(HALVES.replace("f16", "f32"))
    trace = build(open_model(path), Recipe(target, candidates=(("*", "direct"),)))
    (kernel,) = explain_build(trace, Control()).kernels
    assert kernel.facts.name.startswith("micro_") and kernel.facts.flop == 2 * 256 * 512 * 128
    assert kernel.facts.anatomy.bytes == 4 * (256 * 512 + 512 * 128 + 256 * 128)
    code = kernel.facts.code
    threads = math.prod(dict(kernel_named(trace, "matmul").tiles)["threads"])
    assert code.workgroup_size == (threads, 1, 1) and code.shared_bytes and not code.matrix_units
    topics = {note.topic for note in kernel.notes}
    assert "Candidate direct" in topics and "Dynamic sizes" not in topics


@pytest.mark.claims
@pytest.mark.parametrize(
    ("candidates", "cause", "step"),
    [((), "matrix units", "or let Tune choose"), ((("*", "iree"),), "names the", "Remove that")],
)
def test_a_layer_that_is_irees_on_a_gpu_says_why(candidates, cause, step, tmp_path):
    (path := tmp_path / "floats.mlir").write_text(HALVES.replace("f16", "f32"))
    trace = build(open_model(path), Recipe("hip", "gfx942", candidates=candidates))
    (kernel,) = explain(facts_in_ir(trace, Control()), None, None).kernels
    (note,) = (each for each in kernel.notes if each.topic == "No microkernel")
    assert cause in note.cause and step in note.step and "Not streamed" not in note.cause


@pytest.mark.claims
@pytest.mark.parametrize(("rows", "depth", "topic"), [(8, 32, "Spills"), (32, 2, "Local memory")])
def test_ptxas_finds_a_tile_that_does_not_fit_the_registers(rows, depth, topic):
    if not extras.ptxas():
        pytest.skip("It needs the extra ptxas.")
    model = open_model(TWO_FUNCTIONS)
    recipe = Recipe("cuda", microkernels=False)
    name = kernel_named(build(model, recipe), "matmul_128").name
    tiles = (("thread", (rows, 16, 0)), ("workgroup", (128, 64, 1)), ("reduction", (0, 0, depth)))
    trace = build(model, replace(recipe, kernels=(KernelEdit(name, tiles=tiles),)))
    kernel = explain_build(trace, Control()).kernel(name)
    assert kernel.facts.code.stack_bytes and kernel.facts.code.workgroups == 1
    assert {topic, "Few workgroups", "No matrix units"} <= {each.topic for each in kernel.notes}


@pytest.mark.claims
def test_a_model_without_locations_gets_the_reasons_for_its_nodes():
    trace = build(open_model(FILES / "cnn_f32.tflite"), Recipe())
    why = explain(facts_in_ir(trace, Control()), None, None)
    notes = [each for kernel in why.kernels for each in kernel.notes]
    causes = [each.cause for each in notes if each.topic == "No microkernel"]
    assert causes and all("min-weights" in each for each in causes)


@pytest.mark.claims
def test_the_command_line_explains_a_build_for_another_machine(tmp_path):
    arch = "x86-64-v3" if platform.machine() == "aarch64" else "cortex-a76"
    command = ("passbench", "kernels", TWO_FUNCTIONS, "--entry", "matmul", "--stock")
    said = tool(*command, "--arch", arch, "--why").stdout
    assert "This is a stock build." in said and "another kind of CPU" in said and "#hal" not in said
    listed = json.loads(tool(*command, "--target", "vulkan", "--json").stdout)["kernels"]
    product = next(each for each in listed if "matmul_128" in each["name"])
    assert product["bytes"] == 4 * (128 * 256 + 256 * 64 + 128 * 64) and product["notes"]
    assert product["workgroups"] and product["registers"] is None and product["spills"] is None

    timed = json.loads(tool(*command, "--why", "--json", "--perfetto", tmp_path / "p.json").stdout)
    assert timed["outside"]["ms"] > 0 and timed["roof"]["gflops"] > 0
    assert timed["kernels"][0]["low_ms"] <= timed["kernels"][0]["high_ms"]
    assert json.loads((tmp_path / "p.json").read_text())["traceEvents"]
