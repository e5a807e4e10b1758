"""The graph of IR text, against what IREE's own parser and passes say."""

import onnx
import pytest
from iree.compiler import ir

from passbench.engine.frontends.onnx.program import OnnxProgram
from passbench.engine.ir.graph.loading import graph_of, load_graph
from passbench.engine.ir.graph.step_graph import Change
from passbench.engine.ir.text import IrText
from passbench.engine.jobs.control import Control
from tests.reference import tool

T = "tensor<8x8xf32>"
IDENTITY = "affine_map<(i, j) -> (i, j)>"
FORM = "iree-dispatch-creation-form-dispatch-regions"


def elementwise(result, op, operand):
    return f"""{result} = linalg.generic {{indexing_maps = [{IDENTITY}, {IDENTITY}],
        iterator_types = ["parallel", "parallel"]}} ins({operand} : {T}) outs(%empty : {T}) {{
      ^bb0(%in: f32, %out: f32):
        %r = {op} %in : f32
        linalg.yield %r : f32
      }} -> {T}"""


def product(result, left, right):
    return f"{result} = linalg.matmul ins({left}, {right} : {T}, {T}) outs(%zeros : {T}) -> {T}"


def function(*body):
    lines = "\n".join(body)
    return f"""util.func public @main(%x: {T}, %w: {T}) -> {T} {{
      %zero = arith.constant 0.0 : f32
      %empty = tensor.empty() : {T}
      %zeros = linalg.fill ins(%zero : f32) outs(%empty : {T}) -> {T}
      {lines}
      util.return %y : {T}
    }}"""


LAYERS = function(
    product("%a", "%x", "%w"),
    elementwise("%b", "math.exp", "%a"),
    elementwise("%c", "math.tanh", "%b"),
    product("%y", "%c", "%w"),
)
LOOP = function(
    "%c0 = arith.constant 0 : index",
    "%c1 = arith.constant 1 : index",
    "%c9 = arith.constant 9 : index",
    elementwise("%first", "math.exp", "%x"),
    f"%y = scf.for %i = %c0 to %c9 step %c1 iter_args(%state = %first) -> {T} {{",
    product("%a", "%state", "%w"),
    elementwise("%b", "math.tanh", "%a"),
    f"scf.yield %b : {T}",
    "}",
)


@pytest.fixture
def after(tmp_path):
    """The text as iree-opt prints it after these passes."""

    def run(text, *passes, flags=()):
        (path := tmp_path / "in.mlir").write_text(text)
        pipeline = f"--pass-pipeline=builtin.module({','.join(passes)})"
        return IrText(tool("iree-opt", path, pipeline, *flags).stdout.encode())

    return run


def changes(graph):
    return [(group.change, group.summary, len(group.ops)) for group in graph.groups()]


def flow(graph):
    return [(op.summary, [graph.ops[each].summary for each in op.sources]) for op in graph.ops]


def test_with_everything_shown_the_arrows_are_the_parsers(after):
    text = after(LAYERS)
    with ir.Context():
        module = ir.Module.parse(text.data.decode())
        block = next(iter(module.body)).regions[0].blocks[0]
        values = [*block.arguments, *(op.results[0] for op in block if op.results)]
        expected = [
            (op.operation.name, sorted({values.index(each) for each in op.operands}))
            for op in block
        ]
    graph = graph_of(None, text, shows_all=True)
    assert [(op.name, list(op.sources)) for op in graph.ops[2:]] == expected
    assert all(op.name in text.line(op.line) for op in graph.ops[2:])


def test_constants_are_left_out_and_bodies_are_folded(after):
    graph = graph_of(None, after(LAYERS))
    assert flow(graph)[2:] == [
        ("matmul", ["argument", "argument"]),
        ("generic(exp)", ["matmul"]),
        ("generic(tanh)", ["generic(exp)"]),
        ("matmul", ["argument", "generic(tanh)"]),
        ("util.return", ["matmul"]),
    ]
    assert graph.hidden == 3 and graph.ops[3].type == "8x8xf32" and not changes(graph)


