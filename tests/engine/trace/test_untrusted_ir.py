import json
import shutil

import numpy as np
import pytest
from iree.compiler import ir

from passbench.engine import (
    Control,
    Edit,
    Recipe,
    UntrustedError,
    build,
    check,
    export_trace,
    open_model,
    run,
    tune,
)
from passbench.engine.blame.blame import blame
from passbench.engine.checks.export_folder import export_file, export_folder
from passbench.engine.checks.references import references_for
from passbench.engine.jobs.control import Note
from passbench.engine.measuring.contenders import Workload
from passbench.engine.pipeline.hazards import CONST_EVAL, hazards_in
from passbench.engine.sharing.report_contents import gather
from passbench.engine.trace.results import State, StepResult
from passbench.resources import SAMPLES
from tests.models.reaching_ir import (
    OFFSET,
    WITH_ASSEMBLY,
    WITH_CUSTOM_CALL,
    with_passes_in_an_attribute,
)

ZEROS = {"arg0": np.zeros(4, np.float32)}


@pytest.fixture(scope="module")
def assembly(tmp_path_factory):
    (file := tmp_path_factory.mktemp("trust") / "asm.mlir").write_text(WITH_ASSEMBLY)
    return file


def states_of_const_eval(trace):
    return {result.state for result in trace.results if CONST_EVAL in result.step}


def test_native_code_is_built_without_const_eval_and_nothing_runs_it(assembly, tmp_path):
    events = []
    trace = build(open_model(assembly), Recipe(), Control(events.append))
    assert trace.module and states_of_const_eval(trace) == {State.DISABLED}
    assert any("const-eval is left out" in e.text for e in events if isinstance(e, Note))
    for attempt in (
        lambda: run(trace),
        lambda: check(trace),
        lambda: tune(trace.model, Recipe(), 1),
        lambda: Workload.of(trace, None, print).call(trace, None),
        lambda: export_file(trace, tmp_path / "model.vmfb", Control()),
        lambda: export_folder(trace, tmp_path / "export", None, Control()),
    ):
        with pytest.raises(UntrustedError, match=r"asm\.mlir .* llvm\.inline_asm at line 8"):
            attempt()
    assert not list(tmp_path.iterdir())
    report = gather(trace, None, 1, Control())
    assert not report.check and not report.measurement and "inline_asm" in report.notes[0]


def test_with_trust_it_runs_and_const_eval_does_its_work(assembly):
    trace = build(open_model(assembly, trust=True), Recipe())
    assert State.CHANGED in states_of_const_eval(trace)
    assert run(trace, ZEROS)["result0"].tolist() == OFFSET
    # The cache has that build now, and lends none of it.
    assert states_of_const_eval(build(open_model(assembly), Recipe())) == {State.DISABLED}


@pytest.mark.parametrize(
    "recipe",
    [
        Recipe(passes=f"builtin.module({CONST_EVAL})"),
        Recipe(passes=f"iree-util-fixed-point-iterator{{pipeline={CONST_EVAL}}}"),
        Recipe(edits=(Edit("added/x", insert=CONST_EVAL, after="import/read-model"),)),
    ],
)
def test_const_eval_is_left_out_wherever_it_is_put(assembly, recipe):
    until = "added/x" if recipe.edits else None
    trace = build(open_model(assembly), recipe, until=until)
    assert trace.results[-1].state is State.DISABLED


def test_no_reference_and_no_blame_runs_a_custom_call(tmp_path):
    (file := tmp_path / "call.mlir").write_text(WITH_CUSTOM_CALL)
    model = open_model(file)
    assert not references_for(model, model.entry())
    assert references_for(open_model(file, trust=True), model.entry())
    failed = check(build(model, Recipe()))
    assert "xla_python_cpu_callback" in failed.fault.message
    with pytest.raises(UntrustedError, match="the custom call xla_python_cpu_callback"):
        blame(failed)


def test_passes_that_the_ir_asks_for_write_no_file_without_trust(tmp_path):
    marker = tmp_path / "marker.mlir"
    passes = f"snapshot-op-locations{{filename={marker}}}"
    (file := tmp_path / "steering.mlir").write_text(with_passes_in_an_attribute(passes))
    events = []
    with pytest.raises(UntrustedError, match="no pass runs on it"):
        build(open_model(file), Recipe(), Control(events.append))
    (read,) = (event for event in events if isinstance(event, StepResult))
    assert "arith.addf" in read.after.read_text() and not marker.exists()
    step = "preprocessing/iree-preprocessing-attr-based-pipeline"
    build(open_model(file, trust=True), Recipe(), until=step)
    assert marker.exists()

    file.write_text(with_passes_in_an_attribute("cse"))
    assert not open_model(file).hazard


