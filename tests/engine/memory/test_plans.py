"""Plans of memory, held against what IREE's runtime counts."""

import numpy as np
import pytest
import torch

from passbench.engine import Control, InputError, Recipe, build, open_model
from passbench.engine.generation.requests import LanguageBuild
from passbench.engine.measuring.contenders import Workload
from passbench.engine.memory import summaries
from passbench.engine.memory.plan import Bound
from passbench.engine.memory.planning import memory_of
from passbench.engine.modules.parts import WEIGHTS
from tests.engine.memory.runtime_counts import allocator_peak_of, peak_of
from tests.models import real_onnx
from tests.models.onnx_text import model_of
from tests.reference import CNN, FILES, MLP, ONE_OF_EACH_FORMAT, TWO_FUNCTIONS

claims = pytest.mark.claims
# Each round's tensor is one row longer than the last, and only a sum is carried.
GROWING = """
func.func @main(%x: tensor<64x256xf32>, %rounds: index) -> tensor<256xf32> {
  %one = arith.constant 1 : index
  %zeros = arith.constant dense<0.0> : tensor<256xf32>
  %total = scf.for %n = %one to %rounds step %one iter_args(%sum = %zeros) -> tensor<256xf32> {
    %rows = tensor.extract_slice %x[0, 0] [%n, 256] [1, 1] : tensor<64x256xf32> to tensor<?x256xf32>
    %empty = tensor.empty(%n) : tensor<?x256xf32>
    %kept = linalg.softmax dimension(0) ins(%rows : tensor<?x256xf32>)
      outs(%empty : tensor<?x256xf32>) -> tensor<?x256xf32>
    %next = linalg.reduce { arith.addf } ins(%kept : tensor<?x256xf32>)
      outs(%sum : tensor<256xf32>) dimensions = [0]
    scf.yield %next : tensor<256xf32>
  }
  return %total : tensor<256xf32>
}
"""
WITH_BLOCKS = """
util.global private mutable @total = dense<0.0> : tensor<64x64xf32>
func.func @main(%x: tensor<64x64xf32>, %rounds: index) -> tensor<64x64xf32> {
  %zero = arith.constant 0 : index
  %one = arith.constant 1 : index
  cf.br ^test(%zero, %x : index, tensor<64x64xf32>)
^test(%n: index, %y: tensor<64x64xf32>):
  %more = arith.cmpi slt, %n, %rounds : index
  cf.cond_br %more, ^body, ^end
^body:
  %next = arith.addi %n, %one : index
  %z = math.tanh %y : tensor<64x64xf32>
  cf.br ^test(%next, %z : index, tensor<64x64xf32>)
^end:
  %old = util.global.load @total : tensor<64x64xf32>
  %new = arith.addf %old, %y : tensor<64x64xf32>
  util.global.store %new, @total : tensor<64x64xf32>
  %result = arith.mulf %new, %x : tensor<64x64xf32>
  return %result : tensor<64x64xf32>
}
"""


def built(path, **choices):
    trace = build(open_model(path), Recipe(**choices))
    trace.raise_if_failed()
    return trace


def call_of(trace, inputs=None, entry=None):
    return Workload.of(trace, inputs, lambda event: None, entry).call(trace, None)


def counted(trace, inputs=None, entry=None):
    return peak_of(call_of(trace, inputs, entry))


def counted_on_one_thread(trace, plan, inputs=None):
    """With worker threads, the runtime frees what a loop carries at no fixed time."""
    mapped = sum(each.bytes for each in plan.weights if not each.is_converted)
    besides = plan.weights_bytes - mapped + plan.call().inputs_bytes
    return allocator_peak_of(call_of(trace, inputs)) - besides


def assert_adds_up(call):
    for index, command in enumerate(call.commands):
        live = sum(buffer.bytes or 0 for buffer in call.buffers_at(index))
        assert live == command.live_bytes <= command.allocated_bytes <= call.peak_bytes


@pytest.mark.parametrize(
    "path",
    [CNN, *(pytest.param(each, marks=claims) for each in ONE_OF_EACH_FORMAT[1:])],
    ids=lambda path: path.suffix,
)
def test_the_peak_is_the_runtimes_in_each_format(path):
    trace = built(path)
    call = memory_of(trace, Control()).call()
    assert call.bound is Bound.EXACT
    assert call.peak_bytes == pytest.approx(counted(trace), rel=0.05)
    assert_adds_up(call)
    assert summaries.peak_nodes(call)


