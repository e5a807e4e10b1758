"""What is handed on holds no source text, no folder, and none of the user's numbers."""

import html
import zipfile
from contextlib import closing
from pathlib import Path

import ml_dtypes
import numpy as np
import onnx
import pytest
from iree.compiler import ir

from passbench.engine import Control, Edit, Recipe, build, open_model
from passbench.engine.blame.cutter import Cutter
from passbench.engine.compiler.random_weights import count_weights, with_random_weights
from passbench.engine.errors import NeedsOwnWeights
from passbench.engine.ir.private_text import Redactor
from passbench.engine.sharing.lit_test import result_to_test, save_lit_test
from passbench.engine.sharing.report import save_report
from passbench.engine.sharing.report_contents import Report
from tests.models.private import (
    AUTHOR,
    BIAS,
    IN_F16,
    SOURCE_LINE,
    SPECIAL,
    annotated,
    needing_its_weights,
)
from tests.reference import FILES, load_onnx, tool


def members_of(archive):
    with zipfile.ZipFile(archive) as opened:
        return {name: opened.read(name) for name in opened.namelist()}


def assert_tells_nothing(data, *secrets):
    for secret in (AUTHOR, SOURCE_LINE, *secrets):
        assert (secret if isinstance(secret, bytes) else str(secret).encode()) not in data


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ('loc("/home/ann/my nets/net.py":3:0)', 'loc("net.py":3:0)'),
        ('"/data2/ann/my nets/net.py"', '"net.py"'),
        (r'"C:\\Users\\ann lee\\net.py"', '"net.py"'),
        ("--x=model=/Users/ann/w.irpa,~/a/b.irpa ../up/c.o", "--x=model=w.irpa,b.irpa c.o"),
        ("pass{file=/scratch9/my project/a/b.bin}", "pass{file=b.bin}"),
        ("in /home/ann: no room", "in home: no room"),
        (
            ' File "/opt/x/own.py", line 3\n   secret()\n   ^^^\nError',
            ' File "own.py", line 3\nError',
        ),
    ],
)
def test_paths_lose_their_folders(text, expected):
    assert Redactor(["/scratch9/my project"])(text) == expected


def test_what_only_looks_like_a_path_stays():
    text = 'node "/encoder/layer.0/Add" in flow/cse -o /dev/null, 3/4 // a comment'
    assert Redactor(["flow"])(text) == text


def test_each_kind_of_constant_in_mlir_is_replaced():
    values = np.arange(3, 123)
    arrays = {"bf16": values.astype(ml_dtypes.bfloat16), "i8": np.int8(values), "i64": values}
    blob = np.float32(values).tobytes().hex().upper()
    constants = [
        *(f'dense<"0x{x.tobytes().hex().upper()}"> : tensor<120x{t}>' for t, x in arrays.items()),
        "dense<[1.25, 7.5, 0x7F800000]> : tensor<3xf32>",
        "dense<[(1.25, 7.5), (2.0, 3.0)]> : tensor<2xcomplex<f32>>",
        "[dense<[[-120, 3], [17, 99]]> : tensor<2x2xi8>]",
        "dense_resource<w> : tensor<120xf32>",
    ]
    kept = ["dense<[0, 2, 1]> : tensor<3xi32>", "dense<2.5> : tensor<9xf32>"]
    attributes = ", ".join(f"a.n{n} = {each}" for n, each in enumerate((*constants, *kept)))
    resources = f'{{-#\n dialect_resources: {{ builtin: {{\n w: "0x04000000{blob}"\n}} }}\n#-}}'
    text = f"module attributes {{{attributes}}} {{}}\n{resources}"
    other = with_random_weights(text)
    assert count_weights(text) == 4 * 120 + 3 + 2 + 4
    assert not [each for each in (*constants[:-1], blob) if each in other]
    assert all(each in other for each in kept)
    with ir.Context():
        drawn = np.array(ir.Module.parse(other).operation.attributes["a.n2"])
    assert drawn.min() >= 3 and drawn.max() <= 122 and len(set(drawn)) > 30


def test_a_cut_of_an_onnx_model_has_no_notes_and_no_learned_attributes(tmp_path):
    model = onnx.parser.parse_model("""
        <ir_version: 10, opset_import: ["": 17, "ai.onnx.ml": 1, "own": 1]>
        g (float[1,2] x) => (float[1,2] y) {
            s = ai.onnx.ml.Scaler<offset=[0.731, 1.731], scale=[2.731, 3.731]>(x)
            y = own.Used(s)
        }
        <domain: "own", opset_import: ["": 17]> Used (a) => (b) { b = Neg(a) }
        <domain: "own", opset_import: ["": 17]> Invention (a) => (b) { b = Abs(a) }""")
    onnx.save(annotated(model), file := tmp_path / "m.onnx")
    with closing(Cutter(open_model(file), "g", {}, tmp_path, Control())) as cutter:
        own, other = (cutter.cut([0, 1], ["y"], random=on) for on in (False, True))
    assert (own.weights, other.weights) == (4, 0)
    assert_tells_nothing(own.path.read_bytes(), "Invention")
    assert_tells_nothing(other.path.read_bytes(), np.float32(0.731).tobytes())
    onnx.checker.check_model(other.path)