@pytest.mark.parametrize("flag", ["--mlir-print-op-generic", "--mlir-print-debuginfo"])
def test_other_ways_to_print_give_the_same_arrows(after, flag):
    plain, other = (graph_of(None, after(LOOP, flags=flags)) for flags in ((), (flag,)))
    assert [(op.name, op.sources) for op in other.ops] == [(o.name, o.sources) for o in plain.ops]


def test_elementwise_ops_that_become_one_are_fused_and_not_removed(after):
    fusion = "util.func(iree-dispatch-creation-elementwise-op-fusion)"
    graph = graph_of(after(LAYERS), after(LAYERS, fusion))
    assert changes(graph) == [(Change.FUSED, "generic(exp) + generic(tanh)", 1)]


def test_a_dispatch_lists_what_it_took_in_also_inside_a_loop(after):
    graph = graph_of(after(LOOP), after(LOOP, f"util.func({FORM})"))
    assert changes(graph) == [
        (Change.FUSED, "dispatch: matmul + generic(tanh)", 1),
        (Change.ADDED, "dispatch: generic(exp)", 1),
    ]
    assert flow(graph)[3:5] == [
        ("dispatch: matmul + generic(tanh)", ["argument", "dispatch: generic(exp)"]),
        ("scf.for", ["dispatch: matmul + generic(tanh)"]),
    ]
    assert [op.is_in_loop for op in graph.ops[2:5]] == [False, True, False]


def test_a_loop_reads_only_what_its_body_yields(after):
    chained = LOOP.replace(
        product("%a", "%state", "%w"),
        product("%p", "%state", "%w") + "\n" + product("%a", "%p", "%w"),
    )
    graph = graph_of(None, after(chained, f"util.func({FORM})"))
    assert ("scf.for", ["dispatch: matmul + generic(tanh)"]) in flow(graph)


def test_a_dispatch_keeps_its_contents_until_it_is_outlined(after):
    names = ("clone-producers-into-dispatch-regions", "convert-dispatch-regions-to-workgroups")
    passes = [f"util.func({FORM})", *(f"util.func(iree-dispatch-creation-{n})" for n in names)]
    passes.append("iree-flow-outline-dispatch-regions")
    texts = [after(LOOP, *passes[:count]) for count in range(1, 5)]
    whole = "dispatch: fill + matmul + generic(tanh)"
    assert (Change.FUSED, whole, 1) in changes(graph_of(*texts[:2]))
    for pair in (texts[1:3], texts[2:]):
        graph = graph_of(*pair)
        assert changes(graph)[1:] == [(Change.CHANGED, whole, 1)]
    kernel = graph_of(*pair, graph.ops[3].callee)
    assert kernel.function == "main_dispatch_1" and kernel.function in kernel.changed
    assert {op.change for op in kernel.ops} == {Change.ADDED}


def test_a_removed_op_stays_where_it_was(after):
    twice = function(
        elementwise("%a", "math.exp", "%x"),
        elementwise("%b", "math.exp", "%x"),
        product("%y", "%a", "%b"),
    )
    before = after(twice)
    graph = graph_of(before, after(twice, "cse"))
    (position,) = (n for n, op in enumerate(graph.ops) if op.change)
    removed = graph.ops[position]
    assert (removed.change, removed.sources) == (Change.REMOVED, (0,))
    assert before.line(removed.line).strip() == removed.text
    assert position in graph.ops[-2].sources


def test_constants_show_if_nothing_else_has_changed(after):
    unused = LAYERS.replace("%empty =", "%one = arith.constant 1.0 : f32\n%empty =")
    assert changes(graph_of(after(unused), after(LAYERS))) == [("removed", "arith.constant", 1)]


def test_a_read_of_a_buffer_follows_the_write(after):
    text = """func.func @copy(%a: memref<4xf32>, %b: memref<4xf32>, %i: index) -> f32 {
      %x = memref.load %a[%i] : memref<4xf32>
      scf.for %j = %i to %i step %i {
        memref.store %x, %b[%j] : memref<4xf32>
      }
      %y = memref.load %b[%i] : memref<4xf32>
      return %y : f32
    }"""
    assert ("memref.load", ["memref.store"]) in flow(graph_of(None, after(text)))