def test_buffers_have_their_layers_lifetimes_and_lines():
    trace = built(CNN, stock=True)
    plan = memory_of(trace, Control())
    call = plan.call()
    lines = next(r for r in trace.results if r.step == plan.step).after.read_text().split("\n")
    for command in call.commands:
        assert f"stream.cmd.{command.kind}" in lines[command.line - 1]
        assert command.kernel in lines[command.line - 1]
    largest = call.buffers_at(call.peak)[0]
    assert (largest.bytes, largest.nodes) == (8 * 32 * 32 * 4, ("r1",))
    assert "conv" in call.commands[largest.first].kernel
    (output,) = (each for each in call.buffers if each.kind == "output")
    assert (output.bytes, output.last) == (10 * 4, len(call.commands) - 1)
    assert call.peak_bytes == pytest.approx(counted_on_one_thread(trace, plan), rel=0.05)
    assert call.inputs_bytes == 3 * 32 * 32 * 4
    layers = {group.name: group.bytes for group in summaries.by_layer(plan.weights)}
    assert layers["c2"] == 16 * 8 * 3 * 3 * 4


def test_each_function_has_a_plan_at_the_sizes_of_its_inputs():
    trace = built(TWO_FUNCTIONS)
    plan = memory_of(trace, Control())
    assert plan.call().function == "matmul"
    assert plan.call().peak_bytes == pytest.approx(counted(trace, entry="matmul"), rel=0.05)
    assert plan.call("scale").sizes == {"arg0.0": 1}
    inputs = {"arg0": np.ones((1000, 8), np.float32)}
    call = memory_of(trace, Control(), inputs, "scale").call("scale")
    assert call.peak_bytes == pytest.approx(counted(trace, inputs, "scale"), rel=0.05)
    assert "arg0.0=1000" in summaries.about_the_peak(plan, call)[0]


def test_a_loop_is_followed_to_the_round_of_its_peak(tmp_path):
    (path := tmp_path / "growing.mlir").write_text(GROWING)
    trace = built(path)
    inputs = {"arg0": np.ones((64, 256), np.float32), "arg1": np.array(41)}
    plan = memory_of(trace, Control(), inputs)
    call = plan.call()
    at_peak = call.commands[call.peak]
    assert (at_peak.round, at_peak.rounds) == (40, 40)
    assert {each.round for each in call.commands} == {1, 2, 40}
    assert call.buffers_at(call.peak)[0].bytes == 40 * 256 * 4
    assert call.peak_bytes == pytest.approx(counted_on_one_thread(trace, plan, inputs), rel=0.05)
    assert_adds_up(call)

    unknown = memory_of(trace, Control()).call()
    assert unknown.bound is Bound.AT_LEAST
    assert None in {each.rounds for each in unknown.commands}
    assert None in {each.bytes for each in unknown.buffers}


def test_a_branch_on_the_data_gives_the_peak_of_its_worse_side(tmp_path):
    body = """y = If(flag) <
        then_branch = t () => (float[128,128] a) { p = MatMul(x, x)  a = MatMul(p, p) },
        else_branch = e () => (float[128,128] b) { b = Relu(x) }>"""
    signature = "(float[128,128] x, bool flag) => (float[128,128] y)"
    trace = built(model_of(tmp_path, signature, body))
    call = memory_of(trace, Control()).call()
    x = np.ones((128, 128), np.float32)
    sides = [counted(trace, {"x": x, "flag": np.array(flag)}) for flag in (True, False)]
    assert call.bound is Bound.AT_MOST and "branch" in call.unknowns[0]
    assert sides[1] < sides[0] <= call.peak_bytes <= 1.05 * sides[0]


def test_a_size_that_depends_on_the_data_is_not_guessed():
    trace = built(FILES / "unique.onnxtxt")
    call = memory_of(trace, Control()).call()
    assert summaries.peak_of(call).startswith("at least")
    assert call.peak_bytes <= counted(trace)
    assert None in {each.bytes for each in call.buffers if each.kind == "output"}


def test_a_gpus_plan_needs_no_device_and_shows_weights_that_are_unpacked():
    plan = memory_of(built(CNN, target="cuda", precision="int8"), Control())
    assert plan.call().peak_bytes >= 8 * 32 * 32 * 4
    layer = next(group for group in summaries.by_layer(plan.weights) if group.name == "c2")
    count = 16 * 8 * 3 * 3
    assert "int8" in layer.packing and count <= layer.bytes < 2 * count
    assert plan.weights_bytes >= 4 * count


def test_a_build_that_stops_early():
    model = open_model(MLP)
    plan = memory_of(build(model, Recipe(), until="stream/iree-stream-pack-constants"), Control())
    assert plan.call().peak_bytes and plan.file_bytes is None
    with pytest.raises(InputError, match="does not run iree-stream-schedule-allocation"):
        memory_of(build(model, Recipe(), until="abi/symbol-dce"), Control())


