"""The Memory panel, and the commands that give its figures."""

import json
from dataclasses import replace

import pytest
from PySide6.QtCore import QPointF, Qt
from PySide6.QtTest import QTest

from tests.reference import CNN, MLP, TWO_FUNCTIONS, tool

LEFT = Qt.MouseButton.LeftButton


def click(table, item):
    table.scrollToItem(item)
    QTest.mouseClick(table.viewport(), LEFT, pos=table.visualItemRect(item).center())


def test_from_the_peak_to_its_layer_and_its_line(user):
    user.drop(CNN)
    memory = user.session.memory
    assert memory.plan is None
    view = user.open_panel("Memory")
    user.wait()
    data = json.loads(tool("passbench", "memory", CNN, "--json").stdout)
    assert data["peak_bytes"] == memory.call.peak_bytes
    assert data["file"]["bytes"] == user.trace.module.stat().st_size
    assert data["peak_nodes"][0] in view.summary.text()
    assert all(each.keys() >= {"bytes", "first", "last", "nodes"} for each in data["buffers"])

    largest = memory.call.buffers_at(memory.call.peak)[0]
    click(view.buffers, view.buffers.topLevelItem(0))
    assert user.session.nodes.selected.value == largest.nodes
    QTest.mouseClick(view.to_ir, LEFT)
    user.wait()
    assert user.step == data["step"]
    assert user.bench.ir.view.after.cursor_line == largest.line - 1

    last = len(memory.call.commands) - 1
    point = view.picture.mapFromScene(view.picture.getViewBox().mapViewToScene(QPointF(last, 1)))
    QTest.mouseClick(view.picture.viewport(), LEFT, pos=point)
    assert view.buffers.headerItem().text(0) == f"Buffers at position {last}"
    assert user.session.nodes.selected.value == memory.call.commands[last].nodes

    (weights,) = view.file.findItems("Weights", Qt.MatchFlag.MatchExactly)
    packing = weights.child(0)
    packing.setExpanded(True)
    click(view.file, packing.child(0))
    assert user.session.nodes.selected.value == (packing.child(0).text(0),)


def test_it_follows_an_edit_of_the_sizes(user):
    user.drop(TWO_FUNCTIONS)
    view = user.open_panel("Memory")
    user.wait()
    view.function.textActivated.emit("scale")
    assert "arg0.0=1," in view.summary.text()
    user.session.document.change("Pin", replace(user.recipe, dims=(("arg0.0", 1000),)))
    assert "before the edit" in view.warning.text() and view.warning.isVisible()
    user.wait()
    assert "arg0.0=1000, a call needs 32.0 kB" in view.summary.text()
    assert not view.warning.isVisible()


@pytest.mark.claims
def test_two_pipelines_show_what_an_edit_does_to_memory(user):
    user.drop(CNN)
    user.commands.side_stock.trigger()
    user.wait()
    both = user.session.comparison.sides
    stock = json.loads(tool("passbench", "memory", CNN, "--stock", "--json").stdout)
    assert both.memory[1].peak_bytes == stock["peak_bytes"] != both.memory[0].peak_bytes
    assert tuple(sum(side.parts.values()) for side in both.memory) == both.bytes
    (row,) = user.bench.sides.figures.findItems("Peak memory", Qt.MatchFlag.MatchExactly)
    assert row.text(2) == both.memory[1].peak


def test_the_command_in_words_and_for_a_function_that_is_not_there():
    printed = tool("passbench", "memory", CNN).stdout
    assert "A call needs" in printed and "Kernel code" in printed
    refused = tool("passbench", "memory", MLP, "--entry", "decode", status=2)
    assert "has no function 'decode'" in refused.stderr
