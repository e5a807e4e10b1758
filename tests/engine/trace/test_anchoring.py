"""A pass that the user has placed finds the ops that it runs on, or says what it needs."""

import subprocess
from dataclasses import replace

import pytest

from passbench.engine import (
    Control,
    Edit,
    InputError,
    Recipe,
    build,
    load_recipe,
    open_model,
    plan,
    run,
    save_recipe,
)
from passbench.engine.kernels.kernel_traces import configured_kernels, trace_kernel
from passbench.engine.kernels.listing import kernels_of
from passbench.engine.pipeline.pass_needs import need_of
from passbench.engine.planner.pass_info import has_anchors, library_of
from passbench.engine.sharing.lit_test import save_lit_test
from passbench.engine.trace.assignment import PassTrial
from passbench.engine.trace.execution import execute
from passbench.engine.trace.pass_trials import try_passes
from passbench.engine.trace.results import State
from passbench.engine.trace.single_steps import save_step_command
from passbench.resources import SAMPLES
from tests.reference import CNN, MLP, assert_close, floats, onnx_runtime, with_programs_on_path
from tests.traces import result_of

GENERALIZE = "iree-global-opt-generalize-linalg-named-ops"
EVERY_OP = "linalg-generalize-named-ops"
PLAIN = Recipe(microkernels=False)

TWICE = """(%x: tensor<4xf32>) -> tensor<4xf32> {{
  %e = tensor.empty() : tensor<4xf32>
  %t = linalg.transpose ins(%x : tensor<4xf32>) outs(%e : tensor<4xf32>) permutation = [0]
  {} %t : tensor<4xf32>
}}"""
NESTED = f"""
util.global private @g : tensor<4xf32>
util.initializer {{
  %x = arith.constant dense<[1.0, 2.0, 3.0, 4.0]> : tensor<4xf32>
  %e = tensor.empty() : tensor<4xf32>
  %t = linalg.transpose ins(%x : tensor<4xf32>) outs(%e : tensor<4xf32>) permutation = [0]
  util.global.store %t, @g : tensor<4xf32>
  util.return
}}
util.func public @host{TWICE.format("util.return")}
func.func @plain{TWICE.format("return")}
module @outer {{ module @inner {{ func.func @deep{TWICE.format("return")} }} }}
"""


def added(name, after, id="x", **fields):
    return Edit(f"added/{id}", insert=name, after=after, **fields)


def on_nested_ir(folder, *edits):
    (file := folder / "nested.mlir").write_text(NESTED)
    return build(open_model(file), Recipe(passes="", edits=edits))


def transposes_in(result):
    return result.after.read_text().count("linalg.transpose")


def test_a_pass_finds_functions_of_any_dialect_at_any_depth_and_so_does_its_command(tmp_path):
    trace = on_nested_ir(tmp_path, added(GENERALIZE, "passes/start"))
    before, result = trace.results
    assert (transposes_in(before), transposes_in(result)) == (4, 0)
    command = save_step_command(trace, result, tmp_path / "in.mlir", Control())
    env = with_programs_on_path()
    done = subprocess.run(command, shell=True, env=env, capture_output=True, text=True)
    assert done.stdout.count("linalg.generic") == 4, done.stderr
    save_lit_test(trace, result, test := tmp_path / "test.mlir", Control())
    assert f"builtin.module(builtin.module(func.func({GENERALIZE})))" in test.read_text()


@pytest.mark.parametrize(
    ("ops", "left"),
    [
        (("func.func",), 2),
        (("builtin.module/func.func",), 3),
        (("util.func", "util.initializer"), 2),
        (("builtin.module/builtin.module",), 3),
        (("builtin.module",), 0),
    ],
)
def test_the_user_can_choose_the_ops(ops, left, tmp_path):
    recipe = Recipe(passes="", edits=(added(EVERY_OP, "passes/start", runs_on=ops),))
    save_recipe(recipe, file := tmp_path / "pipeline.toml")
    assert load_recipe(file) == recipe
    assert transposes_in(on_nested_ir(tmp_path, *recipe.edits).results[-1]) == left


