from dataclasses import replace

import pytest

from passbench.engine import Control, Edit, InputError, Recipe, build, open_model, plan, run
from passbench.engine.jobs.control import Note
from passbench.engine.trace.results import Planned, State, StepStarted
from tests.reference import CNN, MLP, TWO_FUNCTIONS, assert_close, floats, onnx_runtime

LOOP = "flow/iree-util-fixed-point-iterator"
REGIONS = "dispatch-creation/iree-dispatch-creation-form-dispatch-regions"


def results_of(trace, step):
    return [result for result in trace.results if result.step == step]


def test_the_onnx_pipeline_has_the_passes_hidden_in_adaptors_and_loops():
    pipeline = plan(open_model(CNN), Recipe(stock=True)).pipeline
    ids = [step.id for step in pipeline.walk()]
    assert len(set(ids)) == len(ids) > 300
    assert {REGIONS, f"{LOOP}/iree-flow-outline-constants", f"{LOOP}/cse"} <= set(ids)
    assert not any("adaptor" in id for id in ids)
    assert [phase.id for phase in pipeline.phases if phase.read_only] == ["hal", "vm"]


def test_run_to_a_step_skips_the_rest_and_the_next_build_goes_on(empty_cache):
    empty_cache()
    model = open_model(TWO_FUNCTIONS)
    partial = build(model, Recipe(), until=REGIONS)
    assert (partial.results[-1].step, partial.module) == (REGIONS, None)
    assert "flow.dispatch.region" in partial.results[-1].after.read_text()
    inside_loop = build(model, Recipe(), until=f"{LOOP}/cse").results[-1]
    assert (inside_loop.step, inside_loop.round) == (f"{LOOP}/cse", 1)
    whole = build(model, Recipe())
    assert whole.results[: len(partial.results)] == partial.results
    assert "vm.module" in whole.results[-1].after.read_text()

    events = []
    assert build(model, Recipe(), Control(events.append)).module == whole.module
    assert not any(isinstance(event, StepStarted) for event in events)


def test_every_kind_of_edit_acts_and_the_model_stays_right():
    model = open_model(CNN)
    edited = plan(model, Recipe())
    for gesture in (
        lambda p: p.set_enabled([f"{LOOP}/cse"], False),
        lambda p: p.set_options(REGIONS, (("aggressive-fusion", "true"),)),
        lambda p: p.move(["dispatch-creation/cse"], REGIONS),
        lambda p: p.repeat(LOOP),
        # One each that MLIR restricts to func.func, to function-like ops, and to nothing.
        lambda p: p.insert("convert-torch-onnx-to-torch", "input/start"),
        lambda p: p.insert(
            "iree-dispatch-creation-elementwise-op-fusion", "dispatch-creation/start"
        ),
        lambda p: p.insert("strip-debuginfo", "abi/start"),
    ):
        edited = replace(edited, edits=gesture(edited))
    trace = build(model, Recipe(edits=edited.edits))
    assert trace.pipeline == edited.pipeline
    for step, state in (
        (f"{LOOP}/cse", State.DISABLED),
        ("added/convert-torch-onnx-to-torch", State.CHANGED),
        ("input/convert-torch-onnx-to-torch", State.UNCHANGED),
        ("added/iree-dispatch-creation-elementwise-op-fusion", State.CHANGED),
        ("added/iree-util-fixed-point-iterator/iree-util-ipo", State.UNCHANGED),
    ):
        assert results_of(trace, step)[0].state is state, step
    assert b"model.mlir" not in trace.compiled_module().read_bytes()
    inputs = {"image": floats(1, 3, 32, 32)}
    assert_close(run(trace, inputs)["logits"], onnx_runtime(CNN, inputs)[0])


def test_loops_repeat_until_nothing_changes_and_show_no_marks():
    trace = build(open_model(CNN), Recipe())
    assert max(result.round for result in trace.results) > 1
    assert not any(
        "iree.fixedpoint" in path.read_text() for path in {r.after for r in trace.results}
    )
    loop = next(r.step for r in trace.results if r.round == 2 and "iree" in r.step).rpartition("/")[
        0
    ]
    short = build(trace.model, Recipe(edits=(Edit(loop, options=(("max-iterations", "1"),)),)))
    assert (short.failure.step, "no fixed point" in short.failure.error) == (loop, True)


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (Edit("added/x", insert="no-such-pass", after="abi/start"), "no pass called no-such-pass"),
        (Edit("abi/cse", options=(("depth", "3"),)), "no such option depth"),
        (Edit("added/x", insert="cse", after="import/read-model"), "has not been imported yet"),
    ],
)
def test_a_bad_edit_fails_its_own_step(edit, message):
    failure = build(open_model(MLP), Recipe(edits=(edit,))).failure
    assert failure.step == edit.step
    assert message in failure.error


def test_a_failure_that_an_edit_causes_is_not_retried_and_points_at_its_op():
    events = []
    edit = Edit("flow/iree-flow-outline-dispatch-regions", enabled=False)
    trace = build(open_model(TWO_FUNCTIONS), Recipe(edits=(edit,)), Control(events.append))
    assert sum(isinstance(event, Planned) for event in events) == 1
    assert trace.recipe.fast_flags
    diagnostic = trace.failure.diagnostics[0]
    line = trace.failure.before.read_text().splitlines()[diagnostic.line - 1]
    assert "flow.dispatch.workgroups" in diagnostic.message
    assert "flow.dispatch.workgroups" in line


def test_an_edit_whose_step_has_gone_is_kept_and_reported():
    events = []
    recipe = Recipe(edits=(Edit("flow/gone", enabled=False),))
    trace = build(open_model(TWO_FUNCTIONS), recipe, Control(events.append), until="abi/cse")
    assert trace.recipe == recipe
    assert any(isinstance(event, Note) and "flow/gone" in event.text for event in events)


def test_an_unknown_flag_is_named():
    with pytest.raises(InputError, match="--iree-no-such-flag"):
        build(open_model(MLP), Recipe(flags=("--iree-no-such-flag",)))