@claims
def test_an_lstm(tmp_path):
    class Recurrent(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.lstm = torch.nn.LSTM(24, 64, 2, batch_first=True)

        def forward(self, x):
            return self.lstm(x)[0]

    example = np.ones((2, 100, 24), np.float32)
    trace = built(real_onnx.exported(Recurrent(), example, tmp_path / "lstm.onnx")[0])
    plan = memory_of(trace, Control())
    call = plan.call()
    assert call.peak_bytes == pytest.approx(counted_on_one_thread(trace, plan), rel=0.05)
    assert call.bound is Bound.AT_LEAST and call.peak_bytes <= counted(trace)
    assert "LSTM" in summaries.peak_nodes(call)[0]
    assert_adds_up(call)


@claims
def test_a_language_model_with_compressed_weights_apart(llama):
    trace = built(llama, weights="apart", precision="int8")
    plan = memory_of(trace, Control())
    language = LanguageBuild.of(trace, None, None)
    counts = {
        "main": counted(trace),
        "prefill": peak_of(language.prefill_of(plan.call("prefill").sizes["length"])),
        "decode": peak_of(language.decode_at(3)),
    }
    assert {c.function: c.peak_bytes for c in plan.calls} == pytest.approx(counts, rel=0.05)
    assert plan.state_bytes == language.context * language.language.cache_bytes
    apart = sum(each.bytes for each in plan.weights if each.is_apart)
    assert apart == pytest.approx(trace.weights.stat().st_size, rel=0.05)


@claims
def test_why_resnet_18_doubles(resnet18):
    trace = built(resnet18)
    plan = memory_of(trace, Control())
    assert plan.call().peak_bytes == pytest.approx(counted(trace), rel=0.05)
    stored = next(part.bytes for part in plan.parts if part.name == WEIGHTS)
    assert sum(each.bytes for each in plan.weights) == pytest.approx(stored, rel=0.001)
    assert "Winograd" in " ".join(summaries.about_the_file(plan))
    plain, transformed = summaries.winograd_bytes(plan.weights)
    assert stored - (transformed - plain) == pytest.approx(plan.model_weights_bytes, rel=0.01)


def test_branches_between_blocks_and_state_that_is_replaced(tmp_path):
    (path := tmp_path / "blocks.mlir").write_text(WITH_BLOCKS)
    trace = built(path)
    inputs = {"arg0": np.ones((64, 64), np.float32), "arg1": np.array(5)}
    plan = memory_of(trace, Control(), inputs)
    call = plan.call()
    assert plan.state_bytes == 64 * 64 * 4
    assert max(each.rounds for each in call.commands) == 5
    assert "state" in {each.kind for each in call.buffers}
    besides = plan.state_bytes + call.inputs_bytes
    assert call.peak_bytes + besides == pytest.approx(
        allocator_peak_of(call_of(trace, inputs)), rel=0.05
    )
    assert memory_of(trace, Control()).call().bound is Bound.WORST_AT_LEAST


@claims
def test_a_scan_and_a_cond_of_jax_own_the_buffers_of_their_bodies(tmp_path):
    import jax
    import jax.numpy as jnp

    def model(x, w):
        def step(h, row):
            h = jnp.tanh(h @ w + row)
            return h, h

        h, ys = jax.lax.scan(step, jnp.zeros((8, 64)), x)
        return jax.lax.cond(h.sum() > 0, lambda: ys * 2, lambda: jnp.exp(ys) @ w)

    exported = jax.export.export(jax.jit(model))(jnp.ones((20, 8, 64)), jnp.ones((64, 64)))
    (path := tmp_path / "scan.mlir").write_text(exported.mlir_module())
    call = memory_of(built(path), Control()).call()
    assert call.bound is Bound.WORST_AT_LEAST
    assert all(each.nodes for each in call.commands if "matmul" in each.kernel)
    assert_adds_up(call)


def test_a_weight_belongs_to_the_node_that_reads_it_in_a_fused_kernel(tmp_path):
    table = ", ".join(map(str, range(640)))
    signature = "(int64[4,8] i) => (float[4,16] y) "
    signature += f"<float[40,16] table = {{{table}}}, int64[1] axes = {{1}}>"
    body = "[embed] e = Gather(table, i) [sum] y = ReduceSum<keepdims=0>(e, axes)"
    plan = memory_of(built(model_of(tmp_path, signature, body), stock=True), Control())
    assert any({"embed", "sum"} <= set(each.nodes) for each in plan.call().commands)
    assert {each.name: each.bytes for each in summaries.by_layer(plan.weights)} == {"embed": 2560}


def test_each_result_of_equal_kernels_belongs_to_the_node_that_gives_it(tmp_path):
    signature = "(float[64,64] x, float[64,64] w) => (float[64,64] y)"
    body = (
        "[up] a = MatMul(x, w) [act] b = Tanh(a) [mid] c = MatMul(b, w) [act2] d = Tanh(c) "
        "[down] y = MatMul(d, w)"
    )
    call = memory_of(built(model_of(tmp_path, signature, body)), Control()).call()
    products = [each for each in call.commands if "matmul" in each.kernel]
    held = {each.line: each.nodes for each in call.buffers}
    assert [each.nodes for each in products] == [("up", "act"), ("mid", "act2"), ("down",)]
    assert [held[each.line] for each in products] == [("act",), ("act2",), ("down",)]