@pytest.mark.parametrize(
    ("edit", "state", "words"),
    [
        (added("iree-vm-ordinal-allocation", "passes/start"), State.UNCHANGED, "VM phase makes"),
        (added("cse", "passes/start", runs_on=("vm.func",)), State.UNCHANGED, "did not run"),
        (added("cse", "passes/start", runs_on=("func.fnuc",)), State.FAILED, "no op is called"),
        (
            added(GENERALIZE, "passes/start", runs_on=("builtin.module",)),
            State.FAILED,
            "It works on func.func or util.initializer or util.func",
        ),
    ],
)
def test_a_pass_never_runs_on_nothing_in_silence(edit, state, words, tmp_path):
    result = on_nested_ir(tmp_path, edit).results[-1]
    assert result.state is state
    assert words in result.diagnostics[0].message


def test_a_registered_pipeline_runs_on_the_module(tmp_path):
    (file := tmp_path / "nested.mlir").write_text(NESTED)
    passes = "iree-codegen-linalg-to-llvm-pipeline"
    trace = build(open_model(file), Recipe(passes=passes))
    assert trace.results[-1].anchors == ("",)


def test_a_choice_that_cannot_hold_is_refused():
    edited = plan(open_model(MLP), Recipe())
    with pytest.raises(InputError, match="neither an op's name"):
        edited.set_runs_on("flow/cse", ["func.func(cse)"])
    with pytest.raises(InputError, match="always runs on the whole model"):
        edited.set_runs_on("preprocessing/select-microkernels", ["func.func"])


def test_inserted_and_moved_passes_do_their_work_and_the_model_stays_right():
    model = open_model(CNN)
    edited = plan(model, PLAIN)
    outlined = "flow/iree-flow-outline-dispatch-regions"
    early = next(s for s in edited.pipeline.walk() if s.id.startswith("input/cse"))
    assert early.anchors == ("func.func",)
    edits = (
        added(GENERALIZE, "abi/start", "early"),
        replace(added(GENERALIZE, outlined, "late"), options=(("enable-generalize-matmul", "1"),)),
        added("iree-flow-convert-to-flow", "added/late", "host", runs_on=("util.func",)),
        added("iree-flow-inject-tensor-tracing", "added/host", "beside"),
        added(EVERY_OP, "added/beside", "kernels", runs_on=("flow.executable",)),
        Edit(early.id, after="added/early"),
    )
    trace = build(model, replace(PLAIN, edits=edits))
    trace.raise_if_failed()
    assert result_of(trace, "added/early").state is State.CHANGED
    assert result_of(trace, early.id).anchors == ("util.func",)
    assert "flow.executable/builtin.module/func.func" in result_of(trace, "added/late").anchors
    assert not any("executable" in each for each in result_of(trace, "added/beside").anchors)
    assert "linalg.fill" not in result_of(trace, "added/kernels").after.read_text()
    inputs = {"image": floats(1, 3, 32, 32)}
    assert_close(run(trace, inputs)["logits"], onnx_runtime(CNN, inputs)[0])


def each_moved_to_its_own_place(phases):
    edits = []
    holders = [(phase.id, phase.steps) for phase in phases]
    holders += [(step.id, step.body) for phase in phases for step in phase.walk() if step.body]
    for container, steps in holders:
        places = [f"{container}/start", *(step.id for step in steps)]
        movable = ((s, p) for s, p in zip(steps, places, strict=False) if has_anchors(s))
        edits += [Edit(step.id, after=place) for step, place in movable if not step.locked]
    return tuple(edits)


@pytest.mark.claims
@pytest.mark.parametrize(
    ("sample", "target"),
    [("cnn.onnx", "cpu"), ("tosa_classifier.mlir", "vulkan"), ("stablehlo_layer.mlir", "cuda")],
)
def test_in_its_own_place_every_pass_finds_the_ops_that_iree_gives_it(sample, target):
    model, recipe = open_model(SAMPLES / sample), Recipe(target, stock=True)
    unedited = build(model, recipe)
    edits = each_moved_to_its_own_place(unedited.pipeline.phases)
    moved = build(model, replace(recipe, edits=edits))
    assert sum(bool(result.anchors) for result in moved.results) > 300
    assert moved.compiled_module().read_bytes() == unedited.compiled_module().read_bytes()

    kernel, flags = kernels_of(unedited)[-1], unedited.pipeline.flags
    unedited = trace_kernel(kernel, flags, recipe, Control())
    edits = each_moved_to_its_own_place(unedited.pipeline.phases[1:])
    moved = trace_kernel(kernel, flags, replace(recipe, edits=edits), Control())
    assert sum(bool(result.anchors) for result in moved.results) > 30
    assert [each.after for each in moved.results] == [each.after for each in unedited.results]