def onnx_text(nodes):
    model = onnx.parser.parse_model(
        f"""<ir_version: 10, opset_import: ["": 18]>
        g (float[N, 3] x, bool c) => (float[N, 3] y) <float[3] w = {{1, 2, 3}}> {{
          {nodes}
          y = If(c) <then_branch = t () => (float[N, 3] r) {{ r = Add("a (b)", w) }},
                     else_branch = e () => (float[N, 3] s) <float k = {{2}}> {{ s = Mul(x, k) }}>
        }}"""
    )
    return IrText(OnnxProgram(model, {}, {}).text().encode())


def test_onnx_text_with_its_branches_folded():
    before = onnx_text('i = Identity(x) "a (b)" = Softmax<axis = 0>(i)')
    graph = graph_of(before, onnx_text('"a (b)" = Softmax<axis = 1>(x)'))
    assert changes(graph) == [("removed", "Identity", 1), ("changed", "Softmax", 1)]
    branch = graph.ops[-2]
    assert (branch.name, branch.detail, branch.type) == ("If", "Add, Mul", "Nx3xfloat")
    assert [graph.ops[each].detail or "Softmax" for each in branch.sources] == ["x", "c", "Softmax"]
    assert graph.ops[-1].sources == (len(graph.ops) - 2,)


def test_text_that_is_cut_off_or_is_no_ir_gives_what_it_has(after):
    whole = after(LOOP, f"util.func({FORM})")
    assert not graph_of(whole, IrText(b"\tvmovups %xmm0, (%rax)\n")).functions
    for text in (whole, onnx_text('"a (b)" = Relu(x)')):
        size = len(graph_of(None, text).ops)
        for end in range(0, len(text.data), 23):
            assert len(graph_of(None, IrText(text.data[:end])).ops) <= size
            assert graph_of(IrText(text.data[:end]), text).functions


def test_one_change_among_five_thousand_ops_is_found_by_a_worker():
    def chain(odd):
        names = ("math.sin" if n == odd else "math.exp" for n in range(5000))
        lines = [f"  %{n + 1} = {name} %{n} : {T}" for n, name in enumerate(names)]
        text = [f"func.func @f(%0: {T}) -> {T} {{", *lines, f"  return %5000 : {T}", "}"]
        return IrText("\n".join(text).encode())

    graph = load_graph(chain(None), chain(4000), "", False, Control())
    assert changes(graph) == [("added", "math.sin", 1), ("removed", "math.exp", 1)]
    assert {op.line for op in graph.ops if op.change} == {4001}


@pytest.mark.parametrize(
    ("old", "new", "changed"),
    [
        ("subf %in, %out", "subf %out, %in", "generic(subf)"),
        ("ins(%x, %w", "ins(%w, %x", "matmul"),
    ],
)
def test_operands_that_change_places_change_their_op(after, old, new, changed):
    difference = elementwise("%y", "math.exp", "%a").replace("math.exp %in", "arith.subf %in, %out")
    text = function(product("%a", "%x", "%w"), difference)
    graph = graph_of(after(text), after(text.replace(old, new)))
    assert changes(graph) == [(Change.CHANGED, changed, 1)]


@pytest.mark.parametrize(
    ("read", "source", "label"),
    [
        ("i + j", "15", "im2col"),
        ("j, i", "8x8", "transpose"),
        ("j", "8", "broadcast"),
        ("i * 2, j", "16x8", "copy"),
    ],
)
def test_a_copy_is_named_after_its_indices(after, read, source, label):
    text = f"""util.func public @main(%x: tensor<{source}xf32>, %into: {T}) -> {T} {{
      %y = linalg.generic {{indexing_maps = [affine_map<(i, j) -> ({read})>, {IDENTITY}],
          iterator_types = ["parallel", "parallel"]}}
          ins(%x : tensor<{source}xf32>) outs(%into : {T}) {{
        ^bb0(%in: f32, %out: f32):
          linalg.yield %in : f32
        }} -> {T}
      util.return %y : {T}
    }}"""
    assert graph_of(None, after(text)).ops[2].summary == f"generic({label})"
