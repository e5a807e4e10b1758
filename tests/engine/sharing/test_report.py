"""A report has the whole build, and neither weights nor anything that a browser would fetch."""

import html
import re
from html.parser import HTMLParser

import numpy as np
import onnx
import pytest

from passbench.engine import Control, Recipe, build, open_model, plan
from passbench.engine.ir.private_text import without_weights
from passbench.engine.sharing.report import save_report
from passbench.engine.sharing.report_contents import Report, explained, gather
from passbench.resources import SAMPLES
from tests.models import with_abs
from tests.reference import FILES, tool

NAME = "<img src=x onerror=alert(1)>"


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.addresses, self.text = set(), set(), ""
        self.feed(path.read_text("utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.addresses |= {value for name, value in attributes if name in ("src", "href")}

    def handle_data(self, data):
        self.text += data


def test_a_checked_and_measured_build(tmp_path):
    model = onnx.parser.parse_model(
        f'<ir_version: 8, opset_import: ["": 17]> g (float[2,4] "{NAME}") => (float[2,3] y)'
        f'{{ h = MatMul("{NAME}", w) y = Add(h, b) }}'
    )
    weights = {"w": 0.731 + np.arange(12).reshape(4, 3), "b": 0.731 + np.arange(3)}
    for name, values in weights.items():
        model.graph.initializer.append(onnx.numpy_helper.from_array(np.float32(values), name))
    onnx.save(model, tmp_path / "a & <b>.onnx")
    report = tmp_path / "report.html"
    tool("passbench", "report", tmp_path / "a & <b>.onnx", "--seconds", "0.2", "-o", report)
    page = Page(report)
    for part in ("a & <b>.onnx", NAME, "Matches ONNX Runtime", "matmul", "flow.dispatch"):
        assert part in page.text
    for part in ("Inputs", "In no kernel", "ms at stake", "A call needs", "Kernel code", "Fused:"):
        assert part in page.text
    assert "svg" in page.tags and not page.tags & {"script", "img", "link"}
    assert all(address.startswith("#") for address in page.addresses)
    assert not re.search(r"\d\.731|7\.31\d*e|url\(", page.text)


@pytest.mark.claims
@pytest.mark.parametrize("model", ["cnn_int8.tflite", "jax_cnn.mlir"])
def test_no_tensor_of_a_model_is_in_its_report(model, tmp_path):
    trace = build(open_model(FILES / model), Recipe())
    save_report(explained(Report(trace), None, Control()), tmp_path / "r.html", Control())
    text = Page(tmp_path / "r.html").text
    lists = re.findall(r'dense<[\["][^>]*> : (?:tensor|vector)<(?:\d+x)*(\w+)', text)
    assert "dense<...>" in text and set(lists) <= {"i64", "si64", "index"}


def test_a_build_for_another_machine_has_its_facts_and_its_memory(tmp_path):
    report = tmp_path / "r.html"
    tool("passbench", "report", SAMPLES / "cnn.onnx", "--target", "hip", "-o", report)
    text = Page(report).text
    assert "Registers" in text and "A call needs" in text and "In no kernel" not in text


@pytest.mark.claims
def test_wrong_numbers_come_with_blames_answer(tmp_path):
    model = open_model(with_abs.onnx(tmp_path))
    edits = plan(model, Recipe()).insert(str(FILES / "abs_to_ceil.py"), "abi/inline")
    report = gather(build(model, Recipe(edits=edits)), None, 0.1, Control())
    save_report(report, tmp_path / "r.html", Control())
    assert re.search(r"first node to go wrong is .*\(Abs\)", Page(tmp_path / "r.html").text)


def test_a_failed_build_has_its_error(tmp_path):
    options = ("--stock", "-o", tmp_path / "r.html")
    tool("passbench", "report", FILES / "unique.onnxtxt", *options, status=1)
    assert "crashed (SIGSEGV)" in html.unescape((tmp_path / "r.html").read_text())


@pytest.mark.parametrize(
    ("line", "kept"),
    [
        ("%0 = arith.constant dense<[1.5, 2.5]> : tensor<2xf32>", False),
        ('%0 = arith.constant dense<"0x0000C03F"> : tensor<1xf32>', False),
        ("%0 = arith.constant dense<[[1, 5]]> : tensor<1x2xi8>", False),
        ("   float[2] w = {1.5,2.5}", False),
        ("%0 = arith.constant dense<[1, 5]> : tensor<2xi64>", True),
        ("   int64[2] shape = {1,5}", True),
        ("op {config = {a.b = 1, c = 5}}", True),
    ],
)
def test_weights_are_blanked_and_sizes_kept(line, kept):
    blanked = without_weights(line)
    assert blanked == line if kept else "..." in blanked and "5" not in blanked
