"""`passbench graph`, on a model and on a log."""

import json

from tests.models.mlir_texts import AFTER, log_of
from tests.reference import MLP, tool

REGIONS = "dispatch-creation/iree-dispatch-creation-form-dispatch-regions"


def test_the_graph_has_the_dispatches_of_the_ir(tmp_path):
    tool("passbench", "compile", MLP, "--stock", "--until", REGIONS, "-o", tmp_path / "ir.mlir")
    asked = ("graph", MLP, "--stock", "--step", "form-dispatch-regions", "--json")
    graph = json.loads(tool("passbench", *asked).stdout)
    formed = (tmp_path / "ir.mlir").read_text().count("flow.dispatch.region")
    changes = graph["changes"]
    assert graph["step"] == REGIONS and not changes["removed"]
    assert sum(each["count"] for each in changes["fused"] + changes["added"]) == formed
    assert sum(op["role"] == "dispatch" for op in graph["ops"]) == formed
    assert any("matmul + generic(addf" in each["what"] for each in changes["fused"])


def test_a_diff_takes_the_same_short_name():
    asked = ("diff", MLP, "--stock", "--step", "form-dispatch-regions", "--json")
    assert json.loads(tool("passbench", *asked).stdout)["step"] == REGIONS


def test_a_log_and_what_it_lacks(tmp_path):
    log = log_of(tmp_path, AFTER)
    lines = tool("passbench", "graph", log, "--step", "log/cse.2").stdout.splitlines()
    assert any(line.split()[:1] == ["removed"] and "arith.remf" in line for line in lines)
    assert "no step 'x'" in tool("passbench", "graph", log, "--step", "x", status=2).stderr
    asked = ("graph", log, "--step", "log/cse.2", "--function", "x")
    assert "no function 'x'" in tool("passbench", *asked, status=2).stderr