def test_a_pass_on_modules_runs_on_the_module_inside_a_kernel():
    built = configured_kernels(open_model(CNN), PLAIN, Control())
    kernel = kernels_of(built)[-1]
    scope = f"kernel/{kernel.name}"
    conversion = f"{scope}/iree-convert-to-llvm"
    edits = (
        Edit(conversion, enabled=False),
        Edit(f"{scope}/added/x", insert="iree-convert-to-llvm", after=conversion),
    )
    flags, recipe = built.pipeline.flags, replace(PLAIN, edits=edits)
    result = trace_kernel(kernel, flags, recipe, Control(), until=edits[1].step).results[-1]
    assert result.anchors == ("hal.executable/hal.executable.variant/builtin.module",)
    assert "llvm.func" in result.after.read_text()
    assert "llvm.func" not in result.before.read_text()


def test_a_pass_that_crashes_says_what_it_needs_and_has_a_command(tmp_path):
    edit = added("iree-spirv-emulate-i64", "abi/start")
    trace = build(open_model(CNN), replace(PLAIN, edits=(edit,)))
    assert "crashed" in trace.failure.error
    assert "a kernel for Vulkan or Metal" in trace.failure.diagnostics[-1].message
    command = save_step_command(trace, trace.failure, tmp_path / "in.mlir", Control())
    assert "builtin.module(util.func(iree-spirv-emulate-i64))" in command


def test_the_command_line_inserts_a_pass_and_chooses_its_ops(tmp_path):
    (file := tmp_path / "nested.mlir").write_text(NESTED)
    options = [
        "--pass-pipeline=",
        f"--insert=passes/start:{GENERALIZE}",
        f"--runs-on=added/{GENERALIZE}:util.func,util.initializer",
    ]
    command = ["passbench", "compile", file, *options, "-o", out := tmp_path / "out.mlir"]
    subprocess.run(command, env=with_programs_on_path(), check=True)
    assert out.read_text().count("linalg.transpose") == 2


def trials_after(step, names):
    trace, events = build(open_model(CNN), PLAIN, until=step), []
    try_passes(trace, trace.results[-1], names, Control(events.append))
    # The window does not try those that could reach a file.
    others = tuple(set(names) - {event.name for event in events})
    execute(trace.model, trace.pipeline, Control(events.append), step, trials=others)
    trials = {event.name: event for event in events if isinstance(event, PassTrial)}
    assert trials.keys() == set(names)
    return list(trials.values())


def is_explained(trial):
    if "unable to schedule" in trial.error or "trying to schedule" in trial.error:
        return False
    if trial.state is State.DISABLED:
        return "it works on" in trial.error and "other ops" not in trial.error
    says_so_itself = trial.error.startswith("This pass works on")
    return trial.state is not State.FAILED or says_so_itself or bool(need_of(trial.name))


def test_every_pass_of_irees_phases_on_tensors_runs_when_it_is_inserted():
    phases = ("preprocessing", "global-optimization", "dispatch-creation", "flow")
    pipeline = plan(open_model(CNN), Recipe(stock=True)).pipeline
    steps = (step for phase in pipeline.phases if phase.id in phases for step in phase.walk())
    names = sorted({step.name for step in steps if not step.is_loop})
    trials = trials_after("global-optimization/cse", names)
    assert len(trials) > 60
    assert [each for each in trials if each.error] == []


@pytest.mark.claims
@pytest.mark.parametrize(
    "step", ["import/import-onnx", "global-optimization/cse", "hal/executable-configurations"]
)
def test_every_pass_of_the_library_runs_or_says_what_it_needs(step, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    trials = trials_after(step, list(library_of("", Control())))
    assert len(trials) > 650
    assert [each for each in trials if not is_explained(each)] == []