def test_a_report_and_a_lit_test(tmp_path):
    (folder := tmp_path / "secret project").mkdir()
    model = onnx.parser.parse_model("""
        <ir_version: 10, opset_import: ["": 17]>
        g (float[2,3] x) => (float[2,3] y) { y = Add(x, b) }""")
    model.graph.initializer.append(onnx.numpy_helper.from_array(BIAS, "b"))
    onnx.save(annotated(model), file := folder / "m.onnx")
    (own := folder / "own.py").write_text(f"def run(module):\n    {SOURCE_LINE}\n")
    recipe = Recipe(
        flags=(f"--iree-hal-dump-executable-sources-to={folder}/dumps",),
        edits=(Edit("added/own", insert=str(own), after="flow/cse"),),
    )
    trace = build(open_model(file), recipe)
    assert trace.failure.step == "added/own"
    save_report(Report(trace), report := tmp_path / "report.html", Control())
    page = html.unescape(report.read_text())
    assert "own.py" in page and "-sources-to=dumps" in page and "onnx.Add" in page
    assert_tells_nothing(page.encode(), "secret project", tmp_path, "7.31")

    result = result_to_test(trace, "input/convert-torch-to-linalg")
    save_lit_test(trace, result, test := tmp_path / "test.mlir", Control())
    assert "dense<[" in test.read_text()
    assert_tells_nothing(test.read_bytes(), "secret project", tmp_path, "7.31")
    save_lit_test(trace, result, test, Control(), own_weights=True)
    assert "7.31" in test.read_text()


def test_a_lit_test_that_needs_the_weights_is_not_saved_unasked(tmp_path):
    (model := tmp_path / "m.mlir").write_text("""
    func.func @f() -> (tensor<3xf32>, tensor<3xf32>) {
      %w = arith.constant dense<[7.31, 8.31, 9.31]> : tensor<3xf32>
      return %w, %w : tensor<3xf32>, tensor<3xf32>
    }""")
    (script := tmp_path / "only these.pdl").write_text("""
    pdl.pattern : benefit(1) {
      %type = pdl.type
      %old = pdl.attribute = dense<[7.31, 8.31, 9.31]> : tensor<3xf32>
      %op = pdl.operation "arith.constant" {"value" = %old} -> (%type : !pdl.type)
      pdl.rewrite %op {
        %zero = pdl.attribute = dense<0.0> : tensor<3xf32>
        %new = pdl.operation "arith.constant" {"value" = %zero} -> (%type : !pdl.type)
        pdl.replace %op with %new
      }
    }""")
    edit = Edit("added/own", insert=str(script), after="passes/start")
    trace = build(open_model(model), Recipe(passes="", edits=(edit,)))
    (folder := tmp_path / "tests").mkdir()
    with pytest.raises(NeedsOwnWeights):
        save_lit_test(trace, trace.results[-1], test := folder / "test.mlir", Control())
    assert not list(folder.iterdir())
    save_lit_test(trace, trace.results[-1], test, Control(), own_weights=True)
    assert "%S/only these.pdl" in test.read_text() and (folder / script.name).exists()
    assert_tells_nothing(test.read_bytes(), tmp_path)


@pytest.mark.claims
def test_the_module_of_a_pt2_has_no_folders(tmp_path):
    import torch

    program = torch.export.export(torch.nn.Tanh(), (torch.ones(3),))
    for node in program.graph.nodes:
        node.meta["stack_trace"] = (
            f'File "/home/{AUTHOR}/net.py", line 7, in forward\n  {SOURCE_LINE}'
        )
    torch.export.save(program, file := tmp_path / "m.pt2")
    module = build(open_model(file), Recipe()).compiled_module().read_bytes()
    assert b"net.py" in module
    assert_tells_nothing(module)


@pytest.mark.claims
def test_a_bug_report_has_random_data_by_default(tmp_path):
    model = annotated(load_onnx(FILES / "dynamic_instance_norm.onnxtxt"))
    (folder := tmp_path / "secret project").mkdir()
    onnx.save(model, file := folder / "m.onnx")
    flag = f"--flag=--iree-hal-dump-executable-sources-to={folder}/dumps"
    files = ("-o", small := tmp_path / "small.onnx", "--bundle", tmp_path / "bug.zip")
    done = tool("passbench", "reduce", file, "--stock", flag, *files)
    assert "weights and inputs are random" in done.stdout
    members = members_of(tmp_path / "bug.zip")
    assert b"were run, and show it" in members["README.md"]
    for data in (small.read_bytes(), *members.values()):
        assert_tells_nothing(data, "secret project", tmp_path)


@pytest.mark.claims
def test_a_fault_that_needs_the_weights_gets_them_only_on_request(tmp_path):
    model, inputs = needing_its_weights(tmp_path)
    files = ("-o", small := tmp_path / "small.onnx", "--bundle", tmp_path / "bug.zip")
    command = ("passbench", "reduce", model, "--inputs", inputs, f"--flag={IN_F16}", *files)
    done = tool(*command, status=1)
    assert "Left out: 4 numbers of your weights, and inputs" in done.stdout
    assert "--own-weights" in done.stderr
    real = np.load(inputs).tobytes()
    saved = (small, tmp_path / "small.inputs.npz")
    for data in (*map(Path.read_bytes, saved), *members_of(tmp_path / "bug.zip").values()):
        assert_tells_nothing(data, SPECIAL.tobytes(), real)

    assert "It holds 4 numbers of your weights" in tool(*command, "--own-weights").stdout
    assert SPECIAL.tobytes() in small.read_bytes()
