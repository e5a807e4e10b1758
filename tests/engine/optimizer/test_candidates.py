"""A recipe names how a layer is computed."""

import json

import pytest

from passbench.engine import (
    InputError,
    KernelEdit,
    Recipe,
    build,
    check,
    load_recipe,
    open_model,
    save_recipe,
)
from passbench.engine.kernels.listing import kernel_named, kernels_of
from tests.engine.optimizer.test_microkernels import SELECTION, selecting
from tests.reference import CNN, tool
from tests.traces import result_of


def chosen(trace):
    return {each.name: each.chosen for each in trace.choices if each.kind in ("conv", "matmul")}


def test_each_named_candidate_is_built_and_right(tmp_path):
    recipe = Recipe(candidates=(("c*", "winograd4"), ("c1", "winograd2"), ("logits", "iree")))
    save_recipe(recipe, tmp_path / "p.toml")
    assert load_recipe(tmp_path / "p.toml") == recipe
    trace = build(open_model(CNN), recipe)
    assert trace.recipe == recipe
    assert chosen(trace) == {"c1": "winograd2", "c2": "winograd4", "logits": "iree"}
    names = " ".join(kernel.name for kernel in kernels_of(trace))
    assert "winograd2_input" in names and "winograd4_input" in names and "micro_conv" not in names
    assert check(trace).matches


def test_the_quickest_estimate_is_chosen_and_counts_the_products():
    trace = build(open_model(CNN), selecting(), until=SELECTION)
    conv = next(each for each in trace.choices if each.name == "c1")
    assert conv.chosen == min(conv.estimates, key=lambda each: each.seconds).candidate == "direct"
    assert conv.estimates[0].flop == 2 * 32 * 32 * 8 * 3 * 3 * 3


def test_a_candidate_that_cannot_apply_is_told_of():
    recipe = Recipe(candidates=(("logits", "winograd2"), ("absent", "direct")))
    trace = build(open_model(CNN), recipe, until=SELECTION)
    first, second = (each.message for each in result_of(trace, SELECTION).diagnostics)
    assert "'logits' is kept but not applied: it has only direct, iree" in first
    assert "'absent' is kept but not applied: no layer has that name" in second
    with pytest.raises(InputError, match="'fastest' is not one of"):
        build(open_model(CNN), Recipe(candidates=(("c1", "fastest"),)))


def test_the_command_line_names_one_and_the_trace_tells_the_choices(tmp_path):
    options = ("--candidate", "c2=winograd2", "--until", SELECTION)
    tool("passbench", "trace", CNN, *options, "-o", tmp_path / "trace")
    steps = json.loads((tmp_path / "trace/trace.json").read_text())["steps"]
    assert {each["name"]: each["chosen"] for each in steps[-1]["choices"]}["c2"] == "winograd2"
    assert "LAYER=NAME" in tool("passbench", "run", CNN, "--candidate", "iree", status=2).stderr


def test_the_command_line_holds_over_a_pipeline_file(tmp_path):
    save_recipe(Recipe(candidates=(("c*", "winograd4"), ("c2", "winograd2"))), tmp_path / "p.toml")
    options = ("--pipeline", tmp_path / "p.toml", "--candidate", "c*=direct", "--until", SELECTION)
    tool("passbench", "trace", CNN, *options, "-o", tmp_path / "trace")
    steps = json.loads((tmp_path / "trace/trace.json").read_text())["steps"]
    assert {each["name"]: each["chosen"] for each in steps[-1]["choices"]}["c2"] == "direct"


def test_a_kernel_with_tile_sizes_keeps_its_candidate():
    edit = KernelEdit("micro_winograd2_input_1x16x16x8", tiles=(("block", (3,)),))
    trace = build(open_model(CNN), Recipe(kernels=(edit,)))
    assert chosen(trace)["c2"] == "winograd2"
    assert kernel_named(trace, edit.name).tiles == edit.tiles