def test_bytecode_and_portable_artifacts_are_looked_into(assembly, tmp_path):
    from jaxlib.mlir.dialects import stablehlo

    with ir.Context(), (bytecode := tmp_path / "asm.mlirbc").open("wb") as file:
        ir.Module.parse(WITH_ASSEMBLY).operation.write_bytecode(file)
    assert "llvm.inline_asm" in open_model(bytecode).hazard.what

    artifact = stablehlo.serialize_portable_artifact_str(WITH_CUSTOM_CALL, "1.0.0")
    (portable := tmp_path / "call.mlirbc").write_bytes(artifact)
    # The least that is read as one of JAX's exports.
    export = b"\x08\0\0\0" + len(artifact).to_bytes(4, "little") + artifact
    (wrapped := tmp_path / "call.jax").write_bytes(export)
    for file in (portable, wrapped):
        assert open_model(file).hazard.what == "the custom call xla_python_cpu_callback"


@pytest.mark.claims
@pytest.mark.parametrize(
    ("text", "what"),
    [
        ("func.func private @system(i64) -> i32", "the external function system"),
        ("util.func private @hal.devices.count() -> i32", "the external function hal.devices"),
        ("func.func @f() { %m = memref.alloc() : memref<4xf32>\n return }", "memref.alloc"),
        ("func.func @f(%m: memref<4xf32>) { return }", "a memref"),
        ("func.func @f(%p: !llvm.ptr) { return }", "the type !llvm.ptr"),
        ('"later.release"() : () -> ()', "the op later.release"),
        ("stream.executable private @e {}", "the op stream.executable"),
        (
            'module attributes {a.b = [{c = #hal.executable.object<{path = "a.o"}>}]} {}',
            "the attribute #hal.executable.object",
        ),
        (
            'module attributes {a.b = #hal.executable.target<"llvm-cpu", "static",'
            ' {"static_library\\5Foutput" = "a.o"}>} {}',
            "the path of a library to write",
        ),
        (
            "module attributes {a.b = #iree_codegen.translation_info<pipeline ="
            ' #iree_codegen.pass_pipeline<"snapshot-op-locations{filename=a/b}">>} {}',
            'pass_pipeline<"snapshot-op-locations',
        ),
        ('module attributes {llvm.module_asm = ["nop"]} {}', "the attribute llvm.module_asm"),
    ],
)
def test_what_is_not_listed_is_a_hazard(text, what, tmp_path):
    (file := tmp_path / "model.mlir").write_text(f"{text}\nfunc.func @main() {{ return }}")
    assert what in open_model(file).hazard.what


@pytest.mark.parametrize(
    "script",
    [
        "transform.util.import_symbol @f into %module if undefined",
        'transform.annotate %op "objects" = #hal.executable.object<{path = "a.o"}>',
    ],
)
def test_a_script_in_a_pipeline_file_cannot_bring_code_in(script):
    assert list(hazards_in(Recipe(transform_script=script)))


def test_the_samples_need_no_trust():
    files = [file for file in SAMPLES.iterdir() if file.suffix in (".mlir", ".mlirbc", ".jax")]
    assert files and not [file for file in files if open_model(file).contents.hazard]


def test_only_ir_that_was_saved_here_opens_with_no_question(tmp_path, monkeypatch):
    selection = Edit("preprocessing/select-microkernels", options=(("min-weights", "0"),))
    recipe = Recipe(edits=(selection,))
    saved = tmp_path / "saved.mlir"
    trace = build(open_model(SAMPLES / "cnn.onnx"), recipe, until="flow/cse", save_ir=saved)
    export_trace(trace, folder := tmp_path / "trace")
    rows = json.loads((folder / "trace.json").read_text())["steps"]
    last = folder / [row["file"] for row in rows if row["file"]][-1]
    moved = shutil.copy(saved, tmp_path / "another name.MLIR")
    (windows := tmp_path / "crlf.mlir").write_bytes(saved.read_bytes().replace(b"\n", b"\r\n"))
    for file in (saved, last, moved, windows):
        model = open_model(file)
        assert model.contents.hazard and not model.hazard

    (edited := tmp_path / "edited.mlir").write_text(saved.read_text() + "\n")
    assert open_model(edited).hazard
    monkeypatch.setenv("PASSBENCH_STATE_DIR", str(tmp_path / "another installation"))
    assert open_model(saved).hazard


def test_saving_untrusted_ir_does_not_launder_it(assembly, tmp_path):
    saved = tmp_path / "saved.mlir"
    trace = build(open_model(assembly), Recipe(), until="flow/cse", save_ir=saved)
    export_trace(trace, folder := tmp_path / "trace")
    for file in (saved, min(folder.glob("*.mlir"))):
        assert "llvm.inline_asm" in open_model(file).hazard.what
